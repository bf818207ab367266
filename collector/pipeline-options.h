/* SPDX-License-Identifier: GPL-2.0-or-later */
/* How one pipeline works. Its parts all read these. */
#pragma once

#include "collector/past.h"
#include "collector/quota.h"
#include "symbolizer/protocol/terms.h"

typedef struct
{
  TachoWorkerOptions worker;
  guint max_workers;     /* that unwind for one user; 0 for one for every two CPUs */
  const TachoPast *past; /* NULL when live. With it, feeding waits rather than drop samples. */
  gboolean samples_only; /* keep mmap, comm, fork and exit events out of the capture */
  gboolean partial_view; /* processes can leave the target and return, as with a cgroup */
  gboolean sees_all;     /* the target is the whole machine */
  gboolean always_on;    /* always on: small caches, and files and workers let go early */
  gboolean one_owner;    /* keep only the tasks that @owner may see, and no kernel frames */
  guint32 owner;
  TachoQuota *quota;   /* or NULL */
  guint64 n_unwritten; /* samples that an earlier recording could not write, to own up to */

  /* These hear which part of a thread's stack need not be copied, how to read an interpreter,
   * and that a piece of a wait has come without its stack. They may be NULL for the past. */
  void (*found_gap) (gpointer data, gint32 tid, const TachoStackGap *gap);
  void (*found_interpreter) (gpointer data, TachoImageKeys keys, const TachoInterpreterNews *news);
  void (*missed_wait_stack) (gpointer data);
  gpointer sampler_data;
} TachoPipelineOptions;
