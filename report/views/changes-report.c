/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "report/views/changes-report.h"

#include "base/text.h"
#include "base/timestamp.h"
#include "base/units.h"
#include "report/changes/steps.h"
#include "report/views/summary.h"

#include <math.h>

#define INDENT "    "

/* Without seconds, where they mean nothing. */
static char *
format_moment (const TachoChanges *changes, gint64 time_ns)
{
  char *text = tacho_format_timestamp (time_ns);
  char *seconds = text + strlen ("2026-03-29 03:10");

  if (changes->bin_ns >= 60 * TACHO_NS_PER_SECOND)
    memmove (seconds, seconds + strlen (":00"), strlen (seconds + strlen (":00")) + 1);
  return text;
}

static char *
dup_head (const TachoChanges *changes, const TachoFinding *finding)
{
  const double *cpus = finding->cpus;
  g_autofree char *when = format_moment (changes, finding->time_ns);
  int decimals = fabs (cpus[1] - cpus[0]) < 0.5 ? 2 : 1;

  return g_strdup_printf ("%s  %s%s%s   %.*f -> %.*f %s", when, finding->subject->name,
                          changes->has_several_hosts ? " on " : "",
                          changes->has_several_hosts ? finding->subject->host : "", decimals,
                          cpus[0], decimals, cpus[1],
                          changes->profile->time == TACHO_TIME_CPU ? "CPUs" : "threads");
}

static void
append_doubts (GString *out, const TachoLayout *layout, const TachoChanges *changes,
               const TachoFinding *finding)
{
  g_autofree char *doubt = tacho_format_span (finding->doubt);
  g_autofree char *kept = tacho_format_duration (finding->kept_ns);

  if (tacho_span_length (finding->doubt) > changes->lasting_ns / 3)
    tacho_append_line (out, layout, TACHO_DIM, INDENT "It came at some time from %s.", doubt);
  if (fabs (log (finding->daily_factor)) > TACHO_MAX_DAILY_DIFFERENCE)
    tacho_append_line (out, layout, TACHO_DIM, INDENT "On other days the load %s by %.0f%% then.",
                       finding->daily_factor > 1 ? "rises" : "falls",
                       100 * fabs (finding->daily_factor - 1));
  if (finding->is_latest && finding->kept_ns < changes->lasting_ns)
    tacho_append_line (out, layout, TACHO_DIM, INDENT "It has lasted only %s so far.", kept);
}

/* Bytes that are no text can only be in a quoted word. They become $'\x1b', which a shell reads. */
static void
append_command (GString *out, const char *command)
{
  g_autoptr (GRegex) escapes = g_regex_new ("(\\\\x..)+", 0, 0, NULL);
  g_auto (GStrv) parts = g_strsplit (command, "\\", -1);

  for (guint i = 0; parts[i] != NULL; i++)
    {
      g_autofree char *text = tacho_text (parts[i]);
      g_autofree char *quoted = g_regex_replace (escapes, text, -1, 0, "'$'\\0''", 0, NULL);

      g_string_append_printf (out, "%s%s", i > 0 ? "\\" : "", quoted);
    }
}

static void
append_finding (GString *out, const TachoLayout *layout, const TachoChanges *changes,
                const TachoFinding *finding, const char *command)
{
  TachoStyle style = finding->cpus[1] > finding->cpus[0] ? TACHO_RED : TACHO_GREEN;
  g_autofree char *raw_head = dup_head (changes, finding);
  g_autofree char *raw_why = tacho_finding_describe (finding);
  g_autofree char *head = tacho_text (raw_head);
  g_autofree char *why = tacho_text (raw_why);

  g_string_append_c (out, '\n');
  tacho_append_cell (out, layout, style, head, 0);
  if (tacho_text_width (head) + tacho_text_width (why) + 3 <= layout->width)
    g_string_append_printf (out, "   %s\n", why);
  else
    {
      g_string_append_c (out, '\n');
      tacho_append_wrapped (out, layout, TACHO_PLAIN, INDENT, raw_why);
    }
  append_doubts (out, layout, changes, finding);

  /* It is never cut or wrapped, since it is there to be copied. */
  g_string_append (out, INDENT);
  append_command (out, command);
  g_string_append_c (out, '\n');
}

static void
append_left_out (GString *out, const TachoLayout *layout, const TachoChanges *changes)
{
  g_autofree char *passing = tacho_format_duration (TACHO_PASSING_LENGTHS * changes->lasting_ns);
  g_autoptr (GString) text = g_string_new (NULL);

  if (changes->n_recurring > 0)
    g_string_append_printf (text, ", %u step%s that other days have too", changes->n_recurring,
                            tacho_plural (changes->n_recurring));
  if (changes->n_passing > 0)
    g_string_append_printf (text, ", %u job%s or lull%s that ended within %s", changes->n_passing,
                            tacho_plural (changes->n_passing), tacho_plural (changes->n_passing),
                            passing);
  if (changes->n_smaller > 0)
    g_string_append_printf (text, ", %u smaller step%s that a filter or a shorter time would show",
                            changes->n_smaller, tacho_plural (changes->n_smaller));
  if (text->len == 0)
    return;
  g_string_append_c (out, '\n');
  tacho_append_wrapped (out, layout, TACHO_DIM, "Left out: ", text->str + strlen (", "));
}

