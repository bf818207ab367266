/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Recognises V8 and its version, and keeps what is known of each process that runs it. */
#include "base/clock.h"
#include "symbolizer/elf/exports.h"
#include "symbolizer/runtimes/v8/code.h"
#include "symbolizer/runtimes/v8/wasm.h"

#define VERSION_SUFFIX "-node."
#define MAX_VERSION_LENGTH 24
#define LARGE_SCRIPTS_LIFE_NS (60 * TACHO_NS_PER_SECOND)

static const TachoV8Build x86_builds[] = {
#include "symbolizer/runtimes/v8/layouts.inc"
};

static const TachoV8Build arm64_builds[] = {
#include "symbolizer/runtimes/v8/layouts-arm64.inc"
};

/* NULL if that version is not known on that processor. */
static const TachoV8Build *
find_build (const TachoArch *arch, guint major, guint minor)
{
  const TachoV8Build *builds = arch == &tacho_arch_arm64 ? arm64_builds : x86_builds;
  gsize count = arch == &tacho_arch_arm64    ? G_N_ELEMENTS (arm64_builds)
                : arch == &tacho_arch_x86_64 ? G_N_ELEMENTS (x86_builds)
                                             : 0;

  for (gsize i = 0; i < count; i++)
    if (builds[i].major == major && builds[i].minor == minor)
      return &builds[i];
  return NULL;
}

/* 0 if it is not exported. */
static guint32
read_constant (TachoElfFile *file, const char *name)
{
  GElf_Sym symbol;
  TachoCursor in;

  if (!tacho_exports_find (file, name, &symbol))
    return 0;
  in = tacho_elf_cursor_at (file, symbol.st_value);
  return tacho_cursor_u32 (&in);
}

/* A build of Node may hide V8's constants, but each has a text such as "13.6.233.10-node.28". */
static void
find_version (TachoElfFile *file, guint *major, guint *minor)
{
  TachoSection constants;
  const guint8 *at, *end;

  if (!tacho_section_find (file, ".rodata", &constants) ||
      tacho_cursor_left (&constants.bytes) == 0)
    return;
  for (at = constants.bytes.at, end = constants.bytes.end;
       (at = memmem (at, (gsize) (end - at), VERSION_SUFFIX, strlen (VERSION_SUFFIX))) != NULL;
       at++)
    {
      gsize size = MIN ((gsize) (at - constants.bytes.at), MAX_VERSION_LENGTH);
      const char *zero = memrchr (at - size, '\0', size);
      char *dot;

      if (zero == NULL || !g_ascii_isdigit (zero[1]))
        continue;
      *major = (guint) g_ascii_strtoull (zero + 1, &dot, 10);
      *minor = *dot == '.' ? (guint) g_ascii_strtoull (dot + 1, NULL, 10) : 0;
      return;
    }
}

/* Other options, such as compressed pointers, move members and renumber types. */
static gboolean
is_as_described (TachoElfFile *file, const TachoV8Build *build)
{
  return read_constant (file, "v8dbg_TaggedSize") == sizeof (guint64) &&
         read_constant (file, "v8dbg_type_SharedFunctionInfo__SHARED_FUNCTION_INFO_TYPE") ==
             build->shared_type;
}

static gpointer
recognise (TachoModule *module)
{
  TachoInterpreter facts = { module, TACHO_LANGUAGE_V8, .code = TACHO_CODE_JAVASCRIPT };
  TachoElfFile *file = module->file;
  const TachoV8Build *build;
  gboolean is_described;
  guint major;

  if (!tacho_exports_find (file, "_ZN2v82V810GetVersionEv", NULL))
    return NULL;
  major = read_constant (file, "_ZN2v88internal7Version6major_E");
  facts.minor = read_constant (file, "_ZN2v88internal7Version6minor_E");
  is_described = major != 0;
  if (!is_described)
    find_version (file, &major, &facts.minor);
  g_snprintf (facts.version, sizeof facts.version, major != 0 ? "V8 %u.%u" : "V8", major,
              facts.minor);
  build = find_build (tacho_arch_for_elf (module->elf), major, facts.minor);
  if (build != NULL && (!is_described || is_as_described (file, build)))
    {
      facts.build = build;
      facts.descriptor.v8 = build->layout;
    }
  return tacho_interpreter_new (&facts, &(GElf_Sym){ 0 });
}

TachoV8 *
tacho_v8_new (const TachoV8Build *build, TachoMemory *memory)
{
  TachoV8 self = { build,
                   memory,
                   .functions = g_ptr_array_new_with_free_func (tacho_v8_function_free),
                   .scripts = g_ptr_array_new_with_free_func (tacho_v8_script_free),
                   .codes = tacho_v8_codes_new (),
                   .modules = g_ptr_array_new_with_free_func (tacho_v8_module_free),
                   .created_ns = tacho_monotonic_ns () };

  return g_memdup2 (&self, sizeof self);
}

static void
clear (TachoV8 *self)
{
  tacho_map_clear (&self->types);
  g_ptr_array_unref (self->functions);
  tacho_map_clear (&self->function_numbers);
  g_ptr_array_unref (self->scripts);
  tacho_map_clear (&self->script_numbers);
  g_tree_unref (self->codes);
  tacho_map_clear (&self->misses);
  tacho_map_clear (&self->returns);
  g_ptr_array_unref (self->modules);
}

void
tacho_v8_make_room (TachoV8 *self)
{
  g_autofree TachoV8 *fresh = NULL;

  if (self->size <= TACHO_V8_MAX_CACHE_SIZE &&
      (self->large_size < TACHO_V8_MAX_LARGE_SIZE ||
       tacho_monotonic_ns () - self->created_ns < LARGE_SCRIPTS_LIFE_NS))
    return;
  fresh = tacho_v8_new (self->build, self->memory);
  clear (self);
  fresh->thread = self->thread;
  *self = *fresh;
}

static gpointer
open_process (const TachoSpaceRuntime *loaded, TachoMemory *memory)
{
  const TachoInterpreter *interpreter = loaded->runtime;

  return interpreter->build != NULL ? tacho_v8_new (interpreter->build, memory) : NULL;
}

static void
close_process (gpointer self)
{
  clear (self);
  g_free (self);
}

static TachoEnd
step_proved (const TachoSpaceRuntime *loaded, TachoWalk *walk, gboolean is_last_resort,
             TachoRegs *regs)
{
  const TachoInterpreter *interpreter = loaded->runtime;

  if (interpreter->build == NULL)
    return TACHO_END_NO_RULE;
  if (walk->arch == &tacho_arch_arm64)
    return tacho_v8_step_arm64 (loaded, walk, is_last_resort, regs);
  return tacho_v8_step_x86 (loaded, walk, is_last_resort, regs) ? TACHO_STEPPED : TACHO_END_NO_RULE;
}

const TachoRuntimeOps tacho_v8_runtime = {
  .recognise = recognise,
  .free = tacho_interpreter_free,
  .step_proved = step_proved,
  .add_frames = tacho_v8_add_frames,
  .open_process = open_process,
  .close_process = close_process,
};
