/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "base/order.h"
#include "collector/sampling/duplicates.h"

#include <stdlib.h>

#define MAX_QUEUES 256
#define N_RECORDS 20000

static int
compare_times (const void *left, const void *right)
{
  gint64 a = *(const gint64 *) left, b = *(const gint64 *) right;

  return (a > b) - (a < b);
}

/* Deals records out to queues, merges them in batches, and compares with a sort.
 * Returns the comparisons for each record. */
static double
merge_at_random (guint32 seed, guint n_queues)
{
  g_autoptr (GRand) random = g_rand_new_with_seed (seed);
  g_autoptr (TachoOrder) order = tacho_order_new ();
  g_autofree gint64 *times = g_new (gint64, N_RECORDS);
  GQueue queues[MAX_QUEUES] = { 0 };
  guint n_taken = 0, queue;
  gint64 time_ns;

  for (guint i = 0; i < N_RECORDS; i++)
    times[i] = g_rand_int_range (random, 0, 4 * N_RECORDS);
  qsort (times, N_RECORDS, sizeof *times, compare_times);
  for (guint i = 0; i < N_RECORDS; i++)
    g_queue_push_tail (&queues[g_rand_int (random) % n_queues], &times[i]);
  for (guint i = 0; i < n_queues; i++)
    if (queues[i].length > 0)
      tacho_order_offer (order, i, *(gint64 *) g_queue_peek_head (&queues[i]));

  for (gint64 horizon_ns = 0; n_taken < N_RECORDS; horizon_ns += g_rand_int_range (random, 0, 500))
    {
      while (tacho_order_take (order, horizon_ns, &queue, &time_ns))
        {
          g_assert_cmpint (time_ns, ==, *(gint64 *) g_queue_pop_head (&queues[queue]));
          g_assert_cmpint (time_ns, ==, times[n_taken++]);
          g_assert_cmpint (time_ns, <=, horizon_ns);
          if (queues[queue].length > 0)
            tacho_order_offer (order, queue, *(gint64 *) g_queue_peek_head (&queues[queue]));
        }
      g_assert_true (n_taken == N_RECORDS || times[n_taken] > horizon_ns);
    }
  return (double) tacho_order_get_comparisons (order) / N_RECORDS;
}

static void
test_like_a_sort (void)
{
  for (guint32 seed = 1; seed <= 20; seed++)
    merge_at_random (seed, 1 + seed * seed % MAX_QUEUES);
}

static void
test_logarithmic (void)
{
  g_assert_cmpfloat (merge_at_random (1, 64), <, 2 * 6);
  g_assert_cmpfloat (merge_at_random (1, 256), <, 2 * 8);
}

static void
assert_takes (TachoOrder *order, gint64 horizon_ns, guint expected_queue, gint64 expected_ns)
{
  gint64 time_ns;
  guint queue;

  g_assert_true (tacho_order_take (order, horizon_ns, &queue, &time_ns));
  g_assert_cmpuint (queue, ==, expected_queue);
  g_assert_cmpint (time_ns, ==, expected_ns);
}

static void
test_idle_and_late (void)
{
  g_autoptr (TachoOrder) order = tacho_order_new ();
  gint64 time_ns;
  guint queue;

  tacho_order_offer (order, 255, 100);
  assert_takes (order, 200, 255, 100);
  tacho_order_offer (order, 255, 99);
  assert_takes (order, 200, 255, 100);
  g_assert_false (tacho_order_take (order, 200, &queue, &time_ns));
  tacho_order_offer (order, 3, 150);
  assert_takes (order, 300, 3, 200);
}

static void
test_duplicates (void)
{
  g_autoptr (TachoDuplicates) duplicates = tacho_duplicates_new ();
  TachoQueued first = { 11, { .type = TACHO_RECORD_SAMPLE, .tid = 7 } };
  TachoQueued second = { 12, first.record };
  TachoQueued reuse = { 5, { .type = TACHO_RECORD_FORK, .tid = 7, .fork.parent_tid = 6 } };

  g_assert_true (tacho_duplicates_keep (duplicates, 1, &first));
  g_assert_false (tacho_duplicates_keep (duplicates, 1, &second));
  g_assert_true (tacho_duplicates_keep (duplicates, 1, &first));
  g_assert_true (tacho_duplicates_keep (duplicates, 3, &second));
  g_assert_true (tacho_duplicates_keep (duplicates, 0, &reuse));
  g_assert_true (tacho_duplicates_keep (duplicates, 1, &second));
}

int
main (int argc, char **argv)
{
  g_test_init (&argc, &argv, NULL);
  g_test_add_func ("/order/like-a-sort", test_like_a_sort);
  g_test_add_func ("/order/logarithmic", test_logarithmic);
  g_test_add_func ("/order/idle-and-late", test_idle_and_late);
  g_test_add_func ("/order/duplicates", test_duplicates);
  return g_test_run ();
}
