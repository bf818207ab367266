/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "collector/sampling/event-set.h"
#include "base/error.h"
#include "base/io.h"
#include "base/map.h"
#include "collector/system/cpus.h"

#include <errno.h>
#include <poll.h>
#include <pwd.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

#define MAX_SCANS 8 /* of a process that keeps starting threads */

typedef struct
{
  int fd;
  TachoStream stream;
  gboolean on_exec;
  TachoCpuCollector *collector;
} Event;

struct TachoEventSet
{
  TachoEventSpec specs[TACHO_N_STREAMS];
  guint n_specs;
  guint max_events;
  GArray *events;
  TachoMap threads; /* that got events before the start */
  TachoMap cpus;
  guint64 closed_total;
  gboolean enabled;
  gboolean may_overlap;
};

/* What read gives. Without PERF_FORMAT_LOST, it is only the first. */
typedef struct
{
  guint64 total;
  guint64 lost;
} Counts;

static Counts
read_counts (const Event *event)
{
  Counts counts = { 0 };

  return read (event->fd, &counts, sizeof counts) > 0 ? counts : (Counts){ 0 };
}

static void
close_event (TachoEventSet *self, guint index)
{
  Event *event = &g_array_index (self->events, Event, index);
  Counts counts = read_counts (event);

  self->closed_total += counts.total;
  tacho_cpu_collector_add_final_count (event->collector, event->stream, counts.lost);
  tacho_close (&event->fd);
  g_array_remove_index_fast (self->events, index);
}

TachoEventSet *
tacho_event_set_new (const TachoEventSpec *specs, guint n_specs, guint max_events)
{
  TachoEventSet *self = g_new0 (TachoEventSet, 1);

  memcpy (self->specs, specs, n_specs * sizeof *specs);
  self->n_specs = n_specs;
  self->max_events = max_events > 0 ? max_events : G_MAXUINT;
  self->events = g_array_new (FALSE, FALSE, sizeof (Event));
  return self;
}

void
tacho_event_set_free (TachoEventSet *self)
{
  if (self == NULL)
    return;
  while (self->events->len > 0)
    close_event (self, self->events->len - 1);
  g_array_unref (self->events);
  tacho_map_clear (&self->cpus);
  tacho_map_clear (&self->threads);
  g_free (self);
}

/* @subject is a thread, -1, or with PERF_FLAG_PID_CGROUP a descriptor. Returns 0 or the errno. */
static int
open_events (TachoEventSet *self, TachoCpuCollector *collector, int subject, unsigned long flags,
             gboolean on_exec)
{
  guint cpu = tacho_cpu_collector_get_cpu (collector);

  for (const TachoEventSpec *spec = self->specs; spec < self->specs + self->n_specs; spec++)
    {
      struct perf_event_attr attr = spec->attr;
      int output_fd = tacho_cpu_collector_get_output_fd (collector, spec->stream);
      tacho_autofd int fd = -1;
      Event event = { -1, spec->stream, on_exec, collector };

      attr.inherit = subject > 0 && flags == 0;
      attr.enable_on_exec = on_exec;
      tacho_perf_attr_fit_cpu (&attr, cpu);
      fd = tacho_perf_open (&attr, subject, (int) cpu, flags);

      /* Of an offline CPU, a processor with two kinds of core does not say which kind it is. */
      if (fd < 0 && errno == ENOENT && attr.type == PERF_TYPE_HARDWARE)
        return tacho_cpu_is_online (cpu) ? ENOENT : ENODEV;
      if (fd < 0 ||
          (spec->program_fd >= 0 && ioctl (fd, PERF_EVENT_IOC_SET_BPF, spec->program_fd) < 0) ||
          ioctl (fd, PERF_EVENT_IOC_SET_OUTPUT, output_fd) < 0 ||
          (self->enabled && ioctl (fd, PERF_EVENT_IOC_ENABLE, 0) < 0))
        return errno;
      event.fd = g_steal_fd (&fd);
      g_array_append_val (self->events, event);
    }
  return 0;
}

static gboolean
fail_for_process (GError **error, int errnum, gint32 pid)
{
  g_autofree char *what = g_strdup_printf ("pid %d", pid);
  g_autofree char *path = g_strdup_printf ("/proc/%d/stat", pid);
  struct passwd entry, *user = NULL;
  struct stat status;
  char strings[1024];

  if (errnum == ESRCH)
    return tacho_fail (error, TACHO_ERROR_NOT_FOUND, "cannot sample %s: no such process is running",
                       what);
  if (errnum != EACCES || geteuid () == 0 || stat (path, &status) < 0 ||
      status.st_uid == geteuid ())
    return tacho_perf_fail (error, errnum, what, 2);
  getpwuid_r (status.st_uid, &entry, strings, sizeof strings, &user);
  return tacho_fail (error, TACHO_ERROR_PERMISSION,
                     "cannot sample %s: it belongs to %s; run with sudo, or start sysprof.service",
                     what, user != NULL ? user->pw_name : "another user");
}

