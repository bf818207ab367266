/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A batch notes the time, has every CPU's thread empty its rings, and merges the queues up to that
 * time. Whatever a sample depends on, such as a mapping made on another CPU, was in a ring before
 * the sample was taken, so it is in the same batch or an earlier one. */
#include "collector/sampling/sampler.h"
#include "base/clock.h"
#include "base/error.h"
#include "base/io.h"
#include "base/order.h"
#include "capture/notes.h"
#include "collector/sampling/coverage.h"
#include "collector/sampling/duplicates.h"
#include "collector/sampling/sampler-setup.h"
#include "collector/system/proc.h"

#include <poll.h>
#include <sys/syscall.h>
#include <unistd.h>

/* A batch begins with cold caches, so few large ones cost less than many small ones. */
#define BATCH_NS (250 * TACHO_NS_PER_MS)
#define ALWAYS_ON_BATCH_NS TACHO_NS_PER_SECOND
#define NO_QUEUE G_MAXUINT

/* Reading the events of many threads is slow, so it may take only one part in this many. */
#define COVERAGE_COST_SHARE 500

typedef struct
{
  TachoRing *ring;
  TachoQueued *first; /* on offer to the order, or NULL */
} Queue;

typedef struct
{
  int fd; /* a pidfd */
  gint32 pid;
} WatchedPid;

struct TachoSampler
{
  TachoSamplerSetup *setup;
  TachoWaitSampler *waits; /* the setup's, or NULL */
  TachoBatchClock *clock;
  GArray *pids;           /* of WatchedPid */
  gint64 clock_offset_ns; /* from the kernel's clock to that of our time namespace */

  GArray *queues; /* TACHO_N_STREAMS for each collector */
  TachoOrder *order;
  TachoDuplicates *duplicates; /* NULL unless events overlap */
  guint lent;                  /* the queue whose first record the caller has */
  GArray *losses;              /* of TachoRecord, to end the batch with */
  guint n_losses_given;

  TachoCoverage *coverage; /* NULL unless the CPU time of a command or pids alone is sampled */
  gint64 coverage_due_ns;
  guint64 unsampled_ns;
  gint32 only_pid;        /* while the target is one process; else 0 */
  gint32 pid_before_exec; /* of a command, whose samples until then are tacho's own; or 0 */

  gint64 horizon_ns;
  gint64 asked_ns; /* the horizon of the batch that the CPUs' threads are working for */
  enum
  {
    BETWEEN_BATCHES,
    ASKED,
    MERGING
  } state;
  gboolean tasks_left;
  gboolean target_gone;
};

static gint64
read_clock_offset_ns (void)
{
  g_autofree char *text = NULL;
  char *rest;
  gint64 seconds;

  if (!g_file_get_contents ("/proc/self/timens_offsets", &text, NULL, NULL) ||
      !g_str_has_prefix (text, "monotonic"))
    return 0;
  seconds = g_ascii_strtoll (text + strlen ("monotonic"), &rest, 10);
  return seconds * TACHO_NS_PER_SECOND + g_ascii_strtoll (rest, NULL, 10);
}

/* Without these, the next batch would notice the end anyway. */
static void
wake_on_exits (TachoSampler *self, const TachoTarget *target)
{
  for (guint i = 0; i < target->n_pids; i++)
    {
      WatchedPid watched = { (int) syscall (SYS_pidfd_open, target->pids[i], 0), target->pids[i] };

      tacho_batch_clock_watch (self->clock, watched.fd);
      g_array_append_val (self->pids, watched);
    }
}

/* What the user gave as a pid may be any thread, and several may be of one process. */
static GArray *
list_processes (const TachoTarget *target)
{
  GArray *pids = g_array_new (FALSE, FALSE, sizeof (gint32));
  g_autoptr (GHashTable) seen = g_hash_table_new (NULL, NULL);

  for (guint i = 0; i < target->n_pids; i++)
    {
      TachoProcStatus status = { .pid = target->pids[i] };

      tacho_proc_read_status (target->pids[i], &status);
      if (g_hash_table_add (seen, GINT_TO_POINTER (status.pid)))
        g_array_append_val (pids, status.pid);
    }
  return pids;
}

