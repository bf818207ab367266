/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Keeps the set of the target's processes, so that an event on a whole CPU can pass over all
 * others. A process id lasts through an exec, also a setuid one, and is shared by all threads. */
#include "collector/bpf/tasks.h"

char licence[] SEC ("license") = "GPL";

const volatile TachoBpfTaskLayout layout;

/* The kernel calls this in the parent, before the child first runs. Every new process passes here,
 * so a reused id loses its bit in time, and an exit needs no hook. */
SEC ("raw_tp/sched_process_fork")
int
tacho_follow (struct bpf_raw_tracepoint_args *context)
{
  bool inherits = is_member (get_current_pid (&layout));
  __u64 child = context->args[1];
  __u32 pid = get_tid (&layout, child);
  __u64 *word = find_member_word (pid);

  if (word == NULL || pid == 0 || inherits == is_member (pid))
    return 0;
  if (!inherits)
    __sync_fetch_and_and (word, ~(1ULL << pid % 64));
  else if (kernel_word (child + layout.task_leader) == child)
    __sync_fetch_and_or (word, 1ULL << pid % 64);
  return 0;
}

/* For the perf sampler: the kernel writes its usual sample only if this returns 1. */
SEC ("perf_event")
int
tacho_gate (void *context)
{
  return is_member (get_current_pid (&layout));
}
