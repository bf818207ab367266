/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Gives dictionary entries their ids within one epoch of a capture, and encodes each the first
 * time that it is used. Private to capture/. */
#pragma once

#include "capture/dict.h"

typedef struct TachoEncoder TachoEncoder;

/* Writes the columns of one definitions chunk and empties them. */
typedef void (*TachoEmitFunc) (GString *const *columns, gpointer data);

TachoEncoder *tacho_encoder_new (TachoDict *dict, TachoEmitFunc emit, gpointer data);
void tacho_encoder_free (TachoEncoder *self);

/* From the dictionary's id to the epoch's. */
TachoId tacho_encoder_string (TachoEncoder *self, TachoId id);
TachoId tacho_encoder_file (TachoEncoder *self, TachoId id);
TachoId tacho_encoder_stack (TachoEncoder *self, TachoId id);
TachoId tacho_encoder_task (TachoEncoder *self, TachoId id);

/* Emits what is pending, and the new names of locations that were emitted before. */
void tacho_encoder_flush (TachoEncoder *self);

/* Whether it is time for a new epoch, to stay within what a reader accepts. */
gboolean tacho_encoder_is_full (const TachoEncoder *self);
