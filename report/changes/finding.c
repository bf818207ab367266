/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "report/changes/finding.h"

#include "base/map.h"
#include "report/changes/narrow.h"

/* A doubt of more bins is worth narrowing by the load. */
#define DOUBT_BINS 10

/* Enough to see whether a process lives through much of a side. */
#define N_BINS 12

typedef struct
{
  TachoSubjectSpec spec;
  TachoFilter *filter;
  TachoProfile *profile;
} Side;

static void
side_clear (Side *self)
{
  g_clear_pointer (&self->profile, tacho_profile_free);
  g_clear_pointer (&self->filter, tacho_filter_free);
  tacho_subject_spec_clear (&self->spec);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC (Side, side_clear)

static gboolean
read_side (Side *self, const TachoSubject *subject, TachoSpan range, guint32 max_bins,
           TachoMerge *merge, const TachoFilterSpec *within, GError **error)
{
  tacho_subject_spec_init (&self->spec, subject, within);
  self->spec.spec.range = range;
  self->filter = tacho_filter_new (&self->spec.spec, tacho_merge_get_dict (merge), error);
  return self->filter != NULL &&
         (self->profile = tacho_profile_new (merge, self->filter, max_bins, 0, error)) != NULL;
}

/* An interpreted program has no build ID, so this is all that shows its deployment. Processes that
 * come and go all the time do not count. */
static gboolean
was_restarted (const TachoProfile *before, const TachoProfile *after)
{
  g_auto (TachoMap) first_bins = { 0 };
  gboolean has_long_life = FALSE;

  for (const TachoRow *row = before->rows; row < before->rows + before->n_rows; row++)
    {
      guint32 pid = (guint32) tacho_dict_task (before->dict, row->task)->pid;

      if (pid != 0 && tacho_map_get (&first_bins, pid) == 0)
        tacho_map_set (&first_bins, pid, row->bin + 1);
      has_long_life |=
          pid != 0 && row->bin + 1 - tacho_map_get (&first_bins, pid) >= before->n_bins / 2;
    }
  for (const TachoRow *row = after->rows; row < after->rows + after->n_rows; row++)
    if (tacho_map_get (&first_bins, (guint32) tacho_dict_task (after->dict, row->task)->pid) != 0)
      return FALSE;
  return has_long_life && after->n_rows > 0;
}

static gboolean
narrow (TachoFinding *self, TachoProfile *const *sides, gint64 bin_ns, GError **error)
{
  const gboolean has_culprit = tacho_cause_has_culprit (&self->cause);
  const gint64 margin_ns = (has_culprit ? 4 : 1) * DOUBT_BINS * bin_ns;
  const TachoSpan doubt = self->between;
  const TachoSpan range = { doubt.first_ns - margin_ns, doubt.last_ns + margin_ns };
  g_auto (Side) around = { 0 };
  guint bin = 0;

  /* Only a new build leaves no doubt at all. */
  if (tacho_span_length (self->doubt) == 0 ||
      (!has_culprit && tacho_span_length (doubt) <= DOUBT_BINS * bin_ns))
    return TRUE;
  if (!read_side (&around, self->subject, range,
                  (guint32) MIN (tacho_span_length (range) / bin_ns + 1, G_MAXUINT16),
                  sides[0]->merge, tacho_filter_get_spec (sides[0]->filter), error))
    return FALSE;
  if (around.profile->gaps->len == 0)
    bin = tacho_narrow_step (sides, self->cpus, &self->cause, around.profile);
  if (bin != 0)
    {
      self->time_ns = around.profile->extent.first_ns + bin * around.profile->bin_ns;
      self->doubt = (TachoSpan){ self->time_ns - bin_ns, self->time_ns + bin_ns };
    }
  else if (tacho_span_length (doubt) > 3 * DOUBT_BINS * bin_ns)
    self->doubt = doubt;
  return TRUE;
}

gboolean
tacho_finding_explain (TachoFinding *self, TachoMerge *merge, const TachoFilterSpec *within,
                       gint64 bin_ns, GError **error)
{
  g_auto (Side) before = { 0 };
  g_auto (Side) after = { 0 };
  g_autoptr (TachoDiff) diff = NULL;

  if (!read_side (&before, self->subject, self->shown[0], N_BINS, merge, within, error) ||
      !read_side (&after, self->subject, self->shown[1], N_BINS, merge, within, error))
    return FALSE;
  tacho_profile_take_kind (before.profile, after.profile);
  tacho_profile_take_kind (after.profile, before.profile);
  if (!before.profile->is_time || !after.profile->is_time)
    return TRUE;
  diff = tacho_diff_new (before.profile, after.profile, TACHO_MEASURE_RATE, TACHO_PAIR_BY_NAME);
  memcpy (self->cpus, diff->nodes[0].entry.total.value, sizeof self->cpus);
  self->cause = tacho_cause_find (diff, self->builds != NULL && self->builds->len > 0);
  self->was_restarted =
      self->cause.kind != TACHO_CAUSE_STOP && was_restarted (before.profile, after.profile);
  return narrow (self, (TachoProfile *[]){ before.profile, after.profile }, bin_ns, error);
}

void
tacho_finding_clear (TachoFinding *self)
{
  g_clear_pointer (&self->builds, g_array_unref);
  tacho_cause_clear (&self->cause);
}

char *
tacho_finding_describe (const TachoFinding *self)
{
  g_autofree char *cause = tacho_cause_describe (&self->cause);
  g_autofree char *builds =
      self->builds->len > 0
          ? tacho_builds_describe (&g_array_index (self->builds, TachoBuild, 0), self->builds->len)
          : NULL;

  return g_strjoin ("; ", cause,
                    builds != NULL        ? builds
                    : self->was_restarted ? "restarted"
                                          : NULL,
                    NULL);
}
