/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The one way to write a file. It has no name until it is committed, so neither a failure nor a
 * signal leaves a part of it behind. It takes the place only of a file that is empty or of the same
 * kind, that is not write-protected, and that no other tacho is writing.
 *
 * A symbolic link is followed. A pipe or a character device is written directly, and /dev/stdout
 * or /dev/fd/N is written as it was opened, so that `>>` appends. */
#pragma once

#include <glib.h>

typedef struct TachoFileKind TachoFileKind;

struct TachoFileKind
{
  const char *noun; /* as in "FILE is not a capture" */
  gboolean (*matches) (const TachoFileKind *kind, int fd);

  gboolean keeps_old; /* it cannot be made again, so the earlier file becomes FILE.old */
};

typedef struct TachoNewFile TachoNewFile;

/* Reserves @path until the file is freed. The file is private to the user. */
TachoNewFile *tacho_new_file_open (const char *path, const TachoFileKind *kind, GError **error);

/* The same for a better version of the file at @path, of which no FILE.old is kept. */
TachoNewFile *tacho_new_file_open_update (const char *path, const TachoFileKind *kind,
                                          GError **error);

/* The same under a name that nothing has yet: @path with the time before its ending. */
TachoNewFile *tacho_new_file_open_dated (const char *path, const TachoFileKind *kind,
                                         GError **error);

/* Fails with TACHO_ERROR_USAGE if writing @path could destroy the file @input, where "-" is stdin.
 */
gboolean tacho_new_file_check_input (const char *path, const char *input, GError **error);

/* Drops the file unless it was committed. */
void tacho_new_file_free (TachoNewFile *self);

const char *tacho_new_file_get_path (const TachoNewFile *self);

/* Owned by the file, and still good after the commit. Unless it is a stream, it can be read too. */
int tacho_new_file_get_fd (const TachoNewFile *self);

/* Whether it is written directly, and so has no name to take. */
gboolean tacho_new_file_is_stream (const TachoNewFile *self);

/* Says whether the earlier file, @fd at @path, deserves the place of a FILE.old that is there
 * already. Without such a check it always does. */
typedef gboolean (*TachoOldCheck) (const char *path, int fd, int older_fd);
void tacho_new_file_set_old_check (TachoNewFile *self, TachoOldCheck is_worth_keeping);

gboolean tacho_new_file_commit (TachoNewFile *self, GError **error);

/* Starts again with an empty file and a new descriptor. The next commit replaces the last one. */
gboolean tacho_new_file_restart (TachoNewFile *self, GError **error);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (TachoNewFile, tacho_new_file_free)
