/* SPDX-License-Identifier: GPL-2.0-or-later */
/* One worker, started on demand and again after a failure, and its backlog: all that it has yet to
 * be told or to answer, in order. Nothing here waits. Whatever cannot be sent now, because the
 * worker's ring is full or a file is still being opened, stays for tacho_supervisor_send. */
#pragma once

#include "collector/workers/memory-loans.h"
#include "collector/workers/perf-map-finder.h"
#include "collector/workers/worker-files.h"

typedef struct TachoSupervisor TachoSupervisor;

typedef struct
{
  TachoId location;
  guint32 dict_serial;
  guint32 file; /* 0 for generated code */
  guint32 space;
  guint32 jit_entry;
  guint64 addr;
  gboolean asks_snapshot; /* so code without a name is code that was not there at that time */
} TachoNameRequest;

typedef struct
{
  guint64 cookie;
  gint64 time_ns;
  guint32 space;
  gint32 tid;
  TachoStoredStack *stack;
  guint32 maps_version; /* of the process at the sample; 0 for a second try */
  TachoImageKeys keys;
} TachoUnwindRequest;

/* Every request gets its answer, unless the supervisor is freed first. They may add requests. */
typedef struct
{
  void (*unwound) (gpointer data, const TachoUnwindRequest *request, const TachoUnwound *unwound);
  void (*named) (gpointer data, const TachoNameRequest *request, const TachoName *name);
  void (*lacks_file) (gpointer data, guint32 space); /* one of its files could not be opened */
  void (*looked) (gpointer data, guint32 space, gboolean found); /* for a perf map */

  /* The worker is gone, and with it the address spaces. @cause is NULL if it was told before. */
  void (*reset) (gpointer data, const char *cause);
} TachoSupervisorCallbacks;

/* The worker's descriptor is added to the context's `epoll_fd`, with the supervisor as its data. */
TachoSupervisor *tacho_supervisor_new (TachoContext *context, const TachoWorkerOptions *options,
                                       const TachoSupervisorCallbacks *callbacks, gpointer data);
void tacho_supervisor_free (TachoSupervisor *self);

TachoWorkerFiles *tacho_supervisor_get_files (TachoSupervisor *self);

/* These add to the backlog, and take references of their own. */
void tacho_supervisor_set_space (TachoSupervisor *self, guint32 space, const GArray *maps,
                                 TachoKept kept);
void tacho_supervisor_add_jitdump (TachoSupervisor *self, guint32 space, TachoPin *pin);
void tacho_supervisor_unwind (TachoSupervisor *self, const TachoUnwindRequest *request);
void tacho_supervisor_name (TachoSupervisor *self, const TachoNameRequest *request);
void tacho_supervisor_drop_space (TachoSupervisor *self, guint32 space);

/* Sets *@state, which must live until the space's next sample is answered. */
void tacho_supervisor_lend_memory (TachoSupervisor *self, guint32 space, const TachoLender *lender,
                                   TachoLoanState *state);

/* @finder must live until the answer. */
void tacho_supervisor_look_for_perf_map (TachoSupervisor *self, guint32 space,
                                         TachoPerfMap *finder);

/* Runs the callbacks for the replies that have come. */
void tacho_supervisor_receive (TachoSupervisor *self);

/* Sends as much of the backlog as it can. */
void tacho_supervisor_send (TachoSupervisor *self);

/* The requests that are not answered yet. */
guint tacho_supervisor_count_backlog (const TachoSupervisor *self);

/* Whether the backlog should get no more samples. */
gboolean tacho_supervisor_is_full (const TachoSupervisor *self);

/* The backlog without what was added since tacho_supervisor_send. */
guint tacho_supervisor_count_unanswered (const TachoSupervisor *self);
gboolean tacho_supervisor_has_unsent (const TachoSupervisor *self);

/* Whether there has been a backlog and no answer for long, and not merely for want of a CPU. */
gboolean tacho_supervisor_is_stuck (TachoSupervisor *self);

gboolean tacho_supervisor_is_running (const TachoSupervisor *self);
