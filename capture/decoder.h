/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The definitions of one epoch of a capture, and their way into a dictionary.
 * An id whose definition was lost gives a placeholder, never another entry. Private to capture/. */
#pragma once

#include "capture/chunk.h"
#include "capture/reader.h"

typedef struct TachoDecoder TachoDecoder;

TachoDecoder *tacho_decoder_new (TachoDict *dict, gboolean omits_addresses,
                                 TachoStackDetail detail);
TachoDecoder *tacho_decoder_ref (TachoDecoder *self);
void tacho_decoder_unref (TachoDecoder *self);

/* Empties it for another epoch, which spares fresh memory. FALSE if another holds it too. */
gboolean tacho_decoder_reset (TachoDecoder *self);

/* Takes in a definitions chunk. FALSE if it makes no sense; then none of it counts. */
gboolean tacho_decoder_add (TachoDecoder *self, TachoPayload *payload);

/* Adds every location to the dictionary. Otherwise only those of stacks are added. */
void tacho_decoder_load_locations (TachoDecoder *self);

/* From the epoch's id to the dictionary's, once all of the epoch's definitions are in. */
TachoId tacho_decoder_string (TachoDecoder *self, guint64 id);
TachoId tacho_decoder_file (TachoDecoder *self, guint64 id);
TachoId tacho_decoder_task (TachoDecoder *self, guint64 id);

/* Sets @end to TACHO_END_DAMAGED if the outer frames are lost. */
TachoId tacho_decoder_stack (TachoDecoder *self, guint64 id, TachoEnd *end);
void tacho_decoder_prefetch_stack (const TachoDecoder *self, guint64 id);

/* As tacho_decoder_stack, but with TACHO_STACKS_LATE it gives 0 for one that is not added yet. */
TachoId tacho_decoder_known_stack (TachoDecoder *self, guint64 id, TachoEnd *end);
