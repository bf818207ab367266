/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A runtime whose frames the BPF sampler reads. CPython and PHP run theirs in one C function, here
 * called the loop, and C code that calls back into the language enters the loop anew. Worker only.
 */
#pragma once

#include "symbolizer/runtimes/language-stack.h"
#include "symbolizer/runtimes/runtimes.h"

#include <gelf.h>

typedef struct TachoInterpreter TachoInterpreter;

struct TachoInterpreter
{
  TachoModule *module;
  guint language; /* such as TACHO_LANGUAGE_PHP */
  TachoCode code;
  char version[TACHO_MAX_VERSION_LENGTH]; /* for people, such as "Python 3.7" */
  TachoDescriptor descriptor;             /* without an id if this build is not known */
  guint minor;
  gconstpointer build;      /* V8's row of layouts.inc */
  gboolean has_jit_as_loop; /* its generated code runs in the loop's own native frame */

  /* Appends the name and the source of a frame's function, and returns the frame's line, or 0. */
  guint32 (*read_frame) (const TachoInterpreter *self, const TachoLanguageStack *stack,
                         const TachoLanguageFrame *frame, GString *name, GString *source);

  /* Private. */
  GArray *loop_parts; /* of TachoFde: the loop itself, then what the compiler split off it */
  TachoRule loop_rule;
};

/* Returns a copy of @facts, whose descriptor it completes if that has a `state_elf_addr`, or if
 * they have a `build`. */
TachoInterpreter *tacho_interpreter_new (const TachoInterpreter *facts, const GElf_Sym *loop);
void tacho_interpreter_free (gpointer self);

gboolean tacho_interpreter_is_in_loop (TachoInterpreter *self, TachoWalk *walk,
                                       const TachoFrame *frame);

/* At its first address. */
TachoFrame tacho_interpreter_get_loop_frame (const TachoInterpreter *self);

/* The rule of the loop's frame once that is set up. */
const TachoRule *tacho_interpreter_get_loop_rule (TachoInterpreter *self, TachoWalk *walk);

/* The frames of this interpreter that came with the sample. FALSE if the sampler did not know it.
 */
gboolean tacho_interpreter_open_stack (const TachoSpaceRuntime *loaded, const TachoWalk *walk,
                                       TachoLanguageStack *stack);

/* Tells the parent of it, for the sampler or for a note. */
void tacho_interpreter_announce (const TachoSpaceRuntime *loaded, TachoWalk *walk);

/* The `add_frames` of one with a loop; in weave.c. */
TachoEnd tacho_interpreter_add_frames (TachoSpaceRuntime *loaded, TachoWalk *walk, TachoEnd end);
