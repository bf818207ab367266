/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The requests that wait to be taken, and the state that lists them. Each change reaches the disk
 * in one step, so a kill loses nothing and repeats at most the request in flight. */
#pragma once

#include "push/packer.h"
#include "push/sender.h"
#include "push/state.h"

typedef struct TachoQueue TachoQueue;

/* Locks @folder. Requests that wait there are made again if @recipe, the options, has changed.
 * @sender and @packing are borrowed, and the latter's size is lowered if a receiver asks for that.
 */
TachoQueue *tacho_queue_open (const char *folder, TachoSender *sender, TachoPacking *packing,
                              const char *recipe, GError **error);
void tacho_queue_free (TachoQueue *self);

/* The caller may move its positions, and then saves. */
TachoPushState *tacho_queue_get_state (TachoQueue *self);

/* Adds @requests, which were made of @source. On failure it adds none. It does not save. */
gboolean tacho_queue_add (TachoQueue *self, const GArray *requests, const TachoStretch *source,
                          GError **error);
gboolean tacho_queue_save (TachoQueue *self);

/* Whether it is empty, or needs another request to learn if a failing one is to blame. */
gboolean tacho_queue_wants_more (const TachoQueue *self);

/* Posts the first request, and returns how long to wait before the next. */
gint64 tacho_queue_send (TachoQueue *self);

/* Keeps @text for `tacho status`, and logs it unless another was logged a moment ago. */
void tacho_queue_note_error (TachoQueue *self, const char *text);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (TachoQueue, tacho_queue_free)
