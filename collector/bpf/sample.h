/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Takes a sample of a task: its registers, the stack in use, and its language's frames. The
 * sampler, the hooks for waits and the visitor each have a copy of this, with scratch space of
 * their own. It needs Linux 5.19. The loader supplies the offsets of kernel fields. */
#pragma once

#include "collector/bpf/links.h"
#include "collector/bpf/runtimes/images.h"

#define KERNEL_ROOM (TACHO_BPF_MAX_KERNEL_FRAMES * sizeof (__u64))
#define FUNCTION_REACH (64 * 1024) /* how far apart two calls in one function may be */
#define SMALL_COPY (16 * 1024)
#define SAVED_REGISTERS_ROOM 1024
#define N_SEEN 1024
#define TASK_IS_KERNEL_THREAD 0x00200000 /* PF_KTHREAD */

struct
{
  __uint (type, BPF_MAP_TYPE_ARRAY_OF_MAPS);
  __uint (key_size, sizeof (__u32));
  __uint (value_size, sizeof (__u32));
} rings SEC (".maps");

struct
{
  __uint (type, BPF_MAP_TYPE_ARRAY);
  __uint (map_flags, BPF_F_MMAPABLE);
  __uint (key_size, sizeof (__u32));
  __uint (value_size, sizeof (__u64));
} drops SEC (".maps");

struct
{
  __uint (type, BPF_MAP_TYPE_ARRAY);
  __uint (map_flags, BPF_F_MMAPABLE);
  __uint (max_entries, TACHO_BPF_N_GAPS);
  __uint (key_size, sizeof (__u32));
  __uint (value_size, sizeof (TachoBpfGap));
} gaps SEC (".maps");

/* Too large for the BPF stack. The kernel runs one such program at a time on a CPU. */
struct
{
  __uint (type, BPF_MAP_TYPE_PERCPU_ARRAY);
  __uint (max_entries, 1);
  __uint (key_size, sizeof (__u32));
  __uint (value_size, sizeof (Thread));
} scratch SEC (".maps");

/* A hash of each process that was sampled lately, at its id modulo the size. */
struct
{
  __uint (type, BPF_MAP_TYPE_ARRAY);
  __uint (max_entries, N_SEEN);
  __uint (key_size, sizeof (__u32));
  __uint (value_size, sizeof (__u64));
} seen SEC (".maps");

typedef struct
{
  struct bpf_dynptr record;
  Thread *thread;
  void *task;
} Copier;

static __always_inline __u32
padded (__u32 size)
{
  return (size + 7) & ~7U;
}

/* Copies up to one page of the stack. A read fails as a whole if any page of it is not resident,
 * and then gives zeroes, so reading by pages loses only the missing ones. The verifier demands room
 * for a whole page, so the record is reserved with one to spare. The progress is kept in
 * thread->copies, which is in a map: on the BPF stack it would make the verifier check each round
 * separately. */
static long
copy_page (__u64 index, void *data)
{
  Copier *copier = data;
  Thread *thread = copier->thread;
  __u64 number = thread->n_copied;
  TachoBpfCopy *copy;
  __u64 size;
  void *to;

  if (number >= TACHO_BPF_N_COPIES || number >= thread->n_planned)
    return 1;
  copy = &thread->copies[number];
  if (copy->size == 0)
    {
      thread->n_copied++;
      thread->offset = padded (thread->offset);
      return 0;
    }
  size = MIN (PAGE_SIZE - copy->runtime_addr % PAGE_SIZE, copy->size);
  to = bpf_dynptr_data (&copier->record, thread->offset, PAGE_SIZE);
  BOUND (size);
  if (to == NULL || size > PAGE_SIZE)
    return 1;
  copy_stack (to, size, copy->runtime_addr, copier->task);
  copy->runtime_addr += size;
  copy->size -= size;
  thread->offset += size;
  return 0;
}

/* Returns the task's word size, or 0 if it has no user state: a kernel thread,
 * a task in the middle of exec or exit, or one whose registers are still being saved. */
