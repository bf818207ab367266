/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "report/diff-measure.h"

#include "base/clock.h"
#include "base/map.h"

#include <string.h>

/* Sampling starts inside the exec, a little before the kernel reports it. On a busy machine the
 * process can wait for long in between, but then it has few samples. */
#define MAX_EXEC_DELAY_NS (100 * TACHO_NS_PER_MS)
#define MAX_SAMPLES_IN_EXEC 5

/* Whether the events hold the life of one command, from its exec to its exit. With @alone, every
 * sample must also be of that command or of its descendants. */
static gboolean
holds_whole_command (TachoProfile *profile, TachoReader *reader, gboolean alone)
{
  const TachoEvent *event;
  TachoMap family = { 0 };
  gboolean started = FALSE, ended = FALSE, fits = TRUE;
  gint64 first_ns = 0;
  guint64 n_samples = 0;
  gint32 command = 0;

  tacho_profile_rewind (profile);
  while (fits && (event = tacho_reader_next (reader)) != NULL)
    {
      const TachoTask *task = tacho_dict_task (profile->dict, event->task);
      gboolean is_exec = event->type == TACHO_EVENT_COMM && event->comm.exec;
      gboolean is_sample = event->type == TACHO_EVENT_SAMPLE;

      if (family.count == 0 && (is_exec || is_sample))
        {
          command = task->pid;
          first_ns = event->time_ns;
          tacho_map_set (&family, (guint32) command, TRUE);
        }
      if (is_exec || is_sample)
        {
          started |= is_exec && task->pid == command;
          n_samples += is_sample;
          fits = (started || n_samples <= MAX_SAMPLES_IN_EXEC ||
                  event->time_ns - first_ns < MAX_EXEC_DELAY_NS) &&
                 (!alone || tacho_map_get (&family, (guint32) task->pid));
        }
      else if (event->type == TACHO_EVENT_FORK)
        {
          /* A process that is seen to be forked is not the one that the recorder started. */
          fits = started;
          if (tacho_map_get (&family, (guint32) event->fork.parent_pid))
            tacho_map_set (&family, (guint32) task->pid, TRUE);
        }
      else if (event->type == TACHO_EVENT_EXIT)
        ended |= started && task->tid == command;
    }
  tacho_map_clear (&family);
  return fits && ended;
}

/* The description alone cannot prove it. A perf.data and older captures lack its keys, and the
 * part of a capture that --last or a time range has kept still has them. */
static gboolean
ran_to_its_end (TachoProfile *profile, TachoReader *reader)
{
  const TachoSpan range = tacho_filter_get_spec (profile->filter)->range;
  const TachoSpan extent = tacho_reader_get_extent (reader);
  const char *kind = tacho_reader_get_meta (reader, "target_kind");
  const char *ended = tacho_reader_get_meta (reader, "ended");
  const char *filter = tacho_reader_get_meta (reader, "filter");

  if (kind != NULL && !(g_str_equal (kind, "command") && g_strcmp0 (ended, "target") == 0))
    return FALSE;

  /* A filtered export lacks the events of processes, but says whether it was cut in time. */
  if (kind != NULL && filter != NULL && !strstr (filter, "--since") && !strstr (filter, "--until"))
    return range.first_ns <= extent.first_ns && range.last_ns >= extent.last_ns;
  return holds_whole_command (profile, reader, kind == NULL);
}

static gboolean
all_ran_to_their_end (TachoProfile *profile)
{
  const GPtrArray *readers = tacho_merge_get_readers (profile->merge);

  for (guint i = 0; i < readers->len; i++)
    if (readers->len != profile->n_runs || !ran_to_its_end (profile, readers->pdata[i]))
      return FALSE;
  return TRUE;
}

static gboolean
has_times (const TachoProfile *profile)
{
  return !profile->is_folded && tacho_profile_get_recorded_ns (profile) > 1;
}

TachoMeasure
tacho_measure_choose (TachoProfile *before, TachoProfile *after)
{
  if (!has_times (before) || !has_times (after))
    return TACHO_MEASURE_SHARE;
  return all_ran_to_their_end (before) && all_ran_to_their_end (after) ? TACHO_MEASURE_AMOUNT
                                                                       : TACHO_MEASURE_RATE;
}

/* Runs may have been recorded side by side, so each has its own time. */
static gint64
find_recorded_ns (const TachoProfile *profile, guint run)
{
  const TachoSpan range = tacho_filter_get_spec (profile->filter)->range;
  const GArray *spans;
  gint64 sum = 0;

  if (profile->n_runs == 1)
    return tacho_profile_get_recorded_ns (profile);
  spans = tacho_reader_get_spans (tacho_merge_get_readers (profile->merge)->pdata[run]);
  for (guint i = 0; i < spans->len; i++)
    {
      gint64 length =
          tacho_span_length (tacho_span_cut (g_array_index (spans, TachoSpan, i), range));

      sum += MIN (length, G_MAXINT64 - sum);
    }
  return sum;
}

double
tacho_measure_get_run_divisor (TachoMeasure measure, const TachoProfile *profile, guint run)
{
  if (measure == TACHO_MEASURE_RATE)
    return (double) MAX (find_recorded_ns (profile, run), 1) /
           (profile->is_time ? 1 : TACHO_NS_PER_SECOND);
  return measure == TACHO_MEASURE_SHARE
             ? (double) MAX (tacho_profile_get_run (profile, run).total.weight, 1)
             : 1;
}

double
tacho_measure_get_divisor (TachoMeasure measure, const TachoProfile *profile)
{
  double sum = 0;

  for (guint run = 0; run < profile->n_runs; run++)
    sum += tacho_measure_get_run_divisor (measure, profile, run);
  return sum;
}

const char *
tacho_measure_get_key (TachoMeasure measure)
{
  static const char *const keys[] = { "share", "amount", "rate" };

  return keys[measure];
}

char *
tacho_measure_describe (TachoMeasure measure, const TachoProfile *profile)
{
  if (measure == TACHO_MEASURE_SHARE)
    return g_strdup ("shares");
  if (profile->is_time && measure == TACHO_MEASURE_AMOUNT)
    return g_strdup (tacho_profile_name_time (profile));
  if (profile->is_time)
    return g_strdup (profile->time == TACHO_TIME_CPU    ? "CPUs in use"
                     : profile->time == TACHO_TIME_WAIT ? "threads waiting"
                                                        : "threads running or waiting");
  return g_strconcat (profile->kind, measure == TACHO_MEASURE_RATE ? " a second" : "", NULL);
}

char *
tacho_measure_format (TachoMeasure measure, const TachoProfile *profile, double value)
{
  if (measure == TACHO_MEASURE_SHARE)
    return g_strdup_printf ("%.2f%%", 100 * value);
  if (measure == TACHO_MEASURE_AMOUNT)
    return tacho_format_weight (profile,
                                value < (double) G_MAXUINT64 ? (guint64) value : G_MAXUINT64);
  if (profile->is_time)
    return g_strdup_printf ("%.*f %s", value > 0 && value < 0.001 ? 4 : 3, value,
                            profile->time == TACHO_TIME_CPU ? "CPUs" : "threads");
  return g_strdup_printf ("%.*f/s", value < 100 ? 2 : 0, value);
}
