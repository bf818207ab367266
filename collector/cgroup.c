/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "collector/cgroup.h"

#include "base/error.h"
#include "base/io.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/vfs.h>

#define FILEID_KERNFS 0xfe

static gboolean
is_cgroup (const char *folder)
{
  struct statfs status;

  return statfs (folder, &status) == 0 && status.f_type == CGROUP2_SUPER_MAGIC &&
         g_file_test (folder, G_FILE_TEST_IS_DIR);
}

const char *
tacho_cgroup_get_root (void)
{
  static const char *const places[] = { "/sys/fs/cgroup", "/sys/fs/cgroup/unified" };

  for (gsize i = 0; i < G_N_ELEMENTS (places); i++)
    if (is_cgroup (places[i]))
      return places[i];
  return NULL;
}

static const char *
need_root (GError **error)
{
  const char *root = tacho_cgroup_get_root ();

  if (root == NULL)
    tacho_fail (error, TACHO_ERROR_UNSUPPORTED, "cgroup v2 is not mounted below /sys/fs/cgroup");
  return root;
}

char *
tacho_cgroup_find (const char *path, GError **error)
{
  g_autofree char *folder = NULL;
  const char *root;

  if (is_cgroup (path))
    return g_canonicalize_filename (path, NULL);
  if ((root = need_root (error)) == NULL)
    return NULL;
  folder = g_build_filename (root, path, NULL);
  if (*path != '\0' && is_cgroup (folder))
    return g_canonicalize_filename (folder, NULL);
  tacho_fail (error, TACHO_ERROR_NOT_FOUND, "there is no cgroup '%s' below %s", path, root);
  return NULL;
}

char *
tacho_cgroup_find_unit (const char *unit, GError **error)
{
  g_autofree char *service = g_strconcat (unit, ".service", NULL);
  g_autofree char *instance_prefix = g_strconcat (unit, "@", NULL);
  g_autofree char *instance = NULL;
  g_autoptr (GPtrArray) folders = g_ptr_array_new_with_free_func (g_free);
  const char *root = need_root (error);

  if (root == NULL)
    return NULL;

  /* Breadth first, so that a system unit wins over a user's or a container's of that name. */
  g_ptr_array_add (folders, g_strdup (root));
  for (guint i = 0; i < folders->len; i++)
    {
      g_autoptr (GDir) dir = g_dir_open (folders->pdata[i], 0, NULL);

      for (const char *name; dir != NULL && (name = g_dir_read_name (dir)) != NULL;)
        {
          g_autofree char *folder = g_build_filename (folders->pdata[i], name, NULL);

          if (!g_file_test (folder, G_FILE_TEST_IS_DIR))
            continue;
          if (g_str_equal (name, unit) || g_str_equal (name, service))
            return g_steal_pointer (&folder);
          if (instance == NULL && g_str_has_prefix (name, instance_prefix))
            instance = g_strdup (name);
          g_ptr_array_add (folders, g_steal_pointer (&folder));
        }
    }
  if (instance != NULL)
    tacho_fail (error, TACHO_ERROR_NOT_FOUND, "unit %s is a template; name an instance, such as %s",
                unit, instance);
  else
    tacho_fail (error, TACHO_ERROR_NOT_FOUND,
                "unit %s is not running; 'systemctl list-units' shows those that are", unit);
  return NULL;
}

/* A cgroup's id is the inode number of its folder, and also its file handle. */
char *
tacho_cgroup_dup_path (guint64 id, const char *likely_path)
{
  const char *root = tacho_cgroup_get_root ();
  g_autofree struct file_handle *handle = g_malloc (sizeof *handle + sizeof id);
  g_autofree char *folder = NULL;
  g_autofree char *link = NULL;
  tacho_autofd int root_fd = -1;
  tacho_autofd int fd = -1;
  struct stat status;

  if (root == NULL)
    return NULL;
  folder = g_build_filename (root, likely_path, NULL);
  if (likely_path != NULL && stat (folder, &status) == 0 && status.st_ino == id)
    return g_strdup (likely_path);

  handle->handle_bytes = sizeof id;
  handle->handle_type = FILEID_KERNFS;
  memcpy (handle->f_handle, &id, sizeof id);
  root_fd = open (root, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  if (root_fd < 0 || (fd = open_by_handle_at (root_fd, handle, O_PATH | O_CLOEXEC)) < 0)
    return NULL;
  link = g_strdup_printf ("/proc/self/fd/%d", fd);
  g_free (folder);
  folder = g_file_read_link (link, NULL);
  if (folder == NULL || !g_str_has_prefix (folder, root))
    return NULL;
  return g_strdup (folder[strlen (root)] != '\0' ? folder + strlen (root) : "/");
}
