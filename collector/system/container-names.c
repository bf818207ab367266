/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "collector/system/container-names.h"

#include "base/clock.h"
#include "base/io.h"
#include "capture/unit.h"
#include "collector/system/json-strings.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#define MAX_FILE_SIZE (16 * 1024 * 1024)
#define MAX_NAME_LENGTH 512
#define MAX_REMEMBERED 4096
#define MIN_KUBERNETES_UID_LENGTH 32
#define NAME_CHARS G_CSET_A_2_Z G_CSET_a_2_z G_CSET_DIGITS "_.-/"
#define CRI_ANNOTATION ">annotations>io.kubernetes.cri."

/* The kubelet links a container's log only once that has started, and a container can be renamed.
 * So the files are read again, less and less often. */
#define FIRST_LIFE_NS (500 * TACHO_NS_PER_MS)
#define MAX_LIFE_NS (300 * TACHO_NS_PER_SECOND)

typedef struct
{
  TachoPlaceNames names;
  gint64 read_ns;
  gint64 life_ns;
} Entry;

struct TachoContainerNames
{
  GHashTable *entries; /* by cgroup */
};

typedef struct
{
  const char *id;
  gboolean is_in_entry;
  char *name;
} StorageSearch;

/* Privileged code reads no file that another user wrote. Returns NULL on any failure. */
static char *G_GNUC_PRINTF (1, 2) read_file (const char *format, ...)
{
  g_autofree char *path = NULL;
  g_autofree char *text = NULL;
  tacho_autofd int fd = -1;
  struct stat status;
  va_list args;

  va_start (args, format);
  path = g_strdup_vprintf (format, args);
  va_end (args);
  fd = open (path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
  if (fd < 0 || fstat (fd, &status) < 0 || !S_ISREG (status.st_mode) ||
      (status.st_uid != 0 && status.st_uid != geteuid ()) || status.st_size > MAX_FILE_SIZE)
    return NULL;
  text = g_malloc0 ((gsize) status.st_size + 1);
  return read (fd, text, (gsize) status.st_size) == status.st_size ? g_steal_pointer (&text) : NULL;
}

static char *
find_in (const char *text, const char *path)
{
  return text != NULL ? tacho_json_strings_find (text, path) : NULL;
}

/* The name of the first entry of @folder that ends in @suffix, without that, split at '_'. NULL
 * unless it has @n_parts. Names in Kubernetes have no '_'. */
static GStrv
find_log (const char *folder, const char *suffix, guint n_parts)
{
  g_autoptr (GDir) dir = g_dir_open (folder, 0, NULL);

  for (const char *name; dir != NULL && (name = g_dir_read_name (dir)) != NULL;)
    if (g_str_has_suffix (name, suffix))
      {
        g_autofree char *start = g_strndup (name, strlen (name) - strlen (suffix));
        g_auto (GStrv) parts = g_strsplit (start, "_", -1);

        return g_strv_length (parts) == n_parts ? g_steal_pointer (&parts) : NULL;
      }
  return NULL;
}

static char *
name_from_kubelet (const char *id)
{
  g_autofree char *suffix = g_strconcat ("-", id, ".log", NULL);
  g_auto (GStrv) parts = find_log ("/var/log/containers", suffix, 3);

  return parts != NULL ? g_strjoin ("/", parts[1], parts[0], parts[2], NULL) : NULL;
}

static char *
name_pod (const char *uid)
{
  g_autofree char *suffix = g_strconcat ("_", uid, NULL);
  g_auto (GStrv) parts = find_log ("/var/log/pods", suffix, 2);

  return parts != NULL ? g_strjoinv ("/", parts) : NULL;
}

/* containerd has a folder for each of its namespaces, with the bundle of each running container. */
static char *
read_bundle (const char *id)
{
  static const char *const folders[] = { "/run/containerd/io.containerd.runtime.v2.task",
                                         "/run/k3s/containerd/io.containerd.runtime.v2.task" };
  char *text = NULL;

  for (gsize i = 0; text == NULL && i < G_N_ELEMENTS (folders); i++)
    {
      g_autoptr (GDir) dir = g_dir_open (folders[i], 0, NULL);

      for (const char *space;
           text == NULL && dir != NULL && (space = g_dir_read_name (dir)) != NULL;)
        text = read_file ("%s/%s/%s/config.json", folders[i], space, id);
    }
  return text;
}

static char *
name_from_docker (const char *id)
{
  g_autofree char *settings = read_file ("/etc/docker/daemon.json");
  g_autofree char *root = find_in (settings, ">data-root");
  g_autofree char *text =
      read_file ("%s/containers/%s/config.v2.json", root != NULL ? root : "/var/lib/docker", id);
  g_autofree char *name = find_in (text, ">Name");

  return name != NULL ? g_strdup (name + (*name == '/')) : NULL;
}

/* Each entry of the list has its id before its names. */
static gboolean
take_storage_name (const char *path, const char *value, gpointer data)
{
  StorageSearch *search = data;

  if (g_str_equal (path, ">>id"))
    search->is_in_entry = g_str_equal (value, search->id);
  else if (search->is_in_entry && g_str_equal (path, ">>names>"))
    search->name = g_strdup (value);
  return search->name == NULL;
}

/* Podman's storage has a second list for the containers of `run --rm`. */
static char *
name_from_storage (const char *root, const char *id)
{
  static const char *const drivers[] = { "overlay", "vfs", "btrfs", "zfs" };
  StorageSearch search = { .id = id };

  for (gsize i = 0; search.name == NULL && i < 2 * G_N_ELEMENTS (drivers); i++)
    {
      g_autofree char *text = read_file ("%s/containers/storage/%s-containers/%scontainers.json",
                                         root, drivers[i / 2], i % 2 ? "volatile-" : "");

      search.is_in_entry = FALSE;
      if (text != NULL && strstr (text, id) != NULL)
        tacho_json_strings_each (text, take_storage_name, &search);
    }
  return search.name;
}

/* @id may be NULL. */
static TachoPlaceNames
name_in_kubernetes (const char *uid, const char *id)
{
  g_autofree char *bundle = id != NULL ? read_bundle (id) : NULL;
  g_autofree char *space = find_in (bundle, CRI_ANNOTATION "sandbox-namespace");
  g_autofree char *pod = find_in (bundle, CRI_ANNOTATION "sandbox-name");
  g_autofree char *container = find_in (bundle, CRI_ANNOTATION "container-name");

  if (space == NULL || pod == NULL)
    return (TachoPlaceNames){ id != NULL ? name_from_kubelet (id) : NULL, name_pod (uid) };
  return (TachoPlaceNames){ container != NULL ? g_strjoin ("/", space, pod, container, NULL) : NULL,
                            g_strjoin ("/", space, pod, NULL) };
}

static char *
name_container (const char *id)
{
  g_autofree char *bundle = NULL;
  char *name;

  if ((name = name_from_docker (id)) != NULL || (name = name_from_storage ("/var/lib", id)) != NULL)
    return name;
  bundle = read_bundle (id);
  return find_in (bundle, ">annotations>nerdctl/name");
}

/* A user can make any cgroup below her own systemd, so the system's files say nothing of those. */
static TachoPlaceNames
read_names (const char *cgroup)
{
  g_autofree char *id = tacho_cgroup_get_container_id (cgroup);
  g_autofree char *uid = tacho_cgroup_get_pod (cgroup);
  g_autofree char *own = g_strdup_printf ("/user@%u.service/", geteuid ());
  TachoPlaceNames names = { 0 };

  if (geteuid () != 0 && strstr (cgroup, own) != NULL)
    names.container = id != NULL ? name_from_storage (g_get_user_data_dir (), id) : NULL;
  else if (strstr (cgroup, "/user@") != NULL && strstr (cgroup, own) == NULL)
    return names;
  else if (uid != NULL && strlen (uid) >= MIN_KUBERNETES_UID_LENGTH)
    names = name_in_kubernetes (uid, id);
  else if (id != NULL)
    names.container = name_container (id);
  return names;
}

/* Takes @fresh, which may be NULL. A container's files go before its last samples are seen. */
static void
update (char **name, char *fresh)
{
  if (fresh != NULL && *fresh != '\0' && strlen (fresh) <= MAX_NAME_LENGTH &&
      fresh[strspn (fresh, NAME_CHARS)] == '\0')
    {
      g_free (*name);
      *name = fresh;
    }
  else
    g_free (fresh);
}

static void
free_entry (gpointer data)
{
  Entry *entry = data;

  g_free (entry->names.container);
  g_free (entry->names.pod);
  g_free (entry);
}

TachoContainerNames *
tacho_container_names_new (void)
{
  TachoContainerNames *self = g_new0 (TachoContainerNames, 1);

  self->entries = g_hash_table_new_full (g_str_hash, g_str_equal, g_free, free_entry);
  return self;
}

void
tacho_container_names_free (TachoContainerNames *self)
{
  g_hash_table_unref (self->entries);
  g_free (self);
}

TachoPlaceNames
tacho_container_names_find (TachoContainerNames *self, const char *cgroup)
{
  Entry *entry = g_hash_table_lookup (self->entries, cgroup);
  gint64 now_ns = tacho_monotonic_ns ();

  if (entry == NULL)
    {
      if (g_hash_table_size (self->entries) == MAX_REMEMBERED)
        g_hash_table_remove_all (self->entries);
      g_hash_table_insert (self->entries, g_strdup (cgroup), entry = g_new0 (Entry, 1));
    }
  if (now_ns - entry->read_ns >= entry->life_ns)
    {
      TachoPlaceNames fresh = read_names (cgroup);

      update (&entry->names.container, fresh.container);
      update (&entry->names.pod, fresh.pod);
      entry->read_ns = now_ns;
      entry->life_ns = CLAMP (2 * entry->life_ns, FIRST_LIFE_NS, MAX_LIFE_NS);
    }
  return entry->names;
}
