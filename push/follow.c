/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "push/follow.h"

#include "base/clock.h"
#include "base/error.h"
#include "cli/cli.h"

#include <poll.h>
#include <signal.h>
#include <time.h>

/* Each look decodes the whole segment again, and this keeps that to a two-thousandth of a CPU. */
#define PAUSE_PER_COST 2000
#define SHORTEST_PAUSE_NS (10 * TACHO_NS_PER_SECOND)
#define LONGEST_PAUSE_NS (60 * TACHO_NS_PER_SECOND)

/* Further behind, it jumps to the present and leaves the rest to the backlog. */
#define MAX_LAG_NS (180 * TACHO_NS_PER_SECOND)

typedef struct
{
  TachoSpool *spool;
  TachoQueue *queue;
  TachoPushState *state;
  gint64 since_ns;
  gint64 interval_ns;
  gint64 next_look_ns;    /* monotonic */
  gint64 look_cost_ns;    /* of the CPU, since the look began */
  gboolean is_looking;    /* there may be more of the present */
  gboolean is_spool_down; /* since the last look began */
} Follower;

static volatile sig_atomic_t is_stopping;

static void
ask_to_stop (int number)
{
  is_stopping = TRUE;
}

/* The signals are held back from the test of the flag until the wait has begun. */
static void
pause_for (gint64 ns)
{
  struct timespec time = { ns / TACHO_NS_PER_SECOND, ns % TACHO_NS_PER_SECOND };
  sigset_t all, usual;

  sigfillset (&all);
  pthread_sigmask (SIG_BLOCK, &all, &usual);
  if (!is_stopping)
    ppoll (NULL, 0, &time, &usual);
  pthread_sigmask (SIG_SETMASK, &usual, NULL);
}

static gint64
read_cpu_ns (void)
{
  struct timespec now;

  clock_gettime (CLOCK_PROCESS_CPUTIME_ID, &now);
  return now.tv_sec * TACHO_NS_PER_SECOND + now.tv_nsec;
}

/* Reads a batch from the start of @stretch into the queue. */
static gboolean
take_batch (Follower *self, TachoStretch *stretch, GError **error)
{
  g_autoptr (GArray) requests = tacho_requests_new ();
  TachoStretch rest = *stretch;
  guint64 n_lost = 0;

  if (!tacho_spool_read (self->spool, &rest, requests, &n_lost, error) ||
      !tacho_queue_add (self->queue, requests,
                        &(TachoStretch){ stretch->from, rest.from, .is_late = rest.is_late },
                        error))
    return FALSE;
  *stretch = rest;
  self->state->counts.lost_segments += n_lost;
  if (n_lost > 0)
    tacho_queue_note_error (self->queue,
                            "a segment of the history is damaged, or expired before it was sent");
  return TRUE;
}

static gboolean
begin_look (Follower *self, GError **error)
{
  TachoPushState *state = self->state;
  TachoStretch skipped = { state->present, state->present, .is_late = TRUE };

  if (!tacho_spool_refresh (self->spool, error) ||
      (state->present.time_ns == 0 &&
       !tacho_spool_find_time (self->spool, self->since_ns, &skipped.from, error)))
    return FALSE;
  skipped.to = skipped.from;
  if (tacho_wall_ns () - skipped.from.time_ns > MAX_LAG_NS + self->interval_ns &&
      !tacho_spool_find_present (self->spool, &skipped.to, error))
    return FALSE;
  if (tacho_position_is_before (&skipped.from, &skipped.to))
    g_array_append_val (state->backlog, skipped);
  state->present = skipped.to;
  return TRUE;
}

