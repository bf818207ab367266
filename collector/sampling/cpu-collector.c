/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "collector/sampling/cpu-collector.h"
#include "base/clock.h"
#include "base/error.h"
#include "base/io.h"
#include "collector/sampling/record-queue.h"
#include "collector/sampling/ring-losses.h"

#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <sys/eventfd.h>
#include <sys/resource.h>
#include <unistd.h>

#define URGENT_NICE (-10)
#define PROMPT_NS (50 * TACHO_NS_PER_MS) /* a new process is best looked at while it lives */
#define BATCH_QUEUE_SHARE 8 /* a queue asks for a batch when one part in this many is used */

typedef struct
{
  int fd;
  TachoRing *ring;
  TachoRing *queue;
  gboolean is_bpf;
  TachoLoss loss; /* what a record missing from this stream counts as */
  TachoRingLosses ring_losses;
} Stream;

struct TachoCpuCollector
{
  const TachoCollectorOptions *options;
  guint cpu;
  guint64 period_ns; /* 0 unless the event is a timer */
  pthread_t thread;
  gboolean started;

  pthread_mutex_t lock; /* for reading the rings, writing the queues, and all below */
  Stream streams[TACHO_N_STREAMS];
  guint64 losses[TACHO_N_LOSSES];
  gboolean after_exec;
  gboolean wants_batch;
  gint64 due_ns; /* when a batch should take the process records that wait, or 0 */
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
  pthread_mutex_init (&self->lock, NULL);
  if (!open_stream (self, TACHO_STREAM_PROCESS, error) ||
      !open_stream (self, TACHO_STREAM_SAMPLES, error))
    g_clear_pointer (&self, tacho_cpu_collector_free);
  return self;
}

void
tacho_cpu_collector_free (TachoCpuCollector *self)
{
  if (self == NULL)
    return;
  if (self->started)
    pthread_join (self->thread, NULL);
  for (guint i = 0; i < TACHO_N_STREAMS; i++)
    {
      tacho_ring_free (self->streams[i].ring);
      tacho_ring_free (self->streams[i].queue);
      tacho_close (&self->streams[i].fd);
    }
  pthread_mutex_destroy (&self->lock);
  g_free (self);
}

static void
take_process_record (TachoCpuCollector *self, const TachoRecord *record)
{
  const TachoCollectorOptions *options = self->options;

  if (options->early != NULL && record->type != TACHO_RECORD_EXIT &&
      record->type != TACHO_RECORD_KSYMBOL)
    options->early (record, options->early_data);

  if (!options->always_on && self->due_ns == 0)
    self->due_ns = tacho_monotonic_ns () + PROMPT_NS;

  /* A setuid program has shed its events, and the owner should attach again without delay. */
  self->wants_batch |= self->after_exec && record->type == TACHO_RECORD_EXIT;
  self->after_exec = record->type == TACHO_RECORD_COMM && record->comm.exec;
}

static void
note_skipped_periods (TachoCpuCollector *self, guint64 weight)
{
  if (self->period_ns > 0 && weight > self->period_ns)
    self->streams[TACHO_STREAM_SAMPLES].ring_losses.skipped += weight / self->period_ns - 1;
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

static void
take_record (TachoCpuCollector *self, TachoStream which, const TachoRingRecord *raw)
{
  Stream *stream = &self->streams[which];
  TachoRecord record;
  guint64 event_id;
  TachoDecodeStatus status = decode (self, which, raw, &record, &event_id);

  if (status != TACHO_DECODE_OK)
    self->losses[TACHO_LOST_CORRUPT] += status == TACHO_DECODE_CORRUPT;
  else if (raw->type == PERF_RECORD_LOST)
    stream->ring_losses.reported += record.lost.count;
  else if (record.type == TACHO_RECORD_LOST)
    self->losses[record.lost.reason] += record.lost.count;
  else if (record.pid > 0 || record.type == TACHO_RECORD_KSYMBOL || /* not out of sight */
           (record.pid == 0 && record.type == TACHO_RECORD_SAMPLE && self->options->plan.has_idle))
    {
      record.cpu = self->cpu;
      if (which == TACHO_STREAM_PROCESS)
        take_process_record (self, &record);
      else if (record.type == TACHO_RECORD_SAMPLE)
        note_skipped_periods (self, record.sample.weight);
      if (!tacho_record_queue_push (stream->queue, &record, event_id))
        self->losses[stream->loss]++;
    }
}

static void
drain (TachoCpuCollector *self)
{
  for (TachoStream which = 0; which < TACHO_N_STREAMS; which++)
    {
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
            self->losses[TACHO_LOST_CORRUPT]++;
          tacho_ring_release (stream->ring);
        }
      tacho_ring_losses_note_drain (&stream->ring_losses, size);
      self->wants_batch |= tacho_ring_get_used (stream->queue) >
                           tacho_ring_get_size (stream->queue) / BATCH_QUEUE_SHARE;
    }
}

