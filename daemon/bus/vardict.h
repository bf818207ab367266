/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Reads an a{sv} into a struct, by a table. */
#pragma once

#include <glib.h>

#define TACHO_MAX_LIST_LENGTH 1024
#define TACHO_MAX_TEXT_LENGTH 4096

/* Numbers may come in any integer type, since gdbus and script bindings guess one. */
typedef enum
{
  TACHO_VARDICT_SWITCH,  /* b, into a gboolean */
  TACHO_VARDICT_U32,     /* u, into a gint64, like the next two */
  TACHO_VARDICT_U64,     /* t, up to G_MAXINT64 */
  TACHO_VARDICT_I64,     /* x */
  TACHO_VARDICT_HANDLE,  /* h, into a gint64 */
  TACHO_VARDICT_TEXT,    /* s, into a new string */
  TACHO_VARDICT_TEXTS,   /* as or s, added to a GStrv */
  TACHO_VARDICT_NUMBERS, /* au or u, into a new GArray of guint32 */
} TachoVardictType;

typedef struct
{
  const char *name;
  TachoVardictType type;
  gsize offset;
} TachoVardictKey;

/* @keys ends with an entry that has no name. Fields without a key keep their values. */
gboolean tacho_vardict_parse (const TachoVardictKey *keys, GVariant *dictionary, gpointer fields,
                              GError **error);
