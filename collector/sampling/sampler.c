/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A batch notes the time, collects from every CPU, and merges the queues up to that time. Whatever
 * a sample depends on, such as a mapping made on another CPU, was in a ring before the sample was
 * taken, so it is in the same batch or an earlier one. */
#include "collector/sampling/sampler.h"
#include "base/clock.h"
#include "base/error.h"
#include "base/io.h"
#include "capture/event.h"
#include "collector/sampling/coverage.h"
#include "collector/sampling/duplicates.h"
#include "collector/sampling/order.h"
#include "collector/sampling/sampler-setup.h"
#include "collector/system/proc.h"

#include <errno.h>
#include <poll.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/syscall.h>
#include <sys/timerfd.h>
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

struct TachoSampler
{
  TachoSamplerSetup *setup;
  int epoll_fd;
  int timer_fd;
  int batch_fd;
  GArray *pid_fds;
  gint64 batch_ns;
  gint64 clock_offset_ns; /* from the kernel's clock to that of our time namespace */

  GArray *queues; /* TACHO_N_STREAMS for each collector */
  TachoOrder *order;
  TachoDuplicates *duplicates; /* NULL unless events overlap */
  guint lent;                  /* the queue whose first record the caller has */
  GArray *losses;              /* of TachoRecord, to end the batch with */
  guint n_losses_given;

  TachoCoverage *coverage; /* NULL unless the CPU time of a command or pids is sampled */
  gint64 coverage_due_ns;
  guint64 unsampled_ns;
  gint32 pid_before_exec; /* of a command, whose samples until then are tacho's own; or 0 */

