/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Appends to a GString, used as a byte buffer, what base/cursor.h reads back. */
#pragma once

#include <glib.h>
#include <string.h>

static inline void
tacho_put_varint (GString *out, guint64 value)
{
  for (; value >= 0x80; value >>= 7)
    g_string_append_c (out, (char) (value | 0x80));
  g_string_append_c (out, (char) value);
}

static inline void
tacho_put_zigzag (GString *out, gint64 value)
{
  tacho_put_varint (out, ((guint64) value << 1) ^ (guint64) (value >> 63));
}

/* The lowest @size bytes of @value, little-endian. */
static inline void
tacho_put_fixed (GString *out, guint64 value, gsize size)
{
  guint64 little = GUINT64_TO_LE (value);

  g_string_append_len (out, (const char *) &little, (gssize) size);
}

static inline void
tacho_put_string (GString *out, const char *text)
{
  g_string_append_len (out, text, (gssize) strlen (text) + 1);
}
