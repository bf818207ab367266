/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "collector/kernel/kernel-names.h"
#include "base/clock.h"
#include "collector/kernel/kallsyms.h"
#include "collector/loader/namer-loader.h"

#include <string.h>

#define MAX_GENERATED 4096 /* pieces of generated code; the oldest is forgotten */
#define MODULE_CHECK_NS TACHO_NS_PER_SECOND
#define MAX_LOOKUP_DELAY_NS (3 * TACHO_NS_PER_SECOND) /* from a sample to its naming */

/* Code that the kernel announced while recording. */
typedef struct
{
  guint64 runtime_addr;
  guint32 size;
  gint64 time_ns;
  char *name;
} Generated;

struct TachoKernelNames
{
  char *path; /* NULL for the running kernel */
  gboolean tried_namer;
  TachoBpfNamer *namer;
  TachoKallsyms *table;
  char *modules; /* those that were loaded when the table was read */
  gint64 modules_checked_ns;
  GArray *generated;
};

static void
clear_generated (gpointer data)
{
  g_free (((Generated *) data)->name);
}

TachoKernelNames *
tacho_kernel_names_new (void)
{
  TachoKernelNames *self = g_new0 (TachoKernelNames, 1);

  self->generated = g_array_new (FALSE, FALSE, sizeof (Generated));
  g_array_set_clear_func (self->generated, clear_generated);
  return self;
}

TachoKernelNames *
tacho_kernel_names_new_from_file (const char *kallsyms_path)
{
  TachoKernelNames *self = tacho_kernel_names_new ();

  self->path = g_strdup (kallsyms_path);
  self->tried_namer = TRUE;
  return self;
}

void
tacho_kernel_names_free (TachoKernelNames *self)
{
  if (self == NULL)
    return;
  tacho_bpf_namer_free (self->namer);
  tacho_kallsyms_free (self->table);
  g_array_unref (self->generated);
  g_free (self->modules);
  g_free (self->path);
  g_free (self);
}

void
tacho_kernel_names_update (TachoKernelNames *self, const TachoRecord *record)
{
  Generated code = { record->ksymbol.runtime_addr, record->ksymbol.size, record->time_ns, NULL };

  for (guint i = self->generated->len; i-- > 0;)
    {
      const Generated *old = &g_array_index (self->generated, Generated, i);

      if (code.runtime_addr - old->runtime_addr < old->size ||
          old->runtime_addr - code.runtime_addr < code.size)
        g_array_remove_index (self->generated, i);
    }
  if (record->ksymbol.removed)
    return;
  if (self->generated->len == MAX_GENERATED)
    g_array_remove_index (self->generated, 0);
  code.name = g_strdup (record->ksymbol.name);
  g_array_append_val (self->generated, code);
}

static const Generated *
find_generated (const TachoKernelNames *self, guint64 runtime_addr)
{
  for (guint i = 0; i < self->generated->len; i++)
    {
      const Generated *code = &g_array_index (self->generated, Generated, i);

      if (runtime_addr - code->runtime_addr < code->size)
        return code;
    }
  return NULL;
}

/* Their names and addresses, without the use counts. */
static char *
list_modules (void)
{
  g_autofree char *text = NULL;
  g_auto (GStrv) lines = NULL;
  GString *list = g_string_new (NULL);

  lines =
      g_strsplit (g_file_get_contents ("/proc/modules", &text, NULL, NULL) ? text : "", "\n", 0);
  for (char **line = lines; *line != NULL; line++)
    if (strstr (*line, " 0x") != NULL)
      g_string_append_printf (list, "%.*s%s\n", (int) strcspn (*line, " "), *line,
                              strstr (*line, " 0x"));
  return g_string_free (list, FALSE);
}

static TachoKallsyms *
get_table (TachoKernelNames *self)
{
  if (self->path == NULL &&
      (self->table == NULL || tacho_monotonic_ns () - self->modules_checked_ns > MODULE_CHECK_NS))
    {
      char *modules = list_modules ();

      if (g_strcmp0 (modules, self->modules) != 0)
        g_clear_pointer (&self->table, tacho_kallsyms_free);
      g_free (self->modules);
      self->modules = modules;
      self->modules_checked_ns = tacho_monotonic_ns ();
    }
  if (self->table == NULL)
    self->table = tacho_kallsyms_load (self->path != NULL ? self->path : "/proc/kallsyms", NULL);
  return self->table;
}

TachoUnknown
tacho_kernel_names_lookup (TachoKernelNames *self, guint64 runtime_addr, const char **function,
                           const char **module)
{
  const Generated *code = find_generated (self, runtime_addr);

  if (!self->tried_namer)
    self->namer = tacho_bpf_namer_new ();
  self->tried_namer = TRUE;

  /* A new announcement is right even if that code has gone again. An old one may be stale, since
   * events on a task do not hear of what other tasks unload. */
  if (self->namer != NULL &&
      (code == NULL || tacho_monotonic_ns () - code->time_ns > MAX_LOOKUP_DELAY_NS) &&
      tacho_bpf_namer_lookup (self->namer, runtime_addr, function, module))
    return TACHO_UNKNOWN_NONE;
  if (code != NULL)
    {
      *function = code->name;
      *module = g_str_has_prefix (code->name, "bpf_") ? "bpf" : "kernel";
      return TACHO_UNKNOWN_NONE;
    }
  if (self->namer != NULL)
    return TACHO_UNKNOWN_NO_SYMBOL;
  if (tacho_kallsyms_lookup (get_table (self), runtime_addr, function, module))
    return TACHO_UNKNOWN_NONE;
  return tacho_kallsyms_is_empty (self->table) ? TACHO_UNKNOWN_KERNEL_HIDDEN
                                               : TACHO_UNKNOWN_NO_SYMBOL;
}

guint64
tacho_kernel_names_find (TachoKernelNames *self, const char *name)
{
  TachoKallsyms *start;
  guint64 runtime_addr;

  if (self->path != NULL || self->table != NULL)
    return tacho_kallsyms_find (get_table (self), name);

  /* The whole file is slow to read, and with the BPF namer it is never needed. */
  start = tacho_kallsyms_load ("/proc/kallsyms", name);
  runtime_addr = tacho_kallsyms_find (start, name);
  tacho_kallsyms_free (start);
  return runtime_addr;
}
