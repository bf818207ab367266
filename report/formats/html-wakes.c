/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "report/formats/html-wakes.h"

#include "base/map.h"
#include "base/put.h"
#include "report/formats/html-json.h"
#include "report/output/string-table.h"
#include "report/own-calls.h"
#include "report/threads.h"
#include "report/waits.h"

/* Past the first limit, steps get longer. Past the second, further wakers stay unknown. */
#define MAX_PIECES 200000
#define MAX_WAKERS 5000

#define MAX_CALLS 8

/* The time of one task's waits in one stack that one waker ended. It is even over its steps. */
typedef struct
{
  guint32 first_step;
  guint32 n_steps;
  TachoId task;
  guint32 activity;
  guint32 node;
  guint32 waker;
  guint64 weight;
} Piece;

typedef struct
{
  TachoWakerKind kind;
  TachoId task;
  guint32 n_calls;
  guint32 calls[MAX_CALLS]; /* from the inside out */
} Waker;

struct TachoHtmlWakes
{
  TachoProfile *profile;
  guint32 step_bins; /* how many of the profile's bins make a step */
  GArray *pieces;
  GArray *wakers;

  TachoOwnCalls *own_calls;
  TachoStringTable *waker_keys;
  TachoMap nodes;         /* of the waits, by task and stack */
  TachoMap waker_numbers; /* one more than the index, by task and stack */
};

/* Each gives a number from 1 on. */
typedef struct
{
  TachoMap waits;  /* by task and stack */
  TachoMap pairs;  /* by wait and waker */
  TachoMap spans;  /* by first step and number of steps */
  TachoMap pieces; /* by pair and span */
} Numbers;

static guint32
add_waker (TachoHtmlWakes *self, TachoWaker from)
{
  TachoProfile *profile = self->profile;
  const TachoTask *task = tacho_dict_task (profile->dict, from.task);
  g_autoptr (GArray) chain = g_array_new (FALSE, FALSE, sizeof (guint32));
  g_autoptr (GString) key = g_string_new (NULL);
  Waker waker = { tacho_waker_get_kind (profile->dict, from), .task = from.task };
  guint32 number;

  tacho_own_calls_find (self->own_calls, tacho_filter_show_stack (profile->filter, from.stack),
                        chain);
  g_string_printf (key, "%u %u %u %d", waker.kind, task->process, task->comm, task->tid);
  for (guint i = 0; i < chain->len; i++)
    {
      g_string_append_printf (key, " %u", g_array_index (chain, guint32, i));
      if (i < MAX_CALLS)
        waker.calls[waker.n_calls++] = g_array_index (chain, guint32, i);
    }
  number = tacho_string_table_add (self->waker_keys, key->str);
  if (number > self->wakers->len && number <= MAX_WAKERS)
    g_array_append_val (self->wakers, waker);
  return number;
}

static guint32
find_waker (TachoHtmlWakes *self, TachoWaker waker)
{
  guint64 key = tacho_map_key (waker.task, waker.stack);
  guint32 number = tacho_map_get (&self->waker_numbers, key);

  if (number == 0)
    tacho_map_set (&self->waker_numbers, key, number = add_waker (self, waker));
  return number - 1;
}

static void
add_piece (TachoHtmlWakes *self, Numbers *numbers, guint32 pair, Piece piece)
{
  guint32 span =
      tacho_map_number (&numbers->spans, tacho_map_key (piece.first_step, piece.n_steps));
  guint32 number = tacho_map_number (&numbers->pieces, tacho_map_key (pair, span));

  if (number > self->pieces->len)
    g_array_append_val (self->pieces, piece);
  else
    g_array_index (self->pieces, Piece, number - 1).weight += piece.weight;
}

/* A wait has up to three pieces: its two ends, and the whole steps between them. */
static void
add_wake (TachoHtmlWakes *self, Numbers *numbers, const TachoEvent *event, TachoId stack)
{
  TachoProfile *profile = self->profile;
  const TachoId task = tacho_profile_show_task (profile, event->task);
  const guint64 step_ns = (guint64) profile->bin_ns * self->step_bins;
  const guint64 wait = tacho_map_key (task, stack);
  const TachoSpan span = tacho_event_get_span (event);
  guint64 at_ns = tacho_span_length ((TachoSpan){ profile->extent.first_ns, span.first_ns });
  guint64 end_ns = tacho_span_length (
      (TachoSpan){ profile->extent.first_ns, MIN (span.last_ns, profile->extent.last_ns) });
  Piece piece = {
    .task = task,
    .activity = 2 * event->sample.state + tacho_profile_is_idle (profile, stack),
    .node = tacho_map_get (&self->nodes, wait),
  };
  guint32 pair;

  if (piece.node == 0 || (piece.waker = find_waker (self, event->sample.waker)) >= MAX_WAKERS)
    return;
  pair = tacho_map_number (&numbers->pairs,
                           tacho_map_key (tacho_map_number (&numbers->waits, wait), piece.waker));
  for (; at_ns < end_ns; at_ns += piece.weight)
    {
      guint64 whole = at_ns % step_ns == 0 ? (end_ns - at_ns) / step_ns : 0;

      piece.first_step = (guint32) (at_ns / step_ns);
      piece.n_steps = (guint32) MAX (whole, 1);
      piece.weight = whole > 0 ? whole * step_ns : MIN (end_ns - at_ns, step_ns - at_ns % step_ns);
      add_piece (self, numbers, pair, piece);
    }
}

