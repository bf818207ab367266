/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Reading words of kernel and user memory from BPF. A read that fails gives 0. */
#pragma once

#include <linux/bpf.h>
#include <stdbool.h>

#include <bpf/bpf_helpers.h>

#define PAGE_SIZE 4096 /* the smallest, so a read within one never spans two of any size */
#define MIN(a, b) ((a) < (b) ? (a) : (b))

/* Keeps the compiler from dropping or rewording the next check of @value, which the verifier needs.
 */
#define BOUND(value) __asm__ volatile("" : "+r"(value))

/* A field of a struct whose type or size the verifier knows. That needs no helper call. */
#define FIELD(type, pointer, offset) (*(type *) ((char *) (pointer) + (offset)))

static __always_inline __u64
kernel_word (__u64 address)
{
  __u64 value;

  bpf_probe_read_kernel (&value, sizeof value, (const void *) address);
  return value;
}

static __always_inline __u32
kernel_u32 (__u64 address)
{
  __u32 value;

  bpf_probe_read_kernel (&value, sizeof value, (const void *) address);
  return value;
}

#ifdef VISITS_TASKS
/* The program reads another task than its own, one at a time, through collector/bpf/fetched.h. */
__u64 find_fetched (__u64 address, __u64 size);
static bool is_memory_due (void);
#define read_user(to, size, address)                                                               \
  bpf_probe_read_kernel (to, size, (const void *) find_fetched (address, size))
#define get_scratch_index() 0
#else
#define is_memory_due() false
#define read_user(to, size, address) bpf_probe_read_user (to, size, (const void *) (address))
#define get_scratch_index() bpf_get_smp_processor_id ()
#endif

static __always_inline __u64
user_word (__u64 address)
{
  __u64 value;

  read_user (&value, sizeof value, address);
  return value;
}

/* The verifier allows no arithmetic on most pointers. */
static __always_inline __u64
as_number (const void *pointer)
{
  return kernel_word ((__u64) &pointer);
}
