/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "report/scarcity.h"

#include "base/clock.h"
#include "base/timestamp.h"
#include "base/units.h"
#include "report/origin.h"
#include "report/remedy.h"

#include <math.h>

#define FEW_SAMPLES 100

/* With fewer ticks of the timer than this, a busy target can look idle by chance. */
#define ENOUGH_TICKS 20

/* Starting and stopping take some time in which no target runs. */
#define LEAST_WAIT_NS (200 * TACHO_NS_PER_MS)

/* Below this use of a CPU, a target spent most of its time off it. */
#define WAITING_LOAD 0.5

/* The notes which say that CPU time of the target, or of what it started, is not in the samples. */
static gboolean
tells_of_missing_time (const GPtrArray *recorded)
{
  static const char *const keys[] = {
    "cut", "damaged", "earlier-children", "interrupted", "left-running", "setuid", NULL,
  };

  for (guint i = 0; i < recorded->len; i++)
    if (g_strv_contains (keys, ((const TachoNote *) recorded->pdata[i])->key))
      return TRUE;
  return FALSE;
}

static gboolean
is_by_time (const TachoProfile *profile)
{
  TachoSpan range = tacho_filter_get_spec (profile->filter)->range;

  return range.first_ns != G_MININT64 || range.last_ns != G_MAXINT64;
}

static const TachoReader *
get_first_input (const TachoProfile *profile)
{
  return tacho_merge_get_readers (profile->merge)->pdata[0];
}

/* Whether the samples are all the CPU time of one program, so that the rest was spent off the CPU.
 */
static gboolean
has_all_cpu_time (const TachoProfile *profile, const GPtrArray *recorded)
{
  TachoOrigin origin = tacho_origin_of (get_first_input (profile));
  const char *event = tacho_reader_get_meta (get_first_input (profile), "event");
  double seconds = (double) tacho_profile_get_recorded_ns (profile) / TACHO_NS_PER_SECOND;

  return profile->time == TACHO_TIME_CPU && tacho_merge_get_readers (profile->merge)->len == 1 &&
         (origin.is_of_command || origin.is_of_pids) && event != NULL &&
         tacho_kind_is_time (event) && seconds * (double) origin.frequency >= ENOUGH_TICKS &&
         !tacho_filter_is_selective (profile->filter) && profile->lost == 0 &&
         profile->losses[TACHO_LOST_THROTTLED] == 0 && !tells_of_missing_time (recorded) &&
         tacho_notes_find (recorded, "filtered") == NULL;
}

/* Says how long the target was off the CPU, if it used less than @load of one. Or NULL. */
static char *
describe_waiting (const TachoProfile *profile, const GPtrArray *recorded, double load)
{
  gint64 recorded_ns = tacho_profile_get_recorded_ns (profile);
  g_autofree char *all = tacho_format_duration (recorded_ns);
  g_autofree char *waited = NULL;

  if (recorded_ns < LEAST_WAIT_NS ||
      (double) profile->total.weight >= load * (double) recorded_ns ||
      !has_all_cpu_time (profile, recorded))
    return NULL;
  waited = tacho_format_duration (recorded_ns - (gint64) profile->total.weight);

  /* Without the kernel's samples, its time may be missing too. */
  return g_strdup_printf (
      "the target was off the CPU%s for %s of %s",
      tacho_notes_find (recorded, "no-kernel") != NULL ? " or in the kernel" : "", waited, all);
}

static const char *
advise_on_waiting (const TachoProfile *profile)
{
  return profile->has_waits ? "--time wall shows where it waited"
                            : "'tacho record --wall' shows where it waits";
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

/* For a time range in which nothing was recording. */
static char *
describe_range (const TachoProfile *profile)
{
  gint64 first_ns = tacho_filter_get_spec (profile->filter)->range.first_ns;
  gint64 ahead_ns = tacho_span_length ((TachoSpan){ tacho_wall_ns (), first_ns });
  g_autofree char *start = NULL;

  if (ahead_ns == 0)
    return describe_coverage (profile);
  start = tacho_format_timestamp (first_ns);
  if (ahead_ns >= 24 * 3600 * TACHO_NS_PER_SECOND)
    return g_strdup_printf ("it lies in the future, from %s", start);
  return g_strdup_printf ("it lies in the future, from %s: a time with no date is today's, so put "
                          "'yesterday' before each, as in --since 'yesterday %s'",
                          start, strchr (start, ' ') + 1);
}

static char *
find_cause (const TachoProfile *profile, const GPtrArray *recorded)
{
  g_autofree char *waiting = describe_waiting (profile, recorded, 1);

  if (waiting != NULL)
    return g_strconcat (waiting, "; ", advise_on_waiting (profile), NULL);
  if (profile->lost > 0)
    return g_strdup ("all that were taken were lost");
  if (tacho_notes_find (recorded, "cut") != NULL && profile->extent.last_ns == 0)
    return g_strdup ("the input ends before the first were written");
  if (tells_of_missing_time (recorded))
    return g_strdup ("the next warnings say what is missing");
  return tacho_remedy_join ("too little ran for one to be taken",
                            tacho_remedy_for_few_samples (profile));
}

void
tacho_scarcity_explain_none (const TachoProfile *profile, const GPtrArray *recorded,
                             GPtrArray *notes)
{
  g_autofree char *cause = NULL;

  if (is_by_time (profile) && profile->extent.last_ns == 0)
    {
      cause = describe_range (profile);
      tacho_notes_add (notes, "no-samples", "there are no samples in that time range; %s", cause);
    }
  else if (tacho_filter_is_selective (profile->filter))
    tacho_notes_add (notes, "no-samples",
                     "no sample passes the filters; without them, 'tacho report --by process' or "
                     "'--by unit' shows what ran");
  else
    {
      cause = find_cause (profile, recorded);
      tacho_notes_add (notes, "no-samples", "there are no samples%s: %s",
                       is_by_time (profile) ? " in that time range" : "", cause);
    }
}

void
tacho_scarcity_check (const TachoProfile *profile, GPtrArray *notes)
{
  guint64 samples = profile->total.count;
  gboolean are_few = samples < FEW_SAMPLES;
  g_autofree char *waiting = describe_waiting (profile, notes, WAITING_LOAD);
  g_autofree char *finding = NULL;
  g_autofree char *text = NULL;

  if (waiting != NULL)
    tacho_notes_add (notes, "waiting", "%s, so the shares are of its CPU time alone; %s", waiting,
                     advise_on_waiting (profile));
  if (!are_few)
    return;

  /* Two standard errors of a share near one half. */
  finding =
      g_strdup_printf ("with only %u sample%s, shares can be off by %.0f points", (guint) samples,
                       tacho_plural (samples), 100 / sqrt ((double) samples));

  /* A higher rate would not show where the rest of the time went. */
  text = tacho_remedy_join (finding, waiting != NULL || tells_of_missing_time (notes)
                                         ? NULL
                                         : tacho_remedy_for_few_samples (profile));
  tacho_notes_add (notes, "few-samples", "%s", text);
}
