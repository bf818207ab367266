/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Knows the profiles that tacho does not read, so that a refusal can say what to do with one. */
#pragma once

#include "base/cursor.h"

typedef struct
{
  const char *name;
  const char *remedy;
  gboolean is_certain; /* it has a mark at its start */
} TachoOtherFormat;

/* The format that a file with this @start seems to have, after any gzip is undone. Or NULL. */
const TachoOtherFormat *tacho_other_format_guess (TachoCursor start);
