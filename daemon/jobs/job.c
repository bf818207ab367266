/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "daemon/jobs/job.h"

#include "base/bus.h"
#include "base/io.h"
#include "base/text.h"
#include "base/threads.h"
#include "capture/reader.h"
#include "collector/flight-recorder.h"

#include <errno.h>
#include <poll.h>

#define OUTPUT_INTERVAL_MS 200
#define MAX_WATCHERS 64

struct TachoJob
{
  TachoCaller *caller;
  char *path;
  char *target;
  gint64 window_ns;
  gint64 keep_ns;
  gboolean until_disconnect;
  TachoJobFunc expired;
  gpointer expired_data;
  int fd;
  GCancellable *discarded;
  TachoCallerFd *output; /* the thread's */
  guint64 output_offset;

  GMutex lock; /* for all below */
  GCond changed;
  TachoRecording *recording;   /* NULL before and after sampling */
  TachoFlightRecorder *window; /* likewise, and only with a window_ns */
  guint borrowers;             /* threads that use the recording without the lock */
  gboolean stop_wanted;
  gboolean has_run;
  gboolean has_ended;
  GError *error;
  GVariant *notes;        /* a(ss); empty until it has ended */
  TachoCounters counters; /* once sampling is over */
  GPtrArray *watchers;    /* of TachoCaller */
};

TachoJob *
tacho_job_new (TachoCaller *caller, const TachoJobOptions *options, TachoJobFunc expired,
               gpointer data)
{
  TachoJob *self = g_atomic_rc_box_new0 (TachoJob);

  self->caller = tacho_caller_ref (caller);

  /* A serial number would tell how often others record. */
  if (options->listed)
    self->path =
        g_strdup_printf (TACHO_BUS_RECORDINGS_PATH "/r%08x%08x", g_random_int (), g_random_int ());
  self->target = tacho_text (options->recording.description);
  self->window_ns = options->window_ns;
  self->keep_ns = options->keep_ns;
  self->until_disconnect = options->until_disconnect;
  self->expired = expired;
  self->expired_data = data;
  self->fd = -1;
  self->notes = g_variant_ref_sink (g_variant_new ("a(ss)", NULL));
  self->discarded = g_cancellable_new ();
  g_mutex_init (&self->lock);
  g_cond_init (&self->changed);
  self->watchers = g_ptr_array_new_with_free_func ((GDestroyNotify) tacho_caller_unref);
  tacho_job_add_watcher (self, caller);
  return self;
}

TachoJob *
tacho_job_ref (TachoJob *self)
{
  return g_atomic_rc_box_acquire (self);
}

static void
clear (gpointer data)
{
  TachoJob *self = data;

  g_clear_pointer (&self->window, tacho_flight_recorder_free);
  g_clear_pointer (&self->recording, tacho_recording_free);
  g_ptr_array_unref (self->watchers);
  g_clear_error (&self->error);
  g_variant_unref (self->notes);
  g_cond_clear (&self->changed);
  g_mutex_clear (&self->lock);
  g_object_unref (self->discarded);
  tacho_close (&self->fd);
  g_free (self->target);
  g_free (self->path);
  tacho_caller_unref (self->caller);
}

void
tacho_job_unref (TachoJob *self)
{
  g_atomic_rc_box_release_full (self, clear);
}

gboolean
tacho_job_open (TachoJob *self, const TachoRecordingOptions *options, GError **error)
{
  g_autoptr (TachoRecording) recording = tacho_recording_new (options, error);

  if (recording == NULL)
    return FALSE;
  self->fd = tacho_open_scratch (error);
  if (self->fd < 0)
    return FALSE;
  if (self->window_ns > 0)
    self->window = tacho_flight_recorder_start (recording, self->window_ns, error);
  if (self->window_ns > 0 ? self->window == NULL
                          : !tacho_recording_start (recording, self->fd, error))
    return FALSE;

  g_mutex_lock (&self->lock);
  self->recording = g_steal_pointer (&recording);
  if (self->stop_wanted)
    tacho_recording_stop (self->recording);
  g_mutex_unlock (&self->lock);
  return TRUE;
}

static void
wake (GCancellable *cancellable, gpointer data)
{
  TachoJob *self = data;

  g_mutex_lock (&self->lock);
  g_cond_broadcast (&self->changed);
  g_mutex_unlock (&self->lock);
}

static void
on_caller_gone (GCancellable *cancellable, gpointer self)
{
  tacho_job_stop (self);
  wake (cancellable, self);
}

static gboolean
is_abandoned (TachoJob *self)
{
  return g_cancellable_is_cancelled (self->discarded) ||
         (self->until_disconnect && g_cancellable_is_cancelled (self->caller->gone));
}

