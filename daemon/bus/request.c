/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "daemon/bus/request.h"

#include "base/clock.h"
#include "base/error.h"
#include "base/io.h"
#include "base/secrets.h"
#include "base/units.h"
#include "collector/system/cgroup.h"
#include "collector/system/held-process.h"
#include "collector/system/relatives.h"
#include "daemon/bus/vardict.h"
#include "daemon/systemd.h"

#define DEFAULT_PROFILE_MS 5000
#define UNSET (-1)

/* The history and the other users need descriptors too, so one user's events get this part. */
#define DESCRIPTOR_SHARES 4

typedef struct
{
  GArray *pids;
  char *unit;
  char *cgroup;
  gboolean all;
  gboolean from_exec;
  gboolean children;
  gboolean wall;
  gint64 frequency;
  gint64 duration_ms;
  gint64 window_ms;
  gint64 max_bytes;
  gint64 stack_limit;
  char *event;
  char *sampler;
  char *unwind;
  char *description;
  gboolean kernel; /* or UNSET */
  gboolean inlines;
  gboolean signatures;
  gboolean samples_only;
  gboolean until_disconnect;
  gint64 output;

  GPtrArray *processes; /* of TachoHeldProcess, one for each pid */
  gboolean privileged;
  char *cgroup_dir;
} Request;

#define AT(field) offsetof (Request, field)

static const TachoVardictKey keys[] = {
  { "pids", TACHO_VARDICT_NUMBERS, AT (pids) },
  { "unit", TACHO_VARDICT_TEXT, AT (unit) },
  { "cgroup", TACHO_VARDICT_TEXT, AT (cgroup) },
  { "all", TACHO_VARDICT_SWITCH, AT (all) },
  { "frequency", TACHO_VARDICT_U32, AT (frequency) },
  { "duration-ms", TACHO_VARDICT_U32, AT (duration_ms) },
  { "from-exec", TACHO_VARDICT_SWITCH, AT (from_exec) },
  { "children", TACHO_VARDICT_SWITCH, AT (children) },
  { "wall", TACHO_VARDICT_SWITCH, AT (wall) },
  { "event", TACHO_VARDICT_TEXT, AT (event) },
  { "sampler", TACHO_VARDICT_TEXT, AT (sampler) },
  { "stack-limit", TACHO_VARDICT_U32, AT (stack_limit) },
  { "unwind", TACHO_VARDICT_TEXT, AT (unwind) },
  { "kernel", TACHO_VARDICT_SWITCH, AT (kernel) },
  { "inlines", TACHO_VARDICT_SWITCH, AT (inlines) },
  { "signatures", TACHO_VARDICT_SWITCH, AT (signatures) },
  { "samples-only", TACHO_VARDICT_SWITCH, AT (samples_only) },
  { "description", TACHO_VARDICT_TEXT, AT (description) },
  { "max-bytes", TACHO_VARDICT_U64, AT (max_bytes) },
  { "window-ms", TACHO_VARDICT_U32, AT (window_ms) },
  { "output", TACHO_VARDICT_HANDLE, AT (output) },
  { "until-disconnect", TACHO_VARDICT_SWITCH, AT (until_disconnect) },
  { NULL, 0, 0 },
};

