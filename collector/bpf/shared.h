/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What the BPF programs and their loader agree on. */
#pragma once

#include "collector/bpf/wait-record.h"
#include "symbolizer/protocol/languages.h"

#define TACHO_BPF_N_COPIES 8
#define TACHO_BPF_N_GAPS 1024
#define TACHO_BPF_MAX_REGS 33 /* the first words of struct pt_regs */
#define TACHO_BPF_MAX_KERNEL_FRAMES 127
#define TACHO_BPF_MAX_NAME 640 /* the kernel's longest symbol, offsets and module name */
#define TACHO_BPF_MAX_PATH 256
#define TACHO_BPF_MAX_ARGUMENTS 4096 /* these two are as in collector/arguments.h */
#define TACHO_BPF_TITLE_ROOM 512
#define TACHO_BPF_STAGE_WRITE TACHO_N_LANGUAGES

#define TACHO_BPF_MAX_PIDS (4 * 1024 * 1024) /* the kernel's PID_MAX_LIMIT */

/* How to find a task's ids. All but the first are offsets in bytes from the start of a struct. */
typedef struct
{
  __u32 namespace_inode; /* of tacho's pid namespace, or 0 for the machine's own */
  __u32 namespace_inode_offset;
  __u32 task_leader;
  __u32 task_pid;
  __u32 pid_level;
  __u32 pid_numbers;
} TachoBpfTaskLayout;

/* Where the running kernel keeps what the sampler reads, in bytes from each struct's start. */
typedef struct
{
  __u32 task_mm;
  __u32 task_thread;
  __u32 task_altstack_start;
  __u32 task_altstack_size;
  __u32 task_stack;
  __u32 task_cred;
  __u32 task_flags;
  __u32 task_start_time;
  __u32 task_tid_addr;
  __u32 cred_euid;
  __u32 thread_pointer;
  __u32 mm_start_stack;
  __u32 mm_start_code;
  __u32 mm_end_code;
  __u32 mm_exec_vm;
  __u32 mm_saved_auxv;
  __u32 mm_arg_start;
  __u32 mm_arg_end;
  __u32 mm_env_start;
  __u32 mm_env_end;
  __u32 vma_end;
  __u32 event_parent;
  __u32 event_id;

  /* Whether a task is dumpable is in one place or the other. Zeroes where it is not looked at. */
  __u32 mm_flags;
  __u32 task_exec_state;
  __u32 exec_state_dumpable;
} TachoBpfOffsets;

/* The same for waits. @queue_throttle_count is 0 in a kernel that cannot throttle a cgroup. */
typedef struct
{
  __u32 task_tgid;
  __u32 task_state;
  __u32 task_on_cpu;
  __u32 task_iowait_bit;
  __u32 task_comm;
  __u32 task_cgroups;
  __u32 cred_uid;
  __u32 cgroups_default;
  __u32 cgroup_parent;
  __u32 cgroup_node;
  __u32 node_id;
  __u32 task_entity;
  __u32 entity_queue;
  __u32 queue_throttle_count;
  __u32 queue_throttled_time;
} TachoBpfWaitOffsets;

typedef struct
{
  __u64 signature_mask; /* as in TachoUserState */
  TachoBpfTaskLayout tasks;
  TachoBpfOffsets offsets;
  TachoBpfWaitOffsets wait_offsets;
  __u32 period_ns;   /* the weights of waits are multiples of it; 0 without waits */
  __u32 record_room; /* the size of the largest record */
  __u32 page_size;
  __u32 has_cgroup;
  __u32 stack_limit;
  __u32 wakeup_size;
  __u32 wakes_for_news;
  __u32 has_kernel;
  __u32 has_filter;
} TachoBpfSettings;

typedef enum
{
  TACHO_BPF_VISIT_LIST,   /* only learns of the tasks that wait */
  TACHO_BPF_VISIT_STACKS, /* also copies their stacks */
  TACHO_BPF_VISIT_PIECES, /* also takes the time that they have waited so far */
} TachoBpfVisitMode;

