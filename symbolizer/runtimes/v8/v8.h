/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What a worker knows of one process that runs V8. Worker only. */
#pragma once

#include "symbolizer/runtimes/interpreter.h"

#define TACHO_V8_MAX_CACHE_SIZE (8 * 1024 * 1024) /* one sample may add as much again */
#define TACHO_V8_MAX_LARGE_SIZE (12 * 1024 * 1024)
#define TACHO_V8_MAX_TEXT 960 /* bytes of a name or a path */

/* One version on one processor. tools/layouts/v8.py says what each number stands for. */
typedef struct
{
  guint major;
  guint minor;
  TachoV8Layout layout;

  guint16 shared_type;
  guint16 wrapper_type; /* or 0 */
  guint16 scope_type;
  guint16 bytecode_type;
  guint16 interpreter_data_type;
  guint16 code_type;
  guint16 stream_type; /* of the object that holds the instructions */
  guint16 bytes_type;
  guint16 trusted_bytes_type;

  guint8 shared_scope;
  guint8 scope_variables; /* in words */
  guint8 bytecode_positions;
  guint8 bytecode_data;
  guint8 stream_data;
  guint8 code_data; /* and its table of positions is the next member */
  guint8 code_stream;
  guint8 code_flags;
  guint8 code_size;
  guint8 regexp_kind;
  guint8 baseline_kind; /* the next is Maglev's, and the one after that TurboFan's */
  guint8 data_literals; /* these three are indexes in the data for deoptimisation */
  guint8 data_shared;
  guint8 data_inlinings;
  guint8 position_flag_bits;

  guint16 module_bytes;
  guint16 module_codes;
  guint8 wasm_size;
  guint8 wasm_index;
  guint16 module_path[6];

  /* 'a' plus the size of each bytecode, then the same after each of the two prefixes. */
  const char *bytecode_sizes;
} TachoV8Build;

typedef struct
{
  const TachoV8Build *build;
  TachoMemory *memory;
  TachoV8Thread thread; /* of the sample at hand */
  TachoMap types;       /* of objects.c, by map: one more than the type */

  /* Of functions.c. Each map leads to one more than an index. */
  GPtrArray *functions;
  TachoMap function_numbers;
  GPtrArray *scripts;
  TachoMap script_numbers;

  GTree *codes;       /* of code.c */
  TachoMap misses;    /* by block of code: the second in which it was sought in vain */
  TachoMap returns;   /* of step-arm64.c, by the address in a built-in routine */
  GPtrArray *modules; /* of wasm.c */
  gsize size;         /* of all that, in bytes */
  gsize large_size;   /* of the lines of large scripts, which is counted apart */
  gint64 created_ns;
} TachoV8;

/* The `open_process` of its runtime; in runtime.c. @memory must outlive it. */
TachoV8 *tacho_v8_new (const TachoV8Build *build, TachoMemory *memory);

/* Forgets everything once that takes too much room. No pointer to what it holds outlasts this. */
void tacho_v8_make_room (TachoV8 *self);

/* Its `step_proved` for each processor. On x86-64 it never ends a walk. */
gboolean tacho_v8_step_x86 (const TachoSpaceRuntime *loaded, TachoWalk *walk,
                            gboolean is_last_resort, TachoRegs *regs);
TachoEnd tacho_v8_step_arm64 (const TachoSpaceRuntime *loaded, TachoWalk *walk,
                              gboolean is_last_resort, TachoRegs *regs);

/* Its `add_frames`; in frames.c. */
TachoEnd tacho_v8_add_frames (TachoSpaceRuntime *loaded, TachoWalk *walk, TachoEnd end);
