/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Fits text to a terminal. Every function here takes raw names and gives safe text. */
#pragma once

#include "report/output/marks.h"

#define TACHO_UNLIMITED G_MAXINT

typedef struct
{
  int width; /* in columns, or TACHO_UNLIMITED */
  int height;
  gboolean color;
  gboolean is_terminal;
  gboolean has_width; /* from the terminal or $COLUMNS, rather than by default */
} TachoLayout;

typedef enum
{
  TACHO_PLAIN,
  TACHO_BOLD,
  TACHO_DIM,
  TACHO_RED,
  TACHO_GREEN,
  TACHO_YELLOW,
  TACHO_CYAN,
} TachoStyle;

/* The size of the terminal at @fd, else $COLUMNS and $LINES, else that of a small window. */
TachoLayout tacho_layout_for_fd (int fd);

/* The columns that valid UTF-8 takes up. */
int tacho_text_width (const char *text);

/* Cuts off the end of @text if it is wider than @width. */
char *tacho_fit_text (const char *text, int width);

/* Fits a function's name, followed by a tag such as " [k]" for @marks. Template arguments and
 * parameters go first, from the innermost, and then outer namespaces or the middle. */
char *tacho_fit_function (const char *name, guint32 marks, int width);

/* Appends text that is safe already, and spaces up to @width. */
void tacho_append_cell (GString *out, const TachoLayout *layout, TachoStyle style, const char *text,
                        int width);

/* Appends a heading or another whole line, cut to the width. */
void tacho_append_line (GString *out, const TachoLayout *layout, TachoStyle style,
                        const char *format, ...) G_GNUC_PRINTF (4, 5);

/* Appends @label and @text, broken into lines that start below the text. Returns their number. */
int tacho_append_wrapped (GString *out, const TachoLayout *layout, TachoStyle style,
                          const char *label, const char *text);

TachoStyle tacho_style_for_share (double share);

/* Seven columns, such as "  12.3%". A share above zero never reads as zero. */
void tacho_append_share (GString *out, const TachoLayout *layout, double share, gboolean by_heat);

int tacho_count_lines (const char *text);
