/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "collector/workers/space-sync.h"

#include "base/clock.h"

#define LOOK_INTERVAL_NS (100 * TACHO_NS_PER_MS)
#define ALWAYS_ON_LOOK_INTERVAL_NS (5 * TACHO_NS_PER_SECOND)

/* A script that barely ran is not worth a note. */
#define SAMPLES_FOR_NOTE 20
#define YOUNG_SAMPLES 40 /* for so many, the history reckons with the end of a short job */

#define UNREAD_NOTE                                                                                \
  "the generated code of a process could not be read, so its stacks may lack the caller of a "     \
  "function that keeps no frame pointer; that takes a dumpable process that still runs, and sudo " \
  "where kernel.yama.ptrace_scope is set"
#define UNCHECKED_NOTE                                                                             \
  "Java's perf map was written after its samples, so the time of a discarded method may stand "    \
  "under the one that took its place; 'tacho record' needs no map for a dumpable JVM of Java 8 "   \
  "to 25 (17 on arm64)"

TachoSpaceSync *
tacho_space_sync_new (TachoContext *context, TachoSupervisor *supervisor, TachoProcess *process)
{
  TachoSpaceSync self = { context,
                          supervisor,
                          ++context->last_serial,
                          process->pid,
                          .process = process,
                          .unnamed = g_array_new (FALSE, FALSE, sizeof (TachoNameRequest)) };

  return g_memdup2 (&self, sizeof self);
}

void
tacho_space_sync_free (TachoSpaceSync *self)
{
  g_clear_pointer (&self->finder, tacho_perf_map_free);
  g_array_unref (self->unnamed);
  g_free (self);
}

/* As opposed to a library that was deleted, as in an upgrade. */
static gboolean
is_shared_memory (TachoPin *pin)
{
  const char *path = tacho_pin_get_path (pin);

  return g_str_has_prefix (path, "/memfd:") || g_str_has_prefix (path, "/dev/") ||
         g_str_has_prefix (path, "/SYSV");
}

/* Some JITs keep their code in a memfd, so a file without a name counts as anonymous too. */
static void
survey (TachoSpaceSync *self, const TachoProcess *process, gint32 tid, TachoKept kept)
{
  for (guint i = kept.lowest; i < process->maps->len - kept.highest; i++)
    {
      const TachoTrackedMapping *mapping = &g_array_index (process->maps, TachoTrackedMapping, i);
      TachoPin *pin = mapping->pin;

      if (pin != NULL && self->runtime == NULL)
        self->runtime = tacho_runtime_find_nameable (tacho_pin_get_path (pin));
      self->needs_memory |= pin == NULL || mapping->may_be_copy || is_shared_memory (pin);
      if (self->finder == NULL &&
          (pin == NULL || mapping->may_be_copy || tacho_pin_is_unlinked (pin)))
        self->finder = tacho_perf_map_new (process, tid, self->context->options.past);
    }
}

/* A file that could not be opened is offered again each time that the tracker rereads the process's
 * mappings, since a slow file system may have answered by then. */
static gboolean
should_retry (const TachoSpaceSync *self, const TachoProcess *process)
{
  return self->lacks_file && self->next_scan_ns != process->next_scan_ns;
}

static void
send_maps (TachoSpaceSync *self, TachoProcess *process, gint32 tid)
{
  TachoKept kept = { 0 };

  /* Only a full list lets the checker of replies forget the files that are no longer mapped. */
  if (self->maps_version != 0 && !should_retry (self, process) &&
      ++self->n_updates < process->maps->len)
    kept = tacho_process_count_unchanged (process, self->maps_version);
  else
    {
      self->n_updates = 0;
      self->lacks_file = FALSE;
    }
  tacho_supervisor_set_space (self->supervisor, self->id, process->maps, kept);
  self->maps_version = process->maps_version;
  self->next_scan_ns = process->next_scan_ns;
  survey (self, process, tid, kept);
}

/* The workers of processes that are setuid or not dumpable are shared with others of their user's,
 * which she can fill with any file. So those workers get no memory. */
static void
lend_memory (TachoSpaceSync *self, const TachoProcStatus *status, gint64 time_ns)
{
  gboolean is_own = status->owner == status->uid && status->owner == status->euid;

  /* With the perf sampler, a process that has ended has no known owner. */
  self->loan = is_own || status->owner == TACHO_NO_UID ? TACHO_LOAN_MISSED : TACHO_LOAN_REFUSED;
  if (!is_own)
    return;
  self->loan = TACHO_LOAN_SOUGHT;
  tacho_supervisor_lend_memory (self->supervisor, self->id,
                                &(TachoLender){ self->pid, status->owner, time_ns }, &self->loan);
}

