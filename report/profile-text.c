/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The words and figures in which views speak of a profile. */
#include "report/profile.h"

#include "base/timestamp.h"
#include "base/units.h"

#include <math.h>

char *
tacho_profile_dup_states_aside (const TachoProfile *self)
{
  GString *keys = g_string_new (NULL);

  for (TachoState state = 0; state < TACHO_N_STATES; state++)
    if (self->states_aside >> state & 1)
      g_string_append_printf (keys, "%s%s", keys->len > 0 ? "," : "",
                              tacho_state_describe (state)->key);
  return g_string_free (keys, FALSE);
}

char *
tacho_profile_dup_title (const TachoProfile *self)
{
  const GPtrArray *readers = tacho_merge_get_readers (self->merge);
  g_autoptr (GPtrArray) parts = g_ptr_array_new ();

  for (guint i = 0; i < readers->len; i++)
    {
      const char *part = tacho_reader_get_meta (readers->pdata[i], "target");

      if (part == NULL || *part == '\0')
        part = tacho_reader_get_name (readers->pdata[i]);
      if (!g_ptr_array_find_with_equal_func (parts, part, g_str_equal, NULL))
        g_ptr_array_add (parts, (gpointer) part);
    }
  g_ptr_array_add (parts, NULL);
  return g_strjoinv (", ", (char **) parts->pdata);
}

const char *
tacho_profile_name_time (const TachoProfile *self)
{
  return self->time == TACHO_TIME_CPU    ? "CPU time"
         : self->time == TACHO_TIME_WAIT ? "time waited"
                                         : "thread time";
}

const char *
tacho_profile_get_heading (const TachoProfile *self)
{
  return !self->is_time ? "Count" : self->time == TACHO_TIME_CPU ? "CPU" : "Time";
}

char *
tacho_format_weight (const TachoProfile *profile, guint64 weight)
{
  if (profile->is_time)
    return tacho_format_duration ((gint64) MIN (weight, G_MAXINT64));
  if (tacho_merge_get_decimals (profile->merge) > 0 && g_str_equal (profile->kind, "samples"))
    return g_strdup_printf ("%g",
                            (double) weight / pow (10, tacho_merge_get_decimals (profile->merge)));
  return g_strdup_printf ("%" G_GUINT64_FORMAT, weight);
}

char *
tacho_format_span (TachoSpan span)
{
  const gsize date_length = strlen ("2026-03-29 ");
  g_autofree char *first = tacho_format_timestamp (span.first_ns);
  g_autofree char *last = tacho_format_timestamp (span.last_ns);

  return g_strdup_printf ("%s to %s", first,
                          last + (strncmp (first, last, date_length) == 0 ? date_length : 0));
}
