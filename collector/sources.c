/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "collector/sources.h"
#include "base/clock.h"
#include "base/error.h"
#include "base/io.h"
#include "base/map.h"
#include "capture/event.h"
#include "collector/cpus.h"
#include "collector/event-set.h"
#include "collector/ring-sizes.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/eventfd.h>

#define HOTPLUG_CHECK_NS (900 * TACHO_NS_PER_MS)

struct TachoSources
{
  TachoTargetKind target;
  int cgroup_fd;
  TachoCollectorOptions shared;
  GPtrArray *collectors;
  TachoEventSet *events; /* NULL once stopped */
  gboolean started;

  TachoMap incarnations; /* of each CPU when its events were opened */
  gint64 cpus_checked_ns;
  GHashTable *in_exec; /* pids between their exec and their first mapping */

  TachoSamplerInfo info;
  char *fallback;
  GPtrArray *notes;
};

static void
free_note (gpointer data)
{
  TachoNote *note = data;

  g_free (note->key);
  g_free (note->text);
  g_free (note);
}

/* Takes @text. The first note with a key stands. */
static void
add_note (TachoSources *self, const char *key, char *text)
{
  TachoNote *note = g_new (TachoNote, 1);

  *note = (TachoNote){ g_strdup (key), text };
  for (guint i = 0; i < self->notes->len; i++)
    if (g_str_equal (((TachoNote *) g_ptr_array_index (self->notes, i))->key, key))
      {
        free_note (note);
        return;
      }
  g_ptr_array_add (self->notes, note);
}

static gboolean
watches_tasks (const TachoSources *self)
{
  return self->target == TACHO_TARGET_COMMAND || self->target == TACHO_TARGET_PIDS;
}

static void
choose_attrs (TachoSources *self, struct perf_event_attr attrs[TACHO_N_STREAMS])
{
  const TachoPerfPlan *plan = &self->shared.plan;

  attrs[TACHO_STREAM_PROCESS] =
      self->shared.bpf != NULL ? tacho_perf_attr_sampling (plan) : tacho_perf_attr_dummy (plan);
  tacho_perf_attr_add_process_records (&attrs[TACHO_STREAM_PROCESS], plan);
  attrs[TACHO_STREAM_SAMPLES] = tacho_perf_attr_sampling (plan);
  tacho_perf_attr_add_stacks (&attrs[TACHO_STREAM_SAMPLES], plan, self->info.stack_limit);
  for (guint i = 0; i < TACHO_N_STREAMS; i++)
    self->shared.streams[i].layout = tacho_perf_layout (&attrs[i], plan->event->name);
}

static gboolean
add_collectors (TachoSources *self, const guint *cpus, guint n_cpus, GError **error)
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
load_bpf (TachoSources *self, gboolean tells_dumpable, const TachoRingSizes *sizes, GError **error)
{
  const TachoBpfOptions options = {
    .kind = self->shared.plan.event->name,
    .stack_limit = sizes->stack_limit,
    .ring_size = sizes->streams[TACHO_STREAM_SAMPLES].ring_size,
    .wakeup_size = sizes->streams[TACHO_STREAM_SAMPLES].wakeup_size,
    .has_kernel = self->shared.plan.has_kernel,
    .tells_dumpable = tells_dumpable,
  };

  self->shared.max_sample_size = sizes->stack_limit + TACHO_BPF_SAMPLE_OVERHEAD;
  self->shared.bpf = tacho_bpf_sampler_new (&options, error);
  return self->shared.bpf != NULL;
}

