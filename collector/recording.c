/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "collector/recording.h"

#include "base/clock.h"
#include "base/error.h"
#include "base/io.h"
#include "collector/earlier-children.h"
#include "collector/recording-meta.h"
#include "collector/survivors.h"
#include "collector/system/this-kernel.h"
#include "collector/workers/worker-process.h"

#include <errno.h>
#include <poll.h>
#include <sys/eventfd.h>

/* With nothing to store, the capture only learns now and then that recording is still on. */
#define HEARTBEAT_NS (30 * TACHO_NS_PER_SECOND)

/* A smaller change of the clock's offset is noise in its measurement. */
#define CLOCK_STEP_NS (10 * TACHO_NS_PER_MS)

/* It is for a visitor that is stuck on a page that cannot be read. */
#define CATCH_UP_NS (5 * TACHO_NS_PER_SECOND)
#define CATCH_UP_STEP_MS 10

/* Any user can ask the history, and each catching up stores a piece for every waiting thread. */
#define HISTORY_CATCH_UP_INTERVAL_NS (2 * TACHO_NS_PER_SECOND)

typedef enum
{
  REQUEST_NONE,
  REQUEST_FLUSH,
  REQUEST_ROTATE,
} Request;

struct TachoRecording
{
  TachoRecordingOptions options;

  /* The thread's, once it runs. */
  TachoPipeline *pipeline;
  TachoSampler *sampler;
  TachoSurvivors *survivors;
  TachoEarlierChildren *earlier_children;
  int fd;
  gint64 wall_offset_ns;
  gint64 flushed_ns;
  gint64 caught_up_ns;
  guint64 n_unflushed;
  guint64 n_exits;
  gboolean has_rotated;
  gboolean can_wait; /* for the next batch, to take the workers' replies */

  GThread *thread;
  int wake_fd;
  int done_fd;
  int step_fd;
  GMutex request_lock; /* lets one caller in at a time */

  GMutex lock;
  GCond changed;
  Request request;
  int request_fd;
  GError *request_error;
  gboolean should_stop;
  const char *early_reason;
  gboolean is_done;
  GError *write_error;
  TachoCounters counters;
};

static void
on_gap_found (gpointer data, gint32 tid, const TachoStackGap *gap)
{
  tacho_sampler_set_gap (((TachoRecording *) data)->sampler, tid, gap);
}

static void
on_interpreter_found (gpointer data, TachoImageKeys keys, const TachoInterpreterNews *news)
{
  tacho_sampler_set_interpreter (((TachoRecording *) data)->sampler, keys, news);
}

static void
on_wait_stack_missed (gpointer data)
{
  tacho_sampler_renew_wait_stacks (((TachoRecording *) data)->sampler);
}

TachoRecording *
tacho_recording_new (const TachoRecordingOptions *options, GError **error)
{
  g_autoptr (TachoRecording) self = g_new0 (TachoRecording, 1);

  g_mutex_init (&self->request_lock);
  g_mutex_init (&self->lock);
  g_cond_init (&self->changed);
  tacho_recording_options_copy (&self->options, options);
  self->survivors = tacho_survivors_new (&self->options.sampler.target);
  self->earlier_children = tacho_earlier_children_new (
      &self->options.sampler.target,
      options->pipeline.one_owner ? options->pipeline.owner : TACHO_NO_UID);
  self->fd = -1;
  self->wake_fd = eventfd (0, EFD_CLOEXEC | EFD_NONBLOCK);
  self->done_fd = eventfd (0, EFD_CLOEXEC | EFD_NONBLOCK);
  self->step_fd = tacho_watch_clock_steps ();
  if (self->wake_fd < 0 || self->done_fd < 0 || self->step_fd < 0)
    {
      tacho_fail_errno (error, errno, "cannot set up the recording");
      return NULL;
    }
  self->options.pipeline.found_gap = on_gap_found;
  self->options.pipeline.found_interpreter = on_interpreter_found;
  self->options.pipeline.missed_wait_stack = on_wait_stack_missed;
  self->options.pipeline.sampler_data = self;
  self->pipeline = tacho_pipeline_new (&self->options.pipeline);
  if (options->sampler.target.kind == TACHO_TARGET_COMMAND)
    self->options.sampler.command = options->description;
  self->options.sampler.early = tacho_pipeline_preview;
  self->options.sampler.early_data = self->pipeline;
  self->sampler = tacho_sampler_new (&self->options.sampler, error);
  return self->sampler != NULL ? g_steal_pointer (&self) : NULL;
}

