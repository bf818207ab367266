/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Runs when a perf event overflows, and writes a sample to this CPU's ring. On the way, the sample
 * passes through the program of its process's language. */
#include "collector/bpf/waits.h"

#include <linux/bpf_perf_event.h>

#define CONTEXT_EVENT 16 /* in the kernel's view of the context, after two other pointers */

#define TOLERATED_PERIODS 2

char licence[] SEC ("license") = "GPL";

/* The event that tacho opened, not the copy that this task may have inherited. */
static __always_inline __u64
get_opened_event (const struct bpf_perf_event_data *context)
{
  __u64 event = kernel_word (as_number (context) + CONTEXT_EVENT);
  __u64 parent = kernel_word (event + settings.offsets.event_parent);

  return parent != 0 ? parent : event;
}

/* The idle task waits on its own stack. Interrupts and softirqs run on the CPU's interrupt stack.
 */
static __always_inline bool
is_idle_task_at_work (__u64 sampled_sp)
{
  __u64 bottom = kernel_word (bpf_get_current_task () + settings.offsets.task_stack);
  __u64 top = as_number ((const void *) bpf_task_pt_regs (bpf_get_current_task_btf ()));

  return bpf_get_current_pid_tgid () == 0 && sampled_sp - bottom > top - bottom;
}

/* A thread that often waits runs in step with the timers that wake it, and so with the sampler's.
 * The hooks know how long it has really run. Its samples are kept near that, so that running and
 * waiting add up. Returns the weight of this one, which may be 0. */
static __always_inline __u64
fit_weight (__u64 weight_ns, __u64 now_ns, bool is_in_kernel)
{
  Wait *wait = find_wait (get_task_addr ());
  __s64 tolerance_ns = (__s64) TOLERATED_PERIODS * settings.period_ns, debt_ns;

  if (wait == NULL)
    return weight_ns;
  if (wait->start_ns != 0) /* The switch to it counts as waiting. */
    return is_in_kernel ? 0 : weight_ns;
  note_run (wait, now_ns);
  debt_ns = wait->run_debt_ns - (__s64) weight_ns;
  if (debt_ns < -tolerance_ns)
    return 0;
  if (debt_ns > tolerance_ns)
    weight_ns += ((__u64) debt_ns / settings.period_ns - 1) * settings.period_ns;
  wait->run_debt_ns -= weight_ns;
  return weight_ns;
}

/* Every stage returns 0, which tells perf not to write a sample of its own. */
SEC ("perf_event")
int
tacho_sample (struct bpf_perf_event_data *context)
{
  __u64 ids = get_task_ids ();
  Thread *thread = find_thread ();

  if (settings.has_filter ? !is_member (ids >> 32)
                          : ids >> 32 == 0 && !is_idle_task_at_work (REG_SP (&context->regs)))
    return 0;
  if (thread == NULL)
    return 0;
  thread->sighting = (Sighting){ bpf_ktime_get_ns (), ids };
  thread->sighting.weight = context->sample_period;
  if (settings.period_ns != 0 && settings.has_kernel &&
      (thread->sighting.weight = fit_weight (thread->sighting.weight, thread->sighting.time_ns,
                                             IS_IN_KERNEL (&context->regs))) == 0)
    return 0;
  thread->sighting.event_id = kernel_word (get_opened_event (context) + settings.offsets.event_id);
  thread->sighting.has_kernel_frames = settings.has_kernel && IS_IN_KERNEL (&context->regs);
  return go_on (context, plan_sample (thread, REG_SP (&context->regs)), 0);
}

SEC ("perf_event")
int
tacho_write (void *context)
{
  return write_sample (context);
}
