/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "symbolizer/names/dwarf-scopes.h"

#include "base/map.h"

#include <dwarf.h>
#include <stdlib.h>

#define NO_SCOPE G_MAXUINT32
#define SEVERAL G_MAXUINT32

typedef struct
{
  void *die_bytes;
  guint32 parent;
  guint32 function; /* itself, or the one that it is inlined into */
  gboolean has_code;
} Scope;

typedef struct
{
  void *die_bytes;
  guint32 function;
} CallSite;

struct TachoScopes
{
  Dwarf_CU *cu;
  GArray *scopes;       /* in the unit's order, so an inner one follows the outer */
  TachoRangeIndex code; /* to indices in @scopes */
  GArray *calls;        /* of CallSite */
  TachoMap returns;     /* from a return address to one more than the index of its call */
  GArray *tail_calls;   /* of CallSite, in the unit's order */
  gboolean damaged;
};

gboolean
tacho_die_add_ranges (Dwarf_Die *die, guint64 first_elf_addr, TachoRangeIndex *index, guint32 value)
{
  Dwarf_Addr base, start, end;
  ptrdiff_t at = 0;

  while ((at = dwarf_ranges (die, at, &base, &start, &end)) > 0)
    if (start >= first_elf_addr && end > start)
      tacho_range_index_add (index, start, end - start, value);
  return at == 0;
}

static gboolean
is_code (int tag)
{
  return tag == DW_TAG_subprogram || tag == DW_TAG_inlined_subroutine;
}

static gboolean
is_scope (int tag)
{
  return is_code (tag) || tag == DW_TAG_namespace || tag == DW_TAG_module ||
         tag == DW_TAG_class_type || tag == DW_TAG_structure_type || tag == DW_TAG_union_type;
}

static gboolean
is_block (int tag)
{
  /* Rust declares the methods of an enum inside it. */
  return tag == DW_TAG_lexical_block || tag == DW_TAG_try_block || tag == DW_TAG_catch_block ||
         tag == DW_TAG_enumeration_type;
}

static void
add_ranges (TachoScopes *self, Dwarf_Die *die, const TachoSplitUnit *split, guint32 scope)
{
  if (!dwarf_hasattr (die, DW_AT_ranges) && !dwarf_hasattr (die, DW_AT_high_pc))
    return;
  if (split != NULL)
    tacho_split_unit_add_ranges (split, die, &self->code, scope);
  else
    self->damaged |= !tacho_die_add_ranges (die, 0, &self->code, scope);
}

/* Linkers move a dropped function to address 0. If it is large, the calls inlined into it then seem
 * to lie in real code, so they go with it. */
static void
add_code (TachoScopes *self, Dwarf_Die *die, const TachoSplitUnit *split, guint64 first_elf_addr)
{
  Scope *scopes = (Scope *) self->scopes->data, *scope = &scopes[self->scopes->len - 1];
  gboolean is_inlined = dwarf_tag (die) == DW_TAG_inlined_subroutine;
  gsize first = self->code.count;

  if (is_inlined && (scope->parent == NO_SCOPE || !scopes[scope->parent].has_code))
    return;
  add_ranges (self, die, split, self->scopes->len - 1);
  scope->has_code = is_inlined;
  for (gsize i = first; i < self->code.count; i++)
    if (self->code.ranges[i].start < first_elf_addr)
      self->code.ranges[i].size = 0;
    else
      scope->has_code = TRUE;
}

static guint32
get_function (const TachoScopes *self, guint32 scope)
{
  return scope != NO_SCOPE ? g_array_index (self->scopes, Scope, scope).function : NO_SCOPE;
}

/* DWARF 4 has call sites as an extension of GNU's, under other names. */
static void
add_call_site (TachoScopes *self, Dwarf_Die *die, guint32 scope)
{
  gboolean is_standard = dwarf_tag (die) == DW_TAG_call_site;
  CallSite site = { die->addr, get_function (self, scope) };
  Dwarf_Attribute attribute;
  Dwarf_Addr elf_addr;

  if (scope == NO_SCOPE || !g_array_index (self->scopes, Scope, scope).has_code)
    return;
  if (dwarf_hasattr (die, is_standard ? DW_AT_call_tail_call : DW_AT_GNU_tail_call))
    g_array_append_val (self->tail_calls, site);
  else if (dwarf_formaddr (
               dwarf_attr (die, is_standard ? DW_AT_call_return_pc : DW_AT_low_pc, &attribute),
               &elf_addr) == 0)
    tacho_map_set (&self->returns, elf_addr,
                   tacho_map_get (&self->returns, elf_addr) != 0
                       ? SEVERAL
                       : g_array_append_val (self->calls, site)->len);
}

/* libdw gives the same tag for the end of a list as for a DIE that makes no sense. */
static gboolean
is_end_of_list (Dwarf_Die *die)
{
  Dwarf_Die inside;

  return dwarf_offdie (dwarf_cu_getdwarf (die->cu), dwarf_dieoffset (die), &inside) == NULL ||
         inside.cu != die->cu || *(const guint8 *) die->addr == 0;
}

/* Returns FALSE at damage. Passes each DIE once. Asking for the sibling of a DIE that has children
 * would read those again, unless the compiler gave a link, which clang and rustc do not. */
