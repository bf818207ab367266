/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "collector/allowance.h"

#define MAX_DEBT_BYTES (4 * 1024 * 1024)
#define BYTES_PER_SAMPLE 256
#define HISTORY_MAX_DEBT_BYTES (256 * 1024)
#define HISTORY_BYTES_PER_SAMPLE 64

void
tacho_allowances_add_sample (TachoAllowances *self, guint32 uid)
{
  gsize *debt_bytes = &self->debts_bytes[uid % TACHO_N_ALLOWANCES];
  gsize earned_bytes = self->is_for_history ? HISTORY_BYTES_PER_SAMPLE : BYTES_PER_SAMPLE;

  *debt_bytes -= MIN (*debt_bytes, earned_bytes);
}

gboolean
tacho_allowances_have_room (const TachoAllowances *self, guint32 uid)
{
  return self->debts_bytes[uid % TACHO_N_ALLOWANCES] <
         (self->is_for_history ? HISTORY_MAX_DEBT_BYTES : MAX_DEBT_BYTES);
}

void
tacho_allowances_spend (TachoAllowances *self, guint32 uid, gsize bytes)
{
  self->debts_bytes[uid % TACHO_N_ALLOWANCES] += bytes;
}
