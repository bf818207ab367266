/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "symbolizer/unwind/module.h"

#include "base/io.h"
#include "capture/source-stamp.h"
#include "symbolizer/unwind/runtime.h"

#include <fcntl.h>
#include <sys/stat.h>

#define MAX_LIBDW_ENTRIES 128

/* The root folder of a container. Its files share one descriptor, however many they are. */
struct TachoRoot
{
  int fd;
  struct statx identity;
  guint n_users;
};

struct TachoModules
{
  TachoModulesOptions options;
  GHashTable *by_id;
  GPtrArray *roots;
  guint64 generation;

  /* The last name that a runtime gave. */
  TachoName name;
  GArray *levels;
};

static gboolean
is_same_root (const struct statx *a, const struct statx *b)
{
  return a->stx_mnt_id == b->stx_mnt_id && a->stx_ino == b->stx_ino &&
         a->stx_dev_major == b->stx_dev_major && a->stx_dev_minor == b->stx_dev_minor;
}

/* Takes @fd. */
static TachoRoot *
acquire_root (TachoModules *self, int fd)
{
  struct statx identity = { 0 };
  gboolean identified =
      statx (fd, "", AT_EMPTY_PATH | AT_STATX_DONT_SYNC, STATX_INO | STATX_MNT_ID, &identity) == 0;
  TachoRoot *root;

  for (guint i = 0; i < self->roots->len && identified; i++)
    {
      root = self->roots->pdata[i];
      if (is_same_root (&root->identity, &identity))
        {
          tacho_close (&fd);
          root->n_users++;
          return root;
        }
    }
  root = g_new (TachoRoot, 1);
  *root = (TachoRoot){ fd, identity, 1 };
  g_ptr_array_add (self->roots, root);
  return root;
}

static void
free_module (gpointer data)
{
  TachoModule *self = data;

  tacho_module_blame (self);
  for (guint i = 0; i < self->n_runtimes; i++)
    self->runtimes[i].ops->free (self->runtimes[i].runtime);
  g_clear_pointer (&self->eh_frame, dwarf_cfi_end);
  dwarf_end (self->dwarf);
  g_clear_pointer (&self->namer, tacho_namer_free);
  tacho_elf_file_free (self->file);
  if (self->root != NULL && --self->root->n_users == 0)
    {
      tacho_close (&self->root->fd);
      g_ptr_array_remove_fast (self->owner->roots, self->root);
    }
  g_free (self->stamp);
  g_free (self->path);
  g_free (self);
}

TachoModules *
tacho_modules_new (const TachoModulesOptions *options)
{
  TachoModules *self = g_new0 (TachoModules, 1);

  self->options = *options;
  self->by_id = g_hash_table_new_full (NULL, NULL, NULL, free_module);
  self->roots = g_ptr_array_new_with_free_func (g_free);
  self->generation = 1;
  self->levels = g_array_new (FALSE, FALSE, sizeof (TachoNameLevel));
  return self;
}

void
tacho_modules_free (TachoModules *self)
{
  g_hash_table_unref (self->by_id);
  g_ptr_array_unref (self->roots);
  g_array_unref (self->levels);
  g_free (self);
}

void
tacho_modules_add (TachoModules *self, guint32 id, int fd, int root_fd, const char *path)
{
  TachoModule *module = g_new0 (TachoModule, 1);

  tacho_modules_drop (self, id);
  module->id = id;
  module->owner = self;
  module->path = g_strdup (path);
  tacho_module_blame (module);
  module->root = root_fd >= 0 ? acquire_root (self, root_fd) : NULL;
  module->file = tacho_elf_file_new (fd);
  module->stamp = tacho_stamp_new_for_program (fd);
  tacho_close (&fd);
  if (module->file == NULL)
    {
      free_module (module);
      return;
    }
  module->elf = tacho_elf_file_get_elf (module->file);
  g_hash_table_insert (self->by_id, GUINT_TO_POINTER (id), module);
}

void
tacho_modules_drop (TachoModules *self, guint32 id)
{
  g_hash_table_remove (self->by_id, GUINT_TO_POINTER (id));
  self->generation++;
}

