/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "collector/loader/kernel-layout.h"

#include "collector/loader/btf-offsets.h"
#include "collector/system/this-kernel.h"
#include "symbolizer/protocol/processor.h"

#define BTF_PATH "/sys/kernel/btf/vmlinux"

static gboolean
find (TachoBpfTaskLayout *tasks, TachoBpfOffsets *offsets, GError **error)
{
  guint32 inode_in_common = 0;
  const TachoBtfField fields[] = {
    { "task_struct", "group_leader", &tasks->task_leader, 0 },
    { "task_struct", "thread_pid", &tasks->task_pid, 0 },
    { "pid", "level", &tasks->pid_level, 0 },
    { "pid", "numbers", &tasks->pid_numbers, 0 },
    { "pid_namespace", "ns", &tasks->namespace_inode_offset, 0 },
    { "ns_common", "inum", &inode_in_common, 0 },
    { "task_struct", "mm", &offsets->task_mm, 0 },
    { "task_struct", "thread", &offsets->task_thread, 0 },
    { "task_struct", "sas_ss_sp", &offsets->task_altstack_start, 0 },
    { "task_struct", "sas_ss_size", &offsets->task_altstack_size, 0 },
    { "task_struct", "stack", &offsets->task_stack, 0 },
    { "task_struct", "start_time", &offsets->task_start_time, 0 },
    { "task_struct", "clear_child_tid", &offsets->task_tid_addr, 0 },
    { "task_struct", "cred", &offsets->task_cred, 0 },
    { "task_struct", "flags", &offsets->task_flags, 0 },
    { "cred", "euid", &offsets->cred_euid, 0 },
    { "thread_struct", tacho_processor_get_own ()->thread_pointer, &offsets->thread_pointer, 0 },
    { "mm_struct", "start_stack", &offsets->mm_start_stack, 0 },
    { "mm_struct", "start_code", &offsets->mm_start_code, 0 },
    { "mm_struct", "exec_vm", &offsets->mm_exec_vm, 0 },
    { "mm_struct", "saved_auxv", &offsets->mm_saved_auxv, 0 },
    { "mm_struct", "end_code", &offsets->mm_end_code, 0 },
    { "mm_struct", "arg_start", &offsets->mm_arg_start, 0 },
    { "mm_struct", "arg_end", &offsets->mm_arg_end, 0 },
    { "mm_struct", "env_start", &offsets->mm_env_start, 0 },
    { "mm_struct", "env_end", &offsets->mm_env_end, 0 },
    { "vm_area_struct", "vm_end", &offsets->vma_end, 0 },
    { "perf_event", "parent", &offsets->event_parent, 0 },
    { "perf_event", "id", &offsets->event_id, 0 },

    /* Whether a task is dumpable: newer kernels have moved that out of mm_struct. */
    { "mm_struct", "flags", &offsets->mm_flags, TACHO_BTF_OPTIONAL },
    { "task_struct", "exec_state", &offsets->task_exec_state, TACHO_BTF_OPTIONAL },
    { "task_exec_state", "dumpable", &offsets->exec_state_dumpable, TACHO_BTF_OPTIONAL },
  };
  const TachoBtfField dumpable = { "task_exec_state", "dumpable", &offsets->exec_state_dumpable,
                                   0 };

  if (!tacho_btf_find_offsets (BTF_PATH, fields, G_N_ELEMENTS (fields), error))
    return FALSE;
  tasks->namespace_inode_offset += inode_in_common;
  tasks->namespace_inode = tacho_kernel_get_pid_namespace ();
  return offsets->task_exec_state == 0 || offsets->exec_state_dumpable != 0 ||
         tacho_btf_find_offsets (BTF_PATH, &dumpable, 1, error);
}

gboolean
tacho_kernel_layout_get (TachoBpfTaskLayout *tasks, TachoBpfOffsets *offsets, GError **error)
{
  static GMutex lock;
  static TachoBpfSettings known;
  static gboolean is_known;
  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&lock);

  if (!is_known)
    {
      known = (TachoBpfSettings){ 0 };
      is_known = find (&known.tasks, &known.offsets, error);
    }
  *tasks = known.tasks;
  *offsets = known.offsets;
  return is_known;
}

gboolean
tacho_kernel_layout_get_waits (TachoBpfWaitOffsets *offsets, GError **error)
{
  const TachoBtfField fields[] = {
    { "task_struct", "tgid", &offsets->task_tgid, 0 },
    { "task_struct", "__state", &offsets->task_state, 0 },
    { "task_struct", "on_cpu", &offsets->task_on_cpu, 0 },
    { "task_struct", "in_iowait", &offsets->task_iowait_bit, TACHO_BTF_IN_BITS },
    { "task_struct", "comm", &offsets->task_comm, 0 },
    { "task_struct", "cgroups", &offsets->task_cgroups, 0 },
    { "cred", "uid", &offsets->cred_uid, 0 },
    { "css_set", "dfl_cgrp", &offsets->cgroups_default, 0 },
    { "cgroup_subsys_state", "parent", &offsets->cgroup_parent, 0 }, /* a cgroup starts with one */
    { "cgroup", "kn", &offsets->cgroup_node, 0 },
    { "kernfs_node", "id", &offsets->node_id, 0 },
  };
  const TachoBtfField throttling[] = {
    { "task_struct", "se", &offsets->task_entity, 0 },
    { "sched_entity", "cfs_rq", &offsets->entity_queue, 0 },
    { "cfs_rq", "throttle_count", &offsets->queue_throttle_count, 0 },
    { "cfs_rq", "throttled_clock_pelt_time", &offsets->queue_throttled_time, 0 },
  };

  if (!tacho_btf_find_offsets (BTF_PATH, throttling, G_N_ELEMENTS (throttling), NULL))
    offsets->queue_throttle_count = 0;
  return tacho_btf_find_offsets (BTF_PATH, fields, G_N_ELEMENTS (fields), error);
}
