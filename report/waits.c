/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "report/waits.h"

#include "base/clock.h"
#include "base/map.h"
#include "report/own-calls.h"
#include "report/runtime-work.h"

/* Sites differ in this many of their innermost calls. */
#define TELLING_CALLS 4

/* A recorder looks for the waits that still go on shortly before or after it stops. */
#define END_SLACK_NS (100 * TACHO_NS_PER_MS)

#define NO_SITE G_MAXUINT32

/* The pieces of a thread's wait, while nothing has shown that it is over. */
typedef struct
{
  TachoWaitSite *site; /* or NULL */
  TachoAmount amount;
  gint64 last_ns;
} OpenWait;

typedef struct
{
  TachoProfile *profile;
  const gboolean *chosen; /* or NULL */
  guint32 n_chosen;
  TachoOwnCalls *own_calls;
  GArray *chain;
  GPtrArray *waits;
  GPtrArray *sites;  /* of waits and of wakers; a site's number is one more than its index */
  GArray *open;      /* of OpenWait, by a thread's number */
  GArray *weights;   /* of guint64: of one thread at one site */
  GHashTable *named; /* from a key to the number of a site */

  /* Each gives a number from 1 on. */
  TachoMap wait_sites;  /* by state and stack */
  TachoMap waker_keys;  /* by task and stack */
  TachoMap waker_sites; /* by the wait's site and that key */
  TachoMap threads;     /* by host and tid */
  TachoMap visits;      /* one more than an index of the weights, by site and thread */
} Collector;

static void
free_site (gpointer site)
{
  g_array_unref (((TachoSite *) site)->chain);
  g_free (site);
}

static void
free_wait (gpointer wait)
{
  g_ptr_array_unref (((TachoWaitSite *) wait)->wakers);
  free_site (wait);
}

static guint32
number_thread (Collector *self, TachoId id)
{
  const TachoTask *task = tacho_dict_task (self->profile->dict, id);

  return tacho_map_number (&self->threads, tacho_map_key (task->host, (guint32) task->tid));
}

static guint32
find_calls (Collector *self, TachoId stack)
{
  return tacho_own_calls_find (self->own_calls,
                               tacho_filter_show_stack (self->profile->filter, stack), self->chain);
}

/* Returns the number of the site that has @key, which is taken, and the first @n_calls of those
 * last found. A new one is @size bytes of zeroes, but for its chain. */
static guint32
find_site (Collector *self, char *key, guint n_calls, gsize size)
{
  GString *name = g_string_new (key);
  const guint32 *calls;
  TachoSite *site;
  guint32 number;
  guint common = 0;

  g_free (key);
  calls = &g_array_index (self->chain, guint32, 0);
  for (guint i = 0; i < MIN (self->chain->len, n_calls); i++)
    g_string_append_printf (name, " %u", calls[i]);
  number = GPOINTER_TO_UINT (g_hash_table_lookup (self->named, name->str));
  if (number == 0)
    {
      site = g_malloc0 (size);
      site->chain = g_array_copy (self->chain);
      g_ptr_array_add (self->sites, site);
      number = self->sites->len;
    }
  g_hash_table_insert (self->named, g_string_free (name, FALSE), GUINT_TO_POINTER (number));
  site = self->sites->pdata[number - 1];
  while (common < MIN (site->chain->len, self->chain->len) &&
         g_array_index (site->chain, guint32, common) == calls[common])
    common++;
  g_array_set_size (site->chain, common);
  return number;
}

static gboolean
has_chosen (const Collector *self, TachoId stack)
{
  TachoFrames *frames = self->profile->frames;
  guint depth;
  const guint32 *ids = tacho_frames_of_stack (frames, stack, TACHO_END_ENTRY, &depth);

  for (guint i = 0; i < depth; i++)
    {
      guint32 function = tacho_frames_get (frames, ids[i])->function;

      if (function < self->n_chosen && self->chosen[function])
        return TRUE;
    }
  return FALSE;
}

static gboolean
is_for_gil (const TachoDict *dict, TachoId stack)
{
  while (stack != 0 && !tacho_work_is_gil (dict, stack))
    stack = tacho_dict_stack (dict, stack)->caller;
  return stack != 0;
}

