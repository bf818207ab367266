/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Starts, watches and ends the process of a worker. */
#pragma once

#include "symbolizer/protocol/protocol.h"

/* The watchdog is asked this many times within the worker's timeout. */
#define TACHO_WATCHDOG_TICKS 5

/* Counts the worker's CPU time and the ticks in which it got none, never wall time. So a loaded
 * machine, a suspend or a stopped parent is not taken for a hang. */
typedef struct
{
  guint64 progress;
  gint64 progress_cpu_ns;
  gint64 last_cpu_ns;
  guint blocked_ticks;
} TachoWatchdog;

/* Workers start on demand, so this tells beforehand whether their program is there. */
gboolean tacho_worker_process_check_program (GError **error);

/* @fds become the worker's descriptors from TACHO_WORKER_FD_SOCKET on. Returns 0 on failure. */
GPid tacho_worker_process_spawn (const TachoWorkerOptions *options, const int *fds, GError **error);

/* One tick, for a worker that has requests. @progress grows as it handles them. */
gboolean tacho_worker_process_is_hung (GPid pid, TachoWatchdog *watchdog, guint64 progress,
                                       guint timeout_ms);

/* Whether it can run, and has used less than @enough_ns since the call that set *@first_cpu_ns.
 * That starts as 0. */
gboolean tacho_worker_process_lacks_cpu (GPid pid, gint64 *first_cpu_ns, gint64 enough_ns);

/* Kills and reaps it. @socket_fd is the parent's end. */
void tacho_worker_process_end (GPid pid, int socket_fd);
