/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "collector/sampling/sampler-setup.h"
#include "base/clock.h"
#include "base/error.h"
#include "base/io.h"
#include "capture/notes.h"
#include "collector/sampling/ring-sizes.h"
#include "collector/system/cpus.h"
#include "collector/system/this-kernel.h"

#include <unistd.h>

#define MAX_STEADY_FREQUENCY 20000
#define HOTPLUG_CHECK_NS (900 * TACHO_NS_PER_MS)

/* At the default rate, a BPF ring holds half a second of small stacks, and a perf ring 60 ms. */
#define BPF_BOOST_MS 100
#define PERF_BOOST_MS 15

struct TachoSamplerSetup
{
  TachoCollectorOptions shared;
  TachoBpfFilter *filter;
  GPtrArray *collectors;
  TachoTargetEvents *events; /* NULL once stopped */
  TachoWaitSampler *waits;   /* or NULL */
  gboolean started;
  gint64 cpus_checked_ns;

  TachoSamplerInfo info;
  char *fallback;
  GPtrArray *notes;
};

static gboolean
add_collectors (TachoSamplerSetup *self, const guint *cpus, guint n_cpus, GError **error)
{
  for (guint i = 0; i < n_cpus; i++)
    {
      TachoCpuCollector *collector = tacho_cpu_collector_new (&self->shared, cpus[i], error);

      if (collector == NULL)
        return FALSE;
      g_ptr_array_add (self->collectors, collector);
    }
  return self->shared.bpf == NULL || tacho_bpf_sampler_wait_for_rings (self->shared.bpf, error);
}

static gboolean
load_bpf (TachoSamplerSetup *self, const TachoSamplerOptions *given, const TachoRingSizes *sizes,
          GError **error)
{
  const TachoBpfOptions options = {
    .kind = self->shared.plan.event->name,
    .stack_limit = sizes->stack_limit,
    .ring_size = sizes->streams[TACHO_STREAM_SAMPLES].ring_size,
    .wakeup_size = sizes->streams[TACHO_STREAM_SAMPLES].wakeup_size,
    .has_kernel = self->shared.plan.has_kernel,
    .wakes_for_news = self->shared.always_on,
    .wait_period_ns = given->wall ? TACHO_NS_PER_SECOND / self->shared.plan.frequency : 0,
    .command = given->command,
    .filter = self->filter,
  };

  self->shared.max_sample_size =
      sizes->stack_limit + TACHO_BPF_SAMPLE_OVERHEAD + TACHO_MAX_LANGUAGE_STACK_SIZE;
  self->shared.bpf = tacho_bpf_sampler_new (&options, error);
  return self->shared.bpf != NULL;
}

static gboolean
open_collectors (TachoSamplerSetup *self, const TachoSamplerOptions *options, gboolean bpf,
                 GError **error)
{
  /* A task's events outlast a CPU's time offline, but could not be added to its children later. */
  g_autoptr (GArray) cpus =
      tacho_cpus_get (tacho_target_has_pids (&options->target) ? "present" : "online");
  g_autoptr (GError) failure = NULL;
  TachoRingSizes sizes;

  for (guint i = 0;
       tacho_ring_sizes_choose (&sizes, options, bpf, cpus->len, (gsize) getpagesize (), i); i++)
    {
      g_clear_error (&failure);
      if (bpf && i == 0 && !load_bpf (self, options, &sizes, error))
        return FALSE;
      memcpy (self->shared.streams, sizes.streams, sizeof sizes.streams);
      self->info.ring_size = sizes.streams[TACHO_STREAM_SAMPLES].ring_size;
      self->info.stack_limit = sizes.stack_limit;
      if (add_collectors (self, (const guint *) cpus->data, cpus->len, &failure))
        {
          if (sizes.is_limit_lowered)
            tacho_notes_add (self->notes, "stack-limit",
                             "The rings of %u CPUs hold stacks of at most %zu KiB, so "
                             "--stack-limit was lowered to that.",
                             cpus->len, sizes.stack_limit / 1024);
          if (i > 0)
            tacho_notes_add (self->notes, "small-rings",
                             "Locked memory is short, so the rings are 1/%u of their "
                             "usual size and records are lost more easily; raise "
                             "'ulimit -l', or run with sudo.",
                             1U << i);
          return TRUE;
        }
      g_ptr_array_set_size (self->collectors, 0);
      if (failure->code != TACHO_ERROR_NO_SPACE)
        break;
    }
  g_propagate_error (error, g_steal_pointer (&failure));
  return FALSE;
}

