/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Goes through the tasks for waits that have not ended, such as one that began before the recording
 * or a deadlock. It takes the time that each has lasted so far, and the first time its stack too.
 * One thread of tacho's runs it, and it may sleep.
 *
 * A struct that is passed to a function here needs a tag, or Linux 6.1 takes it for the context. */
#define VISITS_TASKS

#include "collector/bpf/waits.h"

#include "collector/bpf/fetched.h"
#include "collector/bpf/runtimes/php.h"
#include "collector/bpf/runtimes/python.h"
#include "collector/bpf/runtimes/v8.h"

#define MAX_CGROUP_DEPTH 64
#define MAX_ATTEMPTS 256
#define QUEUED_SIZE 1024 /* about what a record takes in user space, beside its stack */

/* What the program returns. */
#define NEXT_TASK 0
#define SAME_TASK 1 /* the read gives EAGAIN, and the next one comes back to this task */

char licence[] SEC ("license") = "GPL";

/* A record is put together here, since one that was reserved in a ring would hold up all others
 * while a page is read from the disk. The loader sets its size. */
struct
{
  __uint (type, BPF_MAP_TYPE_ARRAY);
  __uint (max_entries, 1);
  __uint (key_size, sizeof (__u32));
  __uint (value_size, sizeof (TachoBpfSample));
} draft SEC (".maps");

typedef struct
{
  void *meta;
  void *task;
} Context;

/* At the stack of the visited task, for the wait that began then. */
__u32 n_attempts;
__u64 attempted_ns;

static __always_inline __u64
find_cgroup (__u64 task)
{
  return kernel_word (kernel_word (task + settings.wait_offsets.task_cgroups) +
                      settings.wait_offsets.cgroups_default);
}

static __always_inline __u64
read_cgroup_id (__u64 cgroup)
{
  return kernel_word (kernel_word (cgroup + settings.wait_offsets.cgroup_node) +
                      settings.wait_offsets.node_id);
}

__noinline __u32
get_pid (__u64 task)
{
  return get_tid (&settings.tasks, kernel_word (task + settings.tasks.task_leader));
}

__noinline int
is_in_target (__u64 task, __u64 cgroup_id)
{
  __u64 cgroup;

  if (settings.has_filter)
    return is_member (get_pid (task));
  if (kernel_word (task + settings.offsets.task_mm) == 0)
    return false;
  if (!settings.has_cgroup)
    return true;
  cgroup = find_cgroup (task);
  for (int i = 0; i < MAX_CGROUP_DEPTH && cgroup != 0; i++)
    {
      if (read_cgroup_id (cgroup) == cgroup_id)
        return true;
      cgroup = kernel_word (cgroup + settings.wait_offsets.cgroup_parent);
    }
  return false;
}

static __always_inline __u32
read_state (__u64 task)
{
  return kernel_u32 (task + settings.wait_offsets.task_state);
}

static __always_inline bool
is_on_cpu (__u64 task)
{
  return (__u8) kernel_u32 (task + settings.wait_offsets.task_on_cpu) != 0;
}

/* For a task that has not been seen to leave a CPU. It may get one meanwhile. */
__noinline int
adopt (__u64 task, __u64 since_ns)
{
  __u64 born_ns = kernel_word (task + settings.offsets.task_start_time);
  __u64 start_ns = born_ns > since_ns ? born_ns : since_ns;
  Wait *wait;

  add_wait (task);
  if ((wait = find_wait (task)) == NULL || wait->start_ns != 0)
    return 0;
  wait->is_blocked = read_state (task) != 0;
  if (!wait->is_blocked)
    note_runnable (wait, task);
  __sync_val_compare_and_swap (&wait->start_ns, 0, start_ns);
  if (is_on_cpu (task))
    __sync_val_compare_and_swap (&wait->start_ns, start_ns, 0);
  return 0;
}

__noinline int
sight (Thread *thread, __u64 task, __u64 role)
{
  if (thread == NULL)
    return 0;
  thread->sighting = (Sighting){ .has_kernel_frames = true };
  describe_wait (&thread->sighting.wait, task, role);
  thread->sighting.ids = (__u64) get_pid (task) << 32 | thread->sighting.wait.tid;
  return 0;
}

static __always_inline void
read_languages (LanguageStack *stack)
{
  if (stack->image.interpreters[TACHO_LANGUAGE_PYTHON].descriptor.id != 0)
    read_python (stack);
  if (stack->image.interpreters[TACHO_LANGUAGE_PHP].descriptor.id != 0)
    read_php (stack);
  if (stack->image.interpreters[TACHO_LANGUAGE_V8].descriptor.id != 0)
    read_v8 (stack);
}

/* Returns whether the sample is planned, or else must be tried again with more memory. */
static __always_inline bool
try_sample (Thread *thread, void *task, __u64 start_ns)
{
  Fetched *memory = get_fetched ();
  LanguageStack *stack;

  if (memory == NULL)
    return false;
  if (n_attempts++ == 0)
    {
      bpf_probe_read_kernel (&visited.regs, sizeof visited.regs,
                             (const void *) bpf_task_pt_regs (task));
      visited.cgroup_id = read_cgroup_id (find_cgroup (visited.task_addr));
      visited.mapping_end = read_mapping_end (task, REG_SP (&visited.regs));
      begin_fetching (memory, kernel_word (visited.task_addr + settings.offsets.task_mm), start_ns);
    }
  if ((stack = plan_sample (thread, 0)) != NULL)
    read_languages (stack);
  if (memory->n_due == 0)
    return true;
  fetch_due (memory, task);
  return n_attempts > MAX_ATTEMPTS;
}

/* Takes the time since @start_ns. Returns false if the task has run meanwhile, and so the stack may
 * be another. */
