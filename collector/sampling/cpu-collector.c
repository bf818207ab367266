/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "collector/sampling/cpu-collector.h"
#include "base/clock.h"
#include "base/error.h"
#include "base/io.h"
#include "collector/sampling/record-queue.h"
#include "collector/sampling/ring-losses.h"
#include "collector/system/this-kernel.h"

#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <sys/eventfd.h>
#include <unistd.h>

typedef struct
{
  int fd;
  TachoRing *ring;
  TachoRing *queue;
  gboolean is_bpf;
  TachoLoss loss; /* what a record missing from this stream counts as */
  TachoRingLosses ring_losses;
  gsize unbatched_size; /* what has been read since this thread last had a part in a batch */
} Stream;

struct TachoCpuCollector
{
  const TachoCollectorOptions *options;
  guint cpu;
  guint64 period_ns; /* 0 unless the event is a timer */
  pthread_t thread;
  gboolean started;
  int wake_fd;
  gint is_asked; /* atomic, like the next */
  gint should_stop;

  Stream streams[TACHO_N_STREAMS];
  gint64 newest_ns; /* the time of the last sample */
  gboolean after_exec;
  gboolean wants_batch;

  GMutex lock; /* for these, and the streams' `ring_losses` */
  guint64 losses[TACHO_N_LOSSES];
};

/* The ring belongs to an event on tacho itself that is never enabled. An event on the target would
 * hang up when its task exits, or die with its CPU, while others still write to the ring. */
static gboolean
open_perf_ring (TachoCpuCollector *self, Stream *stream, const TachoStreamOptions *options,
                GError **error)
{
  struct perf_event_attr attr = tacho_perf_attr_dummy (&self->options->plan);

  attr.watermark = 1;
  attr.wakeup_watermark = (guint32) options->wakeup_size;
  stream->fd = tacho_perf_open (&attr, getpid (), (int) self->cpu, 0);
  if (stream->fd < 0)
    return tacho_perf_fail (error, errno, "any program", 2);
  stream->ring = tacho_ring_map_perf (stream->fd, options->ring_size, TRUE, NULL);
  return stream->ring != NULL ||
         tacho_fail (error, TACHO_ERROR_NO_SPACE,
                     "cannot lock %zu KiB of memory for a ring on CPU %u; raise 'ulimit -l' or "
                     "kernel.perf_event_mlock_kb, or end your other recordings",
                     options->ring_size / 1024, self->cpu);
}

static gboolean
open_bpf_ring (TachoCpuCollector *self, Stream *stream, gsize size, GError **error)
{
  stream->fd = tacho_bpf_sampler_add_ring (self->options->bpf, self->cpu, error);
  if (stream->fd >= 0)
    stream->ring = tacho_ring_map_bpf (stream->fd, size, self->options->max_sample_size, error);
  return stream->ring != NULL;
}

static gboolean
open_stream (TachoCpuCollector *self, TachoStream which, GError **error)
{
  const TachoStreamOptions *options = &self->options->streams[which];
  Stream *stream = &self->streams[which];

  stream->loss = which == TACHO_STREAM_SAMPLES ? TACHO_LOST_SAMPLES : TACHO_LOST_PROCESS_RECORDS;
  stream->is_bpf = which == TACHO_STREAM_SAMPLES && self->options->bpf != NULL;
  stream->ring_losses.ring_size = options->ring_size;
  stream->ring_losses.period_ns = which == TACHO_STREAM_SAMPLES ? (gint64) self->period_ns : 0;
  stream->queue = tacho_ring_new_queue (options->queue_size, error);
  if (stream->queue == NULL)
    return FALSE;
  return stream->is_bpf ? open_bpf_ring (self, stream, options->ring_size, error)
                        : open_perf_ring (self, stream, options, error);
}

