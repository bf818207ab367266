/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Descriptors and files. */
#pragma once

#include <glib.h>

/* Closes *@fd unless it is negative, sets it to -1, and keeps errno. */
void tacho_close (int *fd);

#define tacho_autofd __attribute__ ((cleanup (tacho_close)))

/* Returns a close-on-exec copy, or -1 for a negative @fd. */
int tacho_dup (int fd);

/* Returns FALSE with errno set. */
gboolean tacho_write_all (int fd, const void *data, gsize size);

/* Returns the bytes read, fewer than @size only at the end of the file, or -1 with errno set. */
gssize tacho_pread_all (int fd, void *data, gsize size, guint64 offset);

/* Opens a private file with no name in $TMPDIR, for reading and writing. */
int tacho_open_scratch (GError **error);

/* The same in memory, for what has to work on a full disk. */
int tacho_open_memory_file (GError **error);

/* Raises the soft limit on descriptors to the hard one and returns it. */
guint64 tacho_raise_fd_limit (void);

/* Whether both lead to one file, which exists. */
gboolean tacho_is_same_file (const char *path, const char *other_path);
gboolean tacho_is_open_file (int fd, const char *path);

/* The path of a program of tacho's: beside this one, as in a build, or else in @installed_dir. */
char *tacho_find_own_program (const char *name, const char *installed_dir);
