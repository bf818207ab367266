/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "collector/flight-recorder.h"

#include "base/clock.h"
#include "base/error.h"
#include "base/io.h"
#include "capture/merge.h"

#include <errno.h>
#include <poll.h>
#include <sys/eventfd.h>

/* The window spans this many whole parts, and the one that is being written. */
#define N_PARTS 3
#define MIN_PART_NS TACHO_NS_PER_SECOND

struct TachoFlightRecorder
{
  TachoRecording *recording;
  gint64 length_ns;
  GThread *thread;
  int quit_fd;

  GMutex lock;
  int fds[N_PARTS + 1];
  guint n_begun;
};

static void
rotate (TachoFlightRecorder *self)
{
  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&self->lock);
  tacho_autofd int fd = tacho_open_scratch (NULL);
  int *oldest = &self->fds[self->n_begun % G_N_ELEMENTS (self->fds)];

  /* Without a new file the current part just grows, and the recording reports a failed write. */
  if (fd < 0 || !tacho_recording_rotate (self->recording, fd, NULL))
    return;
  tacho_close (oldest);
  *oldest = g_steal_fd (&fd);
  self->n_begun++;
}

static gpointer
run_thread (gpointer data)
{
  TachoFlightRecorder *self = data;
  gint64 part_ms = MAX (self->length_ns / N_PARTS, MIN_PART_NS) / TACHO_NS_PER_MS + 1;
  struct pollfd fds[] = { { tacho_recording_get_done_fd (self->recording), POLLIN, 0 },
                          { self->quit_fd, POLLIN, 0 } };
  int n_ready;

  while ((n_ready = poll (fds, G_N_ELEMENTS (fds), (int) MIN (part_ms, G_MAXINT))) <= 0)
    if (n_ready == 0)
      rotate (self);
  return NULL;
}

TachoFlightRecorder *
tacho_flight_recorder_start (TachoRecording *recording, gint64 length_ns, GError **error)
{
  g_autoptr (TachoFlightRecorder) self = g_new0 (TachoFlightRecorder, 1);

  self->recording = recording;
  self->length_ns = length_ns;
  g_mutex_init (&self->lock);
  memset (self->fds, -1, sizeof self->fds);
  if ((self->quit_fd = eventfd (0, EFD_CLOEXEC)) < 0)
    {
      tacho_fail_errno (error, errno, "cannot set up the recording");
      return NULL;
    }
  self->fds[self->n_begun++] = tacho_open_scratch (error);
  if (self->fds[0] < 0 || !tacho_recording_start (recording, self->fds[0], error))
    return NULL;
  self->thread = g_thread_try_new ("tacho-window", run_thread, self, error);
  return self->thread != NULL ? g_steal_pointer (&self) : NULL;
}

void
tacho_flight_recorder_free (TachoFlightRecorder *self)
{
  if (self->thread != NULL)
    {
      eventfd_write (self->quit_fd, 1);
      g_thread_join (self->thread);
    }
  for (gsize i = 0; i < G_N_ELEMENTS (self->fds); i++)
    tacho_close (&self->fds[i]);
  tacho_close (&self->quit_fd);
  g_mutex_clear (&self->lock);
  g_free (self);
}

gboolean
tacho_flight_recorder_wait (TachoFlightRecorder *self, GError **error)
{
  if (tacho_recording_wait (self->recording, error))
    return TRUE;
  g_prefix_error (error,
                  "the newest samples are kept in %s ($TMPDIR), which failed: ", g_get_tmp_dir ());
  return FALSE;
}

/* After a failed write the parts still hold all that came before it. The last is then cut short,
 * and its note says so in what is saved. */
static gboolean
open_parts (TachoFlightRecorder *self, TachoMerge *merge, gint64 *last_ns, GError **error)
{
  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&self->lock);
  g_autoptr (GError) failure = NULL;

  tacho_recording_flush (self->recording, NULL);
  failure = tacho_recording_dup_write_error (self->recording);
  for (guint i = 0; i < G_N_ELEMENTS (self->fds); i++)
    {
      int fd = self->fds[(self->n_begun + i) % G_N_ELEMENTS (self->fds)];
      TachoReader *reader;

      if (fd < 0)
        continue;
      if ((reader = tacho_reader_new (fd, "the recording", tacho_merge_get_dict (merge), error)) ==
          NULL)
        return FALSE;
      if (failure == NULL)
        tacho_reader_expect_growth (reader);
      *last_ns = MAX (*last_ns, tacho_reader_get_extent (reader).last_ns);
      tacho_merge_add (merge, reader);
    }
  return TRUE;
}

gboolean
tacho_flight_recorder_save (TachoFlightRecorder *self, int fd, GError **error)
{
  g_autoptr (TachoDict) dict = tacho_dict_new ();
  g_autoptr (TachoMerge) merge = tacho_merge_new (dict);
  gint64 last_ns = 0;

  if (!open_parts (self, merge, &last_ns, error))
    return FALSE;
  tacho_merge_seek (merge, (TachoSpan){ last_ns - self->length_ns, G_MAXINT64 });
  return tacho_merge_save (merge, fd, NULL, NULL, error);
}
