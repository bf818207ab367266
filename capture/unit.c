/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "capture/unit.h"

#include <fnmatch.h>
#include <string.h>

#define HEX_DIGITS "0123456789abcdef"
#define CONTAINER_ID_LENGTH 64
#define SHORT_ID_LENGTH 12
#define MIN_POD_UID_LENGTH 32

/* The kernel reports no longer path. A capture could, and owners' names grow with the depth. */
#define MAX_PATH_LENGTH 4096

/* Reads a path from the root down, one folder at each step. */
typedef struct
{
  GStrv folders;
  guint n_read;
  GString *owner;     /* of the units that come next; ends in a slash unless it is the system */
  gboolean delegated; /* inside a unit, where folders are the program's own and no units */

  /* What the last folder is. It can be both, or neither. */
  char *unit;
  char *container;
  char *container_id; /* whole, or NULL if it has a name instead */
} Walk;

static Walk
walk_start (const char *cgroup)
{
  g_autofree char *path = g_strndup (cgroup, MIN (strlen (cgroup), MAX_PATH_LENGTH));

  return (Walk){ .folders = g_strsplit (path, "/", -1), .owner = g_string_new (NULL) };
}

static void
forget_folder (Walk *self)
{
  g_clear_pointer (&self->unit, g_free);
  g_clear_pointer (&self->container, g_free);
  g_clear_pointer (&self->container_id, g_free);
}

