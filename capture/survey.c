/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "capture/survey.h"

#include "base/clock.h"
#include "base/error.h"
#include "base/io.h"
#include "capture/notes.h"
#include "capture/waits.h"

#include <errno.h>

#define MAX_META_PAIRS 1024

/* Spans this close are one: successive files each measure the clock's offset anew. */
#define SPAN_SLACK_NS TACHO_NS_PER_MS

static TachoNote *
add_note (TachoSurvey *self, const char *key, const char *text)
{
  TachoNote *note;

  for (guint i = 0; i < self->notes->len; i++)
    {
      note = self->notes->pdata[i];
      if (g_str_equal (note->key, key) && g_str_equal (note->text, text))
        return note;
    }
  note = g_new (TachoNote, 1);
  *note = (TachoNote){ g_strdup (key), g_strdup (text) };
  g_ptr_array_add (self->notes, note);
  return note;
}

static void
describe_damage (TachoSurvey *self)
{
  guint count = self->index.n_damaged + g_hash_table_size (self->damaged);

  if (self->damage_note == NULL)
    self->damage_note = add_note (self, "damaged", "");
  g_free (self->damage_note->text);
  self->damage_note->text = g_strdup_printf (
      "%s is damaged in %u %s, first seen at byte %" G_GUINT64_FORMAT
      ", and the samples and names stored there are missing; if it is a copy, copy it again",
      self->name, count, count == 1 ? "place" : "places", self->index.damage_offset);
}

void
tacho_survey_mark_damaged (TachoSurvey *self, const TachoChunk *chunk)
{
  if (self->damage_note == NULL)
    self->index.damage_offset = chunk->file_offset - TACHO_CHUNK_HEADER_SIZE;
  g_hash_table_add (self->damaged, (gpointer) chunk);
  describe_damage (self);
}

static gboolean
read_meta (TachoSurvey *self, TachoPayload *payload, const TachoChunk *chunk)
{
  if (!tacho_payload_load (payload, self->fd, chunk))
    return FALSE;
  for (guint i = 0; i < TACHO_META_N_COLUMNS; i++)
    while (tacho_cursor_left (&payload->columns[i]) > 0)
      {
        const char *key = tacho_cursor_string (&payload->columns[i]);
        const char *value = tacho_cursor_string (&payload->columns[i]);

        if (i == TACHO_META_PAIRS && g_str_equal (key, TACHO_META_WAIT_REACH))
          self->wait_reach_ns = MAX (self->wait_reach_ns, g_ascii_strtoll (value, NULL, 10));
        else if (i == TACHO_META_PAIRS && g_tree_nnodes (self->meta) < MAX_META_PAIRS)
          g_tree_replace (self->meta, g_strdup (key), g_strdup (value));
        else if (i == TACHO_META_NOTES && self->notes->len < TACHO_MAX_NOTES)
          add_note (self, key, value);
      }
  return !tacho_payload_failed (payload);
}

static void
add_span (GArray *spans, TachoSpan span)
{
  TachoSpan *last = spans->len > 0 ? &g_array_index (spans, TachoSpan, spans->len - 1) : NULL;

  if (last != NULL && span.first_ns - last->last_ns <= SPAN_SLACK_NS &&
      span.last_ns >= last->first_ns)
    *last = (TachoSpan){ MIN (last->first_ns, span.first_ns), MAX (last->last_ns, span.last_ns) };
  else
    g_array_append_val (spans, span);
}

void
tacho_survey_find_spans (TachoSurvey *self)
{
  g_array_set_size (self->spans, 0);
  for (guint i = 0; i < self->index.chunks->len; i++)
    if (tacho_survey_get_chunk (self, i)->type == TACHO_CHUNK_EVENTS)
      add_span (self->spans, tacho_survey_get_chunk (self, i)->span);
}