  gint64 horizon_ns;
  gboolean in_batch;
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

static gboolean
wake_on (TachoSampler *self, int fd, guint32 flags)
{
  struct epoll_event event = { EPOLLIN | flags, { .fd = fd } };

  return fd >= 0 && epoll_ctl (self->epoll_fd, EPOLL_CTL_ADD, fd, &event) == 0;
}

/* Without these, the next batch would notice the end anyway. */
static void
wake_on_exits (TachoSampler *self, const TachoTarget *target)
{
  for (guint i = 0; i < target->n_pids; i++)
    {
      int fd = (int) syscall (SYS_pidfd_open, target->pids[i], 0);

      wake_on (self, fd, EPOLLONESHOT);
      g_array_append_val (self->pid_fds, fd);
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
  self->epoll_fd = epoll_create1 (EPOLL_CLOEXEC);
  self->timer_fd = timerfd_create (CLOCK_MONOTONIC, TFD_CLOEXEC | TFD_NONBLOCK);
  self->batch_fd = eventfd (0, EFD_CLOEXEC | EFD_NONBLOCK);
  self->pid_fds = g_array_new (FALSE, FALSE, sizeof (int));
  g_array_set_clear_func (self->pid_fds, (GDestroyNotify) tacho_close);
  self->batch_ns = options->always_on ? ALWAYS_ON_BATCH_NS : BATCH_NS;
  self->queues = g_array_new (FALSE, FALSE, sizeof (Queue));
  self->order = tacho_order_new ();
  self->lent = NO_QUEUE;
  self->losses = g_array_new (FALSE, FALSE, sizeof (TachoRecord));

  if (!wake_on (self, self->timer_fd, 0) || !wake_on (self, self->batch_fd, 0))
    tacho_fail_errno (error, errno, "cannot set up the sampler's timer");
  else if (options->stack_limit > TACHO_MAX_STACK_LIMIT)
    tacho_fail (error, TACHO_ERROR_USAGE, "the stack limit can be at most %d MiB",
                TACHO_MAX_STACK_LIMIT >> 20);
  else
    self->setup = tacho_sampler_setup_new (options, self->batch_fd, error);
  if (self->setup == NULL)
    return NULL;

  self->clock_offset_ns = read_clock_offset_ns ();
  wake_on_exits (self, &options->target);
  if (!options->always_on)
    wake_on (self, tacho_target_events_get_wake_fd (tacho_sampler_setup_get_events (self->setup)),
             0);
  info = tacho_sampler_setup_get_info (self->setup);
  if (options->target.n_pids > 0 && tacho_kind_is_time (info->event) && !options->user_only)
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
  tacho_sampler_setup_free (self->setup);
  tacho_close (&self->epoll_fd);
  tacho_close (&self->timer_fd);
  tacho_close (&self->batch_fd);
  g_array_unref (self->pid_fds);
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
  struct timespec step = { self->batch_ns / TACHO_NS_PER_SECOND,
                           self->batch_ns % TACHO_NS_PER_SECOND };

  if (self->coverage != NULL)
    tacho_coverage_start (self->coverage);
  timerfd_settime (self->timer_fd, 0, &(struct itimerspec){ step, step }, NULL);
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
  return self->epoll_fd;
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
  tacho_ring_release (g_array_index (self->queues, Queue, self->lent).ring);
  offer (self, self->lent);
  self->lent = NO_QUEUE;
}

static void
collect (TachoSampler *self, TachoCpuCollector *collector, guint first_queue)
{
  guint64 counts[TACHO_N_LOSSES];

  tacho_cpu_collector_collect (collector, counts);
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

static void
begin_batch (TachoSampler *self)
{
  GPtrArray *collectors = tacho_sampler_setup_get_collectors (self->setup);
  TachoTargetEvents *events = tacho_sampler_setup_get_events (self->setup);
  struct epoll_event ready[16];
  eventfd_t count;

  /* A timer reads like an eventfd, and the descriptor of a process reports only once. */
  for (int i = epoll_wait (self->epoll_fd, ready, G_N_ELEMENTS (ready), 0); i-- > 0;)
    if (ready[i].data.fd == self->timer_fd || ready[i].data.fd == self->batch_fd)
      eventfd_read (ready[i].data.fd, &count);

  self->tasks_left = events == NULL || tacho_target_events_refresh (events, &self->unsampled_ns);
  tacho_sampler_setup_check_cpus (self->setup, tacho_monotonic_ns ());
  if (events != NULL)
    ask_events (self, events);
  self->horizon_ns = tacho_monotonic_ns ();
  for (guint i = 0; i < collectors->len; i++)
    collect (self, g_ptr_array_index (collectors, i), i * TACHO_N_STREAMS);
  self->in_batch = TRUE;
}

static gboolean
is_wanted (TachoSampler *self, const TachoQueued *queued)
{
  const TachoRecord *record = &queued->record;

  if (record->type == TACHO_RECORD_SAMPLE && !tacho_sampler_get_info (self)->follows_tasks)
    return self->pid_before_exec == 0 || record->pid != self->pid_before_exec;

  /* The events of a command enable themselves at its exec, so any of their records comes after. */
  if (record->pid == self->pid_before_exec)
    self->pid_before_exec = 0;
  return self->duplicates == NULL || tacho_duplicates_keep (self->duplicates, self->lent, queued);
}

static void
follow (TachoSampler *self, TachoRecord *record)
{
  TachoTargetEvents *events = tacho_sampler_setup_get_events (self->setup);

  if (self->coverage != NULL && record->type == TACHO_RECORD_SAMPLE)
    tacho_coverage_add_sample (self->coverage, record->sample.weight);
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
  TachoRecord record = { .type = TACHO_RECORD_UNSAMPLED, .sample.kind = info->event };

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
  self->in_batch = FALSE;
  self->target_gone |= !self->tasks_left;
  return NULL;
}

const TachoRecord *
tacho_sampler_next (TachoSampler *self)
{
  gint64 time_ns;

  take_back (self);
  if (!self->in_batch)
    begin_batch (self);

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

void
tacho_sampler_sync (TachoSampler *self)
{
  self->in_batch = FALSE;
  eventfd_write (self->batch_fd, 1);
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

gboolean
tacho_sampler_have_pids_exited (TachoSampler *self)
{
  for (guint i = 0; i < self->pid_fds->len; i++)
    if (poll (&(struct pollfd){ g_array_index (self->pid_fds, int, i), POLLIN, 0 }, 1, 0) != 1)
      return FALSE;
  return self->pid_fds->len > 0;
}
