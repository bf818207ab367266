/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "push/spool.h"

#include "base/clock.h"
#include "base/error.h"
#include "base/io.h"
#include "cli/client/client.h"

#include <malloc.h>

#define BATCH_NS (60 * TACHO_NS_PER_SECOND)
#define BATCH_BYTES (512 * 1024)

/* A frame's name can come with the write after that of its samples, so the last piece waits. */
#define HELD_BACK_NS (4 * TACHO_NS_PER_SECOND)

#define PRESENT_NS (15 * TACHO_NS_PER_SECOND)

/* A copy of a segment, as far as it was written. */
typedef struct
{
  TachoSegmentInfo info;
  TachoDict *dict;
  TachoReader *reader; /* NULL if nothing of it can be read */
  TachoFilter *filter;
  TachoWindows *windows;
  GArray *pieces;
  guint n_ripe; /* of those */
} Copy;

struct TachoSpool
{
  gboolean session_bus;
  const TachoFilterSpec *spec;
  const TachoPacking *packing;
  TachoLabeller *labeller;
  TachoClient *client;
  GArray *segments;
  Copy *copy;
  GArray *requests;
  gint64 latest_ns[2]; /* that a profile has had, and a late one */
};

#define SEGMENT(self, i) (&g_array_index ((self)->segments, TachoSegmentInfo, i))
#define PIECE(copy, i) (&g_array_index ((copy)->pieces, TachoPiece, i))

static void
copy_free (Copy *self)
{
  g_clear_pointer (&self->windows, tacho_windows_free);
  g_clear_pointer (&self->filter, tacho_filter_free);
  g_clear_pointer (&self->reader, tacho_reader_free);
  g_clear_pointer (&self->pieces, g_array_unref);
  tacho_dict_unref (self->dict);
  g_free (self);
}

G_DEFINE_AUTOPTR_CLEANUP_FUNC (Copy, copy_free)

TachoSpool *
tacho_spool_new (gboolean session_bus, const TachoFilterSpec *spec, const TachoPacking *packing,
                 TachoLabeller *labeller)
{
  TachoSpool *self = g_new (TachoSpool, 1);

  *self = (TachoSpool){ session_bus, spec, packing, labeller, .requests = tacho_requests_new () };
  return self;
}

void
tacho_spool_rest (TachoSpool *self)
{
  if (self->copy == NULL)
    return;
  g_clear_pointer (&self->copy, copy_free);
  malloc_trim (0);
}

void
tacho_spool_free (TachoSpool *self)
{
  g_clear_pointer (&self->copy, copy_free);
  g_clear_pointer (&self->client, tacho_client_free);
  g_clear_pointer (&self->segments, g_array_unref);
  g_array_unref (self->requests);
  g_free (self);
}

static gboolean
keep_request (const TachoRequest *request, gpointer data)
{
  g_bytes_ref (request->body);
  g_array_append_vals (((TachoSpool *) data)->requests, request, 1);
  return TRUE;
}

static GArray *
list_segments (TachoSpool *self, GError **error)
{
  GArray *segments;

  if (self->client == NULL && (self->client = tacho_client_new (self->session_bus, error)) == NULL)
    return NULL;
  tacho_client_ask_no_password (self->client);
  if ((segments = tacho_client_list_segments (self->client, error)) == NULL)
    g_clear_pointer (&self->client, tacho_client_free);
  return segments;
}

gboolean
tacho_spool_refresh (TachoSpool *self, GError **error)
{
  /* A client knows one daemon, and that may have been restarted. */
  GArray *segments = self->client != NULL ? list_segments (self, NULL) : NULL;

  if (segments == NULL && (segments = list_segments (self, error)) == NULL)
    return FALSE;
  g_clear_pointer (&self->segments, g_array_unref);
  self->segments = segments;
  if (self->copy != NULL && !self->copy->info.is_sealed)
    tacho_spool_rest (self);
  return TRUE;
}

static guint
count_ripe (const Copy *copy)
{
  const guint count = copy->pieces->len;

  if (copy->info.is_sealed || count == 0)
    return count;
  return count - (ABS (tacho_wall_ns () - PIECE (copy, count - 1)->span.last_ns) < HELD_BACK_NS);
}

