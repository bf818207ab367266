/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Several readers of one dictionary, as one stream in time order.
 * An event that several of them hold, as a capture and its export do, is given once.
 * A reader loads nothing until the stream reaches it. */
#pragma once

#include "capture/reader.h"

typedef struct TachoMerge TachoMerge;

TachoMerge *tacho_merge_new (TachoDict *dict);
void tacho_merge_free (TachoMerge *self);

/* Takes @reader, which must use the merge's dictionary, and starts over. */
void tacho_merge_add (TachoMerge *self, TachoReader *reader);

TachoDict *tacho_merge_get_dict (const TachoMerge *self);

/* Of TachoReader, in the order added. */
const GPtrArray *tacho_merge_get_readers (const TachoMerge *self);

/* Folded counts with fractions are stored as weights, times 10 to the power of `decimals` in the
 * description. The stream gives all with the most decimals of any input, or those set if more. */
guint tacho_merge_get_decimals (const TachoMerge *self);
void tacho_merge_set_decimals (TachoMerge *self, guint decimals);

/* As tacho_reader_seek and tacho_reader_next. */
void tacho_merge_seek (TachoMerge *self, TachoSpan range);
const TachoEvent *tacho_merge_next (TachoMerge *self);

/* The index of the reader that gave the last event. */
guint tacho_merge_get_current (const TachoMerge *self);

/* As tacho_reader_choose_stacks. */
void tacho_merge_choose_stacks (TachoMerge *self, TachoStackDetail detail);

/* Of TachoSpan, sorted and disjoint: when any input was recording, within the range sought. */
GArray *tacho_merge_dup_spans (const TachoMerge *self);

/* The same for the inputs that were recorded on @host, or for all if that is NULL. */
GArray *tacho_merge_dup_host_spans (const TachoMerge *self, const char *host);

typedef gboolean (*TachoEventFilter) (const TachoEvent *event, gpointer data);

/* Writes the range sought as one complete capture, with its gaps, description and notes.
 * It holds nothing that only the events refused by @filter (may be NULL) refer to, and says
 * if samples were refused. */
gboolean tacho_merge_save (TachoMerge *self, int fd, TachoEventFilter filter, gpointer data,
                           GError **error);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (TachoMerge, tacho_merge_free)