void
tacho_recording_free (TachoRecording *self)
{
  if (self->thread != NULL)
    {
      tacho_recording_stop (self);
      g_thread_join (self->thread);
    }
  g_clear_pointer (&self->sampler, tacho_sampler_free);
  g_clear_pointer (&self->pipeline, tacho_pipeline_free);
  tacho_survivors_free (self->survivors);
  tacho_earlier_children_free (self->earlier_children);
  tacho_close (&self->fd);
  tacho_close (&self->wake_fd);
  tacho_close (&self->done_fd);
  tacho_close (&self->step_fd);
  g_clear_error (&self->write_error);
  tacho_recording_options_clear (&self->options);
  g_mutex_clear (&self->request_lock);
  g_mutex_clear (&self->lock);
  g_cond_clear (&self->changed);
  g_free (self);
}

/* Takes @error, which may be NULL. */
static void
set_write_error (TachoRecording *self, GError *error)
{
  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&self->lock);

  g_clear_error (&self->write_error);
  self->write_error = error;
}

static gboolean
flush (TachoRecording *self, GError **error)
{
  TachoWriter *writer = tacho_pipeline_get_writer (self->pipeline);
  GError *cause = NULL;

  self->flushed_ns = tacho_monotonic_ns ();
  if (writer != NULL)
    {
      tacho_describe_problems (writer, tacho_sampler_get_info (self->sampler));
      tacho_earlier_children_describe (self->earlier_children, writer);
      if (!tacho_writer_flush (writer, &cause))
        set_write_error (self, cause);
    }
  if (self->write_error != NULL)
    g_propagate_error (error, g_error_copy (self->write_error));
  return self->write_error == NULL;
}

static gboolean
begin_capture (TachoRecording *self, int fd, GError **error)
{
  GError *cause = NULL;
  TachoWriter *writer;

  tacho_close (&self->fd);
  self->fd = tacho_dup (fd);
  tacho_pipeline_begin (self->pipeline, self->fd, &cause);
  set_write_error (self, cause);
  if ((writer = tacho_pipeline_get_writer (self->pipeline)) != NULL)
    {
      tacho_writer_set_clock (writer, self->wall_offset_ns);
      tacho_describe_recording (writer, &self->options, tacho_sampler_get_info (self->sampler));
    }
  return flush (self, error);
}

/* Returns whether replies are still to come. */
static gboolean
take_batch (TachoRecording *self)
{
  gboolean is_owed;

  if (self->can_wait)
    tacho_pipeline_receive (self->pipeline);
  for (const TachoRecord *record; (record = tacho_sampler_next (self->sampler)) != NULL;)
    {
      tacho_pipeline_feed (self->pipeline, record);
      tacho_survivors_feed (self->survivors, record);
      self->n_exits += record->type == TACHO_RECORD_EXIT;
      self->n_unflushed +=
          record->type == TACHO_RECORD_SAMPLE || record->type == TACHO_RECORD_LOST ||
          record->type == TACHO_RECORD_UNSAMPLED || record->type == TACHO_RECORD_WAIT_PIECE ||
          !self->options.pipeline.samples_only;
    }

  /* What the replies gave rise to goes out with the batch, so that the workers wake only once. */
  if (self->can_wait && tacho_sampler_awaits_cpus (self->sampler))
    return TRUE;
  is_owed = tacho_pipeline_advance (self->pipeline, tacho_sampler_get_horizon_ns (self->sampler));
  self->can_wait = tacho_pipeline_can_wait (self->pipeline);
  return is_owed;
}

