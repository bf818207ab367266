/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "collector/workers/pool.h"

#include "base/clock.h"
#include "collector/workers/unwinding-worker.h"

#include <poll.h>
#include <sys/epoll.h>

#define MAX_WORKERS 16 /* that unwind, of one user */
#define CPUS_PER_WORKER 2
#define IDLE_NS (60 * TACHO_NS_PER_SECOND)
#define TRIM_INTERVAL_NS (10 * TACHO_NS_PER_SECOND)
#define WAIT_STEP_MS 50

#define IMPORT_BACKLOG 512                /* past it, an import waits */
#define BEHIND_BACKLOG 64                 /* a worker that never gets below this ... */
#define BEHIND_NS (500 * TACHO_NS_PER_MS) /* ... for so long is given help */
#define JUST_NOW_NS (50 * TACHO_NS_PER_MS)

typedef enum
{
  RUNNING,
  SETTLING,
  SETTLING_PAST_STUCK,
} Mode;

typedef struct
{
  TachoStackStore *store;
  guint32 serial;
  TachoInliner *inliner; /* NULL without inlined frames */
  TachoUnwindingWorker *workers[MAX_WORKERS];
  guint n_workers;
  gint64 kept_up_ns; /* when none of them was behind */
  gint64 sampled_ns;
  gboolean is_ending;
} User;

struct TachoPool
{
  TachoContext *context;
  guint max_workers;
  GPtrArray *users;
  GHashTable *by_store;
  GPtrArray *workers;     /* of all users */
  GPtrArray *supervisors; /* of those, and of the inliners */
  gint64 trimmed_ns;
};

static void
free_user (gpointer data)
{
  User *user = data;

  for (guint i = 0; i < user->n_workers; i++)
    tacho_unwinding_worker_free (user->workers[i]);
  g_clear_pointer (&user->inliner, tacho_inliner_free);
  tacho_stack_store_unref (user->store);
  g_free (user);
}

TachoPool *
tacho_pool_new (TachoContext *context)
{
  TachoPool *self = g_new0 (TachoPool, 1);
  guint wanted = context->options.max_workers;

  if (wanted == 0 && context->options.past == NULL)
    wanted = g_get_num_processors () / CPUS_PER_WORKER;
  self->context = context;
  self->max_workers = CLAMP (wanted, 1, MAX_WORKERS);
  self->users = g_ptr_array_new_with_free_func (free_user);
  self->by_store = g_hash_table_new (NULL, NULL);
  self->workers = g_ptr_array_new ();
  self->supervisors = g_ptr_array_new ();
  return self;
}

void
tacho_pool_free (TachoPool *self)
{
  g_ptr_array_unref (self->users);
  g_hash_table_unref (self->by_store);
  g_ptr_array_unref (self->workers);
  g_ptr_array_unref (self->supervisors);
  g_free (self);
}

static void
add_worker (TachoPool *self, User *user)
{
  TachoUnwindingWorker *worker =
      tacho_unwinding_worker_new (self->context, user->serial, user->store, user->inliner);

  user->workers[user->n_workers++] = worker;
  g_ptr_array_add (self->workers, worker);
  g_ptr_array_add (self->supervisors, tacho_unwinding_worker_get_supervisor (worker));
  user->kept_up_ns = tacho_monotonic_ns ();
}

static User *
ensure_user (TachoPool *self, const TachoProcStatus *status)
{
  TachoStackStore *store = tacho_stack_stores_get (
      self->context->stacks, (TachoUser){ status->uid, status->euid, status->owner });
  User *user = g_hash_table_lookup (self->by_store, store);

  if (user != NULL)
    tacho_stack_store_unref (store);
  else if (store != NULL)
    {
      user = g_new0 (User, 1);
      user->store = store;
      user->serial = ++self->context->last_serial;
      if (self->context->options.worker.name_flags & TACHO_NAME_INLINES)
        user->inliner = tacho_inliner_new (self->context);
      if (user->inliner != NULL)
        g_ptr_array_add (self->supervisors, tacho_inliner_get_supervisor (user->inliner));
      add_worker (self, user);
      g_ptr_array_add (self->users, user);
      g_hash_table_insert (self->by_store, store, user);
    }
  return user;
}

static TachoSupervisor *
get_supervisor (const User *user, guint i)
{
  return tacho_unwinding_worker_get_supervisor (user->workers[i]);
}

