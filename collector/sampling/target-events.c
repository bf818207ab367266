/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "collector/sampling/target-events.h"
#include "base/clock.h"
#include "base/error.h"
#include "base/map.h"
#include "capture/notes.h"
#include "collector/bpf/shared.h"
#include "collector/sampling/cgroup-watch.h"
#include "collector/sampling/event-set.h"
#include "collector/system/cpus.h"
#include "collector/system/relatives.h"
#include "collector/system/signatures.h"

struct TachoTargetEvents
{
  GPtrArray *collectors;
  GPtrArray *notes;
  TachoEventSet *tasks; /* NULL for the machine or a cgroup */
  TachoEventSet *cpus;  /* NULL if the tasks give the samples */
  TachoCgroupWatch *cgroup;
  TachoMap incarnations; /* of each CPU when its events were opened */
  guint n_openings;

  GHashTable *in_exec;     /* pids between their exec and their first mapping */
  guint8 *watched;         /* with both sets: a bit for each pid that has been given events */
  GHashTable *attached_ns; /* by pid: when it got them, if that was lately and too late */
  gint64 last_attached_ns;
};

static gboolean
is_watched (const TachoTargetEvents *self, gint32 pid)
{
  return self->watched == NULL || pid <= 0 || pid >= TACHO_BPF_MAX_PIDS ||
         (self->watched[pid / 8] >> pid % 8 & 1) != 0;
}

static void
set_watched (TachoTargetEvents *self, gint32 pid)
{
  if (self->watched != NULL && pid > 0 && pid < TACHO_BPF_MAX_PIDS)
    self->watched[pid / 8] |= 1 << pid % 8;
}

static void
choose_specs (TachoCollectorOptions *shared, gsize stack_limit, TachoBpfFilter *filter,
              TachoEventSpec specs[TACHO_N_STREAMS])
{
  TachoEventSpec *process = &specs[TACHO_STREAM_PROCESS], *samples = &specs[TACHO_STREAM_SAMPLES];
  const TachoPerfPlan *plan = &shared->plan;

  *process = (TachoEventSpec){ tacho_perf_attr_dummy (plan), TACHO_STREAM_PROCESS, -1 };
  tacho_perf_attr_add_process_records (&process->attr, plan);

  /* With the BPF sampler, this event writes nothing but the kernel's word that it was throttled.
   * That would name whichever task was running, so it goes without ids. */
  *samples = (TachoEventSpec){ tacho_perf_attr_sampling (plan), TACHO_STREAM_PROCESS, -1 };
  samples->attr.sample_id_all = 0;
  if (shared->bpf != NULL)
    {
      samples->attr.read_format = 0;
      samples->program_fd = tacho_bpf_sampler_get_program_fd (shared->bpf);
    }
  else
    {
      tacho_perf_attr_add_stacks (&samples->attr, plan, stack_limit);
      samples->stream = TACHO_STREAM_SAMPLES;
      samples->program_fd = filter != NULL ? tacho_bpf_filter_get_gate_fd (filter) : -1;
    }
  for (guint i = 0; i < TACHO_N_STREAMS; i++)
    shared->streams[i].layout = tacho_perf_layout (&specs[i].attr, plan->event->name);
  shared->streams[TACHO_STREAM_SAMPLES].layout.signature_mask = tacho_get_signature_mask ();
}

int
tacho_target_events_get_cgroup_fd (const TachoTargetEvents *self)
{
  return self->cgroup != NULL ? tacho_cgroup_watch_get_cgroup_fd (self->cgroup) : -1;
}

static gboolean
open_cpu (TachoTargetEvents *self, TachoCpuCollector *collector, GError **error)
{
  guint cpu = tacho_cpu_collector_get_cpu (collector);
  int cgroup_fd = tacho_target_events_get_cgroup_fd (self);
  g_autoptr (GError) failure = NULL;
  guint32 incarnation;

  if (self->cpus == NULL || (self->cgroup != NULL && cgroup_fd < 0))
    return TRUE;

  /* The events of a CPU that went offline stay dead without a sign, even once it is back. */
  incarnation = (guint32) (tacho_cpu_get_incarnation (cpu) % G_MAXUINT32) + 1;
  if (tacho_map_get (&self->incarnations, cpu) == incarnation)
    return TRUE;

  /* A CPU that is on its way up or down is left for the next check. */
  if (tacho_event_set_add_cpu (self->cpus, collector, cgroup_fd, &failure))
    {
      tacho_map_set (&self->incarnations, cpu, incarnation);
      self->n_openings++;
    }
  else if (failure->code != TACHO_ERROR_NOT_FOUND)
    {
      g_propagate_error (error, g_steal_pointer (&failure));
      return FALSE;
    }
  return TRUE;
}

