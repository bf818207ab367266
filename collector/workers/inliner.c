/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "collector/workers/inliner.h"

#include "collector/workers/source-sums.h"

struct TachoInliner
{
  TachoContext *context;
  TachoSupervisor *supervisor;
  TachoSourceSums *sums; /* NULL unless source files may be read */
  GArray *postponed;     /* of TachoNameRequest: to ask again once their sources have been read */
};

static void
note_dwarf_fault (TachoInliner *self, guint32 id, TachoDwarfFault fault)
{
  const TachoWorkerFile *file =
      tacho_worker_files_find (tacho_supervisor_get_files (self->supervisor), id);
  g_autofree char *text = NULL;

  if (file == NULL)
    return;
  text = tacho_dwarf_fault_explain (fault, tacho_pin_get_path (file->pin));
  self->context->note (self->context->data, "bad-dwarf", text);
}

static void
on_named (gpointer data, const TachoNameRequest *request, const TachoName *name)
{
  TachoInliner *self = data;
  g_autofree TachoNameLevel *levels = NULL;
  gboolean is_late = request->dict_serial != self->context->dict_serial;
  g_autofree TachoNameLevel *callees = NULL;
  gboolean has_stamps = TRUE;
  TachoName stamped = *name;

  if (name->dwarf_fault != TACHO_DWARF_SOUND)
    note_dwarf_fault (self, request->file, name->dwarf_fault);
  if (is_late)
    self->context->note (self->context->data, "late-dwarf",
                         "debug information was read too slowly, so some inlined frames and source "
                         "lines may be missing; tacho symbolize adds them");
  if (is_late || name->unknown != TACHO_UNKNOWN_NONE)
    return;
  stamped.levels = levels = g_memdup2 (name->levels, name->n_levels * sizeof *levels);
  for (guint i = 0; self->sums != NULL && i < name->n_levels; i++)
    has_stamps &= tacho_source_sums_improve_stamp (self->sums, &levels[i]);
  stamped.callees = callees = g_memdup2 (name->callees, name->n_callees * sizeof *callees);
  for (guint i = 0; self->sums != NULL && i < name->n_callees; i++)
    has_stamps &= tacho_source_sums_improve_stamp (self->sums, &callees[i]);
  if (has_stamps)
    tacho_name_apply (&stamped, self->context->dict, request->location);
  else
    g_array_append_vals (self->postponed, request, 1);
}

static void
on_reset (gpointer data, const char *cause)
{
  TachoInliner *self = data;
  g_autofree char *text =
      g_strconcat (cause, "; some inlined frames and source lines may be missing", NULL);

  if (cause != NULL)
    self->context->note (self->context->data, "worker-failed", text);
}

TachoInliner *
tacho_inliner_new (TachoContext *context)
{
  static const TachoSupervisorCallbacks callbacks = { .named = on_named, .reset = on_reset };
  TachoInliner *self = g_new0 (TachoInliner, 1);

  self->context = context;
  self->supervisor = tacho_supervisor_new (context, &context->options.worker, &callbacks, self);
  self->postponed = g_array_new (FALSE, FALSE, sizeof (TachoNameRequest));
  if (context->options.worker.name_flags & TACHO_NAME_SOURCE_SUMS)
    self->sums = tacho_source_sums_new (context->io);
  return self;
}

void
tacho_inliner_free (TachoInliner *self)
{
  tacho_supervisor_free (self->supervisor);
  g_clear_pointer (&self->sums, tacho_source_sums_free);
  g_array_unref (self->postponed);
  g_free (self);
}

TachoSupervisor *
tacho_inliner_get_supervisor (TachoInliner *self)
{
  return self->supervisor;
}

void
tacho_inliner_ask (TachoInliner *self, TachoPin *pin, const TachoNameRequest *request)
{
  tacho_worker_files_ensure (tacho_supervisor_get_files (self->supervisor), pin);
  tacho_supervisor_name (self->supervisor, request);
}

gboolean
tacho_inliner_send (TachoInliner *self)
{
  if (self->postponed->len > 0 && tacho_source_sums_are_ready (self->sums))
    {
      for (guint i = 0; i < self->postponed->len; i++)
        tacho_supervisor_name (self->supervisor,
                               &g_array_index (self->postponed, TachoNameRequest, i));
      g_array_set_size (self->postponed, 0);
    }
  tacho_supervisor_send (self->supervisor);
  return self->postponed->len + tacho_supervisor_count_backlog (self->supervisor) > 0;
}