/* The CPU's thread has stored it already if the sampler could say whose it is. */
static TachoStoredStack *
store_stack (const User *user, const TachoSampleRecord *sample)
{
  TachoUserState state;

  if (sample->stored != NULL && sample->stored->store == user->store)
    return tacho_stored_stack_ref (sample->stored);
  state = sample->user;
  return tacho_stack_store_add (user->store, &state);
}

static void
wait_for_news (TachoPool *self)
{
  poll (&(struct pollfd){ self->context->epoll_fd, POLLIN, 0 }, 1, WAIT_STEP_MS);
}

gboolean
tacho_pool_unwind (TachoPool *self, guint64 cookie, TachoProcess *process,
                   const TachoRecord *sample)
{
  gboolean is_import = self->context->options.past != NULL;
  User *user = ensure_user (self, &process->status);
  TachoStoredStack *stack;
  TachoSupervisor *supervisor;
  guint index;

  if (user == NULL)
    return FALSE;
  index = (guint32) sample->tid % user->n_workers;
  supervisor = get_supervisor (user, index);
  user->sampled_ns = sample->time_ns;
  user->is_ending = FALSE;

  /* A file can be read faster than it is unwound, and loses nothing by waiting. */
  while (is_import && tacho_supervisor_count_backlog (supervisor) > IMPORT_BACKLOG &&
         tacho_pool_pump (self) == TACHO_OWED_STACKS &&
         tacho_supervisor_count_backlog (supervisor) > IMPORT_BACKLOG / 2)
    wait_for_news (self);
  while (tacho_supervisor_is_full (supervisor) ||
         (stack = store_stack (user, &sample->sample)) == NULL)
    {
      if (!is_import || tacho_supervisor_count_backlog (supervisor) == 0)
        return FALSE;
      tacho_pool_settle (self, TACHO_OWED_INLINES, FALSE, TACHO_NS_PER_SECOND);
    }
  tacho_unwinding_worker_unwind (user->workers[index], cookie, process, sample, stack);
  tacho_stored_stack_unref (stack);
  return TRUE;
}

void
tacho_pool_retire (TachoPool *self, const TachoProcess *process)
{
  for (guint i = 0; i < self->workers->len; i++)
    tacho_unwinding_worker_retire (self->workers->pdata[i], process);
}

void
tacho_pool_conclude (TachoPool *self)
{
  for (guint i = 0; i < self->workers->len; i++)
    tacho_unwinding_worker_conclude (self->workers->pdata[i]);
}

gboolean
tacho_pool_awaits_jit_files (TachoPool *self)
{
  for (guint i = 0; i < self->workers->len; i++)
    if (tacho_unwinding_worker_awaits_jit_files (self->workers->pdata[i]))
      return TRUE;
  return FALSE;
}

void
tacho_pool_forget (TachoPool *self, TachoPin *pin)
{
  for (guint i = 0; i < self->supervisors->len; i++)
    tacho_worker_files_forget (tacho_supervisor_get_files (self->supervisors->pdata[i]),
                               tacho_pin_get_id (pin));
}

guint
tacho_pool_count_workers (const TachoPool *self)
{
  guint count = 0;

  for (guint i = 0; i < self->supervisors->len; i++)
    count += tacho_supervisor_is_running (self->supervisors->pdata[i]);
  return count;
}

/* A stuck worker does not count, since another would only get stuck on the same file. */
static gboolean
is_behind (const User *user)
{
  for (guint i = 0; i < user->n_workers; i++)
    if (tacho_supervisor_count_unanswered (get_supervisor (user, i)) > BEHIND_BACKLOG &&
        !tacho_supervisor_is_stuck (get_supervisor (user, i)))
      return TRUE;
  return FALSE;
}

static TachoOwed
send (TachoPool *self, User *user, Mode mode, gint64 now_ns)
{
  gboolean passes_stuck = mode == SETTLING_PAST_STUCK;
  gboolean owes_stacks = FALSE, owes_inlines;

  for (guint i = 0; i < user->n_workers; i++)
    {
      TachoSupervisor *supervisor = get_supervisor (user, i);
      guint backlog;

      owes_stacks |= tacho_unwinding_worker_send (
          user->workers[i], mode != RUNNING || self->context->options.always_on ||
                                self->context->options.past != NULL);
      backlog = tacho_supervisor_count_backlog (supervisor);
      owes_stacks |= backlog > 0 && !(passes_stuck && tacho_supervisor_is_stuck (supervisor));
    }
  if (now_ns - user->kept_up_ns > BEHIND_NS && user->n_workers < self->max_workers)
    add_worker (self, user);
  owes_inlines =
      user->inliner != NULL && tacho_inliner_send (user->inliner) &&
      !(passes_stuck && tacho_supervisor_is_stuck (tacho_inliner_get_supervisor (user->inliner)));
  return owes_stacks ? TACHO_OWED_STACKS : owes_inlines ? TACHO_OWED_INLINES : TACHO_OWED_NOTHING;
}

