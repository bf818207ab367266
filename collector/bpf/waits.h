/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The wait that each task of the target is in, and what of it is sampled. The scheduler's hooks,
 * the visitor and the sampler share these maps. */
#pragma once

#include "collector/bpf/sample.h"

#define MAX_WAITING_TASKS 131072
#define EXACT_PART 8 /* a wait of this part of a stretched period is always sampled */
#define TASK_DEAD 0x80
#define PIECE_SIZE offsetof (TachoBpfSample, regs)

typedef struct Wait
{
  /* Of the time that is not accounted for yet; 0 while the task runs. Whoever swaps it takes that
   * time, so none is counted twice. */
  __u64 start_ns;
  __u64 woken_ns;
  __s64 debt_ns;   /* short waits that no sample stands for */
  __u32 threshold; /* at which the debt is paid, as a fraction of the period */
  __u8 is_blocked;

  __u64 running_ns;  /* since when, beyond what the next has; 0 if that is not known */
  __s64 run_debt_ns; /* time on the CPU that no sample stands for */

  /* The task's run queue, as it was when the wait began or the task became runnable. */
  __u8 was_throttled;
  __u64 queue;
  __u64 throttled_ns;

  /* What the visitor has taken. It is of this wait only while @visited_ns is @start_ns. */
  __u64 visited_ns;
  __u64 id;
  __u64 earlier_ns;
  __u64 identity;
  __u64 image_key; /* 0 if the stack came with an interpreter's frames */

  TachoWakerRecord waker;
} Wait;

/* By the address of the task. Only the target's are here, so a lookup is a filter too. */
struct
{
  __uint (type, BPF_MAP_TYPE_HASH);
  __uint (map_flags, BPF_F_NO_PREALLOC);
  __uint (max_entries, MAX_WAITING_TASKS);
  __uint (key_size, sizeof (__u64));
  __uint (value_size, sizeof (Wait));
} waits SEC (".maps");

struct
{
  __uint (type, BPF_MAP_TYPE_ARRAY);
  __uint (map_flags, BPF_F_MMAPABLE);
  __uint (max_entries, 1);
  __uint (key_size, sizeof (__u32));
  __uint (value_size, sizeof (TachoBpfWaitControl));
} control SEC (".maps");

static __always_inline TachoBpfWaitControl *
find_control (void)
{
  return bpf_map_lookup_elem (&control, &(__u32){ 0 });
}

static __always_inline Wait *
find_wait (__u64 task)
{
  return bpf_map_lookup_elem (&waits, &task);
}

/* The task counts as running, unless it has an entry already. */
__noinline int
add_wait (__u64 task)
{
  Wait fresh = { .threshold = bpf_get_prandom_u32 () };

  if (bpf_map_update_elem (&waits, &task, &fresh, BPF_NOEXIST) != 0 && find_wait (task) == NULL)
    count_drop (NULL);
  return 0;
}

static __always_inline __u64
scale (__u32 fraction, __u32 whole)
{
  return (__u64) fraction * whole >> 32;
}

static __always_inline bool
is_long (__u64 length_ns, __u64 period_ns)
{
  return length_ns >= settings.period_ns && length_ns >= period_ns / EXACT_PART;
}

static __always_inline bool
is_sampled (const Wait *wait, __u64 length_ns, __u64 period_ns)
{
  return is_long (length_ns, period_ns) ||
         wait->debt_ns + (__s64) length_ns > (__s64) scale (wait->threshold, period_ns);
}

/* A long wait counts with its own length. Of the short ones, a moment is chosen at random in each
 * period of their sum, so that no length is favoured and no rhythm of the program's can be met. */
