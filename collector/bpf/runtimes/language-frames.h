/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Adds frames and their names to a language stack. Each sample has the bytes of its own names,
 * since an address proves nothing: interpreters free functions and make others in the same place.
 */
#pragma once

#include "collector/bpf/runtimes/language-stack.h"

#define MAX_STEPS (3 * TACHO_MAX_LANGUAGE_FRAMES)

static __always_inline KnownText *
find_known_text (LanguageStack *self, __u64 object)
{
  return &self->known[(object >> 4 ^ object >> 10) % N_KNOWN_TEXTS];
}

/* Where the text of @object is in the heap already, or 0. */
static __always_inline __u32
recall_text (LanguageStack *self, __u64 object)
{
  const KnownText *known = find_known_text (self, object);

  return known->object == object && known->serial == self->serial ? known->offset : 0;
}

/* Copies the bytes of @object, which start at @address, to the heap. @header is a
 * TachoLanguageText. Returns their offset, or 0 if they are not resident or find no room. */
__noinline __u32
add_text (LanguageStack *self, __u64 object, __u64 address, __u64 header)
{
  __u64 offset, size = (__u32) header;

  if (self == NULL)
    return 0;
  offset = self->head.heap_size;
  BOUND (offset);
  BOUND (size);
  if (offset >= TACHO_MAX_LANGUAGE_HEAP || size > TACHO_MAX_LINE_TABLE ||
      offset + sizeof header + size > TACHO_MAX_LANGUAGE_HEAP)
    return 0;

  /* The padding would hold what another user's sample has left there. */
  FIELD (__u64, self->heap, offset + sizeof header + size) = 0;
  FIELD (__u64, self->heap, offset) = header;
  if (read_user (self->heap + offset + sizeof header, size, address) != 0)
    return 0;
  self->head.heap_size = offset + sizeof header + ((size + 7) & ~7ULL);
  *find_known_text (self, object) = (KnownText){ object, offset, self->serial };
  return offset;
}

static __always_inline __u32
add_name (LanguageStack *self, __u64 object, __u64 address, __u64 size, __u64 character_size)
{
  return add_text (self, object, address,
                   MIN (size, TACHO_MAX_LANGUAGE_TEXT) | character_size << 32 |
                       (__u64) (size > TACHO_MAX_LANGUAGE_TEXT) << 48);
}

/* Adds @self->frame. Returns whether there is no room for it and the names of another. */
static __always_inline bool
push_frame (LanguageStack *self)
{
  __u64 count = self->head.n_frames;

  BOUND (count);
  if (count >= TACHO_MAX_LANGUAGE_FRAMES ||
      self->head.heap_size > TACHO_MAX_LANGUAGE_HEAP - 4 * TACHO_MAX_LANGUAGE_TEXT)
    {
      self->head.end = TACHO_LANGUAGE_TOO_DEEP;
      return true;
    }
  self->frames[count] = self->frame;
  self->head.n_frames = count + 1;
  return false;
}

/* Says that C code called the last frame, unless that is known. */
static __always_inline void
mark_entered (LanguageStack *self, __u64 stack_runtime_addr)
{
  __u64 last = (__u64) self->head.n_frames - 1;

  BOUND (last);
  if (last >= TACHO_MAX_LANGUAGE_FRAMES ||
      (self->frames[last].flags & TACHO_LANGUAGE_FRAME_ENTERED))
    return;
  self->frames[last].flags |= TACHO_LANGUAGE_FRAME_ENTERED;
  self->frames[last].stack_runtime_addr = stack_runtime_addr;
}

/* The verifier must see that it is 0 or 1. A newer clang knows so, and would drop the comparison.
 */
static __always_inline long
as_loop_result (int result)
{
  BOUND (result);
  return result != 0;
}

/* Returns 1, which ends a bpf_loop. */
static __always_inline int
end_stack (LanguageStack *self, __u8 end)
{
  self->head.end = end;
  return 1;
}
