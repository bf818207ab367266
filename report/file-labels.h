/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The short form of a path that stands beside a function. It is the last part, and for a language's
 * source as many folders as tell it from the others, as in "orders/views.py". */
#pragma once

#include "capture/dict.h"

typedef struct TachoFileLabels TachoFileLabels;

/* @dict is borrowed. */
TachoFileLabels *tacho_file_labels_new (TachoDict *dict);
void tacho_file_labels_free (TachoFileLabels *self);

/* An end of the path of the location's file. It takes account of all locations that the dictionary
 * has by now. */
const char *tacho_file_labels_get (TachoFileLabels *self, const TachoLocation *location);

const char *tacho_path_find_last_part (const char *path);
