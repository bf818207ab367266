/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Bounds-checked reading of untrusted little-endian bytes.
 * A read past the end gives zero and sets `failed`, so a parser checks once, when it is done. */
#pragma once

#include <glib.h>
#include <string.h>

typedef struct
{
  const guint8 *at;
  const guint8 *end;
  gboolean failed;
} TachoCursor;

static inline TachoCursor
tacho_cursor (const void *data, gsize size)
{
  const guint8 *at = data != NULL ? data : (const void *) "";

  return (TachoCursor){ at, at + size, FALSE };
}

static inline gsize
tacho_cursor_left (const TachoCursor *self)
{
  return (gsize) (self->end - self->at);
}

static inline void
tacho_cursor_fail (TachoCursor *self)
{
  self->at = self->end;
  self->failed = TRUE;
}

/* Returns the next @size bytes, borrowed and maybe unaligned, or NULL. */
static inline const void *
tacho_cursor_take (TachoCursor *self, guint64 size)
{
  const guint8 *start = self->at;

  if (G_UNLIKELY (size > tacho_cursor_left (self)))
    {
      tacho_cursor_fail (self);
      return NULL;
    }
  self->at += size;
  return start;
}

/* Copies the next @size bytes, or zeroes. */
static inline void
tacho_cursor_read (TachoCursor *self, void *out, gsize size)
{
  const void *bytes = tacho_cursor_take (self, size);

  if (bytes != NULL)
    memcpy (out, bytes, size);
  else
    memset (out, 0, size);
}

static inline guint8
tacho_cursor_u8 (TachoCursor *self)
{
  guint8 value;

  tacho_cursor_read (self, &value, sizeof value);
  return value;
}

static inline guint16
tacho_cursor_u16 (TachoCursor *self)
{
  guint16 value;

  tacho_cursor_read (self, &value, sizeof value);
  return GUINT16_FROM_LE (value);
}

static inline guint32
tacho_cursor_u32 (TachoCursor *self)
{
  guint32 value;

  tacho_cursor_read (self, &value, sizeof value);
  return GUINT32_FROM_LE (value);
}

static inline guint64
tacho_cursor_u64 (TachoCursor *self)
{
  guint64 value;

  tacho_cursor_read (self, &value, sizeof value);
  return GUINT64_FROM_LE (value);
}

/* Unsigned LEB128. */
static inline guint64
tacho_cursor_varint (TachoCursor *self)
{
  guint64 value = 0;

  if (G_LIKELY (self->at < self->end && *self->at < 0x80))
    return *self->at++;
  for (guint shift = 0; shift < 64 && self->at < self->end; shift += 7)
    {
      guint8 byte = *self->at++;

      value |= (guint64) (byte & 0x7f) << shift;
      if (byte < 0x80)
        return value;
    }
  tacho_cursor_fail (self);
  return 0;
}

/* A varint with the sign in its lowest bit. */
static inline gint64
tacho_cursor_zigzag (TachoCursor *self)
{
  guint64 value = tacho_cursor_varint (self);

  return (gint64) ((value >> 1) ^ (0 - (value & 1)));
}

/* A string that ends in a zero byte, borrowed; "" when the zero is missing. */
static inline const char *
tacho_cursor_string (TachoCursor *self)
{
  const guint8 *start = self->at;
  const guint8 *zero = start != NULL ? memchr (start, 0, tacho_cursor_left (self)) : NULL;

  if (zero == NULL)
    {
      tacho_cursor_fail (self);
      return "";
    }
  self->at = zero + 1;
  return (const char *) start;
}
