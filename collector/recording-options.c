/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "collector/recording-options.h"

#include "collector/system/relatives.h"

#define DEFAULT_FLUSH_MS 1000

const char *const tacho_sampler_names[] = {
  [TACHO_SAMPLER_AUTO] = "auto", [TACHO_SAMPLER_BPF] = "bpf", [TACHO_SAMPLER_PERF] = "perf"
};
const char *const tacho_unwind_names[] = {
  [TACHO_UNWIND_AUTO] = "auto", [TACHO_UNWIND_FP] = "fp", [TACHO_UNWIND_LIBUNWIND] = "libunwind"
};

static void
copy_target (TachoTarget *target)
{
  GArray *pids = g_array_new (FALSE, FALSE, sizeof (gint32));

  g_array_append_vals (pids, target->pids, target->n_pids);
  if (target->with_children)
    {
      g_autoptr (GArray) children = tacho_relatives_find_descendants (target->pids, target->n_pids);

      g_array_append_vals (pids, children->data, children->len);
      target->n_optional += children->len;
    }
  target->n_pids = pids->len;
  target->pids = (void *) g_array_free (pids, FALSE);
  target->cgroup_dir = g_strdup (target->cgroup_dir);
}

void
tacho_recording_options_copy (TachoRecordingOptions *self, const TachoRecordingOptions *given)
{
  TachoWorkerOptions *worker = &self->pipeline.worker;

  *self = *given;
  copy_target (&self->sampler.target);
  self->sampler.event = g_strdup (self->sampler.event);
  self->description = g_strdup (self->description);
  worker->hidden_dir = g_strdup (worker->hidden_dir);
  worker->debug_dirs = (const char *const *) g_strdupv ((char **) worker->debug_dirs);

  self->flush_ms = self->flush_ms != 0 ? self->flush_ms : DEFAULT_FLUSH_MS;
  self->pipeline.partial_view |= self->sampler.target.kind == TACHO_TARGET_CGROUP;
  self->pipeline.sees_all = self->sampler.target.kind == TACHO_TARGET_ALL;
}

void
tacho_recording_options_clear (TachoRecordingOptions *self)
{
  g_free ((gpointer) self->sampler.target.pids);
  g_free ((gpointer) self->sampler.target.cgroup_dir);
  g_free ((gpointer) self->sampler.event);
  g_free ((gpointer) self->description);
  g_free ((gpointer) self->pipeline.worker.hidden_dir);
  g_strfreev ((char **) self->pipeline.worker.debug_dirs);
}
