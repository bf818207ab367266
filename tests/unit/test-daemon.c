/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "base/clock.h"
#include "base/error.h"
#include "base/io.h"
#include "capture/writer.h"
#include "collector/system/held-process.h"
#include "daemon/history/filtered-copy.h"
#include "daemon/history/retention.h"

#include <sys/wait.h>
#include <unistd.h>

#define MIB (G_GUINT64_CONSTANT (1) << 20)
#define HOUR_NS (3600 * TACHO_NS_PER_SECOND)
#define ALICE 1000
#define BOB 1001

/* How many go, of @count sealed segments that each hold an hour in 10 MiB. */
static guint
count_doomed (TachoRetention *retention, const TachoSettings *settings, guint count,
              guint64 free_mib)
{
  g_autoptr (GArray) segments = g_array_new (FALSE, FALSE, sizeof (TachoSegment));
  g_autoptr (GArray) doomed = NULL;

  for (guint i = 0; i < count; i++)
    {
      TachoSegment segment = { "", i, TRUE, { i * HOUR_NS, (i + 1) * HOUR_NS }, 10 * MIB };

      g_array_append_val (segments, segment);
    }
  doomed = tacho_retention_update (retention, settings, segments,
                                   (TachoDisk){ 10000 * MIB, free_mib * MIB }, count * HOUR_NS);
  for (guint i = 0; i < doomed->len; i++)
    g_assert_cmpuint (g_array_index (doomed, TachoSegment, i).serial, ==, i);
  return doomed->len;
}

static void
test_retention (void)
{
  TachoSettings settings = { .max_size = 160 * MIB,
                             .max_age_ns = 100 * HOUR_NS,
                             .keep_free = { TACHO_KEEP_FREE_AUTO, 0 } };
  TachoRetention retention = { 0 };

  g_assert_cmpuint (count_doomed (&retention, &settings, 14, 5000), ==, 0);
  g_assert_cmpuint (count_doomed (&retention, &settings, 20, 5000), ==, 6);

  /* Something else fills the disk: the history keeps what it has, and stops growing. */
  g_assert_cmpuint (count_doomed (&retention, &settings, 8, 0), ==, 0);
  g_assert_cmpuint (count_doomed (&retention, &settings, 10, 999), ==, 2);
  g_assert_cmpuint (count_doomed (&retention, &settings, 10, 1000), ==, 0);

  /* The disk has 10,000 MiB. */
  settings.keep_free = (TachoRoom){ .percent = 30 };
  g_assert_cmpuint (count_doomed (&retention, &settings, 8, 2999), ==, 0);
  g_assert_cmpuint (count_doomed (&retention, &settings, 10, 2999), ==, 2);
  g_assert_cmpuint (count_doomed (&retention, &settings, 10, 3000), ==, 0);

  settings.max_age_ns = 3 * HOUR_NS;
  g_assert_cmpuint (count_doomed (&retention, &settings, 10, 5000), ==, 6);
}

static void
test_a_step_forward_is_doubted (void)
{
  const gint64 year_ns = HOUR_NS * 24 * 365;
  TachoRetention retention = { 0 };

  g_assert_cmpint (tacho_retention_get_time (&retention, 1, year_ns), ==, year_ns + 1);
  g_assert_cmpint (tacho_retention_get_time (&retention, 2, 9 * year_ns), ==, year_ns + 2);
  g_assert_cmpint (tacho_retention_get_time (&retention, 3, 0), ==, 3);
  g_assert_cmpint (tacho_retention_get_time (&retention, HOUR_NS, year_ns), ==, HOUR_NS);
  g_assert_cmpint (tacho_retention_get_time (&retention, HOUR_NS + 3, year_ns), >, year_ns);
}

/* Starts a daemon for @length_ns at the wall time @now_ns, and returns the time it believed. */
static gint64
run_at (GArray *segments, gint64 now_ns, gint64 length_ns)
{
  TachoSegment segment = { "", segments->len, TRUE, { now_ns, now_ns + length_ns }, MIB };
  TachoRetention retention;

  tacho_retention_start (&retention, segments, 1, now_ns - 1);
  g_array_append_val (segments, segment);
  return tacho_retention_get_time (&retention, 1, now_ns - 1);
}

static void
test_a_clock_ahead_at_the_start_is_doubted (void)
{
  const gint64 year_ns = HOUR_NS * 24 * 365;
  g_autoptr (GArray) segments = g_array_new (FALSE, FALSE, sizeof (TachoSegment));

  g_assert_cmpint (run_at (segments, year_ns, HOUR_NS), ==, year_ns);

  /* Short runs add up, so a machine that is never on for an hour still forgets. */
  for (gint64 i = 0; i < 4; i++)
    g_assert_cmpint (run_at (segments, 2 * year_ns + i * HOUR_NS, HOUR_NS / 4), ==,
                     year_ns + HOUR_NS + i * HOUR_NS / 4);
  g_assert_cmpint (run_at (segments, 3 * year_ns, year_ns), ==, 2 * year_ns + HOUR_NS);

  /* The clock stepped a year during that last run. */
  g_assert_cmpint (run_at (segments, 4 * year_ns, 1), ==, 2 * year_ns + HOUR_NS);
}