/* A segment that has expired meanwhile is an error too, until the next refresh. */
static Copy *
fetch (TachoSpool *self, const TachoSegmentInfo *info, GError **error)
{
  g_autoptr (Copy) copy = NULL;
  g_autoptr (GError) cause = NULL;
  tacho_autofd int fd = -1;

  if (self->copy != NULL && self->copy->info.serial == info->serial)
    return self->copy;
  tacho_spool_rest (self);
  copy = g_new0 (Copy, 1);
  copy->info = *info;
  copy->dict = tacho_dict_new ();
  if ((self->client == NULL && !tacho_spool_refresh (self, error)) ||
      (fd = tacho_client_read_segment (self->client, copy->info.serial, error)) < 0 ||
      (copy->filter = tacho_filter_new (self->spec, copy->dict, error)) == NULL)
    return NULL;
  copy->reader = tacho_reader_new (fd, "the history", copy->dict, &cause);
  if (cause != NULL && cause->code != TACHO_ERROR_CORRUPT)
    {
      g_propagate_error (error, g_steal_pointer (&cause));
      return NULL;
    }
  if (copy->reader != NULL)
    {
      tacho_reader_omit_addresses (copy->reader);
      tacho_reader_require_kinds (copy->reader);
    }
  copy->pieces = copy->reader != NULL ? tacho_reader_dup_pieces (copy->reader)
                                      : g_array_new (FALSE, FALSE, sizeof (TachoPiece));
  copy->n_ripe = count_ripe (copy);
  copy->windows = tacho_windows_new (self->packing, self->labeller, copy->dict, copy->filter,
                                     keep_request, self);
  return self->copy = g_steal_pointer (&copy);
}

/* The place after the first @count pieces, of which there is at least one. */
static TachoPosition
get_position (const Copy *copy, guint count)
{
  return (TachoPosition){ copy->info.serial, PIECE (copy, count - 1)->end_offset,
                          PIECE (copy, 0)->span.first_ns, PIECE (copy, count - 1)->span.last_ns };
}

gboolean
tacho_spool_find_time (TachoSpool *self, gint64 since_ns, TachoPosition *position, GError **error)
{
  guint index = 0, count = 0;
  const Copy *copy;

  while (index + 1 < self->segments->len && SEGMENT (self, index)->extent.last_ns < since_ns)
    index++;
  *position = (TachoPosition){ .time_ns = tacho_wall_ns () };
  if (self->segments->len == 0)
    return TRUE;
  if ((copy = fetch (self, SEGMENT (self, index), error)) == NULL)
    return FALSE;
  while (count < copy->pieces->len && PIECE (copy, count)->span.last_ns < since_ns)
    count++;
  if (count > 0)
    *position = get_position (copy, count);
  position->serial = copy->info.serial;
  if (count < copy->pieces->len)
    position->time_ns = MAX (PIECE (copy, count)->span.first_ns, 1);
  return TRUE;
}

gboolean
tacho_spool_find_present (TachoSpool *self, TachoPosition *position, GError **error)
{
  TachoPosition present = { .time_ns = tacho_wall_ns () };
  guint index = self->segments->len, count;
  const Copy *copy;

  /* Segments with higher serials may have been copied in. */
  while (index > 0 && SEGMENT (self, index - 1)->is_sealed)
    index--;
  if (index == 0)
    return TRUE;
  if ((copy = fetch (self, SEGMENT (self, index - 1), error)) == NULL)
    return FALSE;
  for (count = copy->n_ripe;
       count > 0 && ABS (present.time_ns - PIECE (copy, count - 1)->span.last_ns) < PRESENT_NS;)
    count--;
  if (count > 0)
    present = get_position (copy, count);
  present.serial = copy->info.serial;
  if (tacho_position_is_before (position, &present))
    *position = present;
  return TRUE;
}

static TachoBatchPart
make_requests (const Copy *copy, const TachoStretch *stretch, guint64 end_offset,
               TachoBatchPart start)
{
  const TachoEvent *event;

  tacho_windows_begin_batch (copy->windows, stretch->is_late, start);
  tacho_reader_seek_bytes (copy->reader, stretch->from.offset, end_offset);
  while ((event = tacho_reader_next (copy->reader)) != NULL)
    tacho_windows_add (copy->windows, event, event->time_ns);
  return tacho_windows_flush (copy->windows);
}

