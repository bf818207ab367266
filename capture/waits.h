/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The reader's part for waits and wakes, which cover a stretch of time and not a moment. */
#pragma once

#include "base/cursor.h"
#include "capture/event.h"

/* Ids as the epoch has them. The waker's are 0 for a wait. */
typedef struct
{
  guint64 stack;
  guint64 waker_task;
  guint64 waker_stack;
} TachoStoredWait;

/* Fills in all but the ids, for an @event that has its type and time. FALSE if it is damaged. */
gboolean tacho_wait_decode (TachoCursor *columns, TachoEvent *event, TachoStoredWait *stored);

/* Leaves of @event what lies in @range, with a time in that range. Returns whether any does. */
gboolean tacho_wait_cut (TachoEvent *event, TachoSpan range);
