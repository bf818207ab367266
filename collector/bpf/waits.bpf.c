/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The scheduler's hooks. A thread's stack does not change while it waits, so it is copied when the
 * wait ends and its length is known, and only if that wait is sampled.
 *
 * Each hook runs in every task of the machine, and first asks whether it concerns the target. The
 * object is loaded twice, for tacho_end and for the others, since one may run inside the other. */
#include "collector/bpf/waits.h"

#define PF_EXITING 4

char licence[] SEC ("license") = "GPL";

struct
{
  __uint (type, BPF_MAP_TYPE_CGROUP_ARRAY);
  __uint (max_entries, 1);
  __uint (key_size, sizeof (__u32));
  __uint (value_size, sizeof (__u32));
} target_cgroup SEC (".maps");

/* Where the processor guards every return against speculation, a call takes 20 ns. So what runs at
 * each switch loads the fields of the current task itself, and calls few helpers. */
static __always_inline bool
has_user_state (void *current)
{
  return FIELD (void *, current, settings.offsets.task_mm) != NULL;
}

static __always_inline __u32
get_pid (void *current)
{
  return settings.tasks.namespace_inode == 0
             ? FIELD (__u32, current, settings.wait_offsets.task_tgid)
             : get_task_ids () >> 32;
}

/* The kernel's own threads wait nearly always, for nothing that a program could change. */
static __always_inline bool
is_in_target (void *current)
{
  if (settings.has_filter)
    return is_member (get_pid (current));
  if (settings.has_cgroup && bpf_current_task_under_cgroup (&target_cgroup, 0) != 1)
    return false;
  return has_user_state (current) && get_pid (current) != 0;
}

/* As note_runnable. */
static __always_inline void
note_queue (Wait *wait, void *current)
{
  const volatile TachoBpfWaitOffsets *offsets = &settings.wait_offsets;
  void *queue;

  if (offsets->queue_throttle_count == 0)
    return;
  queue = FIELD (void *, current, offsets->task_entity + offsets->entity_queue);
  wait->queue = (__u64) queue;
  wait->was_throttled = FIELD (__u32, queue, offsets->queue_throttle_count) != 0;
  wait->throttled_ns = FIELD (__u64, queue, offsets->queue_throttled_time);
}

static __always_inline Wait *
ensure_wait (__u64 task)
{
  Wait *wait = find_wait (task);

  if (wait != NULL)
    return wait;
  add_wait (task);
  return find_wait (task);
}

/* Runs in the task that leaves the CPU. Its arguments are whether that was preempted, the task, the
 * next one, and the state that it had. */
SEC ("raw_tp/sched_switch")
int
tacho_begin (struct bpf_raw_tracepoint_args *context)
{
  __u64 task = context->args[1];
  __u32 state = (__u8) context->args[0] ? 0 : context->args[3];
  void *current = get_task ();
  Wait *wait;

  if (state & TASK_DEAD)
    bpf_map_delete_elem (&waits, &task);
  else if (is_in_target (current) && (wait = ensure_wait (task)) != NULL)
    {
      wait->is_blocked = state != 0;
      note_queue (wait, current);
      note_run (wait, bpf_ktime_get_ns ());
      wait->start_ns = wait->running_ns;
    }
  return 0;
}

/* Runs in the parent. A new task waits for its first turn on a CPU. */
SEC ("raw_tp/sched_wakeup_new")
int
tacho_greet (struct bpf_raw_tracepoint_args *context)
{
  __u64 task = context->args[0];
  Wait *wait;

  if (is_in_target (get_task ()) && (wait = ensure_wait (task)) != NULL)
    {
      *wait = (Wait){ .start_ns = bpf_ktime_get_ns (), .threshold = wait->threshold };
      note_runnable (wait, task);
    }
  return 0;
}

/* An interrupt works on top of whichever task it finds, which must not get the credit. It has a
 * stack of its own, unless it came from user mode. A page fault looks the same, but one that ends
 * the task is told by that. */
static __always_inline bool
is_in_interrupt (void *context)
{
  __u64 bottom = kernel_word (get_task_addr () + settings.offsets.task_stack);
  const Regs *regs = get_regs ();

  return as_number (context) - bottom > as_number (regs) - bottom ||
         (!IS_IN_SYSTEM_CALL (regs) &&
          !(FIELD (__u32, get_task (), settings.offsets.task_flags) & PF_EXITING)) ||
         bpf_get_current_pid_tgid () == 0;
}

static __always_inline void
identify_waker (TachoWakerRecord *waker)
{
  __u64 leader = kernel_word (get_task_addr () + settings.tasks.task_leader);
  __u64 ids = get_task_ids ();
  __u32 uid = get_uid ();

  *waker = (TachoWakerRecord){ TACHO_WOKEN_BY_TASK, ids >> 32, (__u32) ids };
  if (waker->pid == 0)
    return;
  if (has_user_state (get_task ()) && uid == read_credential (settings.offsets.cred_euid) &&
      !is_undumpable ())
    waker->owner = uid;
  bpf_get_current_comm (waker->thread_name, sizeof waker->thread_name);
  bpf_probe_read_kernel_str (waker->process_name, sizeof waker->process_name,
                             (const void *) (leader + settings.wait_offsets.task_comm));
}

