/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "collector/sampling/ring-losses.h"

static void
test_reported_and_counted_once (void)
{
  TachoRingLosses losses = { .ring_size = 900, .reported = 5 };

  tacho_ring_losses_note_drain (&losses, 880, 0);
  g_assert_cmpuint (tacho_ring_losses_take (&losses), ==, 5);
  losses.counted = 8;
  g_assert_cmpuint (tacho_ring_losses_take (&losses), ==, 3);
  losses.reported = 8;
  g_assert_cmpuint (tacho_ring_losses_take (&losses), ==, 0);
}

static void
test_last_loss_during_a_drain (void)
{
  TachoRingLosses losses = { .ring_size = 900, .counted = 30, .skipped = 20 };

  tacho_ring_losses_note_drain (&losses, 300, 0);
  tacho_ring_losses_note_drain (&losses, 580, 0);
  tacho_ring_losses_note_drain (&losses, 0, 0);
  g_assert_cmpuint (tacho_ring_losses_take (&losses), ==, 10);
}

static void
test_late_timer_is_no_loss (void)
{
  TachoRingLosses losses = { .ring_size = 900, .reported = 2, .counted = 46, .skipped = 42 };

  tacho_ring_losses_note_drain (&losses, 880, 0);
  tacho_ring_losses_note_drain (&losses, 250, 0);
  tacho_ring_losses_note_drain (&losses, 250, 0);
  g_assert_cmpuint (tacho_ring_losses_take (&losses), ==, 2);
}

static void
test_ticks_in_the_kernel_are_no_loss (void)
{
  TachoRingLosses losses = {
    .ring_size = 900, .period_ns = 40, .reported = 7, .counted = 4000, .newest_ns = 1000
  };

  tacho_ring_losses_note_drain (&losses, 880, 1000 + 500 * 40);
  g_assert_cmpuint (tacho_ring_losses_take (&losses), ==, 507);
}

int
main (int argc, char **argv)
{
  g_test_init (&argc, &argv, NULL);
  g_test_add_func ("/ring-losses/reported-and-counted-once", test_reported_and_counted_once);
  g_test_add_func ("/ring-losses/last-loss-during-a-drain", test_last_loss_during_a_drain);
  g_test_add_func ("/ring-losses/late-timer-is-no-loss", test_late_timer_is_no_loss);
  g_test_add_func ("/ring-losses/ticks-in-the-kernel-are-no-loss",
                   test_ticks_in_the_kernel_are_no_loss);
  return g_test_run ();
}