static __always_inline __u64
weigh (Wait *wait, __u64 length_ns, __u64 period_ns)
{
  __u64 weight_ns = 0;

  if (length_ns == 0)
    return 0;
  if (is_long (length_ns, period_ns))
    {
      length_ns += scale (bpf_get_prandom_u32 (), settings.period_ns);
      return length_ns - length_ns % settings.period_ns;
    }
  wait->debt_ns += length_ns;
  for (int i = 0; i < 2 && is_sampled (wait, 0, period_ns); i++)
    {
      weight_ns += period_ns;
      wait->debt_ns -= period_ns;
      wait->threshold = bpf_get_prandom_u32 ();
    }
  return weight_ns;
}

/* A wait that was chosen by chance is one observation, however long the period is. */
static __always_inline __u32
count_samples (__u64 weight_ns, __u64 length_ns, __u64 period_ns)
{
  return weight_ns / (is_long (length_ns, period_ns) ? settings.period_ns : period_ns);
}

static __always_inline void
note_run (Wait *wait, __u64 now_ns)
{
  if (wait->running_ns != 0)
    wait->run_debt_ns += now_ns - wait->running_ns;
  wait->running_ns = now_ns;
}

static __always_inline void
note_runnable (Wait *wait, __u64 task)
{
  const volatile TachoBpfWaitOffsets *offsets = &settings.wait_offsets;

  if (offsets->queue_throttle_count == 0)
    return;
  wait->queue = kernel_word (task + offsets->task_entity + offsets->entity_queue);
  wait->was_throttled = kernel_u32 (wait->queue + offsets->queue_throttle_count) != 0;
  wait->throttled_ns = kernel_word (wait->queue + offsets->queue_throttled_time);
}

/* The queue adds a time of being throttled to its sum when that time is over. */
static __always_inline bool
is_throttled (const Wait *wait, __u64 runnable_ns)
{
  const volatile TachoBpfWaitOffsets *offsets = &settings.wait_offsets;

  return wait->queue != 0 &&
         (wait->was_throttled ||
          kernel_word (wait->queue + offsets->queue_throttled_time) - wait->throttled_ns >
              runnable_ns / 2);
}

/* Fills in what every record of @task's wait has, but for the weights. */
static __always_inline void
describe_wait (TachoWaitRecord *record, __u64 task, TachoWaitRole role)
{
  __u32 bit = settings.wait_offsets.task_iowait_bit;

  record->role = role;
  record->period_ns = settings.period_ns;
  record->tid = get_tid (&settings.tasks, task);
  record->is_for_io = kernel_u32 (task + bit / 8) >> bit % 8 & 1;
  record->hides_kernel = !settings.has_kernel;
}

static __always_inline bool
has_interpreter (const TachoBpfImage *image)
{
  __u64 any = 0;

  for (int i = 0; image != NULL && i < TACHO_N_LANGUAGES; i++)
    any |= image->interpreters[i].descriptor.id;
  return any != 0;
}

/* A number for the sampled task's cgroups and owner, and for the generation. */
__noinline __u64
read_identity (__u64 generation)
{
  __u64 task = get_task_addr ();
  __u64 cgroups = kernel_word (task + settings.wait_offsets.task_cgroups);
  __u64 credentials = kernel_word (task + settings.offsets.task_cred);

  return tacho_bpf_mix (tacho_bpf_mix (cgroups, credentials), generation << 1 | is_undumpable ());
}

/* A worker learns of an interpreter from the first stack, which therefore lacks its frames. */
static __always_inline bool
needs_stack (const Wait *wait, __u64 start_ns, __u64 identity)
{
  return wait->visited_ns != start_ns || wait->identity != identity ||
         (wait->image_key != 0 &&
          has_interpreter (bpf_map_lookup_elem (&images, &wait->image_key)));
}

/* Fills in the first PIECE_SIZE bytes, as far as a piece uses them. */
static __always_inline void
write_piece (TachoBpfSample *piece, const Sighting *sighting)
{
  piece->time_ns = sighting->time_ns;
  piece->pid = sighting->ids >> 32;
  piece->tid = (__u32) sighting->ids;
  piece->uid = get_uid ();
  piece->wait = sighting->wait;
}
