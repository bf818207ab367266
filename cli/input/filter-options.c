/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "cli/input/filter-options.h"

#include "base/clock.h"
#include "base/error.h"
#include "base/timestamp.h"
#include "base/units.h"
#include "cli/cli.h"
#include "report/output/terminal-text.h"

#include <string.h>

#define MAX_CPU 65535

/* Values are read as file names, which GLib leaves alone whatever the locale. */
static const GOptionArg one = G_OPTION_ARG_FILENAME, many = G_OPTION_ARG_FILENAME_ARRAY;

void
tacho_filter_options_add_names (TachoFilterOptions *self, GOptionContext *context)
{
  const GOptionEntry entries[] = {
    { "comm", 0, 0, many, &self->comms, "Only threads or processes of this name", "GLOB" },
    { "command", 0, 0, many, &self->commands, "Only this command line or title", "GLOB" },
    { "uid", 0, 0, many, &self->users, "Only these users, by number or name", "USER,..." },
    { "container", 0, 0, many, &self->containers, "Only this container, by name or id", "NAME" },
    { "pod", 0, 0, many, &self->pods, "Only this pod", "NAME" },
    { "focus", 0, 0, one, &self->focus, "Only stacks with such a function", "REGEX" },
    { "ignore", 0, 0, one, &self->ignore, "No stacks with such a function", "REGEX" },
    { "frames", 0, 0, one, &self->frames, "Which native frames to show beside a language's",
      "auto|all|language" },
    { "time", 0, 0, one, &self->time, "Time on the CPU, off it, or both", "cpu|wait|wall" },
    { "state", 0, 0, many, &self->states, "Only time in these states, such as lock", "STATE,..." },
    G_OPTION_ENTRY_NULL,
  };

  tacho_cli_add_options (context, entries);
}

void
tacho_filter_options_add (TachoFilterOptions *self, GOptionContext *context)
{
  const GOptionEntry entries[] = {
    { "since", 0, 0, one, &self->since, "From: -5min, '1 hour ago', 03:10, start+2s", "TIME" },
    { "until", 0, 0, one, &self->until, "Up to that time", "TIME" },
    { "pid", 0, 0, many, &self->pids, "Only these processes", "PID,..." },
    { "tid", 0, 0, many, &self->tids, "Only these threads", "TID,..." },
    { "unit", 0, 0, many, &self->units, "Only this systemd unit", "NAME" },
    { "cgroup", 0, 0, many, &self->cgroups, "Only this cgroup and those below it", "PATH" },
    { "host", 0, 0, many, &self->hosts, "Only this machine", "GLOB" },
    { "cpu", 0, 0, many, &self->cpus, "Only these CPUs, such as 0,2-3", "LIST" },
    { "event", 0, 0, one, &self->event, "The kind of sample, if there are several", "NAME" },
    { "no-inline", 0, 0, G_OPTION_ARG_NONE, &self->no_inline, "Leave out inlined frames", NULL },
    G_OPTION_ENTRY_NULL,
  };

  tacho_cli_add_options (context, entries);
  tacho_filter_options_add_names (self, context);
}

void
tacho_filter_options_clear (TachoFilterOptions *self)
{
  GStrv lists[] = { self->pids,     self->tids,       self->cpus,    self->comms,
                    self->units,    self->containers, self->hosts,   self->states,
                    self->commands, self->users,      self->cgroups, self->pods };
  char *texts[] = { self->since,  self->until,  self->event, self->focus,
                    self->ignore, self->frames, self->time };

  for (gsize i = 0; i < G_N_ELEMENTS (lists); i++)
    g_strfreev (lists[i]);
  for (gsize i = 0; i < G_N_ELEMENTS (texts); i++)
    g_free (texts[i]);
  *self = (TachoFilterOptions){ 0 };
}

/* Every sample that is kept matches an option's only value, so that names nothing else. A list, a
 * choice or a negation can, and a command's arguments are not handed on. */
static gboolean
names_only_kept (const char *name, char *const *values)
{
  return !g_str_equal (name, "ignore") && !g_str_equal (name, "command") && values[1] == NULL &&
         strpbrk (values[0], ", \n|![") == NULL;
}

