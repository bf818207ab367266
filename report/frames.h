/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Turns the locations of a dictionary into the frames and functions that people read.
 * Ids are dense from 1, so they can index arrays. Names are raw: show them through base/text.h. */
#pragma once

#include "capture/dict.h"
#include "report/output/marks.h"

/* The function and the frame "[truncated]", which always exist. */
#define TACHO_TRUNCATED 1

/* A name in a file. All builds of one path share their functions. */
typedef struct
{
  const char *name;
  const char *path;    /* of the program or library, or "" */
  const char *library; /* its short form; see file-labels.h */
  const char *source;  /* of its first frame that has one, or "" */
  guint32 marks;

  /* For comparing with another profile. */
  const char *plain_name; /* @name itself, unless that has an addition; see namesakes.h */
  const char *signature;  /* of its first frame that has one, or "" */
  const char *declared;   /* likewise */
  const char *build_id;   /* of its first frame, or "" */
} TachoFunction;

/* One level of the inline chain at one location. */
typedef struct
{
  guint32 function;
  guint32 marks;
  TachoId location;   /* for the address, the build ID and why it is unknown */
  guint32 line;       /* or 0 */
  const char *source; /* or "" */
  const char *stamp;  /* of the source, or "" */
  TachoId source_id;
} TachoStackFrame;

typedef struct TachoFrames TachoFrames;

TachoFrames *tacho_frames_new (TachoDict *dict, gboolean hide_inlined);
void tacho_frames_free (TachoFrames *self);

/* Returns the first of the @count consecutive frames of a location, outermost first. */
guint32 tacho_frames_of_location (TachoFrames *self, TachoId location, guint *count);

/* Returns @count frames, outermost first, borrowed until the next call.
 * A stack that is cut short starts with TACHO_TRUNCATED. */
const guint32 *tacho_frames_of_stack (TachoFrames *self, TachoId stack, TachoEnd end, guint *count);

/* The function for a bare name, which is a string of the dictionary. */
guint32 tacho_frames_intern_name (TachoFrames *self, TachoId name);

/* Borrowed until a location is met for the first time. A profile has met all of its own. */
const TachoStackFrame *tacho_frames_get (const TachoFrames *self, guint32 frame);
const TachoFunction *tacho_frames_get_function (const TachoFrames *self, guint32 function);

/* One more than the highest id. */
guint32 tacho_frames_count (const TachoFrames *self);
guint32 tacho_frames_count_functions (const TachoFrames *self);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (TachoFrames, tacho_frames_free)
