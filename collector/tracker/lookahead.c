/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "collector/tracker/lookahead.h"

#include "base/clock.h"
#include "collector/tracker/whole-names.h"

#define CAPACITY 8192
#define MAX_STARTS 1024

/* CPUs are read in turn, so changes arrive out of order by up to the samplers' longest delay. */
#define DISORDER_NS (2 * TACHO_NS_PER_SECOND)

/* A change that is overwritten this young may still matter, so a summary of it is kept. */
#define YOUNG_NS (10 * TACHO_NS_PER_SECOND)
#define MAX_SUMMARIES 65536

typedef struct
{
  gint32 pid;
  gint64 time_ns;
  guint64 runtime_addr;
  guint64 size; /* 0 for a whole new address space */
} Change;

/* An exec whose name the kernel may have cut. */
typedef struct
{
  gint32 pid;
  gint64 time_ns;
  char *cut;
  char *from_proc;
  gint64 read_ns;
  char *from_file;
  gint64 mapped_ns; /* of the first mapping, which is the program's file */
} Start;

struct TachoLookahead
{
  GMutex lock;
  GArray *starts; /* those that the tracker has yet to take */
  guint64 count;
  GHashTable *summaries; /* of Change, by summary_key: the latest time, and a range around all */
  gint64 forgotten_ns;   /* the time of the latest change of which nothing is left */
  Change changes[CAPACITY];
};

static void
clear_start (gpointer data)
{
  Start *start = data;

  g_free (start->cut);
  g_free (start->from_proc);
  g_free (start->from_file);
}

TachoLookahead *
tacho_lookahead_new (void)
{
  TachoLookahead *self = g_new0 (TachoLookahead, 1);

  g_mutex_init (&self->lock);
  self->starts = g_array_new (FALSE, FALSE, sizeof (Start));
  g_array_set_clear_func (self->starts, clear_start);
  self->summaries = g_hash_table_new_full (NULL, NULL, NULL, g_free);
  return self;
}

void
tacho_lookahead_free (TachoLookahead *self)
{
  g_mutex_clear (&self->lock);
  g_array_unref (self->starts);
  g_hash_table_unref (self->summaries);
  g_free (self);
}

/* The latest of @pid up to @time_ns, or NULL. The caller holds the lock. */
static Start *
find_start (TachoLookahead *self, gint32 pid, gint64 time_ns)
{
  Start *latest = NULL;

  for (guint i = 0; i < self->starts->len; i++)
    {
      Start *start = &g_array_index (self->starts, Start, i);

      if (start->pid == pid && start->time_ns <= time_ns &&
          (latest == NULL || start->time_ns > latest->time_ns))
        latest = start;
    }
  return latest;
}

/* A short process is gone when the tracker comes to its exec, so /proc is asked now. It may have
 * no answer in the middle of the exec, and is asked again as ld.so maps the libraries. */
static void
seek_whole_name (TachoLookahead *self, const TachoRecord *record)
{
  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&self->lock);
  g_autofree char *whole = NULL;
  g_autofree char *cut = NULL;
  gint64 start_ns;
  Start *start;

  if (record->type == TACHO_RECORD_COMM && tacho_name_may_be_cut (record->comm.name))
    {
      Start added = { record->pid, record->time_ns, g_strdup (record->comm.name),
                      .mapped_ns = G_MAXINT64 };

      if (self->starts->len == MAX_STARTS)
        g_array_remove_index (self->starts, 0);
      g_array_append_val (self->starts, added);
    }
  start = find_start (self, record->pid, record->time_ns);
  if (start == NULL || start->from_proc != NULL)
    return;
  if (record->type == TACHO_RECORD_MMAP && record->time_ns < start->mapped_ns)
    {
      g_free (start->from_file);
      start->from_file = tacho_whole_name_from_file (start->cut, record->mmap.path);
      start->mapped_ns = record->time_ns;
    }

  cut = g_strdup (start->cut);
  start_ns = start->time_ns;
  g_mutex_unlock (&self->lock);
  whole = tacho_whole_name_read (cut, record->pid);
  g_mutex_lock (&self->lock);
  start = find_start (self, record->pid, start_ns);
  if (start != NULL && start->time_ns == start_ns && start->from_proc == NULL)
    {
      start->from_proc = g_steal_pointer (&whole);
      start->read_ns = tacho_monotonic_ns ();
    }
}

static gpointer
summary_key (gint32 pid, gboolean is_mapping)
{
  return GUINT_TO_POINTER (2 * (guint) pid + is_mapping);
}

/* A parallel build makes more changes in a second than are kept. To doubt every process then would
 * cost the names of all that had no part in it. The caller holds the lock. */
