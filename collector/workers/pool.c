/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "collector/workers/pool.h"

#include "base/clock.h"
#include "base/map.h"

#define MAX_LANES 64
#define IDLE_NS (60 * TACHO_NS_PER_SECOND)
#define WAIT_STEP_MS 50

typedef struct
{
  guint64 user;
  guint32 owner;
  TachoLane *lane;
  gint64 used_ns;
} Entry;

struct TachoLanes
{
  TachoContext *context;
  Entry entries[MAX_LANES];
  guint count;
  guint32 last_serial;
};

TachoLanes *
tacho_lanes_new (TachoContext *context)
{
  TachoLanes *self = g_new0 (TachoLanes, 1);

  self->context = context;
  return self;
}

void
tacho_lanes_free (TachoLanes *self)
{
  for (guint i = 0; i < self->count; i++)
    tacho_lane_free (self->entries[i].lane);
  g_free (self);
}

static void
wait_for (TachoLane *lane, TachoOwed tolerated, gint64 deadline_ns)
{
  for (int timeout_ms = 0;
       tacho_lane_pump (lane, timeout_ms) > tolerated && tacho_monotonic_ns () < deadline_ns;)
    timeout_ms = WAIT_STEP_MS;
}

static void
settle (TachoLane *lane, TachoOwed tolerated, gboolean conclude, gint64 deadline_ns)
{
  if (conclude)
    {
      wait_for (lane, TACHO_OWED_INLINES, deadline_ns);
      tacho_lane_conclude (lane);
    }
  wait_for (lane, tolerated, deadline_ns);
}

static void
end_lane (TachoLanes *self, guint i)
{
  TachoLane *lane = self->entries[i].lane;

  self->entries[i] = self->entries[--self->count];
  settle (lane, TACHO_OWED_NOTHING, TRUE, tacho_monotonic_ns () + TACHO_NS_PER_SECOND);
  tacho_lane_free (lane);
}

/* A setuid program is kept apart both from the user who ran it and from the one who owns it.
 * So is one that is setgid or not dumpable, such as ssh-agent: its stack is not its user's to see.
 */
static Entry *
ensure_entry (TachoLanes *self, const TachoProcess *process)
{
  guint64 user = tacho_map_key (process->status.uid, process->status.euid);
  guint oldest = 0;

  for (guint i = 0; i < self->count; i++)
    {
      if (self->entries[i].user == user && self->entries[i].owner == process->status.owner)
        return &self->entries[i];
      if (self->entries[i].used_ns < self->entries[oldest].used_ns)
        oldest = i;
    }
  if (self->count == MAX_LANES)
    end_lane (self, oldest);
  self->entries[self->count] = (Entry){ user, process->status.owner,
                                        tacho_lane_new (self->context, ++self->last_serial), 0 };
  return &self->entries[self->count++];
}

gboolean
tacho_lanes_unwind (TachoLanes *self, guint64 cookie, TachoProcess *process,
                    const TachoRecord *sample)
{
  Entry *entry = ensure_entry (self, process);

  entry->used_ns = sample->time_ns;
  return tacho_lane_unwind (entry->lane, cookie, process, sample);
}

void
tacho_lanes_retire (TachoLanes *self, const TachoProcess *process)
{
  for (guint i = 0; i < self->count; i++)
    tacho_lane_retire (self->entries[i].lane, process);
}

void
tacho_lanes_forget (TachoLanes *self, TachoPin *pin)
{
  for (guint i = 0; i < self->count; i++)
    tacho_lane_forget (self->entries[i].lane, pin);
}

TachoOwed
tacho_lanes_pump (TachoLanes *self)
{
  TachoOwed most = TACHO_OWED_NOTHING;

  for (guint i = 0; i < self->count; i++)
    {
      TachoOwed owed = tacho_lane_pump (self->entries[i].lane, 0);

      most = MAX (most, owed);
    }
  return most;
}

gboolean
tacho_lanes_await_jit_files (TachoLanes *self)
{
  for (guint i = 0; i < self->count; i++)
    if (tacho_lane_awaits_jit_files (self->entries[i].lane))
      return TRUE;
  return FALSE;
}

guint
tacho_lanes_count_workers (const TachoLanes *self)
{
  guint count = 0;

  for (guint i = 0; i < self->count; i++)
    count += tacho_lane_count_workers (self->entries[i].lane);
  return count;
}

void
tacho_lanes_settle (TachoLanes *self, TachoOwed tolerated, gboolean conclude, gint64 timeout_ns)
{
  gint64 deadline_ns = tacho_monotonic_ns () + timeout_ns;

  tacho_lanes_pump (self);
  for (guint i = 0; i < self->count; i++)
    settle (self->entries[i].lane, tolerated, conclude, deadline_ns);
}

void
tacho_lanes_expire (TachoLanes *self, gint64 now_ns)
{
  for (guint i = self->count; i-- > 0;)
    if (now_ns - self->entries[i].used_ns > IDLE_NS &&
        (self->context->options.always_on || !tacho_lane_awaits_jit_files (self->entries[i].lane)))
      end_lane (self, i);
}
