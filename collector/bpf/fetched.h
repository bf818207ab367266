/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Pages of the task that the visitor looks at. Only a program's first function can read another
 * task's memory. So a read of a page that is not here fails and makes it due, and the visitor
 * fetches all that is due and starts the sample over. The readers of languages thus serve as they
 * are. */
#pragma once

#include "collector/bpf/memory.h"

#define N_FETCHED_SLOTS 4096
#define N_PROBES 4
#define MAX_DUE 64
#define MAX_FETCHED_PAGES 10 /* of one read */
#define FETCHED_SIZE (4 * 1024 * 1024)
#define LOWEST_ADDRESS 0x10000

typedef struct
{
  __u64 key; /* the address of the first page, plus the number of pages */
  __u32 serial;
  __u32 offset; /* in the bytes; 0 until they are there */
} FetchedSlot;

typedef struct
{
  __u64 mm_addr;
  __u64 begun_ns;
  __u64 bytes_addr;
  __u32 serial; /* of the slots that count */
  __u32 size;
  __u32 n_due;
  __u32 due[MAX_DUE];
  FetchedSlot slots[N_FETCHED_SLOTS];
  __u8 bytes[FETCHED_SIZE + MAX_FETCHED_PAGES * PAGE_SIZE];
} Fetched;

struct
{
  __uint (type, BPF_MAP_TYPE_ARRAY);
  __uint (max_entries, 1);
  __uint (key_size, sizeof (__u32));
  __uint (value_size, sizeof (Fetched));
} fetched SEC (".maps");

typedef struct
{
  Fetched *fetched;
  void *task;
} Fetcher;

static __always_inline Fetched *
get_fetched (void)
{
  return bpf_map_lookup_elem (&fetched, &(__u32){ 0 });
}

static __always_inline bool
is_memory_due (void)
{
  const Fetched *self = get_fetched ();

  return self != NULL && self->n_due > 0;
}

/* Returns where the kernel has a copy of those bytes, or 0. */
__noinline __u64
find_fetched (__u64 address, __u64 size)
{
  __u64 offset = address % PAGE_SIZE, n_pages = (offset + size + PAGE_SIZE - 1) / PAGE_SIZE;
  __u64 key = address - offset + n_pages, n_due;
  Fetched *self = get_fetched ();

  if (self == NULL || address < LOWEST_ADDRESS || n_pages > MAX_FETCHED_PAGES)
    return 0;
  for (__u32 i = 0; i < N_PROBES; i++)
    {
      __u32 index = (tacho_bpf_mix (key, 0) + i) % N_FETCHED_SLOTS;
      FetchedSlot *slot = &self->slots[index];

      if (slot->serial == self->serial && slot->key == key)
        return slot->offset != 0 ? self->bytes_addr + slot->offset + offset : 0;
      if (slot->serial == self->serial)
        continue;
      n_due = self->n_due;
      BOUND (n_due);
      if (n_due >= MAX_DUE)
        return 0;
      *slot = (FetchedSlot){ key, self->serial };
      self->due[n_due] = index;
      self->n_due++;
      return 0;
    }
  return 0;
}

static long
fetch_one (__u64 index, void *data)
{
  const Fetcher *fetcher = data;
  Fetched *self = fetcher->fetched;
  FetchedSlot *slot = &self->slots[self->due[index % MAX_DUE] % N_FETCHED_SLOTS];
  __u64 offset = self->size, size = slot->key % PAGE_SIZE * PAGE_SIZE;

  BOUND (offset);
  BOUND (size);
  if (offset > FETCHED_SIZE || size > MAX_FETCHED_PAGES * PAGE_SIZE ||
      bpf_copy_from_user_task (self->bytes + offset, size, (const void *) (slot->key & -PAGE_SIZE),
                               fetcher->task, 0) != 0)
    return 0;
  slot->offset = offset;
  self->size += size;
  return 0;
}

static __always_inline void
fetch_due (Fetched *self, void *task)
{
  Fetcher fetcher = { self, task };

  bpf_loop (MIN (self->n_due, MAX_DUE), fetch_one, &fetcher, 0);
  self->n_due = 0;
}

/* Pages that were fetched for another thread of the process serve one that has waited since. */
static __always_inline void
begin_fetching (Fetched *self, __u64 mm_addr, __u64 waits_since_ns)
{
  if (self->mm_addr == mm_addr && waits_since_ns <= self->begun_ns && self->size < FETCHED_SIZE / 2)
    return;
  self->mm_addr = mm_addr;
  self->begun_ns = bpf_ktime_get_ns ();
  self->bytes_addr = as_number (self->bytes);
  self->serial++;
  self->size = sizeof (__u64);
}