static gboolean
choose_sampler (TachoSamplerSetup *self, const TachoSamplerOptions *options, GError **error)
{
  g_autoptr (GError) failure = NULL;

  if (options->kind == TACHO_SAMPLER_PERF)
    self->fallback = g_strdup ("the perf sampler was asked for");
  else if (open_collectors (self, options, TRUE, &failure))
    return TRUE;
  else if (options->wall && !options->always_on)
    return tacho_fail (error, failure->code, "cannot record waits: %s%s", failure->message,
                       failure->code == TACHO_ERROR_PERMISSION && geteuid () != 0
                           ? "; run with sudo, or start sysprof.service"
                           : "");
  else if (options->kind == TACHO_SAMPLER_BPF)
    return tacho_fail (error, failure->code, "cannot use the BPF sampler: %s", failure->message);
  else
    self->fallback = g_strdup (failure->message);
  g_clear_pointer (&self->shared.bpf, tacho_bpf_sampler_free);
  return open_collectors (self, options, FALSE, error);
}

/* These advance whoever runs. Faults and switches would make a target's period depend on others'.
 */
static gboolean
is_time_or_counter (const TachoSamplerSetup *self)
{
  return self->shared.plan.event->type == PERF_TYPE_HARDWARE ||
         tacho_kind_is_time (self->shared.plan.event->name);
}

static gboolean
check_wall (const TachoSamplerSetup *self, const TachoSamplerOptions *options, GError **error)
{
  if (options->kind == TACHO_SAMPLER_PERF)
    return tacho_fail (error, TACHO_ERROR_USAGE,
                       "only the BPF sampler records waits; leave out --sampler perf, or --wall");
  return tacho_kind_is_time (self->shared.plan.event->name) ||
         tacho_fail (error, TACHO_ERROR_USAGE,
                     "waits add up with CPU time, and not with %s; leave out --event, or --wall",
                     self->shared.plan.event->name);
}

/* The history goes on with the CPU's time alone. */
static gboolean
open_waits (TachoSamplerSetup *self, const TachoSamplerOptions *options, GError **error)
{
  TachoWaitOptions wait_options = {
    .bpf = self->shared.bpf,
    .clock = self->shared.clock,
    .frequency = self->shared.plan.frequency,
    .n_cpus = self->collectors->len,
    .ring_size = self->info.ring_size,
    .has_cgroup = options->target.kind == TACHO_TARGET_CGROUP,
    .always_on = options->always_on,
  };
  g_autoptr (GError) failure = NULL;

  if (self->shared.bpf == NULL)
    tacho_fail (&failure, TACHO_ERROR_UNSUPPORTED, "%s", self->fallback);
  else if (tacho_target_has_pids (&options->target) && self->filter == NULL)
    tacho_fail (&failure, TACHO_ERROR_UNSUPPORTED, "the kernel lets BPF follow no forks");
  else if ((self->waits = tacho_wait_sampler_new (&wait_options, &failure)) != NULL)
    return TRUE;
  if (!options->always_on)
    return tacho_fail (error, failure->code, "cannot record waits: %s", failure->message);
  tacho_notes_add (self->notes, "no-waits", "The history has no waits, despite Waits=yes: %s.",
                   failure->message);
  return TRUE;
}

