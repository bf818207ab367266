/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What is shown beside the name of a function. */
#pragma once

#include <glib.h>

typedef enum
{
  TACHO_MARK_KERNEL = 1 << 0,
  TACHO_MARK_JIT = 1 << 1,
  TACHO_MARK_INLINED = 1 << 2,   /* on frames only: a function can be both inlined and called */
  TACHO_MARK_TRUNCATED = 1 << 3, /* the stand-in for the callers that a stack lacks */
  TACHO_MARK_UNKNOWN = 1 << 4,   /* it has no real name */
} TachoMarks;

/* "_[k]", "_[i]", "_[j]" or "", as in folded stacks. */
static inline const char *
tacho_marks_get_suffix (guint32 marks)
{
  if (marks & TACHO_MARK_KERNEL)
    return "_[k]";
  if (marks & TACHO_MARK_INLINED)
    return "_[i]";
  return marks & TACHO_MARK_JIT ? "_[j]" : "";
}
