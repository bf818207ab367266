/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "report/views/dump.h"

#include "base/clock.h"
#include "base/text.h"
#include "base/timestamp.h"
#include "capture/task.h"
#include "capture/unit.h"
#include "report/frames.h"
#include "report/output/json.h"
#include "report/quality.h"

typedef struct
{
  TachoDict *dict;
  TachoFilter *filter;
  TachoFrames *frames;
  GString *out;
  gboolean json;
  gboolean has_clock;
  GPtrArray *frame_texts; /* by id, each made once */
  GPtrArray *task_texts;
  gint64 second;
  char *second_text;
} Dump;

typedef void Describe (const Dump *dump, guint32 id, GString *out);

static const char *const type_names[TACHO_N_EVENT_TYPES] = {
  [TACHO_EVENT_SAMPLE] = "sample", [TACHO_EVENT_MMAP] = "mmap", [TACHO_EVENT_COMM] = "comm",
  [TACHO_EVENT_FORK] = "fork",     [TACHO_EVENT_EXIT] = "exit", [TACHO_EVENT_LOST] = "lost",
  [TACHO_EVENT_WAIT] = "wait",     [TACHO_EVENT_WAKE] = "wake",
};

static const char *
recall (const Dump *dump, GPtrArray *texts, guint32 id, Describe *describe)
{
  if (id >= texts->len)
    g_ptr_array_set_size (texts, (int) id + 1);
  if (texts->pdata[id] == NULL)
    {
      GString *text = g_string_new (NULL);

      describe (dump, id, text);
      texts->pdata[id] = g_string_free (text, FALSE);
    }
  return texts->pdata[id];
}

static void
add_file (const Dump *dump, TachoJson *json, TachoId id)
{
  const TachoFile *file = tacho_dict_file (dump->dict, id);

  tacho_json_name (json, "file", tacho_dict_string (dump->dict, file->path));
  tacho_json_name (json, "build_id", tacho_dict_string (dump->dict, file->build_id));
}

static void
describe_frame_json (const Dump *dump, guint32 id, GString *out)
{
  const TachoStackFrame *frame = tacho_frames_get (dump->frames, id);
  const TachoLocation *location = tacho_dict_location (dump->dict, frame->location);
  TachoJson json = { .out = out };

  tacho_json_open (&json, NULL, '{');
  tacho_json_string (&json, "function",
                     tacho_frames_get_function (dump->frames, frame->function)->name);
  add_file (dump, &json, location->file);
  tacho_json_address (&json, "address", location->elf_addr);
  tacho_json_name (&json, "source", frame->source);
  tacho_json_uint (&json, "line", frame->line);
  tacho_json_bool (&json, "inlined", frame->marks & TACHO_MARK_INLINED);
  tacho_json_bool (&json, "kernel", frame->marks & TACHO_MARK_KERNEL);
  tacho_json_bool (&json, "jit", frame->marks & TACHO_MARK_JIT);
  tacho_json_string (&json, "language", tacho_code_get_language (location->code));
  tacho_json_string (&json, "unknown",
                     location->unknown ? tacho_unknown_describe (location->unknown)->key : NULL);
  tacho_json_close (&json, '}');
}

static void
describe_frame_text (const Dump *dump, guint32 id, GString *out)
{
  const TachoStackFrame *frame = tacho_frames_get (dump->frames, id);
  const TachoFunction *function = tacho_frames_get_function (dump->frames, frame->function);
  const TachoLocation *location = tacho_dict_location (dump->dict, frame->location);
  g_autoptr (GString) raw = g_string_new (function->name);

  g_string_append (raw, tacho_marks_get_suffix (frame->marks));
  if (*frame->source != '\0')
    g_string_append_printf (raw, " at %s:%u", frame->source, frame->line);
  if (location->elf_addr != 0)
    g_string_append_printf (raw, " (%s+0x%" G_GINT64_MODIFIER "x)", function->path,
                            location->elf_addr);
  else if (*function->path != '\0' && !g_str_equal (function->path, frame->source))
    g_string_append_printf (raw, " (%s)", function->path);
  if (location->unknown != TACHO_UNKNOWN_NONE)
    g_string_append_printf (raw, " [%s]", tacho_unknown_describe (location->unknown)->key);
  g_string_append (out, "\n    ");
  tacho_append_text (out, raw->str, NULL);
}

