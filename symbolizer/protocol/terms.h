/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The terms in which a worker and its parent talk: mappings, frames and options. */
#pragma once

#include "symbolizer/protocol/languages.h"
#include "symbolizer/protocol/name.h"
#include "symbolizer/protocol/user-state.h"

#include <string.h>

#define TACHO_MAX_MAPPINGS 65536 /* executable ones, in one address space */

/* A worker remembers the last stack of each of so many slots, unless that was very deep. */
#define TACHO_N_SLOTS 251
#define TACHO_MAX_KEPT_FRAMES 4096

static inline guint32
tacho_slot_of_thread (gint32 tid)
{
  return (guint32) tid % TACHO_N_SLOTS;
}

/* Files and address spaces have ids that the owner picks. They are never 0 and never reused. */

typedef struct
{
  guint64 runtime_addr;
  guint64 size;
  guint64 file_offset;
  guint32 file;        /* 0 for anonymous code. A file that was never added counts as unopened. */
  guint16 is_loader;   /* the program or its ld.so: their ELF entry points end a walk */
  guint16 may_be_copy; /* it is anonymous code, unless it proves to be a copy of @file's */
} TachoMapping;

/* How many mappings stay as they are, at either end of a space. */
typedef struct
{
  guint32 lowest;
  guint32 highest;
} TachoKept;

typedef enum
{
  TACHO_FRAME_ELF,      /* @addr is an ELF address in @file */
  TACHO_FRAME_OFFSET,   /* @file was not added or is no ELF file: @addr is a file offset */
  TACHO_FRAME_JIT,      /* in anonymous code: @addr is a runtime address */
  TACHO_FRAME_UNMAPPED, /* only ever the leaf: @addr is a runtime address */
  TACHO_FRAME_LANGUAGE, /* in a language's @function: @addr is the line, or 0 */
} TachoFrameKind;

typedef struct
{
  guint64 addr; /* inside the instruction, so one less than a return address */
  union
  {
    guint32 file;
    guint32 jit_entry; /* what the JIT files said at the sample's time; 0 for nothing yet */
    guint32 function;
  };
  guint32 kind; /* TachoFrameKind */
} TachoFrame;

typedef enum
{
  TACHO_CONTENT_OTHER,
  TACHO_CONTENT_ELF,
  TACHO_CONTENT_INTERPRETER, /* an ELF file too */
} TachoContent;

typedef struct
{
  const char *name;   /* "" if it could not be read */
  const char *source; /* "" for a built-in function */
  guint32 first_line;
  guint32 code;         /* TachoCode: a language's, or TACHO_CODE_JIT for a runtime's stub */
  guint32 first_column; /* or 0, in a language whose functions have lines of their own */
} TachoLanguageFunction;

/* A worker numbers its functions from 1 again once they have this size. One stack can add some. */
#define TACHO_KEPT_FUNCTIONS_SIZE (2 * 1024 * 1024)
#define TACHO_MAX_FUNCTIONS_SIZE                                                                   \
  (TACHO_KEPT_FUNCTIONS_SIZE + TACHO_MAX_LANGUAGE_FRAMES * 8 * TACHO_MAX_LANGUAGE_TEXT)

static inline gsize
tacho_language_function_get_size (const TachoLanguageFunction *function)
{
  return sizeof *function + strlen (function->name) + strlen (function->source);
}

#define TACHO_MAX_VERSION_LENGTH 40

/* An interpreter that a sample's process has, and of which the sampler did not know. */
typedef struct
{
  TachoLoadedInterpreter interpreter; /* without an id if its build is not known */
  guint32 file;                       /* 0 for no news */
  guint32 language;
  char version[TACHO_MAX_VERSION_LENGTH];
} TachoInterpreterNews;

#define TACHO_MAX_THREAD_NAME 384

/* What a runtime calls a thread. It is a sample's only if that thread has this id. */
typedef struct
{
  gint32 inner_tid; /* in its own pid namespace */
  char text[TACHO_MAX_THREAD_NAME];
} TachoThreadName;

/* Whether the runtime had not yet written out its jitdump as far as the sample's time. Such an
 * entry is named from what is known so far, so ask again when the process has ended. */
static inline gboolean
tacho_jit_entry_is_pending (guint32 jit_entry)
{
  return jit_entry >> 30 == 1;
}

typedef enum
{
  TACHO_UNWIND_AUTO,
  TACHO_UNWIND_FP,
  TACHO_UNWIND_LIBUNWIND,
} TachoUnwindMode;

typedef enum
{
  TACHO_JIT_PERF_MAP,
  TACHO_JIT_DUMP,
} TachoJitFormat;

typedef struct
{
  TachoUnwindMode unwind;
  TachoNameFlags name_flags;
  int stacks_fd;                 /* the store of the samples, or 0 for a worker that only names */
  const char *const *debug_dirs; /* searched before /usr/lib/debug; may be NULL */
  const char *hidden_dir;        /* a folder that the worker must not read; may be NULL */
  guint timeout_ms;              /* for one request, before it counts as a hang; 0 picks one */
} TachoWorkerOptions;