static gboolean
look (Follower *self, GError **error)
{
  const gint64 start_ns = read_cpu_ns ();
  const gboolean is_new = !self->is_looking;
  gboolean is_good = !is_new || begin_look (self, error);
  const TachoPosition before = self->state->present;
  TachoStretch stretch = { before, { G_MAXUINT64, .offset = G_MAXUINT64 }, .is_late = FALSE };

  is_good = is_good && take_batch (self, &stretch, error);
  self->state->present = stretch.from;
  self->is_looking = before.serial != stretch.from.serial || before.offset != stretch.from.offset;
  self->is_spool_down = FALSE;
  self->look_cost_ns = (is_new ? 0 : self->look_cost_ns) + read_cpu_ns () - start_ns;
  self->next_look_ns = tacho_monotonic_ns () + (self->interval_ns != 0
                                                    ? self->interval_ns
                                                    : CLAMP (self->look_cost_ns * PAUSE_PER_COST,
                                                             SHORTEST_PAUSE_NS, LONGEST_PAUSE_NS));
  return is_good;
}

static gboolean
catch_up (Follower *self, GError **error)
{
  TachoStretch *oldest = &g_array_index (self->state->backlog, TachoStretch, 0);
  const TachoPosition before = oldest->from;

  if (!take_batch (self, oldest, error))
    return FALSE;
  if (!tacho_position_is_before (&oldest->from, &oldest->to))
    g_array_remove_index (self->state->backlog, 0);
  else if (before.serial == oldest->from.serial && before.offset == oldest->from.offset)
    self->is_spool_down = TRUE;
  return TRUE;
}

/* Requests that were returned to the backlog, and are not late, must not be overtaken. */
static gboolean
take_turns (Follower *self, GError **error)
{
  const GArray *backlog = self->state->backlog;
  const guint n_waiting = self->state->waiting->len;
  const gboolean is_due = self->is_looking || tacho_monotonic_ns () >= self->next_look_ns;

  if (is_due && backlog->len > 0 && !g_array_index (backlog, TachoStretch, 0).is_late)
    {
      self->is_spool_down = FALSE;
      return tacho_spool_refresh (self->spool, error) && catch_up (self, error);
    }
  if (is_due && !look (self, error))
    return FALSE;
  return self->state->waiting->len > n_waiting || self->is_looking || self->is_spool_down ||
         backlog->len == 0 || catch_up (self, error);
}

/* Takes one step towards more requests, or waits until that can be done. */
static gboolean
fill_queue (Follower *self, GError **error)
{
  const gint64 left_ns = self->next_look_ns - tacho_monotonic_ns ();
  g_autoptr (GError) cause = NULL;

  if (!self->is_looking && left_ns > 0 && (self->state->backlog->len == 0 || self->is_spool_down))
    {
      tacho_spool_rest (self->spool);
      pause_for (left_ns);
    }
  if (is_stopping)
    return TRUE;
  if (!take_turns (self, &cause))
    {
      if (g_error_matches (cause, TACHO_ERROR, TACHO_ERROR_PERMISSION))
        return tacho_fail (error, TACHO_ERROR_PERMISSION, "%s", cause->message);
      self->is_spool_down = TRUE;
      self->is_looking = FALSE;
      self->next_look_ns =
          tacho_monotonic_ns () + (self->interval_ns != 0 ? self->interval_ns : SHORTEST_PAUSE_NS);
      tacho_queue_note_error (self->queue, cause->message);
    }
  tacho_queue_save (self->queue);
  return TRUE;
}

gboolean
tacho_follow (TachoSpool *spool, TachoQueue *queue, gint64 since_ns, gint64 interval_ns,
              GError **error)
{
  Follower self = { spool, queue, tacho_queue_get_state (queue), since_ns,
                    .interval_ns = interval_ns };
  const struct sigaction action = { .sa_handler = ask_to_stop,
                                    .sa_flags = SA_RESETHAND | SA_RESTART };

  /* A request in flight gets its answer, so that it is not sent again. A second signal kills. */
  sigaction (SIGTERM, &action, NULL);
  sigaction (SIGINT, &action, NULL);
  while (!is_stopping)
    {
      if (tacho_queue_wants_more (queue) && !fill_queue (&self, error))
        return FALSE;
      pause_for (self.state->waiting->len > 0 && !is_stopping ? tacho_queue_send (queue) : 0);
    }
  return TRUE;
}