static void
summarize (TachoLookahead *self, const Change *old, gint64 now_ns)
{
  gpointer key = summary_key (old->pid, old->size != 0);
  Change *summary = g_hash_table_lookup (self->summaries, key);
  guint64 end;

  if (old->time_ns < now_ns - YOUNG_NS || g_hash_table_size (self->summaries) == MAX_SUMMARIES)
    {
      self->forgotten_ns = MAX (self->forgotten_ns, old->time_ns);
      return;
    }
  if (summary == NULL)
    g_hash_table_insert (self->summaries, key, summary = g_memdup2 (old, sizeof *old));
  end = MAX (summary->runtime_addr + summary->size, old->runtime_addr + old->size);
  summary->runtime_addr = MIN (summary->runtime_addr, old->runtime_addr);
  summary->size = end - summary->runtime_addr;
  summary->time_ns = MAX (summary->time_ns, old->time_ns);
}

static gboolean
forget_if_old (gpointer key, gpointer value, gpointer data)
{
  TachoLookahead *self = data;
  const Change *summary = value;

  if (summary->time_ns >= self->changes[self->count % CAPACITY].time_ns - YOUNG_NS)
    return FALSE;
  self->forgotten_ns = MAX (self->forgotten_ns, summary->time_ns);
  return TRUE;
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
  if (self->count % CAPACITY == 0)
    g_hash_table_foreach_remove (self->summaries, forget_if_old, self);
  if (self->count >= CAPACITY)
    summarize (self, &self->changes[self->count % CAPACITY], change.time_ns);
  self->changes[self->count++ % CAPACITY] = change;
  g_mutex_unlock (&self->lock);
  seek_whole_name (self, record);
}

static gboolean
follows (const Change *change, Change like)
{
  return change != NULL && change->pid == like.pid && change->time_ns > like.time_ns &&
         (change->size == 0 || (change->runtime_addr < like.runtime_addr + like.size &&
                                like.runtime_addr < change->runtime_addr + change->size));
}

/* Returns the time of the first change like @like after it, or G_MAXINT64. If there may have been
 * one that is no longer kept, it returns the time of @like. The caller holds the lock. */
static gint64
find_change (TachoLookahead *self, Change like)
{
  gint64 first_ns = G_MAXINT64;

  if (self->forgotten_ns > like.time_ns ||
      follows (g_hash_table_lookup (self->summaries, summary_key (like.pid, FALSE)), like) ||
      follows (g_hash_table_lookup (self->summaries, summary_key (like.pid, TRUE)), like))
    return like.time_ns;
  for (guint64 back = 1; back <= MIN (self->count, CAPACITY); back++)
    {
      const Change *change = &self->changes[(self->count - back) % CAPACITY];

      if (change->time_ns < like.time_ns - DISORDER_NS)
        break;
      if (follows (change, like))
        first_ns = MIN (first_ns, change->time_ns);
    }
  return first_ns;
}

gboolean
tacho_lookahead_changes (TachoLookahead *self, gint32 pid, gint64 time_ns, guint64 runtime_addr,
                         guint64 size)
{
  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&self->lock);

  return find_change (self, (Change){ pid, time_ns, runtime_addr, size }) != G_MAXINT64;
}

gboolean
tacho_lookahead_reaches (TachoLookahead *self, gint64 time_ns)
{
  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&self->lock);

  return self->forgotten_ns <= time_ns;
}

char *
tacho_lookahead_take_name (TachoLookahead *self, const TachoRecord *exec)
{
  g_autofree char *from_file = NULL;
  char *whole = NULL;
  gint64 end_ns;
  Start *start;

  g_mutex_lock (&self->lock);
  end_ns = find_change (self, (Change){ exec->pid, exec->time_ns, 0, 0 });
  start = find_start (self, exec->pid, exec->time_ns);
  if (start != NULL && start->time_ns == exec->time_ns)
    {
      /* After the next exec, /proc speaks of another program. */
      whole = start->read_ns < end_ns ? g_steal_pointer (&start->from_proc) : NULL;
      from_file = start->mapped_ns < end_ns ? g_steal_pointer (&start->from_file) : NULL;
    }
  if (start != NULL)
    g_array_remove_index (self->starts, (guint) (start - (Start *) (void *) self->starts->data));
  g_mutex_unlock (&self->lock);

  /* A static program maps nothing after its exec, so /proc may only ever have been asked early. */
  if (whole == NULL && end_ns == G_MAXINT64)
    whole = tacho_whole_name_read (exec->comm.name, exec->pid);
  return whole != NULL ? whole : g_steal_pointer (&from_file);
}