static gboolean
read_unit (TachoScopes *self, Dwarf_Die die, const TachoSplitUnit *split, guint64 first_elf_addr)
{
  g_autoptr (GArray) outer = g_array_new (FALSE, FALSE, sizeof (guint32));
  guint32 current = NO_SCOPE;

  while (die.addr != NULL)
    {
      int tag = dwarf_tag (&die);
      Dwarf_Die next = { 0 };

      if (is_scope (tag))
        g_array_append_vals (self->scopes,
                             &(Scope){ die.addr, current,
                                       tag == DW_TAG_inlined_subroutine
                                           ? get_function (self, current)
                                           : self->scopes->len,
                                       FALSE },
                             1);
      if (is_code (tag))
        add_code (self, &die, split, first_elf_addr);
      if (split == NULL && (tag == DW_TAG_call_site || tag == DW_TAG_GNU_call_site))
        add_call_site (self, &die, current);

      if (tag == 0)
        {
          /* One zero byte ends a list of children. */
          if (outer->len == 0)
            return is_end_of_list (&die);
          current = g_array_index (outer, guint32, outer->len - 1);
          g_array_set_size (outer, outer->len - 1);
          next.addr = (guint8 *) die.addr + 1;
        }
      else if ((is_scope (tag) || is_block (tag)) && dwarf_child (&die, &next) == 0)
        {
          g_array_append_val (outer, current);
          if (is_scope (tag))
            current = self->scopes->len - 1;
        }
      else if (dwarf_siblingof (&die, &next) < 0)
        return FALSE;
      die = (Dwarf_Die){ .addr = next.addr, .cu = self->cu };
    }
  return TRUE;
}

TachoScopes *
tacho_scopes_new (Dwarf_Die *root, const TachoSplitUnit *split, guint64 first_elf_addr)
{
  TachoScopes *self = g_new0 (TachoScopes, 1);
  Dwarf_Die first;

  self->cu = root->cu;
  self->scopes = g_array_new (FALSE, FALSE, sizeof (Scope));
  self->calls = g_array_new (FALSE, FALSE, sizeof (CallSite));
  self->tail_calls = g_array_new (FALSE, FALSE, sizeof (CallSite));
  if (dwarf_child (root, &first) == 0 && !read_unit (self, first, split, first_elf_addr))
    self->damaged = TRUE;
  tacho_range_index_sort (&self->code);
  return self;
}

void
tacho_scopes_free (TachoScopes *self)
{
  g_array_unref (self->scopes);
  g_array_unref (self->calls);
  g_array_unref (self->tail_calls);
  tacho_map_clear (&self->returns);
  tacho_range_index_clear (&self->code);
  g_free (self);
}

gboolean
tacho_scopes_are_damaged (const TachoScopes *self)
{
  return self->damaged;
}

static gboolean
get_die (const TachoScopes *self, guint32 scope, Dwarf_Die *die)
{
  if (scope == NO_SCOPE)
    return FALSE;
  *die =
      (Dwarf_Die){ .addr = g_array_index (self->scopes, Scope, scope).die_bytes, .cu = self->cu };
  return TRUE;
}

static guint32
find_innermost (const TachoScopes *self, guint64 elf_addr)
{
  const TachoRange *range = NULL;
  guint32 innermost = NO_SCOPE;

  while ((range = tacho_range_index_find (&self->code, elf_addr, range)) != NULL)
    if (innermost == NO_SCOPE || range->value > innermost)
      innermost = range->value;
  return innermost;
}

gboolean
tacho_scopes_find (const TachoScopes *self, guint64 elf_addr, Dwarf_Die *die)
{
  return get_die (self, find_innermost (self, elf_addr), die);
}

gboolean
tacho_scopes_find_call (const TachoScopes *self, guint64 return_elf_addr, Dwarf_Die *site)
{
  guint32 number = tacho_map_get (&self->returns, return_elf_addr);

  if (number == 0 || number == SEVERAL)
    return FALSE;
  *site = (Dwarf_Die){ .addr = g_array_index (self->calls, CallSite, number - 1).die_bytes,
                       .cu = self->cu };
  return TRUE;
}

guint
tacho_scopes_list_tail_calls (const TachoScopes *self, guint64 elf_addr, Dwarf_Die *function,
                              Dwarf_Die *sites, guint max_sites)
{
  const CallSite *calls = (const CallSite *) (void *) self->tail_calls->data;
  guint32 scope = get_function (self, find_innermost (self, elf_addr));
  guint count = 0;

  if (!get_die (self, scope, function))
    return 0;
  for (guint i = 0; i < self->tail_calls->len && count < max_sites; i++)
    if (calls[i].function == scope)
      sites[count++] = (Dwarf_Die){ .addr = calls[i].die_bytes, .cu = self->cu };
  return count;
}

static int
compare_scopes (const void *a, const void *b)
{
  const Scope *left = a, *right = b;

  return (left->die_bytes > right->die_bytes) - (left->die_bytes < right->die_bytes);
}

gboolean
tacho_scopes_get_parent (const TachoScopes *self, Dwarf_Die *die, Dwarf_Die *parent)
{
  const Scope *scope = NULL;

  if (self->scopes->len > 0)
    scope = bsearch (&(Scope){ .die_bytes = die->addr }, self->scopes->data, self->scopes->len,
                     sizeof (Scope), compare_scopes);
  return scope != NULL && get_die (self, scope->parent, parent);
}