__noinline int
plan_stacks (Thread *thread, __u64 sampled_sp)
{
  void *task = get_task ();
  const Regs *regs = get_regs ();
  void *mm = KERNEL_FIELD (void *, task, settings.offsets.task_mm);
  __u64 ids = thread != NULL ? thread->sighting.ids : 0;
  __u64 regs_address = as_number (regs);

  if (thread == NULL)
    return 0;
  __builtin_memset (thread->copies, 0, sizeof thread->copies);
  thread->n_planned = 0;
  if (mm == NULL || KERNEL_FIELD (__u64, mm, settings.offsets.mm_end_code) == 0 ||
      sampled_sp - regs_address - 1 < sizeof *regs)
    return 0;
  if (REG_IP (regs) == 0) /* a worker of io_uring, which its registers show to have no stack */
    return 8;
  thread->start_stack = KERNEL_FIELD (__u64, mm, settings.offsets.mm_start_stack);
  thread->altstack_start = KERNEL_FIELD (__u64, task, settings.offsets.task_altstack_start);
  thread->altstack_size = KERNEL_FIELD (__u64, task, settings.offsets.task_altstack_size);
  thread->thread_pointer =
      KERNEL_FIELD (__u64, task, settings.offsets.task_thread + settings.offsets.thread_pointer);
  thread->tid_addr = KERNEL_FIELD (__u64, task, settings.offsets.task_tid_addr);
  thread->go_g = REG_GO_G (regs);
  thread->limit = settings.stack_limit;
  thread->is_leader = ids >> 32 == (__u32) ids;
  thread->is_32_bit = IS_32_BIT (regs);

  find_go (thread, REG_SP (regs));
  plan_copy (thread, REG_SP (regs));
  plan_outer_copies (thread, REG_SP (regs));
  if (FOLLOWS_LINKS)
    plan_linked_copies (thread, (__u32) ids, regs_address);
  return thread->is_32_bit ? 4 : 8;
}

/* Splits the copy of the stack around the huge frame that a worker has found in it, if that frame
 * is still there. The registers that the frame has saved lie at its top. Returns whether it did. */
__noinline int
leave_out_gap (Thread *thread, __u32 tid)
{
  const TachoBpfGap *gap = bpf_map_lookup_elem (&gaps, &(__u32){ tid % TACHO_BPF_N_GAPS });
  __u64 start, end, top, reach;

  if (thread == NULL || gap == NULL || thread->n_planned != 1)
    return false;
  start = gap->below_runtime_addr + sizeof (__u64);
  end = gap->above_runtime_addr - SAVED_REGISTERS_ROOM;
  reach = thread->copies[0].runtime_addr + thread->copies[0].size;
  top = thread->last.is_certain ? thread->last.top : reach;
  if (start <= thread->copies[0].runtime_addr + RED_ZONE || start >= MIN (end, reach) ||
      end >= top ||
      (user_word (start - sizeof (__u64)) & ~settings.signature_mask) - gap->below +
              FUNCTION_REACH >
          2 * FUNCTION_REACH ||
      (gap->above != 0 && user_word (end + SAVED_REGISTERS_ROOM) != gap->above))
    return false;
  thread->copies[1] = (TachoBpfCopy){ end, MIN (top - end, reach - start),
                                      !thread->last.is_certain || top - end > reach - start };
  thread->copies[0].size = start - thread->copies[0].runtime_addr;
  thread->n_planned = 2;
  return true;
}

/* Returns the size of the copies. If the ring has no room for them, the innermost frames are worth
 * more than a lost sample. */
