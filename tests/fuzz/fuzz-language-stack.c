/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The frames that the BPF sampler copied from an interpreter, and their weaving into a native
 * stack. This program is the interpreter's file. The first 8 bytes choose the version and the
 * native frames.
 */
#include "symbolizer/runtimes/interpreter.h"
#include "tests/fuzz/fuzz.h"

#include <fcntl.h>

#define N_NATIVE 14
#define FRAME_SIZE 64

/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): the interpreters' names */
void _PyEval_EvalFrameDefault (void);
void execute_ex (void);
void zend_execute (void);

/* clang-format off */
void _PyEval_EvalFrameDefault (void) {}
void execute_ex (void) {}
void zend_execute (void) {}
/* clang-format on */
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */

static void
ignore_use (TachoModule *module, gpointer data)
{
}

static TachoModules *
open_self (void)
{
  static guint32 reading;
  TachoModules *modules = tacho_modules_new (
      &(TachoModulesOptions){ NULL, 0, &reading, ignore_use, NULL, TACHO_ALL_RUNTIMES });

  tacho_modules_add (modules, 1, open ("/proc/self/exe", O_RDONLY | O_CLOEXEC), -1, "self");
  g_assert_cmpuint (tacho_modules_use (modules, 1)->n_runtimes, ==, 2);
  return modules;
}

/* Four bits for each: the loop, other code of the interpreter's, a library's, or generated code. */
static void
make_native_frames (TachoWalk *walk, const TachoInterpreter *interpreter, guint64 bits)
{
  const TachoFrame kinds[] = { tacho_interpreter_get_loop_frame (interpreter),
                               { 1, { 1 }, TACHO_FRAME_ELF },
                               { 1, { 2 }, TACHO_FRAME_ELF },
                               { 1, { 0 }, TACHO_FRAME_JIT } };

  for (guint i = 0; i < N_NATIVE && (bits & 0xf) != 0xf; i++, bits >>= 4)
    {
      walk->frames[walk->n_frames++] = kinds[bits % G_N_ELEMENTS (kinds)];
      walk->states[i] = (TachoFrameState){ walk->frames[i].addr, FRAME_SIZE * (i + 1),
                                           .interpreter_ip = bits & 8 };
    }
}

int
LLVMFuzzerTestOneInput (const guint8 *data, gsize size)
{
  static TachoFrame frames[TACHO_MAX_USER_FRAMES];
  static TachoModules *modules;
  static TachoRuleCache *rules;
  TachoCursor in = tacho_cursor (data, size);
  guint64 choice = tacho_cursor_u64 (&in);
  g_autofree guint8 *aligned = g_memdup2 (in.at, tacho_cursor_left (&in));
  g_autoptr (TachoFunctions) functions = tacho_functions_new ();
  TachoUserState user = { .language_stack = aligned,
                          .language_stack_size = (guint32) tacho_cursor_left (&in) };
  TachoInterpreterNews news[TACHO_N_LANGUAGES];
  TachoFrameState states[N_NATIVE];
  TachoSpace space = { .modules = NULL };
  TachoWalk walk = {
    &tacho_arch_x86_64,     &user,       &space, .frames = frames, .states = states,
    .functions = functions, .news = news
  };
  TachoLanguageFunction function;
  TachoInterpreter *interpreter;
  TachoFileRuntime held;
  guint n_native;

  if (modules == NULL)
    {
      modules = open_self ();
      rules = tacho_rule_cache_new ();
    }
  walk.rules = rules;
  held = tacho_modules_use (modules, 1)->runtimes[choice & 1];
  interpreter = held.runtime;
  interpreter->descriptor.id = 1;
  interpreter->minor = 8 + (choice >> 1 & 3);
  make_native_frames (&walk, interpreter, choice >> 8);
  n_native = walk.n_frames;

  held.ops->add_frames (&(TachoSpaceRuntime){ held.ops, interpreter, 0 }, &walk,
                        choice & 8 ? TACHO_END_NO_RULE : TACHO_END_ENTRY);
  g_assert_cmpuint (walk.n_frames, <=, n_native + TACHO_MAX_LANGUAGE_FRAMES);
  while (tacho_functions_take_new (functions, &function) != 0)
    g_assert_cmpuint (tacho_language_function_get_size (&function) * TACHO_MAX_LANGUAGE_FRAMES, <=,
                      TACHO_MAX_FUNCTIONS_SIZE - TACHO_KEPT_FUNCTIONS_SIZE);
  return 0;
}