static char *
to_text (const TachoFilterOptions *self, gboolean is_public)
{
  const struct
  {
    const char *name;
    char *const *values;
  } options[] = {
    { "pid", self->pids },
    { "tid", self->tids },
    { "cpu", self->cpus },
    { "comm", self->comms },
    { "command", self->commands },
    { "uid", self->users },
    { "unit", self->units },
    { "cgroup", self->cgroups },
    { "pod", self->pods },
    { "container", self->containers },
    { "host", self->hosts },
    { "state", self->states },
    /* CPU time is what a plain recording has, so it does not make one a part. */
    { "time",
      (char *[]){ !is_public || g_strcmp0 (self->time, "wait") == 0 ? self->time : NULL, NULL } },
    { "event", (char *[]){ self->event, NULL } },
    { "focus", (char *[]){ self->focus, NULL } },
    { "ignore", (char *[]){ self->ignore, NULL } },
  };
  GString *text = g_string_new (NULL);

  for (gsize i = 0; i < G_N_ELEMENTS (options); i++)
    for (char *const *value = options[i].values; value != NULL && *value != NULL; value++)
      {
        g_autofree char *quoted = g_shell_quote (*value);

        g_string_append_printf (text, " --%s", options[i].name);
        if (is_public && !names_only_kept (options[i].name, options[i].values))
          break;
        g_string_append_printf (text, " %s", quoted);
      }
  return g_string_free (text, FALSE);
}

char *
tacho_filter_options_to_text (const TachoFilterOptions *self)
{
  return to_text (self, FALSE);
}

char *
tacho_filter_options_to_public_text (const TachoFilterOptions *self)
{
  return to_text (self, TRUE);
}

static gboolean
add_numbers (GArray *numbers, char *item, gboolean ranges)
{
  char *dash = ranges ? strchr (item, '-') : NULL;
  guint64 highest = ranges ? MAX_CPU : G_MAXINT32, first, last;

  if (dash != NULL)
    *dash = '\0';
  if (!g_ascii_string_to_unsigned (g_strstrip (item), 10, 0, highest, &first, NULL) ||
      !g_ascii_string_to_unsigned (dash ? g_strstrip (dash + 1) : item, 10, first, highest, &last,
                                   NULL))
    return FALSE;
  for (guint32 number = (guint32) first; number <= last; number++)
    g_array_append_val (numbers, number);
  return TRUE;
}

static gboolean
read_numbers (const char *option, GStrv texts, gboolean ranges, GArray **numbers, GError **error)
{
  if (texts != NULL)
    *numbers = g_array_new (FALSE, FALSE, sizeof (guint32));
  for (GStrv text = texts; text != NULL && *text != NULL; text++)
    {
      /* Spaces and newlines are what pidof and pgrep print. */
      g_auto (GStrv) items = g_strsplit_set (*text, ", \n", -1);
      guint before = (*numbers)->len;
      gboolean good = TRUE;

      for (GStrv item = items; *item != NULL && good; item++)
        good = **item == '\0' || add_numbers (*numbers, *item, ranges);
      if (!good || (*numbers)->len == before)
        return tacho_fail (error, TACHO_ERROR_USAGE, "%s takes numbers such as %s, not '%s'",
                           option, ranges ? "0,2-3" : "812,813", *text);
    }
  return TRUE;
}

static gboolean
read_frames (const char *text, TachoFrameChoice *choice, GError **error)
{
  static const char *const names[] = {
    [TACHO_FRAMES_AUTO] = "auto", [TACHO_FRAMES_ALL] = "all", [TACHO_FRAMES_LANGUAGE] = "language"
  };

  for (*choice = 0; *choice < G_N_ELEMENTS (names); ++*choice)
    if (text == NULL || g_str_equal (text, names[*choice]))
      return TRUE;
  return tacho_fail (error, TACHO_ERROR_USAGE, "--frames takes auto, all or language, not '%s'",
                     text);
}

static gboolean
read_time (const char *text, TachoTime *time, GError **error)
{
  for (*time = TACHO_TIME_CPU; text != NULL && *time <= TACHO_TIME_WALL; ++*time)
    if (g_str_equal (text, tacho_time_names[*time]))
      return TRUE;
  *time = TACHO_TIME_AUTO;
  return text == NULL ||
         tacho_fail (error, TACHO_ERROR_USAGE, "--time takes cpu, wait or wall, not '%s'", text);
}

static gboolean
add_state (const char *name, guint32 *states, GError **error)
{
  g_autoptr (GString) known = g_string_new (NULL);

  for (TachoState state = 0; state < TACHO_N_STATES; state++)
    {
      const char *key = tacho_state_describe (state)->key;

      if (g_ascii_strcasecmp (name, key) == 0)
        {
          *states |= 1U << state;
          return TRUE;
        }
      g_string_append_printf (known, "%s%s", state > 0 ? ", " : "", key);
    }
  return tacho_fail (error, TACHO_ERROR_USAGE, "unknown state '%s'; choose from %s", name,
                     known->str);
}

static gboolean
read_states (GStrv texts, guint32 *states, GError **error)
{
  g_autofree char *all = texts != NULL ? g_strjoinv (",", texts) : g_strdup ("");
  g_auto (GStrv) names = g_strsplit_set (all, ", ", -1);

  for (GStrv name = names; *name != NULL; name++)
    if (**name != '\0' && !add_state (*name, states, error))
      return FALSE;
  return texts == NULL || *states != 0 || add_state (all, states, error);
}

