/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "collector/sampling/duplicates.h"
#include "base/map.h"

#define MAX_EXITED 256 /* threads remembered after their exit, which is reported twice too */

struct TachoDuplicates
{
  GHashTable *threads; /* tid -> TachoMap from queue to event */
  gint32 exited[MAX_EXITED];
  guint n_exits;
};

static void
free_thread (gpointer thread)
{
  tacho_map_clear (thread);
  g_free (thread);
}

TachoDuplicates *
tacho_duplicates_new (void)
{
  TachoDuplicates *self = g_new0 (TachoDuplicates, 1);

  self->threads = g_hash_table_new_full (NULL, NULL, NULL, free_thread);
  return self;
}

void
tacho_duplicates_free (TachoDuplicates *self)
{
  if (self == NULL)
    return;
  g_hash_table_unref (self->threads);
  g_free (self);
}

void
tacho_duplicates_forget (TachoDuplicates *self, gint32 tid)
{
  g_hash_table_remove (self->threads, GINT_TO_POINTER (tid));
}

gboolean
tacho_duplicates_keep (TachoDuplicates *self, guint queue, const TachoQueued *queued)
{
  const TachoRecord *record = &queued->record;
  gint32 tid = record->type == TACHO_RECORD_FORK ? record->fork.parent_tid : record->tid;
  guint32 event = (guint32) (queued->event_id % G_MAXUINT32) + 1;
  TachoMap *thread = g_hash_table_lookup (self->threads, GINT_TO_POINTER (tid));

  /* One thread can name another, and an exec can change a thread's id. Twice does no harm. */
  if (record->type == TACHO_RECORD_COMM)
    {
      if (record->comm.exec)
        tacho_duplicates_forget (self, tid);
      return TRUE;
    }

  if (thread == NULL)
    {
      thread = g_new0 (TachoMap, 1);
      g_hash_table_insert (self->threads, GINT_TO_POINTER (tid), thread);
    }
  if (tacho_map_get (thread, queue) == 0)
    tacho_map_set (thread, queue, event);
  else if (tacho_map_get (thread, queue) != event)
    return FALSE;

  if (record->type == TACHO_RECORD_FORK)
    tacho_duplicates_forget (self, record->tid);
  else if (record->type == TACHO_RECORD_EXIT)
    {
      gint32 *oldest = &self->exited[self->n_exits++ % MAX_EXITED];

      tacho_duplicates_forget (self, *oldest);
      *oldest = tid;
    }
  return TRUE;
}
