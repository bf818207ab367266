/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "report/pass.h"

#include "report/spread.h"
#include "report/thinner.h"

struct TachoPass
{
  TachoProfile *profile;
  TachoRows *rows;
  TachoProfileFlags flags;
  TachoMap nameless;  /* from a task to the same without ids */
  TachoMap stand_ins; /* from a location to the first stack that had it as its leaf */
  TachoId first_task;
  TachoId last_kind;
  guint32 last_kind_index;
  guint32 bin;
  TachoSpan bin_span;
  gboolean disordered; /* the clock was set back, or waits reach back */
  TachoSpread *spread; /* takes the waits, if there are several bins */
  TachoThinner *thinner;
};

TachoPass *
tacho_pass_new (TachoProfile *profile, TachoProfileFlags flags)
{
  const TachoFilterSpec *spec = tacho_filter_get_spec (profile->filter);
  TachoPass *self = g_new0 (TachoPass, 1);

  self->profile = profile;
  self->rows = tacho_rows_new ();
  self->flags = profile->is_folded ? 0 : flags;
  self->disordered = profile->n_runs > 1;

  /* These two filters need the stack of every sample. */
  if ((flags & TACHO_PROFILE_THIN) && spec->focus == NULL && spec->ignore == NULL)
    self->thinner = tacho_thinner_new (profile->merge, self->rows);
  return self;
}

static guint32
find_kind (TachoProfile *profile, TachoId id)
{
  TachoKind fresh = { .name = tacho_dict_string (profile->dict, id) };

  for (guint32 i = 0; i < profile->kinds->len; i++)
    if (tacho_profile_is_same_kind (profile, g_array_index (profile->kinds, TachoKind, i).name,
                                    fresh.name))
      return i;
  if (profile->kinds->len == TACHO_MAX_KINDS - 1)
    fresh.name = "[other]";
  if (profile->kinds->len < TACHO_MAX_KINDS)
    g_array_append_val (profile->kinds, fresh);
  return profile->kinds->len - 1;
}

static guint32
find_bin (const TachoProfile *profile, gint64 time_ns)
{
  guint64 bin =
      tacho_span_length ((TachoSpan){ profile->extent.first_ns, time_ns }) / profile->bin_ns;

  return (guint32) MIN (bin, profile->n_bins - 1);
}

static void
enter_bin (TachoPass *self, gint64 time_ns)
{
  const TachoProfile *profile = self->profile;
  guint32 bin = find_bin (profile, time_ns);

  self->disordered |= bin < self->bin;
  self->bin = bin;
  self->bin_span = TACHO_ALL_TIME;
  if (bin > 0)
    self->bin_span.first_ns = profile->extent.first_ns + self->bin * profile->bin_ns;
  if (bin + 1 < profile->n_bins)
    self->bin_span.last_ns = profile->extent.first_ns + (self->bin + 1) * profile->bin_ns;
}

static TachoId
reduce_task (TachoPass *self, TachoId id)
{
  guint32 known;
  TachoTask task;

  if (self->flags & TACHO_PROFILE_NO_TASKS)
    return 0;
  if (!(self->flags & TACHO_PROFILE_NO_IDS))
    return id;
  known = tacho_map_get (&self->nameless, id);
  if (known == 0)
    {
      task = *tacho_dict_task (self->profile->dict, id);
      task.pid = task.tid = 0;
      task.parent = 0;
      task.comm = task.process != 0 ? task.process : task.comm;
      known = tacho_dict_add_task (self->profile->dict, &task) + 1;
      tacho_map_set (&self->nameless, id, known);
    }
  return known - 1;
}

static void
note_thread (TachoPass *self, TachoId id)
{
  const TachoDict *dict = self->profile->dict;

  if (self->first_task == 0)
    self->first_task = id;
  self->profile->has_several_threads |=
      tacho_dict_task (dict, id)->tid != tacho_dict_task (dict, self->first_task)->tid;
}

static TachoId
reduce_stack (TachoPass *self, TachoId id)
{
  TachoId leaf, known;

  /* A wait's leaf says nothing of where it was. */
  if (!(self->flags & TACHO_PROFILE_LEAVES) || id == 0 ||
      tacho_profile_get_state (self->profile, id) != TACHO_STATE_RUNNING)
    return id;
  leaf = tacho_dict_stack (self->profile->dict, id)->location;
  known = tacho_map_get (&self->stand_ins, leaf);
  if (known != 0)
    return known;
  tacho_map_set (&self->stand_ins, leaf, id);
  return id;
}

static TachoSpread *
ensure_spread (TachoPass *self)
{
  const TachoProfile *profile = self->profile;

  if (self->spread == NULL)
    self->spread = tacho_spread_new (profile->extent.first_ns, profile->bin_ns, profile->n_bins);
  return self->spread;
}

void
tacho_pass_add_sample (TachoPass *self, const TachoEvent *event)
{
  TachoRow row = { reduce_task (self, event->task), reduce_stack (self, event->sample.stack),
                   MIN (event->sample.end, TACHO_N_ENDS),
                   .amount = { event->sample.weight, event->sample.count } };
  GArray *kinds = self->profile->kinds;

  if (event->time_ns < self->bin_span.first_ns || event->time_ns >= self->bin_span.last_ns)
    enter_bin (self, event->time_ns);
  if (event->sample.kind != self->last_kind || kinds->len == 0)
    {
      self->last_kind = event->sample.kind;
      self->last_kind_index = find_kind (self->profile, event->sample.kind);
    }
  if (event->type == TACHO_EVENT_SAMPLE)
    tacho_amount_add (&g_array_index (kinds, TachoKind, self->last_kind_index).amount, row.amount);
  if (self->profile->time != TACHO_TIME_CPU)
    note_thread (self, event->task);
  tacho_census_add (self->profile->census, event);
  row.bin = self->profile->n_runs > 1 ? tacho_merge_get_current (self->profile->merge) : self->bin;
  if (event->type == TACHO_EVENT_WAIT && self->profile->n_bins > 1)
    tacho_spread_add (ensure_spread (self), &row, self->last_kind_index,
                      tacho_event_get_span (event));
  else if (event->type == TACHO_EVENT_SAMPLE && self->thinner != NULL)
    tacho_thinner_add (self->thinner, &row, self->last_kind_index);
  else
    tacho_rows_add (self->rows, &row, self->last_kind_index);
}

void
tacho_pass_add_loss (TachoPass *self, const TachoEvent *event)
{
  TachoProfile *profile = self->profile;

  profile->losses[MIN (event->lost.reason, TACHO_N_LOSSES)] += event->lost.count;
  if (!tacho_loss_is_samples (event->lost.reason))
    return;
  profile->lost += event->lost.count;
  profile->lost_by_bin[find_bin (profile, event->time_ns)] += event->lost.count;
}

gsize
tacho_pass_size (const TachoPass *self)
{
  return tacho_rows_size (self->rows) +
         (self->spread != NULL ? tacho_spread_size (self->spread) : 0);
}

gboolean
tacho_pass_finish (TachoPass *self, gsize *count, guint16 **row_kinds)
{
  gboolean is_ordered = !self->disordered && self->spread == NULL;

  self->profile->thinning = self->thinner != NULL ? tacho_thinner_finish (self->thinner) : 1;
  if (self->spread != NULL)
    tacho_spread_finish (self->spread, self->rows);
  tacho_map_clear (&self->nameless);
  tacho_map_clear (&self->stand_ins);
  self->profile->rows = tacho_rows_finish (self->rows, count, row_kinds);
  g_free (self);
  return is_ordered;
}
