/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "symbolizer/names/demangle.h"

#include "capture/dict.h"
#include "config.h"
#include "symbolizer/names/demangle-llvm.h"
#include "symbolizer/names/languages.h"
#include "symbolizer/protocol/clone-suffix.h"

#define HAVE_DECL_BASENAME 1
#include TACHO_DEMANGLE_HEADER
#include <setjmp.h>
#include <stdlib.h>
#include <string.h>

/* The C++ parser recurses once for each character at worst, and this much fits on the stack.
 * A longer symbol is parsed too, unless it nests more deeply than any compiler allows. */
#define MAX_UNCHECKED_LENGTH 16384
#define MAX_NAME_PARTS 256
#define MAX_SIGNATURE_LENGTH 160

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

/* A fragment's ".cold", or BOLT's ".warm", has no number, so it could be a function of Zig's. But a
 * fragment has a function that it belongs to. */
static void
cut_clone_suffix (char *symbol, TachoSymbols *table)
{
  char *suffix = symbol + tacho_length_without_clone_suffix (symbol);
  gboolean is_doubtful = (g_str_equal (suffix, ".cold") || g_str_equal (suffix, ".warm")) &&
                         !tacho_is_mangled (symbol);

  *suffix = '\0';
  if (is_doubtful && table != NULL && !tacho_symbols_may_have (table, symbol))
    *suffix = '.';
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
print_with_llvm (Output *output, const char *symbol, gboolean keep_parameters)
{
  g_autofree char *name = tacho_demangle_with_llvm (symbol, keep_parameters);

  if (name == NULL || strlen (name) >= TACHO_MAX_NAME_LENGTH)
    return FALSE;
  g_string_assign (output->text, name);
  return TRUE;
}

static gboolean
print_cxx (Output *output, const char *symbol, int options)
{
  struct demangle_component *tree;
  void *memory = NULL;
  gboolean printed;

  if (may_nest_too_deeply (symbol))
    return FALSE;

  /* Unlike cplus_demangle, this keeps the tree off the stack. */
  options |= DMGL_NO_RECURSE_LIMIT | DMGL_ANSI;
  tree = cplus_demangle_v3_components (symbol, options, &memory);
  if (tree == NULL)
    return print_with_llvm (output, symbol, options & DMGL_PARAMS);
  printed = print_tree (output, tree, options);
  free (memory);
  return printed || print_cxx_outline (output, symbol);
}

/* What follows the parenthesis that closes the one at @text. */
static const char *
skip_parentheses (const char *text)
{
  gboolean is_quoted = FALSE;
  guint depth = 0;

  for (; *text != '\0'; text++)
    if (is_quoted && *text == '\\' && text[1] != '\0')
      text++;
    else if (*text == '"')
      is_quoted = !is_quoted;
    else if (!is_quoted && *text == '(')
      depth++;
    else if (!is_quoted && *text == ')' && --depth == 0)
      return text + 1;
  return text;
}

/* Every function around a nested one has a parameter list too: "app.solve(int) const.first()".
 * A list after '!' holds a template's arguments. Returns the last list, with its qualifiers. */
static const char *
append_d_name (GString *name, const char *text)
{
  const char *signature = "";

  for (const char *at = text, *end; *at != '\0'; at = end)
    {
      end = *at == '(' ? skip_parentheses (at) : at + 1;
      if (*at == '(' && at > text && at[-1] != '!')
        {
          signature = at;
          end += strcspn (end, ".");
        }
      else
        {
          signature = "";
          g_string_append_len (name, at, end - at);
        }
    }
  return signature;
}

static gboolean
read_d (Output *output, const char *symbol, gboolean keep_parameters, char **signature)
{
  char *text = strlen (symbol) < MAX_UNCHECKED_LENGTH ? dlang_demangle (symbol, 0) : NULL;

  if (text == NULL)
    return FALSE;
  if (keep_parameters)
    g_string_assign (output->text, text);
  else
    *signature = g_strdup (append_d_name (output->text, text));
  free (text);
  return TRUE;
}

static gboolean
read_cxx (Output *output, const char *symbol, gboolean keep_parameters, char **signature)
{
  g_autoptr (GString) whole = g_string_new (NULL);
  Output other = { .text = whole };

  if (!print_cxx (output, symbol, keep_parameters ? DMGL_PARAMS : 0))
    return FALSE;
  if (!keep_parameters && print_cxx (&other, symbol, DMGL_PARAMS | DMGL_RET_DROP) &&
      g_str_has_prefix (whole->str, output->text->str))
    {
      const char *start = whole->str + output->text->len, *clone = strstr (start, " [clone ");

      *signature = g_strndup (start, clone != NULL ? (gsize) (clone - start) : strlen (start));
    }
  return TRUE;
}

static gboolean
read_mangled (Output *output, const char *symbol, gboolean keep_parameters, char **signature)
{
  if (symbol[1] == 'D')
    return read_d (output, symbol, keep_parameters, signature);
  if (symbol[1] == 'R')
    return !may_nest_too_deeply (symbol) && print_rust (output, symbol);

  /* A legacy Rust symbol is valid C++ too. */
  return print_rust (output, symbol) || read_cxx (output, symbol, keep_parameters, signature);
}

/* Every function's parameter list is stored, and few are ever shown. So the end of a long one gives
 * way to a hash, which still tells it from the others. Takes @signature. */
static char *
shorten_signature (char *signature)
{
  g_autofree char *text = signature;

  if (text == NULL || text[0] == '\0')
    return NULL;
  if (strlen (text) <= MAX_SIGNATURE_LENGTH)
    return g_steal_pointer (&text);
  return g_strdup_printf ("%.*s... #%08x)", MAX_SIGNATURE_LENGTH / 2, text, g_str_hash (text));
}

TachoSpelling
tacho_demangle (const char *symbol, TachoSymbols *table, gboolean keep_parameters)
{
  g_autofree char *bare = NULL;
  g_autofree char *region = NULL;
  TachoSpelling result = { 0 };
  Output output;

  /* glibc's name for the alias through which it calls itself. */
  if (g_str_has_prefix (symbol, "__GI_") && symbol[5] != '\0')
    symbol += 5;
  if (symbol[0] == '\0')
    return (TachoSpelling){ .name = g_strdup ("") };
  bare = g_strndup (symbol, MIN (1 + strcspn (symbol + 1, "@"), TACHO_MAX_NAME_LENGTH - 1));
  region = cut_region_suffix (bare);
  cut_clone_suffix (bare, table);

  output.text = g_string_new (NULL);
  if (tacho_is_mangled (bare))
    result.is_decoded = read_mangled (&output, bare, keep_parameters, &result.signature);
  else
    {
      g_autofree char *name = tacho_read_language_symbol (bare, table, &result.serial);

      result.is_decoded = name != NULL;
      g_string_assign (output.text, name != NULL ? name : "");
    }
  result.is_decoded &= output.text->len > 0;
  if (!result.is_decoded)
    g_string_assign (output.text, bare);
  if (region != NULL && output.text->len + strlen (region) < TACHO_MAX_NAME_LENGTH)
    g_string_append (output.text, region);
  result.name = g_string_free (output.text, FALSE);
  result.signature = shorten_signature (result.signature);
  return result;
}

void
tacho_spelling_clear (TachoSpelling *self)
{
  g_free (self->name);
  g_free (self->signature);
  *self = (TachoSpelling){ 0 };
}