void
tacho_pool_receive (TachoPool *self)
{
  struct epoll_event ready[64];
  gint64 now_ns;

  /* An entry without a supervisor only says that a file has been opened. */
  for (int i = epoll_wait (self->context->epoll_fd, ready, G_N_ELEMENTS (ready), 0); i-- > 0;)
    if (ready[i].data.ptr != NULL)
      tacho_supervisor_receive (ready[i].data.ptr);
  now_ns = tacho_monotonic_ns ();
  for (guint i = 0; i < self->users->len; i++)
    if (!is_behind (self->users->pdata[i]))
      ((User *) self->users->pdata[i])->kept_up_ns = now_ns;
}

gboolean
tacho_pool_can_wait (const TachoPool *self)
{
  gint64 now_ns = tacho_monotonic_ns ();

  for (guint i = 0; i < self->supervisors->len; i++)
    if (tacho_supervisor_has_unsent (self->supervisors->pdata[i]))
      return FALSE;
  for (guint i = 0; i < self->users->len; i++)
    if (now_ns - ((const User *) self->users->pdata[i])->kept_up_ns > JUST_NOW_NS)
      return FALSE;
  return TRUE;
}

static TachoOwed
pump (TachoPool *self, Mode mode)
{
  TachoOwed most = TACHO_OWED_NOTHING;
  gint64 now_ns;

  tacho_pool_receive (self);
  now_ns = tacho_monotonic_ns ();
  for (guint i = 0; i < self->users->len; i++)
    {
      TachoOwed owed = send (self, self->users->pdata[i], mode, now_ns);

      most = MAX (most, owed);
    }
  return most;
}

TachoOwed
tacho_pool_pump (TachoPool *self)
{
  return pump (self, RUNNING);
}

void
tacho_pool_settle (TachoPool *self, TachoOwed tolerated, gboolean passes_stuck, gint64 timeout_ns)
{
  gint64 deadline_ns = tacho_monotonic_ns () + timeout_ns;

  while (pump (self, passes_stuck ? SETTLING_PAST_STUCK : SETTLING) > tolerated &&
         tacho_monotonic_ns () < deadline_ns)
    wait_for_news (self);
}

/* Returns whether she can go. Her generated code first gets a last try at its names. */
static gboolean
wind_down (TachoPool *self, User *user)
{
  for (guint i = 0; i < user->n_workers && !self->context->options.always_on; i++)
    if (tacho_unwinding_worker_awaits_jit_files (user->workers[i]))
      return FALSE;
  for (guint i = 0; i < user->n_workers && !user->is_ending; i++)
    tacho_unwinding_worker_conclude (user->workers[i]);
  user->is_ending = TRUE;
  return send (self, user, SETTLING, tacho_monotonic_ns ()) == TACHO_OWED_NOTHING;
}

static void
remove_user (TachoPool *self, guint index)
{
  User *user = self->users->pdata[index];

  for (guint i = 0; i < user->n_workers; i++)
    {
      g_ptr_array_remove_fast (self->supervisors, get_supervisor (user, i));
      g_ptr_array_remove_fast (self->workers, user->workers[i]);
    }
  if (user->inliner != NULL)
    g_ptr_array_remove_fast (self->supervisors, tacho_inliner_get_supervisor (user->inliner));
  g_hash_table_remove (self->by_store, user->store);
  g_ptr_array_remove_index_fast (self->users, index);
}

void
tacho_pool_expire (TachoPool *self, gint64 now_ns)
{
  if (now_ns - self->trimmed_ns < TRIM_INTERVAL_NS)
    return;
  self->trimmed_ns = now_ns;
  for (guint i = self->users->len; i-- > 0;)
    {
      User *user = self->users->pdata[i];

      if (now_ns - user->sampled_ns > IDLE_NS && wind_down (self, user))
        remove_user (self, i);
    }
  tacho_stack_stores_trim (self->context->stacks);
}
