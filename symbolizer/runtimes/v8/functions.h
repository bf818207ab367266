/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The names, scripts and lines of V8's functions. Each thread's heap numbers its scripts, and the
 * functions in each. Those numbers prove whose an address is. Worker only. */
#pragma once

#include "symbolizer/runtimes/v8/positions.h"

typedef struct TachoV8Script TachoV8Script;

typedef struct
{
  TachoLanguageFunction function;
  guint32 number; /* in the worker's functions of this serial; 0 for none yet */
  guint32 functions_serial;

  /* The rest is zero for a stub or for WebAssembly. */
  guint64 thread_key;
  guint64 shared;
  guint32 script_key;
  guint32 script_number;
  const TachoV8Script *script;
  GArray *positions; /* of its bytecode; NULL until they were needed and could be read */
  guint32 bytecode_size;
  gint64 tried_ns;
} TachoV8Function;

/* Whether it has the numbers of @frame, in the heap of the sample's thread. */
gboolean tacho_v8_function_is_of (const TachoV8 *self, const TachoV8Function *function,
                                  const TachoV8Frame *frame);

/* NULL if it is no longer there. */
TachoV8Function *tacho_v8_find_function (TachoV8 *self, const TachoV8Frame *frame);

/* For a SharedFunctionInfo that is there now. Returns FALSE if it is unreadable, and sets NULL for
 * one that has no script of JavaScript. */
gboolean tacho_v8_read_function (TachoV8 *self, guint64 pointer, TachoV8Function **function);

/* Takes @name and @source. */
TachoV8Function *tacho_v8_add_function (TachoV8 *self, char *name, char *source, TachoCode code);

/* 0 if it is not known. @position may be NULL, for the function's start. */
guint32 tacho_v8_function_get_line (const TachoV8Function *self, TachoV8Position *position);
guint32 tacho_v8_find_bytecode_line (TachoV8 *self, TachoV8Function *function, guint64 offset,
                                     gint64 time_ns);

void tacho_v8_function_free (gpointer data);
void tacho_v8_script_free (gpointer data);
