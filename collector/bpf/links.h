/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Finds the stacks that a stack goes on in, as under stacker, corosensei or wasmtime. Whatever
 * switches stacks keeps the old stack pointer in a preserved register or on the new stack, and only
 * its unwind tables say where. So this looks for words that may be such a link. A wrong guess costs
 * a copy and nothing else, since the unwinder goes by the tables. */
#pragma once

#include "collector/bpf/stacks.h"

#define LINK_WINDOW (16 * 1024) /* searched from the stack pointer up, besides the top page */
#define LINK_READS 48           /* of what the words point at, for each range that is searched */
#define LINK_OWN_FAULTS 4
#define LINK_FAULT_COST 8 /* in reads */
#define SAVED_REGS_SIZE (N_PRESERVED_REGS * 8)
#define CHUNK_SIZE (LINK_CHUNK_WORDS * 8ULL)
#define N_SWITCHERS 1024

typedef struct
{
  __u64 tid;
  __u64 link_slot; /* where its own stack last held a link, or 0 */
} Switcher;

/* The threads that were seen on a stack that is not their own, each at its id modulo the size.
 * Only those pay for the search. It goes on once they are back, since runtimes such as Erlang's
 * call C code on the thread's stack. */
struct
{
  __uint (type, BPF_MAP_TYPE_ARRAY);
  __uint (max_entries, N_SWITCHERS);
  __uint (key_size, sizeof (__u32));
  __uint (value_size, sizeof (Switcher));
} switchers SEC (".maps");

typedef struct
{
  Thread *thread;
} LinkContext;

static __always_inline __u64
read_for_link (LinkSearch *search, __u64 address)
{
  __u64 value;

  search->reads_left--;
  if (read_user (&value, sizeof value, address) != 0)
    {
      search->reads_left -= LINK_FAULT_COST;
      return 0;
    }
  return value;
}

/* A link to the thread's own stack is known by its address; the lowest covers the others. A link
 * to any other stack must be a frame pointer, with a return address next to what it points at. */
__noinline int
try_link (Thread *thread, __u64 value, __u64 slot)
{
  LinkSearch *search;
  __u64 number, word;

  if (thread == NULL)
    return 0;
  search = &thread->links;
  if (thread->is_leader ? is_on_main_stack (thread, value) : is_near_thread_pointer (thread, value))
    {
      if (value >= search->own_sp || search->n_own_faults >= LINK_OWN_FAULTS)
        return 0;
      if (read_user (&word, sizeof word, value) == 0)
        search->own_sp = value;
      else
        search->n_own_faults++;
      return 0;
    }
  if (search->reads_left <= 0)
    return 0;
  for (int i = 0; i < MAX_LINKED_STACKS; i++)
    if (value - search->starts[i] < LINK_WINDOW + PAGE_SIZE)
      return 0;
  word = read_for_link (search, value + sizeof word) & ~settings.signature_mask;
  if (!may_be_pointer (word & -8) || !ends_in_call (read_for_link (search, word - sizeof word)))
    return 0;
  number = search->n_found;
  if (number == 1)
    search->first_slot = slot;
  if (number < MAX_LINKED_STACKS)
    {
      search->starts[number] = value;
      search->n_found++;
    }
  return 0;
}

/* In the direction of the search, since the words beyond the link can use up the reads. */
static __always_inline void
try_words (Thread *thread)
{
  __u64 flip = (__s64) thread->links.step >> 63;

  for (__u64 n = 0; n < LINK_CHUNK_WORDS; n++)
    {
      __u64 i = (n ^ flip) % LINK_CHUNK_WORDS;
      __u64 value = thread->links.words[i], slot = thread->links.at + i * sizeof value;

      if (may_be_pointer (value) && slot >= thread->links.low &&
          value - thread->links.low >= thread->links.size)
        try_link (thread, value, slot);
    }
}

static long
search_chunk (__u64 index, void *data)
{
  Thread *thread = ((LinkContext *) data)->thread;
  LinkSearch *search = &thread->links;

  if (read_user (search->words, CHUNK_SIZE, search->at) != 0)
    return 1;
  try_words (thread);
  search->at += search->step;
  return 0;
}

/* Searches @size bytes, in chunks that start at @first and are @step apart. */
__noinline int
search_range (Thread *thread, __u64 first, __u64 size, __u64 step)
{
  LinkContext context = { thread };

  if (thread == NULL)
    return 0;
  thread->links.at = first;
  thread->links.step = step;
  thread->links.reads_left = LINK_READS;
  bpf_loop ((MIN (size, LINK_WINDOW) + CHUNK_SIZE - 1) / CHUNK_SIZE, search_chunk, &context, 0);
  return 0;
}

static long
probe_page (__u64 index, void *data)
{
  LinkSearch *search = &((LinkContext *) data)->thread->links;
  __u64 word;

  if (read_user (&word, sizeof word, search->at) != 0)
    return 1;
  search->at += PAGE_SIZE;
  return 0;
}

