/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The kernel has two accounts, and each leaves something out. The events' counts lack setuid
 * programs and the end of every exit. A process's own account lacks its children until it has
 * waited for them. So the larger one counts. */
#include "collector/sampling/coverage.h"
#include "base/clock.h"
#include "base/io.h"

#include <fcntl.h>
#include <math.h>
#include <time.h>
#include <unistd.h>

#define NEGLIGIBLE_PERIODS 4 /* a running thread is always part of the way to its next sample */
#define NEGLIGIBLE_PERCENT 2
#define NEGLIGIBLE_STANDARD_ERRORS 4
#define STAT_CHILDREN_USER_TIME 13 /* among the fields of /proc/PID/stat that follow the name */

typedef struct
{
  int stat_fd; /* stays with this process, and fails once it is gone */
  clockid_t clock;
  guint64 first_ns;
  guint64 last_ns;
} Process;

struct TachoCoverage
{
  GArray *processes;
  gboolean counts_children; /* not for pids, whose older children are no part of the target */
  gboolean is_by_chance;    /* a CPU's timer hits a short run of the target, or misses it */
  guint64 period_ns;
  guint64 accounted_ns;
  guint64 explained_ns; /* by samples, and by what was given as missing */
  guint64 given_at_ns;  /* what was accounted when time was last given as missing */
};

static void
read_process (const TachoCoverage *self, Process *process)
{
  g_auto (GStrv) fields = NULL;
  struct timespec own;
  char text[1024] = "";
  guint64 ticks = 0;

  if (clock_gettime (process->clock, &own) < 0 ||
      tacho_pread_all (process->stat_fd, text, sizeof text - 1, 0) <= 0 ||
      strrchr (text, ')') == NULL)
    return;
  fields = g_strsplit (strrchr (text, ')') + 2, " ", -1);
  if (self->counts_children && g_strv_length (fields) > STAT_CHILDREN_USER_TIME + 1)
    ticks = g_ascii_strtoull (fields[STAT_CHILDREN_USER_TIME], NULL, 10) +
            g_ascii_strtoull (fields[STAT_CHILDREN_USER_TIME + 1], NULL, 10);
  process->last_ns = (guint64) (own.tv_sec * TACHO_NS_PER_SECOND + own.tv_nsec) +
                     ticks * (guint64) (TACHO_NS_PER_SECOND / sysconf (_SC_CLK_TCK));
}

TachoCoverage *
tacho_coverage_new (const TachoTarget *target, const TachoSamplerInfo *info)
{
  TachoCoverage *self = g_new0 (TachoCoverage, 1);

  self->processes = g_array_new (FALSE, FALSE, sizeof (Process));
  self->counts_children = target->kind == TACHO_TARGET_COMMAND;
  self->period_ns = TACHO_NS_PER_SECOND / info->frequency;
  self->is_by_chance = !info->follows_tasks;
  for (guint i = 0; i < target->n_pids; i++)
    {
      g_autofree char *path = g_strdup_printf ("/proc/%d/stat", target->pids[i]);
      Process process = { 0 };

      if (clock_getcpuclockid (target->pids[i], &process.clock) != 0)
        continue;
      process.stat_fd = open (path, O_RDONLY | O_CLOEXEC);
      g_array_append_val (self->processes, process);
    }
  return self;
}

void
tacho_coverage_free (TachoCoverage *self)
{
  for (guint i = 0; i < self->processes->len; i++)
    tacho_close (&g_array_index (self->processes, Process, i).stat_fd);
  g_array_unref (self->processes);
  g_free (self);
}

void
tacho_coverage_start (TachoCoverage *self)
{
  for (guint i = 0; i < self->processes->len; i++)
    {
      Process *process = &g_array_index (self->processes, Process, i);

      read_process (self, process);
      process->first_ns = process->last_ns;
    }
}

void
tacho_coverage_read (TachoCoverage *self, guint64 counted_ns)
{
  guint64 own_ns = 0;

  for (guint i = 0; i < self->processes->len; i++)
    {
      Process *process = &g_array_index (self->processes, Process, i);

      read_process (self, process);
      own_ns += process->last_ns - MIN (process->first_ns, process->last_ns);
    }
  self->accounted_ns = MAX (self->accounted_ns, MAX (own_ns, counted_ns));
}

void
tacho_coverage_add_sample (TachoCoverage *self, guint64 weight_ns)
{
  self->explained_ns += weight_ns;
}

guint64
tacho_coverage_take_missing_ns (TachoCoverage *self)
{
  guint64 missing_ns = self->accounted_ns - MIN (self->explained_ns, self->accounted_ns);
  double periods = (double) (self->accounted_ns - self->given_at_ns) / (double) self->period_ns;
  double negligible = NEGLIGIBLE_PERIODS + periods * NEGLIGIBLE_PERCENT / 100 +
                      (self->is_by_chance ? NEGLIGIBLE_STANDARD_ERRORS * sqrt (periods) : 0);

  if ((double) missing_ns < negligible * (double) self->period_ns)
    return 0;
  self->explained_ns += missing_ns;
  self->given_at_ns = self->accounted_ns;
  return missing_ns;
}
