/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "collector/survivors.h"

#include "collector/system/proc.h"

#define MAX_LISTED 8

struct TachoSurvivors
{
  gint32 command_pid; /* or 0 */
  GHashTable *pids;
};

TachoSurvivors *
tacho_survivors_new (const TachoTarget *target)
{
  TachoSurvivors *self = g_new0 (TachoSurvivors, 1);

  self->command_pid = target->kind == TACHO_TARGET_COMMAND ? target->pids[0] : 0;
  self->pids = g_hash_table_new (NULL, NULL);
  return self;
}

void
tacho_survivors_free (TachoSurvivors *self)
{
  g_hash_table_unref (self->pids);
  g_free (self);
}

void
tacho_survivors_feed (TachoSurvivors *self, const TachoRecord *record)
{
  if (self->command_pid == 0 || record->pid != record->tid)
    return;
  if (record->type == TACHO_RECORD_FORK)
    g_hash_table_add (self->pids, GINT_TO_POINTER (record->pid));
  else if (record->type == TACHO_RECORD_EXIT)
    g_hash_table_remove (self->pids, GINT_TO_POINTER (record->pid));
}

static gboolean
is_running (gint32 pid)
{
  TachoProcStatus status;

  return tacho_proc_read_status (pid, &status);
}

void
tacho_survivors_describe (TachoSurvivors *self, TachoWriter *writer)
{
  g_autoptr (GString) list = g_string_new (NULL);
  g_autofree char *text = NULL;
  GHashTableIter iter;
  gpointer pid;
  guint count = 0;

  if (is_running (self->command_pid))
    return;
  g_hash_table_iter_init (&iter, self->pids);
  while (g_hash_table_iter_next (&iter, &pid, NULL))
    if (is_running (GPOINTER_TO_INT (pid)) && count++ < MAX_LISTED)
      g_string_append_printf (list, "%s%d", count > 1 ? "," : "", GPOINTER_TO_INT (pid));
  if (count == 0)
    return;
  text =
      g_strdup_printf ("the command left %u process%s still running (pid %s%s), whose later "
                       "time is missing; make it wait for its children, or record them with -p",
                       count, count > 1 ? "es" : "", list->str, count > MAX_LISTED ? ",..." : "");
  tacho_writer_add_note (writer, "left-running", text);
}