static gboolean
read_users (GStrv texts, GStrv *users, GError **error)
{
  g_autofree char *all = texts != NULL ? g_strjoinv (",", texts) : g_strdup ("");
  g_auto (GStrv) words = g_strsplit_set (all, ", \t\r\n", -1);
  g_autoptr (GStrvBuilder) builder = g_strv_builder_new ();

  if (texts == NULL)
    return TRUE;
  for (GStrv word = words; *word != NULL; word++)
    if (**word != '\0')
      g_strv_builder_add (builder, *word);
  *users = g_strv_builder_end (builder);
  return **users != NULL || tacho_fail (error, TACHO_ERROR_USAGE,
                                        "--uid takes users such as 1000,postgres, not '%s'", all);
}

gboolean
tacho_filter_options_read (const TachoFilterOptions *self, TachoFilterSpec *spec, GError **error)
{
  spec->comms = g_strdupv (self->comms);
  spec->units = g_strdupv (self->units);
  spec->containers = g_strdupv (self->containers);
  spec->hosts = g_strdupv (self->hosts);
  spec->commands = g_strdupv (self->commands);
  spec->cgroups = g_strdupv (self->cgroups);
  spec->pods = g_strdupv (self->pods);
  spec->event = g_strdup (self->event);
  spec->focus = g_strdup (self->focus);
  spec->ignore = g_strdup (self->ignore);
  spec->hide_inlined = self->no_inline;
  return read_frames (self->frames, &spec->frames, error) &&
         read_time (self->time, &spec->time, error) &&
         read_states (self->states, &spec->states, error) &&
         read_users (self->users, &spec->users, error) &&
         read_numbers ("--pid", self->pids, FALSE, &spec->pids, error) &&
         read_numbers ("--tid", self->tids, FALSE, &spec->tids, error) &&
         read_numbers ("--cpu", self->cpus, TRUE, &spec->cpus, error);
}

gboolean
tacho_is_input_time (const char *text)
{
  return text != NULL && (g_str_has_prefix (text, "start") || g_str_has_prefix (text, "end"));
}

static gboolean
parse_time (const char *text, gint64 now_ns, TachoSpan extent, gint64 *time_ns, GError **error)
{
  g_autoptr (GTimeZone) zone = g_time_zone_new_local ();
  gboolean from_start = g_str_has_prefix (text, "start");
  const char *rest;
  gint64 offset_ns = 0;

  if (!tacho_is_input_time (text))
    return tacho_parse_timestamp (text, now_ns, zone, time_ns, error);
  rest = text + strlen (from_start ? "start" : "end");
  rest += strspn (rest, " ");
  if ((*rest != '\0' &&
       (*rest != (from_start ? '+' : '-') || !tacho_parse_duration (rest + 1, &offset_ns, NULL))) ||
      (from_start ? __builtin_add_overflow (extent.first_ns, offset_ns, time_ns)
                  : __builtin_sub_overflow (extent.last_ns, offset_ns - 1, time_ns)))
    return tacho_fail (error, TACHO_ERROR_USAGE,
                       "'%s' is not a time; write one like start+1.5s or end-1min", text);
  return TRUE;
}

gboolean
tacho_parse_range (const char *since, const char *until, TachoSpan extent, TachoSpan *range,
                   GError **error)
{
  gint64 now_ns = tacho_wall_ns ();

  *range = TACHO_ALL_TIME;
  if ((since != NULL && !parse_time (since, now_ns, extent, &range->first_ns, error)) ||
      (until != NULL && !parse_time (until, now_ns, extent, &range->last_ns, error)))
    return FALSE;
  if (range->first_ns > range->last_ns)
    {
      g_autofree char *first = tacho_format_timestamp (range->first_ns);
      g_autofree char *last = tacho_format_timestamp (range->last_ns);

      return tacho_fail (
          error, TACHO_ERROR_USAGE,
          "the range starts (%s) after it ends (%s); a time with no date is today's, "
          "so write 'yesterday 23:50' across midnight",
          first, last);
    }
  return TRUE;
}

gboolean
tacho_parse_limit (const char *text, int *limit, GError **error)
{
  guint64 rows = 0;

  if (text != NULL && !g_ascii_string_to_unsigned (text, 10, 0, G_MAXINT, &rows, NULL))
    return tacho_fail (error, TACHO_ERROR_USAGE,
                       "--limit takes a number of rows, or 0 for all, not '%s'", text);
  *limit = text != NULL && rows == 0 ? TACHO_UNLIMITED : (int) rows;
  return TRUE;
}