/* The threads of @pid that are not in @known, which gains them. */
static GArray *
list_new_threads (gint32 pid, TachoMap *known, gboolean *exists)
{
  g_autofree char *path = g_strdup_printf ("/proc/%d/task", pid);
  g_autoptr (GDir) dir = g_dir_open (path, 0, NULL);
  GArray *tids = g_array_new (FALSE, FALSE, sizeof (gint32));
  const char *name;

  while (dir != NULL && (name = g_dir_read_name (dir)) != NULL)
    {
      gint32 tid = (gint32) g_ascii_strtoll (name, NULL, 10);

      if (tacho_map_get (known, (guint64) tid) == 0)
        g_array_append_val (tids, tid);
      tacho_map_set (known, (guint64) tid, 1);
      *exists = TRUE;
    }
  return tids;
}

/* A thread that starts during a scan may have inherited all, some or none of its parent's events,
 * and nothing tells which. It gets its own in the next scan, and the reader drops the duplicates.
 */
gboolean
tacho_event_set_add_process (TachoEventSet *self, GPtrArray *collectors, gint32 pid,
                             gboolean on_exec, GError **error)
{
  guint n_before = self->events->len;
  gboolean exists = FALSE, tried = FALSE;

  if (self->enabled)
    tacho_map_clear (&self->threads);
  for (guint scan = 0; scan < MAX_SCANS; scan++)
    {
      g_autoptr (GArray) tids = list_new_threads (pid, &self->threads, &exists);

      if (tids->len == 0)
        break;
      tried = TRUE;
      self->may_overlap |= scan > 0;
      for (guint i = 0; i < tids->len; i++)
        for (guint j = 0; j < collectors->len; j++)
          {
            int errnum = open_events (self, g_ptr_array_index (collectors, j),
                                      g_array_index (tids, gint32, i), 0, on_exec);

            if (errnum == ESRCH)
              break;
            if (errnum == 0 && !self->enabled)
              tacho_map_set (&self->cpus, tacho_cpu_collector_get_cpu (collectors->pdata[j]), 1);
            if (errnum != 0 && errnum != ENODEV)
              return fail_for_process (error, errnum, pid);
            if (self->events->len > self->max_events)
              return tacho_fail (error, TACHO_ERROR_LIMIT,
                                 "cannot sample pid %d: its threads, on every CPU, are above the "
                                 "limit of %u perf events; record it from its start, or with sudo",
                                 pid, self->max_events);
          }
    }
  if (!exists || (tried && self->events->len == n_before))
    return fail_for_process (error, ESRCH, pid);
  return TRUE;
}

gboolean
tacho_event_set_may_overlap (const TachoEventSet *self)
{
  return self->may_overlap;
}

void
tacho_event_set_expect_overlap (TachoEventSet *self)
{
  self->may_overlap = TRUE;
}

gboolean
tacho_event_set_has_cpu (const TachoEventSet *self, guint cpu)
{
  return tacho_map_get (&self->cpus, cpu) != 0;
}

gboolean
tacho_event_set_add_cpu (TachoEventSet *self, TachoCpuCollector *collector, int cgroup_fd,
                         GError **error)
{
  int errnum;

  for (guint i = self->events->len; i-- > 0;)
    if (g_array_index (self->events, Event, i).collector == collector)
      close_event (self, i);

  errnum =
      open_events (self, collector, cgroup_fd, cgroup_fd < 0 ? 0 : PERF_FLAG_PID_CGROUP, FALSE);
  if (errnum == ENODEV)
    return tacho_fail (error, TACHO_ERROR_NOT_FOUND, "CPU %u is offline",
                       tacho_cpu_collector_get_cpu (collector));
  if (cgroup_fd >= 0 && (errnum == ENOENT || errnum == EBADF || errnum == EINVAL))
    return tacho_fail (error, TACHO_ERROR_UNSUPPORTED,
                       "cannot sample the cgroup: it is gone, or not in a hierarchy with the "
                       "perf_event controller; name its processes with -p");
  return errnum == 0 ||
         tacho_perf_fail (error, errnum, cgroup_fd < 0 ? "the whole machine" : "a cgroup", 0);
}

void
tacho_event_set_enable (TachoEventSet *self, gboolean enable)
{
  /* Twice, for a thread that was inheriting the old state during the first pass. */
  for (guint pass = 0; pass < 2; pass++)
    for (guint i = 0; i < self->events->len; i++)
      {
        const Event *event = &g_array_index (self->events, Event, i);

        if (!(enable && event->on_exec))
          ioctl (event->fd, enable ? PERF_EVENT_IOC_ENABLE : PERF_EVENT_IOC_DISABLE, 0);
      }
  self->enabled = enable;
}

gboolean
tacho_event_set_prune (TachoEventSet *self)
{
  while (self->events->len > 0)
    {
      struct pollfd last = { g_array_index (self->events, Event, self->events->len - 1).fd, 0, 0 };

      if (poll (&last, 1, 0) <= 0)
        return TRUE;
      close_event (self, self->events->len - 1);
    }
  return FALSE;
}

guint64
tacho_event_set_read_total (TachoEventSet *self)
{
  guint64 total = self->closed_total;

  for (guint i = 0; i < self->events->len; i++)
    total += read_counts (&g_array_index (self->events, Event, i)).total;
  return total;
}
