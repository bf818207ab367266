/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "symbolizer/names/dwarf-calls.h"

#include <dwarf.h>

#define MAX_TAIL_CALLS 64 /* compared in one function */

static const char *
get_string (Dwarf_Die *die, guint name)
{
  Dwarf_Attribute attribute;

  return dwarf_formstring (dwarf_attr_integrate (die, name, &attribute));
}

/* A linker merges functions after their calls were described. But rustc, and gcc for what nothing
 * outside can see, first turn the calls of one function into calls of its twin. */
static gboolean
is_as_in_source (Dwarf_Die *site, Dwarf_Die *callee)
{
  const char *producer;
  Dwarf_Die root;

  if (dwarf_diecu (site, &root, NULL, NULL) == NULL || dwarf_srclang (&root) == DW_LANG_Rust ||
      (producer = get_string (&root, DW_AT_producer)) == NULL)
    return FALSE;
  return !g_str_has_prefix (producer, "GNU") || (!g_str_has_prefix (producer, "GNU GIMPLE") &&
                                                 dwarf_hasattr_integrate (callee, DW_AT_external));
}

/* A callee in another unit is only declared here, and one that was merged has lost its address. */
static TachoCallTarget
find_target (TachoSymbols *table, Dwarf_Die *site)
{
  TachoCallTarget target = { 0 };
  Dwarf_Addr base, start, end;
  Dwarf_Attribute attribute;
  const char *symbol;
  Dwarf_Die callee;

  if ((dwarf_attr (site, DW_AT_call_origin, &attribute) == NULL &&
       dwarf_attr (site, DW_AT_abstract_origin, &attribute) == NULL) ||
      dwarf_formref_die (&attribute, &callee) == NULL || dwarf_tag (&callee) != DW_TAG_subprogram)
    return target;
  symbol = get_string (&callee, DW_AT_linkage_name);
  if (symbol == NULL)
    symbol = get_string (&callee, DW_AT_name);
  if (dwarf_ranges (&callee, 0, &base, &start, &end) > 0 && start != 0 &&
      tacho_symbols_find (table, start).start_elf_addr == start)
    target.elf_addr = start;
  else if (symbol != NULL)
    target.elf_addr = tacho_symbols_find_address (table, symbol);
  if (symbol != NULL && is_as_in_source (site, &callee))
    target.symbol = symbol;
  return target;
}

TachoCallTarget
tacho_dwarf_find_callee (TachoDwarfNames *dwarf, TachoSymbols *table, guint64 return_elf_addr)
{
  const TachoScopes *scopes = tacho_dwarf_names_get_scopes (dwarf, return_elf_addr - 1);
  Dwarf_Die site;

  if (scopes == NULL || !tacho_scopes_find_call (scopes, return_elf_addr, &site))
    return (TachoCallTarget){ 0 };
  return find_target (table, &site);
}

static gboolean
lists_all_tail_calls (Dwarf_Die *function)
{
  return dwarf_hasattr (function, DW_AT_call_all_calls) ||
         dwarf_hasattr (function, DW_AT_call_all_tail_calls) ||
         dwarf_hasattr (function, DW_AT_GNU_all_call_sites) ||
         dwarf_hasattr (function, DW_AT_GNU_all_tail_call_sites);
}

/* clang states where the jump starts, and gcc where it ends. */
static guint64
find_jump (Dwarf_Die *site)
{
  Dwarf_Attribute attribute;
  Dwarf_Addr elf_addr;

  if (dwarf_formaddr (dwarf_attr (site, DW_AT_call_pc, &attribute), &elf_addr) == 0)
    return elf_addr;
  if (dwarf_formaddr (dwarf_attr (site, DW_AT_call_return_pc, &attribute), &elf_addr) == 0 ||
      dwarf_lowpc (site, &elf_addr) == 0)
    return elf_addr - 1;
  return 0;
}

TachoTailCalls
tacho_dwarf_find_tail_calls (TachoDwarfNames *dwarf, TachoSymbols *table, guint64 elf_addr)
{
  const TachoScopes *scopes = tacho_dwarf_names_get_scopes (dwarf, elf_addr);
  Dwarf_Die function, sites[MAX_TAIL_CALLS];
  TachoTailCalls calls = { 0 };
  TachoCallTarget first;

  if (scopes != NULL)
    calls.count = tacho_scopes_list_tail_calls (scopes, elf_addr, &function, sites, MAX_TAIL_CALLS);
  if (calls.count == 0 || calls.count == MAX_TAIL_CALLS || !lists_all_tail_calls (&function))
    return calls;
  first = find_target (table, &sites[0]);
  for (guint i = 1; i < calls.count; i++)
    {
      TachoCallTarget other = find_target (table, &sites[i]);

      if (other.elf_addr != first.elf_addr)
        return calls;
      if (g_strcmp0 (other.symbol, first.symbol) != 0)
        first.symbol = NULL;
    }
  calls.target = first;
  calls.jump_elf_addr = calls.count == 1 ? find_jump (&sites[0]) : 0;
  return calls;
}
