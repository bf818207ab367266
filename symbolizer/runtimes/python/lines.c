/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "symbolizer/runtimes/python/lines.h"

#include "symbolizer/protocol/languages.h"

#define NO_LINE_IN_RANGE (-128)

/* The forms of an entry, from 3.11. Those below the first stay on their line. */
#define FORM_ONE_LINE 10 /* and the next two, which go as many lines further */
#define FORM_NO_COLUMNS 13
#define FORM_NO_LINE 15

/* Up to 3.9, a pair of bytes says how far on the next line starts, and how its number differs. */
static guint32
search_starts (TachoCursor table, guint32 line, gint64 position)
{
  gboolean may_be_cut = tacho_cursor_left (&table) >= TACHO_MAX_LINE_TABLE;

  while (tacho_cursor_left (&table) >= 2)
    {
      if ((position -= tacho_cursor_u8 (&table)) < 0)
        return line;
      line += (guint32) (gint8) tacho_cursor_u8 (&table);
    }
  return may_be_cut ? 0 : line;
}

/* In 3.10, a pair says how long a range is, and how its line differs. */
static guint32
search_ranges (TachoCursor table, guint32 line, gint64 position)
{
  while (tacho_cursor_left (&table) >= 2)
    {
      guint size = tacho_cursor_u8 (&table);
      gint8 change = (gint8) tacho_cursor_u8 (&table);

      if (change != NO_LINE_IN_RANGE)
        line += (guint32) change;
      if ((position -= size) < 0)
        return change != NO_LINE_IN_RANGE ? line : 0;
    }
  return 0;
}

/* Six bits to a byte, from the lowest. Bit 6 says that more follow, and bit 0 is the sign. */
static guint32
read_change (TachoCursor table)
{
  guint32 value = 0, byte = 0x40;

  for (guint shift = 0; (byte & 0x40) && shift < 32; shift += 6)
    {
      byte = tacho_cursor_u8 (&table);
      value |= (byte & 0x3f) << shift;
    }
  return value & 1 ? -(value >> 1) : value >> 1;
}

/* From 3.11, only the first byte of an entry has bit 7 set. It holds the form and the length. */
static guint32
search_entries (TachoCursor table, guint32 line, gint64 position)
{
  while (tacho_cursor_left (&table) > 0)
    {
      guint first = tacho_cursor_u8 (&table), form = first >> 3 & 0xf;

      if (!(first & 0x80))
        continue;
      if (form >= FORM_ONE_LINE && form < FORM_NO_LINE)
        line += form < FORM_NO_COLUMNS ? form - FORM_ONE_LINE : read_change (table);
      if ((position -= (first & 7) + 1) < 0)
        return form != FORM_NO_LINE ? line : 0;
    }
  return 0;
}

guint32
tacho_python_find_line (guint minor, TachoCursor table, guint32 first_line, gint32 position)
{
  if (position < 0)
    return first_line;
  if (minor <= 9)
    return search_starts (table, first_line, position);
  return minor == 10 ? search_ranges (table, first_line, 2 * (gint64) position)
                     : search_entries (table, first_line, position);
}
