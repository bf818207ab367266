/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "report/warnings.h"

#include "base/clock.h"
#include "base/units.h"
#include "report/kind.h"
#include "report/remedy.h"
#include "report/runtime-warnings.h"
#include "report/scarcity.h"
#include "report/wait-checks.h"

/* Below these, nobody would read the result differently. `tacho info` has the exact numbers. */
#define TRUNCATED_SHARE 0.01
#define UNKNOWN_SHARE 0.05
#define COVERAGE_SLACK_NS (10 * TACHO_NS_PER_SECOND)

/* Takes @finding and @remedy. */
static void
add_warning (GPtrArray *notes, const char *key, char *finding, char *remedy)
{
  g_autofree char *text = tacho_remedy_join (finding, remedy);

  tacho_notes_add (notes, key, "%s", text);
  g_free (finding);
}

static void
check_losses (const TachoProfile *profile, GPtrArray *notes)
{
  for (guint loss = 0; loss <= TACHO_N_LOSSES; loss++)
    {
      guint64 count = profile->losses[loss];

      if (count > 0 && loss == TACHO_LOST_THROTTLED)
        add_warning (notes, "throttled",
                     g_strdup_printf ("the kernel paused sampling %" G_GUINT64_FORMAT " time%s",
                                      count, tacho_plural (count)),
                     tacho_remedy_for_loss (profile, loss));
      else if (count > 0)
        add_warning (
            notes, "lost",
            g_strdup_printf ("%" G_GUINT64_FORMAT " %s", count, tacho_loss_describe (loss)->text),
            tacho_remedy_for_loss (profile, loss));
    }
}

/* The blames that share a reason. */
typedef struct
{
  const TachoBlame *worst; /* or NULL if there is none */
  TachoAmount amount;
  guint n_files;
} Culprits;

/* A @reason of @n_reasons stands for all that this version does not know. */
static Culprits
find_culprits (const GArray *blames, guint32 reason, guint32 n_reasons)
{
  Culprits found = { 0 };

  for (guint i = 0; i < blames->len; i++)
    {
      const TachoBlame *blame = &g_array_index (blames, TachoBlame, i);

      if (MIN (blame->reason, n_reasons) != reason || blame->amount.count == 0)
        continue;
      if (found.n_files++ == 0)
        found.worst = blame;
      tacho_amount_add (&found.amount, blame->amount);
    }
  return found;
}

/* ", in libc.so.6", or nothing. */
static char *
describe_place (const Culprits *culprits)
{
  g_autofree char *library = g_path_get_basename (culprits->worst->path);

  if (*culprits->worst->path == '\0')
    return g_strdup ("");
  return g_strconcat (culprits->n_files > 1 ? ", most of all in " : ", in ", library, NULL);
}

static void
check_truncation (const TachoProfile *profile, GPtrArray *notes)
{
  double share = (double) profile->truncated / (double) profile->total.count;
  TachoEnd worst = TACHO_N_ENDS;
  g_autoptr (GArray) blames = NULL;
  g_autofree char *place = NULL;
  Culprits culprits;

  if (share < TRUNCATED_SHARE || profile->truncated == 0)
    return;
  for (TachoEnd end = 0; end < TACHO_N_ENDS; end++)
    if (tacho_end_is_truncated (end) && profile->ends[end].count > profile->ends[worst].count)
      worst = end;
  blames = tacho_quality_list_ends (profile);
  culprits = find_culprits (blames, worst, TACHO_N_ENDS);
  if (culprits.worst == NULL)
    return;

  /* For the other reasons, the file of the last frame is not the one at fault. */
  place = worst == TACHO_END_NO_RULE || worst == TACHO_END_NO_FILE ? describe_place (&culprits)
                                                                   : g_strdup ("");
  add_warning (notes, "truncated",
               g_strdup_printf ("%.1f%% of the stacks are truncated, so totals are too low (%s%s)",
                                100 * share, tacho_end_describe (worst)->text, place),
               tacho_remedy_for_end (profile, culprits.worst));
}

/* Makes a runtime's own note explain its unnamed code. Returns whether one does. */
static gboolean
blame_runtime (const TachoProfile *profile, const Culprits *culprits, GPtrArray *notes)
{
  const TachoRuntime *runtime =
      tacho_census_find_generator (profile->census, culprits->amount.count, FALSE);

  if (runtime != NULL && runtime->jit_naming != NULL)
    return FALSE;
  if (runtime != NULL && runtime->naming == NULL)
    tacho_notes_add_once (notes, runtime->note_key, "%s", runtime->note);
  for (guint i = 0; i < notes->len; i++)
    {
      const TachoRuntime *noted = tacho_runtime_find_by_note (((TachoNote *) notes->pdata[i])->key);

      if (noted != NULL &&
          (runtime != NULL ? noted == runtime : !noted->interprets || noted->has_nameless_jit))
        return TRUE;
    }
  return FALSE;
}