static void
describe_task_json (const Dump *dump, guint32 id, GString *out)
{
  const TachoTask *task = tacho_dict_task (dump->dict, id);
  const char *cgroup = tacho_dict_string (dump->dict, task->cgroup);
  g_autofree char *unit = tacho_cgroup_get_unit (cgroup);
  g_autofree char *container = tacho_cgroup_get_container (cgroup);
  g_autofree char *pod = tacho_task_dup_pod (dump->dict, task);
  g_autofree char *user = tacho_task_dup_user (dump->dict, task);
  TachoJson json = { .out = out };

  tacho_json_int (&json, "pid", task->pid);
  tacho_json_int (&json, "tid", task->tid);
  tacho_json_string (&json, "comm", tacho_dict_string (dump->dict, task->comm));
  tacho_json_string (&json, "process", tacho_dict_string (dump->dict, task->process));
  tacho_json_name (&json, "cgroup", cgroup);
  tacho_json_name (&json, "unit", unit);
  tacho_json_name (&json, "container", container);
  tacho_json_name (&json, "container_name", tacho_dict_string (dump->dict, task->container_name));
  tacho_json_name (&json, "pod", pod);
  tacho_json_name (&json, "command", tacho_dict_string (dump->dict, task->command));
  tacho_json_name (&json, "user", user);
  if (user != NULL)
    tacho_json_uint (&json, "uid", tacho_task_get_uid (task));
  else
    tacho_json_string (&json, "uid", NULL);
  tacho_json_name (&json, "host", tacho_dict_string (dump->dict, task->host));
}

static void
describe_task_text (const Dump *dump, guint32 id, GString *out)
{
  const TachoTask *task = tacho_dict_task (dump->dict, id);

  g_string_append_c (out, ' ');
  tacho_append_text (out, tacho_dict_string (dump->dict, task->comm), NULL);
  g_string_append_printf (out, " %d/%d", task->pid, task->tid);
}

static void
add_frames (Dump *dump, TachoId stack)
{
  guint depth;
  const guint32 *frames = tacho_frames_of_stack (
      dump->frames, tacho_filter_show_stack (dump->filter, stack), TACHO_END_ENTRY, &depth);

  while (depth-- > 0)
    {
      g_string_append (dump->out, recall (dump, dump->frame_texts, frames[depth],
                                          dump->json ? describe_frame_json : describe_frame_text));
      if (dump->json && depth > 0)
        g_string_append_c (dump->out, ',');
    }
}

static void
add_stack_json (Dump *dump, TachoJson *json, TachoId stack, TachoEnd end)
{
  tacho_json_string (json, "end", tacho_end_describe (end)->key);
  tacho_json_bool (json, "truncated", tacho_end_is_truncated (end));
  tacho_json_open (json, "stack", '[');
  add_frames (dump, stack);
  tacho_json_close (json, ']');
}

static void
add_sample_json (Dump *dump, TachoJson *json, const TachoEvent *event)
{
  const TachoWaker *waker = &event->sample.waker;

  if (event->type == TACHO_EVENT_SAMPLE)
    tacho_json_string (json, "event", tacho_dict_string (dump->dict, event->sample.kind));
  else
    {
      tacho_json_string (json, "state", tacho_state_describe (event->sample.state)->key);
      tacho_json_int (json, "start_ns", tacho_event_get_span (event).first_ns);
    }
  tacho_json_uint (json, "weight", event->sample.weight);
  tacho_json_uint (json, "count", event->sample.count);
  add_stack_json (dump, json, event->sample.stack, event->sample.end);
  if (event->type != TACHO_EVENT_WAKE)
    return;
  tacho_json_open (json, "waker", '{');
  tacho_json_raw (json, NULL, recall (dump, dump->task_texts, waker->task, describe_task_json));
  add_stack_json (dump, json, waker->stack, waker->end);
  tacho_json_close (json, '}');
}

static void
write_json (Dump *dump, const TachoEvent *event)
{
  TachoJson json = { .out = dump->out };

  tacho_json_open (&json, NULL, '{');
  tacho_json_string (&json, "type", type_names[event->type]);
  tacho_json_int (&json, "time_ns", event->time_ns);
  tacho_json_uint (&json, "cpu", event->cpu);
  if (event->type != TACHO_EVENT_LOST)
    tacho_json_raw (&json, NULL, recall (dump, dump->task_texts, event->task, describe_task_json));
  switch (event->type)
    {
    case TACHO_EVENT_SAMPLE:
    case TACHO_EVENT_WAIT:
    case TACHO_EVENT_WAKE:
      add_sample_json (dump, &json, event);
      break;
    case TACHO_EVENT_MMAP:
      tacho_json_address (&json, "address", event->mmap.runtime_addr);
      tacho_json_uint (&json, "size", event->mmap.size);
      tacho_json_uint (&json, "offset", event->mmap.file_offset);
      add_file (dump, &json, event->mmap.file);
      break;
    case TACHO_EVENT_COMM:
      tacho_json_bool (&json, "exec", event->comm.exec);
      break;
    case TACHO_EVENT_FORK:
      tacho_json_int (&json, "parent_pid", event->fork.parent_pid);
      tacho_json_int (&json, "parent_tid", event->fork.parent_tid);
      break;
    case TACHO_EVENT_LOST:
      tacho_json_string (&json, "reason", tacho_loss_describe (event->lost.reason)->key);
      tacho_json_uint (&json, "count", event->lost.count);
      break;
    default:
      break;
    }
  tacho_json_finish (&json);
}

