/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The Firefox Profiler's processed format, whose tables are objects of equally long columns.
 * Version 60 is the first in which the threads share them; readers upgrade it as they load it. */
#include "base/clock.h"
#include "base/map.h"
#include "base/text.h"
#include "report/formats/counts.h"
#include "report/formats/formats.h"
#include "report/output/string-table.h"
#include "report/quality.h"
#include "report/threads.h"

#include <math.h>

#define NONE NAN /* written as null */
#define RESOURCE_LIBRARY 1

/* The reader knows only moments, so a wait is written as a sample for each period. Where that would
 * make more than about this many, each stands for several. */
#define MAX_WAIT_SAMPLES 500000

enum
{
  CATEGORY_OTHER,
  CATEGORY_USER,
  CATEGORY_KERNEL,
  CATEGORY_JIT,
  CATEGORY_LANGUAGE, /* and one more for each other, in the order of TachoCode */
};

static const char categories[] =
    "[{\"name\":\"Other\",\"color\":\"grey\",\"subcategories\":[\"Other\"]},"
    "{\"name\":\"User\",\"color\":\"yellow\",\"subcategories\":[\"Other\"]},"
    "{\"name\":\"Kernel\",\"color\":\"orange\",\"subcategories\":[\"Other\"]},"
    "{\"name\":\"JIT\",\"color\":\"green\",\"subcategories\":[\"Other\"]},"
    "{\"name\":\"Python\",\"color\":\"blue\",\"subcategories\":[\"Other\"]},"
    "{\"name\":\"PHP\",\"color\":\"purple\",\"subcategories\":[\"Other\"]},"
    "{\"name\":\"Java\",\"color\":\"lightblue\",\"subcategories\":[\"Other\"]},"
    "{\"name\":\"JavaScript\",\"color\":\"magenta\",\"subcategories\":[\"Other\"]},"
    "{\"name\":\"WebAssembly\",\"color\":\"brown\",\"subcategories\":[\"Other\"]}]";

typedef struct
{
  const TachoProfile *profile;
  TachoOutput *out;
  guint64 unit; /* the weight that the reader counts as one sample */
  TachoStringTable *strings;
  TachoStringTable *libraries; /* by path; the empty one is not written, and likewise next */
  TachoStringTable *sources;
  GArray *stacks;          /* of double: rows of a frame and a prefix */
  TachoMap stack_children; /* from a prefix and a frame; like the next, to one more than the row */
  TachoMap known_stacks;   /* from a stack of the dictionary, and whether it is truncated */
} Firefox;

static GArray *
new_table (void)
{
  return g_array_new (FALSE, FALSE, sizeof (double));
}

#define add_row(table, ...)                                                                        \
  g_array_append_vals (table, (double[]){ __VA_ARGS__ },                                           \
                       sizeof ((double[]){ __VA_ARGS__ }) / sizeof (double))

/* Writes the columns and the length of @rows, without the braces. */
static void
write_columns (const Firefox *self, const char *names, const GArray *rows)
{
  g_auto (GStrv) columns = g_strsplit (names, " ", -1);
  guint width = g_strv_length (columns);

  for (guint column = 0; column < width; column++)
    {
      tacho_output_printf (self->out, "\"%s\":[", columns[column]);
      for (guint at = column; at < rows->len; at += width)
        if (isnan (g_array_index (rows, double, at)))
          tacho_output_printf (self->out, "%snull", at > column ? "," : "");
        else
          tacho_output_printf (self->out, "%s%.15g", at > column ? "," : "",
                               g_array_index (rows, double, at));
      tacho_output_printf (self->out, "],");
    }
  tacho_output_printf (self->out, "\"length\":%u", rows->len / MAX (width, 1));
}

static void
write_table (const Firefox *self, const char *key, const char *names, const GArray *rows)
{
  tacho_output_printf (self->out, "\n\"%s\":{", key);
  write_columns (self, names, rows);
  tacho_output_printf (self->out, "},");
}

static void
write_text (const Firefox *self, const char *before, const char *text)
{
  tacho_output_printf (self->out, "%s", before);
  tacho_append_json_string (tacho_output_get_buffer (self->out), text);
}

