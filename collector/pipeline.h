/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Turns records in time order into a capture: tracker, workers, writer.
 * It has no thread of its own. A recording drives it with live records, an import with old ones. */
#pragma once

#include "capture/writer.h"
#include "collector/quota.h"
#include "collector/record.h"
#include "collector/workers/client.h"

/* Stands in for this machine when the records were made earlier or elsewhere. */
typedef struct
{
  /* Returns a descriptor of the file that was mapped, or -1 and the reason. Sets @unverified when
   * there was no build ID to compare. Called at most once for each file, when first sampled. */
  int (*open_file) (gpointer data, const TachoMmapRecord *mmap, gboolean *unverified,
                    TachoUnknown *reason);

  /* As tacho_kernel_names_lookup; @module may be set without a name. */
  TachoUnknown (*name_kernel) (gpointer data, guint64 runtime_addr, const char **function,
                               const char **module);

  /* Returns a descriptor of the perf map of @pid, or -1. May be NULL. */
  int (*open_perf_map) (gpointer data, gint32 pid);

  /* The path of a cgroup, borrowed, or NULL. May be NULL. */
  const char *(*name_cgroup) (gpointer data, guint64 cgroup_id);

  const char *host;
  gpointer data;
} TachoPast;

typedef struct
{
  TachoWorkerOptions worker; /* a queue size of 0 picks one */
  const TachoPast *past;     /* NULL when live. With it, feeding waits rather than drop samples. */
  gboolean samples_only;     /* keep mmap, comm, fork and exit events out of the capture */
  gboolean partial_view;     /* processes can leave the target and return, as with a cgroup */
  gboolean always_on;        /* always on: small caches, and files and workers let go early */
  gboolean one_owner;        /* keep only the tasks that @owner may see, and no kernel frames */
  guint32 owner;
  TachoQuota *quota;   /* or NULL */
  guint64 n_unwritten; /* samples that an earlier recording could not write, to own up to */
} TachoPipelineOptions;

typedef struct
{
  guint64 samples;
  guint64 lost; /* samples, for any reason */
  guint64 truncated;
  guint64 unwritten; /* samples that are neither in a capture yet, nor counted as lost */
  guint64 bytes;     /* of the current capture */
  guint workers;
} TachoCounters;

typedef struct TachoPipeline TachoPipeline;

/* What @options points to must outlive the pipeline. */
TachoPipeline *tacho_pipeline_new (const TachoPipelineOptions *options);
void tacho_pipeline_free (TachoPipeline *self);

/* Starts a capture on @fd, which the caller keeps open until that capture is finished. */
gboolean tacho_pipeline_begin (TachoPipeline *self, int fd, GError **error);

/* For the description, notes and the clock. */
TachoWriter *tacho_pipeline_get_writer (TachoPipeline *self);

void tacho_pipeline_feed (TachoPipeline *self, const TachoRecord *record);

/* The rest, up to tacho_pipeline_finish, is for live recordings. */

/* A TachoEarlyFunc: the one function here that any thread may call. */
void tacho_pipeline_preview (const TachoRecord *record, gpointer data);

/* Learns now, while it lives, whose a process is and, @with_maps, what it has mapped. */
void tacho_pipeline_adopt (TachoPipeline *self, gint32 pid, gint64 time_ns, gboolean with_maps);

/* Takes the workers' replies and lets go of what is over. No record older than @horizon_ns will
 * be fed any more. Returns whether replies are still to come. */
gboolean tacho_pipeline_advance (TachoPipeline *self, gint64 horizon_ns);

/* Whether batches should be short. A perf map's lines are dated by when they are read. */
gboolean tacho_pipeline_follows_perf_map (const TachoPipeline *self);

/* Waits a while for the outstanding stacks and function names. */
void tacho_pipeline_settle (TachoPipeline *self);

/* Completes the capture after settling, so that another can begin. If it could not be written,
 * the next one counts its samples as lost. */
gboolean tacho_pipeline_cut (TachoPipeline *self, GError **error);

/* Waits for the outstanding stacks and names, then completes the capture. */
gboolean tacho_pipeline_finish (TachoPipeline *self, GError **error);

TachoCounters tacho_pipeline_get_counters (TachoPipeline *self);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (TachoPipeline, tacho_pipeline_free)
