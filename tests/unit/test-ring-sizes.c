/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "collector/sampling/ring-sizes.h"

#define MIB (1024 * 1024)

static void
test_all_rings_stay_within_the_bound (void)
{
  g_autoptr (GRand) random = g_rand_new_with_seed (1);

  for (guint i = 0; i < 20000; i++)
    {
      guint n_cpus = g_rand_int_range (random, 1, i % 2 == 0 ? 300 : 4097);
      gboolean bpf = g_rand_boolean (random);
      TachoSamplerOptions options = {
        .frequency = g_rand_int_range (random, 1, 1 << g_rand_int_range (random, 1, 17)),
        .stack_limit = i % 3 == 0 ? g_rand_int_range (random, 1, 8 * MIB + 1) : 0,
        .always_on = g_rand_boolean (random),
      };
      gsize page_size = 4096 << 2 * g_rand_int_range (random, 0, 3);
      TachoRingSizes sizes, fewer;
      gsize ring_size;

      g_assert_true (tacho_ring_sizes_choose (&sizes, &options, bpf, n_cpus, page_size, 0));
      ring_size = sizes.streams[TACHO_STREAM_SAMPLES].ring_size;
      g_assert_cmpuint (n_cpus * (ring_size + sizes.streams[TACHO_STREAM_PROCESS].ring_size), <=,
                        MAX (256 * MIB, n_cpus * 2 * page_size));
      for (guint halvings = 0;
           tacho_ring_sizes_choose (&fewer, &options, bpf, n_cpus, page_size, halvings); halvings++)
        for (guint stream = 0; stream < TACHO_N_STREAMS; stream++)
          g_assert_cmpuint (fewer.streams[stream].ring_size % page_size, ==, 0);
      g_assert_cmpuint (sizes.stack_limit + TACHO_BPF_SAMPLE_OVERHEAD, <, ring_size);
      if (bpf && options.stack_limit == 0 && !options.always_on && n_cpus <= 112)
        g_assert_cmpuint (sizes.stack_limit, ==, TACHO_DEFAULT_BPF_STACK_LIMIT);
      if (bpf && n_cpus <= 15)
        g_assert_cmpuint (sizes.stack_limit, >=, options.stack_limit);
    }
}

int
main (int argc, char **argv)
{
  g_test_init (&argc, &argv, NULL);
  g_test_add_func ("/ring-sizes/all-rings-stay-within-the-bound",
                   test_all_rings_stay_within_the_bound);
  return g_test_run ();
}
