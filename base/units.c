/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "base/units.h"

#include "base/clock.h"
#include "base/error.h"

#include <string.h>

#define MINUTE (60 * TACHO_NS_PER_SECOND)
#define HOUR (60 * MINUTE)
#define DAY (24 * HOUR)

typedef struct
{
  const char *names; /* each between two spaces */
  guint64 factor;
} Unit;

static const Unit time_units[] = {
  { " ns nsec ", 1 },
  { " us usec µs μs ", 1000 },
  { " ms msec ", TACHO_NS_PER_MS },
  { "  s sec secs second seconds ", TACHO_NS_PER_SECOND },
  { " m min mins minute minutes ", MINUTE },
  { " h hr hrs hour hours ", HOUR },
  { " d day days ", DAY },
  { " w week weeks ", 7 * DAY },
  { " month months ", 2629800 * TACHO_NS_PER_SECOND },
  { " y year years ", 31557600 * TACHO_NS_PER_SECOND },
  { NULL, 0 },
};

static const Unit size_units[] = {
  { "  b byte bytes ", 1 },     { " k kb kib ", 1ULL << 10 }, { " m mb mib ", 1ULL << 20 },
  { " g gb gib ", 1ULL << 30 }, { " t tb tib ", 1ULL << 40 }, { NULL, 0 },
};

static const char *
skip_spaces (const char *at)
{
  while (g_ascii_isspace (*at))
    at++;
  return at;
}

/* Returns 0 for an unknown unit. */
static guint64
find_factor (const Unit *units, const char *name, gsize length)
{
  g_autofree char *lower = g_ascii_strdown (name, (gssize) length);
  g_autofree char *word = g_strconcat (" ", lower, " ", NULL);

  /* The one spelling in which systemd's units differ by case. */
  if (units == time_units && length == 1 && *name == 'M')
    return find_factor (units, "month", strlen ("month"));
  for (const Unit *unit = units; unit->names != NULL; unit++)
    if (strstr (unit->names, word) != NULL)
      return unit->factor;
  return 0;
}

/* Reads a number and its unit, and the spaces around them. Returns what follows, or NULL. */
static const char *
read_quantity (const char *at, const Unit *units, guint64 *value)
{
  const char *digits = skip_spaces (at);
  const char *point = digits + strspn (digits, "0123456789");
  const char *end = *point == '.' ? point + 1 + strspn (point + 1, "0123456789") : point;
  const char *name = skip_spaces (end);
  gsize length = strcspn (name, "0123456789. \t\r\n");
  guint64 factor = find_factor (units, name, length);
  guint64 fraction = 0;

  if (factor == 0 || (point == digits && end <= point + 1))
    return NULL;
  /* A bare number stands last, so that "1 000" and "1.2.3" are not taken for sums. */
  if (length == 0 && *name != '\0')
    return NULL;
  *value = 0;
  for (at = digits; at < point; at++)
    if (!g_uint64_checked_mul (value, *value, 10) ||
        !g_uint64_checked_add (value, *value, (guint64) (*at - '0')))
      return NULL;
  for (at = end - 1; at > point; at--)
    fraction = (fraction + (guint64) (*at - '0') * factor) / 10;
  if (!g_uint64_checked_mul (value, *value, factor) ||
      !g_uint64_checked_add (value, *value, fraction))
    return NULL;
  return skip_spaces (name + length);
}

gboolean
tacho_parse_duration (const char *text, gint64 *ns, GError **error)
{
  const char *at = text;
  guint64 sum = 0;

  do
    {
      guint64 part;

      at = read_quantity (at, time_units, &part);
      if (at == NULL || !g_uint64_checked_add (&sum, sum, part) || sum > G_MAXINT64)
        return tacho_fail (error, TACHO_ERROR_USAGE,
                           "'%s' is not a duration; write one like 500ms, 30s, 1.5min, 2h or 14d",
                           text);
    }
  while (*at != '\0');
  *ns = (gint64) sum;
  return TRUE;
}

gboolean
tacho_parse_size (const char *text, guint64 *bytes, GError **error)
{
  guint64 value;
  const char *rest = read_quantity (text, size_units, &value);

  if (rest == NULL || *rest != '\0')
    return tacho_fail (error, TACHO_ERROR_USAGE,
                       "'%s' is not a size; write one like 4096, 512K, 64M or 1GiB", text);
  *bytes = value;
  return TRUE;
}

static char *
format_two_units (gint64 ns, gint64 small, gint64 per_large, const char *large_name,
                  const char *small_name)
{
  gint64 count = ns / small + (ns % small >= small / 2);

  if (count % per_large == 0)
    return g_strdup_printf ("%" G_GINT64_FORMAT " %s", count / per_large, large_name);
  return g_strdup_printf ("%" G_GINT64_FORMAT " %s %d %s", count / per_large, large_name,
                          (int) (count % per_large), small_name);
}

char *
tacho_format_duration (gint64 ns)
{
  if (ns <= 0)
    return g_strdup ("0 s");
  if (ns < 1000)
    return g_strdup_printf ("%d ns", (int) ns);
  if (ns < 999500)
    return g_strdup_printf ("%.3g us", (double) ns / 1e3);
  if (ns < 999500000)
    return g_strdup_printf ("%.3g ms", (double) ns / 1e6);
  if (ns < MINUTE)
    return g_strdup_printf ("%.3g s", (double) ns / 1e9);
  if (ns < HOUR)
    return format_two_units (ns, TACHO_NS_PER_SECOND, 60, "min", "s");
  if (ns < DAY)
    return format_two_units (ns, MINUTE, 60, "h", "min");
  return format_two_units (ns, HOUR, 24, "d", "h");
}

char *
tacho_format_size (guint64 bytes)
{
  static const char *const names[] = { "KiB", "MiB", "GiB", "TiB" };
  double value = (double) bytes / 1024;
  gsize unit = 0;

  if (bytes < 1024)
    return g_strdup_printf ("%u B", (guint) bytes);
  for (; value >= 1023.95 && unit + 1 < G_N_ELEMENTS (names); unit++)
    value /= 1024;
  return g_strdup_printf ("%.1f %s", value, names[unit]);
}
