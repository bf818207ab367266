/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "base/cursor.h"
#include "base/map.h"
#include "base/put.h"
#include "base/text.h"

static void
test_numbers_round_trip (void)
{
  static const gint64 values[] = { 0, 1, -1, 127, 128, G_MAXINT64, G_MININT64 };
  g_autoptr (GString) bytes = g_string_new (NULL);
  TachoCursor cursor;

  for (gsize i = 0; i < G_N_ELEMENTS (values); i++)
    tacho_put_zigzag (bytes, values[i]);
  cursor = tacho_cursor (bytes->str, bytes->len);
  for (gsize i = 0; i < G_N_ELEMENTS (values); i++)
    g_assert_cmpint (tacho_cursor_zigzag (&cursor), ==, values[i]);
  g_assert_false (cursor.failed);
  g_assert_cmpuint (tacho_cursor_u32 (&cursor), ==, 0);
  g_assert_true (cursor.failed);
}

static void
test_map_grows (void)
{
  g_auto (TachoMap) map = { 0 };

  for (guint32 i = 0; i < 10000; i++)
    tacho_map_set (&map, tacho_map_key (i, 0), i + 1);
  for (guint32 i = 0; i < 10000; i++)
    g_assert_cmpuint (tacho_map_get (&map, tacho_map_key (i, 0)), ==, i + 1);
  g_assert_cmpuint (tacho_map_get (&map, 1), ==, 0);
}

static void
test_names_stay_text (void)
{
  const char *name = "\303\251\033[2J\n\377</b>;\"";
  g_autoptr (GString) out = g_string_new (NULL);

  tacho_append_text (out, name, ";");
  g_assert_cmpstr (out->str, ==, "\303\251\\x1b[2J\\x0a\\xff</b>\\x3b\"");
  tacho_append_json_string (g_string_truncate (out, 0), name);
  g_assert_cmpstr (out->str, ==, "\"\303\251\\u001b[2J\\u000a\\\\xff\\u003c/b>;\\\"\"");
}

int
main (int argc, char **argv)
{
  g_test_init (&argc, &argv, NULL);
  g_test_add_func ("/base/numbers-round-trip", test_numbers_round_trip);
  g_test_add_func ("/base/map-grows", test_map_grows);
  g_test_add_func ("/base/names-stay-text", test_names_stay_text);
  return g_test_run ();
}
