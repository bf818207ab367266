/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "collector/system/cgroup.h"

#include "base/error.h"
#include "base/io.h"
#include "capture/unit.h"
#include "collector/system/unit-names.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/vfs.h>

#define FILEID_KERNFS 0xfe
#define MAX_LISTED 8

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

/* The running units that a pattern fits best. */
typedef struct
{
  guint rank; /* lower is better */
  guint count;
  GString *names;
  char *cgroup; /* of the first */
  TachoOwnerKind kind;
} Candidates;

static void
add_candidate (Candidates *self, const char *cgroup, const char *unit, const char *pattern)
{
  g_autofree char *name = g_path_get_basename (unit);
  g_autofree char *given = g_path_get_basename (pattern);
  g_autofree char *exact = tacho_unit_complete (given);
  TachoOwnerKind kind = tacho_unit_get_owner_kind (unit);

  /* ssh.service wins over the instances of ssh@.service. */
  guint rank = 2 * kind + !g_str_equal (name, exact);

  if (rank > self->rank)
    return;
  if (rank < self->rank)
    {
      g_free (self->cgroup);
      *self = (Candidates){ rank, 0, g_string_truncate (self->names, 0), g_strdup (cgroup), kind };
    }
  if (self->count++ < MAX_LISTED)
    g_string_append_printf (self->names, "%s%s", self->count > 1 ? ", " : "", unit);
}

static void
find_candidates (Candidates *self, const char *root, const char *pattern)
{
  g_autoptr (GPtrArray) cgroups = g_ptr_array_new_with_free_func (g_free);

  g_ptr_array_add (cgroups, g_strdup (""));
  for (guint i = 0; i < cgroups->len; i++)
    {
      g_autofree char *parent = g_strconcat (root, cgroups->pdata[i], NULL);
      g_autoptr (GDir) dir = g_dir_open (parent, 0, NULL);

      for (const char *name; dir != NULL && (name = g_dir_read_name (dir)) != NULL;)
        {
          g_autofree char *cgroup = g_strconcat (cgroups->pdata[i], "/", name, NULL);
          g_autofree char *folder = g_strconcat (root, cgroup, NULL);
          g_autofree char *unit = NULL;

          if (!g_file_test (folder, G_FILE_TEST_IS_DIR))
            continue;
          if ((unit = tacho_cgroup_match_unit (cgroup, pattern)) != NULL)
            add_candidate (self, cgroup, unit, pattern);
          else
            g_ptr_array_add (cgroups, g_steal_pointer (&cgroup));
        }
    }
}

/* The system's systemd knows neither users' units nor containers', nor a template's instances by
 * its name, so those are sought by their folders. */
char *
tacho_cgroup_find_unit (const char *unit, GError **error)
{
  const char *root = need_root (error);
  g_autoptr (GString) names = g_string_new (NULL);
  Candidates found = { .rank = G_MAXUINT, .names = names };
  g_autofree char *pattern = NULL;
  g_autofree char *cgroup = NULL;

  if (root == NULL)
    return NULL;
  pattern = tacho_unit_names_resolve (unit, &cgroup);
  if (cgroup != NULL)
    return g_build_filename (root, cgroup, NULL);
  if (pattern == NULL)
    pattern = tacho_unit_of_any_owner (unit);
  find_candidates (&found, root, pattern);
  cgroup = found.cgroup;

  if (found.count == 0)
    tacho_fail (error, TACHO_ERROR_NOT_FOUND,
                "unit %s is not running; 'systemctl list-units' shows those that are", unit);
  else if (found.kind == TACHO_OWNER_CONTAINER && strchr (unit, '/') == NULL)
    tacho_fail (error, TACHO_ERROR_NOT_FOUND, "unit %s runs only in containers; name one of %s",
                unit, names->str);
  else if (found.count > 1)
    tacho_fail (error, TACHO_ERROR_NOT_FOUND, "%u running units are called %s; name one of %s",
                found.count, unit, names->str);
  else
    return g_build_filename (root, cgroup, NULL);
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
