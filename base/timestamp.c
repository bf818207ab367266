/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "base/timestamp.h"

#include "base/clock.h"
#include "base/error.h"
#include "base/text.h"
#include "base/units.h"

#include <string.h>

#define SECONDS_PER_DAY 86400
#define LONGEST_TEXT 200

/* The day of the week, the date or its name, the time, and the zone: each may be missing. */
#define CALENDAR_PATTERN                                                                           \
  "^(?:(?<weekday>mon|tue|wed|thu|fri|sat|sun)[a-z]*,? +)?"                                        \
  "(?:(?:(?<year>\\d{4}|\\d\\d)-(?<month>\\d\\d?)-(?<day>\\d\\d?)|(?<named>yesterday|today|"       \
  "tomorrow))"                                                                                     \
  "(?:(?: +|T)(?=\\d)|(?![\\d:])))?"                                                               \
  "(?:(?<hour>\\d\\d?):(?<minute>\\d\\d)(?::(?<second>\\d\\d)(?:[.,](?<fraction>\\d+))?)?)?"       \
  " *(?<zone>[+-]\\d\\d(?::?\\d\\d)?|[a-z][\\w+-]*(?:/[\\w+-]+)*)?$"

static gint64
whole_seconds (gint64 time_ns)
{
  return time_ns / TACHO_NS_PER_SECOND - (time_ns % TACHO_NS_PER_SECOND < 0);
}

static gint32
offset_at (GTimeZone *zone, gint64 unix_s)
{
  return g_time_zone_get_offset (zone,
                                 g_time_zone_find_interval (zone, G_TIME_TYPE_UNIVERSAL, unix_s));
}

/* @local_s is what a clock in @zone shows, counted as if it were UTC. */
static gint64
local_to_unix (GTimeZone *zone, gint64 local_s)
{
  gint32 before = offset_at (zone, local_s - SECONDS_PER_DAY);
  gint32 after = offset_at (zone, local_s + SECONDS_PER_DAY);
  gint64 low = local_s - after, high = local_s - before;

  if (offset_at (zone, high) == before)
    return high;
  if (offset_at (zone, low) == after)
    return low;
  /* The clocks skipped this time, as they do in spring. Search for the second of that change. */
  while (high - low > 1)
    {
      gint64 middle = low + (high - low) / 2;

      if (offset_at (zone, middle) == before)
        low = middle;
      else
        high = middle;
    }
  return high;
}

/* Returns NULL if that part is missing. */
static char *
fetch (const GMatchInfo *match, const char *part)
{
  g_autofree char *text = g_match_info_fetch_named (match, part);

  return text != NULL && *text != '\0' ? g_steal_pointer (&text) : NULL;
}

static int
fetch_number (const GMatchInfo *match, const char *part, int missing)
{
  g_autofree char *text = fetch (match, part);

  return text != NULL ? (int) g_ascii_strtoll (text, NULL, 10) : missing;
}

/* Finds midnight of the day meant, as a local time. */
static gboolean
read_day (const GMatchInfo *match, gint64 local_now_s, gint64 *local_s)
{
  static const char *const weekdays[] = { "thu", "fri", "sat", "sun", "mon", "tue", "wed" };
  g_autofree char *named = fetch (match, "named");
  g_autofree char *weekday = fetch (match, "weekday");
  int year = fetch_number (match, "year", -1);
  gint64 days = local_now_s / SECONDS_PER_DAY;

  if (year >= 0)
    {
      g_autoptr (GDateTime) date = NULL;

      if (year < 100)
        year += year < 69 ? 2000 : 1900;
      date = g_date_time_new_utc (year, fetch_number (match, "month", 0),
                                  fetch_number (match, "day", 0), 0, 0, 0);
      if (date == NULL)
        return FALSE;
      days = g_date_time_to_unix (date) / SECONDS_PER_DAY;
    }
  else if (named != NULL)
    days += (g_ascii_strcasecmp (named, "tomorrow") == 0) -
            (g_ascii_strcasecmp (named, "yesterday") == 0);
  else if (fetch_number (match, "hour", -1) < 0)
    return FALSE;
  *local_s = days * SECONDS_PER_DAY;
  return weekday == NULL || g_ascii_strcasecmp (weekday, weekdays[(days % 7 + 7) % 7]) == 0;
}

/* @name may be one of @home's own abbreviations, such as CEST, which then fixes the offset. */
static GTimeZone *
find_zone (const char *name, GTimeZone *home, gint64 now_s)
{
  if (name == NULL)
    return g_time_zone_ref (home);
  if (g_ascii_strcasecmp (name, "UTC") == 0 || g_ascii_strcasecmp (name, "Z") == 0)
    return g_time_zone_new_utc ();
  for (gint64 month = 0; month < 12; month++)
    {
      int interval = g_time_zone_find_interval (home, G_TIME_TYPE_UNIVERSAL,
                                                now_s - month * 30 * SECONDS_PER_DAY);

      if (g_ascii_strcasecmp (g_time_zone_get_abbreviation (home, interval), name) == 0)
        return g_time_zone_new_offset (g_time_zone_get_offset (home, interval));
    }
  if (g_ascii_isalpha (*name) && strchr (name, '/') == NULL && !g_str_equal (name, "GMT"))
    return NULL;
  return g_time_zone_new_identifier (name);
}

