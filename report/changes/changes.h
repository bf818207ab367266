/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Finds the moments when the cost of a unit changed and stayed so. docs/using/changes.md has the
 * method. */
#pragma once

#include "base/clock.h"
#include "report/changes/finding.h"

/* What lies this near the range is read too, to see what came before a step and whether it stayed.
 */
#define TACHO_CHANGES_BEFORE_NS (2 * TACHO_NS_PER_SECOND * 3600)
#define TACHO_CHANGES_AFTER_NS (4 * TACHO_NS_PER_SECOND * 3600)

#define TACHO_CHANGES_LEAST_NS (8 * TACHO_NS_PER_SECOND)
#define TACHO_MAX_FINDINGS 100

/* Fetches another part of the history. It is borrowed until the next call. */
typedef TachoMerge *(*TachoFetchFunc) (TachoSpan range, gpointer data, GError **error);

/* Read-only. */
typedef struct
{
  TachoProfile *profile; /* of the range; it may lack stacks */
  gint64 lasting_ns; /* the scale on which a level counts as kept; 0 if too little is recorded */
  gint64 bin_ns;
  GArray *findings; /* of TachoFinding, in order */
  gboolean has_several_hosts;

  /* What was left out. */
  guint n_recurring; /* steps that other days have too */
  guint n_passing;   /* stretches that ended within four times @lasting_ns */
  guint n_smaller;   /* steps past TACHO_MAX_FINDINGS */

  TachoSubjects *subjects;
  TachoProfile *own_profile; /* @profile, unless that was given */
} TachoChanges;

/* Looks at the range of @filter. @merge and @filter must outlive the result, and @merge gives whole
 * stacks afterwards. Other days come from @fetch, or if that is NULL from @merge. A caller that has
 * a profile of the range, with tasks and bins, may lend it to save a reading. */
TachoChanges *tacho_changes_find (TachoMerge *merge, TachoFilter *filter, TachoProfile *profile,
                                  TachoFetchFunc fetch, gpointer data, GError **error);
void tacho_changes_free (TachoChanges *self);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (TachoChanges, tacho_changes_free)
