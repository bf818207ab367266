/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Thins a very large input while it is read, for a view that could not show all of its stacks
 * anyway. Nearly all the time of reading goes into looking up stacks that are rare. So several such
 * samples of one task and bin become one row, with the stack of one of them, drawn by weight.
 * That favours no stack, and keeps the total of each task and bin. */
#pragma once

#include "capture/merge.h"
#include "report/rows.h"

typedef struct TachoThinner TachoThinner;

/* Both are borrowed. From now on @merge gives TACHO_STACKS_LATE. */
TachoThinner *tacho_thinner_new (TachoMerge *merge, TachoRows *rows);

/* As tacho_rows_add, for the sample that the merge gave last. */
void tacho_thinner_add (TachoThinner *self, const TachoRow *row, guint kind);

/* Adds what it still holds to the rows, and frees it. Returns the most samples that became one. */
guint tacho_thinner_finish (TachoThinner *self);
