/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The parent's side of one worker: a confined process that parses profiled programs' files,
 * unwinds and names. Requests are queued and answered in order, and every reply is checked.
 * No call blocks except tacho_worker_wait. Owned by one thread.
 *
 * A worker that failed stays failed: the owner makes a new one and tells it everything again. */
#pragma once

#include "symbolizer/protocol/listing.h"
#include "symbolizer/protocol/terms.h"

/* A stack, as the difference from the last one of its slot. */
typedef struct
{
  const TachoFrame *frames; /* the inner ones, leaf first */
  guint n_frames;
  guint n_kept; /* outer frames that are those of the last stack */
  TachoEnd end;
  const TachoStackGap
      *gap;            /* what the thread's next samples should leave out; NULL for no change */
  gboolean is_refused; /* no worker's reply: the supervisor's, as it replaces one */

  const TachoInterpreterNews *news; /* one for each language, or NULL */

  /* The function of a language's frame is at its number less 1. They are numbered anew when the
   * serial changes. */
  const TachoLanguageFunction *functions;
  guint32 functions_serial;

  const TachoThreadName *thread; /* or NULL */
} TachoUnwound;

/* Called from tacho_worker_dispatch. Arguments are borrowed. They may queue new requests. */
typedef struct
{
  /* Once for each file, before the first reply that depends on it. @build_id is hex, or "". */
  void (*file_read) (gpointer data, guint32 file, const char *build_id, TachoContent content);

  void (*unwound) (gpointer data, guint64 cookie, const TachoUnwound *unwound);

  void (*named) (gpointer data, guint64 cookie, const TachoName *name);

  /* May be NULL for an owner who never asks for a listing. */
  void (*listed) (gpointer data, guint64 cookie, const TachoListing *listing);
} TachoWorkerCallbacks;

typedef struct TachoWorker TachoWorker;

TachoWorker *tacho_worker_new (const TachoWorkerOptions *options,
                               const TachoWorkerCallbacks *callbacks, gpointer data,
                               GError **error);

/* Ends the process, and returns at once. */
void tacho_worker_kill (TachoWorker *self);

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

/* Lets the worker read the memory of a space that exists. Only memory-loans.c may call it. */
gboolean tacho_worker_add_memory (TachoWorker *self, guint32 space, int fd);

/* The sample lies packed at @offset of the store. @time_ns is monotonic. The samples of one thread
 * should have one @slot, below TACHO_N_SLOTS. */
gboolean tacho_worker_unwind (TachoWorker *self, guint64 cookie, guint32 space, guint32 slot,
                              gint64 time_ns, guint32 offset);

gboolean tacho_worker_name (TachoWorker *self, guint64 cookie, guint32 file, guint64 elf_addr);

/* With @jit_entry 0, looks again at what the files say by now: Java writes its map at exit. */
gboolean tacho_worker_name_jit (TachoWorker *self, guint64 cookie, guint32 space, guint32 jit_entry,
                                guint64 runtime_addr);

/* Asks whether a loader would map @size bytes of code from @file_offset of @file. The answer comes
 * as a name, whose reason is TACHO_UNKNOWN_FILE_CHANGED if not. */
gboolean tacho_worker_check_mapping (TachoWorker *self, guint64 cookie, guint32 file,
                                     guint64 file_offset, guint64 size);

/* Asks for the ELF address of @file_offset. The answer comes as the start of a name, whose reason
 * is TACHO_UNKNOWN_UNMAPPED if there is none. */
gboolean tacho_worker_locate (TachoWorker *self, guint64 cookie, guint32 file, guint64 file_offset);

/* Asks for the instructions of the function that holds @elf_addr. */
gboolean tacho_worker_list (TachoWorker *self, guint64 cookie, guint32 file, guint64 elf_addr);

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