/* Brings the waits that have not ended up to now. */
static void
catch_up_waits (TachoRecording *self)
{
  gint64 end_ns = tacho_monotonic_ns () + CATCH_UP_NS;
  TachoWriter *writer = tacho_pipeline_get_writer (self->pipeline);

  /* It is still stuck in the pass that was asked for last. */
  if (tacho_sampler_is_catching_up (self->sampler))
    end_ns = 0;
  self->caught_up_ns = tacho_monotonic_ns ();
  tacho_sampler_catch_up_waits (self->sampler);
  while (tacho_sampler_is_catching_up (self->sampler) && tacho_monotonic_ns () < end_ns)
    {
      poll (&(struct pollfd){ tacho_sampler_get_fd (self->sampler), POLLIN, 0 }, 1,
            CATCH_UP_STEP_MS);
      take_batch (self);
    }
  if (tacho_sampler_is_catching_up (self->sampler) && writer != NULL)
    tacho_writer_add_note (writer, "unfinished-waits",
                           "some waits that had not ended are missing, because a waiting "
                           "process's memory could not be read in time");
}

static void
follow_clock (TachoRecording *self)
{
  TachoWriter *writer = tacho_pipeline_get_writer (self->pipeline);
  gint64 offset_ns = tacho_wall_offset_ns ();

  if (ABS (offset_ns - self->wall_offset_ns) < CLOCK_STEP_NS)
    return;

  /* The step woke this thread, so what the rings hold happened by the old clock. */
  tacho_sampler_sync (self->sampler);
  take_batch (self);
  tacho_pipeline_settle (self->pipeline);
  self->wall_offset_ns = offset_ns;
  if (writer != NULL)
    tacho_writer_set_clock (writer, offset_ns);
}

static void
publish_counters (TachoRecording *self)
{
  TachoCounters counters = tacho_pipeline_get_counters (self->pipeline);

  g_mutex_lock (&self->lock);
  self->counters = counters;
  g_mutex_unlock (&self->lock);
}

static void
serve (TachoRecording *self, Request request)
{
  GError *error = NULL;

  if (request == REQUEST_FLUSH)
    {
      tacho_pipeline_settle (self->pipeline);
      flush (self, &error);
    }
  else
    {
      /* If this fails, the next capture says how many samples it cost. */
      tacho_pipeline_cut (self->pipeline, NULL);
      self->has_rotated = TRUE;
      if (begin_capture (self, self->request_fd, &error))
        tacho_pipeline_advance (self->pipeline, tacho_sampler_get_horizon_ns (self->sampler));
    }
  publish_counters (self);
  g_mutex_lock (&self->lock);
  self->request = REQUEST_NONE;
  self->request_error = error;
  g_cond_broadcast (&self->changed);
  g_mutex_unlock (&self->lock);
}

static gboolean
is_at_size_limit (TachoRecording *self)
{
  if (self->options.max_bytes == 0 ||
      tacho_pipeline_get_counters (self->pipeline).bytes < self->options.max_bytes)
    return FALSE;
  tacho_describe_size_limit (tacho_pipeline_get_writer (self->pipeline), &self->options);
  return TRUE;
}

/* Sleeps until there may be something to do. Returns whether to go on. */
static gboolean
await_work (TachoRecording *self, gint64 wake_ns, Request *request)
{
  struct pollfd fds[] = { { tacho_sampler_get_fd (self->sampler), POLLIN, 0 },
                          { self->can_wait ? -1 : tacho_pipeline_get_fd (self->pipeline), POLLIN,
                            0 },
                          { self->wake_fd, POLLIN, 0 },
                          { self->step_fd, POLLIN, 0 } };
  gint64 timeout_ns = MAX (wake_ns - tacho_monotonic_ns (), 0);
  g_autoptr (GMutexLocker) locker = NULL;
  eventfd_t count;

  poll (fds, G_N_ELEMENTS (fds), (int) ((timeout_ns + TACHO_NS_PER_MS - 1) / TACHO_NS_PER_MS));
  for (gsize i = 2; i < G_N_ELEMENTS (fds); i++)
    if (fds[i].revents != 0)
      eventfd_read (fds[i].fd, &count);
  locker = g_mutex_locker_new (&self->lock);
  *request = self->request;
  return !self->should_stop;
}

