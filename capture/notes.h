/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Arrays of TachoNote. */
#pragma once

#include "capture/event.h"

GPtrArray *tacho_notes_new (void);

void tacho_notes_add (GPtrArray *notes, const char *key, const char *format, ...)
    G_GNUC_PRINTF (3, 4);

/* The text of the first note with @key, or NULL. */
const char *tacho_notes_find (const GPtrArray *notes, const char *key);

#define tacho_notes_add_once(notes, key, ...)                                                      \
  (tacho_notes_find (notes, key) == NULL ? tacho_notes_add (notes, key, __VA_ARGS__) : (void) 0)
