/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "import/perf-deferred.h"

/* One stay of a thread in the kernel. All its samples have the same user chain. The thread's entry
 * and each of those samples hold a reference. */
typedef struct
{
  TachoPerfJoiner *joiner;
  guint64 cookie;
  gboolean is_over; /* the chain has come, or never will */
  guint64 *chain;
  guint n_chain;
  GQueue set_aside; /* of Held */
} Stay;

/* A record that waits, with the bytes that it points to. */
typedef struct
{
  TachoPerfItem item;
  Stay *stay; /* NULL unless it is a sample with a deferred chain */
  gsize size;
  guint64 bytes[];
} Held;

struct TachoPerfJoiner
{
  TachoPerfDeliver deliver;
  gpointer data;
  GHashTable *stays; /* the latest of each thread, by tid */
  GQueue waiting;    /* of Held */
  gsize waiting_size;
  gsize other_size; /* of the stays, and of what they have set aside */
};

static void
clear_stay (gpointer data)
{
  Stay *stay = data;

  stay->joiner->other_size -= sizeof *stay + stay->n_chain * sizeof (guint64);
  g_free (stay->chain);
}

/* Lets the samples of @stay go on, with what chain it has. */
static void
end_stay (Stay *stay)
{
  TachoPerfJoiner *self = stay->joiner;
  Held *held;

  stay->is_over = TRUE;
  while ((held = g_queue_pop_head (&stay->set_aside)) != NULL)
    {
      self->other_size -= held->size;
      self->waiting_size += held->size;
      g_queue_push_tail (&self->waiting, held);
    }
}

static void
forget_stay (gpointer stay)
{
  end_stay (stay);
  g_rc_box_release_full (stay, clear_stay);
}

static void
free_held (gpointer data)
{
  Held *held = data;

  if (held->stay != NULL)
    g_rc_box_release_full (held->stay, clear_stay);
  g_free (held);
}

TachoPerfJoiner *
tacho_perf_joiner_new (TachoPerfDeliver deliver, gpointer data)
{
  TachoPerfJoiner *self = g_new (TachoPerfJoiner, 1);

  *self = (TachoPerfJoiner){
    .deliver = deliver,
    .data = data,
    .stays = g_hash_table_new_full (NULL, NULL, NULL, forget_stay),
  };
  return self;
}

void
tacho_perf_joiner_free (TachoPerfJoiner *self)
{
  g_hash_table_unref (self->stays);
  g_queue_clear_full (&self->waiting, free_held);
  g_free (self);
}

/* A stay is kept after its chain has come, since a sample on the way out of the kernel can still
 * state its cookie. A new cookie ends it: if the chain has not come by then, it was lost. */
static Stay *
get_stay (TachoPerfJoiner *self, const TachoPerfItem *item)
{
  gpointer tid = GINT_TO_POINTER (item->record.tid);
  Stay *stay = g_hash_table_lookup (self->stays, tid);

  if (stay != NULL && stay->cookie == item->cookie)
    return stay;
  if (self->other_size > 2 * TACHO_PERF_MAX_WAITING_SIZE)
    g_hash_table_remove_all (self->stays);
  stay = g_rc_box_new0 (Stay);
  *stay = (Stay){ .joiner = self, .cookie = item->cookie };
  self->other_size += sizeof *stay;
  g_hash_table_insert (self->stays, tid, stay);
  return stay;
}

static void
take_chain (TachoPerfJoiner *self, const TachoPerfItem *item)
{
  const TachoUserState *user = &item->record.sample.user;
  Stay *stay = get_stay (self, item);

  if (stay->is_over)
    return;
  stay->chain = g_memdup2 (user->chain, user->n_chain * sizeof (guint64));
  stay->n_chain = user->n_chain;
  self->other_size += user->n_chain * sizeof (guint64);
  end_stay (stay);
}

