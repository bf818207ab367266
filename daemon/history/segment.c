/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "daemon/history/segment.h"

#include "base/clock.h"
#include "base/error.h"
#include "base/io.h"
#include "capture/reader.h"
#include "daemon/systemd.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#define SERIAL_FORMAT "%010" G_GUINT64_FORMAT
#define OPEN_ENDING "-open.tacho"
#define UNWRITTEN_NAME "unwritten"
#define TIME_FORMAT "%Y%m%dT%H%M%SZ"
#define LATEST_SECONDS (G_MAXINT64 / TACHO_NS_PER_SECOND)

/* Without any time in it, a file this small is a header and a description, not damage. */
#define MAX_EMPTY_SIZE 4096

/* A listing that runs during a rename could have the file twice, or not at all. */
static GMutex renaming;

static const char *
parse_time (const char *text, gint64 *time_ns)
{
  struct tm fields = { 0 };
  const char *rest = text != NULL ? strptime (text, "-" TIME_FORMAT, &fields) : NULL;
  gint64 seconds = timegm (&fields);

  *time_ns = CLAMP (seconds, 0, LATEST_SECONDS) * TACHO_NS_PER_SECOND;
  return rest;
}

static gboolean
parse_name (const char *name, TachoSegment *segment)
{
  char *rest;

  if (!g_ascii_isdigit (name[0]) ||
      g_strlcpy (segment->name, name, sizeof segment->name) >= sizeof segment->name)
    return FALSE;
  segment->serial = g_ascii_strtoull (name, &rest, 10);
  segment->sealed = !g_str_equal (rest, OPEN_ENDING);
  segment->extent = TACHO_ALL_TIME;
  return !segment->sealed || g_strcmp0 (parse_time (parse_time (rest, &segment->extent.first_ns),
                                                    &segment->extent.last_ns),
                                        ".tacho") == 0;
}

static int
compare_serials (gconstpointer a, gconstpointer b)
{
  guint64 left = ((const TachoSegment *) a)->serial;
  guint64 right = ((const TachoSegment *) b)->serial;

  return (left > right) - (left < right);
}

GArray *
tacho_segment_list (const char *folder, GError **error)
{
  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&renaming);
  DIR *entries = opendir (folder);
  const struct dirent *entry;
  GArray *segments;

  if (entries == NULL)
    {
      tacho_fail_errno (error, errno, "cannot read the history in %s", folder);
      return NULL;
    }
  segments = g_array_new (FALSE, FALSE, sizeof (TachoSegment));
  while ((entry = readdir (entries)) != NULL)
    {
      TachoSegment segment;
      struct stat status;

      if (!parse_name (entry->d_name, &segment) ||
          fstatat (dirfd (entries), entry->d_name, &status, AT_SYMLINK_NOFOLLOW) < 0 ||
          !S_ISREG (status.st_mode))
        continue;
      segment.disk_bytes = (guint64) MAX (status.st_size, status.st_blocks * 512);
      g_array_append_val (segments, segment);
    }
  closedir (entries);
  g_array_sort (segments, compare_serials);
  return segments;
}

static char *
dup_open_path (const char *folder, guint64 serial)
{
  return g_strdup_printf ("%s/" SERIAL_FORMAT OPEN_ENDING, folder, serial);
}

