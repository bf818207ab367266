/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "base/units.h"
#include "report/quality.h"
#include "report/remedy.h"
#include "report/views/info.h"
#include "report/views/summary.h"

#define LABEL_WIDTH 18
#define MAX_LISTED 8 /* the JSON has them all */

typedef struct
{
  GString *out;
  const TachoLayout *layout;
  const TachoProfile *profile;
} Page;

/* These come first, and the other keys follow by the alphabet. */
static const char *const main_keys[] = {
  "target", "host", "kernel", "cpus", "event", "frequency", "sampler", NULL,
};

static void G_GNUC_PRINTF (3, 4)
    add_field (const Page *page, const char *name, const char *format, ...)
{
  g_autofree char *fitted = tacho_fit_text (name, LABEL_WIDTH - 1);
  g_autofree char *label = g_strdup_printf ("%-*s", LABEL_WIDTH, fitted);
  g_autofree char *text = NULL;
  va_list args;

  va_start (args, format);
  text = g_strdup_vprintf (format, args);
  va_end (args);
  tacho_append_wrapped (page->out, page->layout, TACHO_DIM, label, text);
}

static void
add_meta (const Page *page, const char *key, const char *value)
{
  g_autofree char *name = g_strdelimit (g_strdup (key), "_", ' ');
  guint64 bytes;

  if ((g_str_equal (key, "ring_size") || g_str_equal (key, "stack_limit")) &&
      g_ascii_string_to_unsigned (value, 10, 0, G_MAXUINT64, &bytes, NULL))
    {
      g_autofree char *size = tacho_format_size (bytes);

      add_field (page, name, "%s", size);
    }
  else if (value != NULL && *value != '\0')
    add_field (page, name, "%s%s", value, g_str_equal (key, "frequency") ? " Hz" : "");
}

static gboolean
add_minor_meta (gpointer key, gpointer value, gpointer page)
{
  if (!g_strv_contains (main_keys, key))
    add_meta (page, key, value);
  return FALSE;
}

static void
add_input (Page *page, const TachoReader *reader)
{
  g_autofree char *size = tacho_format_size (tacho_reader_get_size (reader));

  g_string_append_c (page->out, '\n');
  tacho_append_line (page->out, page->layout, TACHO_BOLD, "About %s",
                     tacho_reader_get_name (reader));
  for (const char *const *key = main_keys; *key != NULL; key++)
    add_meta (page, *key, tacho_reader_get_meta (reader, *key));
  g_tree_foreach (tacho_reader_get_all_meta (reader), add_minor_meta, page);
  add_field (page, tacho_reader_get_meta (reader, "source") ? "as a capture" : "capture",
             "%s, format version %u, %s", size, tacho_reader_get_version (reader),
             tacho_reader_is_complete (reader) ? "complete" : "incomplete");
}

static void
add_times (const Page *page, const TachoProfile *profile)
{
  for (guint i = 0; i <= MIN (profile->gaps->len, MAX_LISTED); i++)
    {
      TachoSpan span = i == 0 ? profile->extent : g_array_index (profile->gaps, TachoSpan, i - 1);
      g_autofree char *when = tacho_format_span (span);
      g_autofree char *length = tacho_format_duration (tacho_span_length (span));

      add_field (page, i == 0 ? "time" : "gap", "%s (%s)", when, length);
    }
  if (profile->gaps->len > MAX_LISTED)
    add_field (page, "", "and %u more gaps", profile->gaps->len - MAX_LISTED);
}

static void
add_waits (const Page *page, const TachoProfile *profile)
{
  for (TachoState state = TACHO_STATE_CPU; state < TACHO_N_STATES; state++)
    {
      g_autofree char *time = tacho_format_weight (profile, profile->states[state].weight);

      if (profile->states[state].weight > 0)
        add_field (page, "", "%" G_GUINT64_FORMAT " of waits in the state %s, standing for %s",
                   profile->states[state].count, tacho_state_describe (state)->key, time);
    }
}

