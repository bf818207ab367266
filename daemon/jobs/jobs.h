/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Every user's jobs, and the limits on their number. Any thread may call it. */
#pragma once

#include "daemon/jobs/job.h"
#include "daemon/settings.h"

/* Of all users together, root apart. */
#define TACHO_MAX_RUNNING_JOBS 32

/* A user may hold this many times RecordingsPerUser, counting finished ones. */
#define TACHO_HELD_JOBS_FACTOR 4

typedef struct TachoJobs TachoJobs;

TachoJobs *tacho_jobs_new (void);

/* Discards every job and waits for them. */
void tacho_jobs_free (TachoJobs *self);

/* Returns a new job, for the caller to open and run, or else to remove. */
TachoJob *tacho_jobs_add (TachoJobs *self, TachoCaller *caller, const TachoSettings *settings,
                          const TachoJobOptions *options, GError **error);
void tacho_jobs_remove (TachoJobs *self, TachoJob *job);

/* Returns a reference, or NULL alike for a path that is unknown and one that is another user's. */
TachoJob *tacho_jobs_find (TachoJobs *self, guint32 uid, const char *path);

/* The paths of a user's jobs, as a floating ao. */
GVariant *tacho_jobs_list (TachoJobs *self, guint32 uid);

gboolean tacho_jobs_any (TachoJobs *self, gboolean (*test) (TachoJob *job));

/* Refuses new jobs from now on, and does @end to each. */
void tacho_jobs_close (TachoJobs *self, void (*end) (TachoJob *job));
