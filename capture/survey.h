/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What is known of a capture before its events are read: its chunks, description, notes and damage,
 * and when recording was on. It is a part of the reader. */
#pragma once

#include "capture/index.h"
#include "capture/notes.h"

/* The type that a chunk gets when it cannot be used. No file has it, so it is skipped. */
#define TACHO_CHUNK_DROPPED 0

typedef struct
{
  int fd;
  char *name;
  TachoIndex index;
  GTree *meta;
  GPtrArray *notes;
  GArray *spans;
  GHashTable *damaged; /* the chunks found to be */
  TachoNote *damage_note;
  gint64 wait_reach_ns;
} TachoSurvey;

/* Checks every chunk of a copy of @fd. @self starts as zeroes, and needs clearing even if this
 * fails. */
gboolean tacho_survey_init (TachoSurvey *self, int fd, const char *name, GError **error);
void tacho_survey_clear (TachoSurvey *self);

/* For damage that only decoding shows. */
void tacho_survey_mark_damaged (TachoSurvey *self, const TachoChunk *chunk);

/* Brings the spans up to date after chunks were dropped. */
void tacho_survey_find_spans (TachoSurvey *self);

guint64 tacho_survey_get_whole_size (const TachoSurvey *self);
gboolean tacho_survey_is_complete (const TachoSurvey *self);

static inline TachoChunk *
tacho_survey_get_chunk (const TachoSurvey *self, guint i)
{
  return &g_array_index (self->index.chunks, TachoChunk, i);
}

static inline guint64
tacho_chunk_get_end_offset (const TachoChunk *chunk)
{
  return chunk->file_offset + chunk->stored_size;
}
