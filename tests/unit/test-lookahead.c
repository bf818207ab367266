/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "base/clock.h"
#include "collector/tracker/lookahead.h"

#define EXECS 1
#define MAPS 2
#define IDLES 3

static void
add_exec (TachoLookahead *lookahead, gint32 pid, gint64 time_ns)
{
  tacho_lookahead_add (lookahead, &(TachoRecord){ TACHO_RECORD_COMM, .pid = pid, .time_ns = time_ns,
                                                  .comm = { .name = "cc1", .exec = TRUE } });
}

/* Two processes change, and then @count others, one in each @step_ns. */
static TachoLookahead *
play (gint32 count, gint64 step_ns)
{
  TachoLookahead *lookahead = tacho_lookahead_new ();

  add_exec (lookahead, EXECS, 20);
  tacho_lookahead_add (lookahead, &(TachoRecord){ TACHO_RECORD_MMAP, .pid = MAPS, .time_ns = 20,
                                                  .mmap = { 0x5000, 0x1000, .path = "/lib" } });
  for (gint32 i = 1; i <= count; i++)
    add_exec (lookahead, 100 + i, 20 + i * step_ns);
  return lookahead;
}

static void
test_a_burst_hides_no_change_and_invents_none (void)
{
  TachoLookahead *lookahead = play (30000, 1000);

  g_assert_true (tacho_lookahead_changes (lookahead, EXECS, 10, 0, 0));
  g_assert_false (tacho_lookahead_changes (lookahead, EXECS, 20, 0, 0));
  g_assert_true (tacho_lookahead_changes (lookahead, MAPS, 10, 0x5800, 0x1000));
  g_assert_false (tacho_lookahead_changes (lookahead, MAPS, 10, 0x6000, 0x1000));
  g_assert_false (tacho_lookahead_changes (lookahead, MAPS, 10, 0, 0));
  g_assert_false (tacho_lookahead_changes (lookahead, IDLES, 10, 0, 0));
  tacho_lookahead_free (lookahead);
}

static void
test_what_is_forgotten_counts_as_changed (void)
{
  static const gint64 steps_ns[] = { 1000, TACHO_NS_PER_MS, TACHO_NS_PER_SECOND };

  for (gsize i = 0; i < G_N_ELEMENTS (steps_ns); i++)
    {
      TachoLookahead *lookahead = play (80000, steps_ns[i]);

      for (gint32 n = 1; n <= 80000; n += 499)
        g_assert_true (tacho_lookahead_changes (lookahead, 100 + n, n * steps_ns[i], 0, 0));
      g_assert_false (tacho_lookahead_changes (lookahead, IDLES, 75000 * steps_ns[i], 0, 0));
      tacho_lookahead_free (lookahead);
    }
}

int
main (int argc, char **argv)
{
  g_test_init (&argc, &argv, NULL);
  g_test_add_func ("/lookahead/a-burst-hides-no-change-and-invents-none",
                   test_a_burst_hides_no_change_and_invents_none);
  g_test_add_func ("/lookahead/what-is-forgotten-counts-as-changed",
                   test_what_is_forgotten_counts_as_changed);
  return g_test_run ();
}
