/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Who a task is, and whether it belongs to the target. A program that runs in every task of the
 * machine asks is_member before anything else. */
#pragma once

#include "collector/bpf/memory.h"
#include "collector/bpf/shared.h"

#define MAX_NAMESPACE_DEPTH 32
#define UPID_SIZE 16 /* struct upid: a number, then its namespace */
#define UPID_NAMESPACE 8

/* A bit for each process id. The objects of one recording share this map. */
struct
{
  __uint (type, BPF_MAP_TYPE_ARRAY);
  __uint (map_flags, BPF_F_MMAPABLE);
  __uint (max_entries, 1);
  __uint (key_size, sizeof (__u32));
  __uint (value_size, sizeof (__u64));
} members SEC (".maps");

/* The number of @task in tacho's pid namespace, or 0 if it has none there. */
static __always_inline __u32
get_tid (const volatile TachoBpfTaskLayout *layout, __u64 task)
{
  __u64 pid = kernel_word (task + layout->task_pid);
  __u64 upid = pid + layout->pid_numbers;
  __u32 depth;

  if (layout->namespace_inode == 0)
    return kernel_u32 (upid);
  depth = kernel_u32 (pid + layout->pid_level);
  for (__u32 level = 1; level <= MAX_NAMESPACE_DEPTH && level <= depth; level++)
    {
      upid += UPID_SIZE;
      if (kernel_u32 (kernel_word (upid + UPID_NAMESPACE) + layout->namespace_inode_offset) ==
          layout->namespace_inode)
        return kernel_u32 (upid);
    }
  return 0;
}

static __always_inline __u32
get_current_pid (const volatile TachoBpfTaskLayout *layout)
{
  if (layout->namespace_inode == 0)
    return bpf_get_current_pid_tgid () >> 32;
  return get_tid (layout, kernel_word (bpf_get_current_task () + layout->task_leader));
}

static __always_inline __u64 *
find_member_word (__u32 pid)
{
  return bpf_map_lookup_elem (&members, &(__u32){ pid / 64 });
}

static __always_inline bool
is_member (__u32 pid)
{
  const __u64 *word = find_member_word (pid);

  return word != NULL && (*word >> pid % 64 & 1) != 0;
}
