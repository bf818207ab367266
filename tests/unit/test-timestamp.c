/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "base/clock.h"
#include "base/error.h"
#include "base/timestamp.h"
#include "base/units.h"

/* Central Europe, spelled out so that no zone files are needed. In 2026 its clocks skip from 02:00
 * to 03:00 on 29 March, and go from 03:00 back to 02:00 on 25 October. */
#define ZONE "CET-1CEST,M3.5.0,M10.5.0/3"

static gint64
utc (const char *text)
{
  g_autoptr (GDateTime) time = g_date_time_new_from_iso8601 (text, NULL);

  return g_date_time_to_unix (time) * TACHO_NS_PER_SECOND +
         g_date_time_get_microsecond (time) * 1000;
}

static void
test_spellings (void)
{
  static const char *const cases[][2] = {
    { "now", "2026-03-29T10:00:00Z" },
    { "-5min", "2026-03-29T09:55:00Z" },
    { "now-5m", "2026-03-29T09:55:00Z" },
    { "Now + 1h", "2026-03-29T11:00:00Z" },
    { "5m", "2026-03-29T09:55:00Z" },
    { "1h 30min", "2026-03-29T08:30:00Z" },
    { "+1h 30m", "2026-03-29T11:30:00Z" },
    { " 1 hour ago\n", "2026-03-29T09:00:00Z" },
    { "1 day ago", "2026-03-28T10:00:00Z" },
    { "2 weeks left", "2026-04-12T10:00:00Z" },
    { "today", "2026-03-28T23:00:00Z" },
    { "Yesterday", "2026-03-27T23:00:00Z" },
    { "tomorrow", "2026-03-29T22:00:00Z" },
    { "yesterday 23:50", "2026-03-28T22:50:00Z" },
    { "today UTC", "2026-03-29T00:00:00Z" },
    { "01:59", "2026-03-29T00:59:00Z" },
    { "02:30", "2026-03-29T01:00:00Z" },
    { "3:10", "2026-03-29T01:10:00Z" },
    { "03:10:15.25", "2026-03-29T01:10:15.25Z" },
    { "03:10 UTC", "2026-03-29T03:10:00Z" },
    { "2026-01-02", "2026-01-01T23:00:00Z" },
    { "26-01-02 03:04", "2026-01-02T02:04:00Z" },
    { "Fri 2026-01-02 03:04:05", "2026-01-02T02:04:05Z" },
    { "2026-01-02T03:04:05Z", "2026-01-02T03:04:05Z" },
    { "2026-01-02T03:04:05,5-05:30", "2026-01-02T08:34:05.5Z" },
    { "2026-01-02 03:04 +0200", "2026-01-02T01:04:00Z" },
    { "2026-10-25 02:30", "2026-10-25T00:30:00Z" },
    { "2026-10-25 02:30 CET", "2026-10-25T01:30:00Z" },
    { "2026-10-25 02:30 CEST", "2026-10-25T00:30:00Z" },
    { "2026-10-25 03:00", "2026-10-25T02:00:00Z" },
    { "@1700000000.5", "2023-11-14T22:13:20.5Z" },
  };
  g_autoptr (GTimeZone) zone = g_time_zone_new_identifier (ZONE);

  for (gsize i = 0; i < G_N_ELEMENTS (cases); i++)
    {
      g_autoptr (GError) error = NULL;
      gint64 time_ns = 0;

      g_test_message ("%s", cases[i][0]);
      tacho_parse_timestamp (cases[i][0], utc (cases[0][1]), zone, &time_ns, &error);
      g_assert_no_error (error);
      g_assert_cmpint (time_ns, ==, utc (cases[i][1]));
    }
}

static void
test_bad_times (void)
{
  static const char *const cases[] = {
    "",           "soon",           "5",          "now5m",
    "now-",       "10am",           "-",          "--5min",
    "24:00",      "03:60",          "2026-02-30", "2026-13-01",
    "9999-01-01", "Mon 2026-01-02", "03:10 Mars", "03:10 No/Such",
    "03:10 pm",   "-999999y",       "@",          "UTC",
    "\xff",
  };
  g_autoptr (GTimeZone) zone = g_time_zone_new_identifier (ZONE);

  for (gsize i = 0; i < G_N_ELEMENTS (cases); i++)
    {
      g_autoptr (GError) error = NULL;
      gint64 time_ns;

      g_test_message ("case %zu", i);
      tacho_parse_timestamp (cases[i], utc ("2026-03-29T10:00:00Z"), zone, &time_ns, &error);
      g_assert_error (error, TACHO_ERROR, TACHO_ERROR_USAGE);
    }
}

static void
test_printed_times_read_back (void)
{
  static const char *const nights[] = { "2026-03-28T22:00:00Z", "2026-10-24T22:00:00Z" };
  g_autoptr (GTimeZone) zone = g_time_zone_new_local ();

  for (gsize night = 0; night < G_N_ELEMENTS (nights); night++)
    for (gint64 minute = 0; minute < 360; minute += 10)
      {
        gint64 time_ns = utc (nights[night]) + minute * 60 * TACHO_NS_PER_SECOND, read_ns = 0;
        g_autofree char *text = tacho_format_timestamp (time_ns);

        g_assert_true (tacho_parse_timestamp (text, 0, zone, &read_ns, NULL));
        g_assert_cmpint (read_ns, ==, time_ns);
      }
}

static void
test_durations (void)
{
  static const struct
  {
    const char *text;
    const char *printed; /* NULL if it is refused */
  } cases[] = {
    { "30", "30 s" },
    { ".25", "250 ms" },
    { "1.5min", "1 min 30 s" },
    { "2 hours", "2 h" },
    { "1h30m", "1 h 30 min" },
    { "14d", "14 d" },
    { "999.9ms", "1 s" },
    { "1M", "30 d 11 h" },
    { "", NULL },
    { "s", NULL },
    { "-1", NULL },
    { "1 000", NULL },
    { "1,5s", NULL },
    { "1.2.3", NULL },
    { "1e3", NULL },
    { "300y", NULL },
    { "99999999999999999999", NULL },
  };

  for (gsize i = 0; i < G_N_ELEMENTS (cases); i++)
    {
      gint64 ns;
      g_autofree char *printed =
          tacho_parse_duration (cases[i].text, &ns, NULL) ? tacho_format_duration (ns) : NULL;

      g_assert_cmpstr (printed, ==, cases[i].printed);
    }
}

static void
test_sizes (void)
{
  guint64 bytes;

  g_assert_true (tacho_parse_size ("512K", &bytes, NULL));
  g_assert_cmpuint (bytes, ==, 512 << 10);
  g_assert_true (tacho_parse_size ("1.5 GiB", &bytes, NULL));
  g_assert_cmpuint (bytes, ==, 1536 << 20);
  g_assert_false (tacho_parse_size ("1G 1M", &bytes, NULL));
  g_assert_false (tacho_parse_size ("99999999999T", &bytes, NULL));
}

int
main (int argc, char **argv)
{
  g_setenv ("TZ", ZONE, TRUE);
  g_test_init (&argc, &argv, NULL);
  g_test_add_func ("/timestamp/spellings", test_spellings);
  g_test_add_func ("/timestamp/bad", test_bad_times);
  g_test_add_func ("/timestamp/read-back", test_printed_times_read_back);
  g_test_add_func ("/units/durations", test_durations);
  g_test_add_func ("/units/sizes", test_sizes);
  return g_test_run ();
}
