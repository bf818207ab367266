/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Walks the fields of a protobuf message in place, where damage fails the cursor; and appends them.
 */
#pragma once

#include "base/cursor.h"
#include "base/put.h"

typedef struct
{
  guint64 number;
  gboolean has_bytes;
  guint64 value;     /* 0 if it has bytes */
  TachoCursor bytes; /* of a message, a string or packed numbers; else empty */
} TachoProtoField;

static inline gboolean
tacho_proto_next (TachoCursor *message, TachoProtoField *field)
{
  guint64 key, size;

  if (tacho_cursor_left (message) == 0)
    return FALSE;
  key = tacho_cursor_varint (message);
  *field = (TachoProtoField){ key >> 3, (key & 7) == 2, 0, tacho_cursor (NULL, 0) };
  switch (key & 7)
    {
    case 0:
      field->value = tacho_cursor_varint (message);
      break;
    case 1:
      field->value = tacho_cursor_u64 (message);
      break;
    case 2:
      size = tacho_cursor_varint (message);
      field->bytes = tacho_cursor (message->at, MIN (size, tacho_cursor_left (message)));
      tacho_cursor_take (message, size);
      break;
    case 5:
      field->value = tacho_cursor_u32 (message);
      break;
    default:
      tacho_cursor_fail (message);
    }
  return !message->failed;
}

/* Sets @values[N] to the value of field N, for those below @count. The others become 0. */
static inline gboolean
tacho_proto_read_numbers (TachoCursor message, guint64 *values, guint count)
{
  TachoProtoField field;

  memset (values, 0, count * sizeof *values);
  while (tacho_proto_next (&message, &field))
    if (field.number < count)
      values[field.number] = field.value;
  return !message.failed;
}

/* Appends to @numbers, of guint64, those of a repeated field, whether it is packed or not. It stops
 * once there are more than @most. */
static inline gboolean
tacho_proto_append_numbers (TachoProtoField field, GArray *numbers, guint most)
{
  if (!field.has_bytes && numbers->len <= most)
    g_array_append_val (numbers, field.value);
  while (tacho_cursor_left (&field.bytes) > 0 && numbers->len <= most)
    {
      guint64 number = tacho_cursor_varint (&field.bytes);

      g_array_append_val (numbers, number);
    }
  return !field.bytes.failed;
}

/* Zero is what a missing field means. */
static inline void
tacho_proto_put_number (GString *out, guint field, guint64 value)
{
  if (value == 0)
    return;
  tacho_put_varint (out, field << 3);
  tacho_put_varint (out, value);
}

static inline void
tacho_proto_put_fixed64 (GString *out, guint field, guint64 value)
{
  tacho_put_varint (out, field << 3 | 1);
  tacho_put_fixed (out, value, sizeof value);
}

/* Makes a field of all that was appended since @out had the length @start. */
static inline void
tacho_proto_enclose (GString *out, guint field, gsize start)
{
  const gsize end = out->len;
  char head[2 * 10];
  gsize head_size;

  tacho_put_varint (out, field << 3 | 2);
  tacho_put_varint (out, end - start);
  head_size = out->len - end;
  memcpy (head, out->str + end, head_size);
  memmove (out->str + start + head_size, out->str + start, end - start);
  memcpy (out->str + start, head, head_size);
}

static inline void
tacho_proto_put_text (GString *out, guint field, const char *text)
{
  const gsize start = out->len;

  g_string_append (out, text);
  tacho_proto_enclose (out, field, start);
}