static void
recognise_runtimes (TachoModule *self)
{
  for (guint i = 0; i < TACHO_N_RUNTIMES && self->elf != NULL; i++)
    {
      const TachoRuntimeOps *ops = self->owner->options.runtimes[i];
      gpointer runtime = ops->recognise (self);

      if (runtime != NULL)
        self->runtimes[self->n_runtimes++] = (TachoFileRuntime){ ops, runtime };
    }
}

TachoModule *
tacho_modules_use (TachoModules *self, guint32 id)
{
  TachoModule *module = g_hash_table_lookup (self->by_id, GUINT_TO_POINTER (id));

  if (module != NULL && !module->used)
    {
      module->used = TRUE;
      tacho_module_blame (module);
      recognise_runtimes (module);
      self->options.first_use (module, self->options.data);
    }
  return module;
}

guint64
tacho_modules_get_generation (const TachoModules *self)
{
  return self->generation;
}

void
tacho_module_blame (TachoModule *self)
{
  *self->owner->options.reading = self->id;
}

void
tacho_modules_blame_none (TachoModules *self)
{
  *self->options.reading = 0;
}

gpointer
tacho_module_find_runtime (const TachoModule *self, const TachoRuntimeOps *ops)
{
  for (guint i = 0; i < self->n_runtimes; i++)
    if (self->runtimes[i].ops == ops)
      return self->runtimes[i].runtime;
  return NULL;
}

gboolean
tacho_module_has_interpreter (const TachoModule *self)
{
  for (guint i = 0; i < self->n_runtimes; i++)
    if (self->runtimes[i].ops->add_frames != NULL)
      return TRUE;
  return FALSE;
}

TachoNamer *
tacho_module_get_namer (TachoModule *self)
{
  const TachoModulesOptions *options = &self->owner->options;

  if (self->namer == NULL)
    self->namer = tacho_namer_new (self->file, self->path, self->root != NULL ? self->root->fd : -1,
                                   options->debug_dirs, options->name_flags);
  return self->namer;
}

const TachoName *
tacho_module_name (TachoModule *self, guint64 elf_addr)
{
  TachoModules *owner = self->owner;
  GArray *levels = g_array_set_size (owner->levels, 0);

  tacho_module_blame (self);
  for (const TachoFileRuntime *held = self->runtimes; held < self->runtimes + self->n_runtimes;
       held++)
    if (held->ops->name != NULL &&
        held->ops->name (held->runtime, elf_addr, owner->options.name_flags, levels))
      {
        owner->name = (TachoName){ .levels = (const TachoNameLevel *) levels->data,
                                   .n_levels = levels->len,
                                   .start_elf_addr = elf_addr };
        return &owner->name;
      }
  return tacho_namer_lookup (tacho_module_get_namer (self), elf_addr);
}

Dwarf_CFI *
tacho_module_find_eh_frame (TachoModule *self, guint64 elf_addr, TachoFde *fde)
{
  if (!tacho_elf_file_find_eh_frame (self->file, elf_addr, fde))
    return NULL;

  /* libdw keeps each entry that it has read in a tree, which soon costs more than reading anew. */
  if (fde->is_in_table && ++self->n_eh_frame_uses % MAX_LIBDW_ENTRIES == 0)
    g_clear_pointer (&self->eh_frame, dwarf_cfi_end);
  if (self->eh_frame == NULL)
    self->eh_frame = dwarf_getcfi_elf (self->elf);
  return self->eh_frame;
}

Dwarf_CFI *
tacho_module_find_debug_frame (TachoModule *self, guint64 elf_addr, TachoFde *fde)
{
  TachoElfFile *file = self->file;

  if (tacho_elf_file_find_section (file, ".debug_frame") == NULL)
    file = tacho_namer_get_debug_file (tacho_module_get_namer (self));
  if (file == NULL || !tacho_elf_file_find_debug_frame (file, elf_addr, fde))
    return NULL;

  /* This decompresses every debug section, so it waits until an entry is known to be there. */
  if (self->dwarf == NULL)
    self->dwarf = dwarf_begin_elf (tacho_elf_file_get_elf (file), DWARF_C_READ, NULL);
  return dwarf_getcfi (self->dwarf);
}
