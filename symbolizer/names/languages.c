/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "symbolizer/names/languages.h"

#include "config.h"

#define HAVE_DECL_BASENAME 1
#include TACHO_DEMANGLE_HEADER
#include <stdlib.h>
#include <string.h>

#define MAX_LENGTH 4096
#define N_MODULE_NUMBERS 10000

/* Takes a number off the end of @text, together with the @separator before it. */
static gboolean
cut_serial (char *text, const char *separator, guint *serial)
{
  char *end = text + strlen (text), *digits = end, *start;

  while (digits > text && g_ascii_isdigit (digits[-1]))
    digits--;
  if (digits == end || (gsize) (digits - text) <= strlen (separator))
    return FALSE;
  start = digits - strlen (separator);
  if (!g_str_has_prefix (start, separator))
    return FALSE;
  *serial = (guint) strtoul (digits, NULL, 10);
  *start = '\0';
  return TRUE;
}

static int
read_hex_byte (const char *text)
{
  return g_ascii_isxdigit (text[0]) && g_ascii_isxdigit (text[1])
             ? g_ascii_xdigit_value (text[0]) * 16 + g_ascii_xdigit_value (text[1])
             : 0;
}

/* gfortran writes "__solver_MOD_relax". The result is spelt as DWARF nests it. */
static char *
read_fortran (const char *symbol)
{
  const char *mark = strstr (symbol, "_MOD_");

  if (!g_str_has_prefix (symbol, "__") || !g_ascii_islower (symbol[2]) || mark == NULL)
    return NULL;
  return g_strdup_printf ("%.*s::%s", (int) (mark - symbol - 2), symbol + 2,
                          mark + strlen ("_MOD_"));
}

/* "camlStdlib__List__map_12", or from OCaml 5.1 on "camlStdlib__List.map_12". The characters of an
 * operator are in hex, as in "$2b". */
static char *
read_ocaml (const char *symbol, guint *serial)
{
  g_autofree char *rest = NULL;
  GString *name;

  if (!g_str_has_prefix (symbol, "caml") || !g_ascii_isupper (symbol[4]) ||
      (strstr (symbol, "__") == NULL && strchr (symbol, '.') == NULL))
    return NULL;
  rest = g_strdup (symbol + 4);
  cut_serial (rest, "_", serial);
  name = g_string_new (NULL);
  for (const char *at = rest; *at != '\0'; at++)
    if (at[0] == '_' && at[1] == '_' && at[2] != '\0' && name->str[name->len - 1] != '.')
      {
        g_string_append_c (name, '.');
        at++;
      }
    else if (at[0] == '$' && read_hex_byte (at + 1) != 0)
      {
        g_string_append_c (name, (char) read_hex_byte (at + 1));
        at += 2;
      }
    else
      g_string_append_c (name, *at);
  return g_string_free (name, FALSE);
}

/* Undoes GHC's z-encoding. Tuples and characters beyond ASCII stay as they are. */
static void
append_z_decoded (GString *name, const char *text)
{
  static const char *const codes[] = { "abcdeghilmnpqrstuvz", "LRMNCZ" };
  static const char *const meanings[] = { "&|^$=>#.<-!+'\\/*_%z", "()[]:Z" };

  for (; *text != '\0'; text++)
    {
      guint set = *text == 'Z';
      const char *code =
          (*text == 'z' || set) && text[1] != '\0' ? strchr (codes[set], text[1]) : NULL;

      g_string_append_c (name, code != NULL ? meanings[set][code - codes[set]] : *text);
      text += code != NULL;
    }
}

/* "base_GHCziBase_map_info": the package unless it is the program's own, the module, the name, and
 * the kind of code. An underscore inside a part is encoded. */
