/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The frames of an interpreter for one sample, as they pass from the sampler's first program
 * through that of the language to the one that writes the sample. */
#pragma once

#include "collector/bpf/pointers.h"
#include "collector/bpf/shared.h"

#define BLOCK_SIZE 256 /* so any offset of a layout lies in a block */
#define N_KNOWN_TEXTS 64
#define MAX_PYTHON_STATES 4
#define V8_CHUNK_WORDS 32

/* A member of the struct that was last read as a block. */
#define MEMBER(type, self, offset) FIELD (type, (self)->block, offset)

typedef struct
{
  __u64 object;
  __u32 offset;
  __u32 serial;
} KnownText;

/* Its counters are here and not on the BPF stack, so that the verifier checks each loop once. */
typedef struct LanguageStack
{
  TachoBpfImage image;
  __u64 thread_pointer;
  __u64 interpreter_ip; /* the register in which PHP keeps its instruction */
  __u64 callee;         /* and the one in which V8 passes a function to its code */
  __u64 ip;
  __u64 sp;
  __u64 fp;
  __u64 stack_end; /* of the copy */
  __u64 regs_addr; /* of all registers, in the kernel's memory */
  __u64 thread_key;
  __u64 tid;
  __u64 tid_addr; /* which the kernel clears at the end of the thread */
  __u64 is_leader;
  __u8 block[BLOCK_SIZE + sizeof (__u64)];
  KnownText known[N_KNOWN_TEXTS]; /* those of this sample have its @serial */
  __u32 serial;
  union /* the one being read */
  {
    TachoLanguageFrame frame;
    TachoV8Frame v8_frame;
  };
  __u64 next_frame;
  union
  {
    struct
    {
      __u64 interpreter;
      __u64 state;
      __u64 states[MAX_PYTHON_STATES];
      __u64 cframe;
      __u64 outer_cframe;
      __u64 outer_frame;
      __u64 code_type;
      __u64 text_type;
      __u32 n_states;
      __u32 cframe_start;
      __u32 n_first_steps;
      __u32 is_generator; /* the frame that was read last, up to 3.10 */
    } python;
    __u64 generator; /* PHP's */
    struct
    {
      __u64 words[V8_CHUNK_WORDS]; /* of the stack, from `next_frame` on */
      __u8 links[V8_CHUNK_WORDS];  /* those of them that point further out on it */
      __u32 n_links;
      __u32 n_followed;
      __u64 script; /* the last that was read */
      __u32 script_key;
    } v8;
  };

  /* These two go into the sample as one piece. */
  TachoLanguageHead head;
  TachoLanguageFrame frames[TACHO_MAX_LANGUAGE_FRAMES];
  __u8 heap[TACHO_MAX_LANGUAGE_HEAP + 2 * sizeof (TachoLanguageText) + TACHO_MAX_LINE_TABLE];
} LanguageStack;

typedef struct
{
  LanguageStack *stack;
} LanguageContext;

/* One for each CPU. It is too large for a per-CPU map. */
struct
{
  __uint (type, BPF_MAP_TYPE_ARRAY);
  __uint (key_size, sizeof (__u32));
  __uint (value_size, sizeof (LanguageStack));
} language_stacks SEC (".maps");

/* The program that reads each language's frames, if it is loaded; then TACHO_BPF_STAGE_WRITE. */
struct
{
  __uint (type, BPF_MAP_TYPE_PROG_ARRAY);
  __uint (max_entries, TACHO_BPF_STAGE_WRITE + 1);
  __uint (key_size, sizeof (__u32));
  __uint (value_size, sizeof (__u32));
} stages SEC (".maps");

static __always_inline LanguageStack *
find_language_stack (void)
{
  return bpf_map_lookup_elem (&language_stacks, &(__u32){ get_scratch_index () });
}

/* Hands the sample to the reader of the process's next language from @first on, or else to the
 * program that writes it. @self may be NULL. Returns only once the recording is over. */
static __always_inline int
go_on (void *event, const LanguageStack *self, __u32 first)
{
  for (__u32 language = first; language < TACHO_N_LANGUAGES; language++)
    if (self != NULL && self->image.interpreters[language].descriptor.id != 0)
      bpf_tail_call (event, &stages, language);
  bpf_tail_call (event, &stages, TACHO_BPF_STAGE_WRITE);
  return 0;
}

/* Returns FALSE if the thread has frames of another language already. */
static __always_inline bool
begin_language (LanguageStack *self, __u32 language)
{
  self->head.interpreter_stamps[language] =
      tacho_interpreter_get_stamp (&self->image.interpreters[language]);
  if (self->head.n_frames > 0)
    return false;
  /* A worker's layout may name members beyond what it has read, where another user's would be. */
  __builtin_memset (self->block, 0, sizeof self->block);
  self->serial++;
  self->head.language = language;
  self->head.heap_size = sizeof (TachoLanguageText);
  return true;
}

static __always_inline __u32
get_frames_size (const LanguageStack *self)
{
  return sizeof self->head + self->head.n_frames * sizeof self->frames[0];
}

/* 0 if no reader has run. @self may be NULL. */
static __always_inline __u32
get_language_stack_size (const LanguageStack *self)
{
  return self != NULL && self->head.heap_size != 0 ? get_frames_size (self) + self->head.heap_size
                                                   : 0;
}

/* Each size is checked right before its use: Linux 6.1 forgets the bounds of a spilled copy. */
static __always_inline void
write_language_stack (const LanguageStack *self, struct bpf_dynptr *record, __u32 offset)
{
  __u64 size = get_frames_size (self);

  BOUND (size);
  if (self->head.heap_size == 0 || size > sizeof self->head + sizeof self->frames)
    return;
  bpf_dynptr_write (record, offset, (void *) &self->head, size, 0);
  offset += size;
  size = self->head.heap_size;
  BOUND (size);
  if (size <= TACHO_MAX_LANGUAGE_HEAP)
    bpf_dynptr_write (record, offset, (void *) self->heap, size, 0);
}

static __always_inline bool
read_block (LanguageStack *self, __u64 address, __u8 size)
{
  return may_be_pointer (address) && read_user (self->block, size, address) == 0;
}
