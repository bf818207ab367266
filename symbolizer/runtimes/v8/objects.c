/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "symbolizer/runtimes/v8/objects.h"

#define FIRST_MORTAL_TYPE 1024 /* the maps of lower ones are never freed or moved */
#define MAX_KNOWN_MAPS 4096
#define MAX_BYTES (1024 * 1024)
#define MAX_STRING_PARTS 256
#define PIECE_SIZE (64 * 1024)

/* The bits of a string's type. */
enum
{
  SHAPE_MASK = 7,
  SEQUENTIAL = 0,
  JOINED = 1,
  EXTERNAL = 2,
  SLICED = 3,
  THIN = 5,
  ONE_BYTE = 1 << 3,
  UNCACHED = 1 << 4,
};

guint64
tacho_v8_read_word (TachoV8 *self, guint64 runtime_addr)
{
  guint64 word;

  return tacho_memory_read (self->memory, runtime_addr, &word, sizeof word) ? word : 0;
}

gboolean
tacho_v8_can_keep (TachoV8 *self)
{
  return self->size <= 2 * TACHO_V8_MAX_CACHE_SIZE &&
         (self->thread.tid_addr == 0 ||
          (guint32) tacho_v8_read_word (self, self->thread.tid_addr) == self->thread.tid);
}

guint
tacho_v8_get_type (TachoV8 *self, guint64 map)
{
  guint32 known = tacho_map_get (&self->types, map);
  guint16 type;

  if (known != 0)
    return known - 1;
  if (!tacho_v8_is_object (map) ||
      !tacho_memory_read (self->memory, map - 1 + TACHO_V8_MAP_TYPE, &type, sizeof type))
    return TACHO_V8_NO_TYPE;
  if (type < FIRST_MORTAL_TYPE && self->types.count < MAX_KNOWN_MAPS)
    tacho_map_set (&self->types, map, type + 1U);
  return type;
}

/* Nothing need be mapped after a short object. */
TachoV8Object
tacho_v8_read (TachoV8 *self, guint64 pointer)
{
  TachoV8Object object = { .pointer = pointer, .type = TACHO_V8_NO_TYPE };
  gsize in_page = TACHO_CODE_PAGE_SIZE - (pointer - 1) % TACHO_CODE_PAGE_SIZE;

  if (tacho_v8_is_object (pointer) &&
      (tacho_memory_read (self->memory, pointer - 1, object.words, sizeof object.words) ||
       (in_page < sizeof object.words &&
        tacho_memory_read (self->memory, pointer - 1, object.words, in_page))))
    object.type = tacho_v8_get_type (self, object.words[0]);
  return object;
}

GBytes *
tacho_v8_read_bytes (TachoV8 *self, guint64 pointer)
{
  TachoV8Object array = tacho_v8_read (self, pointer);
  gsize size = tacho_v8_get_integer (array.words[1]);
  g_autofree guint8 *bytes = NULL;

  if ((array.type != self->build->bytes_type && array.type != self->build->trusted_bytes_type) ||
      size > MAX_BYTES)
    return NULL;
  if (size <= sizeof array.words - TACHO_V8_ARRAY_DATA)
    return g_bytes_new (&array.words[2], size);
  bytes = g_malloc (size);
  if (!tacho_memory_read (self->memory, pointer - 1 + TACHO_V8_ARRAY_DATA, bytes, size))
    return NULL;
  return g_bytes_new_take (g_steal_pointer (&bytes), size);
}

typedef struct
{
  TachoV8 *v8;
  TachoV8TakeText take;
  gpointer data;
  guint n_parts;
} Visit;

static guint32
get_length (const TachoV8Object *string)
{
  return string->halves[3];
}