static void
append_time (Dump *dump, gint64 time_ns)
{
  gint64 fraction_ns = time_ns % TACHO_NS_PER_SECOND;
  gint64 second = time_ns / TACHO_NS_PER_SECOND - (fraction_ns < 0);
  int microseconds = (int) ((fraction_ns + TACHO_NS_PER_SECOND) % TACHO_NS_PER_SECOND / 1000);
  const int clock_length = (int) strlen ("2026-03-29 03:10:15");

  if (!dump->has_clock)
    {
      g_string_append_printf (dump->out, "%" G_GINT64_FORMAT ".%06d", second, microseconds);
      return;
    }
  if (dump->second_text == NULL || second != dump->second)
    {
      g_free (dump->second_text);
      dump->second_text = tacho_format_timestamp (time_ns);
      dump->second = second;
    }
  g_string_append_printf (dump->out, "%.*s.%06d%s", clock_length, dump->second_text, microseconds,
                          dump->second_text + clock_length);
}

static void
add_stack_text (Dump *dump, TachoId stack, TachoEnd end)
{
  add_frames (dump, stack);
  if (tacho_end_is_truncated (end))
    g_string_append_printf (dump->out, "\n    [truncated] %s", tacho_end_describe (end)->key);
}

static void
add_sample_text (Dump *dump, const TachoEvent *event)
{
  const TachoWaker *waker = &event->sample.waker;

  g_string_append_printf (dump->out, " %" G_GUINT64_FORMAT " ", event->sample.weight);
  tacho_append_text (dump->out,
                     event->type == TACHO_EVENT_SAMPLE
                         ? tacho_dict_string (dump->dict, event->sample.kind)
                         : tacho_state_describe (event->sample.state)->key,
                     NULL);
  add_stack_text (dump, event->sample.stack, event->sample.end);
  if (event->type != TACHO_EVENT_WAKE)
    return;
  g_string_append_printf (dump->out, "\n  by%s",
                          recall (dump, dump->task_texts, waker->task, describe_task_text));
  add_stack_text (dump, waker->stack, waker->end);
}

static void
write_text (Dump *dump, const TachoEvent *event)
{
  GString *out = dump->out;

  append_time (dump, event->time_ns);
  g_string_append_printf (out, " [%03u] %-6s", event->cpu, type_names[event->type]);
  if (event->type != TACHO_EVENT_LOST)
    g_string_append (out, recall (dump, dump->task_texts, event->task, describe_task_text));
  switch (event->type)
    {
    case TACHO_EVENT_SAMPLE:
    case TACHO_EVENT_WAIT:
    case TACHO_EVENT_WAKE:
      add_sample_text (dump, event);
      break;
    case TACHO_EVENT_MMAP:
      g_string_append_printf (out,
                              " 0x%" G_GINT64_MODIFIER "x-0x%" G_GINT64_MODIFIER
                              "x offset 0x%" G_GINT64_MODIFIER "x ",
                              event->mmap.runtime_addr, event->mmap.runtime_addr + event->mmap.size,
                              event->mmap.file_offset);
      tacho_append_text (
          out, tacho_dict_string (dump->dict, tacho_dict_file (dump->dict, event->mmap.file)->path),
          NULL);
      break;
    case TACHO_EVENT_COMM:
      g_string_append (out, event->comm.exec ? " exec" : "");
      break;
    case TACHO_EVENT_FORK:
      g_string_append_printf (out, " from %d/%d", event->fork.parent_pid, event->fork.parent_tid);
      break;
    case TACHO_EVENT_LOST:
      g_string_append_printf (out, " %" G_GUINT64_FORMAT " %s", event->lost.count,
                              tacho_loss_describe (event->lost.reason)->key);
      break;
    default:
      break;
    }
  g_string_append_c (out, '\n');
}

void
tacho_write_dump (TachoMerge *merge, TachoFilter *filter, gboolean json, TachoOutput *out)
{
  const TachoFilterSpec *spec = tacho_filter_get_spec (filter);
  g_autoptr (TachoFrames) frames =
      tacho_frames_new (tacho_merge_get_dict (merge), spec->hide_inlined);
  g_autoptr (GPtrArray) frame_texts = g_ptr_array_new_with_free_func (g_free);
  g_autoptr (GPtrArray) task_texts = g_ptr_array_new_with_free_func (g_free);
  Dump dump = {
    .dict = tacho_merge_get_dict (merge),
    .filter = filter,
    .frames = frames,
    .out = tacho_output_get_buffer (out),
    .json = json,
    .has_clock = tacho_quality_has_clock (merge),
    .frame_texts = frame_texts,
    .task_texts = task_texts,
  };
  const TachoEvent *event;

  tacho_merge_seek (merge, spec->range);
  while (tacho_output_drain (out) && (event = tacho_merge_next (merge)) != NULL)
    if (event->type < TACHO_N_EVENT_TYPES && tacho_filter_accepts (event, filter))
      (json ? write_json : write_text) (&dump, event);
  g_free (dump.second_text);
}
