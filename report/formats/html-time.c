/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "report/formats/html-time.h"

#include "base/clock.h"
#include "report/formats/html-json.h"
#include "report/quality.h"

#include <math.h>
#include <time.h>

/* From this length on a recording is read by the clock, and not from its start. */
#define LONG_NS (120 * TACHO_NS_PER_SECOND)

/* The clock's offset is looked up at this many times, and sought between two that differ. */
#define ZONE_PROBES 400

static double
bins_until (const TachoHtmlFit *fit, gint64 time_ns)
{
  const TachoProfile *profile = fit->flame->profile;

  return (double) (gint64) ((guint64) time_ns - (guint64) profile->extent.first_ns) /
         (double) profile->bin_ns / fit->bin_factor;
}

static gboolean
uses_clock (const TachoProfile *profile)
{
  return tacho_quality_has_clock (profile->merge) && profile->extent.first_ns > 0 &&
         (tacho_quality_is_history (profile->merge) ||
          tacho_span_length (profile->extent) >= LONG_NS);
}

static gboolean
is_damaged (const TachoProfile *profile)
{
  const GPtrArray *readers = tacho_merge_get_readers (profile->merge);

  for (guint i = 0; i < readers->len; i++)
    if (tacho_reader_is_damaged (readers->pdata[i]))
      return TRUE;
  return FALSE;
}

static struct tm
get_local (time_t seconds)
{
  struct tm local = { 0 };

  localtime_r (&seconds, &local);
  return local;
}

static void
add_zone (TachoJson *json, time_t from)
{
  struct tm local = get_local (from);

  tacho_json_open (json, NULL, '{');
  tacho_json_int (json, "from_ms", (gint64) from * 1000);
  tacho_json_int (json, "offset_ms", (gint64) local.tm_gmtoff * 1000);
  tacho_html_add_text (json, "name", local.tm_zone != NULL ? local.tm_zone : "UTC");
  tacho_json_close (json, '}');
}

/* The page has the clock of the machine that wrote it, since `report` and --since have that too. */
static void
add_zones (TachoJson *json, TachoSpan extent)
{
  const time_t last = extent.last_ns / TACHO_NS_PER_SECOND;
  time_t low = extent.first_ns / TACHO_NS_PER_SECOND;
  const time_t stride = (last - low) / ZONE_PROBES + 1;

  add_zone (json, low);
  while (low < last)
    {
      time_t high = MIN (low + stride, last);
      long offset = get_local (low).tm_gmtoff;

      if (get_local (high).tm_gmtoff != offset)
        {
          while (high - low > 1)
            {
              time_t middle = low + (high - low) / 2;

              *(get_local (middle).tm_gmtoff == offset ? &low : &high) = middle;
            }
          add_zone (json, high);
        }
      low = high;
    }
}

static void
add_losses (TachoJson *json, const TachoHtmlFit *fit)
{
  const TachoProfile *profile = fit->flame->profile;

  for (guint32 bin = 0; bin * fit->bin_factor < profile->n_bins; bin++)
    {
      double lost = 0;

      for (guint32 i = bin * fit->bin_factor;
           i < MIN ((bin + 1) * fit->bin_factor, profile->n_bins); i++)
        lost += (double) profile->lost_by_bin[i];
      if (lost > 0)
        tacho_html_add_pair (json, NULL, bin, lost);
    }
}

static void
add_host (TachoJson *json, const TachoHtmlFit *fit, const char *host)
{
  const TachoProfile *profile = fit->flame->profile;
  g_autoptr (GArray) spans = tacho_merge_dup_host_spans (profile->merge, host);
  gint64 done_ns = profile->extent.first_ns;

  /* One capture may hold several hosts, and then does not say when each was recorded. */
  if (spans->len == 0)
    return;
  g_array_append_val (spans, ((TachoSpan){ profile->extent.last_ns, profile->extent.last_ns }));
  tacho_json_open (json, NULL, '{');
  tacho_html_add_text (json, "name", host);
  tacho_json_open (json, "gaps", '[');
  for (guint i = 0; i < spans->len; i++)
    {
      TachoSpan span = g_array_index (spans, TachoSpan, i);

      if (MIN (span.first_ns, profile->extent.last_ns) > done_ns)
        tacho_html_add_pair (json, NULL, bins_until (fit, done_ns),
                             bins_until (fit, MIN (span.first_ns, profile->extent.last_ns)));
      done_ns = MAX (done_ns, span.last_ns);
    }
  tacho_json_close (json, ']');
  tacho_json_close (json, '}');
}

