/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "report/output/grid.h"

#include "report/output/command-text.h"

#define GAP 2

/* Where nothing limits the width, one long name must not push out every row's next column. */
#define WIDEST_PADDING 60

typedef struct
{
  char *text;
  TachoStyle style;
  guint32 marks;
} Cell;

struct TachoGrid
{
  GArray *types;
  GArray *cells; /* the headings are the first row */
};

static void
clear_cell (gpointer cell)
{
  g_free (((Cell *) cell)->text);
}

TachoGrid *
tacho_grid_new (void)
{
  TachoGrid *self = g_new (TachoGrid, 1);

  self->types = g_array_new (FALSE, FALSE, sizeof (TachoColumnType));
  self->cells = g_array_new (FALSE, FALSE, sizeof (Cell));
  g_array_set_clear_func (self->cells, clear_cell);
  return self;
}

void
tacho_grid_free (TachoGrid *self)
{
  g_array_unref (self->types);
  g_array_unref (self->cells);
  g_free (self);
}

static void
take_cell (TachoGrid *self, char *text, TachoStyle style, guint32 marks)
{
  Cell cell = { text, style, marks };

  g_array_append_val (self->cells, cell);
}

void
tacho_grid_add_column (TachoGrid *self, const char *heading, TachoColumnType type)
{
  g_array_append_val (self->types, type);
  take_cell (self, g_strdup (heading), TACHO_BOLD, 0);
}

void
tacho_grid_add (TachoGrid *self, TachoStyle style, const char *format, ...)
{
  va_list args;

  va_start (args, format);
  take_cell (self, g_strdup_vprintf (format, args), style, 0);
  va_end (args);
}

void
tacho_grid_add_function (TachoGrid *self, const char *name, guint32 marks)
{
  take_cell (self, g_strdup (name), marks & TACHO_MARK_KERNEL ? TACHO_CYAN : TACHO_PLAIN, marks);
}

void
tacho_grid_add_share (TachoGrid *self, double share, gboolean by_heat)
{
  g_autoptr (GString) text = g_string_new (NULL);

  tacho_append_share (text, &(TachoLayout){ 0 }, share, FALSE);
  take_cell (self, g_strdup (text->str), by_heat ? tacho_style_for_share (share) : TACHO_PLAIN, 0);
}

void
tacho_grid_take (TachoGrid *self, char *text)
{
  take_cell (self, text, TACHO_PLAIN, 0);
}

guint
tacho_grid_count_rows (const TachoGrid *self)
{
  return self->cells->len / self->types->len - 1;
}

static TachoColumnType
type_of (const TachoGrid *self, guint cell)
{
  return g_array_index (self->types, TachoColumnType, cell % self->types->len);
}

static char *
fit_cell (const TachoGrid *self, guint i, int width)
{
  const Cell *cell = &g_array_index (self->cells, Cell, i);

  if (type_of (self, i) == TACHO_COLUMN_FUNCTION)
    return tacho_fit_function (cell->text, cell->marks, width);
  if (type_of (self, i) == TACHO_COLUMN_COMMAND)
    return tacho_fit_command (cell->text, width);
  return tacho_fit_text (cell->text, width);
}

/* Narrows the widest column until all fit. A function's name may stay three times as wide as
 * a text, and a command half as wide again as that. */
static void
narrow_columns (const TachoGrid *self, int *widths, int width)
{
  int excess = GAP * ((int) self->types->len - 1) - width;

  for (guint i = 0; i < self->types->len; i++)
    excess += widths[i];
  for (; excess > 0; excess--)
    {
      guint widest = 0;
      int most = 0;

      for (guint i = 0; i < self->types->len; i++)
        {
          int claim = widths[i] * (type_of (self, i) == TACHO_COLUMN_TEXT       ? 9
                                   : type_of (self, i) == TACHO_COLUMN_FUNCTION ? 3
                                                                                : 2);

          if (type_of (self, i) != TACHO_COLUMN_NUMBER && claim > most)
            {
              widest = i;
              most = claim;
            }
        }
      if (most == 0)
        return;
      widths[widest]--;
    }
}

void
tacho_grid_append (const TachoGrid *self, GString *out, const TachoLayout *layout, int max_rows)
{
  guint columns = self->types->len;
  guint count = (MIN (tacho_grid_count_rows (self), (guint) max_rows) + 1) * columns;
  gboolean limited = layout->width != TACHO_UNLIMITED;
  g_autofree int *widths = g_new0 (int, columns);

  for (guint i = 0; i < count; i++)
    {
      g_autofree char *text = fit_cell (self, i, TACHO_UNLIMITED);

      widths[i % columns] =
          MAX (widths[i % columns],
               MIN (tacho_text_width (text), limited ? layout->width : WIDEST_PADDING));
    }
  narrow_columns (self, widths, layout->width);
  for (guint i = 0; i < count; i++)
    {
      int width = widths[i % columns];
      g_autofree char *text = fit_cell (self, i, limited ? width : TACHO_UNLIMITED);

      if (type_of (self, i) == TACHO_COLUMN_NUMBER)
        {
          tacho_append_cell (out, layout, TACHO_PLAIN, "", width - tacho_text_width (text));
          width = 0;
        }
      tacho_append_cell (out, layout,
                         *text ? g_array_index (self->cells, Cell, i).style : TACHO_PLAIN, text,
                         width);
      tacho_append_cell (out, layout, TACHO_PLAIN, "", GAP);
      if (i % columns < columns - 1)
        continue;
      while (out->len > 0 && out->str[out->len - 1] == ' ')
        g_string_truncate (out, out->len - 1);
      g_string_append_c (out, '\n');
    }
}
