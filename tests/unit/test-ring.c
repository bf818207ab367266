/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "base/io.h"
#include "base/ring.h"

#include <linux/perf_event.h>
#include <pthread.h>
#include <sched.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define HEADER TACHO_RING_HEADER_SIZE
#define MIB (1024 * 1024)
#define N_THREADED_RECORDS 20000

/* A ring of one data page, and the view that the kernel or a hostile peer has of it. */
typedef struct
{
  gsize size;
  struct perf_event_mmap_page *control;
  guint8 *data;
  TachoRing *ring;
} Fixture;

static void
map_other_end (Fixture *fixture, int fd)
{
  fixture->control = mmap (NULL, 2 * fixture->size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
  g_assert_true (fixture->control != MAP_FAILED);
  fixture->data = (guint8 *) fixture->control + fixture->size;
}

static void
set_up_perf (Fixture *fixture, gconstpointer mirror)
{
  tacho_autofd int fd = memfd_create ("ring", MFD_CLOEXEC);

  fixture->size = (gsize) getpagesize ();
  g_assert_no_errno (ftruncate (fd, (off_t) (2 * fixture->size)));
  map_other_end (fixture, fd);
  fixture->ring = tacho_ring_map_perf (fd, fixture->size, mirror != NULL, NULL);
  g_assert_cmpint (tacho_ring_is_mirrored (fixture->ring), ==, mirror != NULL);
}

static void
set_up_queue (Fixture *fixture, gconstpointer unused)
{
  fixture->size = (gsize) getpagesize ();
  fixture->ring = tacho_ring_new_queue (fixture->size, NULL);
  map_other_end (fixture, tacho_ring_get_fd (fixture->ring));
}

static void
tear_down (Fixture *fixture, gconstpointer unused)
{
  tacho_ring_free (fixture->ring);
  munmap (fixture->control, 2 * fixture->size);
}

static void
fill (guint8 *bytes, gsize size, guint seed)
{
  for (gsize i = 0; i < size; i++)
    bytes[i] = (guint8) (seed + i * 7 + i / 256);
}

/* Writes a record of @size bytes in all, whose header claims @claimed. */
static void
write_perf (Fixture *fixture, gsize size, gsize claimed, guint seed)
{
  struct perf_event_header header = { seed, 3, (guint16) claimed };
  g_autofree guint8 *bytes = g_malloc (size);

  memcpy (bytes, &header, HEADER);
  fill (bytes + HEADER, size - HEADER, seed);
  for (gsize i = 0; i < size; i++)
    fixture->data[(fixture->control->data_head + i) % fixture->size] = bytes[i];
  fixture->control->data_head += size;
}

static gboolean
write_queue (TachoRing *queue, gsize size, guint seed)
{
  guint8 *room = tacho_ring_reserve (queue, size);

  if (room == NULL)
    return FALSE;
  fill (room, size, seed);
  tacho_ring_commit (queue, seed, size);
  return TRUE;
}

static void
assert_record (const TachoRingRecord *record, gsize size, guint seed)
{
  g_autofree guint8 *expected = g_malloc (size + 1);

  fill (expected, size, seed);
  g_assert_cmpuint (record->type, ==, seed);
  g_assert_cmpmem (record->data, record->size, expected, size);
}

static void
assert_only_record (TachoRing *ring, gsize size, guint seed)
{
  TachoRingRecord record;

  tacho_ring_begin (ring);
  g_assert_cmpint (tacho_ring_next (ring, &record), ==, TACHO_RING_RECORD);
  assert_record (&record, size, seed);
  g_assert_cmpint (tacho_ring_next (ring, &record), ==, TACHO_RING_END);
  tacho_ring_release (ring);
}

static void
assert_corrupt (TachoRing *ring)
{
  TachoRingRecord record;

  tacho_ring_begin (ring);
  g_assert_cmpint (tacho_ring_next (ring, &record), ==, TACHO_RING_CORRUPT);
  g_assert_cmpint (tacho_ring_next (ring, &record), ==, TACHO_RING_END);
  tacho_ring_release (ring);
}

/* Enough to start at every offset, except where pages and records are both large. */
static gsize
count_rounds (const Fixture *fixture, gsize record_size)
{
  return MIN (fixture->size / HEADER, 4 * MIB / record_size);
}

/* A record of an odd number of words starts at every offset in turn. */
static void
test_perf_wraps (Fixture *fixture, gconstpointer unused)
{
  const gsize sizes[] = { HEADER, 3 * HEADER, 129 * HEADER, fixture->size - HEADER };

  for (guint i = 0; i < G_N_ELEMENTS (sizes); i++)
    for (guint seed = 0; seed < count_rounds (fixture, sizes[i]); seed++)
      {
        write_perf (fixture, sizes[i], sizes[i], seed);
        assert_only_record (fixture->ring, sizes[i] - HEADER, seed);
        g_assert_cmpuint (fixture->control->data_tail, ==, fixture->control->data_head);
      }
}

static void
test_perf_corrupt (Fixture *fixture, gconstpointer unused)
{
  const gsize claims[] = { 0, 4, 13, 72, G_MAXUINT16 };

  for (guint i = 0; i < G_N_ELEMENTS (claims); i++)
    {
      write_perf (fixture, 64, claims[i], 1);
      assert_corrupt (fixture->ring);
      write_perf (fixture, 64, 64, 2);
      assert_only_record (fixture->ring, 64 - HEADER, 2);
    }
}

static void
test_queue_wraps (Fixture *fixture, gconstpointer unused)
{
  for (guint seed = 0; seed < fixture->size / HEADER; seed++)
    {
      g_assert_true (write_queue (fixture->ring, 1021, seed));
      assert_only_record (fixture->ring, 1021, seed);
    }
}

static void
test_queue_full (Fixture *fixture, gconstpointer unused)
{
  g_assert_null (tacho_ring_reserve (fixture->ring, G_MAXSIZE));
  g_assert_true (write_queue (fixture->ring, fixture->size - HEADER, 1));
  g_assert_false (write_queue (fixture->ring, 0, 2));
  assert_only_record (fixture->ring, fixture->size - HEADER, 1);
  g_assert_cmpuint (tacho_ring_get_used (fixture->ring), ==, 0);
}

static void
test_queue_bad_peer (Fixture *fixture, gconstpointer unused)
{
  const guint64 positions[] = { fixture->size * 9, 3, G_MAXUINT64, 0 };

  g_assert_cmpint (ftruncate (tacho_ring_get_fd (fixture->ring), 0), ==, -1);
  write_queue (fixture->ring, 16, 1);
  memset (fixture->data, 0xff, 4);
  assert_corrupt (fixture->ring);
  for (guint i = 0; i < G_N_ELEMENTS (positions); i++)
    {
      fixture->control->data_head = positions[i];
      assert_corrupt (fixture->ring);
    }
  fixture->control->data_tail = fixture->size * 9;
  g_assert_null (tacho_ring_reserve (fixture->ring, 8));
}

static void
test_queue_large (void)
{
  g_autoptr (TachoRing) writer = tacho_ring_new_queue (9 * MIB, NULL);
  g_autoptr (TachoRing) reader = tacho_ring_map_queue (tacho_ring_get_fd (writer), NULL);
  const void *first = tacho_ring_reserve (writer, 8);

  for (guint seed = 0; seed < 2; seed++)
    {
      g_assert_true (write_queue (writer, 8 * MIB + 100, seed));
      assert_only_record (reader, 8 * MIB + 100, seed);
      g_assert_true (tacho_ring_reserve (writer, 8) == first); /* empty, so it starts over */
    }
}

static void *
write_many (void *queue)
{
  for (guint seed = 0; seed < N_THREADED_RECORDS; seed++)
    while (!write_queue (queue, seed % 300, seed))
      sched_yield ();
  return NULL;
}

static void
test_queue_threads (void)
{
  g_autoptr (TachoRing) queue = tacho_ring_new_queue (MIB / 4, NULL);
  TachoRingRecord record;
  pthread_t writer;

  pthread_create (&writer, NULL, write_many, queue);
  for (guint seed = 0; seed < N_THREADED_RECORDS; sched_yield ())
    for (tacho_ring_begin (queue); tacho_ring_next (queue, &record) != TACHO_RING_END; seed++)
      {
        assert_record (&record, seed % 300, seed);
        tacho_ring_release (queue);
      }
  pthread_join (writer, NULL);
}

int
main (int argc, char **argv)
{
  g_test_init (&argc, &argv, NULL);
  g_test_add ("/ring/perf/wraps-mirrored", Fixture, "", set_up_perf, test_perf_wraps, tear_down);
  g_test_add ("/ring/perf/wraps-copied", Fixture, NULL, set_up_perf, test_perf_wraps, tear_down);
  g_test_add ("/ring/perf/corrupt", Fixture, NULL, set_up_perf, test_perf_corrupt, tear_down);
  g_test_add ("/ring/queue/wraps", Fixture, NULL, set_up_queue, test_queue_wraps, tear_down);
  g_test_add ("/ring/queue/full", Fixture, NULL, set_up_queue, test_queue_full, tear_down);
  g_test_add ("/ring/queue/bad-peer", Fixture, NULL, set_up_queue, test_queue_bad_peer, tear_down);
  g_test_add_func ("/ring/queue/large", test_queue_large);
  g_test_add_func ("/ring/queue/threads", test_queue_threads);
  return g_test_run ();
}
