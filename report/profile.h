/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The one aggregation behind every view: the samples of one kind that pass a filter, added up by
 * task and stack. Shares go by weight, and numbers of samples by count. A wait is taken as a sample
 * of time whose stack ends in the frame of its state, and that counts its sampling periods. */
#pragma once

#include "base/map.h"
#include "capture/merge.h"
#include "report/census.h"
#include "report/filter.h"
#include "report/frames.h"
#include "report/idle.h"
#include "report/rows.h"
#include "report/wait-frames.h"

typedef struct
{
  const char *name;
  TachoAmount amount;
} TachoKind;

typedef enum
{
  TACHO_PROFILE_NO_TASKS = 1 << 0,  /* far fewer rows, all of task 0, except from folded text */
  TACHO_PROFILE_ALL_KINDS = 1 << 1, /* for counting: only rows of the commonest have a weight */
  TACHO_PROFILE_NO_IDS = 1 << 2,    /* fewer rows: tasks lose their ids and thread names */
  TACHO_PROFILE_LEAVES = 1 << 3,    /* fewer rows: one stack stands for all that have its leaf */
  TACHO_PROFILE_RUNS = 1 << 4,      /* each input is a run of the same work, and has its own bin */
  TACHO_PROFILE_NO_COMMANDS = 1 << 5, /* tasks lose their command lines, also when read again */
  TACHO_PROFILE_RECORDED = 1 << 6,    /* more rows: see recorded_stacks */
  /* With the last: see thinner.h. Samples that are read again may then lack their stacks. */
  TACHO_PROFILE_THIN = 1 << 7,
} TachoProfileFlags;

/* Read-only. */
typedef struct
{
  TachoMerge *merge;
  TachoFilter *filter;
  TachoDict *dict;
  TachoFrames *frames;
  TachoCensus *census;
  gboolean is_folded; /* every input is folded text */

  TachoRow *rows; /* by bin, and within one in the order of their first samples */
  gsize n_rows;
  /* By row, with TACHO_PROFILE_RECORDED: its stack with the frames that --frames auto hides.
   * NULL if that is always the row's own. */
  TachoId *recorded_stacks;
  TachoAmount total;
  TachoAmount ends[TACHO_N_ENDS + 1]; /* the last is for reasons from a later version */
  guint64 truncated;                  /* samples */
  guint64 losses[TACHO_N_LOSSES + 1]; /* likewise */
  guint64 lost;                       /* samples */
  guint64 *lost_by_bin;
  guint thinning; /* with TACHO_PROFILE_THIN, the most samples that share a stack by lot; else 1 */

  const char *kind; /* of the rows: the commonest that the filter passed, or "" */
  gboolean is_time; /* weights are nanoseconds */
  GArray *kinds;    /* of TachoKind: all that the filter passed, commonest first; no waits */

  TachoTime time;                     /* of the rows; never TACHO_TIME_AUTO */
  gboolean has_waits;                 /* an input was recorded with them */
  TachoAmount states[TACHO_N_STATES]; /* of the rows */
  TachoWaitFrames wait_frames;
  TachoIdle *idle;
  TachoAmount idle_total; /* of the rows */
  TachoAmount aside;      /* idle waits that are no longer among the rows */
  guint32 states_aside;   /* a bit for each of their states */
  gboolean has_several_threads;

  TachoSpan extent; /* of the recording within the filter's range; zeroes if there is none */
  GArray *gaps;     /* of TachoSpan: when, within the extent, nothing was recording */
  gint64 bin_ns;    /* bin N starts at extent.first_ns + N * bin_ns */
  guint32 n_bins;
  guint n_runs; /* 1, except with TACHO_PROFILE_RUNS */

  gboolean has_no_commands;
  TachoMap plain_tasks; /* from a task to one more than the same without its command line */

  TachoEvent sample; /* the last that was read again */
} TachoProfile;

#define TACHO_READ_LESS "read fewer files, or a shorter time with --since and --until"

/* Reads the filter's range of @merge. Both must outlive the profile. Time is cut into at most
 * @max_bins bins of a round length, 1 ms or more; 0 gives one bin. It fails as soon as the
 * dictionary and the rows take half of the memory that the process may use. */
TachoProfile *tacho_profile_new (TachoMerge *merge, TachoFilter *filter, guint32 max_bins,
                                 TachoProfileFlags flags, GError **error);
void tacho_profile_free (TachoProfile *self);

