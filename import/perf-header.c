/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "import/perf-header.h"

#include "base/error.h"
#include "base/io.h"
#include "import/perf-features.h"
#include "import/perf-format.h"

#define FIRST_MAGIC G_GUINT64_CONSTANT (0x454c494646524550) /* "PERFFILE", until Linux 3.3 */
#define FILE_HEADER_SIZE 104
#define SECTION_SIZE 16
#define MAX_ATTR_SIZE 4096
#define N_FEATURES 64 /* of 256; the later ones come last and none is defined */

typedef struct
{
  guint64 offset;
  guint64 size;
} Section;

static gboolean
is_magic (guint64 word)
{
  return word == TACHO_PERF_MAGIC || word == FIRST_MAGIC;
}

gboolean
tacho_perf_recognizes (TachoCursor start)
{
  guint64 word = tacho_cursor_u64 (&start);

  return is_magic (word) || is_magic (GUINT64_SWAP_LE_BE (word));
}

/* Moves past the magic. The first version spelled that the same everywhere, so ask the size. */
static guint64
read_header_size (TachoCursor *in, gboolean *swapped)
{
  guint64 size;

  tacho_cursor_u64 (in);
  size = tacho_cursor_u64 (in);
  *swapped = size > G_MAXUINT32;
  return *swapped ? GUINT64_SWAP_LE_BE (size) : size;
}

gboolean
tacho_perf_is_pipe_mode (TachoCursor start)
{
  gboolean swapped;

  return read_header_size (&start, &swapped) == TACHO_PERF_PIPE_HEADER_SIZE;
}

static Section
take_section (const TachoPerfHeader *self, TachoCursor *in)
{
  guint64 offset = tacho_perf_u64 (in, self->swapped);

  return (Section){ offset, tacho_perf_u64 (in, self->swapped) };
}

/* NULL unless it is all there and within the limit. */
static guint8 *
load_section (TachoStream *stream, Section section)
{
  guint64 file_size = tacho_stream_get_size (stream);
  g_autofree guint8 *bytes = NULL;

  if (section.offset > file_size ||
      section.size > MIN (file_size - section.offset, TACHO_PERF_MAX_SECTION))
    return NULL;
  bytes = g_malloc (section.size + 1);
  if (tacho_pread_all (tacho_stream_get_file (stream), bytes, section.size, section.offset) !=
      (gssize) section.size)
    return NULL;
  return g_steal_pointer (&bytes);
}

static gboolean
fail_header (GError **error)
{
  return tacho_fail (error, TACHO_ERROR_CORRUPT,
                     "its perf.data header is damaged or cut short, and no sample can be decoded "
                     "without it");
}

/* Each entry is an attribute followed by the section of its ids. */
static gboolean
read_events (TachoPerfHeader *self, TachoStream *stream, Section section, guint64 entry_size,
             GError **error)
{
  g_autofree guint8 *bytes = NULL;
  guint64 ids_size = 0;

  if (entry_size < PERF_ATTR_SIZE_VER0 + SECTION_SIZE || entry_size > MAX_ATTR_SIZE ||
      section.size < entry_size)
    return fail_header (error);
  if (section.size / entry_size > TACHO_PERF_MAX_EVENTS)
    return tacho_fail (error, TACHO_ERROR_LIMIT, "it claims more events than the limit of %d",
                       TACHO_PERF_MAX_EVENTS);
  bytes = load_section (stream, section);
  if (bytes == NULL)
    return fail_header (error);
  for (guint64 at = 0; at + entry_size <= section.size; at += entry_size)
    {
      TachoCursor attr = tacho_cursor (bytes + at, entry_size - SECTION_SIZE);
      TachoCursor rest = tacho_cursor (attr.end, SECTION_SIZE);
      Section where = take_section (self, &rest);
      g_autofree guint8 *ids = NULL;

      /* Counted here as well, since the sections may all be the same bytes. */
      ids_size += MIN (where.size, G_MAXUINT32);
      if (ids_size > TACHO_PERF_MAX_IDS * sizeof (guint64))
        return tacho_fail (error, TACHO_ERROR_LIMIT,
                           "it claims more event ids than the limit of %d", TACHO_PERF_MAX_IDS);
      ids = load_section (stream, where);
      if (!tacho_perf_events_add (&self->events, attr,
                                  tacho_cursor (ids, ids != NULL ? where.size : 0), error))
        return FALSE;
    }
  return TRUE;
}