static void
add_counts (const Page *page, const TachoProfile *profile)
{
  add_field (page, "samples", "%" G_GUINT64_FORMAT, profile->total.count);
  for (guint i = 0; i < profile->kinds->len; i++)
    {
      const TachoKind *kind = &g_array_index (profile->kinds, TachoKind, i);
      g_autofree char *weight =
          tacho_kind_is_time (kind->name)
              ? tacho_format_duration ((gint64) MIN (kind->amount.weight, G_MAXINT64))
              : g_strdup_printf ("%" G_GUINT64_FORMAT " events", kind->amount.weight);

      if (kind->amount.count > 0 &&
          (profile->kinds->len > 1 || !g_str_equal (kind->name, "samples")))
        add_field (page, "", "%" G_GUINT64_FORMAT " of %s, standing for %s", kind->amount.count,
                   kind->name, weight);
    }
  add_waits (page, profile);
  add_field (page, "truncated", "%" G_GUINT64_FORMAT, profile->truncated);
  add_field (page, "lost", "%" G_GUINT64_FORMAT, profile->lost);
  for (guint loss = 0; loss <= TACHO_N_LOSSES; loss++)
    {
      const TachoReason *reason = tacho_loss_describe (loss);
      g_autofree char *text = NULL;

      if (profile->losses[loss] == 0 || loss == TACHO_LOST_THROTTLED)
        continue;
      text = tacho_remedy_join (reason->text, tacho_remedy_for_loss (profile, loss));
      add_field (page, "", "%" G_GUINT64_FORMAT " %s: %s", profile->losses[loss], reason->key,
                 text);
    }
  add_field (page, "throttled", "%" G_GUINT64_FORMAT, profile->losses[TACHO_LOST_THROTTLED]);
}

static const TachoReason *
describe (const TachoBlame *blame, gboolean is_end)
{
  return is_end ? tacho_end_describe (blame->reason) : tacho_unknown_describe (blame->reason);
}

/* Lists the files that share the reason of the blame at @first. */
static void
add_reason (const Page *page, const GArray *blames, guint first, gboolean are_ends)
{
  const TachoBlame *worst = &g_array_index (blames, TachoBlame, first);
  const TachoReason *reason = describe (worst, are_ends);
  g_autofree char *text =
      tacho_remedy_join (reason->text, are_ends ? tacho_remedy_for_end (page->profile, worst)
                                                : tacho_remedy_for_unknown (page->profile, worst));
  guint files = 0;

  add_field (page, reason->key, "%s", text);
  for (guint i = first; i < blames->len; i++)
    {
      const TachoBlame *blame = &g_array_index (blames, TachoBlame, i);
      const char *path = *blame->path != '\0' ? blame->path : "(no file)";

      if (describe (blame, are_ends) != reason || files++ >= MAX_LISTED)
        continue;
      if (are_ends)
        add_field (page, "", "%8" G_GUINT64_FORMAT "  %s", blame->amount.count, path);
      else
        add_field (page, "", "%8" G_GUINT64_FORMAT " %8" G_GUINT64_FORMAT "  %s",
                   blame->amount.count, blame->frames, path);
    }
  if (files > MAX_LISTED)
    add_field (page, "", "and %u more files; see --json", files - MAX_LISTED);
}

static void
add_blames (const Page *page, const char *heading, const GArray *blames, gboolean are_ends)
{
  g_autoptr (GHashTable) seen = g_hash_table_new (NULL, NULL);

  if (blames->len == 0)
    return;
  g_string_append_c (page->out, '\n');
  tacho_append_line (page->out, page->layout, TACHO_BOLD, "%s", heading);
  for (guint i = 0; i < blames->len; i++)
    if (g_hash_table_add (seen,
                          (gpointer) describe (&g_array_index (blames, TachoBlame, i), are_ends)))
      add_reason (page, blames, i, are_ends);
}

void
tacho_append_info_text (GString *out, const TachoLayout *layout, const TachoProfile *profile)
{
  const GPtrArray *readers = tacho_merge_get_readers (profile->merge);
  g_autoptr (GArray) ends = tacho_quality_list_ends (profile);
  g_autoptr (GArray) unknowns = tacho_quality_list_unknowns (profile);
  g_autoptr (GPtrArray) unverified = tacho_quality_list_unverified (profile);
  g_autoptr (GPtrArray) notes = tacho_quality_list_notes (profile);
  g_autofree char *title = tacho_profile_dup_title (profile);
  Page page = { out, layout, profile };

  tacho_append_line (out, layout, TACHO_BOLD, "%s", title);
  if (tacho_quality_has_clock (profile->merge) && profile->extent.last_ns != 0)
    add_times (&page, profile);
  add_counts (&page, profile);
  for (guint i = 0; i < unverified->len; i++)
    add_field (&page, i == 0 ? "unverified names" : "", "%s", (char *) unverified->pdata[i]);
  if (notes->len > 0)
    g_string_append_c (out, '\n');
  tacho_summary_append_notes (out, layout, "Note: ", notes, TACHO_UNLIMITED);
  add_blames (&page, "Where stacks end (samples, file of the outermost frame)", ends, TRUE);
  add_blames (&page, "Frames with no name (as the leaf, at any depth, file)", unknowns, FALSE);
  for (guint i = 0; i < readers->len; i++)
    add_input (&page, readers->pdata[i]);
}
