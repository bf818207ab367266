/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "collector/sampling/perf-event.h"
#include "base/error.h"
#include "base/io.h"
#include "collector/sampling/sampler.h"
#include "collector/system/cpus.h"
#include "collector/system/this-kernel.h"

#include <errno.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#define MAX_FREQUENCY 100000 /* the kernel's timer fires at most every 10 us */

const TachoPerfEvent tacho_perf_events[] = {
  { "cpu-clock", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CPU_CLOCK, FALSE },
  { "cycles", PERF_TYPE_HARDWARE, PERF_COUNT_HW_CPU_CYCLES, FALSE },
  { "instructions", PERF_TYPE_HARDWARE, PERF_COUNT_HW_INSTRUCTIONS, FALSE },
  { "cache-misses", PERF_TYPE_HARDWARE, PERF_COUNT_HW_CACHE_MISSES, FALSE },
  { "branch-misses", PERF_TYPE_HARDWARE, PERF_COUNT_HW_BRANCH_MISSES, FALSE },
  { "page-faults", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_PAGE_FAULTS, FALSE },
  { "context-switches", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CONTEXT_SWITCHES, TRUE },
  { NULL, 0, 0, FALSE },
};

int
tacho_perf_open (const struct perf_event_attr *attr, int pid, int cpu, unsigned long flags)
{
  struct perf_event_attr copy = *attr; /* the kernel may write to it */

  return (int) syscall (SYS_perf_event_open, &copy, pid, cpu, -1, flags | PERF_FLAG_FD_CLOEXEC);
}

gboolean
tacho_perf_fail (GError **error, int errnum, const char *what, int max_paranoid)
{
  int paranoid = (int) tacho_read_kernel_setting ("perf_event_paranoid", 2);
  struct rlimit files = { 0 };

  if ((errnum == EACCES || errnum == EPERM) && paranoid > max_paranoid && geteuid () != 0)
    return tacho_fail (error, TACHO_ERROR_PERMISSION,
                       "cannot sample %s: kernel.perf_event_paranoid is %d, and this needs %d or "
                       "less; run with sudo, or start sysprof.service",
                       what, paranoid, max_paranoid);
  if (errnum == EACCES || errnum == EPERM)
    return tacho_fail (error, TACHO_ERROR_PERMISSION,
                       "cannot sample %s: a security policy refuses perf_event_open; in a "
                       "container, add CAP_PERFMON (CAP_SYS_ADMIN on a Debian kernel)",
                       what);
  if (errnum == ENOSYS)
    return tacho_fail (error, TACHO_ERROR_UNSUPPORTED,
                       "cannot sample %s: this kernel or sandbox has no perf events", what);
  if (errnum == EMFILE && getrlimit (RLIMIT_NOFILE, &files) == 0)
    return tacho_fail (error, TACHO_ERROR_LIMIT,
                       "cannot sample %s: each thread needs descriptors on each CPU, and only "
                       "%" G_GUINT64_FORMAT " are allowed; raise 'ulimit -Hn', or use --cgroup",
                       what, (guint64) files.rlim_cur);
  return tacho_fail_errno (error, errnum, "cannot sample %s", what);
}

struct perf_event_attr
tacho_perf_attr_dummy (const TachoPerfPlan *plan)
{
  return (struct perf_event_attr){
    .size = sizeof (struct perf_event_attr),
    .type = PERF_TYPE_SOFTWARE,
    .config = PERF_COUNT_SW_DUMMY,
    .sample_type = PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ID,
    .read_format = plan->has_lost_count ? PERF_FORMAT_LOST : 0,
    .disabled = 1,
    .exclude_kernel = 1,
    .exclude_callchain_kernel = 1,
    .exclude_hv = 1,
    .sample_id_all = 1,
    .use_clockid = 1,
    .clockid = CLOCK_MONOTONIC,
  };
}

struct perf_event_attr
tacho_perf_attr_sampling (const TachoPerfPlan *plan)
{
  struct perf_event_attr attr = tacho_perf_attr_dummy (plan);

  attr.type = plan->event->type;
  attr.config = plan->event->config;
  attr.freq = 1;
  attr.sample_freq = plan->frequency;
  attr.exclude_kernel = attr.exclude_callchain_kernel = attr.exclude_hv = !plan->has_kernel;

  /* Counters cannot leave out the idle task, and some refuse to be asked. */
  attr.exclude_idle = attr.type == PERF_TYPE_SOFTWARE && !plan->has_idle;
  return attr;
}

void
tacho_perf_attr_add_process_records (struct perf_event_attr *attr, const TachoPerfPlan *plan)
{
  attr->mmap = attr->mmap2 = attr->comm = attr->comm_exec = attr->task = 1;
  attr->ksymbol = plan->has_kernel;
  attr->cgroup = plan->has_cgroup_id;
}

void
tacho_perf_attr_add_stacks (struct perf_event_attr *attr, const TachoPerfPlan *plan,
                            gsize stack_limit)
{
  attr->sample_type |= PERF_SAMPLE_PERIOD | PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_REGS_USER |
                       PERF_SAMPLE_STACK_USER | (plan->has_cgroup_id ? PERF_SAMPLE_CGROUP : 0);
  attr->sample_regs_user = tacho_processor_get_own ()->regs_mask;
  attr->sample_stack_user = (guint32) stack_limit;
}