static void
look_for_perf_map (TachoSpaceSync *self)
{
  if (self->finder == NULL || self->has_perf_map || self->is_looking)
    return;
  self->is_looking = TRUE;
  tacho_supervisor_look_for_perf_map (self->supervisor, self->id, self->finder);
}

/* Whether its functions have their names from its memory, or will have. */
static gboolean
is_read_late (const TachoSpaceSync *self)
{
  return self->has_methods || (self->runtime != NULL && self->runtime->is_read_late);
}

void
tacho_space_sync_update (TachoSpaceSync *self, TachoProcess *process, gint32 tid, gint64 time_ns)
{
  const TachoPipelineOptions *options = &self->context->options;

  self->n_samples++;
  if (self->maps_version != process->maps_version || should_retry (self, process))
    send_maps (self, process, tid);
  if (self->needs_memory && options->past == NULL &&
      (self->loan == TACHO_LOAN_UNSOUGHT ||
       (self->loan == TACHO_LOAN_MISSED && time_ns >= self->next_look_ns)))
    lend_memory (self, &process->status, time_ns);
  if (process->jitdump != NULL && !self->has_jitdump)
    {
      tacho_supervisor_add_jitdump (self->supervisor, self->id, process->jitdump);
      self->has_jitdump = TRUE;
    }
  if (self->finder != NULL && time_ns >= self->next_look_ns)
    {
      self->next_look_ns =
          options->past != NULL
              ? G_MAXINT64
              : time_ns + (options->always_on ? ALWAYS_ON_LOOK_INTERVAL_NS : LOOK_INTERVAL_NS);
      look_for_perf_map (self);
    }
  if (options->always_on
          ? is_read_late (self) && self->n_samples <= YOUNG_SAMPLES
          : self->has_perf_map || (self->loan == TACHO_LOAN_MADE && self->has_generated_frames))
    self->context->generated_ns = time_ns;
}

static void
finish_concluding (TachoSpaceSync *self)
{
  gboolean has_snapshot =
      self->has_perf_map && self->runtime != NULL && self->runtime->writes_snapshot;

  /* PHP's frames tell how to step out of the code that its process generates. */
  gboolean is_read_by_frames = self->reads_languages && self->runtime != NULL &&
                               self->runtime->unread_note != NULL &&
                               self->runtime->jit_naming != NULL;

  self->is_concluding = FALSE;
  if (self->loan != TACHO_LOAN_MADE && self->context->options.past == NULL &&
      self->has_generated_frames && self->n_samples >= SAMPLES_FOR_NOTE && !is_read_by_frames)
    self->context->note (self->context->data, "code-unread", UNREAD_NOTE);
  if (has_snapshot && self->has_generated_frames && !self->has_methods)
    self->context->note (self->context->data, "map-unchecked", UNCHECKED_NOTE);
  if (self->has_jitdump || self->has_perf_map)
    {
      for (guint i = 0; i < self->unnamed->len; i++)
        {
          TachoNameRequest *request = &g_array_index (self->unnamed, TachoNameRequest, i);

          request->asks_snapshot = has_snapshot;
          tacho_supervisor_name (self->supervisor, request);
        }
      g_array_set_size (self->unnamed, 0);
    }
  else if (self->runtime != NULL && !self->has_methods && self->n_samples >= SAMPLES_FOR_NOTE &&
           (self->runtime->interprets ? !self->reads_languages : self->unnamed->len > 0))
    self->context->note (self->context->data, self->runtime->note_key, self->runtime->note);
}

void
tacho_space_sync_take_look (TachoSpaceSync *self, gboolean found)
{
  self->is_looking = FALSE;
  self->has_perf_map = found;
  if (found && !self->context->options.always_on)
    self->context->generated_ns = tacho_monotonic_ns ();
  if (self->is_concluding)
    finish_concluding (self);
}

void
tacho_space_sync_conclude (TachoSpaceSync *self)
{
  self->is_concluding = TRUE;
  if (self->unnamed->len > 0)
    look_for_perf_map (self);
  if (!self->is_looking)
    finish_concluding (self);
}
