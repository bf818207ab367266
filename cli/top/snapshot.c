/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "cli/top/snapshot.h"

#include "base/clock.h"
#include "base/io.h"
#include "base/units.h"
#include "report/output/file-kinds.h"
#include "report/wait-checks.h"
#include "report/warnings.h"

TachoSnapshot *
tacho_snapshot_take (TachoRecorder *recorder, const TachoFilterSpec *spec, gint64 window_ns,
                     gint64 since_ns, GError **error)
{
  g_autoptr (TachoDict) dict = tacho_dict_new ();
  tacho_autofd int fd = tacho_open_memory_file (error);
  TachoSnapshot *self;
  TachoReader *reader;
  gint64 end_ns;

  if (fd < 0 || !tacho_recorder_save (recorder, fd, error) ||
      (reader = tacho_reader_new (fd, "the recording", dict, error)) == NULL)
    return NULL;
  end_ns = tacho_reader_get_extent (reader).last_ns + 1;
  self = g_new0 (TachoSnapshot, 1);
  self->spec = *spec;
  /* A start that is not before the end means that the clock was set back. */
  self->spec.range =
      (TachoSpan){ MAX (end_ns - window_ns, since_ns <= end_ns ? since_ns : G_MININT64), end_ns };
  self->merge = tacho_merge_new (dict);
  tacho_merge_add (self->merge, reader);
  self->filter = tacho_filter_new (&self->spec, dict, NULL);
  if (tacho_require_waits_for (self->merge, spec, error))
    self->profile = tacho_profile_new (self->merge, self->filter, 0, 0, error);
  if (self->profile == NULL)
    g_clear_pointer (&self, tacho_snapshot_free);
  else
    tacho_profile_set_idle_aside (self->profile);
  return self;
}

void
tacho_snapshot_free (TachoSnapshot *self)
{
  g_clear_pointer (&self->profile, tacho_profile_free);
  tacho_filter_free (self->filter);
  tacho_merge_free (self->merge);
  g_free (self);
}

char *
tacho_snapshot_describe (const TachoSnapshot *self)
{
  const TachoProfile *profile = self->profile;
  const char *frequency =
      tacho_reader_get_meta (tacho_merge_get_readers (self->merge)->pdata[0], "frequency");
  gint64 length_ns = MAX (tacho_profile_get_recorded_ns (profile), 1);
  g_autofree char *length = tacho_format_duration (length_ns);
  guint64 running_ns = profile->states[TACHO_STATE_RUNNING].weight;
  GString *text = g_string_new (NULL);

  if (frequency != NULL)
    g_string_append_printf (text, "%s Hz, ", frequency);
  if (profile->time == TACHO_TIME_CPU)
    g_string_append_printf (text, "%.0f samples/s%s",
                            (double) profile->total.count * 1e9 / (double) length_ns,
                            profile->is_time ? ", " : "");
  if (profile->time == TACHO_TIME_WALL || (profile->time == TACHO_TIME_CPU && profile->is_time))
    g_string_append_printf (text, "%.2f CPUs", (double) running_ns / (double) length_ns);
  if (profile->time != TACHO_TIME_CPU)
    g_string_append_printf (text, "%s%.2f threads waiting",
                            profile->time == TACHO_TIME_WALL ? " and " : "",
                            (double) (profile->total.weight - running_ns) / (double) length_ns);
  else if (!profile->is_time && *profile->kind != '\0')
    g_string_append_printf (text, " of %s", profile->kind);
  g_string_append_printf (text,
                          " over %s, %" G_GUINT64_FORMAT " lost, %" G_GUINT64_FORMAT " truncated",
                          length, profile->lost, profile->truncated);
  return g_string_free (text, FALSE);
}

char *
tacho_snapshot_describe_idle (const TachoSnapshot *self)
{
  const TachoProfile *profile = self->profile;
  g_autofree char *states = tacho_profile_dup_states_aside (profile);

  if (profile->aside.weight == 0)
    return NULL;
  return g_strdup_printf ("%.2f idle threads are set aside; --state %s shows them",
                          (double) profile->aside.weight /
                              (double) MAX (tacho_profile_get_recorded_ns (profile), 1),
                          states);
}

char *
tacho_snapshot_dup_warning (const TachoSnapshot *self)
{
  static const char *const routine[] = { "no-samples", "few-samples", "partial-range", "waiting",
                                         NULL };
  g_autoptr (GPtrArray) warnings = tacho_warnings_collect (self->profile);
  g_autofree char *late = tacho_format_duration (self->late_ns);

  if (self->profile->lost > 0)
    return g_strdup_printf ("fell behind and lost %" G_GUINT64_FORMAT
                            " samples; lower the rate with -F",
                            self->profile->lost);
  if (self->late_ns > 0)
    return g_strdup_printf ("fell behind by %s; lower the rate with -F, or raise --interval", late);
  for (guint i = 0; i < warnings->len; i++)
    {
      const TachoNote *warning = warnings->pdata[i];

      if (!g_strv_contains (routine, warning->key))
        return g_strdup (warning->text);
    }
  return NULL;
}

char *
tacho_snapshot_save (TachoSnapshot *self, TachoEventFilter filter, gpointer data, GError **error)
{
  g_autoptr (TachoNewFile) file =
      tacho_new_file_open_dated ("top.tacho", tacho_file_kind ("capture"), error);

  tacho_profile_rewind (self->profile);
  if (file == NULL ||
      !tacho_merge_save (self->merge, tacho_new_file_get_fd (file), filter, data, error) ||
      !tacho_new_file_commit (file, error))
    return NULL;
  return g_strdup (tacho_new_file_get_path (file));
}
