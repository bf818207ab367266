/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "report/warnings.h"

#include "base/clock.h"
#include "base/units.h"
#include "report/quality.h"
#include "report/remedy.h"

#include <math.h>

/* Below these, nobody would read the result differently. `tacho info` has the exact numbers. */
#define TRUNCATED_SHARE 0.01
#define UNKNOWN_SHARE 0.05
#define FEW_SAMPLES 100
#define COVERAGE_SLACK_NS (10 * TACHO_NS_PER_SECOND)

static void
add_reason (GPtrArray *notes, const char *key, const char *finding, TachoReason reason)
{
  tacho_notes_add (notes, key, "%s (%s)%s%s", finding, reason.text, reason.remedy ? "; " : "",
                   reason.remedy ? reason.remedy : "");
}

static gboolean
has_note (const GPtrArray *notes, const char *key_prefix)
{
  for (guint i = 0; i < notes->len; i++)
    if (g_str_has_prefix (((const TachoNote *) notes->pdata[i])->key, key_prefix))
      return TRUE;
  return FALSE;
}

/* All that the inputs recorded, whatever the filter. */
static char *
describe_coverage (const TachoProfile *profile)
{
  const GPtrArray *readers = tacho_merge_get_readers (profile->merge);
  TachoSpan all = { G_MAXINT64, G_MININT64 };
  g_autofree char *span = NULL;

  if (!tacho_quality_has_clock (profile->merge))
    return g_strdup ("the input has no wall times, so count from its start, as in start+2s");
  for (guint i = 0; i < readers->len; i++)
    if (tacho_reader_get_spans (readers->pdata[i])->len > 0)
      {
        all.first_ns = MIN (all.first_ns, tacho_reader_get_extent (readers->pdata[i]).first_ns);
        all.last_ns = MAX (all.last_ns, tacho_reader_get_extent (readers->pdata[i]).last_ns);
      }
  if (all.first_ns > all.last_ns)
    return g_strdup ("nothing was recording then");
  span = tacho_format_span (all);
  return g_strdup_printf ("the input covers %s", span);
}

static void
check_empty (const TachoProfile *profile, GPtrArray *notes)
{
  TachoSpan range = tacho_filter_get_spec (profile->filter)->range;
  gboolean by_time = range.first_ns != G_MININT64 || range.last_ns != G_MAXINT64;
  g_autofree char *coverage = describe_coverage (profile);

  if (tacho_filter_is_selective (profile->filter) && (!by_time || profile->extent.last_ns != 0))
    tacho_notes_add (notes, "no-samples",
                     "no sample passes the filters; without them, 'tacho report --by process' or "
                     "'--by unit' shows what ran");
  else if (by_time)
    tacho_notes_add (notes, "no-samples", "there are no samples in that time range; %s", coverage);
  else
    tacho_notes_add (notes, "no-samples",
                     "there are no samples: the target used almost no CPU; record for longer, or "
                     "raise the frequency with -F");
}

static void
check_losses (const TachoProfile *profile, GPtrArray *notes)
{
  for (guint loss = 0; loss <= TACHO_N_LOSSES; loss++)
    {
      guint64 count = profile->losses[loss];
      const TachoReason *reason = tacho_loss_describe (loss);

      if (count > 0 && loss == TACHO_LOST_THROTTLED)
        tacho_notes_add (notes, "throttled",
                         "the kernel paused sampling %" G_GUINT64_FORMAT " time%s; %s", count,
                         tacho_plural (count), reason->remedy);
      else if (count > 0)
        tacho_notes_add (notes, "lost", "%" G_GUINT64_FORMAT " %s%s%s", count, reason->text,
                         reason->remedy ? "; " : "", reason->remedy ? reason->remedy : "");
    }
}

static void
check_truncation (const TachoProfile *profile, GPtrArray *notes)
{
  double share = (double) profile->truncated / (double) profile->total.count;
  TachoEnd worst = TACHO_N_ENDS;
  g_autofree char *finding = NULL;

  if (share < TRUNCATED_SHARE)
    return;
  for (TachoEnd end = 0; end < TACHO_N_ENDS; end++)
    if (tacho_end_is_truncated (end) && profile->ends[end].count > profile->ends[worst].count)
      worst = end;
  finding =
      g_strdup_printf ("%.1f%% of the stacks are truncated, so totals are too low", 100 * share);
  add_reason (notes, "truncated", finding, tacho_remedy_for_end (profile, worst));
}

