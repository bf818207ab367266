/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Follows processes, threads and their mappings through records in time order.
 * What it was not told, because it was there before the recording, it looks up in /proc. */
#pragma once

#include "collector/tracker/process.h"

typedef struct
{
  gint32 tid;
  char *name; /* a GRefString */
  TachoProcess *process;
  gint64 seen_ns;
  gboolean has_exited;
  gboolean has_inherited_name; /* it was seen to start, and has not named itself yet */
  gboolean was_renamed;        /* after that */
  GList link;

  /* The pipeline's memo of its dictionary entry. A rename clears it. */
  struct
  {
    TachoId id;
    guint32 dict_serial;
    guint32 identity_version;
    guint64 cgroup_id;
  } task;
} TachoThread;

typedef struct
{
  /* A mapping that was found in /proc. */
  void (*found) (gpointer data, TachoThread *thread, const TachoMmapRecord *mmap);

  /* The last call about a process. */
  void (*retired) (gpointer data, TachoProcess *process);
} TachoTrackerCallbacks;

typedef struct TachoTracker TachoTracker;

/* Without @lookahead the records are from the past, and /proc is left alone.
 * @partial_view is as in TachoPipelineOptions. */
TachoTracker *tacho_tracker_new (TachoPins *pins, TachoLookahead *lookahead, gboolean partial_view,
                                 const TachoTrackerCallbacks *callbacks, gpointer data);
void tacho_tracker_free (TachoTracker *self);

/* Says that every process is in the target, and so is the parent of each. */
void tacho_tracker_see_all (TachoTracker *self);

/* Takes in a sample, mmap, comm, fork or exit record. Returns its thread, borrowed until the next
 * call, or NULL for an exit that is none, or of a process that it never knew. */
TachoThread *tacho_tracker_feed (TachoTracker *self, const TachoRecord *record);

/* Gets to know a running process without a record. */
TachoThread *tacho_tracker_adopt (TachoTracker *self, gint32 pid, gint64 time_ns,
                                  gboolean with_maps);

/* Has the maps of @pid, or the maps and names of all for -1, read again when next sampled. */
void tacho_tracker_doubt (TachoTracker *self, gint32 pid);

/* Lets go of threads that ended, or fell silent, a while before @now_ns. */
void tacho_tracker_expire (TachoTracker *self, gint64 now_ns);
