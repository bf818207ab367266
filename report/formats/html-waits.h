/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Tells the HTML page which rows of a flame are waits, in which state, and which are idle. */
#pragma once

#include "report/formats/flame.h"

/* A row's activity is twice its TachoState, plus one if it is an idle wait. */
#define TACHO_N_ACTIVITIES (2 * TACHO_N_STATES)

typedef struct
{
  guint8 *activities;   /* by row, as the flame had them when this was made */
  gboolean has_waits;   /* some row is a wait */
  gboolean has_running; /* some row is not */
  gboolean hides_idle;  /* the page sets idle waits aside until it is asked for them */
} TachoHtmlWaits;

TachoHtmlWaits *tacho_html_waits_new (const TachoFlame *flame);
void tacho_html_waits_free (TachoHtmlWaits *self);

/* TACHO_STATE_RUNNING, except for "[wait:STATE]". */
TachoState tacho_html_find_state (const TachoFlameFunction *function);

static inline gboolean
tacho_activity_is_idle (guint activity)
{
  return activity % 2 == 1;
}
