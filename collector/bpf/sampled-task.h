/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The task that a sample is taken of. That is the current one, except in the visitor, which looks
 * at tasks that wait and may sleep while it reads their memory. */
#pragma once

#include "collector/bpf/pointers.h"
#include "collector/bpf/tasks.h"

#define MM_DUMPABLE_MASK 3
#define DUMPABLE_BY_OWNER 1

const volatile TachoBpfSettings settings;

static long
note_mapping_end (void *task, void *vma, void *data)
{
  *(__u64 *) data = FIELD (__u64, vma, settings.offsets.vma_end);
  return 0;
}

static __always_inline __u64
read_mapping_end (void *task, __u64 sp)
{
  __u64 end = 0;

  bpf_find_vma (task, sp, note_mapping_end, &end, 0);
  return end;
}

#ifdef VISITS_TASKS

/* Linux 6.1 passes no task to a function, so what needs one is fetched beforehand. */
struct
{
  __u64 task_addr;
  __u64 cgroup_id;
  __u64 mapping_end; /* of the stack pointer's */
  Regs regs;
} visited;

/* That search takes a page that is not resident for the end of a stack, but reading makes it so. */
#define FOLLOWS_LINKS false

#define KERNEL_FIELD(type, pointer, offset) ((type) kernel_word ((__u64) (pointer) + (offset)))
#define get_task() ((void *) visited.task_addr)
#define get_task_addr() visited.task_addr
#define get_regs() (&visited.regs)
#define get_uid() read_credential (settings.wait_offsets.cred_uid)
#define get_cgroup_id() visited.cgroup_id
#define find_mapping_end(sp) ((sp) == REG_SP (&visited.regs) ? visited.mapping_end : 0)
#define read_exec_path(path) false
#define copy_stack(to, size, address, task)                                                        \
  bpf_copy_from_user_task (to, size, (const void *) (address), task, 0)
#define get_kernel_frames(context, task, to, size) bpf_get_task_stack (task, to, size, 0)

#else

#define FOLLOWS_LINKS true

#define KERNEL_FIELD FIELD
#define get_task() ((void *) bpf_get_current_task_btf ())
#define get_task_addr() bpf_get_current_task ()
#define get_regs() ((const Regs *) bpf_task_pt_regs (get_task ()))
#define get_uid() ((__u32) bpf_get_current_uid_gid ())
#define get_cgroup_id() bpf_get_current_cgroup_id ()
#define find_mapping_end(sp) read_mapping_end (get_task (), sp)
#define copy_stack(to, size, address, task) read_user (to, size, address)
#define get_kernel_frames(context, task, to, size) bpf_get_stack (context, to, size, 0)

/* The kernel puts the path that exec was given right after the environment. It is wanted only where
 * the task's name has all of its 15 bytes, and so may be cut. Only for a task that has user state.
 */
static __always_inline bool
read_exec_path (char path[TACHO_BPF_MAX_PATH])
{
  char comm[16] = "";
  __u64 mm;
  long size;

  if (bpf_get_current_comm (comm, sizeof comm) != 0 || comm[sizeof comm - 2] == '\0')
    return false;
  mm = kernel_word (bpf_get_current_task () + settings.offsets.task_mm);
  size = bpf_probe_read_user_str (path, TACHO_BPF_MAX_PATH,
                                  (const void *) kernel_word (mm + settings.offsets.mm_env_end));
  return size > 0 && size < TACHO_BPF_MAX_PATH;
}

/* As the process records have them: the pid above the tid. */
__noinline __u64
get_task_ids (void)
{
  if (settings.tasks.namespace_inode == 0)
    return bpf_get_current_pid_tgid ();
  return (__u64) get_current_pid (&settings.tasks) << 32 |
         get_tid (&settings.tasks, bpf_get_current_task ());
}

#endif

static __always_inline __u32
read_credential (__u32 offset)
{
  return kernel_u32 (kernel_word (get_task_addr () + settings.offsets.task_cred) + offset);
}

/* Only for a task that has user state. */
static __always_inline bool
is_undumpable (void)
{
  __u64 task = get_task_addr ();

  if (settings.offsets.task_exec_state != 0)
    return kernel_u32 (kernel_word (task + settings.offsets.task_exec_state) +
                       settings.offsets.exec_state_dumpable) != DUMPABLE_BY_OWNER;
  return settings.offsets.mm_flags != 0 &&
         (kernel_word (kernel_word (task + settings.offsets.task_mm) + settings.offsets.mm_flags) &
          MM_DUMPABLE_MASK) != DUMPABLE_BY_OWNER;
}