__noinline __u32
fit_copies (Thread *thread, __u64 room)
{
  __u32 size = 0;

  if (thread == NULL)
    return 0;
  for (int i = 0; i < TACHO_BPF_N_COPIES; i++)
    size += padded (thread->copies[i].size);
  if (size <= room || size <= SMALL_COPY)
    return size;
  thread->copies[0].size = MIN (thread->copies[0].size, SMALL_COPY);
  thread->copies[0].hit_limit = TACHO_BPF_RING_LIMIT;
  __builtin_memset (&thread->copies[1], 0, sizeof thread->copies - sizeof thread->copies[0]);
  return padded (thread->copies[0].size);
}

/* Fills in whose the task is, and which interpreters it has. Returns whether it may have any. */
__noinline int
identify_task (Thread *thread)
{
  void *task = get_task ();
  const Regs *regs = get_regs ();
  void *mm = KERNEL_FIELD (void *, task, settings.offsets.task_mm);
  LanguageStack *stack = find_language_stack ();
  Sighting *sighting;
  __u64 start_code;

  if (thread == NULL)
    return false;
  if (stack != NULL)
    stack->head = (TachoLanguageHead){ .heap_size = 0 };
  sighting = &thread->sighting;
  sighting->uid = get_uid ();
  sighting->euid = read_credential (settings.offsets.cred_euid);
  if (sighting->word_size == 0 || mm == NULL)
    return false;
  sighting->is_undumpable = is_undumpable ();
  if (REG_IP (regs) == 0)
    return false;
  start_code = KERNEL_FIELD (__u64, mm, settings.offsets.mm_start_code);
  sighting->program_key = tacho_bpf_get_program_key (
      sighting->uid, sighting->euid, sighting->is_undumpable,
      KERNEL_FIELD (__u64, mm, settings.offsets.mm_end_code) - start_code);
  sighting->image_key =
      tacho_bpf_get_image_key (sighting->program_key, start_code, thread->start_stack);
  sighting->n_code_pages =
      KERNEL_FIELD (__u64, mm, settings.offsets.mm_exec_vm) * (settings.page_size / PAGE_SIZE);
  if (stack == NULL || sighting->word_size != 8)
    return false;
  stack->thread_pointer = thread->thread_pointer;
  stack->interpreter_ip = REG_PHP_IP (regs);
  stack->thread_key =
      tacho_bpf_mix (KERNEL_FIELD (__u64, task, settings.offsets.task_start_time), sighting->ids);
  stack->tid_addr = thread->tid_addr;
  stack->is_leader = thread->is_leader;
  stack->tid = (__u32) sighting->ids;
  stack->regs_addr = as_number (regs);
  stack->callee = REG_V8_CALLEE (regs);
  stack->ip = REG_IP (regs);
  stack->sp = REG_SP (regs);
  stack->fp = REG_FP (regs);
  stack->stack_end = thread->copies[0].runtime_addr + thread->copies[0].size;
  sighting->is_new_program =
      find_image (sighting->program_key, sighting->image_key, sighting->n_code_pages,
                  as_number (mm) + settings.offsets.mm_saved_auxv);
  return true;
}

/* A server's title changes with each request, so it is copied with each sample. A kernel thread
 * may have borrowed the memory of a process, as for vhost, and has no part in its arguments. */
__noinline int
plan_arguments (Thread *thread)
{
  void *task = get_task ();
  void *mm = KERNEL_FIELD (void *, task, settings.offsets.task_mm);
  __u64 start, end, reach;

  if (thread == NULL)
    return 0;
  thread->arguments_size = 0;
  if (thread->sighting.word_size == 0 || mm == NULL ||
      (KERNEL_FIELD (__u32, task, settings.offsets.task_flags) & TASK_IS_KERNEL_THREAD))
    return 0;
  start = KERNEL_FIELD (__u64, mm, settings.offsets.mm_arg_start);
  reach = end = KERNEL_FIELD (__u64, mm, settings.offsets.mm_arg_end);
  if (end <= start || (end - start) >> 32 != 0)
    return 0;
  if (KERNEL_FIELD (__u64, mm, settings.offsets.mm_env_start) == end)
    reach +=
        MIN (KERNEL_FIELD (__u64, mm, settings.offsets.mm_env_end) - end, TACHO_BPF_TITLE_ROOM);
  thread->arguments_runtime_addr = start;
  thread->arguments_area_size = end - start;
  thread->arguments_size = MIN (reach - start, TACHO_BPF_MAX_ARGUMENTS);
  return 0;
}