static double
find_stack (Firefox *self, const TachoThreadSample *sample)
{
  guint64 key = tacho_map_key (sample->stack, tacho_end_is_truncated (sample->end));
  guint32 stack = tacho_map_get (&self->known_stacks, key);
  const guint32 *frames;
  guint32 unknown;
  guint depth;

  if (stack != 0)
    return stack - 1;
  frames = tacho_frames_of_stack (self->profile->frames, sample->stack, sample->end, &depth);
  /* The reader would leave a sample with no frame out of the total. */
  if (depth == 0)
    {
      unknown = tacho_frames_of_location (self->profile->frames, 0, &depth);
      frames = &unknown;
    }
  for (guint i = 0; i < depth; i++)
    {
      guint32 prefix = stack;

      stack = tacho_map_get (&self->stack_children, tacho_map_key (prefix, frames[i]));
      if (stack == 0)
        {
          add_row (self->stacks, frames[i] - 1, prefix != 0 ? (double) prefix - 1 : NONE);
          stack = self->stacks->len / 2;
          tacho_map_set (&self->stack_children, tacho_map_key (prefix, frames[i]), stack);
        }
    }
  tacho_map_set (&self->known_stacks, key, stack);
  return stack - 1;
}

/* The reader wants every tid once, but exec and reuse give one tid several names. */
static void
write_thread (Firefox *self, const TachoThread *thread, TachoMap *tid_uses)
{
  const TachoProfile *profile = self->profile;
  const TachoTask *task = tacho_dict_task (profile->dict, thread->task);
  guint32 uses = tacho_map_get (tid_uses, (guint32) task->tid);
  g_autoptr (GArray) samples = new_table ();
  g_autoptr (GArray) markers = new_table ();

  tacho_map_set (tid_uses, (guint32) task->tid, uses + 1);
  for (guint i = 0; i < thread->samples->len; i++)
    {
      const TachoThreadSample *sample = &g_array_index (thread->samples, TachoThreadSample, i);
      gint64 since_ns =
          tacho_span_length ((TachoSpan){ profile->extent.first_ns, sample->time_ns });

      add_row (samples, find_stack (self, sample), (double) since_ns / TACHO_NS_PER_MS,
               (double) sample->amount.weight / (double) self->unit);
      if (profile->is_time)
        add_row (samples, tacho_profile_get_state (profile, sample->stack) == TACHO_STATE_RUNNING
                              ? round ((double) sample->amount.weight / 1000)
                              : 0);
    }

  write_text (self, "{\"name\":", tacho_task_get_thread_name (profile->dict, thread->task));
  write_text (self, ",\"processName\":", tacho_task_get_process_name (profile->dict, thread->task));
  if (uses == 0)
    tacho_output_printf (self->out, ",\"pid\":\"%d\",\"tid\":%d,", task->pid, task->tid);
  else
    tacho_output_printf (self->out, ",\"pid\":\"%d.%u\",\"tid\":\"%d.%u\",", task->pid, uses,
                         task->tid, uses);
  write_table (self, "markers", "data name startTime endTime phase category", markers);
  tacho_output_printf (self->out,
                       "\"isMainThread\":%s,\"processType\":\"default\",\"processStartupTime\":0,"
                       "\"processShutdownTime\":null,\"registerTime\":0,\"unregisterTime\":null,"
                       "\"pausedRanges\":[],\"samples\":{\"weightType\":\"samples\",",
                       task->pid == task->tid ? "true" : "false");
  write_columns (self, profile->is_time ? "stack time weight threadCPUDelta" : "stack time weight",
                 samples);
  tacho_output_printf (self->out, "}}");
}

static guint
category_of (guint32 marks)
{
  if (marks & TACHO_MARK_TRUNCATED)
    return CATEGORY_OTHER;
  if (marks & TACHO_MARK_KERNEL)
    return CATEGORY_KERNEL;
  if (tacho_marks_get_language (marks) != NULL)
    return CATEGORY_LANGUAGE + tacho_marks_get_code (marks) - TACHO_CODE_PYTHON;
  return marks & TACHO_MARK_JIT ? CATEGORY_JIT : CATEGORY_USER;
}

/* Frames have no address, which keeps the reader from asking a symbol server for other names. */
static void
write_frames (const Firefox *self)
{
  const TachoFrames *frames = self->profile->frames;
  g_autoptr (GArray) rows = new_table ();
  guint inline_depth = 0;

  for (guint32 id = 1; id < tacho_frames_count (frames); id++)
    {
      const TachoStackFrame *frame = tacho_frames_get (frames, id);

      inline_depth = frame->marks & TACHO_MARK_INLINED ? inline_depth + 1 : 0;
      add_row (rows, frame->function - 1,
               tacho_function_is_wait (tacho_frames_get_function (frames, frame->function))
                   ? CATEGORY_OTHER
                   : category_of (frame->marks),
               0, inline_depth, frame->line != 0 ? (double) frame->line : NONE, NONE, -1, NONE, 0);
    }
  write_table (self, "frameTable",
               "func category subcategory inlineDepth line column address nativeSymbol "
               "innerWindowID",
               rows);
}

