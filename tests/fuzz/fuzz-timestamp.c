/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The spellings of times, durations and sizes. */
#include "base/clock.h"
#include "base/timestamp.h"
#include "base/units.h"
#include "tests/fuzz/fuzz.h"

#define NOW_NS                                                                                     \
  (G_GINT64_CONSTANT (1774746000) * TACHO_NS_PER_SECOND) /* as Europe's clocks change */

int
LLVMFuzzerTestOneInput (const guint8 *data, gsize size)
{
  static GTimeZone *zone;
  g_autofree char *text = g_strndup ((const char *) data, size);
  g_autoptr (GError) error = NULL;
  gint64 time_ns, again_ns;
  guint64 bytes;

  if (zone == NULL)
    zone = g_time_zone_new_identifier ("CET-1CEST,M3.5.0,M10.5.0/3");
  if (tacho_parse_timestamp (text, NOW_NS, zone, &time_ns, &error))
    {
      g_autoptr (GTimeZone) local = g_time_zone_new_local ();
      g_autofree char *written = tacho_format_timestamp (time_ns);

      if (time_ns >= 0 && tacho_parse_timestamp (written, NOW_NS, local, &again_ns, NULL))
        g_assert_cmpint (again_ns / TACHO_NS_PER_SECOND, ==, time_ns / TACHO_NS_PER_SECOND);
    }
  else
    g_assert_nonnull (error);
  if (tacho_parse_duration (text, &time_ns, NULL))
    {
      g_assert_cmpint (time_ns, >=, 0);
      g_free (tacho_format_duration (time_ns));
    }
  if (tacho_parse_size (text, &bytes, NULL))
    g_free (tacho_format_size (bytes));
  return 0;
}
