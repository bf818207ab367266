/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "capture/waits.h"

#include "capture/format.h"

static guint64
read_at_most (TachoCursor *in, guint64 most)
{
  guint64 value = tacho_cursor_varint (in);

  return MIN (value, most);
}

gboolean
tacho_wait_decode (TachoCursor *columns, TachoEvent *event, TachoStoredWait *stored)
{
  TachoCursor *stacks = &columns[TACHO_EVENTS_WAIT_STACKS];
  TachoCursor *counts = &columns[TACHO_EVENTS_WAIT_COUNTS];
  TachoCursor *details = &columns[TACHO_EVENTS_WAIT_DETAILS];
  TachoCursor *wakers = &columns[TACHO_EVENTS_WAKERS];
  guint64 *weight = &event->sample.weight;
  gboolean overflows;

  *stored = (TachoStoredWait){ .stack = tacho_cursor_varint (stacks) };
  event->sample.kind = 0;
  event->sample.count = read_at_most (counts, TACHO_MAX_WAIT_NS);
  event->sample.lag_ns = (gint64) read_at_most (counts, TACHO_MAX_WAIT_NS);
  overflows = __builtin_mul_overflow (event->sample.count, tacho_cursor_varint (details), weight);
  overflows |= __builtin_add_overflow (*weight, tacho_cursor_varint (details), weight);
  event->sample.state = (TachoState) read_at_most (details, TACHO_STATE_OTHER);
  event->sample.end = (TachoEnd) read_at_most (details, TACHO_N_ENDS);
  event->sample.waker.end = TACHO_END_UNSTATED;
  if (event->type == TACHO_EVENT_WAKE)
    {
      stored->waker_task = tacho_cursor_varint (wakers);
      stored->waker_stack = tacho_cursor_varint (wakers);
      event->sample.waker.end = (TachoEnd) read_at_most (wakers, TACHO_N_ENDS);
    }
  return !overflows && *weight <= TACHO_MAX_WAIT_NS && event->time_ns >= 0 &&
         event->sample.state != TACHO_STATE_RUNNING && !stacks->failed && !counts->failed &&
         !details->failed && !wakers->failed;
}

gboolean
tacho_wait_cut (TachoEvent *event, TachoSpan range)
{
  TachoSpan whole = tacho_event_get_span (event);
  TachoSpan kept = { MAX (whole.first_ns, range.first_ns), MIN (whole.last_ns, range.last_ns) };
  double share;

  if (kept.first_ns >= kept.last_ns)
    return FALSE;
  share = (double) (kept.last_ns - kept.first_ns) / (double) event->sample.weight;
  event->time_ns = MIN (event->time_ns, range.last_ns - 1);
  event->sample.lag_ns = MAX (event->time_ns - kept.last_ns, 0);
  event->sample.weight = (guint64) (kept.last_ns - kept.first_ns);
  event->sample.count = MAX ((guint64) ((double) event->sample.count * share + 0.5), 1);
  return TRUE;
}
