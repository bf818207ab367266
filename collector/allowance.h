/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Bounds the room that one user's command lines and ancestors take in a capture. Either can be new
 * at every sample, and would then take many times the room of the stacks. So each sample earns its
 * user a few bytes, and what is not stored yet must be paid for. */
#pragma once

#include <glib.h>

/* What an entry takes beside its text. */
#define TACHO_ENTRY_BYTES 16

#define TACHO_N_ALLOWANCES 1021 /* users share one if their uids are equal modulo this */

/* It starts zeroed, but for the first member. */
typedef struct
{
  gboolean is_for_history;
  gsize debts_bytes[TACHO_N_ALLOWANCES];
} TachoAllowances;

void tacho_allowances_add_sample (TachoAllowances *self, guint32 uid);
gboolean tacho_allowances_have_room (const TachoAllowances *self, guint32 uid);
void tacho_allowances_spend (TachoAllowances *self, guint32 uid, gsize bytes);
