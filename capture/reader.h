/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Reads a capture, or several joined end to end, as far as it was written when opened.
 * Damage is not an error: it costs the damaged chunks and adds a note. */
#pragma once

#include "capture/event.h"

typedef struct TachoReader TachoReader;

/* Whether a file that starts with these bytes is a capture. Eight are enough, unless its start
 * is damaged: then they must reach a sound chunk. */
gboolean tacho_reader_recognizes (const void *start, gsize size);

/* @fd must be seekable. The reader works on its own copy and leaves the position alone.
 * @name is for messages. Entries are added to @dict as reading reaches their epoch. */
TachoReader *tacho_reader_new (int fd, const char *name, TachoDict *dict, GError **error);
TachoReader *tacho_reader_open (const char *path, TachoDict *dict, GError **error);
void tacho_reader_free (TachoReader *self);

/* Starts over, and gives only the events from first_ns up to but not including last_ns.
 * Waits and wakes are cut to that range. Chunks that are far outside it are not decoded. */
void tacho_reader_seek (TachoReader *self, TachoSpan range);

/* A chunk of events. */
typedef struct
{
  guint64 end_offset; /* in the file */
  TachoSpan span;
} TachoPiece;

/* Of TachoPiece, in file order. */
GArray *tacho_reader_dup_pieces (const TachoReader *self);

/* Starts over, and gives the events of the pieces that end after @offset and by @end_offset. */
void tacho_reader_seek_bytes (TachoReader *self, guint64 offset, guint64 end_offset);

/* Stacks take most of the time and memory of reading. */
typedef enum
{
  TACHO_STACKS_WHOLE,
  TACHO_STACKS_LATE,  /* a sample has the stack 0 if nobody has looked up its late stack yet */
  TACHO_STACKS_FILES, /* one nameless frame for each file in the stack that has a build ID */
  TACHO_STACKS_NONE,  /* every sample has the stack 0 */
} TachoStackDetail;

/* Also starts over. */
void tacho_reader_choose_stacks (TachoReader *self, TachoStackDetail detail);

/* Before reading, for a caller that shows load over time. Where damage has cost samples their kind,
 * nobody can tell what their weights count, so their time becomes a gap rather than look idle. */
void tacho_reader_require_kinds (TachoReader *self);

/* Before reading: locations with the same name become one, at address 0, so fewer stacks differ. */
void tacho_reader_omit_addresses (TachoReader *self);

/* A stack that has not been added to the dictionary. */
typedef struct
{
  struct TachoDecoder *decoder; /* NULL for none */
  guint64 id;
} TachoLateStack;

/* Of the last sample, with TACHO_STACKS_LATE. It is borrowed until the next event. */
TachoLateStack tacho_reader_get_late_stack (const TachoReader *self);
TachoId tacho_late_stack_look_up (TachoLateStack stack);

/* Keeps @stack valid in @place, until another or none is kept there. */
void tacho_late_stack_keep (TachoLateStack *place, TachoLateStack stack);

/* Adds the bytes of the events in the range that have been read, and of all of them. */
void tacho_reader_add_progress (const TachoReader *self, guint64 *done, guint64 *all);

/* Returns the next event, borrowed until the next call, or NULL at the end. */
const TachoEvent *tacho_reader_next (TachoReader *self);

/* Adds the locations that events in the range may use, without reading the events, so that
 * tacho_dict_name_location can improve them first. */
void tacho_reader_load_locations (TachoReader *self);

const char *tacho_reader_get_name (const TachoReader *self);
TachoDict *tacho_reader_get_dict (const TachoReader *self);
guint tacho_reader_get_version (const TachoReader *self);
guint64 tacho_reader_get_size (const TachoReader *self);

/* The size up to the end of the last whole chunk, where another capture can be joined on. */
guint64 tacho_reader_get_whole_size (const TachoReader *self);

/* NULL when the capture does not say. */
const char *tacho_reader_get_meta (const TachoReader *self, const char *key);

/* All of the description, from key to value, sorted by key. */
GTree *tacho_reader_get_all_meta (const TachoReader *self);

/* Of TachoNote. Damage adds "damaged"; opening adds "cut" unless it is complete. */
GPtrArray *tacho_reader_get_notes (const TachoReader *self);

/* Opening checks every checksum, so this is known before reading. */
gboolean tacho_reader_is_damaged (const TachoReader *self);

/* FALSE if it was cut short or is still being written. */
gboolean tacho_reader_is_complete (const TachoReader *self);

/* The caller knows that it is still being written: drops the "cut" note. */
void tacho_reader_expect_growth (TachoReader *self);

/* Of TachoSpan, in file order: when recording was on and can be read. Between them are gaps. */
const GArray *tacho_reader_get_spans (const TachoReader *self);

/* From the earliest to the latest time of those spans; zeroes if there are none. */
TachoSpan tacho_reader_get_extent (const TachoReader *self);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (TachoReader, tacho_reader_free)
