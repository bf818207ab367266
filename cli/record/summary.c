/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "cli/record/summary.h"

#include "base/units.h"

static gboolean
tells_early_end (const TachoNote *note)
{
  return g_str_equal (note->key, "size-limit") || g_str_equal (note->key, "ended-early");
}

gboolean
tacho_record_say_early_end (const GPtrArray *notes)
{
  for (guint i = 0; i < notes->len; i++)
    if (tells_early_end (notes->pdata[i]))
      {
        tacho_cli_say ("%s", ((const TachoNote *) notes->pdata[i])->text);
        return TRUE;
      }
  return FALSE;
}

/* Any note does, unless it is listed here, so that a new one cannot be forgotten. */
static gboolean
tells_what_is_missing (const TachoRecordPlan *plan, const TachoNote *note)
{
  return !tells_early_end (note) && !g_str_equal (note->key, "small-rings") &&
         !(plan->recording.sampler.user_only && g_str_equal (note->key, "no-kernel"));
}

void
tacho_record_say_summary (const TachoRecordPlan *plan, const char *path, TachoCounters counters,
                          const GPtrArray *notes)
{
  g_autoptr (GPtrArray) warnings = g_ptr_array_new ();
  g_autoptr (GString) line = g_string_new (NULL);
  g_autofree char *window = tacho_format_duration (plan->window_ns);
  g_autofree char *size = tacho_format_size (counters.bytes);

  for (guint i = 0; i < notes->len; i++)
    if (tells_what_is_missing (plan, notes->pdata[i]))
      g_ptr_array_add (warnings, ((const TachoNote *) notes->pdata[i])->text);

  if (plan->window_ns != 0)
    g_string_printf (line, "saved up to the last %s to %s", window, path);
  else
    g_string_printf (line, "saved %" G_GUINT64_FORMAT " sample%s to %s (%s)", counters.samples,
                     counters.samples == 1 ? "" : "s", path, size);
  if (counters.lost > 0)
    g_string_append_printf (line, ", and lost %" G_GUINT64_FORMAT, counters.lost);
  if (counters.samples + counters.lost == 0 && warnings->len == 0)
    g_string_append (line, "; the target used too little CPU time to be sampled");
  else if (counters.samples > 0 && g_str_equal (path, TACHO_DEFAULT_CAPTURE))
    g_string_append (line, "; next: tacho report, or tacho view");
  tacho_cli_say ("%s", line->str);
  for (guint i = 0; i < warnings->len; i++)
    tacho_cli_say ("warning: %s", (const char *) warnings->pdata[i]);
}
