/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Recognises HotSpot, and keeps what is known of each process that runs it. */
#include "symbolizer/elf/exports.h"
#include "symbolizer/runtimes/hotspot/step.h"
#include "symbolizer/runtimes/hotspot/tally.h"
#include "symbolizer/runtimes/hotspot/threads.h"
#include "symbolizer/runtimes/runtimes.h"

#define MAX_SEGMENT_SHIFT 16

typedef struct
{
  TachoModule *module;
  const TachoJvmStepper *stepper;
  gboolean has_read_symbols;
  guint64 variables[TACHO_JVM_N_VARIABLES]; /* ELF addresses */
} HotSpot;

static const struct
{
  TachoJvmVariable variable;
  const char *name;
} variable_names[] = {
  { TACHO_JVM_UNLOADED_CLASSES, "_ZN19ClassLoadingService23_classes_unloaded_countE" },
  { TACHO_JVM_REDEFINITIONS, "_ZN11JvmtiExport19_redefinition_countE" },
  { TACHO_JVM_SWEEPS, "_ZN14NMethodSweeper11_traversalsE" },
  { TACHO_JVM_SWEPT_METHODS, "_ZN14NMethodSweeper28_total_nof_methods_reclaimedE" },
  { TACHO_JVM_MARKING_EPOCH, "_ZN9CodeCache9_gc_epochE" },
  { TACHO_JVM_STUBS, "_ZN12StubCodeDesc5_listE" },
  { TACHO_JVM_RETURN_BARRIER, "_ZN12StubRoutines19_cont_returnBarrierE" },
  { TACHO_JVM_HAS_ALL_SCOPES, "DebugNonSafepoints" },
  { TACHO_JVM_HAS_NARROW_REFERENCES, "UseCompressedOops" },
  { TACHO_JVM_HAS_NARROW_CLASSES, "UseCompressedClassPointers" },
  { TACHO_JVM_HAS_SHORT_HEADERS, "UseCompactObjectHeaders" },
  { TACHO_JVM_HAS_ZGC, "UseZGC" },
  { TACHO_JVM_THREAD_NAME, "_ZN16java_lang_Thread12_name_offsetE" },
  { TACHO_JVM_STRING_VALUE, "_ZN16java_lang_String12value_offsetE" },
  { TACHO_JVM_STRING_VALUE, "_ZN16java_lang_String13_value_offsetE" },
  { TACHO_JVM_STRING_CODER, "_ZN16java_lang_String12coder_offsetE" },
  { TACHO_JVM_STRING_CODER, "_ZN16java_lang_String13_coder_offsetE" },
};

static gpointer
recognise (TachoModule *module)
{
  static const TachoJvmStepper *const steppers[] = { &tacho_jvm_x86_stepper,
                                                     &tacho_jvm_arm64_stepper };

  if (!tacho_exports_find (module->file, "gHotSpotVMStructs", NULL))
    return NULL;
  for (guint i = 0; i < G_N_ELEMENTS (steppers); i++)
    if (steppers[i]->arch == tacho_arch_for_elf (module->elf))
      return g_memdup2 (&(HotSpot){ .module = module, .stepper = steppers[i] }, sizeof (HotSpot));
  return NULL;
}

static void
read_symbols (HotSpot *self)
{
  TachoSection symbols, names;

  self->has_read_symbols = TRUE;
  if (!tacho_section_find (self->module->file, ".symtab", &symbols) ||
      !tacho_section_at (self->module->file, symbols.header.sh_link, &names))
    return;
  while (tacho_cursor_left (&symbols.bytes) > 0)
    {
      GElf_Sym symbol = tacho_elf_read_symbol (&symbols.bytes, sizeof (guint64));
      TachoCursor in = tacho_cursor_from (names.bytes, symbol.st_name);
      const char *name = GELF_ST_TYPE (symbol.st_info) == STT_OBJECT && symbol.st_size <= 8
                             ? tacho_cursor_string (&in)
                             : NULL;

      for (guint i = 0; name != NULL && i < G_N_ELEMENTS (variable_names); i++)
        if (g_str_equal (name, variable_names[i].name))
          self->variables[variable_names[i].variable] = symbol.st_value;
    }
}

static TachoJvmHeap
read_heap (TachoJvm *self, guint64 heap)
{
  const TachoJvmLayout *layout = &self->layout;
  guint64 space = heap + layout->heap_memory.offset;
  guint64 start = tacho_jvm_field_read (layout->space_start, self->memory, space);
  guint64 end = tacho_jvm_field_read (layout->space_end, self->memory, space);
  guint64 shift = tacho_jvm_field_read (layout->heap_shift, self->memory, heap);

  return (TachoJvmHeap){ start, end > start && end <= G_MAXINT64 ? end - start : 0,
                         tacho_jvm_field_read (layout->space_start, self->memory,
                                               heap + layout->heap_map.offset),
                         (guint) MIN (shift, MAX_SEGMENT_SHIFT) };
}

