/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Numbers distinct strings from 0, for the formats that refer to strings by index. */
#pragma once

#include <glib.h>

typedef struct
{
  GPtrArray *texts; /* by number; owns them */
  GHashTable *numbers;
} TachoStringTable;

/* The empty string is number 0. */
TachoStringTable *tacho_string_table_new (void);
void tacho_string_table_free (TachoStringTable *self);

guint32 tacho_string_table_add (TachoStringTable *self, const char *text);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (TachoStringTable, tacho_string_table_free)
