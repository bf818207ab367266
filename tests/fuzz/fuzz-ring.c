/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The framing of each kind of ring, and the kernel's records in it.
 * An input is a word for the kind, the positions, the layout's words, and then the ring's data. */
#include "base/cursor.h"
#include "base/io.h"
#include "collector/sampling/perf-decode.h"
#include "tests/fuzz/fuzz.h"

#include <unistd.h>

#define RING_SIZE 4096

typedef enum
{
  PERF_MIRRORED,
  PERF_COPIED,
  QUEUE,
  N_KINDS,
} Kind;

static void
touch_record (const TachoRecord *record)
{
  const TachoSampleRecord *sample = &record->sample;

  if (record->type == TACHO_RECORD_SAMPLE)
    {
      fuzz_touch (sample->kernel_chain, sample->n_kernel_chain * sizeof (guint64));
      fuzz_touch (sample->user.chain, sample->user.n_chain * sizeof (guint64));
      for (guint i = 0; i < sample->user.n_copies; i++)
        fuzz_touch (sample->user.copies[i].bytes, sample->user.copies[i].size);
    }
  else if (record->type == TACHO_RECORD_MMAP)
    {
      fuzz_touch_string (record->mmap.path);
      g_assert_cmpuint (record->mmap.build_id_size, <=, TACHO_MAX_BUILD_ID_SIZE);
    }
  else if (record->type == TACHO_RECORD_COMM)
    fuzz_touch_string (record->comm.name);
  else if (record->type == TACHO_RECORD_KSYMBOL)
    fuzz_touch_string (record->ksymbol.name);
  else if (record->type == TACHO_RECORD_CGROUP)
    fuzz_touch_string (record->cgroup.path);
}

/* A sanitizer does not guard the ring's own pages, so decode a copy. */
static void
decode (const TachoPerfLayout *layout, TachoRingRecord raw)
{
  g_autofree guint8 *copy = g_memdup2 (raw.data, raw.size);
  TachoRecord record;

  raw.data = copy;
  if (tacho_perf_decode (layout, &raw, &record, NULL) == TACHO_DECODE_OK)
    touch_record (&record);
}

static void
drain (TachoRing *ring, const TachoPerfLayout *layout)
{
  TachoRingStatus status;
  TachoRingRecord raw;
  gsize total = 0;

  tacho_ring_begin (ring);
  while ((status = tacho_ring_next (ring, &raw)) != TACHO_RING_END)
    if (status == TACHO_RING_RECORD)
      {
        total += TACHO_RING_HEADER_SIZE + raw.size;
        g_assert_cmpuint (total, <=, RING_SIZE);
        decode (layout, raw);
      }
  tacho_ring_release (ring);
}

int
LLVMFuzzerTestOneInput (const guint8 *data, gsize size)
{
  TachoCursor in = tacho_cursor (data, size);
  Kind kind = tacho_cursor_u64 (&in) % N_KINDS;
  guint64 start = tacho_cursor_u64 (&in);
  guint64 floor = tacho_cursor_u64 (&in);
  gsize page = (gsize) sysconf (_SC_PAGESIZE);
  tacho_autofd int fd = fuzz_file ("", 0);
  struct perf_event_mmap_page control = { .data_head = start };
  TachoPerfLayout layout = { .kind = "fuzz" };
  g_autoptr (TachoRing) ring = NULL;
  guint8 bytes[RING_SIZE] = { 0 };

  layout.sample_type = tacho_cursor_u64 (&in);
  layout.read_format = tacho_cursor_u64 (&in);
  layout.branch_sample_type = tacho_cursor_u64 (&in);
  layout.regs_user_mask = tacho_cursor_u64 (&in);
  layout.regs_intr_mask = tacho_cursor_u64 (&in);
  layout.sample_id_all = tacho_cursor_u64 (&in) != 0;
  if (page != RING_SIZE || ftruncate (fd, 2 * RING_SIZE) != 0)
    return 0;
  ring = kind == QUEUE ? tacho_ring_map_queue (fd, NULL)
                       : tacho_ring_map_perf (fd, RING_SIZE, kind == PERF_MIRRORED, NULL);

  /* A first batch of zeroes brings the reader to @start, so that records can wrap. */
  g_assert_true (pwrite (fd, &control, sizeof control, 0) > 0);
  drain (ring, &layout);
  for (gsize i = 0; i < MIN (tacho_cursor_left (&in), RING_SIZE); i++)
    bytes[(start + i) % RING_SIZE] = in.at[i];
  control.data_head = start + tacho_cursor_left (&in);
  control.aux_head = floor;
  g_assert_true (pwrite (fd, bytes, sizeof bytes, RING_SIZE) > 0);
  g_assert_true (pwrite (fd, &control, sizeof control, 0) > 0);
  drain (ring, &layout);
  return 0;
}
