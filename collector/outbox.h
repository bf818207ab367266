/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Holds events until the workers have unwound the samples among them, so that they reach the
 * writer in the order in which they came. Only a sample that is overdue lets other users' events
 * pass, so that a stuck worker holds up nobody else. */
#pragma once

#include "capture/event.h"
#include "collector/bpf/wait-record.h"
#include "collector/quota.h"

/* What joins the events of one wait; see waits.h. */
typedef struct
{
  TachoWaitRole role;
  gint32 tid; /* that waits */
  guint64 id;
  guint64 woken_ns;
} TachoWaitLink;

typedef struct
{
  TachoEvent event;
  TachoWaitLink link;
  TachoId kernel_frames;
  guint32 uid; /* whose it is */
  TachoDepth depth;
  gboolean keeps_name; /* its thread's changes, so one that is read later proves nothing */
  gboolean is_ready;
  gboolean is_delivered; /* for the outbox itself */
} TachoOutgoing;

typedef struct TachoOutbox TachoOutbox;
typedef void (*TachoOutboxFunc) (const TachoOutgoing *outgoing, gpointer data);

/* @deliver gets each entry in its turn. One that is not ready was pushed out by newer ones. */
TachoOutbox *tacho_outbox_new (TachoOutboxFunc deliver, gpointer data);
void tacho_outbox_free (TachoOutbox *self);

/* Returns the cookie of a new entry. */
guint64 tacho_outbox_add (TachoOutbox *self, const TachoOutgoing *outgoing);

/* Borrowed until the next addition. NULL if it has been delivered. */
TachoOutgoing *tacho_outbox_find (TachoOutbox *self, guint64 cookie);

/* Delivers the oldest entries as far as they are ready, or with @all whether they are or not.
 * Returns whether that left it empty. */
gboolean tacho_outbox_deliver (TachoOutbox *self, gboolean all);

/* Also delivers what waits only for samples of other users from before @overdue_ns. */
void tacho_outbox_pass_overdue (TachoOutbox *self, gint64 overdue_ns);
