/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "cli/record/recorder.h"

#include "base/error.h"
#include "capture/notes.h"
#include "cli/client/client.h"
#include "cli/record/own-processes.h"
#include "collector/flight-recorder.h"
#include "collector/system/proc.h"
#include "collector/system/this-kernel.h"

#include <linux/capability.h>
#include <unistd.h>

/* A process can end between being listed and being sampled, and then the list is made anew. */
#define MAX_LISTINGS 5

/* Either `recording` or `remote` is set. */
struct TachoRecorder
{
  TachoRecording *recording;
  TachoFlightRecorder *window;
  TachoClient *client;
  TachoRemote *remote;
  gboolean is_narrowed;
};

static gboolean
start_here (TachoRecorder *self, gint64 window_ns, int fd, GError **error)
{
  if (window_ns == 0)
    return tacho_recording_start (self->recording, fd, error);
  self->window = tacho_flight_recorder_start (self->recording, window_ns, error);
  return self->window != NULL;
}

/* An ordinary user's own events miss her time in the kernel and in short tasks. The daemon's do
 * not. */
static gboolean
is_daemon_better (const TachoSamplerOptions *sampler)
{
  return tacho_target_has_pids (&sampler->target) && sampler->kind == TACHO_SAMPLER_AUTO &&
         (sampler->event == NULL || tacho_kind_is_time (sampler->event)) && geteuid () != 0 &&
         !tacho_has_capability (CAP_PERFMON) && !tacho_has_capability (CAP_SYS_ADMIN);
}

/* Takes the optional pids that have ended out of @pids. Returns whether that leaves a new list. */
static gboolean
drop_ended (GArray *pids, TachoTarget *target)
{
  guint n_before = pids->len, n_required = n_before - target->n_optional;
  TachoProcStatus status;

  for (guint i = n_before; i-- > n_required;)
    if (!tacho_proc_read_status (g_array_index (pids, gint32, i), &status))
      g_array_remove_index (pids, i);
  target->pids = (void *) pids->data;
  target->n_pids = pids->len;
  target->n_optional = pids->len - n_required;
  return pids->len > 0 && pids->len < n_before;
}

/* The daemon wants every pid that it is given to be there. */
static gboolean
start_remote (TachoRecorder *self, const TachoRecordingOptions *options, gint64 window_ns, int fd,
              GError **error)
{
  g_autoptr (GArray) pids = g_array_new (FALSE, FALSE, sizeof (gint32));
  TachoRecordingOptions living = *options;
  GError *cause = NULL;

  g_array_append_vals (pids, options->sampler.target.pids, options->sampler.target.n_pids);
  while ((self->remote = tacho_remote_start (self->client, &living, window_ns, fd, &cause)) == NULL)
    {
      if (cause->code != TACHO_ERROR_NOT_FOUND || !drop_ended (pids, &living.sampler.target))
        {
          g_propagate_error (error, cause);
          return FALSE;
        }
      g_clear_error (&cause);
    }
  return TRUE;
}

static TachoRecorder *
start (const TachoGlobals *globals, gboolean use_daemon, gboolean may_ask,
       const TachoRecordingOptions *options, gint64 window_ns, int fd, GError **error)
{
  g_autoptr (TachoRecorder) self = g_new0 (TachoRecorder, 1);
  g_autoptr (GError) refusal = NULL;

  if (!use_daemon && (self->recording = tacho_recording_new (options, &refusal)) != NULL)
    {
      /* The daemon has limits of its own, and what it refuses is still recorded here. */
      if (is_daemon_better (&options->sampler) &&
          (self->client = tacho_client_new (globals->session_bus, NULL)) != NULL &&
          start_remote (self, options, window_ns, fd, NULL))
        g_clear_pointer (&self->recording, tacho_recording_free);
      else if (!start_here (self, window_ns, fd, error))
        return NULL;
      return g_steal_pointer (&self);
    }
  if (use_daemon || g_error_matches (refusal, TACHO_ERROR, TACHO_ERROR_PERMISSION))
    self->client = tacho_client_new_starting (globals->session_bus, use_daemon ? error : NULL);
  if (self->client == NULL)
    {
      if (refusal != NULL)
        g_propagate_error (error, g_steal_pointer (&refusal));
      return NULL;
    }
  if (!may_ask)
    tacho_client_ask_no_password (self->client);
  return start_remote (self, options, window_ns, fd, error) ? g_steal_pointer (&self) : NULL;
}