static void
walk_clear (Walk *self)
{
  forget_folder (self);
  g_strfreev (self->folders);
  g_string_free (self->owner, TRUE);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC (Walk, walk_clear)

static gboolean
has_unit_type (const char *name)
{
  static const char *const types[] = { ".service", ".scope", ".slice", ".socket",
                                       ".mount",   ".swap",  NULL };
  const char *dot = strrchr (name, '.');

  return dot != NULL && dot > name && g_strv_contains (types, dot);
}

static gboolean
matches_glob (const char *text, const char *glob)
{
  return g_str_equal (text, glob) || fnmatch (glob, text, FNM_NOESCAPE) == 0;
}

/* The part of @text between @prefix and @suffix, or NULL. */
static char *
dup_between (const char *text, const char *prefix, const char *suffix)
{
  gsize outside = strlen (prefix) + strlen (suffix);

  if (strlen (text) <= outside || !g_str_has_prefix (text, prefix) ||
      !g_str_has_suffix (text, suffix))
    return NULL;
  return g_strndup (text + strlen (prefix), strlen (text) - outside);
}

/* Docker, containerd, CRI-O and Podman write "RUNTIME-ID.scope" through systemd, and "ID" or
 * "RUNTIME-ID" without it. Where the kubelet expects systemd and containerd does not use it, the
 * folder is "POD.slice:cri-containerd:ID". */
static char *
dup_container_id (const char *parent, const char *folder)
{
  gsize end = strlen (folder) - (g_str_has_suffix (folder, ".scope") ? strlen (".scope") : 0);
  const char *id;

  if (end < CONTAINER_ID_LENGTH)
    return NULL;
  id = folder + end - CONTAINER_ID_LENGTH;
  if (strspn (id, HEX_DIGITS) != CONTAINER_ID_LENGTH ||
      (id > folder && id[-1] != '-' && id[-1] != ':'))
    return NULL;

  /* conmon watches a container from outside, and a bare id right below Podman's root is a pod's. */
  if (strstr (folder, "-conmon-") != NULL ||
      (id == folder && g_str_equal (parent, "libpod_parent")))
    return NULL;
  return g_strndup (id, CONTAINER_ID_LENGTH);
}

/* LXC and Incus write "lxc.payload.NAME". Proxmox and LXC before 4 write "lxc/NAME" or
 * "lxc.payload/NAME". The rest is systemd-nspawn's: as a service, registered with machined, or in
 * a scope that it made itself. @child is NULL at the end of the path. */
static char *
dup_container_name (const char *parent, const char *folder, const char *child)
{
  char *name = dup_between (folder, "lxc.payload.", "");
  GString *unescaped;

  if (name != NULL)
    return name;
  if (g_str_equal (parent, "lxc") || g_str_equal (parent, "lxc.payload"))
    return dup_between (folder, "", "");
  name = dup_between (folder, "systemd-nspawn@", ".service");
  if (name == NULL)
    name = dup_between (folder, "machine-", ".scope");
  if (name == NULL && g_str_equal (parent, "machine.slice") && g_strcmp0 (child, "payload") == 0)
    name = dup_between (folder, "", ".scope");
  if (name == NULL)
    return NULL;
  unescaped = g_string_new (name);
  g_free (name);
  g_string_replace (unescaped, "\\x2d", "-", 0);
  return g_string_free (unescaped, FALSE);
}

/* What is below has a systemd of its own, if it has any. */
static void
enter_owner (Walk *self, const char *owner)
{
  g_string_printf (self->owner, "%s/", owner);
  self->delegated = FALSE;
}

static gboolean
walk_next (Walk *self)
{
  const char *folder = self->folders[self->n_read];
  const char *parent = self->n_read > 0 ? self->folders[self->n_read - 1] : "";
  g_autofree char *container_name = NULL;
  const char *name;

  forget_folder (self);
  if (folder == NULL)
    return FALSE;
  self->n_read++;

  /* systemd puts an underscore before a name that could be a kernel's file, as cpu.service. */
  name = folder + (folder[0] == '_');
  if (!self->delegated && has_unit_type (name))
    {
      self->unit = g_strconcat (self->owner->str, name, NULL);
      self->delegated = !g_str_has_suffix (name, ".slice");
    }

  if ((self->container_id = dup_container_id (parent, folder)) != NULL)
    self->container = g_strndup (self->container_id, SHORT_ID_LENGTH);
  else if ((container_name = dup_container_name (parent, folder, self->folders[self->n_read])))
    self->container = g_strconcat (self->owner->str, container_name, NULL);

  if (self->container != NULL)
    enter_owner (self, self->container);
  else if (self->unit != NULL &&
           (matches_glob (name, "user@*.service") || matches_glob (name, "capsule@*.service")))
    enter_owner (self, self->unit);
  return TRUE;
}

char *
tacho_cgroup_get_unit (const char *cgroup)
{
  g_auto (Walk) walk = walk_start (cgroup);
  char *unit = NULL;

  while (walk_next (&walk))
    if (walk.unit != NULL && !g_str_has_suffix (walk.unit, ".slice"))
      {
        g_free (unit);
        unit = g_steal_pointer (&walk.unit);
      }
  return unit;
}

char *
tacho_cgroup_get_container (const char *cgroup)
{
  g_auto (Walk) walk = walk_start (cgroup);
  char *container = NULL;

  while (walk_next (&walk))
    if (walk.container != NULL)
      {
        g_free (container);
        container = g_steal_pointer (&walk.container);
      }
  return container;
}

char *
tacho_cgroup_get_container_id (const char *cgroup)
{
  g_auto (Walk) walk = walk_start (cgroup);
  char *id = NULL;

  while (walk_next (&walk))
    if (walk.container != NULL)
      {
        g_free (id);
        id = g_steal_pointer (&walk.container_id);
      }
  return id;
}

/* The kubelet writes "podUID", or through systemd "kubepods-CLASS-podUID.slice" with underscores
 * for the dashes of the uid. A static pod has a hash for its uid. Podman writes
 * "machine-libpod_pod_ID.slice", or "libpod_parent/ID". */
static char *
dup_pod (const char *parent, const char *folder)
{
  const char *mark = g_strrstr (folder, "-pod");
  const char *id = strstr (folder, "libpod_pod_");
  const char *uid;
  gsize length;

  if (id != NULL || g_str_equal (parent, "libpod_parent"))
    {
      id = id != NULL ? id + strlen ("libpod_pod_") : folder;
      return strspn (id, HEX_DIGITS) == CONTAINER_ID_LENGTH ? g_strndup (id, SHORT_ID_LENGTH)
                                                            : NULL;
    }
  if (g_str_has_prefix (folder, "pod"))
    uid = folder + strlen ("pod");
  else if (mark != NULL && strstr (folder, "kubepods") != NULL)
    uid = mark + strlen ("-pod");
  else
    return NULL;
  length = strspn (uid, HEX_DIGITS "-_");
  if (length < MIN_POD_UID_LENGTH ||
      (uid[length] != '\0' && !g_str_has_prefix (uid + length, ".slice")))
    return NULL;
  return g_strdelimit (g_strndup (uid, length), "_", '-');
}

char *
tacho_cgroup_get_pod (const char *cgroup)
{
  g_auto (Walk) walk = walk_start (cgroup);
  char *pod = NULL;

  for (guint i = g_strv_length (walk.folders); pod == NULL && i-- > 0;)
    pod = dup_pod (i > 0 ? walk.folders[i - 1] : "", walk.folders[i]);
  return pod;
}

static const char *
skip_folder (const char *path, const char *folder)
{
  gsize length = strlen (folder);

  return g_str_has_prefix (path, folder) && (path[length] == '/' || path[length] == '\0')
             ? path + length
             : path;
}

gboolean
tacho_cgroup_is_below (const char *cgroup, const char *pattern)
{
  const char *hybrid = skip_folder (pattern, "/sys/fs/cgroup/unified");
  const char *path = hybrid != pattern ? hybrid : skip_folder (pattern, "/sys/fs/cgroup");
  g_autofree char *glob = g_canonicalize_filename (path + strspn (path, "/"), "/");
  g_autofree char *cut = g_strndup (cgroup, MIN (strlen (cgroup), MAX_PATH_LENGTH));

  return *cgroup != '\0' && *pattern != '\0' &&
         (g_str_equal (glob, "/") || skip_folder (cut, glob) != cut ||
          fnmatch (glob, cut, FNM_NOESCAPE | FNM_LEADING_DIR) == 0);
}

TachoOwnerKind
tacho_unit_get_owner_kind (const char *full_name)
{
  const char *slash = strchr (full_name, '/');

  if (slash == NULL)
    return TACHO_OWNER_SYSTEM;
  return strchr (slash + 1, '/') == NULL && matches_glob (full_name, "*@*.service/*")
             ? TACHO_OWNER_USER
             : TACHO_OWNER_CONTAINER;
}

static const char *
skip_owner (const char *text)
{
  const char *slash = strrchr (text, '/');

  return slash != NULL ? slash + 1 : text;
}

static char *
dup_owner (const char *text)
{
  return g_strndup (text, MAX (skip_owner (text) - text, 1) - 1);
}

static gboolean
matches_name (const char *name, const char *pattern)
{
  gsize stem =
      strlen (pattern) - (g_str_has_suffix (pattern, ".service") ? strlen (".service") : 0);
  g_autofree char *bare = g_strndup (pattern, stem - (stem > 0 && pattern[stem - 1] == '@'));
  g_autofree char *service = g_strconcat (bare, ".service", NULL);
  g_autofree char *instance = g_strconcat (bare, "@*.service", NULL);

  return matches_glob (name, pattern) || matches_glob (name, service) ||
         matches_glob (name, instance);
}

static gboolean
matches_owner (const char *full_name, const char *pattern)
{
  g_autofree char *owner = dup_owner (full_name);
  g_autofree char *wanted = dup_owner (pattern);

  if (strchr (pattern, '/') == NULL)
    return tacho_unit_get_owner_kind (full_name) != TACHO_OWNER_CONTAINER;
  return matches_name (owner, wanted);
}

char *
tacho_cgroup_match_unit (const char *cgroup, const char *pattern)
{
  g_auto (Walk) walk = walk_start (cgroup);

  /* The root slice is the one unit that has no folder. */
  if (*cgroup != '\0' && g_str_equal (pattern + (pattern[0] == '/'), "-.slice"))
    return g_strdup ("-.slice");
  while (walk_next (&walk))
    if (walk.unit != NULL && matches_name (skip_owner (walk.unit), skip_owner (pattern)) &&
        matches_owner (walk.unit, pattern))
      return g_steal_pointer (&walk.unit);
  return NULL;
}

gboolean
tacho_cgroup_is_in_unit (const char *cgroup, const char *pattern)
{
  const gboolean wants_none = g_str_equal (skip_owner (pattern), TACHO_NO_UNIT);
  g_autofree char *unit =
      wants_none ? tacho_cgroup_get_unit (cgroup) : tacho_cgroup_match_unit (cgroup, pattern);

  return (unit == NULL) == wants_none;
}

gboolean
tacho_cgroup_is_in_container (const char *cgroup, const char *pattern)
{
  g_auto (Walk) walk = walk_start (cgroup);

  while (*pattern != '\0' && walk_next (&walk))
    {
      if (walk.container == NULL)
        continue;
      if (matches_glob (walk.container, pattern) ||
          (walk.container_id != NULL && g_str_has_prefix (walk.container_id, pattern)))
        return TRUE;

      /* A user's container may be named without her, as her units may. */
      if (tacho_unit_get_owner_kind (walk.container) == TACHO_OWNER_USER &&
          matches_glob (skip_owner (walk.container), pattern))
        return TRUE;
    }
  return FALSE;
}

gboolean
tacho_unit_is_plain (const char *pattern)
{
  return *pattern != '\0' && strpbrk (pattern, "/*?[") == NULL;
}

char *
tacho_unit_of_any_owner (const char *pattern)
{
  return g_strconcat (strchr (pattern, '/') != NULL ? "" : "*/", pattern, NULL);
}

char *
tacho_unit_complete (const char *name)
{
  return g_strconcat (name, has_unit_type (name) ? "" : ".service", NULL);
}
