/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "import/perf-kernel.h"

#include "base/io.h"
#include "collector/files/open-mapped.h"
#include "collector/kernel/kernel-names.h"

#include <elf.h>
#include <fcntl.h>

#define KERNEL_PATH "[kernel.kallsyms]"
#define MAX_SYMBOL_LENGTH 512 /* the kernel's own limit */

/* A module, or one function of generated code. */
typedef struct
{
  guint64 runtime_addr;
  guint64 size;
  gboolean is_module;
  char name[];
} Part;

struct TachoPerfKernel
{
  const TachoPerfPlaces *places;
  int folder_fd;
  GTree *parts; /* keyed by themselves */

  /* perf states where one symbol was, by which the kernel's random offset is known. */
  char *anchor;
  guint64 anchor_addr;
  guint64 text_addr;
  guint64 text_size;
  TachoBuildId build_id;

  TachoPerfKernelState state;
  TachoKernelNames *names;
  guint64 shift; /* from the recorded addresses to those of @names */
};

static int
compare_parts (gconstpointer a, gconstpointer b, gpointer data)
{
  guint64 first = ((const Part *) a)->runtime_addr;
  guint64 second = ((const Part *) b)->runtime_addr;

  return (first > second) - (first < second);
}

TachoPerfKernel *
tacho_perf_kernel_new (const TachoPerfPlaces *places, int folder_fd)
{
  TachoPerfKernel *self = g_new0 (TachoPerfKernel, 1);

  self->places = places;
  self->folder_fd = folder_fd;
  self->parts = g_tree_new_full (compare_parts, NULL, g_free, NULL);
  return self;
}

void
tacho_perf_kernel_free (TachoPerfKernel *self)
{
  g_clear_pointer (&self->names, tacho_kernel_names_free);
  g_tree_unref (self->parts);
  g_free (self->anchor);
  g_free (self);
}

static void
add_part (TachoPerfKernel *self, const Part *model, const char *name)
{
  gsize size = MIN (strlen (name), MAX_SYMBOL_LENGTH) + 1;
  Part *part;

  g_tree_remove (self->parts, model);
  if (g_tree_nnodes (self->parts) == TACHO_PERF_MAX_KERNEL_PARTS)
    return;
  part = g_malloc (sizeof *model + size);
  *part = *model;
  g_strlcpy (part->name, name, size);
  g_tree_insert (self->parts, part, NULL);
}

/* "/lib/modules/6.1/kernel/snd-pcm.ko.xz" and "[snd_pcm]" are both snd_pcm. */
static void
add_module (TachoPerfKernel *self, const TachoMmapRecord *mmap)
{
  g_autofree char *base = g_path_get_basename (mmap->path);
  char *name = base + (base[0] == '[');

  name[strcspn (name, ".]")] = '\0';
  add_part (self, &(Part){ mmap->runtime_addr, mmap->size, TRUE }, g_strdelimit (name, "-", '_'));
}

void
tacho_perf_kernel_update (TachoPerfKernel *self, const TachoRecord *record)
{
  const TachoMmapRecord *mmap = &record->mmap;

  if (record->type == TACHO_RECORD_KSYMBOL)
    {
      Part part = { record->ksymbol.runtime_addr, record->ksymbol.size, FALSE };

      if (record->ksymbol.removed)
        g_tree_remove (self->parts, &part);
      else
        add_part (self, &part, record->ksymbol.name);
    }
  else if (!g_str_has_prefix (mmap->path, KERNEL_PATH))
    {
      if (mmap->path[0] == '/' || mmap->path[0] == '[')
        add_module (self, mmap);
    }
  else if (self->anchor == NULL)
    {
      self->anchor = g_strdup (mmap->path + strlen (KERNEL_PATH));
      self->anchor_addr = mmap->file_offset;
      self->text_addr = mmap->runtime_addr;
      self->text_size = mmap->size;
      self->build_id.size = mmap->build_id_size;
      memcpy (self->build_id.bytes, mmap->build_id, sizeof mmap->build_id);
    }
}

static gboolean
is_running (const TachoBuildId *id)
{
  g_autofree char *notes = NULL;
  gsize size = 0;
  TachoCursor in;

  g_file_get_contents ("/sys/kernel/notes", &notes, &size, NULL);
  for (in = tacho_cursor (notes, size); tacho_cursor_left (&in) > 0;)
    {
      guint64 name_size = tacho_cursor_u32 (&in);
      guint64 value_size = tacho_cursor_u32 (&in);
      guint32 type = tacho_cursor_u32 (&in);
      const char *name = tacho_cursor_take (&in, (name_size + 3) / 4 * 4);
      const guint8 *value = tacho_cursor_take (&in, (value_size + 3) / 4 * 4);

      if (name != NULL && value != NULL && type == NT_GNU_BUILD_ID && name_size == sizeof "GNU" &&
          memcmp (name, "GNU", sizeof "GNU") == 0)
        return value_size == id->size && memcmp (value, id->bytes, id->size) == 0;
    }
  return FALSE;
}

