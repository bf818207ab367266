/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Reads a text line by line, and remembers the lines that its parser could not use. */
#pragma once

#include "import/job.h"

#define TACHO_MAX_TEXT_LINE (16 * 1024 * 1024)

typedef struct
{
  const TachoImportJob *job;
  TachoStream *stream;
  GString *line; /* without its end, or a byte-order mark */
  guint64 number;

  guint64 n_bad;
  guint64 first_bad;
  const char *first_problem;
  GString *bad_numbers; /* private */
  TachoStream *utf8;    /* private */
} TachoTextLines;

/* The text may be UTF-16 with a byte-order mark. */
void tacho_text_lines_init (TachoTextLines *self, const TachoImportJob *job);
void tacho_text_lines_clear (TachoTextLines *self);

/* Lines end in LF, CRLF or CR. Returns FALSE at the end, and with @error at too long a line. */
gboolean tacho_text_lines_next (TachoTextLines *self, GError **error);

/* @problem is a literal that follows "it", such as "holds a zero byte". */
void tacho_text_lines_reject (TachoTextLines *self, const char *problem);

/* Puts the file and the line before the message of @error, and returns FALSE. */
gboolean tacho_text_lines_blame (const TachoTextLines *self, GError **error);

/* Notes the rejected lines, with @advice, and a text that ended early. */
void tacho_text_lines_add_notes (const TachoTextLines *self, TachoWriter *writer,
                                 const char *advice);
