/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Writes to standard output the capture that the lines of standard input describe, so that tests
 * know every figure. Fields stand between tabs and may hold C escapes; times are in milliseconds.
 *
 *   sample TIME PID TID PROCESS THREAD CGROUP END FRAME...
 *   wait TIME PID TID PROCESS THREAD CGROUP STATE FRAME...: it ends then, and lasts the weight
 *   waker TIME PID TID PROCESS THREAD CGROUP END FRAME...: of the last wait
 *   lost TIME COUNT
 *   gap
 *   meta KEY VALUE
 *   host NAME, event NAME, owner UID or weight TIME: for the samples that follow
 *   build ID or folder PATH: likewise, for their program
 *   count N: each of the samples that follow stands for so many
 *   command LINE, container NAME, pod NAME or user UID NAME: likewise; nothing after it for none
 *   parents PID NAME...: likewise, from the outermost
 *
 * Frames are written as in folded stacks. Native ones lie in /usr/bin/PROCESS, and in demo.c at
 * the line that is the length of their name. By default a sample weighs a millisecond. */
#include "base/clock.h"
#include "base/text.h"
#include "capture/writer.h"

#include <stdio.h>
#include <unistd.h>

#define START_NS (1700000000 * TACHO_NS_PER_SECOND)
#define BUILD_ID "0123456789abcdef0123456789abcdef01234567"

static TachoId host;
static TachoId kind;
static guint32 owner;
static gint64 weight_ms = 1;
static gint64 count = 1;
static const char *build_id = BUILD_ID;
static const char *folder = "/usr/bin";
static TachoEvent last_wait;
static TachoTask details;

static gint64
number (const char *text)
{
  return g_ascii_strtoll (text, NULL, 10);
}

static TachoId
add_location (TachoDict *dict, const char *process, TachoCode code, TachoId symbol)
{
  g_autofree char *program = g_strconcat (folder, "/", process, NULL);
  const char *paths[] = { program, "[kernel]", "[jit]" };
  TachoFile file = {
    .path = tacho_dict_add_string (dict, paths[code]),
    .build_id = tacho_dict_add_string (dict, code == TACHO_CODE_NATIVE ? build_id : ""),
  };
  TachoLocation location = {
    .elf_addr = code == TACHO_CODE_KERNEL ? 0 : 0x1000 + 16 * symbol,
    .variant = symbol,
    .file = tacho_dict_add_file (dict, &file),
    .code = code,
    .symbol = symbol,
  };

  return tacho_dict_add_location (dict, &location);
}

static TachoId
add_stack (TachoDict *dict, const char *process, char **frames)
{
  TachoId stack = 0, outer = 0;

  for (char **frame = frames; *frame != NULL; frame++)
    {
      TachoSymbol symbol = { .inlined_into = tacho_cut_suffix (*frame, "_[i]") ? outer : 0 };
      TachoCode code = tacho_cut_suffix (*frame, "_[k]")   ? TACHO_CODE_KERNEL
                       : tacho_cut_suffix (*frame, "_[j]") ? TACHO_CODE_JIT
                                                           : TACHO_CODE_NATIVE;

      symbol.function = tacho_dict_add_string (dict, *frame);
      if (code == TACHO_CODE_NATIVE)
        {
          symbol.source = tacho_dict_add_string (dict, "demo.c");
          symbol.line = strlen (*frame);
        }
      outer = tacho_dict_add_symbol (dict, &symbol);
      if (frame[1] == NULL || !g_str_has_suffix (frame[1], "_[i]"))
        stack = tacho_dict_add_stack (dict, stack, add_location (dict, process, code, outer));
    }
  return stack;
}

static void
fill_sample (TachoEvent *event, TachoDict *dict, char **fields)
{
  TachoTask task = {
    .pid = (gint32) number (fields[2]),
    .tid = (gint32) number (fields[3]),
    .process = tacho_dict_add_string (dict, fields[4]),
    .comm = tacho_dict_add_string (dict, fields[5]),
    .cgroup = tacho_dict_add_string (dict, fields[6]),
    .host = host,
    .owner = owner,
    .command = details.command,
    .user = details.user,
    .uid = details.uid,
    .parent = details.parent,
    .container_name = details.container_name,
    .pod_name = details.pod_name,
  };

  event->type = TACHO_EVENT_SAMPLE;
  event->task = tacho_dict_add_task (dict, &task);
  event->sample.stack = add_stack (dict, fields[4], fields + 8);
  event->sample.kind = kind != 0 ? kind : tacho_dict_add_string (dict, "cpu-clock");
  event->sample.weight = count * weight_ms * TACHO_NS_PER_MS;
  event->sample.count = count;
  event->sample.end = g_str_equal (fields[7], "whole") ? TACHO_END_ENTRY : TACHO_END_COPY_LIMIT;
}

