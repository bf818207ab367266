/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "collector/argument-finder.h"

#include "base/clock.h"

#define N_STARTS 4096
#define MAX_GAP_SIZE 8192 /* see arch_align_stack in the kernel */
#define HALF (TACHO_MAX_ARGUMENTS_SIZE / 2)

/* prctl can move the area, as systemd does to rename itself. */
#define AREA_LIFE_NS TACHO_NS_PER_SECOND

typedef struct
{
  gint32 pid;
  gint64 exec_ns;
  TachoArgumentArea area;
} Start;

struct TachoArgumentFinder
{
  TachoLookahead *lookahead;
  gboolean may_wait;
  char buffer[TACHO_MAX_ARGUMENTS_SIZE];

  GMutex lock;
  Start starts[N_STARTS]; /* each at its pid modulo the size */
};

TachoArgumentFinder *
tacho_argument_finder_new (TachoLookahead *lookahead, gboolean may_wait)
{
  TachoArgumentFinder *self = g_new0 (TachoArgumentFinder, 1);

  self->lookahead = lookahead;
  self->may_wait = may_wait;
  g_mutex_init (&self->lock);
  return self;
}

void
tacho_argument_finder_free (TachoArgumentFinder *self)
{
  g_mutex_clear (&self->lock);
  g_free (self);
}

/* /proc would make this thread wait for the first part of an exec, so it is asked only once the
 * program maps its files. It has no answer until the exec is complete. */
void
tacho_argument_finder_preview (TachoArgumentFinder *self, const TachoRecord *record)
{
  Start *start = &self->starts[(guint32) record->pid % N_STARTS];
  TachoProcStat stat;
  Start seen;

  if (!self->may_wait)
    return;
  if (record->type != TACHO_RECORD_MMAP &&
      !(record->type == TACHO_RECORD_COMM && record->comm.exec))
    return;
  g_mutex_lock (&self->lock);
  if (record->type == TACHO_RECORD_COMM && record->time_ns > start->exec_ns)
    *start = (Start){ record->pid, .exec_ns = record->time_ns };
  seen = *start;
  g_mutex_unlock (&self->lock);
  if (record->type != TACHO_RECORD_MMAP || seen.pid != record->pid || seen.area.size != 0 ||
      !tacho_proc_read_stat (record->pid, &stat))
    return;
  g_mutex_lock (&self->lock);
  if (start->exec_ns == seen.exec_ns)
    start->area = stat.arguments;
  g_mutex_unlock (&self->lock);
}

/* Whether /proc still speaks of the program that @pid had at @time_ns. */
static gboolean
is_unchanged (TachoArgumentFinder *self, gint32 pid, gint64 time_ns)
{
  return !tacho_lookahead_changes (self->lookahead, pid, time_ns, 0, 0);
}

static gboolean
take_start (TachoArgumentFinder *self, TachoProcess *process)
{
  Start start;

  g_mutex_lock (&self->lock);
  start = self->starts[(guint32) process->pid % N_STARTS];
  g_mutex_unlock (&self->lock);
  if (start.pid != process->pid || start.exec_ns != process->start_ns || start.area.size == 0 ||
      !is_unchanged (self, start.pid, start.exec_ns))
    return FALSE;
  process->arguments.area = start.area;
  return TRUE;
}

static gboolean
read_area (TachoArgumentFinder *self, gint32 pid, gint32 tid, gint64 time_ns,
           TachoArgumentArea *area)
{
  TachoProcStat stat;

  if (!tacho_proc_read_stat (tid, &stat) || stat.arguments.size == 0 ||
      !is_unchanged (self, pid, time_ns))
    return FALSE;
  *area = stat.arguments;
  return TRUE;
}

/* Before an exec is complete there is no area, so a sample from after that look asks again. */
static gboolean
is_look_due (const TachoProcess *process, gint64 time_ns)
{
  gboolean awaits_exec = process->has_exec && process->arguments.area.size == 0;

  return process->arguments.located_ns == 0 ||
         time_ns - process->arguments.located_ns >= (awaits_exec ? 0 : AREA_LIFE_NS);
}