/* Returns FALSE while the JVM is still starting. It makes its interpreter after all the rest. */
static gboolean
find_code (TachoJvm *self)
{
  const TachoJvmLayout *layout = &self->layout;
  TachoMemory *memory = self->memory;
  guint64 queue = tacho_jvm_field_read (layout->interpreter, memory, 0);
  guint64 heaps = tacho_jvm_field_read (layout->heaps, memory, 0);
  guint64 n_heaps = tacho_jvm_field_read (layout->array_length, memory, heaps);
  guint64 list = tacho_jvm_field_read (layout->array_data, memory, heaps);

  self->interpreter_start = tacho_jvm_field_read (layout->queue_start, memory, queue);
  self->interpreter_size = tacho_jvm_field_read (layout->queue_size, memory, queue);
  self->call_stub_return = tacho_jvm_field_read (layout->call_stub_return, memory, 0);
  self->has_all_scopes =
      tacho_jvm_field_read ((TachoJvmField){ self->variables[TACHO_JVM_HAS_ALL_SCOPES], 1 }, memory,
                            0) != 0;
  self->has_coloured_references =
      tacho_jvm_field_read ((TachoJvmField){ self->variables[TACHO_JVM_HAS_ZGC], 1 }, memory, 0) !=
      0;
  if (layout->only_heap.size != 0)
    self->heaps[0] = read_heap (self, tacho_jvm_field_read (layout->only_heap, memory, 0));
  for (guint i = 0; i < MIN (n_heaps, TACHO_JVM_MAX_HEAPS); i++)
    self->heaps[i] = read_heap (self, tacho_jvm_read_word (memory, list + i * sizeof list));
  return self->call_stub_return != 0 && tacho_jvm_find_heap (self, self->interpreter_start) != NULL;
}

static gpointer
open_process (const TachoSpaceRuntime *loaded, TachoMemory *memory)
{
  HotSpot *file = loaded->runtime;
  TachoJvm self = { .memory = memory, .stepper = file->stepper };

  tacho_module_blame (file->module);
  if (!tacho_jvm_layout_read (&self.layout, memory, file->module->file, loaded->bias) ||
      self.layout.version < self.stepper->first_version ||
      self.layout.version > self.stepper->last_version)
    return NULL;
  if (!file->has_read_symbols)
    read_symbols (file);
  for (guint i = 0; i < TACHO_JVM_N_VARIABLES; i++)
    self.variables[i] = file->variables[i] != 0 ? loaded->bias + file->variables[i] : 0;
  if (!find_code (&self))
    return NULL;
  self.methods = g_ptr_array_new_with_free_func (tacho_jvm_method_free);
  self.blobs = tacho_jvm_blobs_new ();
  self.threads = tacho_jvm_threads_new ();
  return g_memdup2 (&self, sizeof self);
}

static void
clear_caches (TachoJvm *self)
{
  g_tree_remove_all (self->blobs);
  g_ptr_array_set_size (self->methods, 0);
  tacho_map_clear (&self->method_numbers);
  self->size = 0;
}

static void
close_process (gpointer data)
{
  TachoJvm *self = data;

  clear_caches (self);
  g_tree_unref (self->blobs);
  g_array_unref (self->threads);
  g_ptr_array_unref (self->methods);
  g_free (self);
}

static gboolean
owns (gpointer self, guint64 runtime_addr)
{
  return tacho_jvm_find_heap (self, runtime_addr) != NULL;
}

static TachoEnd
step_own (gpointer data, TachoWalk *walk, TachoRegs *regs)
{
  TachoJvm *self = data;
  TachoEnd end;

  tacho_modules_blame_none (walk->space->modules);
  if (self->size > TACHO_JVM_MAX_CACHE_SIZE)
    clear_caches (self);
  end = tacho_jvm_step (self, walk, regs);
  if (end != TACHO_END_BAD_FRAME && end != TACHO_END_NO_LANGUAGE)
    return end;
  tacho_jvm_tally_now (self);
  return self->is_gone ? TACHO_END_NO_CODE : end;
}

static const TachoThreadName *
name_thread (gpointer self, guint64 sp, gint64 time_ns)
{
  return tacho_jvm_name_thread (self, sp, time_ns);
}

const TachoRuntimeOps tacho_hotspot_runtime = {
  .recognise = recognise,
  .free = g_free,
  .open_process = open_process,
  .close_process = close_process,
  .owns = owns,
  .step_own = step_own,
  .name_thread = name_thread,
};