gboolean
tacho_target_events_check_cpu (TachoTargetEvents *self, TachoCpuCollector *collector,
                               GError **error)
{
  /* A task's events outlast a CPU's time offline, but cannot be added to its children later. */
  if (self->tasks != NULL &&
      !tacho_event_set_has_cpu (self->tasks, tacho_cpu_collector_get_cpu (collector)))
    return tacho_fail (error, TACHO_ERROR_UNSUPPORTED,
                       "it took no events at the start, and only --cgroup, --unit and -a can "
                       "add them later");
  return open_cpu (self, collector, error);
}

guint
tacho_target_events_count_openings (const TachoTargetEvents *self)
{
  return self->n_openings;
}

static gboolean
open_cpus (TachoTargetEvents *self, GError **error)
{
  tacho_map_clear (&self->incarnations);
  for (guint i = 0; self->cpus != NULL && i < self->collectors->len; i++)
    if (!open_cpu (self, self->collectors->pdata[i], error))
      return FALSE;
  return TRUE;
}

static gboolean
open_process (TachoTargetEvents *self, const TachoTarget *target, gint32 pid,
              TachoBpfFilter *filter, GError **error)
{
  if (!tacho_event_set_add_process (self->tasks, self->collectors, pid,
                                    target->kind == TACHO_TARGET_COMMAND, error))
    return FALSE;
  set_watched (self, pid);
  if (filter != NULL)
    tacho_bpf_filter_add (filter, pid);
  return TRUE;
}

/* A server goes on forking between the search for its children and the opening of its events. Such
 * a child is taken like one that comes later, as far as the kernel allows. */
static void
open_latecomers (TachoTargetEvents *self, const TachoTarget *target, TachoBpfFilter *filter)
{
  g_autoptr (GArray) pids = tacho_relatives_find_descendants (target->pids, target->n_pids);

  for (guint i = 0; i < pids->len; i++)
    if (open_process (self, target, g_array_index (pids, gint32, i), filter, NULL))
      tacho_event_set_expect_overlap (self->tasks);
}

static gboolean
open_processes (TachoTargetEvents *self, const TachoTarget *target, TachoBpfFilter *filter,
                GError **error)
{
  guint n_ended = 0;

  for (guint i = 0; i < target->n_pids; i++)
    {
      g_autoptr (GError) failure = NULL;

      if (!open_process (self, target, target->pids[i], filter, &failure) &&
          (failure->code != TACHO_ERROR_NOT_FOUND || i + target->n_optional < target->n_pids ||
           ++n_ended == target->n_pids))
        {
          g_propagate_error (error, g_steal_pointer (&failure));
          return FALSE;
        }
    }
  if (target->with_children)
    open_latecomers (self, target, filter);
  return TRUE;
}

static gboolean
open_target (TachoTargetEvents *self, const TachoTarget *target, TachoBpfFilter *filter,
             GError **error)
{
  if (target->kind == TACHO_TARGET_CGROUP &&
      (self->cgroup = tacho_cgroup_watch_new (target->cgroup_dir, error)) == NULL)
    return FALSE;
  return (self->tasks == NULL || open_processes (self, target, filter, error)) &&
         open_cpus (self, error);
}

TachoTargetEvents *
tacho_target_events_new (const TachoSamplerOptions *options, TachoCollectorOptions *shared,
                         gsize stack_limit, TachoBpfFilter *filter, GPtrArray *collectors,
                         GPtrArray *notes, GError **error)
{
  TachoTargetEvents *self = g_new0 (TachoTargetEvents, 1);
  TachoEventSpec specs[TACHO_N_STREAMS];

  self->collectors = collectors;
  self->notes = notes;
  self->in_exec = g_hash_table_new (NULL, NULL);
  self->attached_ns = g_hash_table_new_full (NULL, NULL, NULL, g_free);
  choose_specs (shared, stack_limit, filter, specs);
  if (!tacho_target_has_pids (&options->target))
    self->cpus = tacho_event_set_new (specs, TACHO_N_STREAMS, 0);
  else if (filter == NULL)
    self->tasks = tacho_event_set_new (specs, TACHO_N_STREAMS, options->max_events);
  else
    {
      self->tasks = tacho_event_set_new (&specs[TACHO_STREAM_PROCESS], 1, options->max_events);
      self->cpus = tacho_event_set_new (&specs[TACHO_STREAM_SAMPLES], 1, 0);
      self->watched = g_malloc0 (TACHO_BPF_MAX_PIDS / 8);
    }
  if (!open_target (self, &options->target, filter, error))
    g_clear_pointer (&self, tacho_target_events_free);
  return self;
}

