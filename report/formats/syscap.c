/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Sysprof's capture format. Names travel in its JIT map, so Sysprof needs none of the programs. */
#include "base/clock.h"
#include "base/error.h"
#include "base/io.h"
#include "base/map.h"
#include "base/text.h"
#include "config.h"
#include "report/formats/counts.h"
#include "report/formats/formats.h"
#include "report/quality.h"
#include "report/threads.h"
#include "report/warnings.h"

#ifdef HAVE_SYSPROF

#include <errno.h>
#include <linux/perf_event.h>
#include <sysprof-capture.h>
#include <unistd.h>

/* Sysprof's call graph drops a sample of more than 1,024 addresses (MAX_STACK_DEPTH in
 * sysprof-callgraph.c). The first of ours only says that the others are in user space. */
#define MAX_ADDRESSES 1024

/* A record's length has 16 bits. */
#define MAX_NAME_LENGTH 2000

/* The format has no weights, so a heavy sample becomes several records. There are no more records
 * than samples, unless that is too few for true shares. */
#define MAX_SAMPLES 50000000
#define ENOUGH_RECORDS 50000

/* Above every real pid. */
#define FIRST_SPARE_PID (1 << 22)

/* Sysprof takes a time of 0 for none. */
#define START_NS TACHO_NS_PER_SECOND

typedef struct
{
  TachoProfile *profile;
  SysprofCaptureWriter *writer;
  SysprofCaptureAddress *addresses; /* by function; 0 until it is named */
  gint32 *pids;                     /* by task */
  guint64 unit;                     /* the weight of a record */
  TachoMap remainders; /* from a task and a stack to one more than its part of the next record */
} Syscap;

/* Sysprof knows one name for a pid, so after an exec or a reuse the less busy get a spare one. */
static gboolean
add_processes (Syscap *self)
{
  const TachoDict *dict = self->profile->dict;
  g_autoptr (GArray) tasks = tacho_rank_tasks (self->profile);
  g_auto (TachoMap) by_name = { 0 };
  g_auto (TachoMap) taken = { 0 };
  gint32 spare = FIRST_SPARE_PID;

  for (guint i = 0; i < tasks->len; i++)
    {
      TachoId id = g_array_index (tasks, TachoId, i);
      const TachoTask *task = tacho_dict_task (dict, id);
      guint64 key = tacho_map_key (task->pid, task->process != 0 ? task->process : task->comm);
      gboolean usable = task->pid > 0 && task->pid < FIRST_SPARE_PID;
      g_autofree char *name = NULL;

      self->pids[id] = (gint32) tacho_map_get (&by_name, key);
      if (self->pids[id] != 0)
        continue;
      self->pids[id] = usable && !tacho_map_get (&taken, task->pid) ? task->pid : spare++;
      tacho_map_set (&by_name, key, self->pids[id]);
      tacho_map_set (&taken, self->pids[id], TRUE);
      name = tacho_text (tacho_task_get_process_name (dict, id));
      if (g_utf8_strlen (name, -1) > MAX_NAME_LENGTH)
        *g_utf8_offset_to_pointer (name, MAX_NAME_LENGTH) = '\0';
      if (!sysprof_capture_writer_add_process (self->writer, START_NS, -1, self->pids[id], name))
        return FALSE;
    }
  return TRUE;
}

static SysprofCaptureAddress
address_of (Syscap *self, guint32 frame)
{
  guint32 id = tacho_frames_get (self->profile->frames, frame)->function;

  if (self->addresses[id] == 0)
    {
      const TachoFunction *function = tacho_frames_get_function (self->profile->frames, id);
      g_autofree char *text = tacho_text (function->name);
      g_autofree char *name = NULL;

      if (g_utf8_strlen (text, -1) > MAX_NAME_LENGTH)
        *g_utf8_offset_to_pointer (text, MAX_NAME_LENGTH) = '\0';
      name = g_strconcat (text, tacho_marks_get_suffix (function->marks), NULL);
      self->addresses[id] = sysprof_capture_writer_add_jitmap (self->writer, name);
    }
  return self->addresses[id];
}

static gint64
time_of (const TachoProfile *profile, gint64 time_ns)
{
  return START_NS +
         MIN (tacho_span_length ((TachoSpan){ profile->extent.first_ns, time_ns }), G_MAXINT64 / 2);
}

/* What is left of a sample's weight goes to the next with its stack. Each stack starts at a random
 * point, or all that are lighter than one record would vanish together. */
static guint64
count_records (Syscap *self, const TachoEvent *event)
{
  const guint32 whole = 1 << 30;
  guint64 key = tacho_map_key (event->task, event->sample.stack);
  guint64 rest = event->sample.weight % self->unit;
  guint32 part;

  if (rest == 0)
    return event->sample.weight / self->unit;
  part = tacho_map_get (&self->remainders, key);
  part = part != 0 ? part - 1 : tacho_hash (key) % whole;
  part += (guint32) ((double) rest / (double) self->unit * whole);
  tacho_map_set (&self->remainders, key, part % whole + 1);
  return event->sample.weight / self->unit + part / whole;
}

/* The records of a wait are spread over the time that it covers. */
static gint64
place_record (const TachoEvent *event, guint64 index, guint64 count)
{
  if (event->type != TACHO_EVENT_WAIT)
    return event->time_ns;
  return tacho_event_get_span (event).first_ns + (gint64) (event->sample.weight / count * index);
}

