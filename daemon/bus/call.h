/* SPDX-License-Identifier: GPL-2.0-or-later */
/* One method call, on a thread of its own, where it may block. */
#pragma once

#include "daemon/history/history.h"
#include "daemon/jobs/jobs.h"

typedef struct
{
  GDBusMethodInvocation *invocation;
  GVariant *arguments;
  TachoCaller *caller;
  TachoSettings *settings;
  TachoHistory *history;
  TachoJobs *jobs;
  TachoJob *job;           /* of a call on a recording */
  gboolean needs_password; /* its refusal is one that a password would lift */
} TachoCall;

/* Returns the reply, a floating tuple. */
typedef GVariant *TachoMethodFunc (TachoCall *call, GError **error);

typedef struct
{
  const char *name;
  TachoMethodFunc *run;
} TachoMethod;

/* Each table ends with an entry that has no name. */
extern const TachoMethod tacho_profiler_methods[];
extern const TachoMethod tacho_recording_methods[];

/* Asks for the polkit @action, with a password if the call allows that. A refusal starts with
 * @why, and goes on to the way out. */
gboolean tacho_call_authorize (TachoCall *self, const char *action, const char *why,
                               GError **error);

/* The descriptor that came with the call under @handle. */
TachoCallerFd *tacho_call_open_caller_fd (TachoCall *self, gint64 handle, GError **error);

/* The leave to decode a capture. Few calls have it at once, which bounds the memory and the CPU
 * time that callers can make the daemon spend. Do not wait for a caller while holding it. */
typedef struct TachoTurn TachoTurn;

/* Blocks. Root does not queue, and gets NULL. */
TachoTurn *tacho_call_take_turn (const TachoCall *self);
void tacho_turn_end (TachoTurn *turn);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (TachoTurn, tacho_turn_end)

/* Fails if pids from the caller would mean other processes here. */
gboolean tacho_call_check_pid_namespace (TachoCall *self, GError **error);
