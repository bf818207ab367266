/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Recognises CPython and its version, and reads the frames that were copied from it. */
#include "symbolizer/elf/exports.h"
#include "symbolizer/runtimes/interpreter.h"
#include "symbolizer/runtimes/python/lines.h"

#define FINAL_RELEASE 0xf /* in Py_Version */
#define CANDIDATE 0xc

typedef struct
{
  guint minor;
  gboolean is_free_threaded;
  TachoPythonLayout layout;

  /* From 3.13, _PyRuntime starts with some of these offsets, for debuggers. This is where. */
  struct
  {
    guint16 free_threaded;
    guint16 runtime_interpreters;
    guint16 interpreter_next;
    guint16 interpreter_threads;
    guint16 thread_id;
    guint16 thread_frame;
    guint16 frame_owner;
    guint16 code_lines;
  } stated_at;
} Version;

static const Version versions[] = {
#include "symbolizer/runtimes/python/layouts.inc"
};

static guint64
read_word (TachoElfFile *file, guint64 elf_addr)
{
  TachoCursor in = tacho_elf_cursor_at (file, elf_addr);

  return tacho_cursor_word (&in, tacho_elf_get_word_size (file));
}

/* As PY_VERSION_HEX, or 0 for one before 3.8. Up to 3.10 only its newest functions tell. */
static guint64
read_version (TachoElfFile *file)
{
  static const char *const newest[] = { "PyIter_Send", "PyCMethod_New",
                                        "PyCode_NewWithPosOnlyArgs" };
  GElf_Sym symbol;

  if (tacho_exports_find (file, "Py_Version", &symbol))
    return read_word (file, symbol.st_value);
  for (gsize i = 0; i < G_N_ELEMENTS (newest); i++)
    if (tacho_exports_find (file, newest[i], NULL))
      return 3 << 24 | (10 - i) << 16 | FINAL_RELEASE << 4;
  return 0;
}

/* A build with other options, such as Py_TRACE_REFS, moves members without a new version. */
static gboolean
fits (const Version *version, TachoElfFile *file, guint64 runtime_elf_addr)
{
  const TachoPythonLayout *layout = &version->layout;
  const guint32 statements[][2] = {
    { version->stated_at.free_threaded, (guint32) version->is_free_threaded },
    { version->stated_at.runtime_interpreters, layout->runtime_interpreters },
    { version->stated_at.interpreter_next, layout->interpreter_next },
    { version->stated_at.interpreter_threads, layout->interpreter_threads },
    { version->stated_at.thread_id, layout->thread_id },
    { version->stated_at.thread_frame, layout->thread_frame },
    { version->stated_at.frame_owner, layout->frame_owner },
    { version->stated_at.code_lines, layout->code_lines },
  };
  GElf_Sym type;

  for (gsize i = 0; i < G_N_ELEMENTS (statements); i++)
    if (statements[i][0] != 0 &&
        read_word (file, runtime_elf_addr + statements[i][0]) != statements[i][1])
      return FALSE;
  return tacho_exports_find (file, "PyCode_Type", &type) &&
         read_word (file, type.st_value + layout->type_basic_size) == layout->code_size;
}

static guint32
read_frame (const TachoInterpreter *self, const TachoLanguageStack *stack,
            const TachoLanguageFrame *frame, GString *name, GString *source)
{
  tacho_language_stack_append_text (stack, frame->name, name);
  tacho_language_stack_append_text (stack, frame->source, source);
  if (frame->detail == 0)
    return 0;
  return tacho_python_find_line (self->minor, tacho_language_stack_get_bytes (stack, frame->detail),
                                 frame->first_line, frame->position);
}

static gpointer
recognise (TachoModule *module)
{
  TachoInterpreter facts = { module, TACHO_LANGUAGE_PYTHON, TACHO_CODE_PYTHON, "Python before 3.8",
                             .read_frame = read_frame };
  TachoElfFile *file = module->file;
  GElf_Sym loop, runtime;
  guint64 version;

  if (!tacho_exports_find (file, "_PyEval_EvalFrameDefault", &loop) &&
      !tacho_exports_find (file, "PyEval_EvalFrameEx", &loop))
    return NULL;
  version = read_version (file);
  facts.minor = version >> 16 & 0xff;
  if (version != 0)
    g_snprintf (facts.version, sizeof facts.version, "Python %u.%u", (guint8) (version >> 24),
                facts.minor);

  /* Layouts change up to the last beta. */
  if (version >> 24 == 3 && (version >> 4 & 0xf) >= CANDIDATE &&
      tacho_elf_get_word_size (file) == 8 && tacho_exports_find (file, "_PyRuntime", &runtime))
    for (const Version *known = versions; known < versions + G_N_ELEMENTS (versions); known++)
      if (known->minor == facts.minor && fits (known, file, runtime.st_value))
        facts.descriptor =
            (TachoDescriptor){ .state_elf_addr = runtime.st_value, .python = known->layout };
  return tacho_interpreter_new (&facts, &loop);
}

const TachoRuntimeOps tacho_python_runtime = {
  .recognise = recognise,
  .free = tacho_interpreter_free,
  .add_frames = tacho_interpreter_add_frames,
};
