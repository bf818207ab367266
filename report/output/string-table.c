/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "report/output/string-table.h"

TachoStringTable *
tacho_string_table_new (void)
{
  TachoStringTable *self = g_new (TachoStringTable, 1);

  self->texts = g_ptr_array_new_with_free_func (g_free);
  self->numbers = g_hash_table_new (g_str_hash, g_str_equal);
  tacho_string_table_add (self, "");
  return self;
}

void
tacho_string_table_free (TachoStringTable *self)
{
  g_hash_table_unref (self->numbers);
  g_ptr_array_unref (self->texts);
  g_free (self);
}

guint32
tacho_string_table_add (TachoStringTable *self, const char *text)
{
  gpointer number;

  if (!g_hash_table_lookup_extended (self->numbers, text, NULL, &number))
    {
      char *copy = g_strdup (text);

      number = GUINT_TO_POINTER (self->texts->len);
      g_ptr_array_add (self->texts, copy);
      g_hash_table_insert (self->numbers, copy, number);
    }
  return GPOINTER_TO_UINT (number);
}