void
tacho_append_changes_text (GString *out, const TachoLayout *layout, const TachoChanges *changes,
                           char *const *commands)
{
  g_autofree char *title = tacho_profile_dup_title (changes->profile);
  g_autofree char *when = tacho_format_span (changes->profile->extent);

  tacho_append_line (out, layout, TACHO_BOLD, "Lasting changes in the %s of %s",
                     tacho_profile_name_time (changes->profile), title);
  tacho_append_line (out, layout, TACHO_PLAIN, "%s", when);
  if (changes->findings->len == 0)
    g_string_append (out, "\nNo unit's cost changed and stayed so.\n");
  for (guint i = 0; i < changes->findings->len; i++)
    append_finding (out, layout, changes, &g_array_index (changes->findings, TachoFinding, i),
                    commands[i]);
  append_left_out (out, layout, changes);
}

static void
add_sides (TachoJson *json, const TachoFinding *finding)
{
  for (guint side = 0; side < 2; side++)
    {
      tacho_json_open (json, side == 0 ? "before" : "after", '{');
      tacho_json_double (json, "cpus", finding->cpus[side]);
      tacho_json_int (json, "start_ns", finding->shown[side].first_ns);
      tacho_json_int (json, "end_ns", finding->shown[side].last_ns);
      tacho_json_close (json, '}');
    }
}

static void
add_cause (TachoJson *json, const TachoCause *cause)
{
  tacho_json_string (json, "cause", tacho_cause_get_key (cause));
  tacho_json_double (json, "load", cause->load);
  tacho_json_open (json, "functions", '[');
  for (const TachoCulprit *culprit = cause->culprits; culprit < cause->culprits + cause->n_culprits;
       culprit++)
    {
      tacho_json_open (json, NULL, '{');
      tacho_summary_add_function (json, culprit->name, culprit->library, culprit->marks);
      tacho_json_double (json, "before", culprit->cpus[0]);
      tacho_json_double (json, "after", culprit->cpus[1]);
      tacho_json_close (json, '}');
    }
  tacho_json_close (json, ']');
}

static void
add_finding (TachoJson *json, const TachoFinding *finding, const char *command)
{
  g_autofree char *text = tacho_finding_describe (finding);

  tacho_json_open (json, NULL, '{');
  tacho_json_int (json, "time_ns", finding->time_ns);
  tacho_json_int (json, "earliest_ns", finding->doubt.first_ns);
  tacho_json_int (json, "latest_ns", finding->doubt.last_ns);
  tacho_json_int (json, "kept_ns", finding->kept_ns);
  tacho_json_string (json, "by", tacho_grouping_get_name (finding->subject->grouping));
  tacho_json_string (json, "name", finding->subject->name);
  tacho_json_name (json, "host", finding->subject->host);
  add_sides (json, finding);
  tacho_json_double (json, "daily_factor", finding->daily_factor);
  add_cause (json, &finding->cause);
  tacho_json_open (json, "builds", '[');
  for (guint i = 0; i < finding->builds->len; i++)
    {
      tacho_json_open (json, NULL, '{');
      tacho_build_add_json (json, &g_array_index (finding->builds, TachoBuild, i));
      tacho_json_close (json, '}');
    }
  tacho_json_close (json, ']');
  tacho_json_bool (json, "restarted", finding->was_restarted);
  tacho_json_string (json, "text", text);
  tacho_json_string (json, "command", command);
  tacho_json_close (json, '}');
}

void
tacho_append_changes_json (GString *out, const TachoChanges *changes, char *const *commands)
{
  TachoJson json = { .out = out };

  tacho_json_open (&json, NULL, '{');
  tacho_summary_add_json_with_warnings (&json, changes->profile);
  tacho_json_int (&json, "lasting_ns", changes->lasting_ns);
  tacho_json_open (&json, "changes", '[');
  for (guint i = 0; i < changes->findings->len; i++)
    add_finding (&json, &g_array_index (changes->findings, TachoFinding, i), commands[i]);
  tacho_json_close (&json, ']');
  tacho_json_open (&json, "left_out", '{');
  tacho_json_uint (&json, "recurring", changes->n_recurring);
  tacho_json_uint (&json, "passing", changes->n_passing);
  tacho_json_uint (&json, "smaller", changes->n_smaller);
  tacho_json_close (&json, '}');
  tacho_json_finish (&json);
}