/* Of gint32: what can stand in for @target, or NULL. */
static GArray *
list_stand_ins (const TachoTarget *target, TachoRecorderFlags flags)
{
  if (geteuid () == 0)
    return NULL;
  if (target->kind == TACHO_TARGET_CGROUP)
    return tacho_own_processes_list_cgroup (target->cgroup_dir);
  return flags & TACHO_RECORDER_ANY_TARGET ? tacho_own_processes_list () : NULL;
}

TachoRecorder *
tacho_recorder_start (const TachoGlobals *globals, TachoRecorderFlags flags,
                      const TachoRecordingOptions *options, gint64 window_ns, int fd,
                      GError **error)
{
  gboolean use_daemon = (flags & TACHO_RECORDER_USE_DAEMON) != 0;
  g_autoptr (GArray) pids = list_stand_ins (&options->sampler.target, flags);
  g_autoptr (GError) cause = NULL;
  TachoRecordingOptions narrowed = *options;
  TachoRecorder *self = start (globals, use_daemon, pids == NULL, options, window_ns, fd, &cause);
  gboolean goes_on = g_error_matches (cause, TACHO_ERROR, TACHO_ERROR_PERMISSION);

  if (options->sampler.target.kind == TACHO_TARGET_ALL)
    narrowed.description = TACHO_OWN_PROCESSES;
  for (guint i = 0; goes_on && pids != NULL && i < MAX_LISTINGS; i++)
    {
      g_clear_error (&cause);
      narrowed.sampler.target =
          (TachoTarget){ TACHO_TARGET_PIDS, (void *) pids->data, .n_pids = pids->len };
      self = start (globals, use_daemon, TRUE, &narrowed, window_ns, fd, &cause);
      if (self != NULL)
        self->is_narrowed = TRUE;
      goes_on = g_error_matches (cause, TACHO_ERROR, TACHO_ERROR_NOT_FOUND);
      g_array_unref (pids);
      pids = goes_on ? list_stand_ins (&options->sampler.target, flags) : NULL;
    }
  if (self == NULL)
    g_propagate_error (error, g_steal_pointer (&cause));
  return self;
}

void
tacho_recorder_free (TachoRecorder *self)
{
  g_clear_pointer (&self->window, tacho_flight_recorder_free);
  g_clear_pointer (&self->recording, tacho_recording_free);
  g_clear_pointer (&self->remote, tacho_remote_free);
  g_clear_pointer (&self->client, tacho_client_free);
  g_free (self);
}

gboolean
tacho_recorder_is_remote (const TachoRecorder *self)
{
  return self->remote != NULL;
}

gboolean
tacho_recorder_is_narrowed (const TachoRecorder *self)
{
  return self->is_narrowed;
}

void
tacho_recorder_stop (TachoRecorder *self)
{
  if (self->remote != NULL)
    tacho_remote_stop (self->remote);
  else
    tacho_recording_stop (self->recording);
}

int
tacho_recorder_get_done_fd (TachoRecorder *self)
{
  return self->remote != NULL ? tacho_remote_get_done_fd (self->remote)
                              : tacho_recording_get_done_fd (self->recording);
}

gboolean
tacho_recorder_wait (TachoRecorder *self, GError **error)
{
  if (self->window != NULL)
    return tacho_flight_recorder_wait (self->window, error);
  return self->remote != NULL ? tacho_remote_wait (self->remote, error)
                              : tacho_recording_wait (self->recording, error);
}

TachoCounters
tacho_recorder_get_counters (TachoRecorder *self)
{
  return self->remote != NULL ? tacho_remote_get_counters (self->remote)
                              : tacho_recording_get_counters (self->recording);
}

GPtrArray *
tacho_recorder_dup_notes (TachoRecorder *self)
{
  g_autoptr (GVariant) pairs = self->remote != NULL ? tacho_remote_dup_notes (self->remote)
                                                    : tacho_recording_dup_notes (self->recording);
  GPtrArray *notes = tacho_notes_new ();

  for (gsize i = 0; pairs != NULL && i < g_variant_n_children (pairs); i++)
    {
      const char *key, *text;

      g_variant_get_child (pairs, i, "(&s&s)", &key, &text);
      tacho_notes_add (notes, key, "%s", text);
    }
  return notes;
}

gboolean
tacho_recorder_save (TachoRecorder *self, int fd, GError **error)
{
  return self->remote != NULL ? tacho_remote_save (self->remote, fd, error)
                              : tacho_flight_recorder_save (self->window, fd, error);
}