/* The one string of a record, or NULL. */
static const char **
find_text (TachoRecord *record)
{
  switch (record->type)
    {
    case TACHO_RECORD_MMAP:
      return &record->mmap.path;
    case TACHO_RECORD_COMM:
      return &record->comm.name;
    case TACHO_RECORD_KSYMBOL:
      return &record->ksymbol.name;
    default:
      return NULL;
    }
}

static const void *
append (guint8 **end, const void *bytes, gsize size)
{
  *end += size;
  return size > 0 ? memcpy (*end - size, bytes, size) : NULL;
}

static Held *
hold (TachoPerfItem *item)
{
  TachoSampleRecord *sample = &item->record.sample;
  const char **text = find_text (&item->record);
  gsize kernel_size = 0, user_size = 0, stack_size = 0, text_size = text ? strlen (*text) + 1 : 0;
  gsize size;
  guint8 *end;
  Held *held;

  if (item->record.type == TACHO_RECORD_SAMPLE)
    {
      kernel_size = sample->n_kernel_chain * sizeof (guint64);
      user_size = sample->user.n_chain * sizeof (guint64);
      stack_size = sample->user.copies[0].size;
    }
  size = sizeof *held + kernel_size + user_size + stack_size + text_size;
  held = g_malloc (size);
  end = (guint8 *) held->bytes;
  if (text != NULL)
    *text = append (&end, *text, text_size);
  else if (item->record.type == TACHO_RECORD_SAMPLE)
    {
      sample->kernel_chain = append (&end, sample->kernel_chain, kernel_size);
      sample->user.chain = append (&end, sample->user.chain, user_size);
      sample->user.copies[0].bytes = append (&end, sample->user.copies[0].bytes, stack_size);
    }
  *held = (Held){ .item = *item, .size = size };
  return held;
}

static void
deliver (TachoPerfJoiner *self, Held *held)
{
  TachoUserState *user = &held->item.record.sample.user;

  if (held->stay != NULL && held->stay->n_chain > 0)
    {
      user->chain = held->stay->chain;
      user->n_chain = held->stay->n_chain;
    }
  else if (held->stay != NULL)
    user->chain_is_cut = TRUE;
  self->deliver (self->data, &held->item);
  free_held (held);
}

static void
deliver_ready (TachoPerfJoiner *self)
{
  Held *held;

  while ((held = g_queue_peek_head (&self->waiting)) != NULL)
    {
      gboolean is_ready = held->stay == NULL || held->stay->is_over;

      if (!is_ready && self->waiting_size <= TACHO_PERF_MAX_WAITING_SIZE)
        return;
      g_queue_pop_head (&self->waiting);
      self->waiting_size -= held->size;
      if (is_ready || self->other_size > TACHO_PERF_MAX_WAITING_SIZE)
        deliver (self, held);
      else
        {
          self->other_size += held->size;
          g_queue_push_tail (&held->stay->set_aside, held);
        }
    }
}

void
tacho_perf_joiner_add (TachoPerfJoiner *self, TachoPerfItem *item)
{
  const TachoRecord *record = &item->record;

  /* After an exec, the chain would be that of another program. */
  if (record->type == TACHO_RECORD_EXIT || (record->type == TACHO_RECORD_COMM && record->comm.exec))
    g_hash_table_remove (self->stays, GINT_TO_POINTER (record->tid));

  if (item->is_user_chain)
    take_chain (self, item);
  else if (item->cookie == 0 && g_queue_is_empty (&self->waiting))
    self->deliver (self->data, item);
  else
    {
      Held *held = hold (item);

      if (item->cookie != 0)
        held->stay = g_rc_box_acquire (get_stay (self, item));
      g_queue_push_tail (&self->waiting, held);
      self->waiting_size += held->size;
    }
  deliver_ready (self);
}

void
tacho_perf_joiner_finish (TachoPerfJoiner *self)
{
  g_hash_table_remove_all (self->stays);
  deliver_ready (self);
}
