/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "collector/warm-up.h"

#include "base/clock.h"
#include "collector/bpf/shared.h"

#define MAX_PROCESSES 64
#define PATIENCE_NS (200 * TACHO_NS_PER_MS)
#define NO_COOKIE G_MAXUINT64
#define UNTRACKED_ID G_MAXUINT32

static void
ignore_mapping (const TachoMmapRecord *mmap, gpointer data)
{
}

static TachoImageKeys
read_keys (const TachoProcStatus *status)
{
  TachoProcStat stat = { 0 };
  TachoImageKeys keys;

  tacho_proc_read_stat (status->pid, &stat);
  keys.program = tacho_bpf_get_program_key (status->uid, status->euid, status->owner != status->uid,
                                            stat.end_code - stat.start_code);
  keys.image = tacho_bpf_get_image_key (keys.program, stat.start_code, stat.start_stack);
  return keys;
}

/* The tracker must not learn of the process yet, since no record would tell it of a change. The
 * sample has no registers, and its reply goes nowhere. */
static void
offer (TachoContext *context, TachoPool *pool, gint32 pid, gboolean with_maps)
{
  TachoSighting sighting = { pid, pid, tacho_monotonic_ns (), 0 };
  TachoProcess *process = tacho_process_new (UNTRACKED_ID, pid, NULL);
  TachoRecord record = { .time_ns = sighting.time_ns, .pid = pid, .tid = pid };

  tacho_process_identify (process, sighting, TACHO_NO_UID, context->lookahead);
  if (process->is_status_read &&
      (!context->options.one_owner || process->status.owner == context->options.owner))
    {
      if (with_maps)
        tacho_process_scan (process, sighting, context->pins, context->lookahead, ignore_mapping,
                            NULL);
      record.sample.keys = read_keys (&process->status);
      record.sample.user.reads_languages = TRUE;
      tacho_pool_unwind (pool, NO_COOKIE, process, &record);
      tacho_pool_retire (pool, process);
    }
  tacho_process_free (process);
}

void
tacho_warm_up (TachoContext *context, TachoPool *pool, const gint32 *pids, guint n_pids,
               gboolean with_maps)
{
  for (guint i = 0; i < MIN (n_pids, MAX_PROCESSES); i++)
    offer (context, pool, pids[i], with_maps);
  tacho_pool_settle (pool, TACHO_OWED_INLINES, TRUE, PATIENCE_NS);
}