TachoSampler *
tacho_sampler_new (const TachoSamplerOptions *given, GError **error)
{
  g_autoptr (TachoSampler) self = g_new0 (TachoSampler, 1);
  g_autoptr (GArray) pids = list_processes (&given->target);
  TachoSamplerOptions copy = *given;
  const TachoSamplerOptions *options = &copy;
  const TachoSamplerInfo *info;

  copy.target.pids = (void *) pids->data;
  copy.target.n_pids = pids->len;
  tacho_raise_fd_limit ();
  self->pids = g_array_new (FALSE, FALSE, sizeof (WatchedPid));
  g_array_set_clear_func (self->pids, (GDestroyNotify) tacho_close);
  self->clock = tacho_batch_clock_new (options->always_on ? ALWAYS_ON_BATCH_NS : BATCH_NS, error);
  self->queues = g_array_new (FALSE, FALSE, sizeof (Queue));
  self->order = tacho_order_new ();
  self->lent = NO_QUEUE;
  self->losses = g_array_new (FALSE, FALSE, sizeof (TachoRecord));

  if (self->clock == NULL)
    return NULL;
  if (options->stack_limit > TACHO_MAX_STACK_LIMIT)
    tacho_fail (error, TACHO_ERROR_USAGE, "the stack limit can be at most %d MiB",
                TACHO_MAX_STACK_LIMIT >> 20);
  else
    self->setup = tacho_sampler_setup_new (options, self->clock, error);
  if (self->setup == NULL)
    return NULL;

  self->waits = tacho_sampler_setup_get_waits (self->setup);
  self->clock_offset_ns = read_clock_offset_ns ();
  wake_on_exits (self, &options->target);
  if (!options->always_on)
    tacho_batch_clock_watch (self->clock, tacho_target_events_get_wake_fd (
                                              tacho_sampler_setup_get_events (self->setup)));
  info = tacho_sampler_setup_get_info (self->setup);
  self->only_pid = options->target.n_pids == 1 ? options->target.pids[0] : 0;
  if (options->target.n_pids > 0 && tacho_kind_is_time (info->event) && !options->user_only &&
      !info->has_waits)
    self->coverage = tacho_coverage_new (&options->target, info);
  if (!info->follows_tasks && options->target.kind == TACHO_TARGET_COMMAND)
    self->pid_before_exec = options->target.pids[0];
  return g_steal_pointer (&self);
}

void
tacho_sampler_free (TachoSampler *self)
{
  if (self == NULL)
    return;
  for (guint i = 0; i < self->queues->len; i++)
    if (g_array_index (self->queues, Queue, i).first != NULL)
      tacho_queued_clear (g_array_index (self->queues, Queue, i).first);
  tacho_sampler_setup_free (self->setup);
  g_clear_pointer (&self->clock, tacho_batch_clock_free);
  g_array_unref (self->pids);
  g_array_unref (self->queues);
  tacho_order_free (self->order);
  tacho_duplicates_free (self->duplicates);
  g_clear_pointer (&self->coverage, tacho_coverage_free);
  g_array_unref (self->losses);
  g_free (self);
}

const TachoSamplerInfo *
tacho_sampler_get_info (TachoSampler *self)
{
  return tacho_sampler_setup_get_info (self->setup);
}

gboolean
tacho_sampler_start (TachoSampler *self, GError **error)
{
  if (self->coverage != NULL)
    tacho_coverage_start (self->coverage);
  self->horizon_ns = tacho_monotonic_ns ();
  tacho_batch_clock_start (self->clock);
  return tacho_sampler_setup_start (self->setup, error);
}

