/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The names, sources and lines of a JVM's methods. Worker only. */
#pragma once

#include "base/cursor.h"
#include "symbolizer/runtimes/hotspot/jvm.h"

/* A stub of the JVM's own is one too, with only a name. */
typedef struct
{
  TachoLanguageFunction function;
  guint64 bytecode_runtime_addr;
  guint32 bytecode_size; /* 0 for a native method */
  GArray *lines;         /* or NULL */

  /* Private. */
  TachoJvmTally tally; /* after it was read */
  gint64 checked_ns;   /* before it was last seen in place */
  guint64 constants_addr, pool_addr, class_addr;
  guint32 number; /* among the worker's functions, as long as those have this serial */
  guint32 functions_serial;
} TachoJvmMethod;

/* The `Method` that is at @runtime_addr now, or NULL. It lasts until the JVM's caches are cleared.
 */
TachoJvmMethod *tacho_jvm_read_method (TachoJvm *self, guint64 runtime_addr, gint64 time_ns);

/* Whether it was at that address at @time_ns too. */
gboolean tacho_jvm_method_is_proved (TachoJvm *self, const TachoJvmMethod *method, gint64 time_ns);

TachoJvmMethod *tacho_jvm_add_stub (TachoJvm *self, const char *name);
void tacho_jvm_method_free (gpointer self);

/* 0 if it has none. */
guint32 tacho_jvm_method_find_line (const TachoJvmMethod *self, guint32 bytecode_index);

/* Adds a frame to the walk: an unknown one for a @method that is NULL. FALSE if there is no room.
 */
gboolean tacho_jvm_push (TachoWalk *walk, TachoJvmMethod *method, guint32 line);

/* A number as HotSpot compresses them, in tables of lines and of scopes. */
guint32 tacho_jvm_take_number (TachoCursor *in, guint version);
