/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "capture/source-stamp.h"

#include "base/clock.h"
#include "base/io.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>

#define MD5_PREFIX "md5:"
#define TIME_PREFIX "time:"

static gint64
to_ns (struct timespec time)
{
  return CLAMP (time.tv_sec, 0, G_MAXUINT32) * TACHO_NS_PER_SECOND + time.tv_nsec;
}

TachoSourceFile *
tacho_source_file_read (const char *path)
{
  g_autoptr (TachoSourceFile) self = g_new0 (TachoSourceFile, 1);
  tacho_autofd int fd = -1;
  struct stat status;
  gssize size;

  /* Looked at first, since opening a device can have effects. */
  if (stat (path, &status) != 0 || !S_ISREG (status.st_mode) || status.st_size == 0 ||
      status.st_size > TACHO_MAX_SOURCE_SIZE ||
      (fd = open (path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY)) < 0)
    return NULL;
  self->text = g_malloc0 ((gsize) status.st_size + 1);
  size = tacho_pread_all (fd, self->text, (gsize) status.st_size, 0);

  /* The times are taken after the bytes, so that they show a change made in between. */
  if (size < 0 || fstat (fd, &status) != 0)
    return NULL;
  self->size = (gsize) size;

  /* mv, cp -p, tar and rsync put an old modification time on new contents, but nothing can set
   * the time of the last status change back. */
  self->changed_ns = MAX (to_ns (status.st_mtim), to_ns (status.st_ctim));
  self->is_public = (status.st_mode & S_IROTH) != 0;
  return g_steal_pointer (&self);
}

void
tacho_source_file_free (TachoSourceFile *self)
{
  g_free (self->text);
  g_free (self);
}

char *
tacho_stamp_new_for_md5 (const guint8 *md5)
{
  GString *stamp = g_string_new (MD5_PREFIX);

  for (guint i = 0; i < TACHO_MD5_SIZE; i++)
    g_string_append_printf (stamp, "%02x", md5[i]);
  return g_string_free (stamp, FALSE);
}

char *
tacho_stamp_new_for_source (const TachoSourceFile *file)
{
  g_autofree char *sum =
      g_compute_checksum_for_data (G_CHECKSUM_MD5, (const guchar *) file->text, file->size);

  return g_strconcat (MD5_PREFIX, sum, NULL);
}

char *
tacho_stamp_new_for_program (int fd)
{
  struct stat status;

  if (fstat (fd, &status) != 0)
    return NULL;
  return g_strdup_printf (TIME_PREFIX "%" G_GINT64_FORMAT, to_ns (status.st_mtim));
}

gboolean
tacho_stamp_is_md5 (const char *stamp)
{
  return g_str_has_prefix (stamp, MD5_PREFIX);
}

gboolean
tacho_stamp_get_time (const char *stamp, gint64 *built_ns)
{
  return g_str_has_prefix (stamp, TIME_PREFIX) &&
         g_ascii_string_to_signed (stamp + strlen (TIME_PREFIX), 10, 0, G_MAXINT64, built_ns, NULL);
}
