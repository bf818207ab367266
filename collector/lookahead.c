/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "collector/lookahead.h"

#include "base/clock.h"

#define CAPACITY 8192

/* CPUs are read in turn, so changes arrive out of order by up to the samplers' longest delay. */
#define DISORDER_NS (2 * TACHO_NS_PER_SECOND)

typedef struct
{
  gint32 pid;
  gint64 time_ns;
  guint64 runtime_addr;
  guint64 size; /* 0 for a whole new address space */
} Change;

struct TachoLookahead
{
  GMutex lock;
  guint64 count;
  gint64 forgotten_ns; /* the time of the latest change that was overwritten */
  Change changes[CAPACITY];
};

TachoLookahead *
tacho_lookahead_new (void)
{
  TachoLookahead *self = g_new0 (TachoLookahead, 1);

  g_mutex_init (&self->lock);
  return self;
}

void
tacho_lookahead_free (TachoLookahead *self)
{
  g_mutex_clear (&self->lock);
  g_free (self);
}

void
tacho_lookahead_add (TachoLookahead *self, const TachoRecord *record)
{
  Change change = { .pid = record->pid, .time_ns = record->time_ns };

  if (record->type == TACHO_RECORD_MMAP)
    {
      change.runtime_addr = record->mmap.runtime_addr;
      change.size = record->mmap.size;
    }
  else if (!(record->type == TACHO_RECORD_COMM && record->comm.exec) &&
           !(record->type == TACHO_RECORD_FORK && record->pid != record->fork.parent_pid))
    return;
  g_mutex_lock (&self->lock);
  self->forgotten_ns = MAX (self->forgotten_ns, self->changes[self->count % CAPACITY].time_ns);
  self->changes[self->count++ % CAPACITY] = change;
  g_mutex_unlock (&self->lock);
}

gboolean
tacho_lookahead_changes (TachoLookahead *self, gint32 pid, gint64 time_ns, guint64 runtime_addr,
                         guint64 size)
{
  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&self->lock);

  for (guint64 back = 1; back <= MIN (self->count, CAPACITY); back++)
    {
      const Change *change = &self->changes[(self->count - back) % CAPACITY];

      if (change->time_ns < time_ns - DISORDER_NS)
        break;
      if (change->pid == pid && change->time_ns > time_ns &&
          (change->size == 0 || (change->runtime_addr < runtime_addr + size &&
                                 runtime_addr < change->runtime_addr + change->size)))
        return TRUE;
    }
  return FALSE;
}

gboolean
tacho_lookahead_reaches (TachoLookahead *self, gint64 time_ns)
{
  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&self->lock);

  return self->forgotten_ns <= time_ns;
}
