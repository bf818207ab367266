/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Finds when one build of a program or library took over from another. */
#pragma once

#include "capture/merge.h"
#include "report/filter.h"
#include "report/output/json.h"

typedef struct
{
  gint64 time_ns; /* of its first sample */
  guint group;
  const char *path;
  const char *build_id;
  const char *old_path;
  const char *old_build_id;
} TachoBuild;

/* Numbers the groups, such as units, within which builds are compared. */
typedef guint (*TachoGroupFunc) (const TachoDict *dict, TachoId task, gpointer data);

/* Of TachoBuild, in order. @merge must have been read, so that its files are known. Only if two of
 * them are builds of one name does it read @spans again; then it omits stacks after. A build that
 * comes back counts again if it was away for @pause_ns. */
GArray *tacho_builds_find (TachoMerge *merge, TachoFilter *filter, const GArray *spans,
                           gint64 pause_ns, TachoGroupFunc get_group, gpointer data);

/* "new build of /usr/bin/api and 2 more", for at least one. */
char *tacho_builds_describe (const TachoBuild *builds, guint count);

/* The members "time_ns", "file", "build_id", "old_file" and "old_build_id". */
void tacho_build_add_json (TachoJson *json, const TachoBuild *build);
