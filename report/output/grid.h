/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Rows of text in columns that fit a width. Cells take raw names. */
#pragma once

#include "report/output/terminal-text.h"

typedef enum
{
  TACHO_COLUMN_NUMBER,   /* on the right, and never cut */
  TACHO_COLUMN_TEXT,     /* loses its end */
  TACHO_COLUMN_FUNCTION, /* see tacho_fit_function */
  TACHO_COLUMN_COMMAND,  /* see tacho_fit_command */
} TachoColumnType;

typedef struct TachoGrid TachoGrid;

TachoGrid *tacho_grid_new (void);
void tacho_grid_free (TachoGrid *self);

/* Add all columns first. Cells then fill the rows from the left. */
void tacho_grid_add_column (TachoGrid *self, const char *heading, TachoColumnType type);

void tacho_grid_add (TachoGrid *self, TachoStyle style, const char *format, ...)
    G_GNUC_PRINTF (3, 4);
void tacho_grid_add_function (TachoGrid *self, const char *name, guint32 marks);
void tacho_grid_add_share (TachoGrid *self, double share, gboolean by_heat);
void tacho_grid_take (TachoGrid *self, char *text);

/* Without the headings. */
guint tacho_grid_count_rows (const TachoGrid *self);

/* Appends the headings and the first @max_rows rows, a line each. */
void tacho_grid_append (const TachoGrid *self, GString *out, const TachoLayout *layout,
                        int max_rows);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (TachoGrid, tacho_grid_free)
