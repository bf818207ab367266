/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The steps that may become findings, and the stages that they pass. Private to this folder. */
#pragma once

#include "report/changes/changes.h"
#include "report/changes/rhythm.h"

typedef enum
{
  TACHO_STEP_LASTING,
  TACHO_STEP_PASSING, /* one of a pair, which are neighbours in the list */
  TACHO_STEP_FAINT,   /* the load alone does not prove it */
  TACHO_STEP_VOID,    /* other steps account for it */
} TachoStepKind;

typedef struct
{
  TachoFinding finding;
  guint subject;
  TachoStepKind kind;
  TachoRhythm rhythm;
  guint days_compared; /* a bit for each number of days earlier */
  gboolean spans_gap;
  gboolean is_explained;
  gboolean is_chosen;
} TachoCandidate;

typedef struct
{
  TachoChanges *changes;
  TachoMerge *merge;
  TachoFilterSpec spec; /* its members are borrowed */
  GArray *candidates;
} TachoSearch;

/* Gives each candidate the builds that began at its time. */
gboolean tacho_search_find_builds (TachoSearch *self, GError **error);

/* Lets the stacks decide where the load leaves doubt: which faint steps are true, and which
 * stretches have not passed after all. */
gboolean tacho_search_ask_stacks (TachoSearch *self, GError **error);

/* Compares the candidates that still need it with the day so many @days earlier. */
gboolean tacho_search_look_back (TachoSearch *self, int days, TachoFetchFunc fetch, gpointer data,
                                 GError **error);

/* Makes findings of those that are left. */
gboolean tacho_search_conclude (TachoSearch *self, GError **error);

static inline gboolean
tacho_search_covers (const TachoSearch *self, const TachoCandidate *candidate)
{
  return candidate->finding.time_ns >= self->spec.range.first_ns &&
         candidate->finding.time_ns < self->spec.range.last_ns;
}
