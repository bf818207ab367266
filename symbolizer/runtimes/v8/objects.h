/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Reads objects out of V8's heap, while the program runs and the collector moves them. An object
 * is given as V8 has it, as one more than its address. Worker only. */
#pragma once

#include "symbolizer/runtimes/v8/v8.h"

#define TACHO_V8_NO_TYPE 0xffff
#define TACHO_V8_OBJECT_WORDS 12
#define TACHO_V8_ARRAY_DATA 16

/* The start of an object. Whatever follows a short one comes with it. */
typedef struct
{
  guint64 pointer;
  guint type;
  union
  {
    guint64 words[TACHO_V8_OBJECT_WORDS];
    guint32 halves[2 * TACHO_V8_OBJECT_WORDS];
  };
} TachoV8Object;

static inline gboolean
tacho_v8_is_object (guint64 value)
{
  return (value & 0xffff000000000007ULL) == 1;
}

/* A small integer is kept in the upper half of a word. */
static inline guint32
tacho_v8_get_integer (guint64 value)
{
  return (guint32) (value >> 32);
}

static inline guint64
tacho_v8_get_member (const TachoV8Object *object, guint offset)
{
  return object->words[offset / sizeof (guint64)];
}

static inline gboolean
tacho_v8_is_string (guint type)
{
  return type < 128;
}

/* 0 if it cannot be read. */
guint64 tacho_v8_read_word (TachoV8 *self, guint64 runtime_addr);

/* Whether the sample's thread still lives, so that all that was read so far is of its heap. And
 * whether there is room to keep that. */
gboolean tacho_v8_can_keep (TachoV8 *self);

/* Of an object whose first word is @map. */
guint tacho_v8_get_type (TachoV8 *self, guint64 map);

TachoV8Object tacho_v8_read (TachoV8 *self, guint64 pointer);

/* The content of an array of bytes, or NULL. */
GBytes *tacho_v8_read_bytes (TachoV8 *self, guint64 pointer);

/* Takes the next @count characters of a string, each of @width bytes. */
typedef void (*TachoV8TakeText) (const guint8 *characters, guint count, guint width, gpointer data);

/* Passes on up to @most characters. Returns FALSE unless @string is one, and @slot_runtime_addr
 * still points at it afterwards: its memory may otherwise have been another's meanwhile. */
gboolean tacho_v8_visit_string (TachoV8 *self, guint64 slot_runtime_addr,
                                const TachoV8Object *string, guint32 most, TachoV8TakeText take,
                                gpointer data);

/* What the slot holds, as UTF-8 that may be cut: "" if it is no string, NULL if it is unreadable.
 */
char *tacho_v8_read_text (TachoV8 *self, guint64 slot_runtime_addr, guint64 pointer);
