/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "collector/tracker/tracker.h"

#include "base/clock.h"
#include "collector/tracker/whole-names.h"

/* Past either limit, the longest silent threads are forgotten. Every fork copies its regions. */
#define MAX_THREADS 131072
#define MAX_REGIONS (3 * 1024 * 1024)

/* The kernel reports an exit before it tears down the address space, and samples follow. */
#define GRACE_NS TACHO_NS_PER_SECOND

/* An exit can be lost or out of view, so a thread that has been silent this long is checked. */
#define SILENCE_NS (30 * TACHO_NS_PER_SECOND)

/* Where reading the maps again does not help, it is tried less and less often. */
#define RESCAN_NS (100 * TACHO_NS_PER_MS)
#define MAX_RESCAN_DOUBLINGS 8

#define UNKNOWN_NAME "[unknown]"

struct TachoTracker
{
  TachoPins *pins;
  TachoLookahead *lookahead;
  gboolean partial_view;
  gboolean sees_all;
  const TachoTrackerCallbacks *callbacks;
  gpointer data;

  GHashTable *processes; /* the current one of each pid */
  GHashTable *threads;
  GQueue living; /* both with the longest silent first */
  GQueue exited;
  gsize n_regions; /* of all processes */
  guint32 last_id;
  TachoThread *scanning;
};

TachoTracker *
tacho_tracker_new (TachoPins *pins, TachoLookahead *lookahead, gboolean partial_view,
                   const TachoTrackerCallbacks *callbacks, gpointer data)
{
  TachoTracker *self = g_new0 (TachoTracker, 1);

  self->pins = pins;
  self->lookahead = lookahead;
  self->partial_view = partial_view;
  self->callbacks = callbacks;
  self->data = data;
  self->processes = g_hash_table_new (NULL, NULL);
  self->threads = g_hash_table_new (NULL, NULL);
  return self;
}

void
tacho_tracker_see_all (TachoTracker *self)
{
  self->sees_all = TRUE;
}

static TachoProcess *
find_process (TachoTracker *self, gint32 pid)
{
  return g_hash_table_lookup (self->processes, GINT_TO_POINTER (pid));
}

static TachoThread *
find_thread (TachoTracker *self, gint32 tid)
{
  return g_hash_table_lookup (self->threads, GINT_TO_POINTER (tid));
}

static GQueue *
queue_of (TachoTracker *self, const TachoThread *thread)
{
  return thread->has_exited ? &self->exited : &self->living;
}

static void
release_process (TachoTracker *self, TachoProcess *process)
{
  if (--process->n_threads > 0)
    return;
  if (find_process (self, process->pid) == process)
    g_hash_table_remove (self->processes, GINT_TO_POINTER (process->pid));
  self->n_regions -= process->n_regions_counted;
  self->callbacks->retired (self->data, process);
  tacho_process_free (process);
}

static void
drop_thread (TachoTracker *self, TachoThread *thread)
{
  g_queue_unlink (queue_of (self, thread), &thread->link);
  g_hash_table_remove (self->threads, GINT_TO_POINTER (thread->tid));
  release_process (self, thread->process);
  g_ref_string_release (thread->name);
  g_free (thread);
}

void
tacho_tracker_free (TachoTracker *self)
{
  while (self->exited.head != NULL)
    drop_thread (self, self->exited.head->data);
  while (self->living.head != NULL)
    drop_thread (self, self->living.head->data);
  g_hash_table_unref (self->processes);
  g_hash_table_unref (self->threads);
  g_free (self);
}

/* An earlier process with this pid lives on, unlisted, until its threads expire. */
static TachoProcess *
add_process (TachoTracker *self, gint32 pid, const TachoProcess *parent, gint64 start_ns)
{
  TachoProcess *process = tacho_process_new (++self->last_id, pid, parent);

  process->start_ns = start_ns;
  g_hash_table_insert (self->processes, GINT_TO_POINTER (pid), process);
  return process;
}

/* @name is a GRefString. */
static TachoThread *
add_thread (TachoTracker *self, TachoProcess *process, gint32 tid, char *name)
{
  TachoThread *old = find_thread (self, tid);
  TachoThread *thread = g_new0 (TachoThread, 1);

  thread->tid = tid;
  thread->name = g_ref_string_acquire (name);
  thread->process = process;
  thread->link.data = thread;
  process->n_threads++;
  if (old != NULL)
    drop_thread (self, old);
  g_hash_table_insert (self->threads, GINT_TO_POINTER (tid), thread);
  g_queue_push_tail_link (&self->living, &thread->link);
  return thread;
}