static int
open_to_read (const char *path)
{
  return open (path, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
}

int
tacho_segment_create (const char *folder, guint64 serial, GError **error)
{
  g_autofree char *path = dup_open_path (folder, serial);
  int fd = open (path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0);
  tacho_autofd int again = -1;

  if (fd < 0)
    {
      tacho_fail_errno (error, errno, "cannot create a file in %s", folder);
      return -1;
    }

  /* Workers have the daemon's uid and none of its capabilities. So if it can read a file that
   * permits nothing, they cannot. */
  again = open_to_read (path);
  if (again < 0)
    fchmod (fd, 0600);
  return fd;
}

static void
append_time (GString *name, time_t seconds)
{
  char text[TACHO_SEGMENT_NAME_SIZE];
  struct tm fields;

  strftime (text, sizeof text, "-" TIME_FORMAT, gmtime_r (&seconds, &fields));
  g_string_append (name, text);
}

void
tacho_segment_seal (const char *folder, guint64 serial)
{
  g_autofree char *path = dup_open_path (folder, serial);
  tacho_autofd int fd = open_to_read (path);
  g_autoptr (TachoDict) dict = tacho_dict_new ();
  g_autoptr (TachoReader) reader = NULL;
  g_autoptr (GString) sealed = g_string_new (NULL);
  struct stat status;
  TachoSpan extent;

  if (fd < 0 || fstat (fd, &status) < 0)
    return;
  reader = tacho_reader_new (fd, path, dict, NULL);
  if (reader != NULL && tacho_reader_get_spans (reader)->len > 0)
    extent = tacho_reader_get_extent (reader);
  else if (status.st_size > MAX_EMPTY_SIZE)
    {
      tacho_systemd_log (LOG_WARNING, "%s is damaged, and none of it can be read", path);
      extent.first_ns = extent.last_ns =
          CLAMP (status.st_mtime, 0, LATEST_SECONDS) * TACHO_NS_PER_SECOND;
    }
  else
    {
      unlink (path);
      return;
    }

  g_string_printf (sealed, "%s/" SERIAL_FORMAT, folder, serial);
  append_time (sealed, extent.first_ns / TACHO_NS_PER_SECOND);
  append_time (sealed, extent.last_ns / TACHO_NS_PER_SECOND + 1);
  g_string_append (sealed, ".tacho");
  fdatasync (fd);
  g_mutex_lock (&renaming);
  if (rename (path, sealed->str) < 0)
    tacho_systemd_log (LOG_WARNING, "cannot rename %s: %s", path, g_strerror (errno));
  g_mutex_unlock (&renaming);
}

static int
open_by_name (const char *folder, const char *name, GError **error)
{
  g_autofree char *path = g_build_filename (folder, name, NULL);
  int fd = open_to_read (path);

  if (fd < 0)
    tacho_fail_errno (error, errno, "cannot open %s", name);
  return fd;
}

int
tacho_segment_open (const char *folder, const TachoSegment *segment, GError **error)
{
  int fd = open_by_name (folder, segment->name, NULL);
  g_autoptr (GArray) segments = fd < 0 ? tacho_segment_list (folder, NULL) : NULL;
  guint index;

  if (fd >= 0)
    return fd;
  if (segments != NULL && g_array_binary_search (segments, segment, compare_serials, &index))
    segment = &g_array_index (segments, TachoSegment, index);
  return open_by_name (folder, segment->name, error);
}

void
tacho_segment_save_unwritten (int folder_fd, guint64 count)
{
  g_autofree char *text = g_strdup_printf ("%" G_GUINT64_FORMAT, count);

  unlinkat (folder_fd, UNWRITTEN_NAME, 0);
  if (count > 0 && symlinkat (text, folder_fd, UNWRITTEN_NAME) < 0)
    g_debug ("cannot keep the count of lost samples: %s", g_strerror (errno));
}

guint64
tacho_segment_load_unwritten (int folder_fd)
{
  char text[G_ASCII_DTOSTR_BUF_SIZE] = "";

  return readlinkat (folder_fd, UNWRITTEN_NAME, text, sizeof text - 1) > 0
             ? g_ascii_strtoull (text, NULL, 10)
             : 0;
}

gboolean
tacho_segment_remove (const char *folder, const TachoSegment *segment, GError **error)
{
  g_autofree char *path = g_build_filename (folder, segment->name, NULL);

  return unlink (path) == 0 || errno == ENOENT ||
         tacho_fail_errno (error, errno, "cannot remove %s", path);
}
