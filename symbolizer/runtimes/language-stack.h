/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Reads the frames that the BPF sampler copied out of an interpreter. Their content is whatever a
 * process had in its memory. Worker only. */
#pragma once

#include "base/cursor.h"
#include "symbolizer/protocol/languages.h"

typedef struct
{
  const TachoLanguageHead *head;
  const TachoLanguageFrame *frames;
  TachoCursor heap;
} TachoLanguageStack;

/* @bytes are aligned to 8, and borrowed. Without a sound head, the stack has a zeroed one. */
TachoLanguageStack tacho_language_stack_open (const guint8 *bytes, gsize size);

/* The bytes at an @offset that a frame states; none for 0. */
TachoCursor tacho_language_stack_get_bytes (const TachoLanguageStack *self, guint32 offset);

/* Appends them as text, up to their first zero. Code points become UTF-8. */
void tacho_language_stack_append_text (const TachoLanguageStack *self, guint32 offset,
                                       GString *out);