static void
check_unknowns (const TachoProfile *profile, GPtrArray *notes)
{
  g_autoptr (GArray) blames = tacho_quality_list_unknowns (profile);
  const gboolean advised[TACHO_N_UNKNOWNS + 1] = {
    [TACHO_UNKNOWN_NO_JIT_NAME] = has_note (notes, "jit-"),
    [TACHO_UNKNOWN_KERNEL_HIDDEN] = has_note (notes, "other-kernel"),
  };

  for (guint32 reason = 0; reason <= TACHO_N_UNKNOWNS; reason++)
    {
      g_autofree char *library = NULL;
      g_autofree char *finding = NULL;
      TachoAmount sum = { 0 };
      guint files = 0;

      for (guint i = 0; i < blames->len; i++)
        {
          const TachoBlame *blame = &g_array_index (blames, TachoBlame, i);

          if (MIN (blame->reason, TACHO_N_UNKNOWNS) != reason || blame->amount.count == 0)
            continue;
          if (files++ == 0 && *blame->path != '\0')
            library = g_path_get_basename (blame->path);
          tacho_amount_add (&sum, blame->amount);
        }
      if (tacho_profile_share (profile, sum) < UNKNOWN_SHARE || advised[reason])
        continue;
      finding = g_strdup_printf ("%.0f%% of the samples are in code with no name%s%s",
                                 100 * tacho_profile_share (profile, sum),
                                 library == NULL ? ""
                                 : files > 1     ? ", most of all in "
                                                 : ", in ",
                                 library != NULL ? library : "");
      add_reason (notes, "unknown-frames", finding, tacho_remedy_for_unknown (profile, reason));
    }
}

static void
check_unverified (const TachoProfile *profile, GPtrArray *notes)
{
  g_autoptr (GPtrArray) paths = tacho_quality_list_unverified (profile);
  g_autofree char *others = NULL;

  if (paths->len == 0 || has_note (notes, "unverified"))
    return;
  others = g_strdup_printf (" and %u more file%s", paths->len - 1, tacho_plural (paths->len - 1));
  tacho_notes_add (notes, "unverified",
                   "the names in %s%s are unverified: there was no build ID to check, so they are "
                   "wrong if the file has changed since the recording",
                   (char *) paths->pdata[0], paths->len > 1 ? others : "");
}

static void
check_gaps (const TachoProfile *profile, GPtrArray *notes)
{
  TachoSpan longest = { 0 };
  g_autofree char *length = NULL;
  g_autofree char *when = NULL;

  for (guint i = 0; i < profile->gaps->len; i++)
    {
      TachoSpan gap = g_array_index (profile->gaps, TachoSpan, i);

      if (tacho_span_length (gap) > tacho_span_length (longest))
        longest = gap;
    }
  if (profile->gaps->len == 0)
    return;
  length = tacho_format_duration (tacho_span_length (longest));
  when = tacho_format_span (longest);
  if (profile->gaps->len == 1)
    tacho_notes_add (notes, "gaps", "there is a gap of %s in which nothing was recorded: %s",
                     length, when);
  else
    tacho_notes_add (notes, "gaps",
                     "there are %u gaps in which nothing was recorded; the longest, of %s, is %s",
                     profile->gaps->len, length, when);
}

static void
check_coverage (const TachoProfile *profile, GPtrArray *notes)
{
  TachoSpan range = tacho_filter_get_spec (profile->filter)->range;
  TachoSpan before = { range.first_ns, profile->extent.first_ns };
  TachoSpan after = { profile->extent.last_ns, MIN (range.last_ns, tacho_wall_ns ()) };

  if ((range.first_ns != G_MININT64 && tacho_span_length (before) > COVERAGE_SLACK_NS) ||
      (range.last_ns != G_MAXINT64 && tacho_span_length (after) > COVERAGE_SLACK_NS))
    {
      g_autofree char *span = tacho_format_span (profile->extent);

      tacho_notes_add (notes, "partial-range", "of that time range, only %s was recorded", span);
    }
}

static void
check_kinds (const TachoProfile *profile, GPtrArray *notes)
{
  g_autoptr (GString) others = g_string_new (NULL);

  for (guint i = 0; i < profile->kinds->len && others->len < 200; i++)
    {
      const char *name = g_array_index (profile->kinds, TachoKind, i).name;

      if (name != profile->kind)
        g_string_append_printf (others, "%s%s", others->len > 0 ? ", " : "", name);
    }
  if (others->len > 0)
    tacho_notes_add (notes, "other-events",
                     "this shows only the samples of %s; --event picks another kind: %s",
                     profile->kind, others->str);
}

GPtrArray *
tacho_warnings_collect (const TachoProfile *profile)
{
  GPtrArray *notes = tacho_notes_new ();
  GPtrArray *recorded = tacho_quality_list_notes (profile);
  guint64 samples = profile->total.count;

  if (samples == 0 &&
      (tacho_filter_is_selective (profile->filter) || !has_note (recorded, "setuid")))
    check_empty (profile, notes);
  check_kinds (profile, notes);
  check_losses (profile, notes);
  g_ptr_array_extend_and_steal (notes, recorded);
  if (samples == 0)
    return notes;
  check_truncation (profile, notes);
  check_unknowns (profile, notes);
  check_unverified (profile, notes);
  if (tacho_quality_has_clock (profile->merge))
    {
      check_gaps (profile, notes);
      check_coverage (profile, notes);
    }
  /* Two standard errors of a share near one half. */
  if (samples < FEW_SAMPLES)
    tacho_notes_add (notes, "few-samples",
                     "with only %u sample%s, shares can be off by %.0f points; take a longer time, "
                     "or record with a higher -F",
                     (guint) samples, tacho_plural (samples), 100 / sqrt ((double) samples));
  return notes;
}
