/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "report/shown-stacks.h"

struct TachoShownStacks
{
  TachoDict *dict;
  TachoFrameChoice choice;
  TachoId n_locations; /* that were looked at */
  gboolean has_language;
  GArray *shown; /* by stack: what stands for it, or 0 until that is known */
  GArray *path;
};

TachoShownStacks *
tacho_shown_stacks_new (TachoDict *dict, TachoFrameChoice choice)
{
  TachoShownStacks *self = g_new0 (TachoShownStacks, 1);

  self->dict = dict;
  self->choice = choice;
  self->shown = g_array_new (FALSE, TRUE, sizeof (TachoId));
  self->path = g_array_new (FALSE, FALSE, sizeof (TachoId));
  return self;
}

void
tacho_shown_stacks_free (TachoShownStacks *self)
{
  g_array_unref (self->shown);
  g_array_unref (self->path);
  g_free (self);
}

static gboolean
is_language (const TachoDict *dict, TachoId location)
{
  return tacho_code_get_language (tacho_dict_location (dict, location)->code) != NULL;
}

static TachoId
get_leaf (const TachoShownStacks *self, guint step)
{
  return tacho_dict_stack (self->dict, g_array_index (self->path, TachoId, step))->location;
}

/* A distribution strips its interpreters, and most of a script's time would stand under addresses.
 */
static gboolean
is_hidden (const TachoShownStacks *self, TachoId id, gboolean is_between)
{
  const TachoLocation *location = tacho_dict_location (self->dict, id);

  return self->choice == TACHO_FRAMES_LANGUAGE ||
         ((tacho_dict_file (self->dict, location->file)->flags & TACHO_FILE_INTERPRETER) &&
          (is_between || location->unknown == TACHO_UNKNOWN_NO_SYMBOL));
}

/* Only the leaf and the language's frames are remembered, since whether another frame is hidden
 * depends on what it calls. */
static TachoId
work_out (TachoShownStacks *self, TachoId stack)
{
  TachoId *known = &g_array_index (self->shown, TachoId, 0), id = stack, shown;
  guint innermost = G_MAXUINT;
  gboolean is_inside;

  g_array_set_size (self->path, 0);
  for (; id != 0; id = tacho_dict_stack (self->dict, id)->caller)
    {
      if (is_language (self->dict, tacho_dict_stack (self->dict, id)->location))
        {
          innermost = MIN (innermost, self->path->len);
          if (known[id] != 0)
            break;
        }
      g_array_append_val (self->path, id);
    }
  if (innermost == G_MAXUINT)
    return stack;

  shown = known[id];
  is_inside = id != 0;
  for (guint step = self->path->len; step-- > 0;)
    if (is_language (self->dict, get_leaf (self, step)))
      {
        shown = tacho_dict_add_stack (self->dict, shown, get_leaf (self, step));
        known[g_array_index (self->path, TachoId, step)] = shown;
        is_inside = TRUE;
      }
    else if (!is_hidden (self, get_leaf (self, step), is_inside && step > innermost))
      shown = tacho_dict_add_stack (self->dict, shown, get_leaf (self, step));
  return shown;
}

TachoId
tacho_shown_stacks_get (TachoShownStacks *self, TachoId stack)
{
  if (self->choice == TACHO_FRAMES_ALL || stack == 0)
    return stack;
  while (!self->has_language &&
         self->n_locations < tacho_dict_count (self->dict, TACHO_TABLE_LOCATIONS))
    self->has_language = is_language (self->dict, self->n_locations++);
  if (!self->has_language)
    return stack;
  if (stack >= self->shown->len)
    g_array_set_size (self->shown, tacho_dict_count (self->dict, TACHO_TABLE_STACKS));
  if (g_array_index (self->shown, TachoId, stack) == 0)
    g_array_index (self->shown, TachoId, stack) = work_out (self, stack);
  return g_array_index (self->shown, TachoId, stack);
}
