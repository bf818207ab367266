/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The share of each source line of a function. */
#pragma once

#include "report/tree.h"

/* Code with no line stands for itself, by its address. */
typedef struct
{
  guint32 function;
  const char *source; /* or "" */
  const char *stamp;  /* or "": two builds may have different revisions of one file */
  guint32 line;       /* or 0 */
  guint64 elf_addr;   /* 0 if there is a source file */
  TachoAmount self;
  TachoAmount total;  /* with what the line calls or has inlined */
  TachoAmount waited; /* of the waits in which it is the program's own innermost line */
} TachoLine;

/* Of TachoLine, by function, file, stamp and line: those of the functions for which @chosen is set.
 */
GArray *tacho_lines_collect (const TachoTree *tree, const gboolean *chosen);

/* Of TachoLine: those of all functions, by falling self and then total weight. All of a function's
 * code that has no line is one entry. */
GArray *tacho_lines_rank (const TachoTree *tree);
