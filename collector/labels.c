/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "collector/labels.h"

#include "base/map.h"
#include "collector/kernel/kernel-names.h"
#include "collector/system/cgroup.h"
#include "collector/system/container-names.h"
#include "collector/system/user-names.h"
#include "symbolizer/protocol/clone-suffix.h"

#define MAX_KERNEL_FRAMES 1024
#define MAX_REMEMBERED 65536
#define N_NEW_CGROUPS 1024

struct TachoLabels
{
  TachoContext *context;
  TachoKernelNames *kernel_names; /* NULL for the past, like the next two */
  TachoUserNames *user_names;
  TachoContainerNames *container_names;

  /* Paths by id, since a unit that runs for a moment is gone before its samples are seen. When the
   * first table is full it takes the place of the second. */
  GMutex lock;
  GHashTable *new_cgroups[2];

  /* Good for one dictionary. */
  guint32 dict_serial;
  TachoMap kernel_locations; /* by runtime address */
  TachoMap cgroups;          /* by id: the string's id plus one */
  const char *kind;
  TachoId kind_id;
};

TachoLabels *
tacho_labels_new (TachoContext *context)
{
  TachoLabels *self = g_new0 (TachoLabels, 1);

  self->context = context;
  g_mutex_init (&self->lock);
  for (gsize i = 0; i < G_N_ELEMENTS (self->new_cgroups); i++)
    self->new_cgroups[i] = g_hash_table_new_full (NULL, NULL, NULL, g_free);
  if (context->options.past == NULL)
    {
      self->kernel_names = tacho_kernel_names_new ();
      self->user_names = tacho_user_names_new ();
      self->container_names = tacho_container_names_new ();
    }
  return self;
}

void
tacho_labels_free (TachoLabels *self)
{
  g_clear_pointer (&self->kernel_names, tacho_kernel_names_free);
  g_clear_pointer (&self->user_names, tacho_user_names_free);
  g_clear_pointer (&self->container_names, tacho_container_names_free);
  tacho_map_clear (&self->kernel_locations);
  tacho_map_clear (&self->cgroups);
  for (gsize i = 0; i < G_N_ELEMENTS (self->new_cgroups); i++)
    g_hash_table_unref (self->new_cgroups[i]);
  g_mutex_clear (&self->lock);
  g_free (self);
}

static TachoDict *
current_dict (TachoLabels *self)
{
  if (G_UNLIKELY (self->dict_serial != self->context->dict_serial ||
                  self->kernel_locations.count + self->cgroups.count > MAX_REMEMBERED))
    {
      self->dict_serial = self->context->dict_serial;
      tacho_map_clear (&self->kernel_locations);
      tacho_map_clear (&self->cgroups);
      self->kind = NULL;
    }
  return self->context->dict;
}

void
tacho_labels_remember_cgroup (TachoLabels *self, guint64 id, const char *path)
{
  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&self->lock);
  GHashTable *oldest = self->new_cgroups[1];

  if (g_hash_table_size (self->new_cgroups[0]) == N_NEW_CGROUPS)
    {
      g_hash_table_remove_all (oldest);
      self->new_cgroups[1] = self->new_cgroups[0];
      self->new_cgroups[0] = oldest;
    }
  g_hash_table_insert (self->new_cgroups[0], GSIZE_TO_POINTER (id), g_strdup (path));
}

static char *
dup_remembered (TachoLabels *self, guint64 id)
{
  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&self->lock);
  const char *path = g_hash_table_lookup (self->new_cgroups[0], GSIZE_TO_POINTER (id));

  return g_strdup (
      path != NULL ? path : g_hash_table_lookup (self->new_cgroups[1], GSIZE_TO_POINTER (id)));
}

void
tacho_labels_preview_cgroup (TachoLabels *self, gint32 tid, guint64 id)
{
  g_autofree char *path = id != 0 ? dup_remembered (self, id) : NULL;
  g_autofree char *likely = NULL;

  if (id == 0 || path != NULL)
    return;
  likely = tacho_proc_dup_cgroup (tid);
  if ((path = tacho_cgroup_dup_path (id, likely)) != NULL)
    tacho_labels_remember_cgroup (self, id, path);
}

