/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "collector/sampling/wait-sampler.h"

#include "base/clock.h"
#include "base/io.h"
#include "base/threads.h"
#include "collector/loader/wait-loader.h"
#include "collector/system/this-kernel.h"

#include <errno.h>
#include <unistd.h>

/* From one pass to the next. It grows with the number of threads that wait. */
#define MIN_INTERVAL_NS TACHO_NS_PER_SECOND
#define MAX_INTERVAL_NS (10 * TACHO_NS_PER_SECOND)
#define INTERVAL_NS_PER_THREAD (500 * TACHO_NS_PER_MS / 1000)

#define MAX_REST_NS TACHO_NS_PER_SECOND
#define PATIENCE_NS TACHO_NS_PER_SECOND /* for the thread to end */
#define RENEWAL_NS (10 * TACHO_NS_PER_SECOND)

/* Each of many threads waits nearly all the time, so their short waits are sampled more seldom. */
#define STACKS_PER_PERIOD_AND_CPU 2
#define MAX_PERIOD_NS TACHO_NS_PER_SECOND
#define PACE_NS (100 * TACHO_NS_PER_MS)

/* The thread holds a reference. */
struct TachoWaitSampler
{
  TachoWaitOptions options;
  TachoBpfWaits *bpf;
  TachoBpfWaitControl *control;
  guint64 period_ns;
  guint64 n_short; /* stacks of short waits since @paced_ns */
  gint64 paced_ns;
  gint64 renewed_ns;
  gboolean wants_renewal;
  gint64 start_ns;
  GThread *thread;

  GMutex lock;
  GCond changed;
  guint64 n_batches;
  guint64 n_asked; /* times to catch up */
  guint64 n_done;
  gboolean is_resting;
  gboolean should_stop; /* and then the clock may be gone */
  gboolean has_ended;
};

static void
clear (gpointer data)
{
  TachoWaitSampler *self = data;

  g_clear_pointer (&self->bpf, tacho_bpf_waits_free);
  g_mutex_clear (&self->lock);
  g_cond_clear (&self->changed);
}

TachoWaitSampler *
tacho_wait_sampler_new (const TachoWaitOptions *options, GError **error)
{
  TachoWaitSampler *self = g_atomic_rc_box_new0 (TachoWaitSampler);

  self->options = *options;
  self->period_ns = TACHO_NS_PER_SECOND / options->frequency;
  g_mutex_init (&self->lock);
  g_cond_init (&self->changed);
  self->bpf = tacho_bpf_waits_new (options->bpf, options->has_cgroup, error);
  if (self->bpf != NULL)
    self->control = tacho_bpf_waits_get_control (self->bpf);
  else
    g_clear_pointer (&self, tacho_wait_sampler_free);
  return self;
}

void
tacho_wait_sampler_free (TachoWaitSampler *self)
{
  g_atomic_rc_box_release_full (self, clear);
}

void
tacho_wait_sampler_set_cgroup (TachoWaitSampler *self, int cgroup_fd)
{
  if (cgroup_fd >= 0)
    tacho_bpf_waits_set_cgroup (self->bpf, cgroup_fd);
}

/* With the lock held. Returns FALSE once @end_ns has come. */
static gboolean
await_change (TachoWaitSampler *self, gint64 end_ns)
{
  return g_cond_wait_until (&self->changed, &self->lock, end_ns / 1000);
}

/* Lets the pipeline take what the rings hold. The batch under way may have missed it. Returns
 * whether to go on. */
static gboolean
rest (TachoWaitSampler *self)
{
  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&self->lock);
  gint64 end_ns = tacho_monotonic_ns () + MAX_REST_NS;
  guint64 goal = self->n_batches + 2;

  for (self->is_resting = TRUE; self->is_resting && !self->should_stop;)
    {
      tacho_batch_clock_want_now (self->options.clock);
      self->is_resting = await_change (self, end_ns) && self->n_batches < goal;
    }
  return !self->should_stop;
}

static void
run_pass (TachoWaitSampler *self, TachoBpfVisitMode mode, gint64 min_ns)
{
  TachoBpfWaitControl *control = self->control;
  const gint64 budget = (gint64) self->options.ring_size / 4;
  tacho_autofd int fd = tacho_bpf_waits_open_pass (self->bpf);
  char unused;

  control->mode = mode;
  control->min_ns = (guint64) min_ns;
  control->since_ns =
      (guint64) (mode == TACHO_BPF_VISIT_LIST ? self->start_ns : tacho_monotonic_ns ());
  control->budget = budget;
  control->n_taken = 0;
  while (read (fd, &unused, 1) < 0 && (errno == EAGAIN || errno == EINTR))
    if (control->budget <= 0)
      {
        if (!rest (self))
          return;
        control->budget = budget;
      }
}

