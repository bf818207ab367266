/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The capture reader, and the aggregation and the writer behind it. Checksums are put right first,
 * and the seeds come uncompressed too, so that a mutation reaches the inner parsers. */
#include "base/cursor.h"
#include "base/io.h"
#include "capture/format.h"
#include "report/formats/formats.h"
#include "tests/fuzz/fuzz.h"

#include <zlib.h>

#define SIZES_OFFSET 8
#define KEEP_CHECKSUMS 0x80 /* an unused flag, in the last byte before the sizes */
#define MAX_EVENTS_TO_COPY 10000

static void
put_u32 (guint8 *at, gsize value)
{
  guint32 little = GUINT32_TO_LE ((guint32) value);

  memcpy (at, &little, sizeof little);
}

static void
seal (guint8 *header, gsize size)
{
  put_u32 (header + size - 4, crc32_z (0, header, size - 4));
}

static void
repair (guint8 *bytes, gsize size)
{
  guint8 *end = bytes + size;

  if (size >= TACHO_FILE_HEADER_SIZE)
    seal (bytes, TACHO_FILE_HEADER_SIZE);
  for (guint8 *at = bytes; end - at >= TACHO_CHUNK_HEADER_SIZE; at++)
    if (memcmp (at, TACHO_CHUNK_MAGIC, TACHO_CHUNK_MAGIC_SIZE) == 0 &&
        (at[SIZES_OFFSET - 1] & KEEP_CHECKSUMS) == 0)
      {
        TachoCursor sizes = tacho_cursor (at + SIZES_OFFSET, 4);
        guint8 *payload = at + TACHO_CHUNK_HEADER_SIZE;
        gsize stored_size = tacho_cursor_u32 (&sizes);

        put_u32 (payload - 8, crc32_z (0, payload, MIN (stored_size, (gsize) (end - payload))));
        seal (at, TACHO_CHUNK_HEADER_SIZE);
      }
}

static void export(TachoMerge *merge)
{
  TachoFilterSpec spec = TACHO_FILTER_SPEC_INIT;
  g_autoptr (TachoFilter) filter = tacho_filter_new (&spec, tacho_merge_get_dict (merge), NULL);
  g_autoptr (TachoProfile) profile = tacho_profile_new (merge, filter, 16, 0, NULL);
  tacho_autofd int fd = fuzz_file ("", 0);
  g_autoptr (TachoOutput) out = tacho_output_new (fd);

  g_assert_true (tacho_write_folded (profile, out, NULL));
}

/* What could be read must survive being saved. */
static void
copy (TachoMerge *merge, guint64 n_events)
{
  g_autoptr (TachoDict) dict = tacho_dict_new ();
  tacho_autofd int fd = fuzz_file ("", 0);
  g_autoptr (TachoReader) reader = NULL;

  g_assert_true (tacho_merge_save (merge, fd, NULL, NULL, NULL));
  reader = tacho_reader_new (fd, "copy", dict, NULL);
  g_assert_cmpuint (fuzz_read_capture (reader), ==, n_events);
}

int
LLVMFuzzerTestOneInput (const guint8 *data, gsize size)
{
  g_autofree guint8 *bytes = memcpy (g_malloc (size + 1), data, size);
  g_autoptr (TachoDict) dict = tacho_dict_new ();
  g_autoptr (TachoMerge) merge = tacho_merge_new (dict);
  tacho_autofd int fd = -1;
  TachoReader *reader;
  guint64 n_events;

  repair (bytes, size);
  fd = fuzz_file (bytes, size);
  reader = tacho_reader_new (fd, "input", dict, NULL);
  if (reader == NULL)
    return 0;
  if (size % 2 == 0)
    tacho_reader_load_locations (reader);
  n_events = fuzz_read_capture (reader);
  tacho_merge_add (merge, reader);
  if (n_events <= MAX_EVENTS_TO_COPY)
    {
      copy (merge, n_events);
      export(merge);
    }
  return 0;
}
