/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What is shown beside the name of a function. */
#pragma once

#include "capture/dict.h"

typedef enum
{
  TACHO_MARK_KERNEL = 1 << 0,
  TACHO_MARK_JIT = 1 << 1,
  TACHO_MARK_INLINED = 1 << 2,   /* on frames only: a function can be both inlined and called */
  TACHO_MARK_TRUNCATED = 1 << 3, /* the stand-in for the callers that a stack lacks */
  TACHO_MARK_UNKNOWN = 1 << 4,   /* it has no real name */
  TACHO_MARK_LANGUAGE = 1 << 5,  /* times the TachoCode of a language's function */
} TachoMarks;

/* TACHO_CODE_NATIVE for all machine code. */
static inline TachoCode
tacho_marks_get_code (guint32 marks)
{
  return marks / TACHO_MARK_LANGUAGE;
}

/* As tacho_code_get_language. */
static inline const char *
tacho_marks_get_language (guint32 marks)
{
  return tacho_code_get_language (tacho_marks_get_code (marks));
}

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
