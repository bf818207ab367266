/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Stands in for libFuzzer: runs a target on each file named, and on damaged copies of it. */
#include "tests/fuzz/fuzz.h"

#include <stdio.h>

#define COPIES 40

/* An allocation of the exact size lets a sanitizer see a read past the end. */
static void
run_damaged (const char *bytes, gsize size, GRand *random)
{
  gsize kept = g_rand_int_range (random, 0, 4) == 0 ? g_rand_int (random) % size + 1 : size;
  g_autofree guint8 *copy = g_memdup2 (bytes, kept);

  for (int left = g_rand_int_range (random, 0, 5); left > 0; left--)
    copy[g_rand_int (random) % kept] = (guint8) g_rand_int (random);
  LLVMFuzzerTestOneInput (copy, kept);
}

int
main (int argc, char **argv)
{
  guint n_runs = 0;

  for (int i = 1; i < argc; i++)
    {
      g_autoptr (GRand) random = g_rand_new_with_seed (1);
      g_autofree char *bytes = NULL;
      g_autofree guint8 *exact = NULL;
      gsize size;

      fprintf (stderr, "%s\n", argv[i]);
      g_assert_true (g_file_get_contents (argv[i], &bytes, &size, NULL) && size > 0);
      exact = g_memdup2 (bytes, size);
      LLVMFuzzerTestOneInput (exact, size);
      for (guint copy = 0; copy < COPIES; copy++)
        run_damaged (bytes, size, random);
      n_runs += 1 + COPIES;
    }
  printf ("%u inputs\n", n_runs);
  return 0;
}
