/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The parent's side of one worker: a confined process that parses profiled programs' files,
 * unwinds and names. Requests are queued and answered in order, and every reply is checked.
 * No call blocks except tacho_worker_wait. Owned by one thread.
 *
 * A worker that failed stays failed: the owner makes a new one and tells it everything again. */
#pragma once

#include "symbolizer/protocol/name.h"
#include "symbolizer/protocol/user-state.h"

#define TACHO_MAX_USER_FRAMES 32768
#define TACHO_MAX_MAPPINGS 65536 /* executable ones, in one address space */

/* Files and address spaces have ids that the owner picks. They are never 0 and never reused. */

typedef struct
{
  guint64 runtime_addr;
  guint64 size;
  guint64 file_offset;
  guint32 file;      /* 0 for anonymous code. A file that was never added counts as unopened. */
  guint32 is_loader; /* the program or its ld.so: their ELF entry points end a walk */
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
} TachoFrameKind;

typedef struct
{
  guint64 addr; /* inside the instruction, so one less than a return address */
  union
  {
    guint32 file;
    guint32 jit_entry; /* what the JIT files said at the sample's time; 0 for nothing yet */
  };
  guint32 kind; /* TachoFrameKind */
} TachoFrame;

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
  gsize queue_size;              /* for requests; a power of two above the largest sample */
  const char *const *debug_dirs; /* searched before /usr/lib/debug; may be NULL */
  const char *hidden_dir;        /* a folder that the worker must not read; may be NULL */
  guint timeout_ms;              /* for one request, before it counts as a hang; 0 picks one */
} TachoWorkerOptions;

/* Called from tacho_worker_dispatch. Arguments are borrowed. They may queue new requests. */
typedef struct
{
  /* Once for each file, before the first reply that depends on it. @build_id is hex, or "". */
  void (*file_read) (gpointer data, guint32 file, const char *build_id, gboolean is_elf);

  /* @frames are leaf first. */
  void (*unwound) (gpointer data, guint64 cookie, const TachoFrame *frames, guint n_frames,
                   TachoEnd end);

  void (*named) (gpointer data, guint64 cookie, const TachoName *name);
} TachoWorkerCallbacks;

typedef struct TachoWorker TachoWorker;

TachoWorker *tacho_worker_new (const TachoWorkerOptions *options,
                               const TachoWorkerCallbacks *callbacks, gpointer data,
                               GError **error);

/* Ends the process and reaps it. */
void tacho_worker_free (TachoWorker *self);

/* Every request returns FALSE, having done nothing, when there is no room for it now.
 * Descriptors stay the caller's. The worker maps a file and keeps no descriptor for it. */

/* @path is as the process saw it, below @root_fd, which is -1 for the worker's own root. */
gboolean tacho_worker_add_file (TachoWorker *self, guint32 file, int fd, int root_fd,
                                const char *path);
gboolean tacho_worker_drop_file (TachoWorker *self, guint32 file);

/* Creates a space or replaces its mappings, which are sorted and disjoint, all but those @kept. */
gboolean tacho_worker_set_space (TachoWorker *self, guint32 space, const TachoMapping *mappings,
                                 guint n_mappings, TachoKept kept);
gboolean tacho_worker_drop_space (TachoWorker *self, guint32 space);

/* Attaches a file, which the worker follows as it grows, to a space that exists. */
gboolean tacho_worker_add_jit (TachoWorker *self, guint32 space, int fd, TachoJitFormat format);

/* @time_ns is monotonic. */
gboolean tacho_worker_unwind (TachoWorker *self, guint64 cookie, guint32 space, gint64 time_ns,
                              const TachoUserState *state);

gboolean tacho_worker_name (TachoWorker *self, guint64 cookie, guint32 file, guint64 elf_addr);

/* With @jit_entry 0, looks again at what the files say by now: Java writes its map at exit. */
gboolean tacho_worker_name_jit (TachoWorker *self, guint64 cookie, guint32 space, guint32 jit_entry,
                                guint64 runtime_addr);

/* Asks whether a loader would map @size bytes of code from @file_offset of @file. The answer comes
 * as a name, whose reason is TACHO_UNKNOWN_FILE_CHANGED if not. */
gboolean tacho_worker_check_mapping (TachoWorker *self, guint64 cookie, guint32 file,
                                     guint64 file_offset, guint64 size);

/* Wakes the worker for what was queued. Once for a batch is enough. */
void tacho_worker_submit (TachoWorker *self);

/* Readable when there is something to dispatch. */
int tacho_worker_get_fd (TachoWorker *self);

/* Submits, then waits until there is something to dispatch or room in the queue. */
void tacho_worker_wait (TachoWorker *self, int timeout_ms);

/* Runs the callbacks for the replies so far. Returns FALSE if the worker has died, hung or sent
 * nonsense; then *@culprit is the file that it was reading, or 0. */
gboolean tacho_worker_dispatch (TachoWorker *self, guint32 *culprit);

/* Whether every request has been handled and dispatched. */
gboolean tacho_worker_is_idle (TachoWorker *self);

GPid tacho_worker_get_pid (TachoWorker *self);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (TachoWorker, tacho_worker_free)
