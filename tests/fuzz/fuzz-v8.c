/* SPDX-License-Identifier: GPL-2.0-or-later */
/* V8's heap, and the frames that were taken from it. The input is the address space from BASE on:
 * a byte for the version, the native frames, the sampler's frames, and then stack, code and heap.
 * With the top bit of that byte it is for arm64, and each native frame is also stepped out of.
 */
#include "base/io.h"
#include "symbolizer/runtimes/v8/scan-arm64.h"
#include "symbolizer/runtimes/v8/v8.h"
#include "tests/fuzz/fuzz.h"

#include <sys/mman.h>
#include <unistd.h>

#define BASE 0x10000
#define SPACE_SIZE 0x10000
#define N_NATIVE 6
#define N_TAKEN 8
#define ARM64 0x80

static const TachoV8Build x86_builds[] = {
#include "symbolizer/runtimes/v8/layouts.inc"
};

static const TachoV8Build arm64_builds[] = {
#include "symbolizer/runtimes/v8/layouts-arm64.inc"
};

static const TachoV8Build *
pick_build (guint8 number)
{
  return number & ARM64 ? &arm64_builds[(number & ~ARM64) % G_N_ELEMENTS (arm64_builds)]
                        : &x86_builds[number % G_N_ELEMENTS (x86_builds)];
}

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

static const guint8 *
get_bytes (gpointer data, guint64 runtime_addr, gsize *size)
{
  const TachoStackCopy *copy = data;
  guint64 offset = runtime_addr - copy->runtime_addr;

  *size = offset < copy->size ? copy->size - offset : 0;
  return *size > 0 ? copy->bytes + offset : NULL;
}

/* The first frame is a leaf, with the next in its link register. Since no file is mapped, the code
 * of each frame is also scanned as that of a built-in routine. */
static void
step_on_arm64 (const TachoSpaceRuntime *loaded, TachoWalk *walk)
{
  const TachoArch *arch = walk->arch;
  TachoStackCopy space = walk->user->copies[0];
  TachoMachineCode code = { get_bytes, .source = &space };

  tacho_space_set_mappings (walk->space, &(TachoMapping){ BASE, .size = SPACE_SIZE }, 1,
                            (TachoKept){ 0 });
  for (guint i = 0; i < N_NATIVE; i++)
    {
      TachoFrameState state = walk->states[i];
      TachoRegs regs = { .in_call = i > 0 };

      tacho_regs_set (&regs, arch->ip, state.runtime_addr);
      tacho_regs_set (&regs, arch->sp, state.sp);
      tacho_regs_set (&regs, arch->fp, state.fp);
      if (i == 0)
        tacho_regs_set (&regs, arch->link, walk->states[1].runtime_addr);
      walk->n_frames = i + 1;
      if (walk->frames[i].kind == TACHO_FRAME_JIT &&
          tacho_v8_runtime.step_proved (loaded, walk, i % 2, &regs) == TACHO_STEPPED &&
          state.sp - BASE <= space.size) /* a step from another stack may lead down */
        g_assert_cmpuint (regs.values[arch->sp], >=, state.sp);
      g_assert_cmpuint (tacho_v8_scan_arm64 (&code, state.runtime_addr, i > 0, TRUE).kind, !=, 0);
      tacho_v8_is_same_routine (&code, state.fp, state.runtime_addr);
    }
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
  guint8 version = tacho_cursor_u8 (&in);
  TachoInterpreter v8 = { &(TachoModule){ .id = 1 }, TACHO_LANGUAGE_V8, .descriptor.id = 1,
                          .build = pick_build (version) };
  TachoSpaceRuntime loaded = { &tacho_v8_runtime, &v8, 0 };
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
  TachoWalk walk = { version & ARM64 ? &tacho_arch_arm64 : &tacho_arch_x86_64,
                     &user,
                     space,
                     .time_ns = 1,
                     .frames = frames,
                     .states = states,
                     .functions = functions };
  TachoLanguageFunction function;

  space->memory = make_memory (data, size);
  space->generator_ops = &tacho_v8_runtime;
  space->generator = tacho_v8_new (v8.build, space->memory);
  make_native_frames (&walk, &in);
  tacho_cursor_read (&in, taken.frames, sizeof taken.frames);

  if (version & ARM64)
    step_on_arm64 (&loaded, &walk);
  tacho_v8_add_frames (&loaded, &walk, TACHO_END_ENTRY);
  while (tacho_functions_take_new (functions, &function) != 0)
    g_assert_cmpuint (tacho_language_function_get_size (&function) * TACHO_MAX_USER_FRAMES, <=,
                      TACHO_MAX_FUNCTIONS_SIZE - TACHO_KEPT_FUNCTIONS_SIZE);
  return 0;
}