static void
request_clear (Request *self)
{
  g_clear_pointer (&self->pids, g_array_unref);
  g_clear_pointer (&self->processes, g_ptr_array_unref);
  g_free (self->unit);
  g_free (self->cgroup);
  g_free (self->event);
  g_free (self->sampler);
  g_free (self->unwind);
  g_free (self->description);
  g_free (self->cgroup_dir);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC (Request, request_clear)

static gboolean
check_sense (const Request *self, gboolean for_profile, GError **error)
{
  if ((self->pids != NULL) + (self->unit != NULL) + (self->cgroup != NULL) + self->all != 1)
    return tacho_fail (error, TACHO_ERROR_USAGE,
                       "name exactly one target: pids, unit, cgroup or all");
  if (self->from_exec && (self->pids == NULL || self->pids->len != 1))
    return tacho_fail (error, TACHO_ERROR_USAGE, "from-exec needs exactly one pid");
  if (self->children && (self->pids == NULL || self->from_exec))
    return tacho_fail (error, TACHO_ERROR_USAGE, "children needs pids that already run");
  if (self->frequency == 0)
    return tacho_fail (error, TACHO_ERROR_USAGE, "the frequency must be at least 1 Hz");
  if (self->output != UNSET && self->window_ms > 0)
    return tacho_fail (error, TACHO_ERROR_USAGE,
                       "output and window-ms exclude each other; call Save for the window");
  if (for_profile && (self->output != UNSET || self->window_ms > 0))
    return tacho_fail (error, TACHO_ERROR_USAGE, "output and window-ms are for StartRecording");
  return TRUE;
}

static gboolean
check_limits (const Request *self, const TachoSettings *settings, GError **error)
{
  g_autofree char *longest = tacho_format_duration (settings->max_duration_ns);
  g_autofree char *largest = tacho_format_size (settings->max_recording_size);

  if (self->frequency > settings->max_frequency)
    return tacho_fail (error, TACHO_ERROR_LIMIT,
                       "the frequency is above the limit of %u Hz (MaxFrequency in tachod.conf)",
                       settings->max_frequency);
  if (MAX (self->duration_ms, self->window_ms) * TACHO_NS_PER_MS > settings->max_duration_ns)
    return tacho_fail (error, TACHO_ERROR_LIMIT,
                       "the duration is above the limit of %s (MaxDuration in tachod.conf)",
                       longest);
  if ((guint64) self->max_bytes > settings->max_recording_size)
    return tacho_fail (error, TACHO_ERROR_LIMIT,
                       "the size is above the limit of %s (MaxRecordingSize in tachod.conf)",
                       largest);
  return TRUE;
}

/* Returns the place of @text among the three @choices, 0 for NULL, or -1. */
static int
choose (const char *key, const char *text, const char *const choices[3], GError **error)
{
  for (int i = 0; i < 3; i++)
    if (text == NULL || g_str_equal (text, choices[i]))
      return i;
  tacho_fail (error, TACHO_ERROR_USAGE, "the key '%s' takes %s, %s or %s", key, choices[0],
              choices[1], choices[2]);
  return -1;
}

static gboolean
fill_options (const Request *self, const TachoSettings *settings, gboolean for_profile,
              TachoRecordingOptions *options, GError **error)
{
  int sampler = choose ("sampler", self->sampler, tacho_sampler_names, error);
  int unwind = sampler >= 0 ? choose ("unwind", self->unwind, tacho_unwind_names, error) : -1;
  gint64 duration_ms =
      self->duration_ms == 0 && for_profile ? DEFAULT_PROFILE_MS : self->duration_ms;

  if (unwind < 0)
    return FALSE;
  options->sampler.kind = sampler;
  options->sampler.wall = self->wall;
  options->sampler.event = self->event;
  options->sampler.stack_limit = (gsize) self->stack_limit;
  options->sampler.frequency = self->frequency != UNSET
                                   ? (guint) self->frequency
                                   : MIN (TACHO_DEFAULT_FREQUENCY, settings->max_frequency);
  options->pipeline.worker.unwind = unwind;
  options->pipeline.worker.name_flags =
      (self->inlines ? TACHO_NAME_INLINES : 0) | (self->signatures ? TACHO_NAME_SIGNATURES : 0);
  options->pipeline.worker.hidden_dir = settings->history_dir;
  options->pipeline.samples_only = self->samples_only || for_profile;
  options->duration_ns = duration_ms > 0
                             ? MIN (duration_ms * TACHO_NS_PER_MS, settings->max_duration_ns)
                             : settings->max_duration_ns;
  options->duration_is_limit = duration_ms == 0;
  options->max_bytes =
      self->max_bytes > 0 ? (guint64) self->max_bytes : settings->max_recording_size;
  return TRUE;
}

static gboolean
open_processes (Request *self, TachoCall *call, GError **error)
{
  if (self->pids != NULL && !tacho_call_check_pid_namespace (call, error))
    return FALSE;
  for (guint i = 0; self->pids != NULL && i < self->pids->len; i++)
    {
      TachoHeldProcess *process =
          tacho_held_process_open (g_array_index (self->pids, guint32, i), error);

      if (process == NULL)
        return FALSE;
      g_ptr_array_add (self->processes, process);
    }
  return TRUE;
}

/* A child may end at any moment, and that is no reason to refuse. */
static gboolean
check_children (const Request *self, const TachoCaller *caller, TachoHeldProcess *peer,
                GError **error)
{
  g_autoptr (GArray) pids =
      tacho_relatives_find_descendants ((gconstpointer) self->pids->data, self->pids->len);

  for (guint i = 0; i < pids->len; i++)
    {
      g_autoptr (TachoHeldProcess) child =
          tacho_held_process_open (g_array_index (pids, guint32, i), NULL);
      g_autoptr (GError) objection = NULL;

      if (child != NULL && !tacho_held_process_check_owner (child, caller->uid, peer, &objection) &&
          objection->code == TACHO_ERROR_PERMISSION)
        {
          g_propagate_error (error, g_steal_pointer (&objection));
          return FALSE;
        }
    }
  return TRUE;
}

/* Whether the pids still mean the processes that were opened, and those are the caller's to see. */
static gboolean
check_processes (const Request *self, const TachoCaller *caller, GError **error)
{
  g_autoptr (TachoHeldProcess) peer = tacho_held_process_open (caller->pid, NULL);

  for (guint i = 0; i < self->processes->len; i++)
    {
      TachoHeldProcess *process = g_ptr_array_index (self->processes, i);

      if (!(self->privileged ? tacho_held_process_check_present (process, error)
                             : tacho_held_process_check_owner (process, caller->uid, peer, error)))
        return FALSE;
    }
  return self->privileged || !self->children || check_children (self, caller, peer, error);
}

static gboolean
authorize (Request *self, TachoCall *call, GError **error)
{
  g_autoptr (GError) objection = NULL;
  const char *why = "cannot sample the whole machine, a unit or a cgroup";

  if (self->pids != NULL && !tacho_caller_is_trusted (call->caller))
    {
      if (check_processes (self, call->caller, &objection) && self->kernel != TRUE)
        return TRUE;
      if (objection != NULL && objection->code != TACHO_ERROR_PERMISSION)
        {
          g_propagate_error (error, g_steal_pointer (&objection));
          return FALSE;
        }
      why = objection != NULL ? objection->message : "cannot sample the kernel";
    }
  self->privileged = tacho_call_authorize (call, TACHO_ACTION_PROFILE, why, error);
  return self->privileged;
}

static gboolean
find_target (Request *self, TachoTarget *target, GError **error)
{
  if (self->pids != NULL)
    *target = (TachoTarget){ self->from_exec ? TACHO_TARGET_COMMAND : TACHO_TARGET_PIDS,
                             (gconstpointer) self->pids->data, .n_pids = self->pids->len,
                             .with_children = self->children };
  else if (self->all)
    target->kind = TACHO_TARGET_ALL;
  else
    {
      self->cgroup_dir = self->unit != NULL ? tacho_cgroup_find_unit (self->unit, error)
                                            : tacho_cgroup_find (self->cgroup, error);
      *target = (TachoTarget){ .kind = TACHO_TARGET_CGROUP, .cgroup_dir = self->cgroup_dir };
      return self->cgroup_dir != NULL;
    }
  return TRUE;
}

static char *
describe_target (const Request *self)
{
  GString *text;

  if (self->unit != NULL)
    return g_strconcat ("unit ", self->unit, NULL);
  if (self->cgroup != NULL)
    return g_strconcat ("cgroup ", self->cgroup, NULL);
  if (self->pids == NULL)
    return g_strdup ("the whole machine");
  text = g_string_new ("pid");
  for (guint i = 0; i < self->pids->len; i++)
    g_string_append_printf (text, "%c%u", i == 0 ? ' ' : ',',
                            g_array_index (self->pids, guint32, i));
  g_string_append (text, self->children ? " with children" : "");
  return g_string_free (text, FALSE);
}

static TachoJob *
start_job (Request *self, TachoCall *call, TachoJobOptions *options, GError **error)
{
  g_autofree char *target = describe_target (self);
  g_autofree char *description =
      tacho_mask_line (self->description != NULL ? self->description : target);
  g_autoptr (TachoCallerFd) caller_fd = NULL;
  g_autoptr (TachoJob) job = NULL;

  if (self->output != UNSET &&
      (caller_fd = tacho_call_open_caller_fd (call, self->output, error)) == NULL)
    return NULL;
  options->recording.description = description;
  options->recording.sampler.user_only = self->kernel == FALSE;
  if (!self->privileged)
    options->recording.sampler.max_events =
        (guint) (tacho_raise_fd_limit () / DESCRIPTOR_SHARES / call->settings->recordings_per_user);
  options->recording.pipeline.one_owner = !self->privileged;
  options->recording.pipeline.owner = call->caller->uid;

  /* A pid can be reused, or a program become setuid, while the events open. So check again before
   * any sample can leave the daemon. */
  job = tacho_jobs_add (call->jobs, call->caller, call->settings, options, error);
  if (job == NULL)
    return NULL;
  if (!tacho_job_open (job, &options->recording, error) ||
      !check_processes (self, call->caller, error) ||
      !tacho_job_run (job, g_steal_pointer (&caller_fd), error))
    {
      tacho_jobs_remove (call->jobs, job);
      return NULL;
    }
  tacho_systemd_log (LOG_INFO, "uid %u samples %.200s at %u Hz", call->caller->uid, target,
                     options->recording.sampler.frequency);
  return g_steal_pointer (&job);
}

TachoJob *
tacho_request_start (TachoCall *call, gboolean for_profile, GError **error)
{
  g_autoptr (GVariant) dictionary = g_variant_get_child_value (call->arguments, 0);
  g_auto (Request) request = {
    .frequency = UNSET,
    .kernel = UNSET,
    .inlines = TRUE,
    .output = UNSET,
    .processes = g_ptr_array_new_with_free_func ((GDestroyNotify) tacho_held_process_free),
  };
  TachoJobOptions options = { .listed = !for_profile };

  if (!tacho_vardict_parse (keys, dictionary, &request, error) ||
      !check_sense (&request, for_profile, error) ||
      !check_limits (&request, call->settings, error) ||
      !fill_options (&request, call->settings, for_profile, &options.recording, error) ||
      !open_processes (&request, call, error) || !authorize (&request, call, error) ||
      !find_target (&request, &options.recording.sampler.target, error))
    return NULL;
  options.window_ns = request.window_ms * TACHO_NS_PER_MS;
  options.keep_ns = call->settings->keep_finished_ns;
  options.until_disconnect = request.until_disconnect || for_profile;
  return start_job (&request, call, &options, error);
}