static void
record (TachoRecording *self)
{
  const TachoRecordingOptions *options = &self->options;
  gint64 start_ns = tacho_monotonic_ns ();
  gint64 end_ns = options->duration_ns > 0 && options->duration_ns < G_MAXINT64 - start_ns
                      ? start_ns + options->duration_ns
                      : G_MAXINT64;
  gint64 wake_ns = start_ns;
  Request request;

  while (await_work (self, MIN (wake_ns, end_ns), &request) && tacho_monotonic_ns () < end_ns)
    {
      gboolean is_owed;
      gint64 now_ns;

      follow_clock (self);
      if (request == REQUEST_ROTATE ||
          (request == REQUEST_FLUSH &&
           (!options->sampler.always_on ||
            tacho_monotonic_ns () - self->caught_up_ns >= HISTORY_CATCH_UP_INTERVAL_NS)))
        catch_up_waits (self);
      if (request != REQUEST_NONE)
        tacho_sampler_sync (self->sampler);
      is_owed = take_batch (self);
      if (request != REQUEST_NONE)
        serve (self, request);

      now_ns = tacho_monotonic_ns ();
      if (now_ns - self->flushed_ns >=
          (self->n_unflushed > 0 ? options->flush_ms * TACHO_NS_PER_MS : HEARTBEAT_NS))
        {
          flush (self, NULL);
          self->n_unflushed = is_owed;
        }
      publish_counters (self);
      if ((self->write_error != NULL && !options->survive_write_errors) ||
          is_at_size_limit (self) || tacho_sampler_is_target_gone (self->sampler))
        return;
      wake_ns = self->n_unflushed > 0 ? self->flushed_ns + options->flush_ms * TACHO_NS_PER_MS
                                      : self->flushed_ns + HEARTBEAT_NS;
      if (tacho_pipeline_follows_generated_code (self->pipeline))
        tacho_sampler_hurry (self->sampler);
    }
}

static gpointer
run_thread (gpointer data)
{
  TachoRecording *self = data;
  GError *error = NULL;
  TachoWriter *writer;
  gint64 start_ns = tacho_monotonic_ns ();
  gboolean ran_to_end;

  if (!self->options.sampler.always_on)
    tacho_kernel_raise_priority ();
  record (self);
  g_mutex_lock (&self->lock);
  if ((writer = tacho_pipeline_get_writer (self->pipeline)) != NULL)
    tacho_describe_early_end (writer, &self->options, tacho_monotonic_ns () - start_ns,
                              self->early_reason);
  g_mutex_unlock (&self->lock);
  ran_to_end = !self->has_rotated && tacho_sampler_have_pids_exited (self->sampler);
  catch_up_waits (self);
  tacho_sampler_stop (self->sampler);
  take_batch (self);

  /* Reading DWARF can take a while yet, and the samples should be safe by then. */
  tacho_pipeline_settle (self->pipeline);
  if ((writer = tacho_pipeline_get_writer (self->pipeline)) != NULL)
    {
      tacho_describe_short_tasks (writer, tacho_sampler_get_info (self->sampler), self->n_exits,
                                  tacho_pipeline_get_counters (self->pipeline).samples);
      tacho_survivors_describe (self->survivors, writer);
      tacho_writer_set_meta (writer, "ended", ran_to_end ? "target" : "stopped");
    }
  if (flush (self, NULL) && !tacho_pipeline_finish (self->pipeline, &error))
    set_write_error (self, error);
  publish_counters (self);

  g_mutex_lock (&self->lock);
  self->is_done = TRUE;
  g_cond_broadcast (&self->changed);
  g_mutex_unlock (&self->lock);
  eventfd_write (self->done_fd, 1);
  return NULL;
}

