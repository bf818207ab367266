/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Plays histories in which a new frame takes one byte, and a sample five. */
#include "collector/quota.h"

#define MAX_BYTES 1000000
#define MAX_DEPTH 3000
#define N_ROUNDS 3000
#define SAMPLE_BYTES 5
#define GREEDY 1000
#define MODEST 1001

typedef struct
{
  guint bytes;
  guint greedy_bytes;
} Round;

/* Adds a sample whose frames are all new, and returns how many of them were stored. */
static guint
add_sample (TachoQuota *quota, guint32 uid, guint n_frames)
{
  g_autoptr (TachoDict) dict = tacho_dict_new ();
  TachoDepth depth = tacho_quota_get_depth (quota, uid);
  TachoId stack = 0;

  n_frames = depth == TACHO_DEPTH_WHOLE ? n_frames : depth == TACHO_DEPTH_LEAF;
  for (guint i = 0; i < n_frames; i++)
    stack = tacho_dict_add_stack (dict, stack, 1);
  tacho_quota_forget_stacks (quota);
  tacho_quota_count (quota, uid, depth, dict, stack);
  return n_frames;
}

/* Returns the most that the greedy user's stacks ever took. */
static guint
play (GRand *random, guint percent)
{
  g_autoptr (TachoQuota) quota = tacho_quota_new ();
  g_autofree Round *rounds = g_new0 (Round, N_ROUNDS);
  gint32 modest_samples = g_rand_int_range (random, 100, 140);
  Round held = { 0 };
  guint oldest = 0;
  guint most = 0;

  for (Round *round = rounds; round < rounds + N_ROUNDS; round++)
    {
      tacho_quota_set_limits (quota, (TachoQuotaLimits){ MAX_BYTES, held.bytes, percent });
      round->greedy_bytes = add_sample (quota, GREEDY, g_rand_int_range (random, 2000, MAX_DEPTH));
      round->bytes = SAMPLE_BYTES + round->greedy_bytes;
      for (gint32 i = g_rand_int_range (random, 70, modest_samples); i > 0; i--)
        {
          g_assert_cmpint (tacho_quota_get_depth (quota, MODEST), ==, TACHO_DEPTH_WHOLE);
          round->bytes += SAMPLE_BYTES + add_sample (quota, MODEST, i % 16 == 0 ? 2 : 0);
        }
      g_assert_cmpuint (round->greedy_bytes, >, 0);
      tacho_quota_charge (quota, round->bytes);
      held = (Round){ held.bytes + round->bytes, held.greedy_bytes + round->greedy_bytes };
      for (; held.bytes > MAX_BYTES; oldest++)
        held = (Round){ held.bytes - rounds[oldest].bytes,
                        held.greedy_bytes - rounds[oldest].greedy_bytes };
      most = MAX (most, held.greedy_bytes);
    }
  return most;
}

static void
test_nobody_takes_more_than_her_share (void)
{
  g_autoptr (GRand) random = g_rand_new_with_seed (1);

  for (guint percent = 50; percent <= 80; percent += 10)
    {
      guint share = MAX_BYTES / 100 * percent;
      guint most = play (random, percent);

      g_assert_cmpuint (most, <=, share + MAX_BYTES / 50);
      g_assert_cmpuint (most, >=, share * 3 / 4);
    }
  g_assert_cmpuint (play (random, 100), >, MAX_BYTES * 0.82);
}

static void
test_ordinary_stacks_are_never_cut (void)
{
  g_autoptr (GRand) random = g_rand_new_with_seed (2);
  g_autoptr (TachoQuota) quota = tacho_quota_new ();

  /* The one service of a server fills the history twice, at times with stacks that cost more. */
  for (guint written = 0, i = 0; written < 2 * MAX_BYTES; i++)
    {
      guint n_frames = i % 1000 < 10 ? 1000 : g_rand_int_range (random, 20, 100);

      tacho_quota_set_limits (quota, (TachoQuotaLimits){ MAX_BYTES, MAX_BYTES, 75 });
      g_assert_cmpuint (add_sample (quota, MODEST, n_frames), ==, n_frames);
      tacho_quota_charge (quota, SAMPLE_BYTES + n_frames);
      written += SAMPLE_BYTES + n_frames;
    }
}

int
main (int argc, char **argv)
{
  g_test_init (&argc, &argv, NULL);
  g_test_add_func ("/quota/nobody-takes-more-than-her-share",
                   test_nobody_takes_more_than_her_share);
  g_test_add_func ("/quota/ordinary-stacks-are-never-cut", test_ordinary_stacks_are_never_cut);
  return g_test_run ();
}