static gboolean
visit_characters (const Visit *self, guint64 runtime_addr, guint width, guint32 from, guint32 count)
{
  g_autofree guint8 *piece = g_malloc (MIN ((gsize) count * width, PIECE_SIZE));

  for (guint done = 0, more; done < count; done += more)
    {
      more = MIN (count - done, PIECE_SIZE / width);
      if (!tacho_memory_read (self->v8->memory, runtime_addr + ((guint64) from + done) * width,
                              piece, (gsize) more * width))
        return FALSE;
      self->take (piece, more, width, self->data);
    }
  return TRUE;
}

static gboolean
visit (Visit *self, const TachoV8Object *string, guint32 from, guint32 count)
{
  guint width = string->type & ONE_BYTE ? 1 : 2, shape = string->type & SHAPE_MASK;
  TachoV8Object part;
  guint32 in_first;

  if (!tacho_v8_is_string (string->type) || (guint64) from + count > get_length (string) ||
      ++self->n_parts > MAX_STRING_PARTS)
    return FALSE;
  if (shape == SEQUENTIAL)
    return visit_characters (self, string->pointer - 1 + TACHO_V8_ARRAY_DATA, width, from, count);
  if (shape == EXTERNAL)
    return visit_characters (
        self,
        string->type & UNCACHED ? tacho_v8_read_word (self->v8, string->words[2] + sizeof (guint64))
                                : string->words[3],
        width, from, count);

  part = tacho_v8_read (self->v8, string->words[2]);
  if (shape == THIN || shape == SLICED)
    return visit (self, &part,
                  from + (shape == SLICED ? tacho_v8_get_integer (string->words[3]) : 0), count);
  in_first = MIN (count, get_length (&part) - MIN (from, get_length (&part)));
  if (shape != JOINED || !visit (self, &part, MIN (from, get_length (&part)), in_first))
    return FALSE;
  if (in_first == count)
    return TRUE;
  from -= MIN (from, get_length (&part));
  part = tacho_v8_read (self->v8, string->words[3]);
  return visit (self, &part, from, count - in_first);
}

gboolean
tacho_v8_visit_string (TachoV8 *self, guint64 slot_runtime_addr, const TachoV8Object *string,
                       guint32 most, TachoV8TakeText take, gpointer data)
{
  return visit (&(Visit){ self, take, data, 0 }, string, 0, MIN (most, get_length (string))) &&
         tacho_v8_read_word (self, slot_runtime_addr) == string->pointer;
}

static void
append_units (const guint8 *characters, guint count, guint width, gpointer units)
{
  for (guint i = 0; i < count; i++)
    {
      gunichar2 unit = 0;

      memcpy (&unit, characters + (gsize) i * width, width);
      g_array_append_val (units, unit);
    }
}

char *
tacho_v8_read_text (TachoV8 *self, guint64 slot_runtime_addr, guint64 pointer)
{
  g_autoptr (GArray) units = g_array_new (TRUE, FALSE, sizeof (gunichar2));
  TachoV8Object string = tacho_v8_read (self, pointer);
  const gunichar2 *unit;
  GString *text;

  if (!tacho_v8_is_object (pointer) ||
      (string.type != TACHO_V8_NO_TYPE && !tacho_v8_is_string (string.type)))
    return g_strdup ("");
  if (!tacho_v8_visit_string (self, slot_runtime_addr, &string, TACHO_V8_MAX_TEXT + 1, append_units,
                              units))
    return NULL;

  /* JavaScript allows half a pair of surrogates, which GLib's conversion refuses. */
  text = g_string_new (NULL);
  for (unit = &g_array_index (units, gunichar2, 0); *unit != 0 && text->len < TACHO_V8_MAX_TEXT;)
    {
      gunichar point = *unit++;

      if ((point & 0xfc00) == 0xd800 && (*unit & 0xfc00) == 0xdc00)
        point = 0x10000 + ((point & 0x3ff) << 10 | (*unit++ & 0x3ff));
      g_string_append_unichar (text, g_unichar_validate (point) ? point : 0xfffd);
    }
  return g_string_free (g_string_append (text, *unit != 0 ? "..." : ""), FALSE);
}
