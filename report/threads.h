/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A profile by task and by thread, for the formats that keep those apart. */
#pragma once

#include "report/profile.h"

typedef struct
{
  gint64 time_ns;
  TachoId stack;
  TachoEnd end;
  TachoAmount amount;
} TachoThreadSample;

/* One thread under one name. */
typedef struct
{
  TachoId task;    /* the busiest of those that it was */
  GArray *samples; /* of TachoThreadSample, in time order */
} TachoThread;

/* Of TachoId: the tasks that have samples, busiest first. */
GArray *tacho_rank_tasks (const TachoProfile *profile);

/* Of TachoThread, busiest first. It reads the samples again. A wait becomes samples of at most
 * @step_ns each, which stand at the starts of their parts of it. */
GArray *tacho_split_threads (TachoProfile *profile, guint64 step_ns);

/* These fall back on each other, and then on "[unknown]". */
const char *tacho_task_get_process_name (const TachoDict *dict, TachoId task);
const char *tacho_task_get_thread_name (const TachoDict *dict, TachoId task);
