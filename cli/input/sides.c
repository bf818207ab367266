/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "cli/input/sides.h"

#include "base/clock.h"
#include "base/error.h"
#include "base/units.h"

/* Known by its address, so no file's name can be taken for it. */
static char after_mark[] = "";

void
tacho_sides_mark (char **argv)
{
  for (; *argv != NULL && !g_str_equal (*argv, "--"); argv++)
    if (g_str_equal (*argv, "--after"))
      *argv = after_mark;
}

/* Without --after, one operand is both sides. */
static gboolean
split (char **operands, gboolean are_ranges, GPtrArray *before, GPtrArray *after, GError **error)
{
  guint n_marks = 0;
  gboolean has_separator = FALSE;

  for (; *operands != NULL; operands++)
    if (*operands == after_mark)
      n_marks++;
    else if (!has_separator && g_str_equal (*operands, "--"))
      has_separator = TRUE;
    else
      g_ptr_array_add (n_marks > 0 ? after : before, *operands);
  if (n_marks > 0)
    return (n_marks == 1 && before->len > 0 && after->len > 0) ||
           tacho_fail (error, TACHO_ERROR_USAGE,
                       "give --after once, between the earlier captures and the later ones");
  if (before->len > 2)
    return tacho_fail (error, TACHO_ERROR_USAGE,
                       "give two captures, or put --after between the earlier ones and the later");
  if (before->len < 2 && !are_ranges)
    return tacho_fail (error, TACHO_ERROR_USAGE,
                       "give two captures, or two time ranges: --since and --until for the later, "
                       "and --against, or --baseline-since and --baseline-until, for the earlier");
  if (before->len > 0)
    g_ptr_array_add (after,
                     before->len == 2 ? g_ptr_array_steal_index (before, 1) : before->pdata[0]);
  return TRUE;
}

static gboolean
parse_distance (const TachoBaseline *baseline, gint64 *distance_ns, GError **error)
{
  if (baseline->since != NULL || baseline->until != NULL)
    return tacho_fail (error, TACHO_ERROR_USAGE,
                       "give either --against or --baseline-since and --baseline-until, not both");
  if (!tacho_parse_duration (baseline->against, distance_ns, error))
    return FALSE;
  return *distance_ns > 0 ||
         tacho_fail (error, TACHO_ERROR_USAGE, "--against takes a duration such as 1d or 1w");
}

/* Where the later range is open, or reaches into the future, it ends with what was recorded. */
static TachoInput *
open_earlier (TachoInput *after, char **operands, gint64 distance_ns, GError **error)
{
  TachoSpan range = tacho_filter_get_spec (tacho_input_get_filter (after))->range;
  g_autoptr (GArray) spans = tacho_merge_dup_spans (tacho_input_get_merge (after));

  if (range.first_ns == G_MININT64)
    {
      tacho_fail (error, TACHO_ERROR_USAGE,
                  "--against needs --since, to say which time to compare");
      return NULL;
    }
  if (range.last_ns > tacho_wall_ns () && spans->len > 0)
    range.last_ns = g_array_index (spans, TachoSpan, spans->len - 1).last_ns;
  return tacho_input_open_range (
      after, operands,
      (TachoSpan){ MAX (range.first_ns, 0) - distance_ns, MAX (range.last_ns, 0) - distance_ns },
      error);
}

gboolean
tacho_sides_open (TachoSides *self, char **operands, const TachoBaseline *baseline, GError **error)
{
  g_autoptr (GPtrArray) earlier = g_ptr_array_new_null_terminated (1, NULL, TRUE);
  g_autoptr (GPtrArray) later = g_ptr_array_new_null_terminated (1, NULL, TRUE);
  gint64 distance_ns = 0;

  self->are_ranges =
      baseline->since != NULL || baseline->until != NULL || baseline->against != NULL;
  if (!split (operands, self->are_ranges, earlier, later, error) ||
      (baseline->against != NULL && !parse_distance (baseline, &distance_ns, error)))
    return FALSE;
  self->are_runs = !self->are_ranges;
  self->are_one_input =
      g_strv_equal ((const char *const *) earlier->pdata, (const char *const *) later->pdata);
  if (self->are_one_input && self->are_ranges && !tacho_input_has_times (self->after))
    return tacho_fail (error, TACHO_ERROR_USAGE,
                       "give the later time range too, with --since and --until");
  if (!tacho_input_open (self->after, (char **) later->pdata, error))
    return FALSE;
  self->before = distance_ns > 0
                     ? open_earlier (self->after, (char **) earlier->pdata, distance_ns, error)
                     : tacho_input_open_like (self->after, (char **) earlier->pdata,
                                              baseline->since, baseline->until, error);
  return self->before != NULL;
}

void
tacho_sides_clear (TachoSides *self)
{
  g_clear_pointer (&self->before, tacho_input_free);
}
