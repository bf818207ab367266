/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The records of one file in time order. perf empties one CPU's ring after another, so they wait
 * here, in bounded memory, until nothing older can follow. */
#pragma once

#include "import/perf-framing.h"
#include "import/perf-header.h"

/* The memory for ordering, over all files: an amount for each CPU recorded, within these bounds. */
#define TACHO_PERF_MIN_WINDOW (32 * 1024 * 1024)
#define TACHO_PERF_WINDOW_PER_CPU (2 * 1024 * 1024)
#define TACHO_PERF_MAX_WINDOW (256 * 1024 * 1024)

typedef struct
{
  guint64 undecodable; /* records */
  guint64 late;        /* records that came after newer ones had been forced out */
  gint64 first_ns;     /* the earliest time so far, or G_MAXINT64 */
  TachoPerfDamage damage;
} TachoPerfReorderStats;

/* A record, and what else the file says of it. */
typedef struct
{
  TachoRecord record;
  TachoPerfEvent *event;
  guint16 misc;
  guint64 cookie;         /* of a user chain that was deferred, or 0 */
  gboolean is_user_chain; /* it is no sample, but that chain */
} TachoPerfItem;

typedef struct TachoPerfReorder TachoPerfReorder;

/* Borrows @header, which it adds to, and @stream, which it reads up to the offset @end.
 * It keeps to its share of the memory for @n_files. */
TachoPerfReorder *tacho_perf_reorder_new (TachoPerfHeader *header, TachoStream *stream, guint64 end,
                                          guint n_files);
void tacho_perf_reorder_free (TachoPerfReorder *self);

/* Reads on until it knows the time of the next record, which is 0 for what perf found before it
 * began. Returns FALSE at the end, and past a limit, which sets @error. */
gboolean tacho_perf_reorder_peek (TachoPerfReorder *self, gint64 *time_ns, GError **error);

/* Takes that record, which is borrowed until the next call. */
void tacho_perf_reorder_take (TachoPerfReorder *self, TachoPerfItem *item);

TachoPerfReorderStats tacho_perf_reorder_get_stats (const TachoPerfReorder *self);
