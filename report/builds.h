/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Finds when one build of a program or library took over from another. */
#pragma once

#include "capture/event.h"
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

typedef struct TachoBuildWatch TachoBuildWatch;

/* @dict must have the files of all that will be added. Returns NULL if no two of them are builds of
 * one name. A build that comes back counts again if it was away for @pause_ns. */
TachoBuildWatch *tacho_build_watch_new (const TachoDict *dict, gint64 pause_ns);

/* Takes samples in time order, for which TACHO_STACKS_FILES is enough. Builds are compared within
 * a @group, such as a unit. */
void tacho_build_watch_add (TachoBuildWatch *self, guint group, const TachoEvent *sample);

/* Frees @self, which may be NULL, and returns an array of TachoBuild in order. */
GArray *tacho_build_watch_finish (TachoBuildWatch *self);

/* "new build of /usr/bin/api and 2 more", for at least one. */
char *tacho_builds_describe (const TachoBuild *builds, guint count);

/* The members "time_ns", "file", "build_id", "old_file" and "old_build_id". */
void tacho_build_add_json (TachoJson *json, const TachoBuild *build);
