/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Folded counts with fractions. Weights are whole numbers, so all are multiplied by a power of 10.
 * That is only known after the last line, and so the capture is written twice. */
#pragma once

#include "capture/event.h"

typedef struct
{
  gboolean any;
  guint decimals; /* that the counts need */
  double total;   /* the caller adds the whole counts */
} TachoFractions;

/* Gives the sample @event the count @value, which is positive, in a form for the first capture. */
void tacho_fractions_put (TachoFractions *self, double value, TachoEvent *event);

/* If there were fractions, makes @fd, which holds the first capture, refer to the final one. */
gboolean tacho_fractions_settle (const TachoFractions *self, int fd, GError **error);