/* Passes the capture on as it grows, until sampling is over. */
static gboolean
follow (TachoJob *self, GError **error)
{
  struct pollfd done = { .fd = tacho_recording_get_done_fd (self->recording), .events = POLLIN };

  while (self->output != NULL && poll (&done, 1, OUTPUT_INTERVAL_MS) <= 0)
    if (!tacho_caller_fd_offer (self->output, self->fd, &self->output_offset, error))
      {
        tacho_job_stop (self);
        tacho_recording_wait (self->recording, NULL);
        return FALSE;
      }
  if (tacho_recording_wait (self->recording, error))
    return TRUE;
  g_prefix_error (error, "tachod's temporary folder %s failed: ", g_get_tmp_dir ());
  return FALSE;
}

/* Lets go of rings, workers and pinned files, which a finished recording does not need. */
static void
release_recording (TachoJob *self)
{
  g_autoptr (TachoRecording) recording = NULL;
  g_autoptr (TachoFlightRecorder) window = NULL;

  g_mutex_lock (&self->lock);
  while (self->borrowers > 0)
    g_cond_wait (&self->changed, &self->lock);
  self->counters = tacho_recording_get_counters (self->recording);
  recording = g_steal_pointer (&self->recording);
  window = g_steal_pointer (&self->window);
  g_mutex_unlock (&self->lock);
}

static void
send_finished (const TachoJob *self, const char *destination)
{
  g_autofree char *text = tacho_text (self->error != NULL ? self->error->message : "");

  g_dbus_connection_emit_signal (self->caller->connection, destination, self->path,
                                 TACHO_BUS_RECORDING, "Finished", g_variant_new ("(s)", text),
                                 NULL);
}

static GVariant *
read_notes (int fd)
{
  g_autoptr (TachoDict) dict = tacho_dict_new ();
  g_autoptr (TachoReader) reader = tacho_reader_new (fd, "the recording", dict, NULL);
  GVariantBuilder notes;

  g_variant_builder_init (&notes, G_VARIANT_TYPE ("a(ss)"));
  for (guint i = 0; reader != NULL && i < tacho_reader_get_notes (reader)->len; i++)
    {
      const TachoNote *note = tacho_reader_get_notes (reader)->pdata[i];
      g_autofree char *text = tacho_text (note->text);

      g_variant_builder_add (&notes, "(ss)", note->key, text);
    }
  return g_variant_ref_sink (g_variant_builder_end (&notes));
}

/* Takes @error. */
static void
announce_end (TachoJob *self, GError *error)
{
  GVariant *notes = read_notes (self->fd);
  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&self->lock);

  g_variant_unref (self->notes);
  self->notes = notes;
  self->error = error;
  self->has_ended = TRUE;
  g_cond_broadcast (&self->changed);
  if (self->path == NULL)
    return;

  /* On the system bus, every user could hear a broadcast. */
  if (self->caller->session_bus)
    send_finished (self, NULL);
  else
    for (guint i = 0; i < self->watchers->len; i++)
      send_finished (self, ((TachoCaller *) g_ptr_array_index (self->watchers, i))->name);
}

static void
linger (TachoJob *self)
{
  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&self->lock);
  gint64 deadline_us = g_get_monotonic_time () + self->keep_ns / 1000;

  while (!is_abandoned (self) && g_cond_wait_until (&self->changed, &self->lock, deadline_us))
    ;
}

static gpointer
run (gpointer data)
{
  g_autoptr (TachoJob) self = data;
  GError *error = NULL;
  gulong handler = 0;

  if (self->until_disconnect)
    handler = g_cancellable_connect (self->caller->gone, G_CALLBACK (on_caller_gone), self, NULL);
  follow (self, &error);
  if (self->window != NULL && !is_abandoned (self))
    tacho_flight_recorder_save (self->window, self->fd, error == NULL ? &error : NULL);
  release_recording (self);

  /* What was sampled before a failure is still worth having. */
  if (self->output != NULL)
    tacho_caller_fd_copy (self->output, self->fd, &self->output_offset, self->discarded,
                          error == NULL ? &error : NULL);
  g_clear_pointer (&self->output, tacho_caller_fd_free);
  announce_end (self, error);
  linger (self);
  g_cancellable_disconnect (self->caller->gone, handler);
  self->expired (self->expired_data, self);
  return NULL;
}

gboolean
tacho_job_run (TachoJob *self, TachoCallerFd *output, GError **error)
{
  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&self->lock);
  g_autoptr (GThread) thread = NULL;

  self->output = output;
  thread = tacho_thread_new ("job", run, tacho_job_ref (self), error);
  self->has_run = thread != NULL;
  if (thread == NULL)
    {
      g_clear_pointer (&self->output, tacho_caller_fd_free);
      tacho_job_unref (self);
    }
  return self->has_run;
}

