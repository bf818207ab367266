/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The load of every subject over time. */
#pragma once

#include "report/changes/course.h"
#include "report/changes/subjects.h"

typedef struct TachoSeries TachoSeries;

/* A level counts as kept on the scale of @lasting_ns. @subjects is borrowed. */
TachoSeries *tacho_series_new (TachoSubjects *subjects, gint64 lasting_ns);
void tacho_series_free (TachoSeries *self);

gint64 tacho_series_get_bin_ns (const TachoSeries *self);

/* Adds the range of @profile, which must follow what was added before. Returns FALSE if its weights
 * are no times, or its bins do not divide those of the series. */
gboolean tacho_series_add (TachoSeries *self, TachoProfile *profile);

/* Reads the range of @filter for that, and returns its profile. */
TachoProfile *tacho_series_read (TachoSeries *self, TachoMerge *merge, TachoFilter *filter,
                                 GError **error);

/* The same for @range of what @spec lets pass. */
gboolean tacho_series_read_range (TachoSeries *self, TachoMerge *merge, const TachoFilterSpec *spec,
                                  TachoSpan range, GError **error);

/* One more than the highest number of a subject that has samples. */
guint tacho_series_count_subjects (const TachoSeries *self);

/* NULL if the subject did too little to have a step. */
TachoCourse *tacho_series_make_course (const TachoSeries *self, guint subject);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (TachoSeries, tacho_series_free)