static void
check_unknowns (const TachoProfile *profile, GPtrArray *notes)
{
  g_autoptr (GArray) blames = tacho_quality_list_unknowns (profile);

  for (guint32 reason = 0; reason <= TACHO_N_UNKNOWNS; reason++)
    {
      Culprits culprits = find_culprits (blames, reason, TACHO_N_UNKNOWNS);
      double share = tacho_profile_share (profile, culprits.amount);
      g_autofree char *place = NULL;

      if (culprits.worst == NULL || share < UNKNOWN_SHARE ||
          (reason == TACHO_UNKNOWN_NO_JIT_NAME && blame_runtime (profile, &culprits, notes)) ||
          (reason == TACHO_UNKNOWN_KERNEL_HIDDEN && tacho_notes_find (notes, "other-kernel")))
        continue;
      place = describe_place (&culprits);
      add_warning (notes, "unknown-frames",
                   g_strdup_printf ("%.0f%% of the samples are in code with no name%s (%s)",
                                    100 * share, place, tacho_unknown_describe (reason)->text),
                   tacho_remedy_for_unknown (profile, culprits.worst));
    }
}

static void
check_unverified (const TachoProfile *profile, GPtrArray *notes)
{
  g_autoptr (GPtrArray) paths = tacho_quality_list_unverified (profile);
  g_autofree char *others = NULL;

  if (paths->len == 0 || tacho_notes_find (notes, "unverified") != NULL)
    return;
  others = g_strdup_printf (" and %u more file%s", paths->len - 1, tacho_plural (paths->len - 1));
  tacho_notes_add (notes, "unverified",
                   "the names in %s%s are unverified: there was no build ID to check, so they are "
                   "wrong if the file has changed since the recording; link with --build-id, and "
                   "use 'perf record --buildid-mmap'",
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
  if (profile->gaps->len == 0 || profile->n_runs > 1)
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

/* All the samples of a pprof profile are put at its start. */
static void
check_untimed (const TachoProfile *profile, GPtrArray *notes)
{
  const GPtrArray *readers = tacho_merge_get_readers (profile->merge);
  TachoSpan range = tacho_filter_get_spec (profile->filter)->range;

  for (guint i = 0; i < readers->len; i++)
    {
      TachoSpan whole = tacho_reader_get_extent (readers->pdata[i]);

      if (g_strcmp0 (tacho_reader_get_meta (readers->pdata[i], "source"), "pprof") == 0 &&
          ((range.first_ns > whole.first_ns && range.first_ns < whole.last_ns) ||
           (range.last_ns > whole.first_ns && range.last_ns < whole.last_ns)))
        {
          tacho_notes_add (notes, "untimed",
                           "the samples of a pprof profile have no times, so a range has all or "
                           "none of them; leave out --since and --until");
          return;
        }
    }
}

/* People sample faults to learn who holds memory. */
static void
check_page_faults (const TachoProfile *profile, GPtrArray *notes)
{
  if (tacho_kind_matches (profile->kind, "page-faults") ||
      tacho_kind_matches (profile->kind, "faults") ||
      tacho_kind_matches (profile->kind, "minor-faults"))
    tacho_notes_add (notes, "page-faults",
                     "page faults are not bytes held: a buffer that is freed and allocated again "
                     "counts each time; a heap profiler such as heaptrack shows who holds memory");
}

GPtrArray *
tacho_warnings_collect (const TachoProfile *profile)
{
  GPtrArray *notes = tacho_notes_new ();
  GPtrArray *recorded = tacho_quality_list_notes (profile);

  if (profile->total.count == 0)
    tacho_scarcity_explain_none (profile, recorded, notes);
  check_untimed (profile, notes);
  check_kinds (profile, notes);
  check_losses (profile, notes);
  tacho_check_waits (profile, notes);
  g_ptr_array_extend_and_steal (notes, recorded);
  tacho_runtime_warnings_update (profile, UNKNOWN_SHARE, notes);
  if (profile->total.count == 0)
    return notes;
  check_truncation (profile, notes);
  check_unknowns (profile, notes);
  check_unverified (profile, notes);
  if (tacho_quality_has_clock (profile->merge))
    {
      check_gaps (profile, notes);
      check_coverage (profile, notes);
    }
  check_page_faults (profile, notes);
  tacho_scarcity_check (profile, notes);
  return notes;
}
