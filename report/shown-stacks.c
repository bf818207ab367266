/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "report/shown-stacks.h"

#include "report/runtime-work.h"

struct TachoShownStacks
{
  TachoDict *dict;
  TachoFrameChoice choice;
  TachoId n_locations; /* that were looked at */
  gboolean has_language;
  GArray *shown; /* by stack: what stands for it, or 0 until that is known */
  GArray *path;
  GArray *works; /* by location: one more than its TachoWork, or 0 until that is known */
};

TachoShownStacks *
tacho_shown_stacks_new (TachoDict *dict, TachoFrameChoice choice)
{
  TachoShownStacks *self = g_new0 (TachoShownStacks, 1);

  self->dict = dict;
  self->choice = choice;
  self->shown = g_array_new (FALSE, TRUE, sizeof (TachoId));
  self->path = g_array_new (FALSE, FALSE, sizeof (TachoId));
  self->works = g_array_new (FALSE, TRUE, sizeof (guint8));
  return self;
}

void
tacho_shown_stacks_free (TachoShownStacks *self)
{
  g_array_unref (self->shown);
  g_array_unref (self->path);
  g_array_unref (self->works);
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

static TachoWork
find_work (TachoShownStacks *self, TachoId id)
{
  const TachoDict *dict = self->dict;
  const TachoLocation *location = tacho_dict_location (dict, id);
  const char *path = tacho_dict_string (dict, tacho_dict_file (dict, location->file)->path);

  if (location->symbol == 0 || location->code != TACHO_CODE_NATIVE)
    return TACHO_WORK_OTHER;
  if (id >= self->works->len)
    g_array_set_size (self->works, id + 1);
  if (self->works->data[id] == 0)
    self->works->data[id] = (char) (1 + tacho_work_find (tacho_work_get_function (dict, location),
                                                         g_str_has_suffix (path, "/libjvm.so")));
  return (TachoWork) (self->works->data[id] - 1);
}

static TachoWork
find_work_of_call (TachoShownStacks *self, TachoId stack)
{
  return tacho_work_is_gil (self->dict, stack)
             ? TACHO_WORK_GIL
             : find_work (self, tacho_dict_stack (self->dict, stack)->location);
}

/* A distribution strips its interpreters, and most of a script's time would stand under addresses.
 */
static gboolean
is_hidden (TachoShownStacks *self, TachoId id, gboolean is_between)
{
  const TachoLocation *location = tacho_dict_location (self->dict, id);

  return self->choice == TACHO_FRAMES_LANGUAGE ||
         ((tacho_dict_file (self->dict, location->file)->flags & TACHO_FILE_INTERPRETER) &&
          (is_between || location->unknown == TACHO_UNKNOWN_NO_SYMBOL ||
           find_work (self, id) == TACHO_WORK_INTERPRETING));
}

static TachoId
add_label (TachoDict *dict, TachoId stack, TachoWork work)
{
  TachoSymbol symbol = { .function = tacho_dict_add_string (dict, tacho_work_get_label (work)) };
  TachoFile file = { .path = tacho_dict_add_string (dict, "[runtime]") };
  TachoLocation location = { .file = tacho_dict_add_file (dict, &file),
                             .variant = work,
                             .symbol = tacho_dict_add_symbol (dict, &symbol) };

  return tacho_dict_add_stack (dict, stack, tacho_dict_add_location (dict, &location));
}

/* Only the leaf and the language's frames are remembered, since whether another frame is hidden
 * depends on what it calls. A label is only for work inside the innermost of the language's. */
static TachoId
work_out (TachoShownStacks *self, TachoId stack)
{
  TachoId *known = &g_array_index (self->shown, TachoId, 0), id = stack, shown;
  guint innermost = G_MAXUINT;
  TachoWork labelled = TACHO_WORK_OTHER;
  gboolean is_inside, has_label = FALSE;

  g_array_set_size (self->path, 0);
  for (; id != 0; id = tacho_dict_stack (self->dict, id)->caller)
    {
      TachoId location = tacho_dict_stack (self->dict, id)->location;

      if (is_language (self->dict, location))
        {
          innermost = MIN (innermost, self->path->len);
          if (known[id] != 0)
            break;
        }
      else if (innermost == G_MAXUINT && !has_label)
        has_label = tacho_work_get_label (find_work_of_call (self, id)) != NULL;
      g_array_append_val (self->path, id);
    }
  if (innermost == G_MAXUINT && !has_label)
    return stack;

  shown = known[id];
  is_inside = id != 0;
  for (guint step = self->path->len; step-- > 0;)
    {
      TachoId location = get_leaf (self, step);
      TachoWork work = has_label && step < innermost
                           ? find_work_of_call (self, g_array_index (self->path, TachoId, step))
                           : labelled;

      if (work != labelled && tacho_work_get_label (work) != NULL)
        shown = add_label (self->dict, shown, labelled = work);
      if (is_language (self->dict, location))
        {
          shown = tacho_dict_add_stack (self->dict, shown, location);
          known[g_array_index (self->path, TachoId, step)] = shown;
          is_inside = TRUE;
        }
      else if (!is_hidden (self, location, is_inside && step > innermost))
        shown = tacho_dict_add_stack (self->dict, shown, location);
    }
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
