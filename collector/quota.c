/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "collector/quota.h"

/* The part of her share that a user may take at once. The rest comes with the bytes written. */
#define BURST_PART (1.0 / 6)

/* Ordinary stacks take 20 to 30 bytes a sample. Up to this many are never held against a user. */
#define FREE_BYTES_PER_SAMPLE 128

/* What these take in a capture, roughly and in relation to each other. Only the writer knows the
 * true size, after compression, so these costs just divide that size among the users. */
#define SAMPLE_COST 5
#define FRAME_COST 1
#define LOCATION_COST 8

/* An account has all of a user's stacks, and apart from that those that were cut to their leaf. So
 * leaves, which tell where the time went, are still stored when her whole stacks are in debt. */
typedef struct
{
  guint64 cost[TACHO_DEPTH_NONE]; /* since the last charge */
  guint64 n_samples;              /* likewise */
  double debt_bytes[TACHO_DEPTH_NONE];
} Account;

struct TachoQuota
{
  GMutex lock;
  TachoQuotaLimits limits; /* under the lock */

  GHashTable *accounts;  /* by uid */
  guint64 total_cost;    /* since the last charge */
  GArray *stored_stacks; /* of guint8, by id; likewise the next */
  GArray *stored_locations;
};

TachoQuota *
tacho_quota_new (void)
{
  TachoQuota *self = g_new0 (TachoQuota, 1);

  g_mutex_init (&self->lock);
  self->accounts = g_hash_table_new_full (NULL, NULL, NULL, g_free);
  self->stored_stacks = g_array_new (FALSE, TRUE, 1);
  self->stored_locations = g_array_new (FALSE, TRUE, 1);
  return self;
}

void
tacho_quota_free (TachoQuota *self)
{
  g_mutex_clear (&self->lock);
  g_hash_table_unref (self->accounts);
  g_array_unref (self->stored_stacks);
  g_array_unref (self->stored_locations);
  g_free (self);
}

void
tacho_quota_set_limits (TachoQuota *self, TachoQuotaLimits limits)
{
  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&self->lock);

  self->limits = limits;
}

static double
get_max_debt_bytes (TachoQuota *self)
{
  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&self->lock);
  double share_bytes = self->limits.percent / 100.0 * (double) self->limits.max_bytes;

  return self->limits.percent < 100 && (double) self->limits.used_bytes > share_bytes
             ? share_bytes * BURST_PART
             : G_MAXDOUBLE;
}

TachoDepth
tacho_quota_get_depth (TachoQuota *self, guint32 uid)
{
  const Account *account = g_hash_table_lookup (self->accounts, GUINT_TO_POINTER (uid));
  TachoDepth depth = TACHO_DEPTH_WHOLE;

  while (account != NULL && depth < TACHO_DEPTH_NONE && account->debt_bytes[depth] > 0 &&
         account->debt_bytes[depth] > get_max_debt_bytes (self))
    depth++;
  return depth;
}

/* Returns whether @id was not among the @stored before. */
static gboolean
store (GArray *stored, TachoId id)
{
  if (id >= stored->len)
    g_array_set_size (stored, id + 1);
  if (g_array_index (stored, guint8, id))
    return FALSE;
  g_array_index (stored, guint8, id) = TRUE;
  return TRUE;
}

void
tacho_quota_count (TachoQuota *self, guint32 uid, TachoDepth depth, const TachoDict *dict,
                   TachoId stack)
{
  Account *account = g_hash_table_lookup (self->accounts, GUINT_TO_POINTER (uid));
  guint64 cost = 0;

  for (; stack != 0 && store (self->stored_stacks, stack);
       stack = tacho_dict_stack (dict, stack)->caller)
    cost += FRAME_COST + LOCATION_COST * store (self->stored_locations,
                                                tacho_dict_stack (dict, stack)->location);
  self->total_cost += SAMPLE_COST + cost;
  if (account == NULL)
    g_hash_table_insert (self->accounts, GUINT_TO_POINTER (uid), account = g_new0 (Account, 1));
  account->n_samples++;
  account->cost[TACHO_DEPTH_WHOLE] += cost;
  account->cost[TACHO_DEPTH_LEAF] += depth != TACHO_DEPTH_WHOLE ? cost : 0;
}

static TachoQuotaLimits
add_used_bytes (TachoQuota *self, guint64 bytes)
{
  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&self->lock);

  self->limits.used_bytes += bytes;
  return self->limits;
}

void
tacho_quota_charge (TachoQuota *self, guint64 bytes)
{
  TachoQuotaLimits limits = add_used_bytes (self, bytes);
  double allowed_part = limits.percent / 100.0 * (1 - BURST_PART);
  GHashTableIter iter;
  gpointer value;

  for (g_hash_table_iter_init (&iter, self->accounts);
       g_hash_table_iter_next (&iter, NULL, &value);)
    {
      Account *account = value;
      double allowed_bytes =
          MAX (allowed_part * (double) bytes, (double) account->n_samples * FREE_BYTES_PER_SAMPLE);

      for (TachoDepth depth = 0; depth < TACHO_DEPTH_NONE; depth++)
        {
          double part = (double) account->cost[depth] / (double) MAX (self->total_cost, 1);
          double debt = account->debt_bytes[depth] + part * (double) bytes - allowed_bytes;

          /* What has left the history, as by its age, is no longer owed. */
          account->debt_bytes[depth] =
              CLAMP (debt, 0, (1 - allowed_part) * (double) limits.used_bytes);
          account->cost[depth] = 0;
        }
      account->n_samples = 0;
      if (account->debt_bytes[TACHO_DEPTH_WHOLE] == 0)
        g_hash_table_iter_remove (&iter);
    }
  self->total_cost = 0;
}

void
tacho_quota_forget_stacks (TachoQuota *self)
{
  g_array_set_size (self->stored_stacks, 0);
  g_array_set_size (self->stored_locations, 0);
}
