/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "import/perf-places.h"

#include "base/error.h"
#include "base/io.h"
#include "collector/files/open-mapped.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/utsname.h>

gboolean
tacho_perf_places_init (TachoPerfPlaces *self, const TachoPerfHeader *header, const char *symfs,
                        GError **error)
{
  const char *chosen = g_getenv ("PERF_BUILDID_DIR");

  *self = (TachoPerfPlaces){ .header = header, .root_fd = -1 };
  self->caches[0] =
      chosen != NULL ? g_strdup (chosen) : g_build_filename (g_get_home_dir (), ".debug", NULL);
  if (symfs == NULL)
    return TRUE;
  self->caches[1] = g_build_filename (symfs, ".debug", NULL);
  self->caches[2] = g_strdup (symfs); /* as `perf archive` unpacks */
  self->root_fd = open (symfs, O_PATH | O_DIRECTORY | O_CLOEXEC);
  if (self->root_fd < 0)
    return tacho_fail_errno (error, errno, "cannot use %s for --symfs", symfs);
  return TRUE;
}

void
tacho_perf_places_clear (TachoPerfPlaces *self)
{
  if (self->header != NULL)
    tacho_close (&self->root_fd);
  for (guint i = 0; i < G_N_ELEMENTS (self->caches); i++)
    g_free (self->caches[i]);
}

gboolean
tacho_perf_places_same_host (const TachoPerfPlaces *self)
{
  struct utsname system;

  return uname (&system) == 0 && g_strcmp0 (self->header->host, system.nodename) == 0 &&
         g_strcmp0 (self->header->machine, system.machine) == 0;
}

gboolean
tacho_perf_places_same_release (const TachoPerfPlaces *self)
{
  struct utsname system;

  return tacho_perf_places_same_host (self) && uname (&system) == 0 &&
         g_strcmp0 (self->header->kernel, system.release) == 0;
}

int
tacho_perf_open_local (const char *path)
{
  return tacho_open_regular (open (path, O_PATH | O_CLOEXEC));
}

int
tacho_perf_places_open_in_root (const TachoPerfPlaces *self, const char *path)
{
  int fd;

  if (self->root_fd < 0)
    return -1;
  fd = tacho_open_below (self->root_fd, path, O_PATH);
  /* A tree of links to files elsewhere is a common --symfs too. */
  if (fd < 0)
    fd = openat (self->root_fd, path + strspn (path, "/"), O_PATH | O_CLOEXEC);
  return tacho_open_regular (fd);
}

char *
tacho_build_id_to_path (const TachoBuildId *id)
{
  GString *path = g_string_new (NULL);

  for (guint i = 0; i < id->size; i++)
    g_string_append_printf (path, i == 0 ? "%02x/" : "%02x", id->bytes[i]);
  return g_string_free (path, FALSE);
}

int
tacho_perf_places_open_cached (const TachoPerfPlaces *self, const TachoBuildId *id,
                               const char *leaf)
{
  g_autofree char *key = tacho_build_id_to_path (id);
  int fd = -1;

  for (guint i = 0; fd < 0 && i < G_N_ELEMENTS (self->caches) && self->caches[i] != NULL; i++)
    {
      g_autofree char *entry = g_build_filename (self->caches[i], ".build-id", key, NULL);
      g_autofree char *inside = g_build_filename (entry, leaf, NULL);

      /* Until perf 4.8 the entry was the file itself. */
      fd = tacho_perf_open_local (inside);
      if (fd < 0)
        fd = tacho_perf_open_local (entry);
    }
  return fd;
}