TachoCpuCollector *
tacho_cpu_collector_new (const TachoCollectorOptions *options, guint cpu, GError **error)
{
  TachoCpuCollector *self = g_new0 (TachoCpuCollector, 1);

  self->options = options;
  self->cpu = cpu;
  if (options->plan.event->type == PERF_TYPE_SOFTWARE &&
      options->plan.event->config == PERF_COUNT_SW_CPU_CLOCK)
    self->period_ns = TACHO_NS_PER_SECOND / options->plan.frequency;
  self->streams[TACHO_STREAM_PROCESS].fd = self->streams[TACHO_STREAM_SAMPLES].fd = -1;
  g_mutex_init (&self->lock);
  self->wake_fd = eventfd (0, EFD_CLOEXEC | EFD_NONBLOCK);
  if ((self->wake_fd < 0 && !tacho_fail_errno (error, errno, "cannot create an eventfd")) ||
      !open_stream (self, TACHO_STREAM_PROCESS, error) ||
      !open_stream (self, TACHO_STREAM_SAMPLES, error))
    g_clear_pointer (&self, tacho_cpu_collector_free);
  return self;
}

void
tacho_cpu_collector_free (TachoCpuCollector *self)
{
  if (self == NULL)
    return;
  tacho_cpu_collector_stop (self);
  for (guint i = 0; i < TACHO_N_STREAMS; i++)
    {
      if (self->streams[i].queue != NULL)
        tacho_record_queue_discard (self->streams[i].queue);
      tacho_ring_free (self->streams[i].ring);
      tacho_ring_free (self->streams[i].queue);
      tacho_close (&self->streams[i].fd);
    }
  tacho_close (&self->wake_fd);
  g_mutex_clear (&self->lock);
  g_free (self);
}

static void
count (TachoCpuCollector *self, guint64 *counter, guint64 amount)
{
  g_mutex_lock (&self->lock);
  *counter += amount;
  g_mutex_unlock (&self->lock);
}

static void
take_process_record (TachoCpuCollector *self, const TachoRecord *record)
{
  if (!self->options->always_on)
    tacho_batch_clock_want_soon (self->options->clock);

  /* A setuid program has shed its events, and the owner should attach again without delay. */
  self->wants_batch |= self->after_exec && record->type == TACHO_RECORD_EXIT;
  self->after_exec = record->type == TACHO_RECORD_COMM && record->comm.exec;
}

static void
note_sample (TachoCpuCollector *self, const TachoRecord *record)
{
  TachoRingLosses *losses = &self->streams[TACHO_STREAM_SAMPLES].ring_losses;

  self->newest_ns = record->time_ns;
  self->wants_batch |= record->sample.is_new_program;
  if (self->period_ns > 0 && record->sample.weight > self->period_ns)
    count (self, &losses->skipped, record->sample.weight / self->period_ns - 1);
}

static TachoDecodeStatus
decode (TachoCpuCollector *self, TachoStream which, const TachoRingRecord *raw, TachoRecord *record,
        guint64 *event_id)
{
  if (self->streams[which].is_bpf)
    return tacho_bpf_sampler_decode (self->options->bpf, raw, record, event_id)
               ? TACHO_DECODE_OK
               : TACHO_DECODE_CORRUPT;

  /* From a thread that inherited an event before the BPF program was attached to it. */
  if (which == TACHO_STREAM_PROCESS && raw->type == PERF_RECORD_SAMPLE)
    return TACHO_DECODE_SKIP;

  /* The event that samples writes these into either ring, and adds no ids to them. */
  if (raw->type == PERF_RECORD_LOST || raw->type == PERF_RECORD_THROTTLE ||
      raw->type == PERF_RECORD_UNTHROTTLE)
    which = TACHO_STREAM_SAMPLES;
  return tacho_perf_decode (&self->options->streams[which].layout, raw, record, event_id);
}

/* As how many records one counts when it is lost. */
static guint64
count_periods (const TachoRecord *record)
{
  const TachoWaitRecord *wait = record->type == TACHO_RECORD_WAIT_PIECE ? &record->piece.wait
                                : record->type == TACHO_RECORD_SAMPLE   ? record->sample.wait
                                                                        : NULL;

  return wait != NULL ? (wait->blocked_ns + wait->runnable_ns) / MAX (wait->period_ns, 1) : 1;
}

