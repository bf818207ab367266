/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "collector/workers/space-sync.h"

#include "base/clock.h"
#include "base/io.h"

#define LOOK_INTERVAL_NS (100 * TACHO_NS_PER_MS)

/* A script that barely ran is not worth a note. */
#define SAMPLES_FOR_NOTE 20

TachoMirror *
tacho_mirror_new (const TachoProcess *process)
{
  TachoMirror *self = g_new0 (TachoMirror, 1);

  self->id = process->id;
  self->pid = process->pid;
  self->unnamed = g_array_new (FALSE, FALSE, sizeof (TachoNameRequest));
  return self;
}

void
tacho_mirror_free (TachoMirror *self)
{
  g_clear_pointer (&self->perf_map, tacho_perf_map_free);
  g_array_unref (self->unnamed);
  g_free (self);
}

void
tacho_mirror_reset (TachoMirror *self)
{
  self->maps_version = 0;
  self->has_jitdump = self->has_perf_map = FALSE;
  self->next_look_ns = 0;
}

static void
survey (TachoMirror *self, TachoContext *context, TachoChannel *channel, const GArray *maps,
        TachoKept kept)
{
  for (guint i = kept.lowest; i < maps->len - kept.highest; i++)
    {
      TachoPin *pin = g_array_index (maps, TachoTrackedMapping, i).pin;
      const TachoChannelFile *file = pin != NULL ? tacho_channel_ensure_file (channel, pin) : NULL;

      if (pin != NULL && self->runtime == NULL)
        self->runtime = tacho_runtime_find (tacho_pin_get_path (pin));
      if (file == NULL || file->is_anonymous)
        self->has_anonymous_code = TRUE;

      /* The process through which it was tried may have been gone, while this one is not. */
      else if (file->failure == TACHO_UNKNOWN_FILE_MISSING)
        {
          self->lacks_file = TRUE;
          context->doubt (context->data, self->pid);
        }
    }
}

/* A slow file system may have answered since. The scans set the pace, as they grow rarer. */
static gboolean
should_retry (const TachoMirror *self, const TachoProcess *process)
{
  return self->lacks_file && self->next_scan_ns != process->next_scan_ns;
}

static gboolean
send_maps (TachoMirror *self, TachoContext *context, TachoChannel *channel, TachoProcess *process)
{
  TachoKept kept = { 0 };

  /* Only a full list lets the checker of replies forget the files that are no longer mapped. */
  if (self->maps_version != 0 && self->maps_version == process->changed_since.version &&
      !should_retry (self, process) && ++self->n_updates < process->maps->len)
    kept = tacho_maps_count_outside (process->maps, process->changed_since.first_runtime_addr,
                                     process->changed_since.end_runtime_addr);
  else
    self->n_updates = 0;
  if (!tacho_channel_set_space (channel, self->id, process->maps, kept))
    return FALSE;
  self->maps_version = process->changed_since.version = process->maps_version;
  process->changed_since.first_runtime_addr = G_MAXUINT64;
  process->changed_since.end_runtime_addr = 0;
  if (self->n_updates == 0)
    self->lacks_file = FALSE;
  self->next_scan_ns = process->next_scan_ns;
  survey (self, context, channel, process->maps, kept);
  return TRUE;
}

static void
look_for_perf_map (TachoMirror *self, TachoContext *context, TachoChannel *channel)
{
  const TachoPast *past = context->options.past;
  tacho_autofd int fd = -1;

  if (self->perf_map != NULL)
    fd = tacho_perf_map_open (self->perf_map, context->io);
  else if (past != NULL && past->open_perf_map != NULL)
    fd = past->open_perf_map (past->data, self->pid);
  if (fd >= 0 && tacho_channel_add_jit (channel, self->id, fd, TACHO_JIT_PERF_MAP))
    self->has_perf_map = self->has_seen_jit_file = TRUE;
}

gboolean
tacho_mirror_sync (TachoMirror *self, TachoContext *context, TachoChannel *channel,
                   TachoProcess *process, gint32 tid, gint64 time_ns)
{
  self->n_samples++;
  if ((self->maps_version != process->maps_version || should_retry (self, process)) &&
      !send_maps (self, context, channel, process))
    return FALSE;
  if (process->jitdump != NULL && !self->has_jitdump)
    {
      int fd = tacho_pins_open (context->pins, process->jitdump).fd;

      if (fd >= 0 && !tacho_channel_add_jit (channel, self->id, fd, TACHO_JIT_DUMP))
        return FALSE;
      self->has_jitdump = TRUE;
      self->has_seen_jit_file |= fd >= 0;
    }
  if (self->has_anonymous_code && !self->has_perf_map && time_ns >= self->next_look_ns)
    {
      if (self->perf_map == NULL && context->options.past == NULL)
        self->perf_map = tacho_perf_map_new (process, tid);
      self->next_look_ns = context->options.past != NULL
                               ? G_MAXINT64
                               : time_ns + LOOK_INTERVAL_NS * (context->options.always_on ? 50 : 1);
      look_for_perf_map (self, context, channel);
    }
  if (self->has_perf_map)
    context->perf_map_ns = time_ns;
  return self->maps_version != 0;
}

void
tacho_mirror_conclude (TachoMirror *self, TachoContext *context, TachoChannel *channel)
{
  if (self->unnamed->len > 0 && self->maps_version != 0 && !self->has_perf_map)
    look_for_perf_map (self, context, channel);
  if (self->maps_version != 0 && self->has_seen_jit_file)
    {
      for (guint i = 0; i < self->unnamed->len; i++)
        tacho_channel_name (channel, &g_array_index (self->unnamed, TachoNameRequest, i));
      g_array_set_size (self->unnamed, 0);
    }
  if (!self->has_seen_jit_file && self->runtime != NULL && self->n_samples >= SAMPLES_FOR_NOTE &&
      (self->runtime->interprets || self->unnamed->len > 0))
    context->note (context->data, self->runtime->note_key, self->runtime->note);
}