/* As the flame has it. */
static TachoId
find_stack (TachoProfile *profile, const TachoEvent *event)
{
  TachoId shown = tacho_profile_show_wait (profile, event);

  return profile->recorded_stacks == NULL
             ? shown
             : tacho_dict_add_stack (profile->dict, event->sample.stack,
                                     tacho_dict_stack (profile->dict, shown)->location);
}

/* Returns whether all fit. */
static gboolean
read_wakes (TachoHtmlWakes *self)
{
  TachoProfile *profile = self->profile;
  Numbers numbers = { 0 };
  const TachoEvent *event;

  g_array_set_size (self->pieces, 0);
  tacho_profile_rewind (profile);
  while (self->pieces->len < MAX_PIECES && (event = tacho_merge_next (profile->merge)) != NULL)
    if (event->type == TACHO_EVENT_WAKE && event->sample.state != TACHO_STATE_CPU &&
        event->sample.state != TACHO_STATE_THROTTLED &&
        tacho_filter_accepts_whole (event, profile->filter))
      add_wake (self, &numbers, event, find_stack (profile, event));
  tacho_map_clear (&numbers.waits);
  tacho_map_clear (&numbers.pairs);
  tacho_map_clear (&numbers.spans);
  tacho_map_clear (&numbers.pieces);
  return self->pieces->len < MAX_PIECES;
}

TachoHtmlWakes *
tacho_html_wakes_new (TachoProfile *profile, const TachoFlame *flame)
{
  TachoHtmlWakes *self = g_new0 (TachoHtmlWakes, 1);

  self->profile = profile;
  self->step_bins = 1;
  self->pieces = g_array_new (FALSE, FALSE, sizeof (Piece));
  self->wakers = g_array_new (FALSE, FALSE, sizeof (Waker));
  self->own_calls = tacho_own_calls_new (profile->dict, profile->frames);
  self->waker_keys = tacho_string_table_new ();
  for (guint i = 0; i < flame->rows->len; i++)
    {
      const TachoFlameRow *row = &g_array_index (flame->rows, TachoFlameRow, i);

      if (tacho_profile_get_state (profile, row->stack) != TACHO_STATE_RUNNING)
        tacho_map_set (&self->nodes, tacho_map_key (row->task, row->stack), row->node);
    }
  tacho_merge_choose_stacks (profile->merge, TACHO_STACKS_LATE);
  while (!read_wakes (self) && self->step_bins < profile->n_bins)
    self->step_bins *= 8;
  return self;
}

void
tacho_html_wakes_free (TachoHtmlWakes *self)
{
  g_array_unref (self->pieces);
  g_array_unref (self->wakers);
  tacho_own_calls_free (self->own_calls);
  tacho_string_table_free (self->waker_keys);
  tacho_map_clear (&self->nodes);
  tacho_map_clear (&self->waker_numbers);
  g_free (self);
}

static void
describe_waker (TachoJson *json, const TachoProfile *profile, const Waker *waker)
{
  static const char *const kinds[] = { "thread", "outside", "interrupt" };
  const TachoTask *task = tacho_dict_task (profile->dict, waker->task);

  tacho_json_open (json, NULL, '{');
  tacho_json_string (json, "kind", kinds[waker->kind]);
  tacho_json_int (json, "tid", task->pid != 0 ? task->tid : 0);
  tacho_html_add_text (json, "process", tacho_task_get_process_name (profile->dict, waker->task));
  tacho_html_add_text (json, "thread", tacho_task_get_thread_name (profile->dict, waker->task));
  tacho_json_open (json, "calls", '[');
  for (guint i = waker->n_calls; i-- > 0;)
    tacho_html_add_text (json, NULL,
                         tacho_frames_get_function (profile->frames, waker->calls[i])->name);
  tacho_json_close (json, ']');
  tacho_json_close (json, '}');
}

void
tacho_html_wakes_add (const TachoHtmlWakes *self, const TachoHtmlStacks *stacks, TachoJson *json,
                      GString *out)
{
  guint32 count = 0, step = 0;

  tacho_json_open (json, "wakes", '{');
  tacho_json_uint (json, "at", out->len);
  for (guint i = 0; i < self->pieces->len; i++)
    {
      const Piece *piece = &g_array_index (self->pieces, Piece, i);
      guint32 stack = tacho_html_stacks_find (stacks, piece->node);

      if (stacks->fit->numbers[piece->node] == 0 || stack == 0)
        continue;
      tacho_put_zigzag (out, (gint64) piece->first_step - step);
      tacho_put_varint (out, piece->n_steps);
      tacho_put_varint (out, tacho_html_fit_find_task (stacks->fit, piece->task, piece->activity));
      tacho_put_varint (out, piece->activity);
      tacho_put_varint (out, stack - 1);
      tacho_put_varint (out, piece->waker);
      tacho_put_varint (out, piece->weight);
      step = piece->first_step;
      count++;
    }
  tacho_json_uint (json, "count", count);
  tacho_html_add_pair (json, "step", self->step_bins, stacks->fit->bin_factor);
  tacho_json_open (json, "wakers", '[');
  for (guint i = 0; i < self->wakers->len; i++)
    describe_waker (json, self->profile, &g_array_index (self->wakers, Waker, i));
  tacho_json_close (json, ']');
  tacho_json_close (json, '}');
}
