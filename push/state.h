/* SPDX-License-Identifier: GPL-2.0-or-later */
/* How far the history has been sent. `tacho push` keeps this in a folder, and `tacho status` reads
 * it. */
#pragma once

#include <glib.h>

/* A place in the history. A time alone would not do, since the clock can step. */
typedef struct
{
  guint64 serial;
  guint64 offset;
  gint64 mark_ns; /* when that segment starts, to notice another of its serial; 0 at offset 0 */
  gint64 time_ns; /* about when the samples there were taken */
} TachoPosition;

/* A batch is what one reading of the history makes requests of. Its rows, each a stack of one
 * series in one window of time, are numbered in the order in which they are sent. */
typedef struct
{
  guint64 first_row;
  guint64 end_row;  /* 0 for the whole batch */
  guint64 sum;      /* of which row each sample of the batch is in; the numbers hold only with it */
  gint64 latest_ns; /* the time of the last profile before this part */
} TachoBatchPart;

typedef struct
{
  TachoPosition from;
  TachoPosition to;
  gboolean is_late;    /* later samples were sent before it */
  TachoBatchPart part; /* zeroes, unless it is the source of requests */
} TachoStretch;

/* A request that waits in a file of its own, so that it is sent again as the very same bytes. */
typedef struct
{
  guint64 number;
  guint64 n_profiles;
  guint64 n_samples;
  gint64 time_ns;
  TachoStretch source;

  gboolean was_tried; /* in place of a failing one; not stored */
} TachoWaiting;

typedef struct
{
  guint64 sent_samples;
  guint64 sent_bytes;
  guint64 refused_samples; /* at most, since a receiver may refuse a part of a request */
  guint64 refused_profiles;
  guint64 lost_segments; /* that expired before they were sent, or are damaged */
} TachoPushCounts;

typedef struct
{
  char *url;
  char *protocol;
  char *recipe;          /* a sum of all options by which the waiting requests were made */
  TachoPosition present; /* all before it is sent, waiting or in the backlog; no time at first */
  GArray *backlog;       /* of TachoStretch, oldest first */
  GArray *waiting;       /* of TachoWaiting */
  TachoPushCounts counts;
  char *last_error; /* or NULL */
  gint64 last_error_ns;
  gboolean is_failing; /* nothing has been taken since that error */
} TachoPushState;

#define TACHO_PUSH_STATE_NAME "state"
#define TACHO_PUSH_SERVICE_DIR "/var/lib/tacho-push"

/* The folder of this user or this service. */
char *tacho_push_state_dup_folder (void);

/* A folder without a state gives a fresh one, whose URL is NULL. */
TachoPushState *tacho_push_state_load (const char *folder, GError **error);
gboolean tacho_push_state_save (const TachoPushState *self, const char *folder, GError **error);
void tacho_push_state_free (TachoPushState *self);

/* The time of the oldest samples that are still to be sent. */
gint64 tacho_push_state_find_oldest (const TachoPushState *self);

/* Returns a descriptor that keeps any other `tacho push` out of the folder, or -1. */
int tacho_push_state_lock (const char *folder, GError **error);
gboolean tacho_push_state_is_locked (const char *folder);

static inline gboolean
tacho_position_is_before (const TachoPosition *a, const TachoPosition *b)
{
  return a->serial != b->serial ? a->serial < b->serial : a->offset < b->offset;
}

G_DEFINE_AUTOPTR_CLEANUP_FUNC (TachoPushState, tacho_push_state_free)