/* A machine that was not recording was not idle. */
static void
add_hosts (TachoJson *json, const TachoHtmlFit *fit)
{
  g_autoptr (GHashTable) seen = g_hash_table_new (g_str_hash, g_str_equal);

  for (guint i = 0; i < fit->tasks->len; i++)
    {
      const char *host = g_array_index (fit->tasks, TachoPageTask, i).host;

      if (*host != '\0' && g_hash_table_add (seen, (gpointer) host))
        add_host (json, fit, host);
    }
}

void
tacho_html_add_time (TachoJson *json, const TachoHtmlFit *fit)
{
  const TachoProfile *profile = fit->flame->profile;
  const TachoSpan *gaps = (const void *) profile->gaps->data;
  guint32 n_bins = (profile->n_bins + fit->bin_factor - 1) / fit->bin_factor;
  gboolean timed = fit->flame->diff == NULL && n_bins > 1;

  tacho_json_bool (json, "timed", timed);
  tacho_json_bool (json, "damaged", is_damaged (profile));
  tacho_json_int (json, "start_ms", profile->extent.first_ns / TACHO_NS_PER_MS);
  tacho_json_int (json, "bin_ms",
                  llround ((double) profile->bin_ns / TACHO_NS_PER_MS * fit->bin_factor));
  tacho_json_uint (json, "bins", n_bins);
  tacho_json_open (json, "zones", '[');
  if (timed && uses_clock (profile))
    add_zones (json, profile->extent);
  tacho_json_close (json, ']');
  tacho_html_add_pair (json, "extent", 0, bins_until (fit, profile->extent.last_ns));
  tacho_json_open (json, "gaps", '[');
  for (guint i = 0; timed && i < profile->gaps->len; i++)
    tacho_html_add_pair (json, NULL, bins_until (fit, gaps[i].first_ns),
                         bins_until (fit, gaps[i].last_ns));
  tacho_json_close (json, ']');
  tacho_json_open (json, "hosts", '[');
  if (timed)
    add_hosts (json, fit);
  tacho_json_close (json, ']');
  tacho_json_open (json, "losses", '[');
  if (timed)
    add_losses (json, fit);
  tacho_json_close (json, ']');
}

/* The page names no function of a time that it leaves out. */
static char *
explain (const TachoFinding *finding, TachoSpan range)
{
  if (finding->shown[0].first_ns < range.first_ns || finding->shown[1].last_ns > range.last_ns)
    return g_strdup ("'tacho changes' says why, from time outside this page");
  return tacho_finding_describe (finding);
}

void
tacho_html_add_findings (TachoJson *json, const TachoHtmlFit *fit, const TachoChanges *changes)
{
  tacho_json_open (json, "findings", '[');
  for (guint i = 0; i < changes->findings->len; i++)
    {
      const TachoFinding *finding = &g_array_index (changes->findings, TachoFinding, i);
      const TachoSubject *subject = finding->subject;
      g_autofree char *name = tacho_html_name_service (subject->grouping, subject->name);
      g_autofree char *why =
          explain (finding, tacho_filter_get_spec (fit->flame->profile->filter)->range);

      tacho_json_open (json, NULL, '{');
      tacho_json_double (json, "bin", bins_until (fit, finding->time_ns));
      tacho_html_add_text (json, "name", name);
      tacho_html_add_text (json, "host", subject->host);
      tacho_html_add_text (json, "why", why);
      tacho_html_add_pair (json, "rates", finding->cpus[0], finding->cpus[1]);
      tacho_json_string (json, "unit",
                         changes->profile->time == TACHO_TIME_CPU ? "CPUs" : "threads");
      tacho_json_open (json, "sides", '[');
      for (guint side = 0; side < 2; side++)
        tacho_html_add_pair (json, NULL, bins_until (fit, finding->shown[side].first_ns),
                             bins_until (fit, finding->shown[side].last_ns));
      tacho_json_close (json, ']');
      tacho_json_close (json, '}');
    }
  tacho_json_close (json, ']');
}