static void
read_batch (TachoSpool *self, const Copy *copy, const TachoStretch *stretch, guint64 end_offset,
            GArray *requests)
{
  gint64 *latest_ns = &self->latest_ns[stretch->is_late != 0];
  const TachoBatchPart whole = { .latest_ns = *latest_ns };
  const gboolean is_part = stretch->part.end_row != 0;
  TachoBatchPart end = make_requests (copy, stretch, end_offset, is_part ? stretch->part : whole);
  g_autofree TachoRequest *made = NULL;
  gsize count;

  /* With other filters or labels the rows are others, and nobody can tell which of them were sent.
   */
  if (is_part && end.sum != stretch->part.sum)
    {
      g_array_set_size (self->requests, 0);
      end = make_requests (copy, stretch, end_offset, whole);
    }
  *latest_ns = end.latest_ns;
  made = g_array_steal (self->requests, &count);
  for (gsize i = 0; i < count; i++)
    made[i].part.sum = end.sum;
  g_array_append_vals (requests, made, (guint) count);
}

static void
read_pieces (TachoSpool *self, const Copy *copy, TachoStretch *stretch, GArray *requests)
{
  TachoPosition *from = &stretch->from;
  guint64 limit = stretch->to.serial == from->serial ? stretch->to.offset : G_MAXUINT64;
  guint first = 0, end;

  while (first < copy->n_ripe && PIECE (copy, first)->end_offset <= from->offset)
    first++;
  for (end = first; end < copy->n_ripe && PIECE (copy, end)->end_offset <= limit; end++)
    if (end > first &&
        (ABS (PIECE (copy, end)->span.last_ns - PIECE (copy, first)->span.first_ns) > BATCH_NS ||
         PIECE (copy, end)->end_offset - from->offset > BATCH_BYTES))
      break;
  if (end == first)
    {
      if (limit != G_MAXUINT64)
        *from = stretch->to;
      else if (copy->info.is_sealed)
        *from = (TachoPosition){ from->serial + 1, .time_ns = from->time_ns };
      return;
    }
  read_batch (self, copy, stretch, PIECE (copy, end - 1)->end_offset, requests);
  stretch->part = (TachoBatchPart){ 0 };
  *from = get_position (copy, end);
}

/* A serial was used again: a crash lost that segment, or the folder was emptied. All that was
 * recorded since then is new. */
static void
start_over (const TachoSpool *self, TachoStretch *stretch)
{
  TachoPosition *from = &stretch->from;
  const gint64 since_ns = (from->offset != 0 ? from->mark_ns : from->time_ns) - TACHO_NS_PER_SECOND;
  guint index = 0;

  while (index + 1 < self->segments->len && SEGMENT (self, index)->serial < from->serial &&
         SEGMENT (self, index)->is_sealed && SEGMENT (self, index)->extent.first_ns < since_ns)
    index++;
  *from = (TachoPosition){ SEGMENT (self, index)->serial, .time_ns = from->time_ns };
}

gboolean
tacho_spool_read (TachoSpool *self, TachoStretch *stretch, GArray *requests, guint64 *n_lost,
                  GError **error)
{
  TachoPosition *from = &stretch->from;
  const guint count = self->segments->len;
  const Copy *copy;
  gboolean is_damaged;
  guint index = 0;

  while (index < count && SEGMENT (self, index)->serial < from->serial)
    index++;
  if (index == count)
    {
      if (stretch->to.serial != G_MAXUINT64)
        {
          *n_lost += stretch->to.serial - from->serial + 1;
          *from = stretch->to;
        }
      else if (count > 0 &&
               SEGMENT (self, count - 1)->serial + SEGMENT (self, count - 1)->is_sealed <
                   from->serial)
        start_over (self, stretch);
      return TRUE;
    }
  if (SEGMENT (self, index)->serial > from->serial)
    {
      TachoPosition next = { SEGMENT (self, index)->serial, .time_ns = from->time_ns };

      /* Within the history a serial is missing where a segment was empty. */
      if (from->serial != 0 && (index == 0 || from->offset != 0))
        *n_lost += MIN (next.serial - 1, stretch->to.serial) - from->serial + 1;
      *from = tacho_position_is_before (&next, &stretch->to) ? next : stretch->to;
      return TRUE;
    }
  if ((copy = fetch (self, SEGMENT (self, index), error)) == NULL)
    return FALSE;
  is_damaged = copy->reader == NULL ? copy->info.is_sealed : tacho_reader_is_damaged (copy->reader);
  if (from->offset != 0 && !is_damaged &&
      (copy->pieces->len > 0 ? PIECE (copy, 0)->span.first_ns != from->mark_ns
                             : !copy->info.is_sealed))
    start_over (self, stretch);
  else
    read_pieces (self, copy, stretch, requests);
  *n_lost += is_damaged && from->serial > copy->info.serial;
  return TRUE;
}