/* Brings up to date what only the events can tell. They are gone after the stop. */
static void
ask_events (TachoSampler *self, TachoTargetEvents *events)
{
  gint64 now_ns = tacho_monotonic_ns ();

  if (self->duplicates == NULL && tacho_target_events_may_overlap (events))
    self->duplicates = tacho_duplicates_new ();
  if (self->coverage == NULL || now_ns < self->coverage_due_ns)
    return;
  tacho_coverage_read (self->coverage, tacho_target_events_read_total (events));
  self->coverage_due_ns = now_ns + CLAMP ((tacho_monotonic_ns () - now_ns) * COVERAGE_COST_SHARE,
                                          BATCH_NS, 10 * TACHO_NS_PER_SECOND);
}

void
tacho_sampler_stop (TachoSampler *self)
{
  TachoTargetEvents *events = tacho_sampler_setup_get_events (self->setup);

  self->coverage_due_ns = 0;
  if (events != NULL)
    ask_events (self, events);
  tacho_sampler_setup_stop (self->setup);
  tacho_sampler_sync (self);
}

int
tacho_sampler_get_fd (TachoSampler *self)
{
  return tacho_batch_clock_get_fd (self->clock);
}

static void
offer (TachoSampler *self, guint index)
{
  Queue *queue = &g_array_index (self->queues, Queue, index);

  queue->first = tacho_record_queue_next (queue->ring);
  if (queue->first != NULL)
    tacho_order_offer (self->order, index, queue->first->record.time_ns + self->clock_offset_ns);
}

static void
take_back (TachoSampler *self)
{
  if (self->lent == NO_QUEUE)
    return;
  tacho_queued_clear (g_array_index (self->queues, Queue, self->lent).first);
  tacho_ring_release (g_array_index (self->queues, Queue, self->lent).ring);
  offer (self, self->lent);
  self->lent = NO_QUEUE;
}

static void
collect (TachoSampler *self, TachoCpuCollector *collector, guint first_queue)
{
  guint64 counts[TACHO_N_LOSSES];

  tacho_cpu_collector_take_losses (collector, counts);
  for (TachoLoss reason = 0; reason < TACHO_N_LOSSES; reason++)
    if (counts[reason] > 0)
      {
        TachoRecord loss = { .type = TACHO_RECORD_LOST,
                             .cpu = tacho_cpu_collector_get_cpu (collector),
                             .lost = { reason, counts[reason] } };

        g_array_append_val (self->losses, loss);
      }

  for (TachoStream stream = 0; stream < TACHO_N_STREAMS; stream++)
    {
      Queue fresh = { tacho_cpu_collector_get_queue (collector, stream), NULL };

      if (first_queue + stream == self->queues->len)
        g_array_append_val (self->queues, fresh);
      tacho_ring_begin (fresh.ring);
      if (g_array_index (self->queues, Queue, first_queue + stream).first == NULL)
        offer (self, first_queue + stream);
    }
}

/* Nobody can count the process records that a CPU had before its events were opened again. */
static void
check_cpus (TachoSampler *self, TachoTargetEvents *events)
{
  const TachoRecord missed = { .type = TACHO_RECORD_LOST,
                               .lost = { TACHO_LOST_PROCESS_RECORDS, 0 } };
  guint n_openings = tacho_target_events_count_openings (events);

  tacho_sampler_setup_check_cpus (self->setup, tacho_monotonic_ns ());
  if (tacho_target_events_count_openings (events) != n_openings)
    g_array_append_val (self->losses, missed);
}

