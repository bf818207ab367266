/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A stamp tells which revision of a source file was compiled. It is "md5:" and the sum of the
 * file's bytes if that is known, and else "time:" and when the program was last written. */
#pragma once

#include <glib.h>

#define TACHO_MD5_SIZE 16
#define TACHO_MAX_SOURCE_SIZE (32 * 1024 * 1024)

typedef struct
{
  char *text; /* followed by a zero */
  gsize size;
  gint64 changed_ns;  /* when it last changed or arrived here, whatever date it was given */
  gboolean is_public; /* its mode lets everybody read it */
} TachoSourceFile;

/* Returns NULL unless @path is a regular file within the limit. */
TachoSourceFile *tacho_source_file_read (const char *path);
void tacho_source_file_free (TachoSourceFile *self);

char *tacho_stamp_new_for_md5 (const guint8 *md5);
char *tacho_stamp_new_for_source (const TachoSourceFile *file);

/* NULL if the time of the program that is open as @fd is not to be had. */
char *tacho_stamp_new_for_program (int fd);

gboolean tacho_stamp_is_md5 (const char *stamp);

/* Returns FALSE unless it is a stamp with a time. */
gboolean tacho_stamp_get_time (const char *stamp, gint64 *built_ns);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (TachoSourceFile, tacho_source_file_free)