static char *
read_haskell (const char *symbol, TachoSymbols *table)
{
  g_auto (GStrv) parts = NULL;
  GString *name;
  guint module;

  if ((!g_str_has_suffix (symbol, "_info") && !g_str_has_suffix (symbol, "_slow")) ||
      g_str_has_prefix (symbol, "stg_") || !tacho_symbols_mention (table, "stg_"))
    return NULL;
  parts = g_strsplit (symbol, "_", 8);
  module = !g_ascii_isupper (symbol[0]) ||
           (g_strv_length (parts) >= 4 && g_ascii_isupper (parts[1][0]) &&
            !g_str_equal (parts[2], "con"));
  if (g_strv_length (parts) < module + 3 || !g_ascii_isupper (parts[module][0]))
    return NULL;
  name = g_string_new (NULL);
  append_z_decoded (name, parts[module]);
  for (guint i = module + 1; parts[i + 1] != NULL; i++)
    append_z_decoded (g_string_append_c (name, i == module + 1 ? '.' : '_'), parts[i]);
  return g_string_free (name, FALSE);
}

/* Nim spells an operator in words, and adds an underscore: "==" is "eqeq_". */
static char *
read_nim_operator (const char *text)
{
  static const char *const words[] = {
    "$dollar", "%percent", "&amp",   "^roof",       "!emark", "?qmark", "*star",
    "+plus",   "-minus",   "/slash", "\\backslash", "=eq",    "<lt",    ">gt",
    "~tilde",  ":colon",   ".dot",   "@at",         "|bar",
  };
  GString *name = g_string_new (NULL);

  while (!g_str_equal (text, "_"))
    {
      gsize i = 0;

      while (i < G_N_ELEMENTS (words) && !g_str_has_prefix (text, words[i] + 1))
        i++;
      if (i < G_N_ELEMENTS (words))
        {
          g_string_append_c (name, words[i][0]);
          text += strlen (words[i] + 1);
        }
      else if (text[0] == 'X' && read_hex_byte (text + 1) != 0)
        {
          g_string_append_c (name, (char) read_hex_byte (text + 1));
          text += 3;
        }
      else
        return g_string_free (name, TRUE);
    }
  return g_string_free (name, FALSE);
}

/* "leaf__app_3", or from Nim 2 on "leaf__app_u3": the name, the module and a number. */
static char *
read_nim (const char *symbol, TachoSymbols *table, guint *serial)
{
  g_autofree char *name = g_strdup (symbol);
  char *module, *spelt;
  guint number;

  if (!g_ascii_isalpha (*name) ||
      (!cut_serial (name, "_u", &number) && !cut_serial (name, "_", &number)) ||
      (module = g_strrstr (name, "__")) == NULL || !tacho_symbols_mention (table, "NimMain"))
    return NULL;
  /* The numbers start anew in each module. */
  *serial = g_str_hash (module) % N_MODULE_NUMBERS * N_MODULE_NUMBERS + number;
  *module = '\0';
  spelt = read_nim_operator (name);
  return spelt != NULL ? spelt : g_steal_pointer (&name);
}

/* GNAT writes "demo__calc__step", and "demo__calc__step__2" for an overload. */
static char *
read_ada (const char *symbol, TachoSymbols *table, guint *serial)
{
  g_autofree char *copy = g_strdup (symbol);
  char *name, *result;

  if ((!g_str_has_prefix (symbol, "_ada_") &&
       (!g_ascii_islower (*symbol) || strstr (symbol, "__") == NULL)) ||
      !tacho_symbols_mention (table, "__gnat_"))
    return NULL;

  /* libiberty makes room for one attribute only, such as "SO" for 'Output. */
  if (strchr (symbol, 'S') != strrchr (symbol, 'S'))
    return NULL;
  name = ada_demangle (symbol, 0);

  /* What libiberty cannot read comes back in angle brackets. */
  result = name[0] != '<' ? g_strdup (name) : NULL;
  free (name);
  if (result != NULL && !cut_serial (copy, "__", serial))
    *serial = 1;
  return result;
}

char *
tacho_read_language_symbol (const char *symbol, TachoSymbols *table, guint *serial)
{
  char *name;

  if (strlen (symbol) > MAX_LENGTH)
    return NULL;
  if ((name = read_fortran (symbol)) != NULL || (name = read_ocaml (symbol, serial)) != NULL ||
      table == NULL)
    return name;
  if ((name = read_haskell (symbol, table)) != NULL ||
      (name = read_nim (symbol, table, serial)) != NULL)
    return name;
  return read_ada (symbol, table, serial);
}