__noinline int
take_piece (Wait *wait, TachoBpfSample *sample, __u64 start_ns)
{
  const TachoBpfWaitControl *control = find_control ();
  __u64 now_ns = bpf_ktime_get_ns (), woken_ns, end_ns;
  TachoWaitRecord *record;

  if (wait == NULL || sample == NULL || control == NULL)
    return false;
  record = &sample->wait;
  end_ns = control->mode == TACHO_BPF_VISIT_PIECES ? now_ns : start_ns;
  woken_ns = wait->is_blocked && read_state (visited.task_addr) != 0 ? end_ns : wait->woken_ns;
  woken_ns = woken_ns < start_ns ? start_ns : MIN (woken_ns, end_ns);
  if (__sync_val_compare_and_swap (&wait->start_ns, start_ns, end_ns) != start_ns)
    return false;
  if (wait->visited_ns != start_ns)
    {
      wait->id = start_ns;
      wait->earlier_ns = 0;
    }
  sample->time_ns = now_ns;
  record->id = wait->id;
  record->is_unfinished = true;
  record->lag_ns = end_ns - woken_ns;
  record->blocked_ns = weigh (wait, woken_ns - start_ns, settings.period_ns);
  record->runnable_ns = weigh (wait, end_ns - woken_ns, settings.period_ns);
  record->n_blocked = record->blocked_ns / settings.period_ns;
  record->n_runnable = record->runnable_ns / settings.period_ns;
  record->is_throttled =
      is_throttled (wait, end_ns - woken_ns) ||
      (wait->queue != 0 && kernel_u32 (wait->queue + settings.wait_offsets.queue_throttle_count));
  wait->earlier_ns += record->blocked_ns;
  wait->visited_ns = end_ns;
  return true;
}

/* Returns the size of the record in @sample, or 0 if it must be tried again. */
static __always_inline __u64
draft_stack (Thread *thread, void *task, void *ring, TachoBpfSample *sample, __u64 start_ns)
{
  Copier copier = { .thread = thread, .task = task };
  __u32 size;

  if (!try_sample (thread, task, start_ns))
    return 0;
  size = size_record (thread, ring);
  bpf_dynptr_from_mem (sample, settings.record_room, 0, &copier.record);
  fill_record (&copier, NULL, size);
  return size - PAGE_SIZE;
}

static __always_inline int
visit (void *task, Wait *wait, __u64 start_ns, TachoBpfWaitControl *control)
{
  __u32 cpu = bpf_get_smp_processor_id ();
  TachoBpfSample *sample = bpf_map_lookup_elem (&draft, &(__u32){ 0 });
  void *ring = bpf_map_lookup_elem (&rings, &cpu);
  __u64 identity = read_identity (control->generation), size = PIECE_SIZE;
  bool has_stack = needs_stack (wait, start_ns, identity);
  Thread *thread = find_thread ();

  if (sample == NULL || ring == NULL || thread == NULL)
    return NEXT_TASK;
  if (bpf_ringbuf_query (ring, BPF_RB_AVAIL_DATA) > bpf_ringbuf_query (ring, BPF_RB_RING_SIZE) / 2)
    {
      control->budget = 0;
      return SAME_TASK;
    }
  sight (thread, visited.task_addr, has_stack ? TACHO_WAIT_STACK : TACHO_WAIT_PIECE);
  if (!has_stack)
    write_piece (sample, &thread->sighting);
  else if ((size = draft_stack (thread, task, ring, sample, start_ns)) == 0)
    return SAME_TASK;
  BOUND (size);
  if (size > settings.record_room || !take_piece (wait, sample, start_ns))
    return NEXT_TASK;
  if (has_stack)
    {
      wait->identity = identity;
      wait->image_key = sample->language_stack_size == 0 ? sample->image_key : 0;
    }
  control->n_taken++;
  control->budget -= size + QUEUED_SIZE;
  if (bpf_ringbuf_output (ring, sample, size, BPF_RB_NO_WAKEUP) != 0)
    {
      wait->identity = 0;
      count_drop (&sample->wait);
    }
  return NEXT_TASK;
}

SEC ("iter.s/task")
int
tacho_visit (Context *context)
{
  TachoBpfWaitControl *control = find_control ();
  void *task = context->task;
  __u64 task_addr, start_ns;
  Wait *wait;

  if (task == NULL || control == NULL)
    return NEXT_TASK;
  task_addr = as_number (task);
  if (!is_in_target (task_addr, control->cgroup_id) || (read_state (task_addr) & TASK_DEAD))
    {
      if (find_wait (task_addr) != NULL)
        bpf_map_delete_elem (&waits, &task_addr);
      return NEXT_TASK;
    }
  if (is_on_cpu (task_addr))
    return NEXT_TASK;
  if (find_wait (task_addr) == NULL)
    adopt (task_addr, control->since_ns);
  if (control->mode == TACHO_BPF_VISIT_LIST || (wait = find_wait (task_addr)) == NULL ||
      (start_ns = wait->start_ns) == 0 || bpf_ktime_get_ns () - start_ns < control->min_ns)
    return NEXT_TASK;
  if (control->budget <= 0)
    return SAME_TASK;

  /* A task that has run between two attempts is no long waiter. */
  if (visited.task_addr == task_addr && n_attempts > 0 && attempted_ns != start_ns)
    {
      n_attempts = 0;
      return NEXT_TASK;
    }
  if (visited.task_addr != task_addr)
    n_attempts = 0;
  visited.task_addr = task_addr;
  attempted_ns = start_ns;
  if (visit (task, wait, start_ns, control) == SAME_TASK)
    return SAME_TASK;
  n_attempts = 0;
  return NEXT_TASK;
}
