/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Turns the registers and the copied stack of a sample into frames. Worker only.
 * docs/internals/unwinding.md describes how it decides. */
#pragma once

#include "symbolizer/unwind/functions.h"
#include "symbolizer/unwind/space.h"

typedef struct TachoUnwinder TachoUnwinder;

/* @functions is borrowed, and gets those of the languages' frames. */
TachoUnwinder *tacho_unwinder_new (TachoUnwindMode mode, TachoFunctions *functions);
void tacho_unwinder_free (TachoUnwinder *self);

/* Sets the frames, leaf first and borrowed until the next call, and returns why they end. */
TachoEnd tacho_unwinder_walk (TachoUnwinder *self, TachoSpace *space, gint64 time_ns,
                              const TachoUserState *user, const TachoFrame **frames,
                              guint *n_frames);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (TachoUnwinder, tacho_unwinder_free)

/* Of the last walk; zeroes unless it met a huge frame. */
TachoStackGap tacho_unwinder_get_gap (const TachoUnwinder *self);

/* Of the last walk: one for each language. */
const TachoInterpreterNews *tacho_unwinder_get_news (const TachoUnwinder *self);
