/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "report/views/summary.h"

#include "base/timestamp.h"
#include "base/units.h"
#include "report/quality.h"
#include "report/warnings.h"

char *
tacho_summary_describe (const TachoProfile *profile)
{
  GString *text = g_string_new (NULL);
  g_autofree char *weight =
      tacho_format_weight (profile, profile->total.weight + profile->aside.weight);
  guint64 count = profile->total.count + profile->aside.count;
  gint64 recorded_ns = tacho_profile_get_recorded_ns (profile);

  g_string_printf (text, "%" G_GUINT64_FORMAT " sample%s", count, tacho_plural (count));
  if (profile->is_time)
    g_string_append_printf (text, ", %s of %s", weight,
                            profile->time == TACHO_TIME_CPU    ? "CPU"
                            : profile->time == TACHO_TIME_WAIT ? "waiting"
                                                               : "thread time");
  else if (profile->total.count > 0 && !g_str_equal (profile->kind, "samples"))
    g_string_append_printf (text, ", %s %s", weight, profile->kind);
  else if (profile->total.weight != profile->total.count)
    g_string_append_printf (text, ", whose counts add up to %s", weight);
  if (recorded_ns > 1 && tacho_quality_has_clock (profile->merge))
    {
      g_autofree char *length = tacho_format_duration (recorded_ns);
      g_autofree char *start = tacho_format_timestamp (profile->extent.first_ns);

      g_string_append_printf (text, " in %s from %s", length, start);
    }
  return g_string_free (text, FALSE);
}

void
tacho_summary_append_heading (GString *out, const TachoLayout *layout, const TachoProfile *profile)
{
  g_autofree char *title = tacho_profile_dup_title (profile);
  g_autofree char *amounts = tacho_summary_describe (profile);
  g_autoptr (GString) quality = g_string_new (NULL);

  g_string_printf (quality, "%" G_GUINT64_FORMAT " lost, %" G_GUINT64_FORMAT " truncated",
                   profile->lost, profile->truncated);
  if (profile->truncated > 0)
    g_string_append_printf (quality, " (%.2f%%)",
                            100 * (double) profile->truncated / (double) profile->total.count);
  tacho_append_line (out, layout, TACHO_BOLD, "%s", title);
  tacho_append_line (out, layout, TACHO_PLAIN, "%s", amounts);
  tacho_append_line (out, layout, TACHO_PLAIN, "%s", quality->str);
}

int
tacho_summary_append_notes (GString *out, const TachoLayout *layout, const char *label,
                            const GPtrArray *notes, int max_lines)
{
  int lines = 0;

  for (guint i = 0; i < notes->len; i++)
    {
      const TachoNote *note = notes->pdata[i];
      gsize start = out->len;
      int added = tacho_append_wrapped (out, layout, TACHO_YELLOW, label, note->text);

      if (i > 0 && lines + added > max_lines)
        {
          g_string_truncate (out, start);
          tacho_append_line (out, layout, TACHO_YELLOW, "%u more warning%s; see --limit 0",
                             notes->len - i, tacho_plural (notes->len - i));
          return lines + 1;
        }
      lines += added;
    }
  return lines;
}

static void
add_span (TachoJson *json, TachoSpan span)
{
  tacho_json_int (json, "start_ns", span.first_ns);
  tacho_json_int (json, "end_ns", span.last_ns);
}

static void
add_states (TachoJson *json, const TachoProfile *profile)
{
  gboolean is_time = profile->is_time || profile->time != TACHO_TIME_CPU;

  tacho_json_string (json, "time", is_time ? tacho_time_names[profile->time] : NULL);
  tacho_json_open (json, "states", '{');
  for (TachoState state = 0; is_time && state < TACHO_N_STATES; state++)
    if (profile->states[state].weight > 0)
      tacho_summary_add_amount (json, tacho_state_describe (state)->key, profile,
                                profile->states[state]);
  tacho_json_close (json, '}');
  if (profile->time != TACHO_TIME_CPU)
    tacho_summary_add_amount (json, "idle", profile, profile->idle_total);
}

void
tacho_summary_add_json (TachoJson *json, const TachoProfile *profile)
{
  g_autofree char *title = tacho_profile_dup_title (profile);

  tacho_json_string (json, "title", title);
  tacho_json_name (json, "event", profile->kind);
  tacho_json_uint (json, "samples", profile->total.count);
  tacho_json_uint (json, "weight", profile->total.weight);
  tacho_json_string (json, "weight_unit", profile->is_time ? "ns" : "events");
  add_states (json, profile);
  tacho_json_uint (json, "lost", profile->lost);
  tacho_json_uint (json, "truncated", profile->truncated);
  tacho_json_uint (json, "throttled", profile->losses[TACHO_LOST_THROTTLED]);
  add_span (json, profile->extent);
  tacho_json_int (json, "recorded_ns", tacho_profile_get_recorded_ns (profile));
  tacho_json_open (json, "gaps", '[');
  for (guint i = 0; i < profile->gaps->len; i++)
    {
      tacho_json_open (json, NULL, '{');
      add_span (json, g_array_index (profile->gaps, TachoSpan, i));
      tacho_json_close (json, '}');
    }
  tacho_json_close (json, ']');
}

void
tacho_summary_add_notes (TachoJson *json, const char *key, const GPtrArray *notes)
{
  tacho_json_open (json, key, '[');
  for (guint i = 0; i < notes->len; i++)
    {
      const TachoNote *note = notes->pdata[i];

      tacho_json_open (json, NULL, '{');
      tacho_json_string (json, "key", note->key);
      tacho_json_string (json, "text", note->text);
      tacho_json_close (json, '}');
    }
  tacho_json_close (json, ']');
}

void
tacho_summary_add_json_with_warnings (TachoJson *json, const TachoProfile *profile)
{
  g_autoptr (GPtrArray) warnings = tacho_warnings_collect (profile);

  tacho_summary_add_json (json, profile);
  tacho_summary_add_notes (json, "warnings", warnings);
}

void
tacho_summary_add_amount (TachoJson *json, const char *key, const TachoProfile *profile,
                          TachoAmount amount)
{
  tacho_json_open (json, key, '{');
  tacho_json_uint (json, "samples", amount.count);
  tacho_json_uint (json, "weight", amount.weight);
  tacho_json_double (json, "share", tacho_profile_share (profile, amount));
  tacho_json_close (json, '}');
}

void
tacho_summary_add_function (TachoJson *json, const char *name, const char *library, guint32 marks)
{
  tacho_json_string (json, "name", name);
  tacho_json_name (json, "library", library);
  tacho_json_bool (json, "kernel", (marks & TACHO_MARK_KERNEL) != 0);
  tacho_json_bool (json, "jit", (marks & TACHO_MARK_JIT) != 0);
  tacho_json_bool (json, "inlined", (marks & TACHO_MARK_INLINED) != 0);
  tacho_json_string (json, "language", tacho_marks_get_language (marks));
}

void
tacho_summary_add_costs (TachoJson *json, const TachoProfile *profile, TachoAmount self,
                         TachoAmount total)
{
  tacho_summary_add_amount (json, "self", profile, self);
  tacho_summary_add_amount (json, "total", profile, total);
}