static void
ask_cpus (TachoSampler *self)
{
  GPtrArray *collectors = tacho_sampler_setup_get_collectors (self->setup);
  TachoTargetEvents *events = tacho_sampler_setup_get_events (self->setup);
  guint64 unsampled_ns = self->unsampled_ns;

  self->tasks_left = events == NULL || tacho_target_events_refresh (events, &self->unsampled_ns);

  /* What already runs in a new cgroup must be read from /proc before it ends. */
  if (self->unsampled_ns != unsampled_ns)
    tacho_sampler_hurry (self);
  tacho_sampler_setup_follow_cgroup (self->setup);
  if (events != NULL)
    {
      check_cpus (self, events);
      ask_events (self, events);
    }
  self->asked_ns = tacho_monotonic_ns ();
  self->state = ASKED;
  for (guint i = 0; i < collectors->len; i++)
    tacho_cpu_collector_ask (collectors->pdata[i]);
}

/* Returns whether a batch is ready to be merged. */
static gboolean
begin_batch (TachoSampler *self)
{
  GPtrArray *collectors = tacho_sampler_setup_get_collectors (self->setup);

  tacho_batch_clock_update (self->clock);
  if (self->state == BETWEEN_BATCHES && tacho_batch_clock_take_wish (self->clock))
    ask_cpus (self);
  if (self->state != ASKED || !tacho_batch_clock_has_all (self->clock))
    return FALSE;
  self->horizon_ns = self->asked_ns;
  for (guint i = 0; i < collectors->len; i++)
    collect (self, collectors->pdata[i], i * TACHO_N_STREAMS);
  self->state = MERGING;
  return TRUE;
}

static gboolean
is_wanted (TachoSampler *self, const TachoQueued *queued)
{
  const TachoRecord *record = &queued->record;

  if (record->type == TACHO_RECORD_SAMPLE && !tacho_sampler_get_info (self)->follows_tasks)
    return self->pid_before_exec == 0 || record->pid != self->pid_before_exec;

  if (record->type == TACHO_RECORD_WAIT_PIECE)
    return record->pid != self->pid_before_exec;

  /* The events of a command enable themselves at its exec, so any of their records comes after. */
  if (record->pid == self->pid_before_exec)
    self->pid_before_exec = 0;
  return self->duplicates == NULL || tacho_duplicates_keep (self->duplicates, self->lent, queued);
}

static void
follow (TachoSampler *self, TachoRecord *record)
{
  TachoTargetEvents *events = tacho_sampler_setup_get_events (self->setup);

  if (record->pid > 0 && record->pid != self->only_pid)
    self->only_pid = 0;
  if (self->coverage != NULL && record->type == TACHO_RECORD_SAMPLE)
    tacho_coverage_add_sample (self->coverage, record->sample.weight);
  if (record->type == TACHO_RECORD_SAMPLE && record->sample.wait != NULL)
    tacho_wait_sampler_count (self->waits, record->sample.wait);
  if (events == NULL || !tacho_target_events_follow (events, record))
    return;
  self->tasks_left = TRUE;
  if (self->duplicates != NULL)
    tacho_duplicates_forget (self->duplicates, record->tid);
}

/* In whole periods, so that it adds up with samples where they are only counted. */
static void
give_unsampled (TachoSampler *self)
{
  const TachoSamplerInfo *info = tacho_sampler_get_info (self);
  TachoRecord record = { .type = TACHO_RECORD_UNSAMPLED,
                         .pid = self->only_pid,
                         .sample.kind = info->event };

  if (self->coverage != NULL)
    self->unsampled_ns += tacho_coverage_take_missing_ns (self->coverage);
  record.sample.weight =
      self->unsampled_ns - self->unsampled_ns % (TACHO_NS_PER_SECOND / info->frequency);
  self->unsampled_ns -= record.sample.weight;
  if (record.sample.weight == 0 || !tacho_kind_is_time (info->event))
    return;
  g_array_append_val (self->losses, record);
  tacho_sampler_setup_note_unsampled (self->setup);
}

