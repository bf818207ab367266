/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A descriptor that a caller passed for a result. The caller shares its flags and may never read,
 * so nothing here relies on O_NONBLOCK or waits for ever. One thread at a time. */
#pragma once

#include <gio/gio.h>

#define TACHO_OUTLET_STALL_SECONDS 30

typedef struct TachoCallerFd TachoCallerFd;

/* Takes @fd, even if it fails: only files, pipes, local sockets and /dev/null will do. */
TachoCallerFd *tacho_caller_fd_new (int fd, GError **error);
void tacho_caller_fd_free (TachoCallerFd *self);

/* Copies the file @source from *@offset to its present end, and moves *@offset along.
 * Fails if the reader takes nothing for TACHO_OUTLET_STALL_SECONDS. */
gboolean tacho_caller_fd_copy (TachoCallerFd *self, int source, guint64 *offset,
                               GCancellable *cancellable, GError **error);

/* The same for its first @size bytes. */
gboolean tacho_caller_fd_copy_start (TachoCallerFd *self, int source, guint64 size,
                                     GCancellable *cancellable, GError **error);

/* As tacho_caller_fd_copy, but only as much as fits without waiting. */
gboolean tacho_caller_fd_offer (TachoCallerFd *self, int source, guint64 *offset, GError **error);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (TachoCallerFd, tacho_caller_fd_free)
