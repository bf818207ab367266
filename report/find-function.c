/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "report/find-function.h"

#include "base/error.h"
#include "report/output/terminal-text.h"

#include <string.h>

#define MAX_SUGGESTIONS 5

typedef gboolean Matcher (const char *name, const char *wanted);

static gboolean
ends_in_operator (const GString *text)
{
  const gsize length = strlen ("operator");

  return text->len >= length && g_str_equal (text->str + text->len - length, "operator");
}

char *
tacho_strip_function_name (const char *name)
{
  static const char *const clones[] = { ".isra.",     ".constprop.", ".part.",   ".cold",
                                        ".lto_priv.", ".llvm.",      " [clone ", " const" };
  GString *out = g_string_new (NULL);
  int depth = 0;

  for (const char *at = name; *at != '\0'; at++)
    if (depth == 0 && ends_in_operator (out) && strchr ("<>(-", *at) != NULL)
      {
        gsize length = *at == '(' ? 1 + (at[1] == ')') : strspn (at, "<>=-");

        g_string_append_len (out, at, (gssize) length);
        at += length - 1;
      }
    else if (*at == '<' || *at == '(')
      depth++;
    else if (depth == 0)
      g_string_append_c (out, *at);
    else if (*at == '>' || *at == ')')
      depth--;
  for (gsize i = 0; i < G_N_ELEMENTS (clones); i++)
    {
      const char *found = strstr (out->str, clones[i]);

      if (found != NULL)
        g_string_truncate (out, (gsize) (found - out->str));
    }
  return g_strchomp (g_string_free (out, FALSE));
}

static gboolean
is_same (const char *name, const char *wanted)
{
  return g_str_equal (name, wanted);
}

static gboolean
is_short_for (const char *name, const char *wanted)
{
  g_autofree char *bare = tacho_strip_function_name (name);
  gsize start = strlen (bare) - strlen (wanted);

  return g_str_has_suffix (bare, wanted) &&
         (start == 0 || strchr (":./ ", bare[start - 1]) != NULL);
}

static gboolean
contains (const char *name, const char *wanted)
{
  return strcasestr (name, wanted) != NULL;
}

/* Returns the distinct names that match, hottest first. */
static GPtrArray *
choose (const TachoTree *tree, const GArray *ranked, Matcher *matches, const char *wanted,
        gboolean *chosen)
{
  g_autoptr (GHashTable) seen = g_hash_table_new (NULL, NULL);
  GPtrArray *found = g_ptr_array_new ();

  for (guint i = 0; i < ranked->len; i++)
    {
      guint32 id = g_array_index (ranked, guint32, i);
      const TachoFunction *function = tacho_frames_get_function (tree->profile->frames, id);
      gpointer name = (gpointer) function->name;

      chosen[id] =
          matches (name, wanted) || (matches == is_same && is_same (function->plain_name, wanted));
      if (chosen[id] && g_hash_table_add (seen, name))
        g_ptr_array_add (found, name);
    }
  return found;
}

static void
refuse (const char *wanted, const GPtrArray *found, GError **error)
{
  g_autoptr (GString) advice = g_string_new (
      found->len > 0 ? "did you mean " : "'tacho report --limit 0' lists those that have");

  for (guint i = 0; i < MIN (found->len, MAX_SUGGESTIONS); i++)
    {
      g_autofree char *name = tacho_fit_function (found->pdata[i], 0, 60);

      g_string_append_printf (advice, "%s'%s'", i > 0 ? " or " : "", name);
    }
  tacho_fail (error, TACHO_ERROR_NOT_FOUND, "no function '%s' has samples; %s%s", wanted,
              advice->str, found->len > 0 ? "?" : "");
}

gboolean *
tacho_lookup_function (const TachoTree *tree, const char *name, GError **error)
{
  static Matcher *const matchers[] = { is_same, is_short_for, contains };
  g_autoptr (GArray) ranked = tacho_tree_rank (tree);
  g_autofree gboolean *chosen = g_new0 (gboolean, tree->n_costs);
  g_autofree char *wanted = g_strdup (name);

  /* As copied from a report or a folded line. */
  if (g_regex_match_simple (".[_ ]\\[[kij]\\]$", wanted, G_REGEX_RAW, 0))
    wanted[strlen (wanted) - strlen ("_[k]")] = '\0';
  for (gsize i = 0; i < G_N_ELEMENTS (matchers); i++)
    {
      g_autoptr (GPtrArray) found = choose (tree, ranked, matchers[i], wanted, chosen);

      if (matchers[i] == contains ? found->len == 1 : found->len > 0)
        return g_steal_pointer (&chosen);
      if (matchers[i] == contains)
        refuse (wanted, found, error);
    }
  return NULL;
}
