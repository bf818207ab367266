/* SPDX-License-Identifier: GPL-2.0-or-later */
/* V8's heap, and the frames that were taken from it. The input is the address space from BASE on:
 * a byte for the version, the native frames, the sampler's frames, and then stack, code and heap.
 */
#include "base/io.h"
#include "symbolizer/runtimes/v8/v8.h"
#include "tests/fuzz/fuzz.h"

#include <sys/mman.h>
#include <unistd.h>

#define BASE 0x10000
#define SPACE_SIZE 0x10000
#define N_NATIVE 6
#define N_TAKEN 8

static const TachoV8Build builds[] = {
#include "symbolizer/runtimes/v8/layouts.inc"
};

static TachoMemory *
make_memory (const guint8 *data, gsize size)
{
  int fd = memfd_create ("v8", MFD_CLOEXEC);

  g_assert_cmpint (ftruncate (fd, BASE + SPACE_SIZE), ==, 0);
  g_assert_cmpint (lseek (fd, BASE, SEEK_SET), ==, BASE);
  g_assert_true (tacho_write_all (fd, data, MIN (size, SPACE_SIZE)));
  return tacho_memory_new (fd);
}

/* Each has its address, and its frame pointer; the frame of the first is of the largest size. */
static void
make_native_frames (TachoWalk *walk, TachoCursor *in)
{
  guint64 sp = BASE;

  for (guint i = 0; i < N_NATIVE; i++)
    {
      guint64 runtime_addr = BASE + tacho_cursor_u16 (in), fp = BASE + tacho_cursor_u16 (in);

      walk->frames[i] = runtime_addr == BASE ? (TachoFrame){ 1, { 1 }, TACHO_FRAME_ELF }
                                             : (TachoFrame){ runtime_addr, { 0 }, TACHO_FRAME_JIT };
      walk->states[i] = (TachoFrameState){ .runtime_addr = runtime_addr, .sp = sp, .fp = fp };
      sp = fp + 2 * sizeof fp;
    }
  walk->n_frames = N_NATIVE;
}

int
LLVMFuzzerTestOneInput (const guint8 *data, gsize size)
{
  static TachoFrame frames[TACHO_MAX_USER_FRAMES];
  static guint32 reading;
  g_autoptr (TachoModules) modules =
      tacho_modules_new (&(TachoModulesOptions){ .reading = &reading });
  g_autoptr (TachoSpace) space = tacho_space_new (modules);
  g_autoptr (TachoFunctions) functions = tacho_functions_new ();
  TachoCursor in = tacho_cursor (data, size);
  TachoInterpreter v8 = { &(TachoModule){ .id = 1 }, TACHO_LANGUAGE_V8, .descriptor.id = 1,
                          .build = &builds[tacho_cursor_u8 (&in) % G_N_ELEMENTS (builds)] };
  struct
  {
    TachoLanguageHead head;
    TachoV8Frame frames[N_TAKEN];
  } taken = { .head = { .interpreter_stamps[TACHO_LANGUAGE_V8] = 1,
                        .n_frames = N_TAKEN,
                        .language = TACHO_LANGUAGE_V8 } };
  TachoUserState user = {
    .copies = { { .runtime_addr = BASE, .bytes = data, .size = (guint32) size } },
    .n_copies = 1,
    .language_stack = (const guint8 *) &taken,
    .language_stack_size = sizeof taken
  };
  TachoFrameState states[N_NATIVE];
  TachoWalk walk = {
    &tacho_arch_x86_64,    &user, space, .time_ns = 1, .frames = frames, .states = states,
    .functions = functions
  };
  TachoLanguageFunction function;

  space->memory = make_memory (data, size);
  space->generator_ops = &tacho_v8_runtime;
  space->generator = tacho_v8_new (v8.build, space->memory);
  make_native_frames (&walk, &in);
  tacho_cursor_read (&in, taken.frames, sizeof taken.frames);

  tacho_v8_add_frames (&(TachoSpaceRuntime){ &tacho_v8_runtime, &v8, 0 }, &walk, TACHO_END_ENTRY);
  while (tacho_functions_take_new (functions, &function) != 0)
    g_assert_cmpuint (tacho_language_function_get_size (&function) * TACHO_MAX_USER_FRAMES, <=,
                      TACHO_MAX_FUNCTIONS_SIZE - TACHO_KEPT_FUNCTIONS_SIZE);
  return 0;
}
