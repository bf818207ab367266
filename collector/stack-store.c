/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "collector/stack-store.h"

#include "base/io.h"

#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define UNIT_SIZE 1024
#define KEPT_SIZE (1024 * 1024) /* of an empty store, since faulting it in again costs more */

struct TachoStackStore
{
  TachoStackStores *stores;
  TachoUser user;
  gint references;
  int fd;
  guint8 *bytes;

  GMutex lock;
  guint8 *is_taken; /* for each unit */
  gsize next;       /* the unit after the stack that was added last */
  gsize n_touched;  /* units, since memory was last given back */
  gsize n_taken;
};

struct TachoStackStores
{
  gsize n_units; /* of each store */
  gssize units_left;
  GMutex lock;
  GHashTable *by_user;
};

static guint
hash_user (gconstpointer data)
{
  return ((const TachoUser *) data)->uid;
}

static gboolean
is_same_user (gconstpointer a, gconstpointer b)
{
  return memcmp (a, b, sizeof (TachoUser)) == 0;
}

static void
free_store (gpointer data)
{
  TachoStackStore *store = data;

  if (store->bytes != MAP_FAILED)
    munmap (store->bytes, store->stores->n_units * UNIT_SIZE);
  tacho_close (&store->fd);
  g_mutex_clear (&store->lock);
  g_free (store->is_taken);
  g_free (store);
}

TachoStackStores *
tacho_stack_stores_new (gsize budget)
{
  TachoStackStores *self = g_new0 (TachoStackStores, 1);

  self->n_units = MIN (budget / 2, G_MAXINT32) / UNIT_SIZE;
  self->units_left = (gssize) (2 * self->n_units);
  self->by_user = g_hash_table_new_full (hash_user, is_same_user, NULL, free_store);
  g_mutex_init (&self->lock);
  return self;
}

void
tacho_stack_stores_free (TachoStackStores *self)
{
  g_hash_table_unref (self->by_user);
  g_mutex_clear (&self->lock);
  g_free (self);
}

/* The seals keep a worker from shrinking the file, which would crash this process. */
static TachoStackStore *
add_store (TachoStackStores *self, TachoUser user)
{
  TachoStackStore *store = g_new0 (TachoStackStore, 1);
  gsize size = self->n_units * UNIT_SIZE;

  *store = (TachoStackStore){ self, user, .bytes = MAP_FAILED };
  g_mutex_init (&store->lock);
  store->is_taken = g_malloc0 (self->n_units);
  store->fd = memfd_create ("tacho-stacks", MFD_CLOEXEC | MFD_ALLOW_SEALING);
  if (ftruncate (store->fd, (off_t) size) == 0 &&
      fcntl (store->fd, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL) == 0)
    store->bytes = mmap (NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, store->fd, 0);
  if (store->bytes != MAP_FAILED)
    g_hash_table_insert (self->by_user, &store->user, store);
  else
    g_clear_pointer (&store, free_store);
  return store;
}

TachoStackStore *
tacho_stack_stores_get (TachoStackStores *self, TachoUser user)
{
  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&self->lock);
  TachoStackStore *store = g_hash_table_lookup (self->by_user, &user);

  if (store == NULL && g_hash_table_size (self->by_user) < TACHO_MAX_USERS)
    store = add_store (self, user);
  if (store != NULL)
    g_atomic_int_inc (&store->references);
  return store;
}

static gboolean
trim_store (gpointer user, gpointer value, gpointer unused)
{
  TachoStackStore *store = value;
  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&store->lock);
  const guint8 *last = memrchr (store->is_taken, TRUE, store->n_touched);
  gsize used_size = last != NULL ? (gsize) (last - store->is_taken) * UNIT_SIZE : 0;
  gsize kept_size = (used_size / KEPT_SIZE + 1) * KEPT_SIZE;

  if (store->n_touched * UNIT_SIZE > kept_size)
    {
      madvise (store->bytes + kept_size, store->n_touched * UNIT_SIZE - kept_size, MADV_REMOVE);
      store->n_touched = kept_size / UNIT_SIZE;
    }
  return g_atomic_int_get (&store->references) == 0;
}

void
tacho_stack_stores_trim (TachoStackStores *self)
{
  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&self->lock);

  g_hash_table_foreach_remove (self->by_user, trim_store, NULL);
}

void
tacho_stack_store_unref (TachoStackStore *store)
{
  g_atomic_int_add (&store->references, -1);
}

int
tacho_stack_store_get_fd (const TachoStackStore *store)
{
  return store->fd;
}

static gsize
count_units (gsize size)
{
  return (size + UNIT_SIZE - 1) / UNIT_SIZE;
}

/* The lowest run of @count free units from @unit on, or one that ends past the store. */
static gsize
find_room (const TachoStackStore *store, gsize unit, gsize count)
{
  gsize n_units = store->stores->n_units;
  const guint8 *found;

  while ((found = memchr (store->is_taken + unit, FALSE, n_units - unit)) != NULL)
    {
      unit = (gsize) (found - store->is_taken);
      if (unit + count > n_units || (found = memrchr (found, TRUE, count)) == NULL)
        return unit;
      unit = (gsize) (found - store->is_taken) + 1;
    }
  return n_units;
}

/* Stacks are added in a row, and the row starts over at the lowest unit that is freed. So a store
 * that keeps up stays within its first pages, which are in the cache. No store gets more than is
 * left for the others, so those of stuck workers cannot use up the budget. */
static gboolean
take_units (TachoStackStore *store, gsize count, guint32 *offset)
{
  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&store->lock);
  gsize unit = find_room (store, store->next, count);

  if ((gssize) (store->n_taken + count) > g_atomic_pointer_get (&store->stores->units_left))
    return FALSE;
  if (unit + count > store->stores->n_units)
    unit = find_room (store, 0, count);
  if (unit + count > store->stores->n_units)
    return FALSE;
  memset (store->is_taken + unit, TRUE, count);
  store->next = unit + count;
  store->n_touched = MAX (store->n_touched, store->next);
  store->n_taken += count;
  *offset = (guint32) (unit * UNIT_SIZE);
  return TRUE;
}

TachoStoredStack *
tacho_stack_store_add (TachoStackStore *store, TachoUserState *state)
{
  TachoStoredStack stack = { store, 0, (guint32) tacho_user_state_get_packed_size (state), 1 };
  gssize count = (gssize) count_units (stack.size);

  if (g_atomic_pointer_add (&store->stores->units_left, -count) < count ||
      !take_units (store, (gsize) count, &stack.offset))
    {
      g_atomic_pointer_add (&store->stores->units_left, count);
      return NULL;
    }
  g_atomic_int_inc (&store->references);
  tacho_user_state_pack (state, store->bytes + stack.offset);
  return g_memdup2 (&stack, sizeof stack);
}

TachoStoredStack *
tacho_stored_stack_ref (TachoStoredStack *stack)
{
  g_atomic_int_inc (&stack->references);
  return stack;
}

void
tacho_stored_stack_unref (TachoStoredStack *stack)
{
  TachoStackStore *store = stack->store;
  gsize unit = stack->offset / UNIT_SIZE, count = count_units (stack->size);

  if (!g_atomic_int_dec_and_test (&stack->references))
    return;
  g_mutex_lock (&store->lock);
  memset (store->is_taken + unit, FALSE, count);
  store->next = MIN (store->next, unit);
  store->n_taken -= count;
  g_mutex_unlock (&store->lock);
  g_atomic_pointer_add (&store->stores->units_left, (gssize) count);
  tacho_stack_store_unref (store);
  g_free (stack);
}
