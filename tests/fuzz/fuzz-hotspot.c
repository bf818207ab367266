/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A JVM's memory, and a walk through its frames. The input is the whole address space: the
 * processor, the layout and the registers at its start, then the stack, and a code cache from there
 * on. */
#include "base/io.h"
#include "symbolizer/runtimes/hotspot/step.h"
#include "symbolizer/runtimes/hotspot/threads.h"
#include "symbolizer/runtimes/runtimes.h"
#include "tests/fuzz/fuzz.h"

#include <sys/mman.h>
#include <unistd.h>

#define SPACE_SIZE (72 * 1024)
#define STACK_START 512
#define CODE_START 1024
#define MAX_STEPS 16

static TachoMemory *
make_memory (const guint8 *data, gsize size)
{
  int fd = memfd_create ("jvm", MFD_CLOEXEC);

  g_assert_true (tacho_write_all (fd, data, MIN (size, SPACE_SIZE)));
  g_assert_cmpint (ftruncate (fd, SPACE_SIZE), ==, 0);
  return tacho_memory_new (fd);
}

/* Narrow fields keep most addresses inside the space. A type always has a size. */
static TachoJvm *
make_jvm (TachoMemory *memory, TachoCursor *in)
{
  guint8 kind = tacho_cursor_u8 (in);
  TachoJvm jvm = { .memory = memory,
                   .stepper = kind < 128 ? &tacho_jvm_x86_stepper : &tacho_jvm_arm64_stepper,
                   .layout.version = 8 + kind % 18U };

  for (gsize at = offsetof (TachoJvmLayout, vm_version); at < sizeof jvm.layout;
       at += sizeof (TachoJvmField))
    {
      guint8 offset = tacho_cursor_u8 (in), size = tacho_cursor_u8 (in);

      G_STRUCT_MEMBER (TachoJvmField, &jvm.layout, at) =
          (TachoJvmField){ offset,
                           at >= offsetof (TachoJvmLayout, block_type) ? size + 1U : size % 9U };
    }
  for (guint i = 0; i < TACHO_JVM_N_VARIABLES; i++)
    jvm.variables[i] = tacho_cursor_u8 (in);
  jvm.heaps[0] = (TachoJvmHeap){ CODE_START, SPACE_SIZE, tacho_cursor_u16 (in), 7 };
  jvm.interpreter_start = CODE_START;
  jvm.interpreter_size = tacho_cursor_u8 (in);
  jvm.call_stub_return = tacho_cursor_u16 (in);
  jvm.has_all_scopes = tacho_cursor_u8 (in) & 1;
  jvm.methods = g_ptr_array_new_with_free_func (tacho_jvm_method_free);
  jvm.blobs = tacho_jvm_blobs_new ();
  jvm.threads = tacho_jvm_threads_new ();
  return g_memdup2 (&jvm, sizeof jvm);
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
  TachoUserState user = { .n_copies = size > STACK_START };
  TachoWalk walk = { NULL, &user, space, .frames = frames, .functions = functions };
  TachoCursor in = tacho_cursor (data, size);
  TachoLanguageFunction function;
  TachoRegs regs = { .valid = 0 };
  TachoEnd end = TACHO_STEPPED;
  TachoJvm *jvm;

  space->memory = make_memory (data, size);
  space->generator_ops = &tacho_hotspot_runtime;
  space->generator = jvm = make_jvm (space->memory, &in);
  walk.arch = jvm->stepper->arch;
  tacho_space_set_mappings (space,
                            &(TachoMapping){ .runtime_addr = CODE_START, .size = SPACE_SIZE }, 1,
                            (TachoKept){ 0 });
  if (user.n_copies > 0)
    user.copies[0] = (TachoStackCopy){ .runtime_addr = STACK_START,
                                       .bytes = data + STACK_START,
                                       .size = (guint32) (size - STACK_START) };
  for (guint reg = 0; reg < walk.arch->n_regs; reg++)
    tacho_regs_set (&regs, reg, tacho_cursor_u16 (&in));
  regs.in_call = tacho_cursor_u8 (&in) & 1;

  tacho_jvm_name_thread (space->generator, regs.values[walk.arch->sp], 1);
  for (guint i = 0; i < MAX_STEPS && end == TACHO_STEPPED; i++)
    end = tacho_hotspot_runtime.step_own (space->generator, &walk, &regs);
  while (tacho_functions_take_new (functions, &function) != 0)
    g_assert_cmpuint (tacho_language_function_get_size (&function) * TACHO_MAX_USER_FRAMES, <=,
                      TACHO_MAX_FUNCTIONS_SIZE - TACHO_KEPT_FUNCTIONS_SIZE);
  return 0;
}