void
tacho_target_events_free (TachoTargetEvents *self)
{
  tacho_event_set_free (self->cpus);
  tacho_event_set_free (self->tasks);
  g_clear_pointer (&self->cgroup, tacho_cgroup_watch_free);
  tacho_map_clear (&self->incarnations);
  g_hash_table_unref (self->in_exec);
  g_hash_table_unref (self->attached_ns);
  g_free (self->watched);
  g_free (self);
}

/* Process records start before the samples that depend on them, and end after them. */
void
tacho_target_events_enable (TachoTargetEvents *self, gboolean enable)
{
  if (enable && self->tasks != NULL)
    tacho_event_set_enable (self->tasks, TRUE);
  if (self->cpus != NULL)
    tacho_event_set_enable (self->cpus, enable);
  if (!enable && self->tasks != NULL)
    tacho_event_set_enable (self->tasks, FALSE);
}

int
tacho_target_events_get_wake_fd (const TachoTargetEvents *self)
{
  return self->cgroup != NULL ? tacho_cgroup_watch_get_wake_fd (self->cgroup) : -1;
}

gboolean
tacho_target_events_refresh (TachoTargetEvents *self, guint64 *unsampled_ns)
{
  if (self->cgroup != NULL && tacho_cgroup_watch_renew (self->cgroup))
    {
      /* After a failure, the check of the CPUs tries again and tells why. */
      open_cpus (self, NULL);
      *unsampled_ns += tacho_cgroup_watch_read_cpu_ns (self->cgroup);
    }
  return self->tasks == NULL || tacho_event_set_prune (self->tasks);
}

static gboolean
attach (TachoTargetEvents *self, gint32 pid)
{
  g_autoptr (GError) failure = NULL;
  gboolean attached =
      tacho_event_set_add_process (self->tasks, self->collectors, pid, FALSE, &failure);

  set_watched (self, pid);
  self->last_attached_ns = tacho_monotonic_ns ();
  g_hash_table_insert (self->attached_ns, GINT_TO_POINTER (pid),
                       g_memdup2 (&self->last_attached_ns, sizeof (gint64)));
  if (!attached && failure->code != TACHO_ERROR_NOT_FOUND)
    tacho_notes_add_once (self->notes, "setuid",
                          "A setuid program is missing from its start on: %s.", failure->message);
  return attached;
}

/* At the exec of a setuid or unreadable program, the kernel takes the task's events away and
 * reports an exit before anything is mapped. */
static gboolean
has_lost_its_events (TachoTargetEvents *self, const TachoRecord *record)
{
  gpointer key = GINT_TO_POINTER (record->pid);

  if (record->type == TACHO_RECORD_FORK)
    set_watched (self, record->pid);
  else if (record->type == TACHO_RECORD_COMM && record->comm.exec)
    g_hash_table_add (self->in_exec, key);
  else if (record->type == TACHO_RECORD_MMAP || record->type == TACHO_RECORD_EXIT)
    return g_hash_table_remove (self->in_exec, key) && record->type == TACHO_RECORD_EXIT;
  return FALSE;
}

gboolean
tacho_target_events_follow (TachoTargetEvents *self, TachoRecord *record)
{
  gboolean attached = FALSE;
  const gint64 *attached_ns;

  if (self->tasks == NULL)
    return FALSE;

  /* A child that was forked before its parent had events again shows only in its samples. */
  if (record->type == TACHO_RECORD_SAMPLE ? !is_watched (self, record->pid)
                                          : has_lost_its_events (self, record))
    attached = attach (self, record->pid);
  if (g_hash_table_size (self->attached_ns) == 0)
    return attached;
  attached_ns = g_hash_table_lookup (self->attached_ns, GINT_TO_POINTER (record->pid));
  record->is_unwatched = record->type == TACHO_RECORD_SAMPLE
                             ? attached_ns != NULL && record->time_ns < *attached_ns
                             : attached;
  if (record->time_ns > self->last_attached_ns)
    g_hash_table_remove_all (self->attached_ns);
  return attached;
}

gboolean
tacho_target_events_may_overlap (const TachoTargetEvents *self)
{
  return self->tasks != NULL && tacho_event_set_may_overlap (self->tasks);
}

guint64
tacho_target_events_read_total (TachoTargetEvents *self)
{
  return self->tasks == NULL || tacho_event_set_may_overlap (self->tasks)
             ? 0
             : tacho_event_set_read_total (self->tasks);
}