void
tacho_perf_attr_fit_cpu (struct perf_event_attr *attr, guint cpu)
{
  static const char *const pmus[] = { "cpu_core", "cpu_atom", "cpu_lowpower" };

  for (guint i = 0; attr->type == PERF_TYPE_HARDWARE && i < G_N_ELEMENTS (pmus); i++)
    {
      g_autofree char *folder = g_build_filename ("/sys/bus/event_source/devices", pmus[i], NULL);
      g_autofree char *list = g_build_filename (folder, "cpus", NULL);
      g_autoptr (GArray) cpus = tacho_cpus_read (list);

      for (guint j = 0; j < cpus->len; j++)
        if (g_array_index (cpus, guint, j) == cpu)
          attr->config |= (guint64) tacho_read_kernel_number (folder, "type", 0)
                          << PERF_PMU_TYPE_SHIFT;
    }
}

static gboolean
find_event (TachoPerfPlan *plan, const char *name, GError **error)
{
  g_autoptr (GString) known = g_string_new (NULL);

  for (plan->event = tacho_perf_events; plan->event->name != NULL; plan->event++)
    {
      if (name == NULL || g_str_equal (name, plan->event->name))
        return TRUE;
      g_string_append_printf (known, "%s%s", known->len > 0 ? ", " : "", plan->event->name);
    }
  return tacho_fail (error, TACHO_ERROR_USAGE, "unknown event '%s'; choose one of %s", name,
                     known->str);
}

static gboolean
choose_frequency (TachoPerfPlan *plan, guint frequency, GError **error)
{
  gint64 allowed = tacho_read_kernel_setting ("perf_event_max_sample_rate", MAX_FREQUENCY);

  /* The kernel lowers its limit by itself when samples take too long. */
  if (frequency == TACHO_DEFAULT_FREQUENCY)
    frequency = (guint) CLAMP (allowed, 1, frequency);
  plan->frequency = frequency;
  if (frequency < 1 || frequency > MAX_FREQUENCY)
    return tacho_fail (error, TACHO_ERROR_USAGE, "bad frequency %u Hz; choose one from 1 to %u",
                       frequency, (guint) MIN (allowed, MAX_FREQUENCY));
  if (frequency > allowed)
    return tacho_fail (error, TACHO_ERROR_LIMIT,
                       "a frequency of %u Hz is above the kernel's limit of %u; choose a lower "
                       "one, or raise kernel.perf_event_max_sample_rate",
                       frequency, (guint) allowed);
  return TRUE;
}

/* With perf's controller on a version 1 hierarchy, the ids would be of other cgroups. */
static gboolean
perf_is_on_cgroup_v2 (void)
{
  g_autofree char *text = NULL;

  return g_file_get_contents ("/proc/self/cgroup", &text, NULL, NULL) &&
         strstr (text, "perf_event") == NULL;
}

/* Returns 0 or the errno. */
static int
try_plan (const TachoPerfPlan *plan)
{
  struct perf_event_attr attr = tacho_perf_attr_sampling (plan);
  tacho_autofd int fd = -1;

  tacho_perf_attr_add_stacks (&attr, plan, TACHO_MAX_PERF_STACK_LIMIT);
  fd = tacho_perf_open (&attr, 0, -1, 0);
  return fd < 0 ? errno : 0;
}

gboolean
tacho_perf_plan (TachoPerfPlan *plan, const char *event, guint frequency, gboolean user_only,
                 GError **error)
{
  int errnum;

  *plan = (TachoPerfPlan){ .has_kernel = !user_only,
                           .has_cgroup_id = perf_is_on_cgroup_v2 (),
                           .has_lost_count = TRUE };
  if (!find_event (plan, event, error) || !choose_frequency (plan, frequency, error))
    return FALSE;

  while ((errnum = try_plan (plan)) != 0)
    if ((errnum == EACCES || errnum == EPERM) && plan->has_kernel)
      plan->has_kernel = FALSE;
    else if (errnum == EINVAL && plan->has_lost_count)
      plan->has_lost_count = FALSE;
    else if (errnum == EINVAL && plan->has_cgroup_id)
      plan->has_cgroup_id = FALSE;
    else if (errnum == ENOENT || errnum == EOPNOTSUPP || errnum == ENODEV)
      return tacho_fail (error, TACHO_ERROR_UNSUPPORTED,
                         "this machine has no counter for %s, as is usual in a virtual machine; "
                         "leave out --event to sample CPU time",
                         plan->event->name);
    else
      return tacho_perf_fail (error, errnum, "any program", 2);

  if (!plan->event->in_kernel || plan->has_kernel)
    return TRUE;
  if (user_only)
    return tacho_fail (error, TACHO_ERROR_USAGE,
                       "%s happen in the kernel, which this recording leaves out",
                       plan->event->name);
  return tacho_perf_fail (error, EACCES, plan->event->name, 1);
}