static void
fill_wait (TachoEvent *event, TachoDict *dict, char **fields)
{
  fill_sample (event, dict, fields);
  event->type = TACHO_EVENT_WAIT;
  event->sample.kind = 0;
  event->sample.count = weight_ms;
  event->sample.end = TACHO_END_ENTRY;
  while (!g_str_equal (tacho_state_describe (event->sample.state)->key, fields[7]))
    event->sample.state++;
  last_wait = *event;
}

static void
fill_wake (TachoEvent *event, TachoDict *dict, char **fields)
{
  TachoEvent waker;

  fill_sample (&waker, dict, fields);
  *event = last_wait;
  event->type = TACHO_EVENT_WAKE;
  event->sample.waker = (TachoWaker){ waker.task, waker.sample.stack, waker.sample.end };
}

static TachoId
add_parents (TachoDict *dict, char **fields)
{
  TachoTask task = { .owner = owner, .host = host };

  for (; *fields != NULL; fields += 2)
    {
      task.pid = task.tid = (gint32) number (fields[0]);
      task.comm = task.process = tacho_dict_add_string (dict, fields[1]);
      task.parent = tacho_dict_add_task (dict, &task);
    }
  return task.parent;
}

/* Returns whether it was such a line. */
static gboolean
set_detail (TachoDict *dict, char **fields)
{
  if (g_str_equal (fields[0], "command"))
    details.command = tacho_dict_add_string (dict, fields[1]);
  else if (g_str_equal (fields[0], "container"))
    details.container_name = tacho_dict_add_string (dict, fields[1]);
  else if (g_str_equal (fields[0], "pod"))
    details.pod_name = tacho_dict_add_string (dict, fields[1]);
  else if (g_str_equal (fields[0], "parents"))
    details.parent = add_parents (dict, fields + 1);
  else if (g_str_equal (fields[0], "user"))
    {
      details.uid = fields[1] != NULL ? (guint32) number (fields[1]) : 0;
      details.user = fields[1] != NULL ? tacho_dict_add_string (dict, fields[2]) : 0;
    }
  else
    return FALSE;
  return TRUE;
}

static void
add_line (TachoWriter *writer, TachoDict *dict, const char *line)
{
  g_auto (GStrv) fields = g_strsplit (line, "\t", -1);
  TachoEvent event = { .type = TACHO_EVENT_LOST };

  if (g_str_equal (line, "gap"))
    {
      tacho_writer_mark_gap (writer);
      return;
    }
  if (g_str_equal (fields[0], "meta"))
    {
      tacho_writer_set_meta (writer, fields[1], fields[2]);
      return;
    }
  if (g_str_equal (fields[0], "owner"))
    {
      owner = (guint32) number (fields[1]);
      return;
    }
  if (g_str_equal (fields[0], "weight") || g_str_equal (fields[0], "count"))
    {
      *(g_str_equal (fields[0], "weight") ? &weight_ms : &count) = number (fields[1]);
      return;
    }
  if (g_str_equal (fields[0], "build") || g_str_equal (fields[0], "folder"))
    {
      *(g_str_equal (fields[0], "build") ? &build_id : &folder) = g_intern_string (fields[1]);
      return;
    }
  if (g_str_equal (fields[0], "host") || g_str_equal (fields[0], "event"))
    {
      *(g_str_equal (fields[0], "host") ? &host : &kind) = tacho_dict_add_string (dict, fields[1]);
      return;
    }
  for (char **field = fields; *field != NULL; field++)
    {
      g_autofree char *escaped = *field;

      *field = g_strcompress (escaped);
    }
  if (set_detail (dict, fields))
    return;
  event.time_ns = START_NS + number (fields[1]) * TACHO_NS_PER_MS;
  if (g_str_equal (fields[0], "sample"))
    fill_sample (&event, dict, fields);
  else if (g_str_equal (fields[0], "wait"))
    {
      fill_wait (&event, dict, fields);
      tacho_writer_mark (writer, tacho_event_get_span (&event).first_ns);
      tacho_writer_set_meta (writer, "waits", "yes");
    }
  else if (g_str_equal (fields[0], "waker"))
    fill_wake (&event, dict, fields);
  else
    event.lost.count = number (fields[2]);
  tacho_writer_add (writer, &event);
}

int
main (void)
{
  g_autoptr (TachoDict) dict = tacho_dict_new ();
  g_autoptr (TachoWriter) writer = tacho_writer_new (STDOUT_FILENO, dict, NULL);
  g_autofree char *line = NULL;
  size_t size = 0;

  while (getline (&line, &size, stdin) > 0)
    add_line (writer, dict, g_strchomp (line));
  return !tacho_writer_finish (writer, NULL);
}