/* Returns how long the thread may sleep, for poll. */
static int
work (TachoCpuCollector *self)
{
  gboolean wants_batch;
  gint64 left_ns;

  pthread_mutex_lock (&self->lock);
  drain (self);
  left_ns = self->due_ns != 0 ? self->due_ns - tacho_monotonic_ns () : G_MAXINT64;
  wants_batch = self->wants_batch || left_ns <= 0;
  pthread_mutex_unlock (&self->lock);
  if (wants_batch)
    eventfd_write (self->options->batch_fd, 1);
  return wants_batch || left_ns == G_MAXINT64 ? -1 : (int) (left_ns / TACHO_NS_PER_MS) + 1;
}

static void *
run (void *data)
{
  TachoCpuCollector *self = data;
  struct pollfd fds[] = {
    { self->options->stop_fd, POLLIN, 0 },
    { self->streams[TACHO_STREAM_PROCESS].fd, POLLIN, 0 },
    { self->streams[TACHO_STREAM_SAMPLES].fd, POLLIN, 0 },
  };
  int timeout_ms = -1;
  char name[16];

  g_snprintf (name, sizeof name, "tacho-cpu%u", self->cpu);
  pthread_setname_np (pthread_self (), name);
  if (!self->options->always_on && getpriority (PRIO_PROCESS, 0) > URGENT_NICE)
    setpriority (PRIO_PROCESS, 0, URGENT_NICE); /* on Linux, this thread only */

  while (fds[0].revents == 0)
    if (poll (fds, G_N_ELEMENTS (fds), timeout_ms) >= 0)
      {
        timeout_ms = work (self);
        for (guint i = 1; i < G_N_ELEMENTS (fds); i++)
          if ((fds[i].revents & ~(POLLIN | POLLRDNORM)) != 0)
            fds[i].fd = -1; /* a hang-up would never clear */
      }
  return NULL;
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
tacho_cpu_collector_collect (TachoCpuCollector *self, guint64 losses[TACHO_N_LOSSES])
{
  pthread_mutex_lock (&self->lock);
  drain (self);
  self->wants_batch = FALSE;
  self->due_ns = 0;
  for (guint i = 0; i < TACHO_N_STREAMS; i++)
    {
      Stream *stream = &self->streams[i];

      if (stream->is_bpf)
        stream->ring_losses.reported = tacho_bpf_sampler_get_drops (self->options->bpf, self->cpu);
      self->losses[stream->loss] += tacho_ring_losses_take (&stream->ring_losses);
    }
  memcpy (losses, self->losses, sizeof self->losses);
  memset (self->losses, 0, sizeof self->losses);
  pthread_mutex_unlock (&self->lock);
}

void
tacho_cpu_collector_add_final_count (TachoCpuCollector *self, TachoStream stream, guint64 lost)
{
  pthread_mutex_lock (&self->lock);
  self->streams[stream].ring_losses.counted += lost;
  pthread_mutex_unlock (&self->lock);
}
