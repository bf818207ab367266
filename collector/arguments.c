/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "collector/arguments.h"

#include "base/secrets.h"

#include <string.h>

#define HALF (TACHO_MAX_ARGUMENTS_SIZE / 2)
#define GAP "..."

/* A script's path follows its interpreter's and at most one option. */
#define MAX_WORDS_TO_NAME 3

/* The kernel tells a long title in the same way: it has overwritten the last zero of the area. */
TachoArguments
tacho_arguments_from_copy (const char *copy, guint32 size, guint32 area_size)
{
  if (area_size > TACHO_MAX_ARGUMENTS_SIZE && size == TACHO_MAX_ARGUMENTS_SIZE)
    return (TachoArguments){ copy, size, TACHO_ARGUMENTS_ENDS };
  if (area_size == 0 || size < area_size)
    return (TachoArguments){ 0 };
  if (copy[area_size - 1] == '\0')
    return (TachoArguments){ copy, area_size, TACHO_ARGUMENTS_WHOLE };
  return (TachoArguments){ copy, MIN ((guint32) strnlen (copy, size) + 1, size),
                           TACHO_ARGUMENTS_TITLE };
}

/* Adds the words that end before @end, but no empty ones, which pad a title. Returns the rest. */
static const char *
add_words (GPtrArray *words, const char *at, const char *end)
{
  for (const char *zero; (zero = memchr (at, '\0', (gsize) (end - at))) != NULL; at = zero + 1)
    if (zero > at)
      g_ptr_array_add (words, (gpointer) at);
  return at;
}

/* A word that is cut is left out, since a part of a secret may not look like one. So is the word
 * after a cut one, which may be the value of --password, unless it is an option itself. */
char *
tacho_arguments_dup_line (TachoArguments self)
{
  g_autoptr (GPtrArray) words = g_ptr_array_new ();
  gboolean has_ends = self.shape == TACHO_ARGUMENTS_ENDS;
  const char *head_end = self.bytes + (has_ends ? HALF : self.size);
  const char *rest = add_words (words, self.bytes, head_end);
  const char *blank = rest == self.bytes ? memrchr (rest, ' ', (gsize) (head_end - rest)) : NULL;
  g_autofree char *title =
      blank != NULL ? g_strchomp (g_strndup (rest, (gsize) (blank - rest))) : NULL;
  g_autofree char *line = NULL;
  guint n_head;

  if (title != NULL && *title != '\0')
    g_ptr_array_add (words, title);
  if ((n_head = words->len) == 0)
    return NULL;
  if (has_ends)
    add_words (words, head_end, self.bytes + self.size);
  if (words->len > n_head + 1 && *(const char *) words->pdata[n_head + 1] != '-')
    g_ptr_array_remove_index (words, n_head + 1);
  if (words->len > n_head)
    words->pdata[n_head] = (gpointer) GAP;
  else if (rest < head_end)
    g_ptr_array_add (words, (gpointer) GAP);
  g_ptr_array_add (words, NULL);
  line = g_strchomp (tacho_mask_command ((const char *const *) words->pdata));
  return *line != '\0' ? g_steal_pointer (&line) : NULL;
}

/* A title that is shorter than the area has padding after it, and most have blanks. */
gboolean
tacho_arguments_are_original (TachoArguments self, const char *name)
{
  const char *word = self.bytes;

  if (self.size < 2 || self.shape == TACHO_ARGUMENTS_TITLE || self.bytes[self.size - 1] != '\0' ||
      self.bytes[self.size - 2] == '\0' || strchr (word, ' ') != NULL)
    return FALSE;
  for (guint i = 0; i < MAX_WORDS_TO_NAME && word < self.bytes + self.size; i++)
    {
      const char *slash = strrchr (word, '/');

      if (*name != '\0' && g_str_has_prefix (slash != NULL ? slash + 1 : word, name))
        return TRUE;
      word += strlen (word) + 1;
    }
  return FALSE;
}
