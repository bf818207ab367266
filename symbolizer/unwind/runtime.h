/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What the worker asks of a language's runtime: to recognise its file, to step through its frames,
 * and to name them. symbolizer/runtimes/ has the runtimes. Worker only. */
#pragma once

#include "symbolizer/unwind/walk.h"

/* @runtime is what `recognise` returned. All but the first two may be NULL. */
struct TachoRuntimeOps
{
  /* Goes by the file's content, never by its name. NULL if it does not hold this runtime. */
  gpointer (*recognise) (TachoModule *module);
  GDestroyNotify free;

  /* Fills @rule, with a kind from TACHO_RULE_RUNTIME on, for code that has no unwind tables. */
  gboolean (*find_rule) (gpointer runtime, const TachoArch *arch, guint64 elf_addr,
                         gboolean in_call, TachoRule *rule);

  /* Steps by such a rule. */
  TachoEnd (*step) (gpointer runtime, TachoWalk *walk, const TachoPlace *place, TachoRegs *regs);

  /* Steps out of code without tables if the sample proves its frame. It is asked before the general
   * ways are tried, and again if they fail. TACHO_END_NO_RULE leaves the step to them. */
  TachoEnd (*step_proved) (const TachoSpaceRuntime *loaded, TachoWalk *walk,
                           gboolean is_last_resort, TachoRegs *regs);

  /* Steps out of generated code where no general way could, if the code is this runtime's. */
  gboolean (*step_generated) (const TachoSpaceRuntime *loaded, TachoWalk *walk, TachoRegs *regs);

  /* Appends TachoNameLevel to @levels if the code at @elf_addr is the runtime's to name. */
  gboolean (*name) (gpointer runtime, guint64 elf_addr, TachoNameFlags flags, GArray *levels);

  /* For an interpreter, after each walk in its process: puts the language's frames between the
   * native ones, and returns why the stack ends now. */
  TachoEnd (*add_frames) (TachoSpaceRuntime *loaded, TachoWalk *walk, TachoEnd end);

  /* The rest are for a runtime that keeps records of the code that it generates. @process is what
   * the first returns: NULL if it has not started yet, or is a build that is not known. */
  gpointer (*open_process) (const TachoSpaceRuntime *loaded, TachoMemory *memory);
  GDestroyNotify close_process;

  /* If it owns the code of the frame at @regs, the second adds the functions that run there, and
   * steps out of that. */
  gboolean (*owns) (gpointer process, guint64 runtime_addr);
  TachoEnd (*step_own) (gpointer process, TachoWalk *walk, TachoRegs *regs);

  /* The runtime's own name for the thread whose stack holds @sp, or NULL. */
  const TachoThreadName *(*name_thread) (gpointer process, guint64 sp, gint64 time_ns);
};
