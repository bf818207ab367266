/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Parses a worker's replies and checks them against the requests, for the worker may have been
 * taken over by a file that it read. It does no I/O. symbolizer/protocol/protocol.h has the format.
 */
#pragma once

#include "collector/workers/client.h"
#include "symbolizer/protocol/protocol.h"

#define TACHO_MAX_PENDING_REQUESTS (256 * 1024)

typedef struct TachoReplies TachoReplies;

TachoReplies *tacho_replies_new (const TachoWorkerCallbacks *callbacks, gpointer data);
void tacho_replies_free (TachoReplies *self);

/* Notes a request. Only TACHO_REQUEST_SET_SPACE has @mappings. */
void tacho_replies_expect (TachoReplies *self, TachoRequestType type, const TachoRequest *request,
                           const TachoMapping *mappings);

/* Takes the next bytes of the stream and runs the callbacks for the replies that they complete.
 * Returns FALSE at the first that is wrong in any way, and must not be called again. */
gboolean tacho_replies_feed (TachoReplies *self, const void *bytes, gsize size);

guint64 tacho_replies_count_handled (const TachoReplies *self);
guint tacho_replies_count_pending (const TachoReplies *self);

/* Whether the worker may have had @file when it last replied, or since. */
gboolean tacho_replies_knows_file (const TachoReplies *self, guint32 file);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (TachoReplies, tacho_replies_free)
