/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Runs file operations that can hang for ever, on a dead NFS or FUSE mount, away from the threads
 * that record. Operations with the same key run in turn, so one mount can hold up only one thread.
 */
#pragma once

#include <glib.h>

typedef struct TachoBlockingIo TachoBlockingIo;

TachoBlockingIo *tacho_blocking_io_new (void);

/* Waits for the operations that are not stuck. The others finish, or not, by themselves. */
void tacho_blocking_io_free (TachoBlockingIo *self);

/* From any thread. @func must own all that it uses, since it may outlive the caller.
 * Returns a ticket, or 0 if too many are waiting; then @func is not called. */
guint64 tacho_blocking_io_add (TachoBlockingIo *self, guint64 key, void (*func) (gpointer),
                               gpointer data);

/* Returns TRUE once the operation is done, or FALSE as soon as its key has been stuck for a while.
 */
gboolean tacho_blocking_io_wait (TachoBlockingIo *self, guint64 ticket);