static void
touch (TachoTracker *self, TachoThread *thread, gint64 time_ns, gboolean has_exited)
{
  g_queue_unlink (queue_of (self, thread), &thread->link);
  thread->has_exited = has_exited;
  thread->seen_ns = time_ns;
  g_queue_push_tail_link (queue_of (self, thread), &thread->link);
}

/* The kernel gives the cut name again for each thread that inherited it. */
static void
rename_thread (TachoThread *thread, const char *name)
{
  TachoProcess *process = thread->process;
  gboolean is_inherited = tacho_name_may_be_cut (name) && g_str_has_prefix (process->name, name);

  g_ref_string_release (thread->name);
  thread->name = g_ref_string_new (is_inherited ? process->name : name);
  thread->task.id = 0;
  if (thread->tid == process->pid)
    tacho_process_rename (process, thread->name);
}

/* Takes @whole, which may be NULL. */
static void
set_whole_name (TachoProcess *process, char *whole)
{
  if (whole != NULL)
    tacho_process_rename (process, whole);
  process->is_name_whole = whole != NULL;
  g_free (whole);
}

static TachoThread *
ensure_thread (TachoTracker *self, gint32 pid, gint32 tid, gint64 time_ns)
{
  TachoProcess *process = find_process (self, pid);
  TachoThread *thread = find_thread (self, tid);
  g_autofree char *comm = NULL;
  gboolean can_look;

  if (thread != NULL && thread->process == process)
    return thread;

  can_look = self->lookahead != NULL && pid > 0 &&
             !tacho_lookahead_changes (self->lookahead, pid, time_ns, 0, 0);
  if (process == NULL)
    {
      g_autofree char *name = can_look ? tacho_proc_dup_comm (pid) : NULL;
      const char *fallback = pid == 0 ? "swapper" : UNKNOWN_NAME;

      process = add_process (self, pid, NULL, 0);
      process->needs_scan = TRUE;
      process->loaders_to_come = self->lookahead == NULL;
      tacho_process_rename (process, name != NULL ? name : fallback);
      if (name != NULL && tacho_name_may_be_cut (name))
        set_whole_name (process, tacho_whole_name_read (name, pid));
    }
  thread = add_thread (self, process, tid, process->name);
  thread->seen_ns = time_ns;
  if (can_look && tid != pid && (comm = tacho_proc_dup_comm (tid)) != NULL)
    rename_thread (thread, comm);
  return thread;
}

static gboolean
is_parent_in_target (TachoTracker *self, gint32 parent_pid, gint32 pid)
{
  g_autofree char *own = NULL;
  g_autofree char *parents = NULL;

  if (self->sees_all || find_process (self, parent_pid) != NULL)
    return TRUE;
  own = self->partial_view ? tacho_proc_dup_cgroup (pid) : NULL;
  parents = own != NULL ? tacho_proc_dup_cgroup (parent_pid) : NULL;
  return parents != NULL && g_str_equal (own, parents);
}

/* For a process whose fork was not seen. */
static void
seek_parent (TachoTracker *self, TachoProcess *process, gint64 time_ns, guint depth)
{
  TachoProcess *parent;
  TachoProcStat stat;

  if (process->has_sought_parent)
    return;
  process->has_sought_parent = TRUE;
  if (self->lookahead == NULL || process->pid <= 0 || depth == TACHO_MAX_ANCESTORS ||
      !tacho_proc_read_stat (process->pid, &stat) || stat.parent_pid <= 0 ||
      tacho_lookahead_changes (self->lookahead, process->pid, time_ns, 0, 0) ||
      !is_parent_in_target (self, stat.parent_pid, process->pid))
    return;
  parent = ensure_thread (self, stat.parent_pid, stat.parent_pid, time_ns)->process;
  tacho_process_identify (parent, (TachoSighting){ parent->pid, parent->pid, time_ns, 0 },
                          TACHO_NO_UID, self->lookahead);
  seek_parent (self, parent, time_ns, depth + 1);
  tacho_process_set_parent (process, parent);
}

static void
report_found (const TachoMmapRecord *mmap, gpointer data)
{
  TachoTracker *self = data;

  self->callbacks->found (self->data, self->scanning, mmap);
}

/* With a fresh reason, earlier scans that did not help are no cause to wait. */
static void
demand_scan (TachoProcess *process)
{
  process->needs_scan = TRUE;
  if (process->n_scans > 1)
    process->next_scan_ns = 0;
  process->n_scans = 0;
}

