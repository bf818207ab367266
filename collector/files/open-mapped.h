/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Opens the very file that a process has mapped, whatever is at its path by now.
 * These functions can hang with the file system, so they run as operations. */
#pragma once

#include "collector/record.h"

/* The process's root folder, or -1. */
int tacho_open_root (gint32 tid);

/* The root that most processes have, for one that is gone. Our own may not do: the service has a
 * private /tmp and no /home. Fails without the right to trace init. */
int tacho_open_system_root (void);

/* @mapped_ns is the wall time of the mapping, and @root_fd may be -1.
 * Returns a descriptor for reading, or -1 and the reason. */
int tacho_open_mapped (gint32 tid, int root_fd, const TachoMmapRecord *mmap, gint64 mapped_ns,
                       TachoUnknown *reason);

/* A copy of the vdso: our own for a 64-bit process, else read from the process. */
int tacho_open_vdso (gint32 tid, const TachoMmapRecord *mmap);

/* Opens @path below @dir_fd, or -1 for the real root, without touching what it names. */
int tacho_open_below (int dir_fd, const char *path, int flags);

/* Takes an O_PATH descriptor, and returns one for reading if it is a regular file. */
int tacho_open_regular (int path_fd);