static TachoId
add_cgroup (TachoLabels *self, const TachoThread *thread, guint64 cgroup_id)
{
  const TachoPast *past = self->context->options.past;
  TachoDict *dict = current_dict (self);
  TachoId known = tacho_map_get (&self->cgroups, cgroup_id);
  g_autofree char *likely = NULL;
  g_autofree char *path = NULL;

  if (cgroup_id == 0)
    return tacho_dict_add_string (dict, thread->process->cgroup);
  if (known != 0)
    return known - 1;
  if (past == NULL)
    {
      likely = tacho_proc_dup_cgroup (thread->tid);
      path = tacho_cgroup_dup_path (cgroup_id, likely != NULL ? likely : thread->process->cgroup);
    }
  else if (past->name_cgroup != NULL)
    path = g_strdup (past->name_cgroup (past->data, cgroup_id));
  if (path == NULL)
    path = dup_remembered (self, cgroup_id);

  /* Another thread of that cgroup may yet tell. */
  if (path == NULL)
    return 0;
  known = tacho_dict_add_string (dict, path);
  tacho_map_set (&self->cgroups, cgroup_id, known + 1);
  return known;
}

static TachoId
add_host (const TachoLabels *self)
{
  const TachoPast *past = self->context->options.past;

  return tacho_dict_add_string (self->context->dict,
                                past != NULL ? past->host : g_get_host_name ());
}

/* A recording for one user names none of others' processes. One that stores no forks goes by the
 * allowance of @uid, and past that takes the nearest ancestor that it has. @ancestor may be NULL.
 */
static TachoId
add_ancestor (TachoLabels *self, TachoAncestor *ancestor, guint32 uid)
{
  TachoContext *context = self->context;
  TachoTask task = { 0 };
  guint32 n_tasks;

  if (ancestor == NULL || (context->options.one_owner && ancestor->owner != context->options.owner))
    return 0;
  if (ancestor->dict_serial == context->dict_serial)
    return ancestor->task;
  task.parent = add_ancestor (self, ancestor->parent, uid);
  if (context->options.samples_only && !tacho_allowances_have_room (&context->allowances, uid))
    return task.parent;
  task.pid = task.tid = ancestor->pid;
  task.owner = ancestor->owner;
  task.comm = task.process = tacho_dict_add_string (context->dict, ancestor->name);
  task.host = add_host (self);
  n_tasks = tacho_dict_count (context->dict, TACHO_TABLE_TASKS);
  ancestor->dict_serial = context->dict_serial;
  ancestor->task = tacho_dict_add_task (context->dict, &task);
  if (context->options.samples_only && ancestor->task == n_tasks)
    tacho_allowances_spend (&context->allowances, uid, strlen (ancestor->name) + TACHO_ENTRY_BYTES);
  return ancestor->task;
}

static void
add_local_names (TachoLabels *self, TachoTask *task, guint32 uid)
{
  TachoDict *dict = self->context->dict;
  TachoPlaceNames names =
      tacho_container_names_find (self->container_names, tacho_dict_string (dict, task->cgroup));

  task->container_name = tacho_dict_add_string (dict, names.container);
  task->pod_name = tacho_dict_add_string (dict, names.pod);
  if (uid == TACHO_NO_UID)
    return;
  task->uid = uid;
  task->user = tacho_dict_add_string (dict, tacho_user_names_find (self->user_names, uid));
}

TachoId
tacho_labels_add_task (TachoLabels *self, TachoThread *thread, guint64 cgroup_id)
{
  const TachoProcess *process = thread->process;
  TachoDict *dict = self->context->dict;
  TachoTask task = { .pid = process->pid, .tid = thread->tid, .owner = process->status.owner };

  if (thread->task.id != 0 && thread->task.dict_serial == self->context->dict_serial &&
      thread->task.identity_version == process->identity_version &&
      (thread->task.cgroup_id == cgroup_id || cgroup_id == 0))
    return thread->task.id;

  task.comm = tacho_dict_add_string (dict, thread->name);
  task.process = tacho_dict_add_string (dict, process->name);
  task.cgroup = add_cgroup (self, thread, cgroup_id);
  task.host = add_host (self);
  task.parent = add_ancestor (self, process->parent, process->status.uid);
  if (self->context->options.past == NULL)
    add_local_names (self, &task, process->status.uid);
  thread->task.dict_serial = self->context->dict_serial;
  thread->task.identity_version = process->identity_version;
  thread->task.cgroup_id = cgroup_id;
  return thread->task.id = tacho_dict_add_task (dict, &task);
}