static guint32
add_wait_site (Collector *self, const TachoEvent *event)
{
  TachoProfile *profile = self->profile;
  TachoId stack = tacho_profile_show_wait (profile, event);
  gboolean is_idle = tacho_profile_is_idle (profile, stack);
  gboolean is_gil =
      event->sample.state == TACHO_STATE_LOCK && is_for_gil (profile->dict, event->sample.stack);
  gboolean is_runnable =
      event->sample.state == TACHO_STATE_CPU || event->sample.state == TACHO_STATE_THROTTLED;
  guint32 own = find_calls (self, event->sample.stack), number;
  TachoWaitSite *wait;

  if (self->chosen != NULL && (is_runnable || !has_chosen (self, stack)))
    return NO_SITE;
  /* A thread can lose its CPU anywhere, so what it had just called tells nothing. */
  if (is_runnable && self->chain->len > 0 && g_array_index (self->chain, guint32, 0) != own)
    g_array_remove_index (self->chain, 0);
  number = find_site (self,
                      self->chosen != NULL
                          ? g_strdup ("wait")
                          : g_strdup_printf ("wait %u %d %d", event->sample.state, is_idle, is_gil),
                      self->chosen != NULL ? 0
                      : is_runnable        ? 1
                                           : TELLING_CALLS,
                      sizeof *wait);
  wait = self->sites->pdata[number - 1];
  if (wait->wakers == NULL)
    {
      wait->state = event->sample.state;
      wait->is_idle = is_idle;
      wait->is_gil = is_gil;
      wait->wakers = g_ptr_array_new_with_free_func (free_site);
      g_ptr_array_add (self->waits, wait);
    }
  return number;
}

static guint32
find_wait_site (Collector *self, const TachoEvent *event)
{
  guint64 key = tacho_map_key (event->sample.state, event->sample.stack);
  guint32 number = tacho_map_get (&self->wait_sites, key);

  if (number == 0)
    tacho_map_set (&self->wait_sites, key, number = add_wait_site (self, event));
  return number;
}

TachoWakerKind
tacho_waker_get_kind (const TachoDict *dict, TachoWaker waker)
{
  const TachoTask *task = tacho_dict_task (dict, waker.task);

  if (task->pid != 0)
    return waker.stack != 0 ? TACHO_WAKER_THREAD : TACHO_WAKER_OUTSIDE;
  return g_str_equal (tacho_dict_string (dict, task->comm), TACHO_WAKER_INTERRUPT)
             ? TACHO_WAKER_NO_THREAD
             : TACHO_WAKER_OUTSIDE;
}

static guint32
add_waker_site (Collector *self, guint32 wait, TachoWaker waker)
{
  const TachoTask *task = tacho_dict_task (self->profile->dict, waker.task);
  guint n_sites = self->sites->len;
  TachoWakerKind kind = tacho_waker_get_kind (self->profile->dict, waker);
  guint32 number;

  find_calls (self, waker.stack);
  number =
      find_site (self, g_strdup_printf ("waker %u %u %u", wait, kind, task->process),
                 self->chosen != NULL ? G_MAXUINT : TELLING_CALLS - 1, sizeof (TachoWakerSite));
  if (number > n_sites)
    {
      ((TachoWakerSite *) self->sites->pdata[number - 1])->kind = kind;
      g_ptr_array_add (((TachoWaitSite *) self->sites->pdata[wait - 1])->wakers,
                       self->sites->pdata[number - 1]);
    }
  return number;
}

static guint32
find_waker_site (Collector *self, guint32 wait, TachoWaker waker)
{
  guint64 key = tacho_map_key (
      wait, tacho_map_number (&self->waker_keys, tacho_map_key (waker.task, waker.stack)));
  guint32 number = tacho_map_get (&self->waker_sites, key);

  if (number == 0)
    tacho_map_set (&self->waker_sites, key, number = add_waker_site (self, wait, waker));
  return number;
}

static void
add_time (Collector *self, guint32 number, TachoId task, TachoAmount amount)
{
  TachoSite *site = self->sites->pdata[number - 1];
  guint32 visit =
      tacho_map_number (&self->visits, tacho_map_key (number, number_thread (self, task)));
  guint64 *weight;

  if (visit > self->weights->len)
    {
      g_array_set_size (self->weights, visit);
      site->n_threads++;
    }
  weight = &g_array_index (self->weights, guint64, visit - 1);
  *weight += amount.weight;
  if (*weight > site->task_weight)
    {
      site->task = task;
      site->task_weight = *weight;
    }
  tacho_amount_add (&site->amount, amount);
}

static OpenWait *
get_open_wait (Collector *self, TachoId task)
{
  guint32 thread = number_thread (self, task);

  if (thread >= self->open->len)
    g_array_set_size (self->open, thread + 1);
  return &g_array_index (self->open, OpenWait, thread);
}