static gboolean
add_warnings (Syscap *self)
{
  g_autoptr (GPtrArray) warnings = tacho_warnings_collect (self->profile);

  for (guint i = 0; i < warnings->len; i++)
    {
      g_autofree char *text = tacho_text (((TachoNote *) warnings->pdata[i])->text);

      if (!sysprof_capture_writer_add_log (self->writer, START_NS, -1, -1, G_LOG_LEVEL_WARNING,
                                           "tacho", text))
        return FALSE;
    }
  return TRUE;
}

static gboolean
add_samples (Syscap *self)
{
  g_autofree SysprofCaptureAddress *stack = g_new (SysprofCaptureAddress, MAX_ADDRESSES);
  const TachoEvent *event;

  stack[0] = PERF_CONTEXT_USER;
  tacho_profile_rewind (self->profile);
  while ((event = tacho_profile_next_sample (self->profile)) != NULL)
    {
      guint depth, length = 1;
      const guint32 *frames = tacho_frames_of_stack (self->profile->frames, event->sample.stack,
                                                     event->sample.end, &depth);

      while (depth > 0 && length < MAX_ADDRESSES)
        stack[length++] = address_of (self, frames[--depth]);
      if (depth > 0)
        stack[length - 1] = address_of (self, TACHO_TRUNCATED);
      for (guint64 i = 0, count = count_records (self, event); i < count; i++)
        if (!sysprof_capture_writer_add_sample (
                self->writer, time_of (self->profile, place_record (event, i, count)),
                (int) event->cpu, self->pids[event->task],
                tacho_dict_task (self->profile->dict, event->task)->tid, stack, length))
          return FALSE;
    }
  return TRUE;
}

/* Here and in the JIT map the library states the time of writing, which would stretch the
 * timeline. */
static void
correct_header (SysprofCaptureFileHeader *header, const TachoProfile *profile)
{
  g_autoptr (GDateTime) start =
      g_date_time_new_from_unix_utc (profile->extent.first_ns / TACHO_NS_PER_SECOND);

  header->time = START_NS;
  header->end_time = time_of (profile, profile->extent.last_ns) + 1;
  if (start != NULL && tacho_quality_has_clock (profile->merge))
    {
      g_autofree char *text = g_date_time_format_iso8601 (start);

      g_strlcpy (header->capture_time, text, sizeof header->capture_time);
    }
}

static gboolean
copy_out (int fd, const TachoProfile *profile, TachoOutput *out, GError **error)
{
  g_autoptr (GMappedFile) file = g_mapped_file_new_from_fd (fd, FALSE, error);
  SysprofCaptureFileHeader header;
  SysprofCaptureFrame frame;
  const char *bytes;

  if (file == NULL)
    return FALSE;
  bytes = g_mapped_file_get_contents (file);
  memcpy (&header, bytes, sizeof header);
  correct_header (&header, profile);
  tacho_output_write (out, &header, sizeof header);
  for (gsize at = sizeof header; at < g_mapped_file_get_length (file); at += frame.len)
    {
      memcpy (&frame, bytes + at, sizeof frame);
      if (frame.type == SYSPROF_CAPTURE_FRAME_JITMAP)
        {
          frame.time = START_NS;
          frame.pid = -1;
        }
      tacho_output_write (out, &frame, sizeof frame);
      tacho_output_write (out, bytes + at + sizeof frame, frame.len - sizeof frame);
    }
  return TRUE;
}

gboolean
tacho_write_syscap (TachoProfile *profile, TachoOutput *out, GError **error)
{
  g_autofree SysprofCaptureAddress *addresses =
      g_new0 (SysprofCaptureAddress, tacho_frames_count_functions (profile->frames));
  g_autofree gint32 *pids = g_new0 (gint32, tacho_dict_count (profile->dict, TACHO_TABLE_TASKS));
  guint64 finest = profile->total.weight / MAX (profile->total.count, ENOUGH_RECORDS);
  guint64 unit = tacho_count_unit (profile);
  Syscap self = { profile, NULL, addresses, pids, MAX (unit, finest), { 0 } };
  tacho_autofd int fd = -1;
  gboolean written;

  if (profile->total.count > MAX_SAMPLES)
    return tacho_fail (error, TACHO_ERROR_LIMIT,
                       "syscap takes at most %d samples, and there are %" G_GUINT64_FORMAT
                       "; choose fewer with a filter, or use pprof",
                       MAX_SAMPLES, profile->total.count);
  /* The library seeks, and the output may be a pipe. */
  if ((fd = tacho_open_scratch (error)) < 0)
    return FALSE;
  self.writer = sysprof_capture_writer_new_from_fd (tacho_dup (fd), 0);
  written = self.writer != NULL && add_processes (&self) && add_warnings (&self) &&
            add_samples (&self) && sysprof_capture_writer_flush (self.writer);
  if (!written)
    tacho_fail_errno (error, errno, "cannot write a temporary file in %s", g_get_tmp_dir ());
  tacho_map_clear (&self.remainders);
  g_clear_pointer (&self.writer, sysprof_capture_writer_unref);
  return written && copy_out (fd, profile, out, error);
}

#else

gboolean
tacho_write_syscap (TachoProfile *profile, TachoOutput *out, GError **error)
{
  return tacho_fail (error, TACHO_ERROR_UNSUPPORTED,
                     "this tacho was built without the syscap format; install libsysprof-capture "
                     "and build it with -Dsyscap=enabled");
}

#endif