TachoId
tacho_labels_rename_task (TachoLabels *self, TachoId id, const char *name)
{
  TachoDict *dict = self->context->dict;
  TachoTask task = *tacho_dict_task (dict, id);

  if (task.comm != task.process && !g_str_has_prefix (name, tacho_dict_string (dict, task.comm)))
    return id;
  task.comm = tacho_dict_add_string (dict, name);
  return tacho_dict_add_task (dict, &task);
}

TachoId
tacho_labels_add_kind (TachoLabels *self, const char *kind)
{
  TachoDict *dict = current_dict (self);

  if (kind != self->kind)
    self->kind_id = tacho_dict_add_string (dict, kind);
  self->kind = kind;
  return self->kind_id;
}

static TachoId
add_kernel_location (TachoLabels *self, guint64 runtime_addr)
{
  const TachoPast *past = self->context->options.past;
  TachoDict *dict = self->context->dict;
  TachoLocation location = { .code = TACHO_CODE_KERNEL };
  const char *function = NULL;
  const char *module = NULL;
  g_autofree char *path = NULL;

  location.unknown = past != NULL ? past->name_kernel (past->data, runtime_addr, &function, &module)
                                  : tacho_kernel_names_lookup (self->kernel_names, runtime_addr,
                                                               &function, &module);
  path = g_strdup_printf ("[%s]", module != NULL ? module : "kernel");
  location.file =
      tacho_dict_add_file (dict, &(TachoFile){ .path = tacho_dict_add_string (dict, path) });
  if (location.unknown == TACHO_UNKNOWN_NONE)
    {
      g_autofree char *name = g_strndup (function, tacho_length_without_clone_suffix (function));

      location.symbol = tacho_dict_add_symbol (
          dict, &(TachoSymbol){ .function = tacho_dict_add_string (dict, name) });
    }
  location.variant = tacho_map_key (location.unknown, location.symbol);
  return tacho_dict_add_location (dict, &location);
}

TachoId
tacho_labels_add_kernel_frames (TachoLabels *self, const TachoSampleRecord *sample)
{
  TachoDict *dict = current_dict (self);
  TachoId frames = 0;

  for (guint i = 0; i < MIN (sample->n_kernel_chain, MAX_KERNEL_FRAMES); i++)
    {
      guint64 runtime_addr = sample->kernel_chain[i] - (i > 0);
      TachoId location = tacho_map_get (&self->kernel_locations, runtime_addr);

      if (location == 0)
        tacho_map_set (&self->kernel_locations, runtime_addr,
                       location = add_kernel_location (self, runtime_addr));
      frames = tacho_dict_add_stack (dict, frames, location);
    }
  return frames;
}

TachoId
tacho_labels_join (TachoLabels *self, TachoId user_stack, TachoId kernel_frames)
{
  TachoDict *dict = self->context->dict;

  while (kernel_frames != 0)
    {
      TachoStack outermost = *tacho_dict_stack (dict, kernel_frames);

      user_stack = tacho_dict_add_stack (dict, user_stack, outermost.location);
      kernel_frames = outermost.caller;
    }
  return user_stack;
}

void
tacho_labels_update_kernel (TachoLabels *self, const TachoRecord *record)
{
  if (self->kernel_names != NULL)
    tacho_kernel_names_update (self->kernel_names, record);
  tacho_map_clear (&self->kernel_locations);
}

TachoId
tacho_labels_add_stand_in (TachoLabels *self, const char *name)
{
  TachoDict *dict = self->context->dict;
  TachoSymbol symbol = { .function = tacho_dict_add_string (dict, name) };
  TachoLocation location = { .symbol = tacho_dict_add_symbol (dict, &symbol) };

  location.variant = tacho_map_key (TACHO_UNKNOWN_NONE, location.symbol);
  return tacho_dict_add_stack (dict, 0, tacho_dict_add_location (dict, &location));
}

gboolean
tacho_labels_has_function (TachoLabels *self, TachoId stack, const char *const *functions)
{
  const TachoDict *dict = self->context->dict;

  for (; stack != 0; stack = tacho_dict_stack (dict, stack)->caller)
    {
      TachoId symbol = tacho_dict_location (dict, tacho_dict_stack (dict, stack)->location)->symbol;

      if (g_strv_contains (functions,
                           tacho_dict_string (dict, tacho_dict_symbol (dict, symbol)->function)))
        return TRUE;
    }
  return FALSE;
}
