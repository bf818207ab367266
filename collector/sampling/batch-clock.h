/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Decides when the next batch begins, and tells when every CPU has handed in its part of it.
 * The sampler owns it. The collectors' threads may call the first three functions. */
#pragma once

#include <glib.h>

typedef struct TachoBatchClock TachoBatchClock;

void tacho_batch_clock_want_now (TachoBatchClock *self);

/* Within 50 ms: a new process is best looked at while it lives. */
void tacho_batch_clock_want_soon (TachoBatchClock *self);

/* Once for each tacho_batch_clock_expect. */
void tacho_batch_clock_hand_in (TachoBatchClock *self);

TachoBatchClock *tacho_batch_clock_new (gint64 period_ns, GError **error);
void tacho_batch_clock_free (TachoBatchClock *self);
void tacho_batch_clock_start (TachoBatchClock *self);

/* Also wants a batch each time that @fd becomes readable. */
void tacho_batch_clock_watch (TachoBatchClock *self, int fd);

/* Readable when a batch is wanted, or the last CPU has handed in. */
int tacho_batch_clock_get_fd (const TachoBatchClock *self);

/* Makes that descriptor unreadable again. */
void tacho_batch_clock_update (TachoBatchClock *self);

/* Returns whether a batch is wanted, and takes it as begun. */
gboolean tacho_batch_clock_take_wish (TachoBatchClock *self);

/* Makes the descriptor readable if another batch has been wanted during this one. */
void tacho_batch_clock_end_batch (TachoBatchClock *self);

void tacho_batch_clock_expect (TachoBatchClock *self);
gboolean tacho_batch_clock_has_all (const TachoBatchClock *self);