static void
describe (TachoSamplerSetup *self, const TachoSamplerOptions *options)
{
  g_autoptr (GArray) online = tacho_cpus_get ("online");
  gboolean mirrored = tacho_cpu_collector_is_mirrored (g_ptr_array_index (self->collectors, 0));

  self->info.sampler = self->shared.bpf != NULL ? "bpf" : "perf";
  self->info.fallback = self->fallback;
  self->info.ring = mirrored ? "double-mapped" : "copy-on-wrap";
  self->info.event = self->shared.plan.event->name;
  self->info.n_cpus = online->len;
  self->info.has_kernel = self->shared.plan.has_kernel;
  self->info.has_waits = self->waits != NULL;
  self->info.frequency = self->shared.plan.frequency;
  self->info.follows_tasks = tacho_target_has_pids (&options->target) && self->filter == NULL;
  self->info.notes = self->notes;
  if (options->user_only)
    tacho_notes_add (self->notes, "no-kernel",
                     "Kernel time is missing: this recording was limited to user mode.");
  else if (!self->info.has_kernel)
    tacho_notes_add (self->notes, "no-kernel",
                     "Kernel time has no stacks: this user may not sample the kernel; run with "
                     "sudo, or start sysprof.service.");
  if (self->info.frequency > MAX_STEADY_FREQUENCY && tacho_kind_is_time (self->info.event) &&
      !tacho_target_has_pids (&options->target))
    tacho_notes_add (self->notes, "high-frequency",
                     "Above %d Hz the kernel's timer skips periods, so the CPU time is too low; "
                     "lower the rate with -F.",
                     MAX_STEADY_FREQUENCY);
  if (self->info.frequency < options->frequency)
    tacho_notes_add (self->notes, "low-frequency",
                     "The kernel allows only %u samples a second; raise "
                     "kernel.perf_event_max_sample_rate for the usual %u.",
                     self->info.frequency, options->frequency);
}

TachoSamplerSetup *
tacho_sampler_setup_new (const TachoSamplerOptions *options, TachoBatchClock *clock, GError **error)
{
  g_autoptr (TachoSamplerSetup) self = g_new0 (TachoSamplerSetup, 1);

  self->collectors = g_ptr_array_new_with_free_func ((GDestroyNotify) tacho_cpu_collector_free);
  self->notes = tacho_notes_new ();
  self->shared.early = options->early;
  self->shared.early_data = options->early_data;
  self->shared.always_on = options->always_on;
  self->shared.clock = clock;
  if (!tacho_perf_plan (&self->shared.plan, options->event, options->frequency, options->user_only,
                        error) ||
      (options->wall && !check_wall (self, options, error)))
    return NULL;

  /* In a pid namespace, the idle task has the same id as all the tasks outside. */
  self->shared.plan.has_idle = options->target.kind == TACHO_TARGET_ALL &&
                               self->shared.plan.has_kernel && is_time_or_counter (self) &&
                               tacho_kernel_get_pid_namespace () == 0;
  if (tacho_target_has_pids (&options->target) && is_time_or_counter (self))
    self->filter = tacho_bpf_filter_new (NULL);
  if (!choose_sampler (self, options, error))
    return NULL;
  self->events = tacho_target_events_new (options, &self->shared, self->info.stack_limit,
                                          self->filter, self->collectors, self->notes, error);
  if (self->events == NULL || (options->wall && !open_waits (self, options, error)))
    return NULL;
  if (!options->always_on)
    self->shared.booster =
        tacho_booster_new (self->shared.bpf != NULL ? BPF_BOOST_MS : PERF_BOOST_MS);
  describe (self, options);
  return g_steal_pointer (&self);
}

void
tacho_sampler_setup_free (TachoSamplerSetup *self)
{
  if (self == NULL)
    return;
  tacho_sampler_setup_stop (self);
  g_clear_pointer (&self->waits, tacho_wait_sampler_free);
  g_ptr_array_unref (self->collectors);
  tacho_booster_free (self->shared.booster);
  tacho_bpf_sampler_free (self->shared.bpf);
  tacho_bpf_filter_free (self->filter);
  g_ptr_array_unref (self->notes);
  g_free (self->fallback);
  g_free (self);
}

