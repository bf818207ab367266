/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Where a profile's stacks end and its names are missing, by file and reason. */
#pragma once

#include "capture/notes.h"
#include "report/profile.h"

typedef struct
{
  const char *path;   /* or "" */
  guint32 reason;     /* a TachoEnd or a TachoUnknown */
  TachoAmount amount; /* the samples that end there, or that have their leaf there */
  guint64 frames;     /* unknown frames at any depth, over all samples */
  gboolean has_build_id;
  gboolean is_generated;
  gboolean has_names; /* whether any of those samples ends in a frame with a name */
} TachoBlame;

/* Of TachoBlame, most samples first: why each walk ended, and in which file. */
GArray *tacho_quality_list_ends (const TachoProfile *profile);

/* Of TachoBlame, likewise: the frames that have no name. */
GArray *tacho_quality_list_unknowns (const TachoProfile *profile);

/* Of borrowed paths: the files in use whose names no build ID vouches for. */
GPtrArray *tacho_quality_list_unverified (const TachoProfile *profile);

/* Whether every input states wall times. */
gboolean tacho_quality_has_clock (const TachoMerge *merge);

/* Whether an input is the history, or a copy of a part of it. */
gboolean tacho_quality_is_history (const TachoMerge *merge);

/* Of TachoNote: the inputs' own, each once, with the input's name if there are several. */
GPtrArray *tacho_quality_list_notes (const TachoProfile *profile);
