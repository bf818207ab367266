/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "import/perf-fit.h"

#define WAIT_MS 100

static void
on_file_read (gpointer data, guint32 file, const char *build_id, TachoContent content)
{
}

static void
on_unwound (gpointer data, guint64 cookie, const TachoUnwound *stack)
{
}

static void
on_named (gpointer data, guint64 cookie, const TachoName *name)
{
  ((TachoPerfFit *) data)->answer = name->unknown;
}

gboolean
tacho_perf_fit_check (TachoPerfFit *self, int fd, const TachoMmapRecord *mmap)
{
  static const TachoWorkerCallbacks callbacks = { on_file_read, on_unwound, on_named, NULL };
  static const TachoWorkerOptions options;
  guint32 file = ++self->n_asked, culprit;
  gboolean ok;

  if (self->worker == NULL)
    self->worker = tacho_worker_new (&options, &callbacks, self, NULL);
  ok = self->worker != NULL && tacho_worker_add_file (self->worker, file, fd, -1, "") &&
       tacho_worker_check_mapping (self->worker, 0, file, mmap->file_offset, mmap->size) &&
       tacho_worker_drop_file (self->worker, file);
  while (ok && !tacho_worker_is_idle (self->worker))
    {
      tacho_worker_wait (self->worker, WAIT_MS);
      ok = tacho_worker_dispatch (self->worker, &culprit);
    }
  if (!ok)
    tacho_perf_fit_clear (self);
  return ok && self->answer != TACHO_UNKNOWN_FILE_CHANGED;
}

void
tacho_perf_fit_clear (TachoPerfFit *self)
{
  g_clear_pointer (&self->worker, tacho_worker_free);
}