/* After the records comes a table with a section for each bit that is set. */
static gboolean
read_features (TachoPerfHeader *self, TachoStream *stream, guint64 bits, GError **error)
{
  Section table = { self->data_end, SECTION_SIZE };

  for (guint feature = 0; feature < N_FEATURES; feature++)
    {
      g_autofree guint8 *entry = NULL;
      g_autofree guint8 *bytes = NULL;
      TachoCursor in;
      Section section;

      if ((bits >> feature & 1) == 0)
        continue;
      entry = load_section (stream, table);
      if (entry == NULL)
        {
          self->lost_features = TRUE;
          break;
        }
      table.offset += SECTION_SIZE;
      in = tacho_cursor (entry, SECTION_SIZE);
      section = take_section (self, &in);
      if (tacho_perf_feature_is_used (feature))
        bytes = load_section (stream, section);
      if (bytes != NULL &&
          !tacho_perf_read_feature (self, feature, tacho_cursor (bytes, section.size), error))
        return FALSE;
      if ((bytes == NULL && tacho_perf_feature_is_used (feature)) ||
          section.offset + section.size > tacho_stream_get_size (stream))
        self->lost_features = TRUE;
    }
  return TRUE;
}

/* The bitmap is an array of longs, so a 32-bit big-endian machine has the halves the other way. */
static guint64
take_feature_bits (const TachoPerfHeader *self, TachoCursor *in)
{
  guint64 bits = tacho_perf_u64 (in, self->swapped);

  if (self->swapped && (bits >> TACHO_PERF_FEATURE_HOST & 1) == 0 &&
      (bits >> (32 + TACHO_PERF_FEATURE_HOST) & 1) != 0)
    return bits << 32 | bits >> 32;
  return bits;
}

gboolean
tacho_perf_header_read (TachoPerfHeader *self, TachoStream *stream, GError **error)
{
  TachoCursor in = tacho_stream_peek (stream, FILE_HEADER_SIZE);
  guint64 header_size = read_header_size (&in, &self->swapped);
  guint64 entry_size, bits;
  Section events, data;

  tacho_perf_events_init (&self->events, self->swapped);
  self->build_ids = g_hash_table_new_full (g_str_hash, g_str_equal, g_free, g_free);
  self->cgroups = g_hash_table_new_full (g_int64_hash, g_int64_equal, g_free, g_free);
  self->data_end = TACHO_PERF_TO_THE_END;
  self->pipe_mode = header_size == TACHO_PERF_PIPE_HEADER_SIZE;
  if (self->pipe_mode)
    return tacho_stream_skip (stream, header_size);

  entry_size = tacho_perf_u64 (&in, self->swapped);
  events = take_section (self, &in);
  data = take_section (self, &in);
  take_section (self, &in); /* names of tracepoints, long out of use */
  bits = header_size >= FILE_HEADER_SIZE ? take_feature_bits (self, &in) : 0;
  if (in.failed || data.offset < header_size || data.size >= G_MAXUINT64 - data.offset)
    return fail_header (error);
  if (!read_events (self, stream, events, entry_size, error))
    return FALSE;
  tacho_stream_skip (stream, data.offset);
  self->in_folder = (bits >> TACHO_PERF_FEATURE_FOLDER & 1) != 0;
  self->unfinished = data.size == 0;
  if (self->unfinished)
    return TRUE;
  self->data_end = data.offset + data.size;
  return read_features (self, stream, bits, error);
}

void
tacho_perf_header_clear (TachoPerfHeader *self)
{
  tacho_perf_events_clear (&self->events);
  g_clear_pointer (&self->build_ids, g_hash_table_unref);
  g_clear_pointer (&self->cgroups, g_hash_table_unref);
  g_free (self->host);
  g_free (self->kernel);
  g_free (self->machine);
  g_free (self->command);
}