/* Begins the sample of the current task. */
static __always_inline TachoWaitRecord *
sight (Thread *thread, __u64 now_ns)
{
  thread->sighting = (Sighting){ now_ns, get_task_ids (), .has_kernel_frames = true };
  return &thread->sighting.wait;
}

/* Runs in the waker. For a lock, that is its holder letting go. */
SEC ("raw_tp/sched_waking")
int
tacho_wake (struct bpf_raw_tracepoint_args *context)
{
  __u64 task = context->args[0], start_ns, now_ns;
  const TachoBpfWaitControl *control;
  Wait *wait = find_wait (task);
  TachoWaitRecord *record;
  Thread *thread;

  if (wait == NULL || (start_ns = wait->start_ns) == 0 || !wait->is_blocked ||
      (control = find_control ()) == NULL)
    return 0;
  wait->woken_ns = now_ns = bpf_ktime_get_ns ();
  wait->waker.kind = TACHO_WOKEN_UNKNOWN;
  if (wait->was_throttled || wait->throttled_ns != 0 || wait->queue == 0)
    note_runnable (wait, task);
  if (wait->visited_ns != start_ns && !is_sampled (wait, now_ns - start_ns, control->period_ns))
    return 0;
  if (is_in_interrupt (context))
    {
      wait->waker = (TachoWakerRecord){ TACHO_WOKEN_BY_INTERRUPT };
      return 0;
    }
  identify_waker (&wait->waker);
  if (!is_in_target (get_task ()) || (thread = find_thread ()) == NULL)
    return 0;
  record = sight (thread, now_ns);
  describe_wait (record, task, TACHO_WAIT_WAKER);
  record->id = now_ns;
  return go_on (context, plan_sample (thread, 0), 0);
}

/* The visitor has had the stack. That is the better one: when a process exits, its interpreter has
 * freed the frames of the other threads before they wake. */
static __always_inline int
send_last_piece (Thread *thread, __u64 id)
{
  __u32 cpu = bpf_get_smp_processor_id ();
  void *ring = bpf_map_lookup_elem (&rings, &cpu);
  TachoBpfSample *piece = ring != NULL ? bpf_ringbuf_reserve (ring, PIECE_SIZE, 0) : NULL;

  if (piece == NULL)
    {
      count_drop (&thread->sighting.wait);
      return 0;
    }
  thread->sighting.wait.role = TACHO_WAIT_PIECE;
  thread->sighting.wait.id = id;
  write_piece (piece, &thread->sighting);
  bpf_ringbuf_submit (piece, bpf_ringbuf_query (ring, BPF_RB_AVAIL_DATA) >= settings.wakeup_size
                                 ? BPF_RB_FORCE_WAKEUP
                                 : BPF_RB_NO_WAKEUP);
  return 0;
}

/* Runs in the task that has got the CPU. Before Linux 6.15 the loader makes it a kprobe. */
SEC ("raw_tp/sched_exit_tp")
int
tacho_end (void *context)
{
  __u64 task, period_ns, start_ns, woken_ns, now_ns, blocked_ns, runnable_ns, earlier_ns;
  const TachoBpfWaitControl *control;
  TachoWaitRecord *record;
  Thread *thread;
  Wait *wait;

  if (settings.has_filter && settings.tasks.namespace_inode == 0 && !is_in_target (get_task ()))
    return 0;
  task = get_task_addr ();
  if ((wait = find_wait (task)) == NULL || wait->start_ns == 0 ||
      (control = find_control ()) == NULL)
    return 0;
  wait->running_ns = now_ns = bpf_ktime_get_ns ();
  start_ns = __sync_lock_test_and_set (&wait->start_ns, 0);
  if (start_ns == 0 || start_ns > now_ns) /* The visitor has just taken it. */
    start_ns = now_ns;

  /* A task can be woken before it has left the CPU, and then it was never blocked. */
  woken_ns = wait->woken_ns - start_ns <= now_ns - start_ns ? wait->woken_ns : start_ns;
  period_ns = control->period_ns;
  blocked_ns = weigh (wait, woken_ns - start_ns, period_ns);
  runnable_ns = weigh (wait, now_ns - woken_ns, period_ns);
  earlier_ns = wait->visited_ns == start_ns ? wait->earlier_ns : 0;
  if (blocked_ns + runnable_ns + earlier_ns == 0 || !is_in_target (get_task ()) ||
      (thread = find_thread ()) == NULL)
    return 0;
  record = sight (thread, now_ns);
  describe_wait (record, task, TACHO_WAIT_STACK);
  record->id = start_ns;
  record->blocked_ns = blocked_ns;
  record->runnable_ns = runnable_ns;
  record->n_blocked = count_samples (blocked_ns, woken_ns - start_ns, period_ns);
  record->n_runnable = count_samples (runnable_ns, now_ns - woken_ns, period_ns);
  record->earlier_ns = earlier_ns;
  record->lag_ns = now_ns - woken_ns;
  record->is_throttled = is_throttled (wait, now_ns - woken_ns);
  if (wait->woken_ns > (earlier_ns > 0 ? wait->id : start_ns))
    {
      record->waker = wait->waker;
      record->woken_ns = wait->woken_ns;
    }
  if (wait->visited_ns == start_ns &&
      !needs_stack (wait, start_ns, read_identity (control->generation)))
    return send_last_piece (thread, wait->id);
  return go_on (context, plan_sample (thread, 0), 0);
}

SEC ("raw_tp")
int
tacho_write (void *context)
{
  return write_sample (context);
}