static int
compare_contents (gconstpointer a, gconstpointer b)
{
  const TachoChunk *x = a, *y = b;
  const gint64 first[] = { x->epoch, x->checksum, x->span.first_ns, x->span.last_ns };
  const gint64 second[] = { y->epoch, y->checksum, y->span.first_ns, y->span.last_ns };

  return memcmp (first, second, sizeof first);
}

/* A capture that was joined to itself, or to an earlier copy of itself, has its samples twice. */
static void
drop_repeats (TachoSurvey *self)
{
  guint count = self->index.chunks->len;
  g_autoptr (GTree) seen = g_tree_new (compare_contents);

  if (count == 0 || tacho_survey_get_chunk (self, count - 1)->part == 0)
    return;
  for (guint i = 0; i < count; i++)
    {
      TachoChunk *chunk = tacho_survey_get_chunk (self, i);
      const TachoChunk *earlier;

      if (chunk->type != TACHO_CHUNK_EVENTS)
        continue;
      if ((earlier = g_tree_lookup (seen, chunk)) == NULL)
        g_tree_insert (seen, chunk, chunk);
      else if (earlier->part != chunk->part)
        chunk->type = TACHO_CHUNK_DROPPED;
    }
}

/* Damage is found now, since callers ask for the spans before they read. */
static void
check_chunks (TachoSurvey *self)
{
  TachoPayload payload = { 0 };

  if (self->index.n_damaged > 0)
    describe_damage (self);
  for (guint i = 0; i < self->index.chunks->len; i++)
    {
      TachoChunk *chunk = tacho_survey_get_chunk (self, i);

      if (chunk->type == TACHO_CHUNK_END ||
          (chunk->type == TACHO_CHUNK_META ? read_meta (self, &payload, chunk)
                                           : tacho_payload_check (&payload, self->fd, chunk)))
        continue;
      tacho_survey_mark_damaged (self, chunk);
      chunk->type = TACHO_CHUNK_DROPPED;
    }
  drop_repeats (self);
  tacho_survey_find_spans (self);
  tacho_payload_clear (&payload);
  if (!tacho_survey_is_complete (self))
    {
      g_autofree char *text = g_strdup_printf (
          "%s was cut short, or is still being written, and is read up to its last whole chunk; "
          "let its recording end, or copy it again; after a kill or a full disk, record again",
          self->name);

      add_note (self, "cut", text);
    }
}

static int
compare_keys (gconstpointer a, gconstpointer b, gpointer data)
{
  return strcmp (a, b);
}

gboolean
tacho_survey_init (TachoSurvey *self, int fd, const char *name, GError **error)
{
  self->name = g_strdup (name);
  self->meta = g_tree_new_full (compare_keys, NULL, g_free, g_free);
  self->notes = tacho_notes_new ();
  self->spans = g_array_new (FALSE, FALSE, sizeof (TachoSpan));
  self->damaged = g_hash_table_new (NULL, NULL);
  self->fd = tacho_dup (fd);
  if (self->fd < 0)
    return tacho_fail_errno (error, errno, "cannot read %s", name);
  if (!tacho_index_build (&self->index, self->fd, error))
    {
      g_prefix_error (error, "%s: ", name);
      return FALSE;
    }
  check_chunks (self);
  return TRUE;
}

void
tacho_survey_clear (TachoSurvey *self)
{
  tacho_close (&self->fd);
  tacho_index_clear (&self->index);
  g_tree_unref (self->meta);
  g_ptr_array_unref (self->notes);
  g_array_unref (self->spans);
  g_hash_table_unref (self->damaged);
  g_free (self->name);
}

guint64
tacho_survey_get_whole_size (const TachoSurvey *self)
{
  guint count = self->index.chunks->len;

  return count > 0 ? tacho_chunk_get_end_offset (tacho_survey_get_chunk (self, count - 1)) : 0;
}

gboolean
tacho_survey_is_complete (const TachoSurvey *self)
{
  guint count = self->index.chunks->len;

  return count > 0 && tacho_survey_get_chunk (self, count - 1)->type == TACHO_CHUNK_END &&
         tacho_survey_get_whole_size (self) == self->index.size;
}