const TachoSamplerInfo *
tacho_sampler_setup_get_info (TachoSamplerSetup *self)
{
  return &self->info;
}

GPtrArray *
tacho_sampler_setup_get_collectors (TachoSamplerSetup *self)
{
  return self->collectors;
}

TachoBpfSampler *
tacho_sampler_setup_get_bpf (TachoSamplerSetup *self)
{
  return self->shared.bpf;
}

TachoWaitSampler *
tacho_sampler_setup_get_waits (TachoSamplerSetup *self)
{
  return self->waits;
}

TachoTargetEvents *
tacho_sampler_setup_get_events (TachoSamplerSetup *self)
{
  return self->events;
}

void
tacho_sampler_setup_follow_cgroup (TachoSamplerSetup *self)
{
  if (self->waits != NULL && self->events != NULL)
    tacho_wait_sampler_set_cgroup (self->waits, tacho_target_events_get_cgroup_fd (self->events));
}

gboolean
tacho_sampler_setup_start (TachoSamplerSetup *self, GError **error)
{
  for (guint i = 0; i < self->collectors->len; i++)
    if (!tacho_cpu_collector_start (g_ptr_array_index (self->collectors, i), error))
      return FALSE;
  tacho_target_events_enable (self->events, TRUE);
  self->started = TRUE;
  tacho_sampler_setup_follow_cgroup (self);
  return self->waits == NULL || tacho_wait_sampler_start (self->waits, error);
}

void
tacho_sampler_setup_stop (TachoSamplerSetup *self)
{
  if (self->waits != NULL)
    tacho_wait_sampler_stop (self->waits);
  if (self->events != NULL)
    tacho_target_events_enable (self->events, FALSE);
  g_clear_pointer (&self->events, tacho_target_events_free);
  for (guint i = 0; i < self->collectors->len; i++)
    tacho_cpu_collector_stop (self->collectors->pdata[i]);
}

static gboolean
check_cpu (TachoSamplerSetup *self, guint cpu, GError **error)
{
  guint count = self->collectors->len;

  for (guint i = 0; i < count; i++)
    if (tacho_cpu_collector_get_cpu (self->collectors->pdata[i]) == cpu)
      return tacho_target_events_check_cpu (self->events, self->collectors->pdata[i], error);
  return add_collectors (self, &cpu, 1, error) &&
         tacho_cpu_collector_start (self->collectors->pdata[count], error) &&
         tacho_target_events_check_cpu (self->events, self->collectors->pdata[count], error);
}

void
tacho_sampler_setup_check_cpus (TachoSamplerSetup *self, gint64 now_ns)
{
  g_autoptr (GArray) online = NULL;

  if (self->events == NULL || !self->started || now_ns - self->cpus_checked_ns < HOTPLUG_CHECK_NS)
    return;
  self->cpus_checked_ns = now_ns;
  online = tacho_cpus_get ("online");
  for (guint i = 0; i < online->len; i++)
    {
      guint cpu = g_array_index (online, guint, i);
      g_autoptr (GError) failure = NULL;

      if (!check_cpu (self, cpu, &failure))
        tacho_notes_add_once (self->notes, "cpu-missed",
                              "CPU %u came online and was not sampled: %s.", cpu, failure->message);
    }
}

void
tacho_sampler_setup_note_unsampled (TachoSamplerSetup *self)
{
  const char *cause = "what the cgroup used between being made anew and being sampled again";

  if (self->filter != NULL)
    cause = "CPU time that the kernel's timer passed over; try a lower -F";
  else if (self->info.follows_tasks)
    cause = "CPU time that only a privileged recording can sample: in the kernel, in short threads "
            "and processes, and in setuid programs; run with sudo, or start sysprof.service";
  tacho_notes_add_once (self->notes, "not-sampled",
                        "The row [not sampled] is %s. Where several processes ran, it belongs to "
                        "none, and a filter by process leaves it out.",
                        cause);
}
