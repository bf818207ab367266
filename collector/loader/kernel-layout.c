/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "collector/loader/kernel-layout.h"

#include "collector/loader/btf-offsets.h"
#include "collector/system/this-kernel.h"

#define BTF_PATH "/sys/kernel/btf/vmlinux"

static gboolean
find (TachoBpfTaskLayout *tasks, TachoBpfOffsets *offsets, GError **error)
{
  guint32 inode_in_common = 0;
  const TachoBtfField fields[] = {
    { "task_struct", "group_leader", &tasks->task_leader, FALSE },
    { "task_struct", "thread_pid", &tasks->task_pid, FALSE },
    { "pid", "level", &tasks->pid_level, FALSE },
    { "pid", "numbers", &tasks->pid_numbers, FALSE },
    { "pid_namespace", "ns", &tasks->namespace_inode_offset, FALSE },
    { "ns_common", "inum", &inode_in_common, FALSE },
    { "task_struct", "mm", &offsets->task_mm, FALSE },
    { "task_struct", "thread", &offsets->task_thread, FALSE },
    { "task_struct", "sas_ss_sp", &offsets->task_altstack_start, FALSE },
    { "task_struct", "sas_ss_size", &offsets->task_altstack_size, FALSE },
    { "task_struct", "stack", &offsets->task_stack, FALSE },
    { "task_struct", "start_time", &offsets->task_start_time, FALSE },
    { "task_struct", "clear_child_tid", &offsets->task_tid_addr, FALSE },
    { "task_struct", "cred", &offsets->task_cred, FALSE },
    { "cred", "euid", &offsets->cred_euid, FALSE },
    { "thread_struct", "fsbase", &offsets->thread_fsbase, FALSE },
    { "mm_struct", "start_stack", &offsets->mm_start_stack, FALSE },
    { "mm_struct", "start_code", &offsets->mm_start_code, FALSE },
    { "mm_struct", "exec_vm", &offsets->mm_exec_vm, FALSE },
    { "mm_struct", "saved_auxv", &offsets->mm_saved_auxv, FALSE },
    { "mm_struct", "end_code", &offsets->mm_end_code, FALSE },
    { "mm_struct", "env_end", &offsets->mm_env_end, FALSE },
    { "vm_area_struct", "vm_end", &offsets->vma_end, FALSE },
    { "perf_event", "parent", &offsets->event_parent, FALSE },
    { "perf_event", "id", &offsets->event_id, FALSE },

    /* Whether a task is dumpable: newer kernels have moved that out of mm_struct. */
    { "mm_struct", "flags", &offsets->mm_flags, TRUE },
    { "task_struct", "exec_state", &offsets->task_exec_state, TRUE },
    { "task_exec_state", "dumpable", &offsets->exec_state_dumpable, TRUE },
  };
  const TachoBtfField dumpable = { "task_exec_state", "dumpable", &offsets->exec_state_dumpable,
                                   FALSE };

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