static gboolean
parse_calendar (const char *text, gint64 now_ns, GTimeZone *home, gint64 *time_ns)
{
  g_autoptr (GRegex) regex =
      g_regex_new (CALENDAR_PATTERN, G_REGEX_CASELESS | G_REGEX_RAW, 0, NULL);
  g_autoptr (GMatchInfo) match = NULL;
  g_autoptr (GTimeZone) zone = NULL;
  g_autofree char *zone_name = NULL;
  g_autofree char *fraction = NULL;
  gint64 now_s = whole_seconds (now_ns), local_s, fraction_ns = 0;
  int hour, minute, second;

  if (!g_regex_match (regex, text, 0, &match))
    return FALSE;
  zone_name = fetch (match, "zone");
  zone = find_zone (zone_name, home, now_s);
  hour = fetch_number (match, "hour", 0);
  minute = fetch_number (match, "minute", 0);
  second = fetch_number (match, "second", 0);
  if (zone == NULL || hour > 23 || minute > 59 || second > 60 ||
      !read_day (match, now_s + offset_at (zone, now_s), &local_s))
    return FALSE;

  fraction = fetch (match, "fraction");
  for (gint64 i = 0, worth = TACHO_NS_PER_SECOND / 10; fraction && fraction[i]; i++, worth /= 10)
    fraction_ns += (fraction[i] - '0') * worth;
  local_s += hour * 3600 + minute * 60 + second;
  return !__builtin_mul_overflow (local_to_unix (zone, local_s), TACHO_NS_PER_SECOND, time_ns) &&
         !__builtin_add_overflow (*time_ns, fraction_ns, time_ns);
}

static gboolean
shift (gint64 from_ns, int sign, const char *duration, gint64 *time_ns)
{
  gint64 ns;

  return tacho_parse_duration (duration, &ns, NULL) &&
         !__builtin_add_overflow (from_ns, sign * ns, time_ns);
}

static gboolean
parse (char *text, gint64 now_ns, GTimeZone *zone, gint64 *time_ns)
{
  if (g_ascii_strcasecmp (text, "now") == 0)
    return shift (now_ns, 1, "0", time_ns);
  if (g_ascii_strcasecmp (text, "epoch") == 0)
    return shift (0, 1, "0", time_ns);
  if (*text == '@')
    return shift (0, 1, text + 1, time_ns);

  /* Grafana writes "now-5m". */
  if (g_ascii_strncasecmp (text, "now", strlen ("now")) == 0)
    {
      text = g_strchug (text + strlen ("now"));
      if (*text != '-' && *text != '+')
        return FALSE;
    }
  if (*text == '-' || *text == '+')
    return shift (now_ns, *text == '-' ? -1 : 1, text + 1, time_ns);
  if (tacho_cut_suffix (text, " ago"))
    return shift (now_ns, -1, text, time_ns);
  if (tacho_cut_suffix (text, " left"))
    return shift (now_ns, 1, text, time_ns);

  /* Docker and kubectl take "5m". Without a unit, a number could as well be an hour or a year. */
  if (*text != '\0' && g_ascii_isalpha (text[strlen (text) - 1]) &&
      shift (now_ns, -1, text, time_ns))
    return TRUE;
  return parse_calendar (text, now_ns, zone, time_ns);
}

gboolean
tacho_parse_timestamp (const char *text, gint64 now_ns, GTimeZone *zone, gint64 *time_ns,
                       GError **error)
{
  g_autofree char *copy = g_strstrip (g_strdup (text));
  gint64 result;

  if (strlen (copy) > LONGEST_TEXT || !parse (copy, now_ns, zone, &result))
    return tacho_fail (error, TACHO_ERROR_USAGE,
                       "'%.200s' is not a time; write one like -5min, '1 hour ago', 03:10, "
                       "yesterday or '2026-03-29 03:10:15'",
                       text);
  *time_ns = result;
  return TRUE;
}

char *
tacho_format_timestamp (gint64 time_ns)
{
  g_autoptr (GTimeZone) zone = g_time_zone_new_local ();
  gint64 unix_s = whole_seconds (time_ns);
  g_autoptr (GDateTime) utc = g_date_time_new_from_unix_utc (unix_s);
  g_autoptr (GDateTime) local = g_date_time_to_timezone (utc, zone);

  if (local_to_unix (zone, unix_s + offset_at (zone, unix_s)) != unix_s)
    return g_date_time_format (local, "%Y-%m-%d %H:%M:%S%:z");
  return g_date_time_format (local, "%Y-%m-%d %H:%M:%S");
}