/* Of arguments that are too long, it copies both ends. Returns whether they could be read. */
static __always_inline bool
copy_arguments (Copier *copier, __u32 offset)
{
  const __u32 half = TACHO_BPF_MAX_ARGUMENTS / 2;
  const Thread *thread = copier->thread;
  char *to = bpf_dynptr_data (&copier->record, offset, TACHO_BPF_MAX_ARGUMENTS);
  __u64 start = thread->arguments_runtime_addr, size = thread->arguments_size;

  BOUND (size);
  if (to == NULL || size > TACHO_BPF_MAX_ARGUMENTS || size == 0 ||
      copy_stack (to, size, start, copier->task) != 0)
    return false;
  return thread->arguments_area_size <= TACHO_BPF_MAX_ARGUMENTS ||
         copy_stack (to + half, half, start + thread->arguments_area_size - half, copier->task) ==
             0;
}

/* Whether the process is new, or has another cgroup or more code than at its last sample. */
static __always_inline bool
is_news (const Sighting *sighting)
{
  __u32 pid = sighting->ids >> 32;
  __u64 *last = bpf_map_lookup_elem (&seen, &(__u32){ pid % N_SEEN });
  __u64 key = tacho_bpf_mix (tacho_bpf_mix (sighting->image_key, get_cgroup_id ()),
                             sighting->n_code_pages << 32 | pid);

  if (last == NULL || *last == key)
    return false;
  *last = key;
  return true;
}

static __always_inline bool
should_wake (const Sighting *sighting, void *ring)
{
  return (settings.wakes_for_news && is_news (sighting)) || sighting->is_new_program ||
         bpf_ringbuf_query (ring, BPF_RB_AVAIL_DATA) >= settings.wakeup_size;
}

/* A wait is lost with all its periods, and a waker with none. @wait may be NULL. */
static __always_inline void
count_drop (const TachoWaitRecord *wait)
{
  __u64 *count = bpf_map_lookup_elem (&drops, &(__u32){ bpf_get_smp_processor_id () });
  bool is_wait = settings.period_ns != 0 && wait != NULL && wait->role != TACHO_WAIT_NONE;

  if (count != NULL)
    __sync_fetch_and_add (
        count, is_wait ? (wait->blocked_ns + wait->runnable_ns) / settings.period_ns : 1);
}

static __always_inline void
write_sighting (TachoBpfSample *sample, const Thread *thread)
{
  const Sighting *sighting = &thread->sighting;

  sample->time_ns = sighting->time_ns;
  sample->weight = sighting->weight;
  sample->event_id = sighting->event_id;
  sample->wait = sighting->wait;
  sample->cgroup_id = get_cgroup_id ();
  sample->pid = sighting->ids >> 32;
  sample->tid = (__u32) sighting->ids;
  sample->uid = sighting->uid;
  sample->euid = sighting->euid;
  sample->program_key = sighting->program_key;
  sample->image_key = sighting->image_key;
  sample->is_new_program = sighting->is_new_program;
  sample->word_size = sighting->word_size;
  sample->has_gap = sighting->has_gap && thread->copies[1].size != 0;
  sample->is_undumpable = sighting->is_undumpable;
  if (sighting->word_size == 0 || !read_exec_path (sample->exec_path))
    sample->exec_path[0] = '\0';
  bpf_probe_read_kernel (sample->regs, MIN (sizeof sample->regs, sizeof (Regs)), get_regs ());
  __builtin_memcpy (sample->copies, thread->copies, sizeof sample->copies);
}

static __always_inline Thread *
find_thread (void)
{
  return bpf_map_lookup_elem (&scratch, &(__u32){ 0 });
}

