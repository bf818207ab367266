/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "symbolizer/names/demangle.h"

#include "capture/dict.h"
#include "config.h"

#define HAVE_DECL_BASENAME 1
#include TACHO_DEMANGLE_HEADER
#include <setjmp.h>
#include <stdlib.h>
#include <string.h>

/* The C++ parser recurses once for each character at worst, and this much fits on the stack.
 * A longer symbol is parsed too, unless it nests more deeply than any compiler allows. */
#define MAX_UNCHECKED_LENGTH 16384
#define MAX_NAME_PARTS 256

typedef struct
{
  GString *text;
  jmp_buf full;
} Output;

gboolean
tacho_is_mangled (const char *symbol)
{
  return symbol[0] == '_' && (symbol[1] == 'Z' || symbol[1] == 'R' ||
                              (symbol[1] == 'D' && g_ascii_isdigit (symbol[2])));
}

static void
cut_clone_suffix (char *symbol)
{
  static const char *const suffixes[] = {
    "cold",     "isra",       "part",        "constprop", "clone",  "llvm",
    "lto_priv", "localalias", "specialized", "__uniq",    "__part", "argelim",
  };

  for (char *dot = strchr (symbol + 1, '.'); dot != NULL; dot = strchr (dot + 1, '.'))
    {
      gsize length = strcspn (dot + 1, ".");
      gboolean is_suffix = length > 0 && strspn (dot + 1, "0123456789.") == strlen (dot + 1);

      for (gsize i = 0; i < G_N_ELEMENTS (suffixes) && !is_suffix; i++)
        is_suffix = strlen (suffixes[i]) == length && memcmp (dot + 1, suffixes[i], length) == 0;

      /* Legacy Rust symbols spell "::" as "..", as in "<a..part..B as C>". */
      if (is_suffix && dot[-1] != '.')
        {
          *dot = '\0';
          return;
        }
    }
}

/* gcc moves each OpenMP region into a function of its own. That is no clone, so its suffix stays.
 */
static char *
cut_region_suffix (char *symbol)
{
  static const char mark[] = "._omp_fn.";
  char *start = strstr (symbol + 1, mark);
  char *suffix;

  if (start == NULL)
    return NULL;
  suffix = g_strndup (start, strlen (mark) + strspn (start + strlen (mark), "0123456789"));
  *start = '\0';
  return suffix;
}

/* Back references let a short symbol stand for gigabytes, and libiberty has no way to stop. */
static void
append_output (const char *text, size_t length, void *data)
{
  Output *output = data;

  if (output->text->len + length >= TACHO_MAX_NAME_LENGTH)
    longjmp (output->full, 1);
  g_string_append_len (output->text, text, (gssize) length);
}

static gboolean
print_rust (Output *output, const char *symbol)
{
  if (setjmp (output->full) != 0)
    return TRUE;
  return rust_demangle_callback (symbol, DMGL_NO_RECURSE_LIMIT, append_output, output);
}

static gboolean
print_tree (Output *output, struct demangle_component *tree, int options)
{
  g_string_truncate (output->text, 0);
  if (setjmp (output->full) != 0)
    return FALSE;
  return cplus_demangle_print_callback (options, tree, append_output, output);
}

/* Replaces the template arguments of each part of a qualified name with @dots. */
static void
elide_arguments (struct demangle_component *node, struct demangle_component *dots, guint *budget)
{
  while (node != NULL && *budget > 0)
    {
      (*budget)--;
      if (node->type == DEMANGLE_COMPONENT_TEMPLATE)
        node->u.s_binary.right = dots;
      else if (node->type == DEMANGLE_COMPONENT_QUAL_NAME)
        elide_arguments (node->u.s_binary.right, dots, budget);
      else
        return;
      node = node->u.s_binary.left;
    }
}

/* For a name that is too deep for libiberty's printer, or too long to keep. */
static gboolean
print_cxx_outline (Output *output, const char *symbol)
{
  struct demangle_component dots = { 0 }, *tree;
  guint budget = MAX_NAME_PARTS;
  void *memory = NULL;
  gboolean printed;

  tree = cplus_demangle_v3_components (symbol, DMGL_NO_RECURSE_LIMIT, &memory);
  if (tree == NULL)
    return FALSE;
  cplus_demangle_fill_name (&dots, "...", 3);
  elide_arguments (tree, &dots, &budget);
  printed = print_tree (output, tree, DMGL_NO_RECURSE_LIMIT);
  free (memory);
  return printed;
}

/* Whether the symbol has more of the letters that open a level than the stack has room for. */
static gboolean
may_nest_too_deeply (const char *symbol)
{
  gsize run = 0;

  for (const char *at = symbol; *at != '\0' && run < MAX_UNCHECKED_LENGTH; at++)
    if (*at == 'E')
      run -= MIN (run, 16);
    else if (g_ascii_isupper (*at))
      run++;
  return run == MAX_UNCHECKED_LENGTH;
}

static gboolean
print_cxx (Output *output, const char *symbol, gboolean keep_parameters)
{
  int options = DMGL_NO_RECURSE_LIMIT | DMGL_ANSI | (keep_parameters ? DMGL_PARAMS : 0);
  struct demangle_component *tree;
  void *memory = NULL;
  gboolean printed;

  if (may_nest_too_deeply (symbol))
    return FALSE;

  /* Unlike cplus_demangle, this keeps the tree off the stack. */
  tree = cplus_demangle_v3_components (symbol, options, &memory);
  if (tree == NULL)
    return FALSE;
  printed = print_tree (output, tree, options);
  free (memory);
  return printed || print_cxx_outline (output, symbol);
}

static gboolean
print_d (Output *output, const char *symbol, gboolean keep_parameters)
{
  char *name = strlen (symbol) < MAX_UNCHECKED_LENGTH ? dlang_demangle (symbol, 0) : NULL;

  if (name == NULL)
    return FALSE;
  g_string_append_len (
      output->text, name,
      (gssize) (keep_parameters || strchr (name, '!') ? strlen (name) : strcspn (name, "(")));
  free (name);
  return TRUE;
}

static gboolean
print_any (Output *output, const char *symbol, gboolean keep_parameters)
{
  if (symbol[1] == 'D')
    return print_d (output, symbol, keep_parameters);
  if (symbol[1] == 'R')
    return !may_nest_too_deeply (symbol) && print_rust (output, symbol);

  /* A legacy Rust symbol is valid C++ too. */
  return print_rust (output, symbol) || print_cxx (output, symbol, keep_parameters);
}

char *
tacho_demangle (const char *symbol, gboolean keep_parameters)
{
  g_autofree char *bare = NULL;
  g_autofree char *region = NULL;
  Output output;

  /* glibc's name for the alias through which it calls itself. */
  if (g_str_has_prefix (symbol, "__GI_") && symbol[5] != '\0')
    symbol += 5;
  if (symbol[0] == '\0')
    return g_strdup ("");
  bare = g_strndup (symbol, MIN (1 + strcspn (symbol + 1, "@"), TACHO_MAX_NAME_LENGTH - 1));
  region = cut_region_suffix (bare);
  cut_clone_suffix (bare);
  if (!tacho_is_mangled (bare))
    return g_strconcat (bare, region, NULL);

  output.text = g_string_new (NULL);
  if (!print_any (&output, bare, keep_parameters) || output.text->len == 0)
    g_string_assign (output.text, bare);
  if (region != NULL && output.text->len + strlen (region) < TACHO_MAX_NAME_LENGTH)
    g_string_append (output.text, region);
  return g_string_free (output.text, FALSE);
}
