/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Usage: varied-capture SAMPLES HZ [START_SECONDS] > FILE
 * Writes a synthetic capture of eight busy CPUs whose stacks are as varied as a compiler's: random
 * walks through a call graph, in processes that come and go. With a start, it is a segment
 * of the history: it is flushed as often as the daemon does, and without $WALKS its walks are its
 * own. After the first million, or $WALKS, stacks repeat. With $SLOWER it is of another
 * build, whose samples weigh a quarter more. */
#include "base/clock.h"
#include "base/map.h"
#include "capture/writer.h"

#include <unistd.h>

#define N_CPUS 8
#define HISTORY_FLUSH_MS 2500
#define N_FUNCTIONS 20000
#define TRUNK_DEPTH 6
#define MEAN_DEPTH 16
#define N_WALKS 1000000
#define SAMPLES_PER_PROCESS 2000

static guint64 state;
static gboolean is_slower;

static guint64
next_random (void)
{
  return tacho_hash (++state);
}

static TachoId
add_function (TachoDict *dict, guint number)
{
  g_autofree char *name =
      g_strdup_printf ("pass_%x::visit_%x(tree_node*, hash_map<%x>&)", number % 211,
                       (guint) tacho_hash (number), (guint) tacho_hash (number % 499));
  TachoFile file = { .path = tacho_dict_add_string (dict, "/usr/bin/compiler"),
                     .build_id = tacho_dict_add_string (dict, is_slower ? "02" : "01") };
  TachoSymbol symbol = { .function = tacho_dict_add_string (dict, name) };

  return tacho_dict_add_named_location (dict, tacho_dict_add_file (dict, &file), TACHO_CODE_NATIVE,
                                        tacho_dict_add_symbol (dict, &symbol));
}

/* A function's first callee takes three quarters of its calls, and each next one a quarter as
 * many as the one before. */
static TachoId
walk (TachoDict *dict, const TachoId *locations)
{
  TachoId stack = 0;
  guint function = 0;

  for (guint depth = 0; depth < 2 * TRUNK_DEPTH || next_random () % MEAN_DEPTH != 0; depth++)
    {
      guint choice = depth < TRUNK_DEPTH ? 0 : __builtin_ctzll (next_random () | 1U << 30) / 2;

      function = tacho_hash (tacho_map_key (function + 1, choice)) % N_FUNCTIONS;
      stack = tacho_dict_add_stack (dict, stack, locations[function]);
    }
  return stack;
}

int
main (int argc, char **argv)
{
  gint64 samples = argc >= 3 ? g_ascii_strtoll (argv[1], NULL, 10) : 0;
  gint64 hz = argc >= 3 ? g_ascii_strtoll (argv[2], NULL, 10) : 0;
  gint64 start = argc >= 4 ? g_ascii_strtoll (argv[3], NULL, 10) : 1700000000;
  const char *walks_text = g_getenv ("WALKS");
  gint64 n_walks = walks_text != NULL ? MAX (g_ascii_strtoll (walks_text, NULL, 10), 1) : N_WALKS;
  g_autoptr (TachoDict) dict = tacho_dict_new ();
  g_autoptr (TachoWriter) writer = NULL;
  g_autofree TachoId *locations = g_new (TachoId, N_FUNCTIONS);
  g_autofree TachoId *walks = g_new0 (TachoId, n_walks);
  TachoEvent event = { .type = TACHO_EVENT_SAMPLE, .sample.count = 1 };
  TachoTask task = { 0 };

  if (samples <= 0 || hz <= 0 || (writer = tacho_writer_new (STDOUT_FILENO, dict, NULL)) == NULL)
    return 2;
  if (argc >= 4)
    tacho_writer_set_meta (writer, "history", "yes");
  is_slower = g_getenv ("SLOWER") != NULL;
  state = argc >= 4 && walks_text == NULL ? (guint64) start << 24 : 0;
  for (guint i = 0; i < N_FUNCTIONS; i++)
    locations[i] = add_function (dict, i);
  task.comm = task.process = tacho_dict_add_string (dict, "compiler");
  event.sample.kind = tacho_dict_add_string (dict, "cpu-clock");
  event.sample.weight = TACHO_NS_PER_SECOND / hz * (is_slower ? 5 : 4) / 4;
  for (gint64 i = 0; i < samples; i++)
    {
      event.cpu = i % N_CPUS;
      event.time_ns = start * TACHO_NS_PER_SECOND + i * (TACHO_NS_PER_SECOND / hz) / N_CPUS;
      task.pid = task.tid = 1000 + event.cpu + N_CPUS * (i / N_CPUS / SAMPLES_PER_PROCESS);
      event.task = tacho_dict_add_task (dict, &task);
      if (i < n_walks)
        walks[i] = walk (dict, locations);
      event.sample.stack = walks[i < n_walks ? (guint64) i : next_random () % (guint64) n_walks];
      tacho_writer_add (writer, &event);
      if (argc >= 4 && i % (HISTORY_FLUSH_MS * hz * N_CPUS / 1000) == 0)
        tacho_writer_flush (writer, NULL);
    }
  return !tacho_writer_finish (writer, NULL);
}
