/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "symbolizer/runtimes/language-stack.h"

#include "symbolizer/elf/elf-section.h"

/* Python keeps a byte of a file name that is not UTF-8 as this code point plus the byte. */
#define ESCAPED_BYTES 0xdc00

TachoLanguageStack
tacho_language_stack_open (const guint8 *bytes, gsize size)
{
  static const TachoLanguageHead none = { .n_frames = 0 };
  TachoCursor in = tacho_cursor (bytes, size);
  TachoLanguageStack self = { .head = tacho_cursor_take (&in, sizeof none) };

  if (self.head != NULL)
    self.frames = tacho_cursor_take (&in, self.head->n_frames * sizeof *self.frames);
  if (self.head == NULL || in.failed || self.head->n_frames > TACHO_MAX_LANGUAGE_FRAMES)
    self.head = &none;
  self.heap = in;
  return self;
}

static TachoCursor
find_text (const TachoLanguageStack *self, guint32 offset, TachoLanguageText *text)
{
  TachoCursor in = tacho_cursor_from (self->heap, offset);
  const void *bytes;

  tacho_cursor_read (&in, text, sizeof *text);
  bytes = tacho_cursor_take (&in, text->size);
  if (offset == 0 || in.failed)
    *text = (TachoLanguageText){ 0 };
  return tacho_cursor (bytes, text->size);
}

TachoCursor
tacho_language_stack_get_bytes (const TachoLanguageStack *self, guint32 offset)
{
  TachoLanguageText text;

  return find_text (self, offset, &text);
}

static void
append_code_points (TachoCursor in, guint character_size, GString *out)
{
  gunichar point;

  while ((point = character_size == 1   ? tacho_cursor_u8 (&in)
                  : character_size == 2 ? tacho_cursor_u16 (&in)
                                        : tacho_cursor_u32 (&in)) != 0)
    if (point >= ESCAPED_BYTES + 0x80 && point <= ESCAPED_BYTES + 0xff)
      g_string_append_c (out, (char) (point - ESCAPED_BYTES));
    else
      g_string_append_unichar (out, g_unichar_validate (point) ? point : 0xfffd);
}

void
tacho_language_stack_append_text (const TachoLanguageStack *self, guint32 offset, GString *out)
{
  TachoLanguageText text;
  TachoCursor in = find_text (self, offset, &text);
  gsize size = MIN (text.size, TACHO_MAX_LANGUAGE_TEXT);

  if (size == 0)
    return;
  if (text.character_size != 0)
    append_code_points (tacho_cursor (in.at, size), text.character_size, out);
  else
    g_string_append_len (out, (const char *) in.at, (gssize) strnlen ((const char *) in.at, size));
  if (text.is_cut)
    g_string_append (out, "...");
}