guint32
tacho_job_get_uid (const TachoJob *self)
{
  return self->caller->uid;
}

const char *
tacho_job_get_path (TachoJob *self)
{
  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&self->lock);

  return self->has_run && !g_cancellable_is_cancelled (self->discarded) ? self->path : NULL;
}

gboolean
tacho_job_is_running (TachoJob *self)
{
  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&self->lock);

  return !self->has_ended;
}

gboolean
tacho_job_is_awaited (TachoJob *self)
{
  return self->until_disconnect && !is_abandoned (self);
}

GVariant *
tacho_job_get_properties (TachoJob *self)
{
  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&self->lock);
  TachoCounters counters =
      self->recording != NULL ? tacho_recording_get_counters (self->recording) : self->counters;
  const char *end = self->error != NULL ? "failed" : "finished";

  return g_variant_new_parsed ("{'State': <%s>, 'Target': <%s>, 'Samples': <%t>, 'Lost': <%t>, "
                               "'Truncated': <%t>, 'Bytes': <%t>, 'Notes': <%@a(ss)>}",
                               self->has_ended ? end : "recording", self->target, counters.samples,
                               counters.lost, counters.truncated, counters.bytes, self->notes);
}

void
tacho_job_add_watcher (TachoJob *self, TachoCaller *caller)
{
  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&self->lock);

  for (guint i = self->watchers->len; i-- > 0;)
    if (g_cancellable_is_cancelled (((TachoCaller *) g_ptr_array_index (self->watchers, i))->gone))
      g_ptr_array_remove_index_fast (self->watchers, i);
  if (self->watchers->len < MAX_WATCHERS && !g_ptr_array_find (self->watchers, caller, NULL))
    g_ptr_array_add (self->watchers, tacho_caller_ref (caller));
}

static void
stop (TachoJob *self, const char *reason)
{
  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&self->lock);

  self->stop_wanted = TRUE;
  if (self->recording != NULL)
    tacho_recording_stop_early (self->recording, reason);
}

void
tacho_job_stop (TachoJob *self)
{
  stop (self, NULL);
}

void
tacho_job_interrupt (TachoJob *self)
{
  stop (self, "tachod was stopped");
}

void
tacho_job_discard (TachoJob *self)
{
  g_cancellable_cancel (self->discarded);
  tacho_job_stop (self);
  wake (NULL, self);
}

gboolean
tacho_job_wait (TachoJob *self, GCancellable *cancellable, GError **error)
{
  gulong handler = g_cancellable_connect (cancellable, G_CALLBACK (wake), self, NULL);
  gboolean has_ended;

  g_mutex_lock (&self->lock);
  while (!self->has_ended && !g_cancellable_is_cancelled (cancellable))
    g_cond_wait (&self->changed, &self->lock);
  has_ended = self->has_ended;
  g_mutex_unlock (&self->lock);
  g_cancellable_disconnect (cancellable, handler);

  if (!has_ended)
    return !g_cancellable_set_error_if_cancelled (cancellable, error);
  if (self->error != NULL)
    g_propagate_error (error, g_error_copy (self->error));
  return self->error == NULL;
}

static TachoRecording *
borrow_recording (TachoJob *self)
{
  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&self->lock);

  self->borrowers++;
  return self->recording;
}

static void
return_recording (TachoJob *self)
{
  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&self->lock);

  self->borrowers--;
  g_cond_broadcast (&self->changed);
}

void
tacho_job_flush (TachoJob *self)
{
  TachoRecording *recording = borrow_recording (self);

  if (recording != NULL)
    tacho_recording_flush (recording, NULL);
  return_recording (self);
}

static int
copy_window (TachoFlightRecorder *window, GError **error)
{
  int fd = tacho_open_scratch (error);

  if (fd >= 0 && !tacho_flight_recorder_save (window, fd, error))
    tacho_close (&fd);
  return fd;
}

int
tacho_job_snapshot (TachoJob *self, gboolean *is_growing, GError **error)
{
  TachoRecording *recording = borrow_recording (self);
  int fd;

  if (is_growing != NULL)
    *is_growing = recording != NULL && self->window == NULL;
  if (recording != NULL && self->window != NULL)
    fd = copy_window (self->window, error);
  else
    {
      fd = tacho_dup (self->fd);
      if (fd < 0)
        tacho_fail_errno (error, errno, "cannot read the recording");
    }
  return_recording (self);
  return fd;
}