static void
refresh_maps (TachoTracker *self, TachoThread *thread, gint64 time_ns)
{
  TachoProcess *process = thread->process;

  if (self->lookahead == NULL || process->pid <= 0)
    return;

  /* Outside the target, it may have mapped anything. */
  if (self->partial_view && process->seen_ns != 0 &&
      time_ns - process->seen_ns > TACHO_NS_PER_SECOND)
    demand_scan (process);
  if (!process->needs_scan || time_ns < process->next_scan_ns)
    return;
  process->next_scan_ns = time_ns + (RESCAN_NS << MIN (process->n_scans, MAX_RESCAN_DOUBLINGS));
  process->n_scans++;
  self->scanning = thread;
  tacho_process_scan (process, (TachoSighting){ process->pid, thread->tid, time_ns, 0 }, self->pins,
                      self->lookahead, report_found, self);
}

static TachoThread *
on_fork (TachoTracker *self, const TachoRecord *record)
{
  TachoThread *creator =
      ensure_thread (self, record->fork.parent_pid, record->fork.parent_tid, record->time_ns);
  TachoProcess *parent = creator->process;
  TachoProcess *process = parent;
  TachoThread *thread;

  if (record->pid != parent->pid)
    {
      /* The child may be gone before anyone can ask /proc, so ask about the parent. */
      refresh_maps (self, creator, record->time_ns);
      if (self->lookahead != NULL && parent->pid > 0)
        tacho_process_identify (parent,
                                (TachoSighting){ parent->pid, creator->tid, record->time_ns, 0 },
                                TACHO_NO_UID, self->lookahead);
      process = add_process (self, record->pid, parent, record->time_ns);
      seek_parent (self, parent, record->time_ns, 0);
      if (parent->pid != 0)
        tacho_process_set_parent (process, parent);
      process->arguments.area = parent->arguments.area;
      g_array_unref (process->maps);
      process->maps = tacho_maps_copy (parent->maps, (TachoKept){ 0 });
      process->needs_scan = process->maps->len == 0;
      process->loaders_to_come = self->lookahead == NULL && process->maps->len == 0;

      /* In a fork, pid 0 is a parent outside our pid namespace, and not the idle task. */
      tacho_process_rename (process, parent->pid != 0 ? creator->name : UNKNOWN_NAME);
    }
  parent->seen_ns = record->time_ns;
  touch (self, creator, record->time_ns, creator->has_exited);
  thread =
      add_thread (self, process, record->tid, process == parent ? creator->name : process->name);
  thread->has_inherited_name = TRUE;
  return thread;
}

/* Whichever thread calls exec becomes the main thread, and the only one. */
static TachoThread *
on_exec (TachoTracker *self, const TachoRecord *record)
{
  TachoProcess *process =
      add_process (self, record->pid, find_process (self, record->pid), record->time_ns);

  process->loaders_to_come = 2;
  process->has_exec = TRUE;
  tacho_process_rename (process, record->comm.name);
  if (self->lookahead != NULL && tacho_name_may_be_cut (process->name))
    set_whole_name (process, tacho_lookahead_take_name (self->lookahead, record));
  return add_thread (self, process, record->tid, process->name);
}

/* A name that the process gave itself does not agree with the path, and stays. */
static void
take_exec_path (TachoThread *thread, const char *path)
{
  TachoProcess *process = thread->process;
  char cut[TACHO_KERNEL_NAME_LENGTH + 1];

  g_strlcpy (cut, process->name, sizeof cut);
  if (!tacho_name_may_be_cut (cut))
    return;
  if (!process->has_exec_path)
    set_whole_name (process, tacho_whole_name_from_file (cut, path));
  process->has_exec_path = TRUE;
  if (g_str_has_prefix (thread->name, cut) && !g_str_equal (thread->name, process->name))
    rename_thread (thread, cut);
}

static void
on_mmap (TachoTracker *self, TachoThread *thread, const TachoRecord *record)
{
  TachoProcess *process = thread->process;
  g_autoptr (TachoPin) pin = tacho_pins_get (
      self->pins, &record->mmap, (TachoSighting){ record->pid, record->tid, record->time_ns, 0 });

  /* The first mapping is the program, and in perf.data nothing else tells its whole name. */
  if (process->loaders_to_come > 0 && process->maps->len == 0 && !process->is_name_whole &&
      tacho_name_may_be_cut (process->name))
    {
      set_whole_name (process, tacho_whole_name_from_file (process->name, record->mmap.path));
      rename_thread (thread, process->name);
    }
  tacho_process_map (process, &record->mmap, pin);
}

/* An exec may be among the records that were missed. The process is then taken for a new one.
 * Returns the sample's thread. */