static void
add_event (Collector *self, const TachoEvent *event)
{
  OpenWait *open = get_open_wait (self, event->task);
  OpenWait before = *open;
  TachoAmount amount;
  TachoSpan span;
  guint32 number;

  *open = (OpenWait){ 0 };
  if ((event->type != TACHO_EVENT_WAIT && event->type != TACHO_EVENT_WAKE) ||
      !tacho_filter_accepts (event, self->profile->filter) ||
      (number = find_wait_site (self, event)) == NO_SITE)
    return;
  amount = (TachoAmount){ event->sample.weight, event->sample.count };
  span = tacho_event_get_span (event);
  if (event->type == TACHO_EVENT_WAKE)
    {
      add_time (self, find_waker_site (self, number, event->sample.waker), event->sample.waker.task,
                amount);
      return;
    }
  *open = (OpenWait){ self->sites->pdata[number - 1], amount, span.last_ns };
  if (before.site == open->site && span.first_ns - before.last_ns < END_SLACK_NS)
    tacho_amount_add (&open->amount, before.amount);
  add_time (self, number, event->task, amount);
}

static int
compare_sites (gconstpointer a, gconstpointer b)
{
  guint64 first = (*(TachoSite *const *) a)->amount.weight;
  guint64 second = (*(TachoSite *const *) b)->amount.weight;

  return (first < second) - (first > second);
}

/* A wake states the whole wait, of which pieces may be lost or lie before the recording. */
static void
take_from (TachoAmount *rest, TachoAmount *part)
{
  part->weight = MIN (part->weight, rest->weight);
  part->count = MIN (part->count, rest->count);
  rest->weight -= part->weight;
  rest->count -= part->count;
}

static void
settle (Collector *self)
{
  for (guint i = 0; i < self->open->len; i++)
    {
      const OpenWait *open = &g_array_index (self->open, OpenWait, i);

      if (open->site != NULL && self->profile->extent.last_ns - open->last_ns < END_SLACK_NS)
        tacho_amount_add (&open->site->unended, open->amount);
    }
  for (guint i = self->waits->len; i-- > 0;)
    {
      TachoWaitSite *wait = self->waits->pdata[i];

      g_ptr_array_sort (wait->wakers, compare_sites);
      wait->unknown = wait->site.amount;
      take_from (&wait->unknown, &wait->unended);
      for (guint j = 0; j < wait->wakers->len; j++)
        take_from (&wait->unknown, &((TachoSite *) wait->wakers->pdata[j])->amount);
      if (wait->site.n_threads == 0)
        g_ptr_array_remove_index (self->waits, i);
    }
  g_ptr_array_sort (self->waits, compare_sites);
}

GPtrArray *
tacho_waits_collect_under (TachoProfile *profile, const TachoTree *tree, const gboolean *chosen)
{
  g_autoptr (TachoOwnCalls) own_calls = tacho_own_calls_new (profile->dict, profile->frames);
  g_autoptr (GArray) chain = g_array_sized_new (FALSE, FALSE, sizeof (guint32), 64);
  g_autoptr (GPtrArray) sites = g_ptr_array_new ();
  g_autoptr (GArray) open = g_array_new (FALSE, TRUE, sizeof (OpenWait));
  g_autoptr (GArray) weights = g_array_new (FALSE, TRUE, sizeof (guint64));
  g_autoptr (GHashTable) named = g_hash_table_new_full (g_str_hash, g_str_equal, g_free, NULL);
  Collector self = { profile,       chosen, tree != NULL ? tree->n_costs : 0,
                     own_calls,     chain,  g_ptr_array_new_with_free_func (free_wait),
                     sites,         open,   weights,
                     .named = named };
  TachoMap *maps[] = { &self.wait_sites, &self.waker_keys, &self.waker_sites, &self.threads,
                       &self.visits };
  const TachoEvent *event;

  tacho_profile_rewind (profile);
  while (profile->time != TACHO_TIME_CPU && (event = tacho_merge_next (profile->merge)) != NULL)
    if (tacho_event_has_stack (event) || event->type == TACHO_EVENT_EXIT)
      add_event (&self, event);
  settle (&self);
  for (gsize i = 0; i < G_N_ELEMENTS (maps); i++)
    tacho_map_clear (maps[i]);
  return self.waits;
}

GPtrArray *
tacho_waits_collect (TachoProfile *profile)
{
  return tacho_waits_collect_under (profile, NULL, NULL);
}