static TachoId
add_frame (TachoDict *dict, TachoId caller, const char *name, TachoCode code)
{
  TachoSymbol symbol = { .function = tacho_dict_add_string (dict, name) };

  return tacho_dict_add_stack (
      dict, caller,
      tacho_dict_add_named_location (dict, 0, code, tacho_dict_add_symbol (dict, &symbol)));
}

static void
add_sample (TachoWriter *writer, TachoDict *dict, guint32 owner, const char *name)
{
  TachoTask task = {
    .pid = 7, .tid = 7, .owner = owner, .comm = tacho_dict_add_string (dict, name)
  };
  TachoEvent event = { .type = TACHO_EVENT_SAMPLE, .time_ns = HOUR_NS, .sample.count = 1 };

  event.task = tacho_dict_add_task (dict, &task);
  event.sample.stack = add_frame (dict, add_frame (dict, 0, name, TACHO_CODE_NATIVE),
                                  "secret_interrupt", TACHO_CODE_KERNEL);
  tacho_writer_add (writer, &event);
}

static void
test_excerpt_tells_nothing_of_others (void)
{
  g_autoptr (TachoDict) dict = tacho_dict_new ();
  g_autoptr (TachoDict) seen = tacho_dict_new ();
  tacho_autofd int source = tacho_open_memory_file (NULL);
  g_autoptr (TachoWriter) writer = tacho_writer_new (source, dict, NULL);
  g_autoptr (TachoReader) whole = NULL;
  g_autoptr (TachoReader) part = NULL;
  tacho_autofd int excerpt = -1;
  const GPtrArray *notes;

  add_sample (writer, dict, BOB, "secret_of_bob");
  add_sample (writer, dict, ALICE, "hers");
  add_sample (writer, dict, TACHO_NO_UID, "secret_of_someone");
  tacho_writer_add (writer, &(TachoEvent){ .type = TACHO_EVENT_LOST, .time_ns = HOUR_NS });
  tacho_writer_add_note (writer, "worker-failed", "/home/bob/secret crashed the worker");
  tacho_writer_set_meta (writer, "future-key", "secret");
  g_assert_true (tacho_writer_finish (writer, NULL));

  whole = tacho_reader_new (source, "whole", dict, NULL);
  excerpt = tacho_filtered_copy_make (whole, &TACHO_FILTER_SPEC_INIT, ALICE, NULL);
  part = tacho_reader_new (excerpt, "part", seen, NULL);
  tacho_reader_load_locations (part);
  g_assert_nonnull (tacho_reader_next (part));
  g_assert_null (tacho_reader_next (part));
  for (TachoId id = 0; id < tacho_dict_count (seen, TACHO_TABLE_STRINGS); id++)
    g_assert_null (strstr (tacho_dict_string (seen, id), "secret"));
  g_assert_null (tacho_reader_get_meta (part, "future-key"));
  notes = tacho_reader_get_notes (part);
  g_assert_cmpuint (notes->len, ==, 2);
  g_assert_cmpstr (((TachoNote *) notes->pdata[0])->key, ==, "machine-losses");
  g_assert_cmpstr (((TachoNote *) notes->pdata[1])->key, ==, "unproved-owner");
}

static void
test_a_process_is_gone_once_its_pid_is_free (void)
{
  g_autoptr (TachoHeldProcess) process = NULL;
  g_autoptr (GError) error = NULL;
  pid_t child = fork ();

  if (child == 0)
    _exit (pause ());
  process = tacho_held_process_open ((guint32) child, NULL);
  g_assert_true (tacho_held_process_check_owner (process, getuid (), process, NULL));
  g_assert_false (tacho_held_process_check_owner (process, getuid () + 1, process, NULL));
  kill (child, SIGKILL);
  waitpid (child, NULL, 0);
  g_assert_false (tacho_held_process_check_present (process, NULL));
  g_assert_false (tacho_held_process_check_owner (process, getuid (), NULL, &error));
  g_assert_error (error, TACHO_ERROR, TACHO_ERROR_NOT_FOUND);
}

int
main (int argc, char **argv)
{
  g_test_init (&argc, &argv, NULL);
  g_test_add_func ("/retention/size-age-and-free-space", test_retention);
  g_test_add_func ("/retention/a-step-forward-is-doubted", test_a_step_forward_is_doubted);
  g_test_add_func ("/retention/a-clock-ahead-at-the-start-is-doubted",
                   test_a_clock_ahead_at_the_start_is_doubted);
  g_test_add_func ("/excerpt/tells-nothing-of-others", test_excerpt_tells_nothing_of_others);
  g_test_add_func ("/process/gone-once-its-pid-is-free",
                   test_a_process_is_gone_once_its_pid_is_free);
  return g_test_run ();
}
