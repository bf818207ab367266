/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "cli/input/find-changes.h"

typedef struct
{
  const TachoInput *model;
  TachoInput *fetched;
} Fetcher;

static TachoMerge *
fetch (TachoSpan range, gpointer data, GError **error)
{
  Fetcher *self = data;

  g_clear_pointer (&self->fetched, tacho_input_free);
  self->fetched = tacho_input_fetch_history (self->model, range, error);
  return self->fetched != NULL ? tacho_input_get_merge (self->fetched) : NULL;
}

void
tacho_input_prepare_changes (TachoInput *self)
{
  tacho_input_add_margins (self, TACHO_CHANGES_BEFORE_NS, TACHO_CHANGES_AFTER_NS);
}

TachoChanges *
tacho_input_find_changes (TachoInput *self, TachoProfile *profile, GError **error)
{
  Fetcher fetcher = { self, NULL };
  TachoChanges *changes =
      tacho_changes_find (tacho_input_get_merge (self), tacho_input_get_filter (self), profile,
                          tacho_input_is_history (self) ? fetch : NULL, &fetcher, error);

  g_clear_pointer (&fetcher.fetched, tacho_input_free);
  return changes;
}