static gint64
choose_interval_ns (const TachoWaitSampler *self)
{
  gint64 wanted_ns = (gint64) self->control->n_taken * INTERVAL_NS_PER_THREAD;

  return self->options.always_on ? MAX_INTERVAL_NS
                                 : CLAMP (wanted_ns, MIN_INTERVAL_NS, MAX_INTERVAL_NS);
}

/* The first passes take no time yet. One is quick, so that no wait ends unseen meanwhile. The other
 * lets the workers find the interpreters of processes that never run. */
static gpointer
run_thread (gpointer data)
{
  TachoWaitSampler *self = data;

  if (!self->options.always_on)
    tacho_kernel_raise_priority ();
  run_pass (self, TACHO_BPF_VISIT_LIST, 0);
  run_pass (self, TACHO_BPF_VISIT_STACKS, 0);
  g_mutex_lock (&self->lock);
  for (gint64 due_ns = tacho_monotonic_ns () + MIN_INTERVAL_NS; !self->should_stop;)
    {
      guint64 n_asked = self->n_asked;
      gboolean is_asked = n_asked > self->n_done;

      if (!is_asked && await_change (self, due_ns))
        continue;
      g_mutex_unlock (&self->lock);
      run_pass (self, TACHO_BPF_VISIT_PIECES, is_asked ? 0 : MIN_INTERVAL_NS / 2);
      due_ns = tacho_monotonic_ns () + choose_interval_ns (self);
      g_mutex_lock (&self->lock);
      self->n_done = n_asked;
      if (!self->should_stop && is_asked)
        tacho_batch_clock_want_now (self->options.clock);
    }
  self->has_ended = TRUE;
  g_cond_broadcast (&self->changed);
  g_mutex_unlock (&self->lock);
  tacho_wait_sampler_free (self);
  return NULL;
}

gboolean
tacho_wait_sampler_start (TachoWaitSampler *self, GError **error)
{
  self->start_ns = self->paced_ns = tacho_monotonic_ns ();
  if (!tacho_bpf_waits_attach (self->bpf, error))
    return FALSE;
  self->thread =
      tacho_thread_new ("tacho-visitor", run_thread, g_atomic_rc_box_acquire (self), error);
  if (self->thread != NULL)
    return TRUE;
  tacho_wait_sampler_free (self);
  return FALSE;
}

void
tacho_wait_sampler_stop (TachoWaitSampler *self)
{
  gint64 end_ns = tacho_monotonic_ns () + PATIENCE_NS;
  gboolean has_ended;

  tacho_bpf_waits_detach (self->bpf);
  g_mutex_lock (&self->lock);
  self->should_stop = TRUE;
  g_cond_broadcast (&self->changed);
  while (self->thread != NULL && !self->has_ended && await_change (self, end_ns))
    continue;
  has_ended = self->has_ended;
  g_mutex_unlock (&self->lock);
  if (self->thread != NULL && has_ended)
    g_thread_join (g_steal_pointer (&self->thread));
  g_clear_pointer (&self->thread, g_thread_unref);
}

/* The visitor's stacks do not count, since they come once for each wait, whatever the period. */
void
tacho_wait_sampler_count (TachoWaitSampler *self, const TachoWaitRecord *record)
{
  self->n_short += !record->is_unfinished;
}

/* Keeps the stacks of waits to a few times what the CPUs' own samples can be. */
static void
set_pace (TachoWaitSampler *self, gint64 now_ns)
{
  double allowed = (double) (now_ns - self->paced_ns) / (double) self->period_ns *
                   STACKS_PER_PERIOD_AND_CPU * MAX (self->options.n_cpus, 2);
  double load = (double) self->n_short / allowed;
  guint64 period_ns = self->control->period_ns;

  if (load < 0.4 && period_ns > self->period_ns)
    period_ns /= 2;
  while (load > 1 && 2 * period_ns <= MAX_PERIOD_NS)
    {
      period_ns *= 2;
      load /= 2;
    }
  self->control->period_ns = period_ns;
  self->paced_ns = now_ns;
  self->n_short = 0;
}

void
tacho_wait_sampler_end_batch (TachoWaitSampler *self)
{
  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&self->lock);
  gint64 now_ns = tacho_monotonic_ns ();

  if (now_ns - self->paced_ns >= PACE_NS)
    set_pace (self, now_ns);
  if (self->wants_renewal && now_ns - self->renewed_ns >= RENEWAL_NS)
    {
      self->control->generation++;
      self->renewed_ns = now_ns;
      self->wants_renewal = FALSE;
    }
  self->n_batches++;
  if (self->is_resting)
    g_cond_broadcast (&self->changed);
}

void
tacho_wait_sampler_catch_up (TachoWaitSampler *self)
{
  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&self->lock);

  self->n_asked++;
  g_cond_broadcast (&self->changed);
}

gboolean
tacho_wait_sampler_is_catching_up (TachoWaitSampler *self)
{
  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&self->lock);

  return self->n_done < self->n_asked;
}

void
tacho_wait_sampler_renew_stacks (TachoWaitSampler *self)
{
  self->wants_renewal = TRUE;
}