/* A fork that has ended had the area where its parent has it. */
static void
locate (TachoArgumentFinder *self, TachoProcess *process, const TachoRecord *record)
{
  TachoArgumentArea *area = &process->arguments.area;
  const TachoAncestor *parent = process->parent;
  gboolean is_first = process->arguments.located_ns == 0;

  if (!is_look_due (process, record->time_ns))
    return;
  process->arguments.located_ns = tacho_monotonic_ns ();
  if ((is_first && take_start (self, process)) ||
      read_area (self, process->pid, record->tid, record->time_ns, area))
    return;
  if (area->size == 0 && !process->has_exec && process->start_ns != 0 && parent != NULL)
    read_area (self, parent->pid, parent->pid, process->start_ns, area);
}

static TachoArguments
find_in_stack (TachoArgumentFinder *self, TachoArgumentArea area, const TachoStackCopy *stack)
{
  guint64 offset = area.runtime_addr - stack->runtime_addr;
  const char *start;

  if (offset >= stack->size || area.size > stack->size - offset)
    return (TachoArguments){ 0 };
  start = (const char *) stack->bytes + offset;
  if (area.size <= TACHO_MAX_ARGUMENTS_SIZE)
    return tacho_arguments_from_copy (
        start, (guint32) MIN (MIN (area.reach, TACHO_MAX_ARGUMENTS_SIZE), stack->size - offset),
        area.size);
  memcpy (self->buffer, start, HALF);
  memcpy (self->buffer + HALF, start + area.size - HALF, HALF);
  return tacho_arguments_from_copy (self->buffer, sizeof self->buffer, area.size);
}

/* Exec leaves a gap of random size below the arguments. In one run of four that holds a whole page,
 * which nothing ever touches, and perf's copy ends at a page that is not resident. */
static void
bridge_gap (TachoProcess *process, const TachoStackCopy *stack)
{
  guint64 end = stack->runtime_addr + stack->size;

  if (process->arguments.is_bridged || stack->hit_limit || stack->size == 0 ||
      process->arguments.area.runtime_addr - end > MAX_GAP_SIZE)
    return;
  process->arguments.is_bridged = TRUE;
  tacho_proc_touch_page (process->pid, end);
}

/* Samples come in batches, so this takes one look for each batch. */
static void
read_original (TachoArgumentFinder *self, TachoProcess *process, const TachoRecord *record)
{
  guint32 area_size = process->arguments.area.size, size = MIN (area_size, sizeof self->buffer);

  process->arguments.read_ns = tacho_monotonic_ns ();
  g_clear_pointer (&process->arguments.original, g_bytes_unref);

  /* The sampled thread may have ended while its process lives, and so may the main thread. */
  for (guint i = 0; i < 2; i++)
    {
      gint32 tid = i == 0 ? record->pid : record->tid;

      if (!tacho_proc_read_arguments_at (tid, self->buffer, size, 0) ||
          (area_size > size &&
           !tacho_proc_read_arguments_at (tid, self->buffer + HALF, HALF, area_size - HALF)) ||
          !is_unchanged (self, process->pid, record->time_ns))
        continue;
      process->arguments.has_title = !tacho_arguments_are_original (
          tacho_arguments_from_copy (self->buffer, size, area_size), process->name);
      if (!process->arguments.has_title)
        process->arguments.original = g_bytes_new (self->buffer, size);
      return;
    }
}

TachoArguments
tacho_argument_finder_find (TachoArgumentFinder *self, TachoProcess *process,
                            const TachoRecord *record)
{
  const TachoUserState *user = &record->sample.user;
  TachoArguments found = { 0 };
  GBytes *original;

  /* In the middle of an exec, there is no area to find yet. */
  if (process->pid <= 0 || (process->has_exec && process->maps->len == 0))
    return found;
  locate (self, process, record);
  if (process->arguments.area.size == 0)
    return found;
  if (user->n_copies > 0)
    found = find_in_stack (self, process->arguments.area, &user->copies[0]);
  if (user->n_copies > 0 && found.size == 0 && self->may_wait)
    bridge_gap (process, &user->copies[0]);
  if (found.size != 0 || process->arguments.has_title)
    return found;
  if (record->time_ns > process->arguments.read_ns)
    read_original (self, process, record);
  if ((original = process->arguments.original) == NULL)
    return found;
  return tacho_arguments_from_copy (g_bytes_get_data (original, NULL),
                                    (guint32) g_bytes_get_size (original),
                                    process->arguments.area.size);
}
