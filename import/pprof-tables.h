/* SPDX-License-Identifier: GPL-2.0-or-later */
/* All of a pprof profile but its samples, with every reference checked. The fields of a profile
 * come in any order, so its samples can be read only afterwards. */
#pragma once

#include "base/map.h"
#include "base/pprof-fields.h"
#include "base/protobuf.h"
#include "capture/dict.h"

#define TACHO_PPROF_MAX_TYPES 256

typedef struct
{
  const char *name;
  const char *unit;
} TachoPprofType;

typedef struct
{
  guint64 start, limit, file_offset;
  const char *path;
  const char *build_id;
  guint32 last_location; /* its locations are chained: a link is one more than an index */
} TachoPprofMapping;

typedef struct
{
  guint64 addr;
  guint32 previous; /* of its mapping */
  TachoId symbol;   /* or 0, if the profile has no name for it */
  TachoId location; /* in the dictionary, for tacho_pprof_add_locations to set */
} TachoPprofLocation;

/* Strings belong to the dictionary. */
typedef struct
{
  TachoDict *dict;
  GArray *strings;           /* of TachoId */
  GArray *types;             /* of TachoPprofType */
  GArray *mappings;          /* the first stands for the locations that have none */
  GArray *locations;         /* of TachoPprofLocation */
  TachoMap location_numbers; /* from an id to one more than the index */
  TachoPprofType period_type;
  guint64 period, time_ns, duration_ns;
  const char *default_type;
  gboolean is_damaged;
} TachoPprofTables;

/* @self needs clearing also after a failure, which is at a limit. Damage only sets its flag. */
gboolean tacho_pprof_tables_read (TachoPprofTables *self, TachoCursor profile, TachoDict *dict,
                                  GError **error);
void tacho_pprof_tables_clear (TachoPprofTables *self);

/* An index outside the table is damage, and gives 0. */
TachoId tacho_pprof_tables_get_string (TachoPprofTables *self, guint64 index);

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC (TachoPprofTables, tacho_pprof_tables_clear)