/* For a profile that was recorded but has no rows: its nothing is of the kind that @other has.
 * Returns FALSE if either is not so. */
gboolean tacho_profile_take_kind (TachoProfile *self, const TachoProfile *other);

/* Whether the profile takes two names for those of one kind. */
gboolean tacho_profile_is_same_kind (const TachoProfile *self, const char *a, const char *b);

/* One of the runs, borrowed from @self, of which only the rows and the total are its own. */
TachoProfile tacho_profile_get_run (const TachoProfile *self, guint run);

/* Whether a view should set idle waits aside, so that a pool of idle threads does not bury one that
 * is stuck. It should not for one thread, if the filter names states, or if nearly all is idle. */
gboolean tacho_profile_hides_idle (const TachoProfile *self);

/* If so, takes them out of the rows and the totals. */
void tacho_profile_set_idle_aside (TachoProfile *self);

/* Such as "lock,poll". */
char *tacho_profile_dup_states_aside (const TachoProfile *self);

/* The task of an event as a row has it. */
TachoId tacho_profile_show_task (TachoProfile *self, TachoId id);

/* The stack of a wait or a wake as a row has it. */
TachoId tacho_profile_show_wait (TachoProfile *self, const TachoEvent *event);

/* A recorded stack, which may end in the frame of a wait, as @shown shows it. */
TachoId tacho_profile_show_stack (const TachoProfile *self, TachoShownStacks *shown, TachoId stack);

/* Reads the samples again, one by one in time order. The next gives NULL at the end. A wait keeps
 * its type, and comes at its end: see tacho_event_get_span. */
void tacho_profile_rewind (TachoProfile *self);
const TachoEvent *tacho_profile_next_sample (TachoProfile *self);

/* For how long recording was on: the extent less the gaps. */
gint64 tacho_profile_get_recorded_ns (const TachoProfile *self);

/* What was recorded, for a heading: the targets, or else the names of the inputs. */
char *tacho_profile_dup_title (const TachoProfile *self);

/* What the weights of a profile of time are: "CPU time", "time waited" or "thread time". */
const char *tacho_profile_name_time (const TachoProfile *self);

/* The heading of a column of weights. */
const char *tacho_profile_get_heading (const TachoProfile *self);

/* A duration if the profile's weights are time, and else the number. */
char *tacho_format_weight (const TachoProfile *profile, guint64 weight);

/* "2026-03-29 03:10:00 to 03:15:00". */
char *tacho_format_span (TachoSpan span);

/* Saturates; a span that runs backwards has none. */
static inline gint64
tacho_span_length (TachoSpan span)
{
  gint64 length;

  if (span.last_ns <= span.first_ns)
    return 0;
  return __builtin_sub_overflow (span.last_ns, span.first_ns, &length) ? G_MAXINT64 : length;
}

/* The part of @span that lies in @range. It runs backwards if there is none. */
static inline TachoSpan
tacho_span_cut (TachoSpan span, TachoSpan range)
{
  return (TachoSpan){ MAX (span.first_ns, range.first_ns), MIN (span.last_ns, range.last_ns) };
}

/* Whether an event of this type makes a row, if it passes the filter. */
static inline gboolean
tacho_profile_takes (const TachoProfile *self, const TachoEvent *event)
{
  return event->type == TACHO_EVENT_SAMPLE ||
         (event->type == TACHO_EVENT_WAIT && self->time != TACHO_TIME_CPU);
}

/* Of a row's stack, or of a sample's that was read again. */
static inline TachoState
tacho_profile_get_state (const TachoProfile *self, TachoId stack)
{
  return self->time == TACHO_TIME_CPU
             ? TACHO_STATE_RUNNING
             : tacho_wait_frames_get_state (&self->wait_frames, self->dict, stack);
}

/* Likewise: whether it is the wait of a thread that has no work; see idle.h. */
static inline gboolean
tacho_profile_is_idle (const TachoProfile *self, TachoId stack)
{
  return self->time != TACHO_TIME_CPU &&
         tacho_wait_frames_is_idle (&self->wait_frames, self->dict, stack);
}

/* The part of the whole that @amount is, from 0 to 1. */
static inline double
tacho_profile_share (const TachoProfile *self, TachoAmount amount)
{
  return self->total.weight > 0 ? (double) amount.weight / (double) self->total.weight : 0;
}

G_DEFINE_AUTOPTR_CLEANUP_FUNC (TachoProfile, tacho_profile_free)
