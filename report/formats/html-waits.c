/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "report/formats/html-waits.h"

#include "base/map.h"
#include "report/walk.h"

#include <string.h>

/* A diff does not keep which rows went into a node, so the two are matched by their names. */
typedef struct
{
  const TachoProfile *profile;
  TachoMap paths;  /* a number from 1 on, by the number of the callers' path and a name's hash */
  GArray *surplus; /* of double, by path: its idle weight less its other weight */
} IdlePaths;

TachoState
tacho_html_find_state (const TachoFlameFunction *function)
{
  if (!g_str_equal (function->path, TACHO_WAIT_PATH))
    return TACHO_STATE_RUNNING;
  for (TachoState state = TACHO_STATE_CPU; state < TACHO_N_STATES; state++)
    {
      g_autofree char *name = g_strdup_printf ("[wait:%s]", tacho_state_describe (state)->key);

      if (g_str_equal (function->name, name))
        return state;
    }
  return TACHO_STATE_RUNNING;
}

/* A diff may add parameters or a place to a name, and may give all unnamed code one name. */
static guint32
extend_path (IdlePaths *self, guint32 callers, const char *name, gboolean is_unnamed)
{
  g_autofree char *stem = g_strndup (name, is_unnamed ? 0 : strcspn (name, "("));
  guint64 key = tacho_map_key (callers, g_str_hash (g_strchomp (stem)));
  guint32 path = tacho_map_number (&self->paths, key);

  if (path >= self->surplus->len)
    g_array_set_size (self->surplus, path + 1);
  return path;
}

static void
enter_call (TachoCall *calls, guint depth, gpointer data)
{
  IdlePaths *self = data;
  const TachoFunction *function =
      tacho_frames_get_function (self->profile->frames, calls[depth].function);

  calls[depth].number = extend_path (self, calls[depth - 1].number, function->name,
                                     (function->marks & TACHO_MARK_UNKNOWN) != 0);
}

static void
meet_row (gsize index, const TachoCall *leaf, gpointer data)
{
  IdlePaths *self = data;
  const TachoRow *row = &self->profile->rows[index];

  g_array_index (self->surplus, double, leaf->number) +=
      (double) row->amount.weight * (tacho_profile_is_idle (self->profile, row->stack) ? 1 : -1);
}

/* By node of a diff's flame. Both sides get one verdict, so that it cannot look like a change. */
static guint8 *
find_idle_nodes (const TachoFlame *flame)
{
  g_autoptr (GArray) surplus = g_array_new (FALSE, TRUE, sizeof (double));
  g_autofree guint32 *paths = g_new0 (guint32, flame->n_nodes);
  guint8 *idle = g_malloc0 (flame->n_nodes);
  IdlePaths self = { .surplus = g_array_set_size (surplus, 1) };

  for (guint side = 0; side < 2; side++)
    {
      self.profile = flame->diff->profiles[side];
      tacho_walk (self.profile, NULL, &(TachoVisitor){ enter_call, NULL, meet_row }, &self);
    }
  for (guint32 id = 1; id < flame->n_nodes; id++)
    {
      const TachoFlameFunction *function =
          &g_array_index (flame->functions, TachoFlameFunction, flame->nodes[id].function);

      paths[id] = extend_path (&self, paths[flame->nodes[id].parent], function->name,
                               function->kind == TACHO_FLAME_UNKNOWN);
      idle[id] = g_array_index (surplus, double, paths[id]) > 0;
    }
  tacho_map_clear (&self.paths);
  return idle;
}

TachoHtmlWaits *
tacho_html_waits_new (const TachoFlame *flame)
{
  const TachoProfile *profile = flame->profile;
  const TachoProfile *before = flame->diff != NULL ? flame->diff->profiles[0] : profile;
  TachoHtmlWaits *self = g_new0 (TachoHtmlWaits, 1);
  g_autofree guint8 *states = NULL;
  g_autofree guint8 *idle_nodes = NULL;

  self->activities = g_malloc0 (flame->rows->len);
  if (profile->time == TACHO_TIME_CPU && before->time == TACHO_TIME_CPU)
    return self;

  states = g_malloc (flame->functions->len);
  for (guint i = 0; i < flame->functions->len; i++)
    states[i] = tacho_html_find_state (&g_array_index (flame->functions, TachoFlameFunction, i));
  if (flame->diff != NULL)
    idle_nodes = find_idle_nodes (flame);
  for (guint i = 0; i < flame->rows->len; i++)
    {
      guint32 node = g_array_index (flame->rows, TachoFlameRow, i).node;
      TachoState state = states[flame->nodes[node].function];
      gboolean is_idle = idle_nodes != NULL
                             ? idle_nodes[node] && state != TACHO_STATE_RUNNING
                             : tacho_profile_is_idle (profile, profile->rows[i].stack);

      self->activities[i] = 2 * state + is_idle;
      self->has_waits |= state != TACHO_STATE_RUNNING;
      self->has_running |= state == TACHO_STATE_RUNNING;
    }
  /* The text of a diff counts idle waits too. */
  self->hides_idle = flame->diff == NULL && tacho_profile_hides_idle (profile);
  return self;
}

void
tacho_html_waits_free (TachoHtmlWaits *self)
{
  g_free (self->activities);
  g_free (self);
}