static void
take_record (TachoCpuCollector *self, TachoStream which, const TachoRingRecord *raw)
{
  Stream *stream = &self->streams[which];
  TachoRecord record;
  guint64 event_id;
  TachoDecodeStatus status = decode (self, which, raw, &record, &event_id);

  if (status != TACHO_DECODE_OK)
    count (self, &self->losses[TACHO_LOST_CORRUPT], status == TACHO_DECODE_CORRUPT);
  else if (raw->type == PERF_RECORD_LOST)
    count (self, &stream->ring_losses.reported, record.lost.count);
  else if (record.type == TACHO_RECORD_LOST)
    count (self, &self->losses[record.lost.reason], record.lost.count);
  else if (record.pid > 0 || record.type == TACHO_RECORD_KSYMBOL || /* not out of sight */
           (record.pid == 0 && record.type == TACHO_RECORD_SAMPLE && self->options->plan.has_idle))
    {
      record.cpu = self->cpu;
      if (self->options->early != NULL)
        self->options->early (&record, self->options->early_data);
      if (which == TACHO_STREAM_PROCESS)
        take_process_record (self, &record);
      else if (record.type == TACHO_RECORD_SAMPLE)
        note_sample (self, &record);
      if (tacho_record_queue_push (stream->queue, &record, event_id))
        return;
      tacho_queued_clear (&(TachoQueued){ event_id, record });
      count (self, &self->losses[stream->loss], count_periods (&record));
    }
}

/* Returns whether so much has come that the pipeline should not wait for its timer. */
static gboolean
drain (TachoCpuCollector *self, TachoStream which)
{
  const TachoStreamOptions *options = &self->options->streams[which];
  Stream *stream = &self->streams[which];
  TachoRingRecord raw;
  TachoRingStatus status;
  gsize size = 0;

  tacho_ring_begin (stream->ring);
  while ((status = tacho_ring_next (stream->ring, &raw)) != TACHO_RING_END)
    {
      if (status == TACHO_RING_RECORD)
        {
          size += TACHO_RING_HEADER_SIZE + raw.size;
          take_record (self, which, &raw);
        }
      else
        count (self, &self->losses[TACHO_LOST_CORRUPT], 1);
      tacho_ring_release (stream->ring);
    }
  g_mutex_lock (&self->lock);
  stream->ring_losses.newest_ns = self->newest_ns;
  tacho_ring_losses_note_drain (&stream->ring_losses, size, tacho_monotonic_ns ());
  g_mutex_unlock (&self->lock);
  stream->unbatched_size += size;
  return stream->unbatched_size >= options->batch_size;
}

static void
work (TachoCpuCollector *self)
{
  gboolean was_asked = g_atomic_int_compare_and_exchange (&self->is_asked, TRUE, FALSE);
  gboolean is_full = drain (self, TACHO_STREAM_PROCESS);

  is_full |= drain (self, TACHO_STREAM_SAMPLES);
  if (was_asked || is_full)
    self->streams[TACHO_STREAM_PROCESS].unbatched_size =
        self->streams[TACHO_STREAM_SAMPLES].unbatched_size = 0;
  if (self->wants_batch || (is_full && !was_asked))
    tacho_batch_clock_want_now (self->options->clock);
  self->wants_batch = FALSE;
  if (was_asked)
    tacho_batch_clock_hand_in (self->options->clock);
}