static gboolean
open_collectors (TachoSources *self, const TachoSamplerOptions *options, gboolean bpf,
                 GError **error)
{
  /* A task's events outlast a CPU's time offline, but could not be added to its children later. */
  g_autoptr (GArray) cpus = tacho_cpus_get (watches_tasks (self) ? "present" : "online");
  g_autoptr (GError) failure = NULL;
  TachoRingSizes sizes;

  for (guint i = 0; tacho_ring_sizes_choose (&sizes, options, bpf, cpus->len, i); i++)
    {
      g_clear_error (&failure);
      if (bpf && i == 0 && !load_bpf (self, options->tells_dumpable, &sizes, error))
        return FALSE;
      memcpy (self->shared.streams, sizes.streams, sizeof sizes.streams);
      self->info.ring_size = sizes.streams[TACHO_STREAM_SAMPLES].ring_size;
      self->info.stack_limit = sizes.stack_limit;
      if (add_collectors (self, (const guint *) cpus->data, cpus->len, &failure))
        {
          if (i > 0)
            add_note (self, "small-rings",
                      g_strdup_printf ("Locked memory is short, so the rings are 1/%u of their "
                                       "usual size and records are lost more easily; raise "
                                       "'ulimit -l', or run with sudo.",
                                       1U << i));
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
choose_sampler (TachoSources *self, const TachoSamplerOptions *options, GError **error)
{
  g_autoptr (GError) failure = NULL;

  if (options->kind == TACHO_SAMPLER_PERF)
    self->fallback = g_strdup ("the perf sampler was asked for");
  else if (open_collectors (self, options, TRUE, &failure))
    return TRUE;
  else if (options->kind == TACHO_SAMPLER_BPF)
    return tacho_fail (error, failure->code, "cannot use the BPF sampler: %s", failure->message);
  else
    self->fallback = g_strdup (failure->message);
  g_clear_pointer (&self->shared.bpf, tacho_bpf_sampler_free);
  return open_collectors (self, options, FALSE, error);
}

static guint32
incarnation_of (guint cpu)
{
  return (guint32) (tacho_cpu_get_incarnation (cpu) % G_MAXUINT32) + 1;
}

/* A CPU that is on its way up or down is left for the next check. */
static gboolean
watch_cpu (TachoSources *self, TachoCpuCollector *collector, GError **error)
{
  guint cpu = tacho_cpu_collector_get_cpu (collector);
  guint32 incarnation = incarnation_of (cpu);
  g_autoptr (GError) failure = NULL;

  if (tacho_event_set_add_cpu (self->events, collector, self->cgroup_fd, &failure))
    tacho_map_set (&self->incarnations, cpu, incarnation);
  else if (failure->code != TACHO_ERROR_NOT_FOUND)
    {
      g_propagate_error (error, g_steal_pointer (&failure));
      return FALSE;
    }
  return TRUE;
}

static gboolean
open_events (TachoSources *self, const TachoSamplerOptions *options, GError **error)
{
  const TachoTarget *target = &options->target;
  struct perf_event_attr attrs[TACHO_N_STREAMS];
  TachoBpfSampler *bpf = self->shared.bpf;

  choose_attrs (self, attrs);
  self->events = tacho_event_set_new (attrs, bpf ? tacho_bpf_sampler_get_program_fd (bpf) : -1,
                                      options->max_events);
  if (target->kind == TACHO_TARGET_CGROUP &&
      (self->cgroup_fd = open (target->cgroup_dir, O_RDONLY | O_DIRECTORY | O_CLOEXEC)) < 0)
    return tacho_fail_errno (error, errno, "cannot open the cgroup %s", target->cgroup_dir);

  for (guint i = 0; watches_tasks (self) && i < target->n_pids; i++)
    if (!tacho_event_set_add_process (self->events, self->collectors, target->pids[i],
                                      target->kind == TACHO_TARGET_COMMAND, error))
      return FALSE;
  for (guint i = 0; !watches_tasks (self) && i < self->collectors->len; i++)
    if (!watch_cpu (self, g_ptr_array_index (self->collectors, i), error))
      return FALSE;
  return TRUE;
}

static void
describe (TachoSources *self, const TachoSamplerOptions *options)
{
  g_autoptr (GArray) online = tacho_cpus_get ("online");
  gboolean mirrored = tacho_cpu_collector_is_mirrored (g_ptr_array_index (self->collectors, 0));

  self->info.sampler = self->shared.bpf != NULL ? "bpf" : "perf";
  self->info.fallback = self->fallback;
  self->info.ring = mirrored ? "double-mapped" : "copy-on-wrap";
  self->info.event = self->shared.plan.event->name;
  self->info.n_cpus = online->len;
  self->info.has_kernel = self->shared.plan.has_kernel;
  self->info.notes = self->notes;
  if (!self->info.has_kernel)
    add_note (self, "no-kernel",
              g_strdup (options->user_only
                            ? "Kernel time is missing: this recording was limited to user mode."
                            : "Kernel time is missing: this user may not sample the kernel; run "
                              "with sudo, or set kernel.perf_event_paranoid to 1."));
}

TachoSources *
tacho_sources_new (const TachoSamplerOptions *options, int batch_fd, GError **error)
{
  g_autoptr (TachoSources) self = g_new0 (TachoSources, 1);

  self->target = options->target.kind;
  self->cgroup_fd = -1;
  self->collectors = g_ptr_array_new_with_free_func ((GDestroyNotify) tacho_cpu_collector_free);
  self->in_exec = g_hash_table_new (NULL, NULL);
  self->notes = g_ptr_array_new_with_free_func (free_note);
  self->shared.early = options->early;
  self->shared.early_data = options->early_data;
  self->shared.urgent = !options->relaxed;
  self->shared.batch_fd = batch_fd;
  self->shared.stop_fd = eventfd (0, EFD_CLOEXEC);
  if (self->shared.stop_fd < 0)
    {
      tacho_fail_errno (error, errno, "cannot create an eventfd");
      return NULL;
    }
  if (!tacho_perf_plan (&self->shared.plan, options->event, options->frequency, options->user_only,
                        error) ||
      !choose_sampler (self, options, error) || !open_events (self, options, error))
    return NULL;
  describe (self, options);
  return g_steal_pointer (&self);
}

void
tacho_sources_free (TachoSources *self)
{
  if (self == NULL)
    return;
  tacho_sources_stop (self);
  g_ptr_array_unref (self->collectors);
  tacho_bpf_sampler_free (self->shared.bpf);
  tacho_close (&self->shared.stop_fd);
  tacho_close (&self->cgroup_fd);
  tacho_map_clear (&self->incarnations);
  g_hash_table_unref (self->in_exec);
  g_ptr_array_unref (self->notes);
  g_free (self->fallback);
  g_free (self);
}

const TachoSamplerInfo *
tacho_sources_get_info (TachoSources *self)
{
  return &self->info;
}

GPtrArray *
tacho_sources_get_collectors (TachoSources *self)
{
  return self->collectors;
}

gboolean
tacho_sources_may_overlap (TachoSources *self)
{
  return self->events != NULL && tacho_event_set_may_overlap (self->events);
}

gboolean
tacho_sources_start (TachoSources *self, GError **error)
{
  for (guint i = 0; i < self->collectors->len; i++)
    if (!tacho_cpu_collector_start (g_ptr_array_index (self->collectors, i), error))
      return FALSE;
  tacho_event_set_enable (self->events, TRUE);
  self->started = TRUE;
  return TRUE;
}

void
tacho_sources_stop (TachoSources *self)
{
  if (self->events != NULL)
    tacho_event_set_enable (self->events, FALSE);
  g_clear_pointer (&self->events, tacho_event_set_free);
  eventfd_write (self->shared.stop_fd, 1);
}

static gboolean
reopen_cpu (TachoSources *self, guint cpu, GError **error)
{
  guint count = self->collectors->len;

  for (guint i = 0; i < count; i++)
    if (tacho_cpu_collector_get_cpu (g_ptr_array_index (self->collectors, i)) == cpu)
      return watches_tasks (self) ||
             watch_cpu (self, g_ptr_array_index (self->collectors, i), error);
  if (watches_tasks (self))
    return tacho_fail (
        error, TACHO_ERROR_UNSUPPORTED,
        "it was plugged in after the start, which only --cgroup, --unit and -a can follow");
  return add_collectors (self, &cpu, 1, error) &&
         tacho_cpu_collector_start (g_ptr_array_index (self->collectors, count), error) &&
         watch_cpu (self, g_ptr_array_index (self->collectors, count), error);
}

/* The events of a CPU that went offline stay dead without a sign, even once it is back. */
static void
check_cpus (TachoSources *self)
{
  g_autoptr (GArray) online = tacho_cpus_get ("online");

  for (guint i = 0; i < online->len; i++)
    {
      guint cpu = g_array_index (online, guint, i);
      g_autoptr (GError) failure = NULL;

      if ((watches_tasks (self) ||
           tacho_map_get (&self->incarnations, cpu) != incarnation_of (cpu)) &&
          !reopen_cpu (self, cpu, &failure))
        add_note (
            self, "cpu-missed",
            g_strdup_printf ("CPU %u came online and was not sampled: %s.", cpu, failure->message));
    }
}

gboolean
tacho_sources_refresh (TachoSources *self, gint64 now_ns)
{
  if (self->events == NULL)
    return TRUE;
  if (self->started && now_ns - self->cpus_checked_ns >= HOTPLUG_CHECK_NS)
    {
      self->cpus_checked_ns = now_ns;
      check_cpus (self);
    }
  return !watches_tasks (self) || tacho_event_set_prune (self->events);
}

/* At the exec of a setuid or unreadable program, the kernel takes the task's events away and
 * reports an exit before anything is mapped. */
gboolean
tacho_sources_follow (TachoSources *self, const TachoRecord *record)
{
  gpointer key = GINT_TO_POINTER (record->pid);
  g_autoptr (GError) failure = NULL;

  if (!watches_tasks (self) || self->events == NULL)
    return FALSE;
  if (record->type == TACHO_RECORD_COMM && record->comm.exec)
    g_hash_table_add (self->in_exec, key);
  if ((record->type != TACHO_RECORD_MMAP && record->type != TACHO_RECORD_EXIT) ||
      !g_hash_table_remove (self->in_exec, key) || record->type == TACHO_RECORD_MMAP)
    return FALSE;

  if (tacho_event_set_add_process (self->events, self->collectors, record->pid, FALSE, &failure))
    return TRUE;
  if (failure->code != TACHO_ERROR_NOT_FOUND)
    add_note (
        self, "setuid",
        g_strdup_printf ("A setuid program is missing from its start on: %s.", failure->message));
  return FALSE;
}