/* Takes @names, and keeps them if they say where the anchor is. */
static gboolean
adopt (TachoPerfKernel *self, TachoKernelNames *names, gboolean may_have_moved)
{
  guint64 anchor_addr = tacho_kernel_names_find (names, self->anchor);

  if (anchor_addr == 0 || (anchor_addr != self->anchor_addr && !may_have_moved))
    {
      tacho_kernel_names_free (names);
      return FALSE;
    }
  self->names = names;
  self->shift = anchor_addr - self->anchor_addr;
  return TRUE;
}

/* Takes @kallsyms_fd, which may be -1. */
static gboolean
adopt_file (TachoPerfKernel *self, int kallsyms_fd)
{
  tacho_autofd int fd = kallsyms_fd;
  g_autofree char *path = g_strdup_printf ("/proc/self/fd/%d", fd);

  return fd >= 0 && adopt (self, tacho_kernel_names_new_from_file (path), TRUE);
}

static TachoPerfKernelState
find_names (TachoPerfKernel *self)
{
  const TachoBuildId *id = &self->build_id;

  if (id->size == 0)
    id = g_hash_table_lookup (self->places->header->build_ids, KERNEL_PATH);
  if (self->anchor_addr == 0)
    return TACHO_PERF_KERNEL_MISSING;
  /* `perf record --kcore` keeps a copy beside the samples. */
  if (self->folder_fd >= 0 &&
      adopt_file (self, tacho_open_regular (
                            tacho_open_below (self->folder_fd, "kcore_dir/kallsyms", O_PATH))))
    return TACHO_PERF_KERNEL_VERIFIED;
  if (id == NULL)
    return tacho_perf_places_same_release (self->places) &&
                   adopt (self, tacho_kernel_names_new (), FALSE)
               ? TACHO_PERF_KERNEL_UNVERIFIED
               : TACHO_PERF_KERNEL_MISSING;
  return (is_running (id) && adopt (self, tacho_kernel_names_new (), TRUE)) ||
                 adopt_file (self, tacho_perf_places_open_cached (self->places, id, "kallsyms"))
             ? TACHO_PERF_KERNEL_VERIFIED
             : TACHO_PERF_KERNEL_MISSING;
}

static const char *
name_in (TachoPerfKernel *self, const char *wanted_module, guint64 runtime_addr)
{
  const char *function, *module;

  if (tacho_kernel_names_lookup (self->names, runtime_addr, &function, &module) !=
      TACHO_UNKNOWN_NONE)
    return NULL;
  return g_str_equal (module, wanted_module) ? function : NULL;
}

/* Modules move with every load, and each by itself, so it must start just where it did. */
static gboolean
module_is_in_place (TachoPerfKernel *self, const Part *module)
{
  const guint padding = 64; /* that a compiler may put before the first function */

  return self->shift == 0 && name_in (self, module->name, module->runtime_addr - 1) == NULL &&
         name_in (self, module->name, module->runtime_addr + padding) != NULL;
}

static const Part *
find_part (const TachoPerfKernel *self, guint64 runtime_addr)
{
  GTreeNode *after = g_tree_upper_bound (self->parts, &(Part){ .runtime_addr = runtime_addr });
  GTreeNode *node = after != NULL ? g_tree_node_previous (after) : g_tree_node_last (self->parts);
  const Part *part = node != NULL ? g_tree_node_key (node) : NULL;

  return part != NULL && runtime_addr - part->runtime_addr < part->size ? part : NULL;
}

TachoUnknown
tacho_perf_kernel_lookup (TachoPerfKernel *self, guint64 runtime_addr, const char **function,
                          const char **module)
{
  const Part *part = find_part (self, runtime_addr);

  *function = NULL;
  if (part != NULL && !part->is_module)
    {
      *function = part->name;
      *module = "bpf";
      return TACHO_UNKNOWN_NONE;
    }
  *module = part != NULL ? part->name : "kernel";
  if (self->state == TACHO_PERF_KERNEL_UNUSED)
    self->state = find_names (self);
  if (self->names == NULL || (part != NULL && !module_is_in_place (self, part)))
    return TACHO_UNKNOWN_KERNEL_HIDDEN;
  if (part != NULL || runtime_addr - self->text_addr < self->text_size)
    *function = name_in (self, *module, runtime_addr + self->shift);
  return *function != NULL ? TACHO_UNKNOWN_NONE : TACHO_UNKNOWN_NO_SYMBOL;
}

TachoPerfKernelState
tacho_perf_kernel_get_state (const TachoPerfKernel *self)
{
  return self->state;
}
