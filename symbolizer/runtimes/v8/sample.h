/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The frames of V8's that the BPF sampler has taken with one sample. Worker only. */
#pragma once

#include "symbolizer/runtimes/v8/v8.h"

typedef struct
{
  TachoV8 *v8; /* NULL if the process's memory cannot be read */
  TachoWalk *walk;
  guint32 file; /* V8's */
  const TachoV8Frame *taken;
  guint n_taken;    /* 0, or at least the guesses */
  gboolean has_all; /* of the stack */
} TachoV8Sample;

/* Returns FALSE if the sampler did not know of this V8. */
gboolean tacho_v8_sample_open (TachoV8Sample *self, const TachoSpaceRuntime *loaded,
                               TachoWalk *walk);

/* The frame at @fp, if possible as it was taken for @runtime_addr; or NULL. */
const TachoV8Frame *tacho_v8_sample_find (const TachoV8Sample *self, guint64 fp,
                                          guint64 runtime_addr);

/* Whether a frame that has @word in the place of its context says by that what type it is. */
static inline gboolean
tacho_v8_is_marker (guint64 word)
{
  return word != 0 && word < 256 && word % 2 == 0;
}
