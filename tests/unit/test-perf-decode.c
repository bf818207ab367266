/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "collector/sampling/perf-decode.h"
#include "collector/system/cpus.h"

#include <sys/sysmacros.h>

#define PAIR(low, high) ((guint64) (high) << 32 | (low))
#define STALE 0x5a5a5a5a5a5a5a5a

/* Decodes @words, after checking that no shorter part of them passes for a record. */
static TachoRecord
decode (const TachoPerfLayout *layout, guint32 type, const guint64 *words, gsize size)
{
  TachoRingRecord raw = { type, PERF_RECORD_MISC_USER, (guint32) size, (const guint8 *) words };
  TachoRecord record;
  guint64 id;

  for (guint32 cut = 0; cut < size; cut += 8)
    {
      g_autofree guint8 *part = g_memdup2 (words, cut);
      TachoRingRecord shorter = { type, raw.misc, cut, part };

      g_assert_cmpint (tacho_perf_decode (layout, &shorter, &record, NULL), ==,
                       TACHO_DECODE_CORRUPT);
    }
  g_assert_cmpint (tacho_perf_decode (layout, &raw, &record, &id), ==, TACHO_DECODE_OK);
  g_assert_cmpuint (id, ==, 9);
  return record;
}

static void
test_every_field (void)
{
  const TachoPerfLayout layout = {
    .sample_type = PERF_SAMPLE_DATA_PAGE_SIZE - 1,
    .read_format = PERF_FORMAT_GROUP | PERF_FORMAT_ID | PERF_FORMAT_TOTAL_TIME_ENABLED,
    .branch_sample_type = PERF_SAMPLE_BRANCH_HW_INDEX,
    .regs_user_mask = 1U << tacho_processor_x86.sp | 1U << tacho_processor_x86.ip,
    .regs_intr_mask = 7,
  };
  /* clang-format off */
  static const guint64 words[] = {
    9, 0x401000, PAIR (10, 11), 5000, 0, 9, 0, 3, 1000,
    2, 0, 0, 0, 0, 0,                                                         /* two counters */
    5, (guint64) PERF_CONTEXT_KERNEL, 0xa1, (guint64) PERF_CONTEXT_USER, 0xb1, 0xb2,
    PAIR (4, 0),                                                              /* raw */
    1, 0, 0, 0, 0,                                                            /* a branch */
    PERF_SAMPLE_REGS_ABI_64, 0x7000, 0x401000,
    16, 0x1234, STALE, 8,                                                     /* the stack */
    0, 0, 0, PERF_SAMPLE_REGS_ABI_64, 0, 0, 0, 0,
    77,
  };
  /* clang-format on */
  TachoRecord record = decode (&layout, PERF_RECORD_SAMPLE, words, sizeof words);
  const TachoUserState *user = &record.sample.user;

  g_assert_true (record.pid == 10 && record.tid == 11 && record.cpu == 3 && record.time_ns == 5000);
  g_assert_true (record.sample.weight == 1000 && record.sample.cgroup_id == 77);
  g_assert_true (record.sample.n_kernel_chain == 1 && record.sample.kernel_chain[0] == 0xa1);
  g_assert_true (user->n_chain == 2 && user->chain[1] == 0xb2);
  g_assert_true (user->abi == TACHO_ABI_X86_64 && user->regs[tacho_processor_x86.ip] == 0x401000);
  g_assert_true (user->copies[0].runtime_addr == 0x7000 && !user->copies[0].hit_limit);
  g_assert_cmpmem (user->copies[0].bytes, user->copies[0].size, &(guint64){ 0x1234 }, 8);
}

static void
test_no_user_state (void)
{
  const TachoPerfLayout layout = {
    .sample_type = PERF_SAMPLE_IP | PERF_SAMPLE_ID | PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER,
    .regs_user_mask = tacho_processor_x86.regs_mask,
    .period = 4,
  };
  static const guint64 words[] = { 0x401000, 9, PERF_SAMPLE_REGS_ABI_NONE, 0 };
  TachoRecord record = decode (&layout, PERF_RECORD_SAMPLE, words, sizeof words);
  const TachoUserState *user = &record.sample.user;

  g_assert_true (user->abi == TACHO_ABI_NONE && user->n_copies == 0 && record.sample.weight == 4);
  g_assert_true (user->n_chain == 1 && user->chain[0] == 0x401000);
}

static void
test_other_records (void)
{
  const TachoPerfLayout layout = { .sample_type = PERF_SAMPLE_TIME | PERF_SAMPLE_ID,
                                   .sample_id_all = TRUE };
  static const guint64 mapping[] = { PAIR (10, 11),  0x400000, 0x1000, 0x2000,
                                     PAIR (8, 1),    42,       6,      5,
                                     '/' | 'a' << 8, 5000,     9 };
  static const guint64 task[] = { PAIR (20, 10), PAIR (21, 11), 4999, 5000, 9 };
  static const guint64 lost[] = { 9, 123, 5000, 9 };
  TachoRecord record = decode (&layout, PERF_RECORD_MMAP2, mapping, sizeof mapping);

  g_assert_true (record.pid == 10 && record.time_ns == 5000 && record.mmap.file_offset == 0x2000);
  g_assert_true (record.mmap.device == makedev (8, 1) && record.mmap.inode == 42);
  g_assert_cmpstr (record.mmap.path, ==, "/a");
  record = decode (&layout, PERF_RECORD_FORK, task, sizeof task);
  g_assert_true (record.pid == 20 && record.tid == 21 && record.fork.parent_tid == 11);
  record = decode (&layout, PERF_RECORD_LOST, lost, sizeof lost);
  g_assert_true (record.lost.reason == TACHO_LOST_SAMPLES && record.lost.count == 123);
  record = decode (&layout, PERF_RECORD_THROTTLE, lost + 2, 16);
  g_assert_true (record.lost.reason == TACHO_LOST_THROTTLED && record.lost.count == 1);
}

static void
test_cpu_lists (void)
{
  const guint expected[] = { 0, 1, 2, 5, 64, 65 };
  g_autoptr (GArray) cpus = tacho_cpus_parse ("0-2,5,64-65\n");

  g_assert_cmpmem (cpus->data, cpus->len * sizeof (guint), expected, sizeof expected);
}

int
main (int argc, char **argv)
{
  g_test_init (&argc, &argv, NULL);
  g_test_add_func ("/perf-decode/every-field", test_every_field);
  g_test_add_func ("/perf-decode/no-user-state", test_no_user_state);
  g_test_add_func ("/perf-decode/other-records", test_other_records);
  g_test_add_func ("/perf-decode/cpu-lists", test_cpu_lists);
  return g_test_run ();
}
