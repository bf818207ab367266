/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "symbolizer/runtimes/v8/positions.h"

#define MAX_BYTECODE_SIZE (1024 * 1024)
#define MAX_HOLDERS 2
#define N_PREFIXES 4 /* the first bytecodes: wide, extra wide, and the debugger's of each */
#define N_SCALES 3

static TachoCursor
open_bytes (GBytes *bytes)
{
  return tacho_cursor (g_bytes_get_data (bytes, NULL), g_bytes_get_size (bytes));
}

/* Both numbers are kept as one more, so that 0 is none. */
TachoV8Position
tacho_v8_position_unpack (guint64 packed)
{
  return (TachoV8Position){ .position = MAX ((guint32) (packed >> 1 & 0x3fffffff), 1) - 1,
                            .inlining = packed >> 31 & 0xffff };
}

/* Each entry has the differences from the last. The offset's also holds flags, at first as its
 * sign. Bytecode starts at the offset -1, for the call itself. */
GArray *
tacho_v8_read_positions (TachoV8 *self, guint64 table)
{
  g_autoptr (GBytes) bytes = tacho_v8_read_bytes (self, table);
  guint flag_bits = self->build->position_flag_bits;
  guint64 packed = 0;
  guint32 offset = 0;
  GArray *positions;
  TachoCursor in;

  if (bytes == NULL)
    return NULL;
  positions = g_array_new (FALSE, FALSE, sizeof (TachoV8Position));
  for (in = open_bytes (bytes); tacho_cursor_left (&in) > 0;)
    {
      TachoV8Position position;

      offset += (guint32) (tacho_cursor_varint (&in) >> MAX (flag_bits, 1));
      packed += (guint64) tacho_cursor_zigzag (&in);
      position = tacho_v8_position_unpack (packed);
      position.offset = offset;
      if (!in.failed && (packed & 1) == 0) /* else it is in V8's own source */
        g_array_append_val (positions, position);
    }
  return positions;
}

static TachoV8Object
find_bytecode (TachoV8 *self, guint64 holder)
{
  const TachoV8Build *build = self->build;
  TachoV8Object object = tacho_v8_read (self, holder);

  for (guint i = 0; i < MAX_HOLDERS; i++)
    if (object.type == build->code_type)
      object = tacho_v8_read (self, tacho_v8_get_member (&object, build->code_data));
    else if (object.type == build->interpreter_data_type)
      object = tacho_v8_read (self, object.words[1]);
  return object;
}

static GArray *
read_own_positions (TachoV8 *self, const TachoV8Object *bytecode)
{
  guint64 table = tacho_v8_get_member (bytecode, self->build->bytecode_positions);
  GArray *positions;

  if (bytecode->type != self->build->bytecode_type ||
      (positions = tacho_v8_read_positions (self, table)) == NULL)
    return NULL;
  for (guint i = 0; i < positions->len; i++)
    g_array_index (positions, TachoV8Position, i).offset -=
        MIN (g_array_index (positions, TachoV8Position, i).offset, 1);
  return positions;
}

GArray *
tacho_v8_read_bytecode_positions (TachoV8 *self, guint64 holder, guint32 *size)
{
  TachoV8Object bytecode = find_bytecode (self, holder);

  *size = tacho_v8_get_integer (bytecode.words[1]);
  return read_own_positions (self, &bytecode);
}

/* With its prefix; 0 if it is none. */
static guint
measure_bytecode (const char *sizes, guint count, const guint8 *at)
{
  guint has_prefix = at[0] < N_PREFIXES;
  guint scale = has_prefix ? 1 + at[0] % 2U : 0;

  return at[has_prefix] < count ? has_prefix + (guint) (sizes[scale * count + at[has_prefix]] - 'a')
                                : 0;
}

/* The table has the size of the prologue's code, and then that of each bytecode's. */
GArray *
tacho_v8_read_baseline_positions (TachoV8 *self, guint64 holder, guint64 table)
{
  const char *sizes = self->build->bytecode_sizes;
  TachoV8Object bytecode = find_bytecode (self, holder);
  guint32 size = MIN (tacho_v8_get_integer (bytecode.words[1]), MAX_BYTECODE_SIZE);
  g_autoptr (GArray) positions = read_own_positions (self, &bytecode);
  g_autoptr (GBytes) lengths = positions != NULL ? tacho_v8_read_bytes (self, table) : NULL;
  g_autofree guint8 *bytes = lengths != NULL ? g_malloc0 (size + 1) : NULL;
  guint count = (guint) strlen (sizes) / N_SCALES;
  guint32 at = 0, offset;
  TachoCursor in;

  if (bytes == NULL ||
      !tacho_memory_read (self->memory, bytecode.pointer - 1 + self->build->bytecode_data, bytes,
                          size))
    return NULL;
  in = open_bytes (lengths);
  offset = (guint32) tacho_cursor_varint (&in);
  for (guint i = 0; i < positions->len; i++)
    {
      TachoV8Position *position = &g_array_index (positions, TachoV8Position, i);

      while (at < MIN (position->offset, size) && !in.failed)
        {
          at += measure_bytecode (sizes, count, bytes + at);
          offset += (guint32) tacho_cursor_varint (&in);
        }
      if (at != position->offset)
        return NULL;
      position->offset = offset;
    }
  return g_steal_pointer (&positions);
}

TachoV8Position *
tacho_v8_positions_find (GArray *positions, guint32 offset)
{
  guint low = 0, high = positions != NULL ? positions->len : 0;

  while (low < high)
    {
      guint middle = (low + high) / 2;

      if (g_array_index (positions, TachoV8Position, middle).offset <= offset)
        low = middle + 1;
      else
        high = middle;
    }
  return low > 0 ? &g_array_index (positions, TachoV8Position, low - 1) : NULL;
}
