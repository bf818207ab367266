/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "collector/waits.h"

#include "base/clock.h"
#include "base/map.h"
#include "capture/copy.h"
#include "collector/wait-states.h"

#define SILENCE_NS (30 * TACHO_NS_PER_SECOND) /* pieces come at least three times as often */
#define MAX_STEP_NS (2 * TACHO_NS_PER_SECOND)
#define MAX_REMEMBERED 65536

/* A thread's latest wait, and its latest waker. */
typedef struct
{
  guint64 id;
  TachoId task; /* 0 if it is withheld */
  TachoId stack;
  TachoEnd end;
  TachoState state;
  gint64 seen_ns;
  guint64 woken_ns;
  TachoWaker waker;
} Known;

struct TachoWaits
{
  TachoContext *context;
  TachoOutbox *outbox;
  GHashTable *threads; /* of Known, by tid */

  /* A clock that leaves out the time for which tacho was stopped, since no piece could come then.
   */
  gint64 awake_ns;
  gint64 stepped_ns;
  gint64 expired_ns;

  /* By kernel frames. Each value is one more than what it stands for. */
  TachoMap states;
  TachoMap trimmed;
};

TachoWaits *
tacho_waits_new (TachoContext *context, TachoOutbox *outbox)
{
  TachoWaits *self = g_new0 (TachoWaits, 1);

  self->context = context;
  self->outbox = outbox;
  self->threads = g_hash_table_new_full (NULL, NULL, NULL, g_free);
  return self;
}

static void
forget_frames (TachoWaits *self)
{
  tacho_map_clear (&self->states);
  tacho_map_clear (&self->trimmed);
}

void
tacho_waits_free (TachoWaits *self)
{
  forget_frames (self);
  g_hash_table_unref (self->threads);
  g_free (self);
}

static TachoState
find_state (TachoWaits *self, TachoId frames, gboolean is_for_io)
{
  guint64 key = tacho_map_key (is_for_io, frames);

  if (tacho_map_get (&self->states, key) == 0)
    tacho_map_set (&self->states, key,
                   tacho_wait_find_state (self->context->dict, frames, is_for_io) + 1);
  return (TachoState) (tacho_map_get (&self->states, key) - 1);
}

static TachoId
trim_frames (TachoWaits *self, TachoId frames)
{
  if (tacho_map_get (&self->trimmed, frames) == 0)
    tacho_map_set (&self->trimmed, frames,
                   tacho_wait_trim_frames (self->context->dict, frames) + 1);
  return tacho_map_get (&self->trimmed, frames) - 1;
}

static void
set_time (TachoEvent *event, const TachoWaitRecord *wait, guint64 weight_ns, guint64 count,
          gint64 lag_ns)
{
  event->sample.kind = 0;
  event->sample.weight = weight_ns;
  event->sample.count = count;

  /* Less than a period says nothing, and would only take room. */
  event->sample.lag_ns = lag_ns - lag_ns % MAX (wait->period_ns, 1);
}

void
tacho_waits_begin (TachoWaits *self, const TachoWaitRecord *wait, TachoOutgoing *outgoing)
{
  gboolean hides_kernel = wait->hides_kernel || self->context->options.one_owner;

  if (self->trimmed.count > MAX_REMEMBERED)
    forget_frames (self);
  outgoing->link = (TachoWaitLink){ wait->role, (gint32) wait->tid, wait->id, wait->woken_ns };
  outgoing->event.type = TACHO_EVENT_WAIT;
  if (wait->role == TACHO_WAIT_STACK)
    outgoing->event.sample.state = find_state (self, outgoing->kernel_frames, wait->is_for_io);
  set_time (&outgoing->event, wait, wait->blocked_ns, wait->n_blocked, (gint64) wait->lag_ns);
  outgoing->kernel_frames = hides_kernel ? 0 : trim_frames (self, outgoing->kernel_frames);
}

/* It stands in for the waker's own sample, which only a thread of the target has. */
static TachoWaker
name_waker (TachoWaits *self, const TachoWakerRecord *waker)
{
  const TachoPipelineOptions *options = &self->context->options;
  TachoDict *dict = self->context->dict;
  g_autofree char *thread = g_strndup (waker->thread_name, sizeof waker->thread_name);
  g_autofree char *process = g_strndup (waker->process_name, sizeof waker->process_name);
  TachoTask task = { (gint32) waker->pid, (gint32) waker->tid, .owner = waker->owner };

  if (waker->kind == TACHO_WOKEN_BY_INTERRUPT)
    return tacho_waker_add_nameless (dict, TACHO_WAKER_INTERRUPT);
  if (waker->pid == 0 || (options->one_owner && waker->owner != options->owner))
    return tacho_waker_add_nameless (dict, TACHO_WAKER_HIDDEN);
  task.comm = tacho_dict_add_string (dict, thread);
  task.process = tacho_dict_add_string (dict, process);
  task.host = tacho_dict_add_string (dict, g_get_host_name ());
  return (TachoWaker){ tacho_dict_add_task (dict, &task), 0, TACHO_END_UNSTATED };
}

/* The state TACHO_STATE_RUNNING stands for the one that the thread is blocked in. */
static TachoOutgoing
make_piece (const TachoWaitRecord *wait, gint64 time_ns, guint32 cpu, guint32 uid)
{
  return (TachoOutgoing){
    .event = { .type = TACHO_EVENT_WAIT, .cpu = cpu, .time_ns = time_ns },
    .link = { TACHO_WAIT_PIECE, (gint32) wait->tid, wait->id, wait->woken_ns },
    .uid = uid,
    .is_ready = TRUE,
  };
}