gboolean
tacho_recording_start (TachoRecording *self, int fd, GError **error)
{
  const TachoTarget *target = &self->options.sampler.target;
  gint64 start_ns;

  self->wall_offset_ns = tacho_wall_offset_ns ();
  if (!tacho_worker_process_check_program (error) || !begin_capture (self, fd, error))
    return FALSE;
  if (g_str_equal (tacho_sampler_get_info (self->sampler)->sampler, "bpf"))
    tacho_pipeline_warm_up (self->pipeline, target->pids, target->n_pids,
                            target->kind == TACHO_TARGET_PIDS);
  else
    tacho_pipeline_seek_arguments (self->pipeline);
  start_ns = tacho_monotonic_ns ();
  if (!tacho_sampler_start (self->sampler, error))
    return FALSE;
  tacho_writer_mark (tacho_pipeline_get_writer (self->pipeline), start_ns);
  for (guint i = 0; i < target->n_pids; i++)
    tacho_pipeline_adopt (self->pipeline, target->pids[i], start_ns,
                          target->kind == TACHO_TARGET_PIDS);
  self->thread = g_thread_try_new ("tacho-pipeline", run_thread, self, error);
  return self->thread != NULL;
}

static gboolean
ask (TachoRecording *self, Request request, int fd, GError **error)
{
  g_autoptr (GMutexLocker) turn = g_mutex_locker_new (&self->request_lock);
  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&self->lock);
  GError *cause = NULL;

  self->request = request;
  self->request_fd = fd;
  eventfd_write (self->wake_fd, 1);
  while (self->request != REQUEST_NONE && !self->is_done && self->thread != NULL)
    g_cond_wait (&self->changed, &self->lock);

  /* Once it has ended, all is flushed and there is nothing to rotate. */
  if (self->request == REQUEST_NONE)
    cause = g_steal_pointer (&self->request_error);
  else if (request == REQUEST_ROTATE)
    tacho_fail (&cause, TACHO_ERROR_FAILED, "the recording has ended");
  self->request = REQUEST_NONE;
  if (cause != NULL)
    g_propagate_error (error, cause);
  return cause == NULL;
}

gboolean
tacho_recording_flush (TachoRecording *self, GError **error)
{
  return ask (self, REQUEST_FLUSH, -1, error);
}

gboolean
tacho_recording_rotate (TachoRecording *self, int fd, GError **error)
{
  return ask (self, REQUEST_ROTATE, fd, error);
}

void
tacho_recording_stop (TachoRecording *self)
{
  tacho_recording_stop_early (self, NULL);
}

void
tacho_recording_stop_early (TachoRecording *self, const char *reason)
{
  g_mutex_lock (&self->lock);
  if (!self->should_stop)
    self->early_reason = reason;
  self->should_stop = TRUE;
  g_mutex_unlock (&self->lock);
  eventfd_write (self->wake_fd, 1);
}

int
tacho_recording_get_done_fd (TachoRecording *self)
{
  return self->done_fd;
}

gboolean
tacho_recording_wait (TachoRecording *self, GError **error)
{
  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&self->lock);

  while (!self->is_done && self->thread != NULL)
    g_cond_wait (&self->changed, &self->lock);
  if (self->write_error != NULL)
    g_propagate_error (error, g_error_copy (self->write_error));
  return self->write_error == NULL;
}

TachoCounters
tacho_recording_get_counters (TachoRecording *self)
{
  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&self->lock);

  return self->counters;
}

GError *
tacho_recording_dup_write_error (TachoRecording *self)
{
  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&self->lock);

  return self->write_error != NULL ? g_error_copy (self->write_error) : NULL;
}

GVariant *
tacho_recording_dup_notes (TachoRecording *self)
{
  TachoWriter *writer = tacho_pipeline_get_writer (self->pipeline);

  return writer != NULL ? tacho_writer_dup_notes (writer) : NULL;
}

const TachoSamplerInfo *
tacho_recording_get_sampler_info (TachoRecording *self)
{
  return tacho_sampler_get_info (self->sampler);
}
