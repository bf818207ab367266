/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The events of one perf.data, and which of them a record belongs to. */
#pragma once

#include "base/cursor.h"
#include "base/map.h"
#include "collector/sampling/perf-decode.h"

#define TACHO_PERF_MAX_EVENTS 16384
#define TACHO_PERF_MAX_IDS (2 * 1024 * 1024) /* an event has one for each CPU and thread */

typedef struct
{
  struct perf_event_attr attr;
  TachoPerfLayout layout; /* its kind is the event's name, and lasts as long as the event */
  char *default_name;
  char *given_name;
  guint64 n_samples;
} TachoPerfEvent;

typedef struct
{
  GPtrArray *all; /* of TachoPerfEvent */
  TachoMap by_id; /* to one more than the index */
  gboolean swapped;
} TachoPerfEvents;

void tacho_perf_events_init (TachoPerfEvents *self, gboolean swapped);
void tacho_perf_events_clear (TachoPerfEvents *self);

/* @attr is a perf_event_attr of any version, and @ids its 64-bit ids. Fails only past a limit. */
gboolean tacho_perf_events_add (TachoPerfEvents *self, TachoCursor attr, TachoCursor ids,
                                GError **error);

/* These return NULL if there is none. */
TachoPerfEvent *tacho_perf_events_get (const TachoPerfEvents *self, guint index);
TachoPerfEvent *tacho_perf_events_find_id (const TachoPerfEvents *self, guint64 id);
TachoPerfEvent *tacho_perf_events_find (const TachoPerfEvents *self, const TachoRingRecord *raw);

/* The first name given counts. @event may be NULL. */
void tacho_perf_event_set_name (TachoPerfEvent *event, const char *name);