static TachoThread *
check_name (TachoTracker *self, TachoThread *thread, const TachoRecord *record)
{
  TachoProcess *process = thread->process;
  g_autofree char *name = NULL;

  if (!process->is_name_doubted || self->lookahead == NULL ||
      tacho_lookahead_changes (self->lookahead, record->pid, record->time_ns, 0, 0))
    return thread;
  process->is_name_doubted = FALSE;
  name = record->pid > 0 ? tacho_proc_dup_comm (record->pid) : NULL;
  if (name == NULL || strncmp (name, process->name, TACHO_KERNEL_NAME_LENGTH) == 0)
    return thread;
  g_hash_table_remove (self->processes, GINT_TO_POINTER (record->pid));
  return ensure_thread (self, record->pid, record->tid, record->time_ns);
}

TachoThread *
tacho_tracker_feed (TachoTracker *self, const TachoRecord *record)
{
  TachoThread *thread;
  gboolean has_exited = FALSE;

  while (g_hash_table_size (self->threads) >= MAX_THREADS || self->n_regions > MAX_REGIONS)
    drop_thread (self, g_queue_peek_head (self->exited.length > 0 ? &self->exited : &self->living));

  if (record->type == TACHO_RECORD_EXIT && find_process (self, record->pid) == NULL)
    return NULL;
  if (record->type == TACHO_RECORD_FORK)
    thread = on_fork (self, record);
  else if (record->type == TACHO_RECORD_COMM && record->comm.exec)
    thread = on_exec (self, record);
  else
    {
      thread = ensure_thread (self, record->pid, record->tid, record->time_ns);
      if (record->type == TACHO_RECORD_SAMPLE)
        {
          thread = check_name (self, thread, record);
          refresh_maps (self, thread, record->time_ns);
          if (record->sample.exec_path != NULL)
            take_exec_path (thread, record->sample.exec_path);
          has_exited = thread->has_exited;
        }
      else if (record->type == TACHO_RECORD_MMAP)
        on_mmap (self, thread, record);
      else if (record->type == TACHO_RECORD_COMM)
        {
          thread->was_renamed = !thread->has_inherited_name;
          thread->has_inherited_name = FALSE;
          rename_thread (thread, record->comm.name);
        }
      else if (thread->process->has_exec && thread->process->maps->len == 0)
        {
          /* The exec of a setuid program is reported as an exit, and then the process lives on. */
          tacho_process_restrict (thread->process);
          return NULL;
        }
      else
        has_exited = TRUE;
    }
  seek_parent (self, thread->process, record->time_ns, 0);
  self->n_regions =
      self->n_regions - thread->process->n_regions_counted + thread->process->maps->len;
  thread->process->n_regions_counted = thread->process->maps->len;
  thread->process->seen_ns = record->time_ns;
  touch (self, thread, record->time_ns, has_exited);
  return thread;
}

TachoThread *
tacho_tracker_adopt (TachoTracker *self, gint32 pid, gint64 time_ns, gboolean with_maps)
{
  TachoProcStatus status = { .pid = pid };
  TachoThread *thread;

  /* What the user gave as a pid may be any thread. */
  tacho_proc_read_status (pid, &status);
  thread = ensure_thread (self, status.pid, pid, time_ns);
  if (with_maps)
    refresh_maps (self, thread, time_ns);
  return thread;
}

void
tacho_tracker_doubt (TachoTracker *self, gint32 pid)
{
  TachoProcess *process = find_process (self, pid);
  GHashTableIter iter;

  if (pid >= 0)
    {
      if (process != NULL)
        process->needs_scan = TRUE;
      return;
    }
  g_hash_table_iter_init (&iter, self->processes);
  while (g_hash_table_iter_next (&iter, NULL, (gpointer *) &process))
    {
      demand_scan (process);
      process->is_name_doubted = TRUE;
    }
}

void
tacho_tracker_expire (TachoTracker *self, gint64 now_ns)
{
  TachoThread *thread;

  while ((thread = g_queue_peek_head (&self->exited)) != NULL &&
         (guint64) now_ns - (guint64) thread->seen_ns > GRACE_NS && now_ns > thread->seen_ns)
    drop_thread (self, thread);
  while (self->lookahead != NULL && (thread = g_queue_peek_head (&self->living)) != NULL &&
         now_ns - thread->seen_ns > SILENCE_NS)
    if (tacho_proc_exists (thread->tid) &&
        find_process (self, thread->process->pid) == thread->process)
      touch (self, thread, now_ns, FALSE);
    else
      drop_thread (self, thread);
}
