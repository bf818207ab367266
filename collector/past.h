/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Stands in for this machine when the records were made earlier or elsewhere. */
#pragma once

#include "collector/record.h"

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
