/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "daemon/cost.h"

#include <sys/resource.h>
#include <time.h>
#include <unistd.h>

typedef struct
{
  guint64 cpu_us;
  guint64 memory_bytes;
  guint32 workers;
} Cost;

static gint64 start_us;

void
tacho_cost_init (void)
{
  start_us = g_get_monotonic_time ();
}

static char *
read_proc_file (const char *folder, const char *name)
{
  g_autofree char *path = g_build_filename ("/proc", folder, name, NULL);
  char *text = NULL;

  return g_file_get_contents (path, &text, NULL, NULL) ? text : g_strdup ("");
}

/* The proportional size counts shared pages once. Reading it takes the right to trace. */
static guint64
get_memory_bytes (const char *pid)
{
  g_autofree char *rollup = read_proc_file (pid, "smaps_rollup");
  g_autofree char *status = read_proc_file (pid, "status");
  const char *line = strstr (rollup, "\nPss:");

  if (line == NULL)
    line = strstr (status, "\nVmRSS:");
  return line != NULL ? g_ascii_strtoull (strchr (line, ':') + 1, NULL, 10) * 1024 : 0;
}

static void
add_process (Cost *cost, pid_t pid)
{
  g_autofree char *name = g_strdup_printf ("%d", pid);
  struct timespec used;
  clockid_t clock;

  if (clock_getcpuclockid (pid, &clock) == 0 && clock_gettime (clock, &used) == 0)
    cost->cpu_us += (guint64) used.tv_sec * G_USEC_PER_SEC + (guint64) used.tv_nsec / 1000;
  cost->memory_bytes += get_memory_bytes (name);
}

static void
add_live_workers (Cost *cost)
{
  g_autoptr (GDir) threads = g_dir_open ("/proc/self/task", 0, NULL);
  const char *thread;

  while (threads != NULL && (thread = g_dir_read_name (threads)) != NULL)
    {
      g_autofree char *folder = g_build_filename ("self", "task", thread, NULL);
      g_autofree char *children = read_proc_file (folder, "children");
      char *at = children;

      for (pid_t pid; (pid = (pid_t) strtol (at, &at, 10)) > 0; cost->workers++)
        add_process (cost, pid);
    }
}

static void
add_ended_workers (Cost *cost)
{
  struct rusage usage;

  if (getrusage (RUSAGE_CHILDREN, &usage) == 0)
    cost->cpu_us += (guint64) (usage.ru_utime.tv_sec + usage.ru_stime.tv_sec) * G_USEC_PER_SEC +
                    (guint64) (usage.ru_utime.tv_usec + usage.ru_stime.tv_usec);
}

void
tacho_cost_describe (GVariantDict *status)
{
  Cost cost = { 0 };

  add_process (&cost, getpid ());
  add_ended_workers (&cost);
  add_live_workers (&cost);
  g_variant_dict_insert (status, "pid", "u", (guint32) getpid ());
  g_variant_dict_insert (status, "uptime-usec", "t",
                         (guint64) (g_get_monotonic_time () - start_us));
  g_variant_dict_insert (status, "cpus", "u", (guint32) sysconf (_SC_NPROCESSORS_ONLN));
  g_variant_dict_insert (status, "cpu-usec", "t", cost.cpu_us);
  g_variant_dict_insert (status, "memory-bytes", "t", cost.memory_bytes);
  g_variant_dict_insert (status, "workers", "u", cost.workers);
}
