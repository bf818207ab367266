/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "capture/notes.h"

static void
free_note (gpointer data)
{
  TachoNote *note = data;

  g_free (note->key);
  g_free (note->text);
  g_free (note);
}

GPtrArray *
tacho_notes_new (void)
{
  return g_ptr_array_new_with_free_func (free_note);
}

void
tacho_notes_add (GPtrArray *notes, const char *key, const char *format, ...)
{
  TachoNote *note = g_new (TachoNote, 1);
  va_list args;

  va_start (args, format);
  note->key = g_strdup (key);
  note->text = g_strdup_vprintf (format, args);
  va_end (args);
  g_ptr_array_add (notes, note);
}

const char *
tacho_notes_find (const GPtrArray *notes, const char *key)
{
  for (guint i = 0; i < notes->len; i++)
    if (g_str_equal (((const TachoNote *) notes->pdata[i])->key, key))
      return ((const TachoNote *) notes->pdata[i])->text;
  return NULL;
}
