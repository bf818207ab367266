/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Adds samples up into the rows of a profile. */
#pragma once

#include "report/profile.h"

#define TACHO_MAX_KINDS 1024

typedef struct TachoRows TachoRows;

TachoRows *tacho_rows_new (void);

/* @kind is a number below TACHO_MAX_KINDS, and keeps rows apart too. Rows of one bin are only
 * joined while no other bin comes between them. */
void tacho_rows_add (TachoRows *self, const TachoRow *row, guint kind);

/* Frees @self and returns the rows and their kinds. Free both with g_free. */
TachoRow *tacho_rows_finish (TachoRows *self, gsize *n_rows, guint16 **kinds);