/* The kernel lets a sample look up one mapping only. So a further stack is taken to end at the
 * first page that is not resident: a guard, or the unused end of the next stack. */
__noinline __u64
find_resident_end (Thread *thread, __u64 sp, __u64 most)
{
  LinkContext context = { thread };

  if (thread == NULL)
    return 0;
  thread->links.at = (sp | (PAGE_SIZE - 1)) + 1;
  bpf_loop (most / PAGE_SIZE, probe_page, &context, 0);
  return thread->links.at;
}

/* The link is nearly always in the first frames of a stack, but its top may be only a guess.
 * This is inlined because Linux 6.1 allows only eight nested calls. */
static __always_inline void
search_stack (Thread *thread, __u64 sp, __u64 top)
{
  __u64 low = sp & -CHUNK_SIZE, size = top - low;

  thread->links.low = sp;
  thread->links.size = top - sp;
  search_range (thread, top - CHUNK_SIZE, MIN (size, PAGE_SIZE), -CHUNK_SIZE);
  if (size > PAGE_SIZE)
    search_range (thread, low, size - PAGE_SIZE, CHUNK_SIZE);
}

/* Copies and searches the next of the stacks that were found, if there is one. */
__noinline int
follow_link (Thread *thread, __u64 number)
{
  __u64 sp, top, most;

  if (thread == NULL || number >= MAX_LINKED_STACKS || number >= thread->links.n_found)
    return 0;
  sp = thread->links.starts[number];
  most = thread->limit / UNKNOWN_STACK_SHARE & -PAGE_SIZE;
  top = find_resident_end (thread, sp, most);
  if (sp < thread->copies[0].runtime_addr ||
      top > thread->copies[0].runtime_addr + thread->copies[0].size)
    add_copy (thread, sp - RED_ZONE, top, top - sp <= most);
  search_stack (thread, sp, top);
  return 0;
}

/* stacker leaves a page above its stack untouched, and a large frame leaves some inside it. */
static __always_inline void
search_foreign_stack (Thread *thread, __u64 sp, __u64 top)
{
  __u64 resident_end = find_resident_end (thread, sp, top - sp);

  search_stack (thread, sp, MIN (resident_end, (top + PAGE_SIZE - 1) & -PAGE_SIZE));
  if (thread->last.is_certain && resident_end < top)
    search_range (thread, top - CHUNK_SIZE, PAGE_SIZE, -CHUNK_SIZE);
}

/* A runtime calls C from one place of the thread's stack, however deep the C code then goes. */
static __always_inline void
search_own_stack (Thread *thread, Switcher *switcher, __u64 sp, __u64 top)
{
  __u64 slot = switcher->link_slot - SAVED_REGS_SIZE;

  thread->links.low = sp;
  if (slot - sp < top - sp)
    search_range (thread, slot, CHUNK_SIZE, CHUNK_SIZE);
  search_range (thread, sp & -CHUNK_SIZE, top - (sp & -CHUNK_SIZE), CHUNK_SIZE);
  if (thread->links.first_slot - sp < top - sp)
    switcher->link_slot = thread->links.first_slot;
}

/* To be called when the stack that the thread runs on, or that a signal interrupted, is planned.
 * @regs is the address of its struct pt_regs. */
__noinline int
plan_linked_copies (Thread *thread, __u32 tid, __u64 regs)
{
  Switcher *switcher = bpf_map_lookup_elem (&switchers, &(__u32){ tid % N_SWITCHERS });
  __u64 sp, top, own_sp;

  if (thread == NULL || switcher == NULL || thread->is_32_bit || thread->go.m != 0 ||
      (!thread->last.is_foreign && switcher->tid != tid))
    return 0;
  switcher->tid = tid;
  sp = thread->last.sp;
  top = thread->last.top;
  own_sp = thread->last.is_foreign ? ~0ULL : 0;

  __builtin_memset (&thread->links, 0, sizeof thread->links);
  thread->links.starts[0] = sp;
  thread->links.n_found = 1;
  thread->links.own_sp = own_sp;
  thread->links.reads_left = LINK_READS;
  thread->links.step = -1ULL; /* The frame pointer is among the last of them, and the likeliest. */
  bpf_probe_read_kernel (thread->links.words, SAVED_REGS_SIZE,
                         (const void *) (regs + FIRST_PRESERVED_REG * 8));
  try_words (thread);
  if (thread->last.is_foreign)
    search_foreign_stack (thread, sp, top);
  else
    search_own_stack (thread, switcher, sp, top);
  for (int i = 1; i < MAX_LINKED_STACKS; i++)
    follow_link (thread, i);

  if (thread->links.own_sp != own_sp)
    add_copy (thread, thread->links.own_sp - RED_ZONE,
              thread->is_leader ? thread->start_stack + ENTRY_ROOM : thread->thread_pointer, true);
  return 0;
}