static void
write_functions (const Firefox *self)
{
  const TachoFrames *frames = self->profile->frames;
  g_autoptr (GArray) rows = new_table ();

  for (guint32 id = 1; id < tacho_frames_count_functions (frames); id++)
    {
      const TachoFunction *function = tacho_frames_get_function (frames, id);
      double name = tacho_string_table_add (self->strings, function->name);
      double library = tacho_string_table_add (self->libraries, function->path);
      double source = tacho_string_table_add (self->sources, function->source);

      add_row (rows, name, library - 1, source > 0 ? source - 1 : NONE, FALSE, FALSE, NONE, NONE);
    }
  write_table (self, "funcTable", "name resource source isJS relevantForJS lineNumber columnNumber",
               rows);
}

static void
write_files (const Firefox *self)
{
  g_autoptr (GArray) resources = new_table ();
  g_autoptr (GArray) sources = new_table ();

  for (guint i = 1; i < self->libraries->texts->len; i++)
    {
      g_autofree char *name = g_path_get_basename (self->libraries->texts->pdata[i]);
      double number = tacho_string_table_add (self->strings, name);

      add_row (resources, RESOURCE_LIBRARY, number, NONE, NONE);
    }
  for (guint i = 1; i < self->sources->texts->len; i++)
    {
      double number = tacho_string_table_add (self->strings, self->sources->texts->pdata[i]);

      add_row (sources, number, NONE);
    }
  write_table (self, "resourceTable", "type name lib host", resources);
  write_table (self, "sources", "filename id", sources);
}

static void
write_meta (const Firefox *self)
{
  const TachoProfile *profile = self->profile;
  g_autofree char *title = tacho_profile_dup_title (profile);
  double interval_ms = 1, start_ms = 0;

  if (profile->is_time && profile->total.weight > 0)
    interval_ms = (double) profile->total.weight / (double) profile->total.count / TACHO_NS_PER_MS;
  if (tacho_quality_has_clock (profile->merge))
    start_ms = (double) profile->extent.first_ns / TACHO_NS_PER_MS;
  write_text (self, "{\"meta\":{\"product\":", title);
  tacho_output_printf (
      self->out,
      ",\"version\":32,\"preprocessedProfileVersion\":60,\"importedFrom\":\"tacho\","
      "\"interval\":%g,\"startTime\":%.3f,\"processType\":0,\"stackwalk\":1,\"symbolicated\":true,"
      "\"symbolicationNotSupported\":true,\"usesOnlyOneStackType\":true,"
      "\"sourceCodeIsNotOnSearchfox\":true,\"markerSchema\":[],\"categories\":%s%s},\"libs\":[],",
      interval_ms, start_ms, categories,
      profile->is_time
          ? ",\"sampleUnits\":{\"time\":\"ms\",\"eventDelay\":\"ms\",\"threadCPUDelta\":\"µs\"}"
          : "");
}

static guint64
choose_step (const TachoProfile *profile)
{
  guint64 period_ns = MAX (profile->total.weight / MAX (profile->total.count, 1), 1);
  guint64 waited_ns = profile->total.weight - profile->states[TACHO_STATE_RUNNING].weight;

  return MAX (period_ns, waited_ns / MAX_WAIT_SAMPLES);
}

gboolean
tacho_write_firefox (TachoProfile *profile, TachoOutput *out, GError **error)
{
  guint64 unit = tacho_count_unit (profile);
  g_autoptr (GArray) threads = tacho_split_threads (profile, choose_step (profile));
  g_autoptr (TachoStringTable) strings = tacho_string_table_new ();
  g_autoptr (TachoStringTable) libraries = tacho_string_table_new ();
  g_autoptr (TachoStringTable) sources = tacho_string_table_new ();
  g_autoptr (GArray) stacks = new_table ();
  g_autoptr (GArray) symbols = new_table ();
  g_auto (TachoMap) tid_uses = { 0 };
  Firefox self = { profile, out, unit, strings, libraries, sources, stacks, { 0 }, { 0 } };

  write_meta (&self);
  tacho_output_printf (out, "\"threads\":[");
  for (guint i = 0; i < threads->len && tacho_output_drain (out); i++)
    {
      tacho_output_printf (out, "%s\n", i > 0 ? "," : "");
      write_thread (&self, &g_array_index (threads, TachoThread, i), &tid_uses);
    }
  tacho_map_clear (&self.stack_children);
  tacho_map_clear (&self.known_stacks);

  tacho_output_printf (out, "],\"shared\":{");
  write_table (&self, "stackTable", "frame prefix", stacks);
  write_table (&self, "nativeSymbols", "libIndex address name functionSize", symbols);
  write_frames (&self);
  write_functions (&self);
  write_files (&self);
  for (guint i = 0; i < strings->texts->len; i++)
    write_text (&self, i > 0 ? "," : "\n\"stringArray\":[", strings->texts->pdata[i]);
  tacho_output_printf (out, "]}}\n");
  return TRUE;
}