/* Gives the losses of the batch, then NULL. */
static const TachoRecord *
end_batch (TachoSampler *self)
{
  give_unsampled (self);
  if (self->n_losses_given < self->losses->len)
    {
      TachoRecord *loss = &g_array_index (self->losses, TachoRecord, self->n_losses_given++);

      loss->time_ns = self->horizon_ns;
      return loss;
    }
  g_array_set_size (self->losses, 0);
  self->n_losses_given = 0;
  self->state = BETWEEN_BATCHES;
  tacho_batch_clock_end_batch (self->clock);
  self->target_gone |= !self->tasks_left;
  if (self->waits != NULL)
    tacho_wait_sampler_end_batch (self->waits);
  return NULL;
}

const TachoRecord *
tacho_sampler_next (TachoSampler *self)
{
  gint64 time_ns;

  take_back (self);
  if (self->state != MERGING && !begin_batch (self))
    return NULL;

  while (tacho_order_take (self->order, self->horizon_ns, &self->lent, &time_ns))
    {
      TachoQueued *queued = g_array_index (self->queues, Queue, self->lent).first;

      queued->record.time_ns = time_ns;
      if (is_wanted (self, queued))
        {
          follow (self, &queued->record);
          return &queued->record;
        }
      take_back (self);
    }
  return end_batch (self);
}

gboolean
tacho_sampler_awaits_cpus (const TachoSampler *self)
{
  return self->state == ASKED;
}

void
tacho_sampler_set_gap (TachoSampler *self, gint32 tid, const TachoStackGap *gap)
{
  TachoBpfSampler *bpf = tacho_sampler_setup_get_bpf (self->setup);

  if (bpf != NULL)
    tacho_bpf_sampler_set_gap (bpf, tid, gap);
}

void
tacho_sampler_set_interpreter (TachoSampler *self, TachoImageKeys keys,
                               const TachoInterpreterNews *news)
{
  g_autoptr (GError) error = NULL;

  if (!tacho_bpf_sampler_set_interpreter (tacho_sampler_setup_get_bpf (self->setup), keys, news,
                                          &error))
    tacho_notes_add_once ((GPtrArray *) tacho_sampler_get_info (self)->notes, "no-reader",
                          "The functions of %s are not shown: %s.", news->version, error->message);
}

void
tacho_sampler_catch_up_waits (TachoSampler *self)
{
  if (self->waits != NULL)
    tacho_wait_sampler_catch_up (self->waits);
}

gboolean
tacho_sampler_is_catching_up (TachoSampler *self)
{
  return self->waits != NULL && tacho_wait_sampler_is_catching_up (self->waits);
}

void
tacho_sampler_renew_wait_stacks (TachoSampler *self)
{
  tacho_wait_sampler_renew_stacks (self->waits);
}

void
tacho_sampler_hurry (TachoSampler *self)
{
  tacho_batch_clock_want_soon (self->clock);
}

void
tacho_sampler_sync (TachoSampler *self)
{
  ask_cpus (self);
  for (; !tacho_batch_clock_has_all (self->clock); tacho_batch_clock_update (self->clock))
    poll (&(struct pollfd){ tacho_sampler_get_fd (self), POLLIN, 0 }, 1, -1);
}

gint64
tacho_sampler_get_horizon_ns (TachoSampler *self)
{
  return self->horizon_ns;
}

gboolean
tacho_sampler_is_target_gone (TachoSampler *self)
{
  return self->target_gone;
}

/* A process loses its events early in its exit, and may then take long to free its memory. */
static gboolean
has_exited (const TachoSampler *self, const WatchedPid *watched)
{
  TachoProcStat stat;

  return (self->target_gone && tacho_proc_read_stat (watched->pid, &stat) && stat.is_exiting) ||
         poll (&(struct pollfd){ watched->fd, POLLIN, 0 }, 1, 0) == 1;
}

gboolean
tacho_sampler_have_pids_exited (TachoSampler *self)
{
  for (guint i = 0; i < self->pids->len; i++)
    if (!has_exited (self, &g_array_index (self->pids, WatchedPid, i)))
      return FALSE;
  return self->pids->len > 0;
}