static void *
run (void *data)
{
  TachoCpuCollector *self = data;
  struct pollfd fds[] = {
    { self->wake_fd, POLLIN, 0 },
    { self->streams[TACHO_STREAM_PROCESS].fd, POLLIN, 0 },
    { self->streams[TACHO_STREAM_SAMPLES].fd, POLLIN, 0 },
  };
  eventfd_t n_wakes;
  char name[16];

  g_snprintf (name, sizeof name, "tacho-cpu%u", self->cpu);
  pthread_setname_np (pthread_self (), name);
  if (!self->options->always_on)
    tacho_kernel_raise_priority ();
  tacho_booster_join (self->options->booster, self->streams[TACHO_STREAM_SAMPLES].ring,
                      self->options->streams[TACHO_STREAM_SAMPLES].wakeup_size * 5 / 4);

  for (gboolean is_last = FALSE; !is_last;)
    if (poll (fds, G_N_ELEMENTS (fds), -1) >= 0)
      {
        if (fds[0].revents != 0)
          eventfd_read (self->wake_fd, &n_wakes);
        is_last = g_atomic_int_get (&self->should_stop);
        work (self);
        for (guint i = 1; i < G_N_ELEMENTS (fds); i++)
          if ((fds[i].revents & ~(POLLIN | POLLRDNORM)) != 0)
            fds[i].fd = -1; /* a hang-up would never clear */
      }
  tacho_booster_leave (self->options->booster);
  return NULL;
}

void
tacho_cpu_collector_stop (TachoCpuCollector *self)
{
  if (!self->started)
    return;
  g_atomic_int_set (&self->should_stop, TRUE);
  eventfd_write (self->wake_fd, 1);
  pthread_join (self->thread, NULL);
  self->started = FALSE;
}

void
tacho_cpu_collector_ask (TachoCpuCollector *self)
{
  if (!self->started || (tacho_ring_get_unread (self->streams[TACHO_STREAM_PROCESS].ring) == 0 &&
                         tacho_ring_get_unread (self->streams[TACHO_STREAM_SAMPLES].ring) == 0))
    return;
  tacho_batch_clock_expect (self->options->clock);
  if (g_atomic_int_compare_and_exchange (&self->is_asked, FALSE, TRUE))
    eventfd_write (self->wake_fd, 1);
  else /* It has yet to begin on an earlier request. */
    tacho_batch_clock_hand_in (self->options->clock);
}

gboolean
tacho_cpu_collector_start (TachoCpuCollector *self, GError **error)
{
  sigset_t all, before;
  int errnum;

  sigfillset (&all);
  pthread_sigmask (SIG_BLOCK, &all, &before);
  errnum = pthread_create (&self->thread, NULL, run, self);
  pthread_sigmask (SIG_SETMASK, &before, NULL);
  self->started = errnum == 0;
  return self->started ||
         tacho_fail_errno (error, errnum, "cannot start a thread for CPU %u", self->cpu);
}

guint
tacho_cpu_collector_get_cpu (const TachoCpuCollector *self)
{
  return self->cpu;
}

gboolean
tacho_cpu_collector_is_mirrored (const TachoCpuCollector *self)
{
  return tacho_ring_is_mirrored (self->streams[TACHO_STREAM_SAMPLES].ring);
}

int
tacho_cpu_collector_get_output_fd (const TachoCpuCollector *self, TachoStream stream)
{
  return self->streams[stream].fd;
}

TachoRing *
tacho_cpu_collector_get_queue (TachoCpuCollector *self, TachoStream stream)
{
  return self->streams[stream].queue;
}

void
tacho_cpu_collector_take_losses (TachoCpuCollector *self, guint64 losses[TACHO_N_LOSSES])
{
  g_mutex_lock (&self->lock);
  for (guint i = 0; i < TACHO_N_STREAMS; i++)
    {
      Stream *stream = &self->streams[i];

      if (stream->is_bpf)
        stream->ring_losses.reported = tacho_bpf_sampler_get_drops (self->options->bpf, self->cpu);
      self->losses[stream->loss] += tacho_ring_losses_take (&stream->ring_losses);
    }
  memcpy (losses, self->losses, sizeof self->losses);
  memset (self->losses, 0, sizeof self->losses);
  g_mutex_unlock (&self->lock);
}

void
tacho_cpu_collector_add_final_count (TachoCpuCollector *self, TachoStream stream, guint64 lost)
{
  count (self, &self->streams[stream].ring_losses.counted, lost);
}