/* The first stage, for a @thread whose sighting has its time and ids. @sampled_sp is where an
 * interrupt found the stack pointer, or 0. Returns what the readers of languages go on with. */
static __always_inline LanguageStack *
plan_sample (Thread *thread, __u64 sampled_sp)
{
  thread->sighting.word_size = plan_stacks (thread, sampled_sp);
  thread->sighting.has_gap = leave_out_gap (thread, (__u32) thread->sighting.ids);
  plan_arguments (thread);
  return identify_task (thread) ? find_language_stack () : NULL;
}

static __always_inline __u32
get_kernel_room (const Thread *thread)
{
  return thread->sighting.has_kernel_frames ? KERNEL_ROOM : 0;
}

/* Returns the size of the record, as far as @ring has room for it. */
static __always_inline __u32
size_record (Thread *thread, void *ring)
{
  __u32 other_size =
      get_language_stack_size (find_language_stack ()) + padded (thread->arguments_size);
  __s64 room = bpf_ringbuf_query (ring, BPF_RB_RING_SIZE) * 7 / 8 -
               bpf_ringbuf_query (ring, BPF_RB_AVAIL_DATA) - other_size;

  thread->n_copied = 0;
  thread->offset = sizeof (TachoBpfSample) + get_kernel_room (thread) + other_size;
  return thread->offset + fit_copies (thread, room > 0 ? room : 0) + PAGE_SIZE;
}

/* Returns the head of the record, or NULL if that has no room. */
static __always_inline TachoBpfSample *
fill_record (Copier *copier, void *context, __u32 size)
{
  TachoBpfSample *sample = bpf_dynptr_data (&copier->record, 0, sizeof *sample);
  const LanguageStack *language_stack = find_language_stack ();
  __u32 kernel_room = get_kernel_room (copier->thread);
  void *frames;
  long frames_size = 0;

  if (sample == NULL)
    return NULL;
  write_sighting (sample, copier->thread);
  sample->kernel_room = kernel_room;
  sample->language_stack_size = get_language_stack_size (language_stack);
  if (kernel_room != 0 &&
      (frames = bpf_dynptr_data (&copier->record, sizeof *sample, KERNEL_ROOM)) != NULL)
    frames_size = get_kernel_frames (context, copier->task, frames, KERNEL_ROOM);
  sample->n_kernel_frames = frames_size > 0 ? (__u64) frames_size / sizeof (__u64) : 0;
  if (language_stack != NULL)
    write_language_stack (language_stack, &copier->record, sizeof *sample + kernel_room);
  bpf_loop (size / PAGE_SIZE + 3 * TACHO_BPF_N_COPIES, copy_page, copier, 0);
  sample->arguments_size = copier->thread->arguments_size;
  sample->arguments_area_size =
      copy_arguments (copier, sizeof *sample + kernel_room + sample->language_stack_size)
          ? copier->thread->arguments_area_size
          : 0;
  return sample;
}

/* The last stage of a sample of the current task. */
static __always_inline int
write_sample (void *context)
{
  __u32 cpu = bpf_get_smp_processor_id ();
  void *ring = bpf_map_lookup_elem (&rings, &cpu);
  Thread *thread = find_thread ();
  Copier copier = { .thread = thread };
  __u32 size;

  if (ring == NULL || thread == NULL)
    return 0;
  size = size_record (thread, ring);
  if (bpf_ringbuf_reserve_dynptr (ring, size, 0, &copier.record) != 0 ||
      fill_record (&copier, context, size) == NULL)
    {
      bpf_ringbuf_discard_dynptr (&copier.record, BPF_RB_NO_WAKEUP);
      count_drop (&thread->sighting.wait);
      return 0;
    }
  bpf_ringbuf_submit_dynptr (&copier.record, should_wake (&thread->sighting, ring)
                                                 ? BPF_RB_FORCE_WAKEUP
                                                 : BPF_RB_NO_WAKEUP);
  return 0;
}
