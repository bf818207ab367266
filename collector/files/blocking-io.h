/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Runs file operations that can hang for ever, on a dead NFS or FUSE mount, away from the threads
 * that record. Operations with the same key run in turn, so one mount can hold up only one thread.
 */
#pragma once

#include <glib.h>

/* The key of a mapped file is its device, and no device has these numbers. */
#define TACHO_IO_KEY_WORKERS G_MAXUINT64
#define TACHO_IO_KEY_SOURCES (G_MAXUINT64 - 1)
#define TACHO_IO_KEY_PERF_MAPS(uid) (G_MAXUINT64 - 2 - (uid))

typedef struct TachoBlockingIo TachoBlockingIo;

TachoBlockingIo *tacho_blocking_io_new (void);

/* Waits for the operations that are not stuck. The others finish, or not, by themselves. */
void tacho_blocking_io_free (TachoBlockingIo *self);

/* From any thread. @func must own all that it uses, since it may outlive the caller.
 * Returns a ticket, or 0 if too many are waiting or no thread can be started; then @func is not
 * called. */
guint64 tacho_blocking_io_add (TachoBlockingIo *self, guint64 key, void (*func) (gpointer),
                               gpointer data);

typedef enum
{
  TACHO_IO_DONE,
  TACHO_IO_PENDING, /* the descriptor below is signalled when it is done */
  TACHO_IO_STUCK,   /* its key has got nowhere for a second */
} TachoIoState;

TachoIoState tacho_blocking_io_check (TachoBlockingIo *self, guint64 ticket);

/* An eventfd that is never read, so watch it for edges. */
int tacho_blocking_io_get_fd (const TachoBlockingIo *self);
