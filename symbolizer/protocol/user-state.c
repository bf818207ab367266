/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "symbolizer/protocol/user-state.h"

#include <string.h>

/* The kernel clears these two registers to tell debuggers so. */
gboolean
tacho_user_state_is_kernel_worker (const TachoUserState *state)
{
  const TachoProcessor *processor = tacho_processor_for_abi (state->abi);
  guint64 both = 1ULL << processor->ip | 1ULL << processor->sp;

  return state->abi != TACHO_ABI_NONE && (state->regs_mask & both) == both &&
         state->regs[processor->ip] == 0 && state->regs[processor->sp] == 0;
}

static gsize
get_chain_size (const TachoUserState *state)
{
  return MIN (state->n_chain, TACHO_MAX_USER_FRAMES + 1) * sizeof (guint64);
}

gsize
tacho_user_state_get_packed_size (const TachoUserState *state)
{
  gsize size = sizeof *state + get_chain_size (state) + state->language_stack_size;

  for (guint i = 0; i < state->n_copies; i++)
    size += state->copies[i].size;
  return size;
}

static const void *
append (guint8 **at, const void *bytes, gsize size)
{
  const guint8 *start = *at;

  if (size > 0)
    *at = mempcpy (*at, bytes, size);
  return start;
}

void
tacho_user_state_pack (TachoUserState *state, guint8 *packed)
{
  TachoUserState head = *state;
  guint8 *at = packed + sizeof head;

  /* The worker has no business knowing this process's addresses. */
  head.chain = NULL;
  head.language_stack = NULL;
  for (guint i = 0; i < TACHO_MAX_STACK_COPIES; i++)
    head.copies[i].bytes = NULL;
  memcpy (packed, &head, sizeof head);

  state->chain = append (&at, state->chain, get_chain_size (state));
  state->n_chain = (guint) (get_chain_size (state) / sizeof (guint64));
  state->language_stack = append (&at, state->language_stack, state->language_stack_size);
  for (TachoStackCopy *copy = state->copies; copy < state->copies + state->n_copies; copy++)
    copy->bytes = append (&at, copy->bytes, copy->size);
}

void
tacho_user_state_unpack (TachoUserState *state, const guint8 *packed)
{
  memcpy (state, packed, sizeof *state);
  state->chain = (const guint64 *) (const void *) (packed + sizeof *state);
  state->n_chain = (guint) (get_chain_size (state) / sizeof (guint64));
  state->language_stack = packed + sizeof *state + get_chain_size (state);
  packed = state->language_stack + state->language_stack_size;
  for (TachoStackCopy *copy = state->copies; copy < state->copies + state->n_copies; copy++)
    {
      copy->bytes = packed;
      packed += copy->size;
    }
}