void
tacho_waits_post_rest (TachoWaits *self, const TachoWaitRecord *wait, const TachoOutgoing *first)
{
  TachoOutgoing piece = make_piece (wait, first->event.time_ns, first->event.cpu, first->uid);

  if (wait->waker.kind != TACHO_WOKEN_UNKNOWN && wait->earlier_ns + wait->blocked_ns > 0)
    {
      TachoOutgoing wake = piece;

      wake.event.type = TACHO_EVENT_WAKE;
      wake.event.sample.waker = name_waker (self, &wait->waker);
      set_time (&wake.event, wait, wait->earlier_ns + wait->blocked_ns,
                wait->earlier_ns / MAX (wait->period_ns, 1) + wait->n_blocked,
                (gint64) wait->lag_ns);
      tacho_outbox_add (self->outbox, &wake);
    }
  if (wait->runnable_ns == 0)
    return;
  piece.event.sample.state = wait->is_throttled ? TACHO_STATE_THROTTLED : TACHO_STATE_CPU;
  set_time (&piece.event, wait, wait->runnable_ns, wait->n_runnable, 0);
  tacho_outbox_add (self->outbox, &piece);
}

void
tacho_waits_post_piece (TachoWaits *self, const TachoRecord *record)
{
  const TachoWaitRecord *wait = &record->piece.wait;
  TachoOutgoing piece = make_piece (wait, record->time_ns, record->cpu, record->piece.uid);

  set_time (&piece.event, wait, wait->blocked_ns, wait->n_blocked, (gint64) wait->lag_ns);
  tacho_outbox_add (self->outbox, &piece);
  tacho_waits_post_rest (self, wait, &piece);
}

void
tacho_waits_withhold (TachoWaits *self, const TachoRecord *record)
{
  TachoOutgoing first =
      make_piece (record->sample.wait, record->time_ns, record->cpu, record->sample.uid);

  first.link.role = TACHO_WAIT_STACK;
  if (record->sample.wait->is_unfinished)
    tacho_outbox_add (self->outbox, &first);
}

static Known *
ensure_known (TachoWaits *self, gint32 tid)
{
  Known *known = g_hash_table_lookup (self->threads, GINT_TO_POINTER (tid));

  if (known == NULL)
    g_hash_table_insert (self->threads, GINT_TO_POINTER (tid), known = g_new0 (Known, 1));
  return known;
}

static gboolean
complete_piece (TachoWaits *self, const Known *known, const TachoWaitLink *link, TachoEvent *event)
{
  const TachoPipelineOptions *options = &self->context->options;
  gboolean is_wait = event->type == TACHO_EVENT_WAIT;

  if (known->id != link->id || known->end == TACHO_END_BACKLOG ||
      known->end == TACHO_END_WORKER_FAILED)
    options->missed_wait_stack (options->sampler_data);
  if (known->id != link->id)
    {
      *event = (TachoEvent){ .type = TACHO_EVENT_LOST,
                             .cpu = event->cpu,
                             .time_ns = event->time_ns,
                             .lost = { TACHO_LOST_BACKLOG, event->sample.count } };
      return is_wait && event->lost.count > 0;
    }
  event->task = known->task;
  event->sample.stack = known->stack;
  event->sample.end = known->end;
  if (event->sample.state == TACHO_STATE_RUNNING)
    event->sample.state = known->state;
  if (!is_wait && known->woken_ns == link->woken_ns)
    event->sample.waker = known->waker;
  return known->task != 0 && event->sample.weight > 0;
}

gboolean
tacho_waits_complete (TachoWaits *self, const TachoWaitLink *link, TachoEvent *event)
{
  Known *known = ensure_known (self, link->tid);

  known->seen_ns = self->awake_ns;
  if (link->role == TACHO_WAIT_PIECE)
    return complete_piece (self, known, link, event);
  if (link->role == TACHO_WAIT_WAKER)
    {
      known->woken_ns = link->id;
      known->waker = (TachoWaker){ event->task, event->sample.stack, event->sample.end };
      return FALSE;
    }
  known->id = link->id;
  known->task = event->task;
  known->stack = event->sample.stack;
  known->end = event->sample.end;
  known->state = event->sample.state;
  return event->sample.weight > 0;
}

void
tacho_waits_leave_dict (TachoWaits *self, const TachoDict *old)
{
  TachoDict *dict = self->context->dict;
  g_auto (TachoMap) copies = { 0 };
  GHashTableIter iter;
  Known *known;

  forget_frames (self);
  g_hash_table_iter_init (&iter, self->threads);
  while (g_hash_table_iter_next (&iter, NULL, (gpointer *) &known))
    {
      if (tacho_map_get (&copies, known->stack) == 0)
        tacho_map_set (&copies, known->stack, tacho_copy_stack (dict, old, known->stack) + 1);
      known->stack = tacho_map_get (&copies, known->stack) - 1;
      known->task = tacho_copy_task (dict, old, known->task);
      known->woken_ns = 0;
    }
}

static gboolean
is_silent (gpointer tid, gpointer known, gpointer self)
{
  return ((const TachoWaits *) self)->expired_ns - ((const Known *) known)->seen_ns > SILENCE_NS;
}

void
tacho_waits_expire (TachoWaits *self, gint64 now_ns)
{
  self->awake_ns += CLAMP (now_ns - self->stepped_ns, 0, MAX_STEP_NS);
  self->stepped_ns = now_ns;
  if (self->awake_ns - self->expired_ns < SILENCE_NS)
    return;
  self->expired_ns = self->awake_ns;
  g_hash_table_foreach_remove (self->threads, is_silent, self);
}
