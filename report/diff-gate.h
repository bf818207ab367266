/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Whether the later side of a diff has grown too much, for `diff --fail-above`. */
#pragma once

#include "report/diff.h"

/* All are parts of the earlier total. */
typedef struct
{
  double limit;
  double growth;
  double margin;    /* the true growth lies this near in 19 of 20 cases */
  const char *name; /* between shares, the row that grew most; else NULL, for the whole */
  gboolean has_failed;
} TachoGate;

TachoGate tacho_gate_judge (const TachoDiff *diff, double limit);

/* A sentence that starts with "Failed" or "Passed". */
char *tacho_gate_describe (const TachoGate *self, const TachoDiff *diff);