/* What the programs for waits and their loader change while they run. */
typedef struct
{
  __u64 cgroup_id;
  __u64 period_ns;  /* a shorter wait is sampled by chance */
  __u64 generation; /* a stack that was copied in another is copied again */

  /* For one pass over the tasks. */
  __u64 mode;
  __u64 since_ns; /* from when a task that is not known counts as waiting */
  __u64 min_ns;   /* a wait that has lasted less is passed over */
  __s64 budget;   /* in bytes; the pass rests when it is used up */
  __u64 n_taken;
} TachoBpfWaitControl;

#define TACHO_BPF_RING_LIMIT 2

typedef struct
{
  __u64 runtime_addr;
  __u32 size;      /* 0 if there is no such copy */
  __u32 hit_limit; /* a boolean, or TACHO_BPF_RING_LIMIT if that was the room in the ring */
} TachoBpfCopy;

/* As TachoStackGap. A thread's is at its id modulo TACHO_BPF_N_GAPS. */
typedef struct
{
  __u64 below_runtime_addr;
  __u64 below;
  __u64 above_runtime_addr;
  __u64 above;
} TachoBpfGap;

/* What a process has mapped, as far as the sampler knows. */
typedef struct
{
  TachoLoadedInterpreter interpreters[TACHO_N_LANGUAGES];
  __u32 n_code_pages; /* both as they were at the last search */
  __u32 file_version;
} TachoBpfImage;

typedef struct
{
  TachoDescriptor descriptor;
  __u64 language;
} TachoBpfFile;

static inline __u64
tacho_bpf_mix (__u64 key, __u64 more)
{
  key = (key ^ key >> 29) * 0x9e3779b97f4a7c15ULL + more;
  return key ^ key >> 32;
}

static inline __u64
tacho_bpf_get_program_key (__u64 uid, __u64 euid, __u64 is_undumpable, __u64 code_size)
{
  return tacho_bpf_mix (tacho_bpf_mix (uid << 32 | euid, is_undumpable), code_size);
}

/* The addresses of a process's code and stack are new with each exec, and a fork keeps them. */
static inline __u64
tacho_bpf_get_image_key (__u64 program_key, __u64 start_code, __u64 start_stack)
{
  return tacho_bpf_mix (tacho_bpf_mix (program_key, start_code), start_stack) | 1;
}

/* Not a hash, since a worker chooses the address. */
typedef struct
{
  __u64 program_key;
  __u64 dynamic_elf_addr;
} TachoBpfFileKey;

/* Followed by `kernel_room` bytes that start with the kernel's frames, by the language stack, by
 * the arguments, then by each copy, all padded to 8 bytes. What is left of the record after that is
 * stale. A later piece of a wait ends before `regs`. */
typedef struct TachoBpfSample
{
  __u64 time_ns;
  __u64 weight;
  __u64 cgroup_id;
  __u64 event_id;
  __u32 pid;
  __u32 tid;
  __u32 uid;
  __u16 kernel_room;
  __u8 n_kernel_frames;
  __u8 word_size; /* of the task: 8, 4, or 0 if there are no registers */
  __u32 euid;
  __u8 is_undumpable;
  __u8 has_gap;
  __u16 is_new_program;
  __u64 program_key; /* as in TachoImageKeys */
  __u64 image_key;
  __u64 language_stack_size;
  TachoWaitRecord wait;
  __u64 regs[TACHO_BPF_MAX_REGS];
  TachoBpfCopy copies[TACHO_BPF_N_COPIES];
  __u32 arguments_area_size; /* 0 if they could not be read */
  __u32 arguments_size;
  char exec_path[TACHO_BPF_MAX_PATH]; /* as in TachoSampleRecord */
} TachoBpfSample;
