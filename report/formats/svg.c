/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A flame graph as a picture. It holds no script, so it can be embedded anywhere. */
#include "base/text.h"
#include "report/formats/flame.h"
#include "report/formats/formats.h"

#include <math.h>

#define WIDTH 1200
#define MARGIN 10
#define INNER_WIDTH (WIDTH - 2 * MARGIN)
#define ROW_HEIGHT 17
#define CHARACTER_WIDTH 6.7 /* of a monospace font at 11 px */
#define LEAST_BOX_WIDTH 0.25
#define MAX_ROWS 1000
#define MAX_NAME_LENGTH 2000

/* Browsers take seconds to draw more, and minutes for what deep and varied stacks would give. */
#define MAX_BOXES_SIZE 8000000
#define BOX_MARKUP_SIZE 150

typedef struct
{
  const char *name;
  guint8 rgb[3];
} Colour;

/* By TachoFlameKind. */
static const Colour kind_colours[] = {
  { "native", { 249, 181, 118 } },     { "inlined", { 249, 228, 154 } },
  { "kernel", { 148, 198, 240 } },     { "JIT", { 149, 218, 166 } },
  { "no name", { 211, 204, 197 } },    { "truncated", { 246, 142, 159 } },
  { "process", { 214, 218, 224 } },    { "Python", { 141, 221, 210 } },
  { "PHP", { 188, 184, 240 } },        { "Java", { 196, 222, 130 } },
  { "JavaScript", { 236, 176, 226 } }, { "WebAssembly", { 208, 172, 140 } },
};

static const Colour change_colours[] = {
  { "grew", { 242, 109, 99 } },
  { "shrank", { 99, 164, 242 } },
  { "within sampling noise", { 223, 224, 226 } },
};

typedef struct
{
  guint32 node;
  guint depth;
  double x;
} Box;

typedef struct
{
  const TachoFlame *flame;
  TachoOutput *out;
  TachoAmount *totals; /* by node */
  double *widths;      /* likewise */
  GArray *boxes;       /* of Box: those wide enough to draw */
} Picture;

/* At most @room characters, as XML. */
static void
append_clipped (GString *svg, const char *name, glong room)
{
  g_autofree char *text = tacho_text (name);
  gboolean clipped = g_utf8_strlen (text, -1) > room;
  g_autofree char *escaped =
      g_markup_escape_text (text, clipped ? g_utf8_offset_to_pointer (text, room - 1) - text : -1);

  g_string_append (svg, escaped);
  g_string_append (svg, clipped ? "…" : "");
}

/* In a diff a box has the mean of its two shares, so that what came and what went both show. */
static void
measure (Picture *self)
{
  const TachoFlame *flame = self->flame;

  for (guint i = 0; i < flame->rows->len; i++)
    {
      const TachoFlameRow *row = &g_array_index (flame->rows, TachoFlameRow, i);
      const TachoProfile *side = flame->diff ? flame->diff->profiles[row->bin] : flame->profile;

      tacho_amount_add (&self->totals[row->node], row->amount);
      self->widths[row->node] += tacho_profile_share (side, row->amount);
    }
  for (guint32 id = flame->n_nodes; id-- > 1;)
    {
      tacho_amount_add (&self->totals[flame->nodes[id].parent], self->totals[id]);
      self->widths[flame->nodes[id].parent] += self->widths[id];
    }
  for (guint32 id = flame->n_nodes; self->widths[0] > 0 && id-- > 0;)
    self->widths[id] = self->widths[id] / self->widths[0] * INNER_WIDTH;
}

static int
compare_boxes (gconstpointer a, gconstpointer b, gpointer data)
{
  const Picture *self = data;
  const Box *first = a, *second = b;
  double x = self->widths[first->node], y = self->widths[second->node];

  return first->depth != second->depth ? (int) first->depth - (int) second->depth
                                       : (x < y) - (x > y);
}

static int
compare_widths (gconstpointer a, gconstpointer b, gpointer data)
{
  const Picture *self = data;
  double x = self->widths[((const Box *) a)->node], y = self->widths[((const Box *) b)->node];

  return x != y ? (x < y) - (x > y) : compare_boxes (a, b, data);
}

/* No box is wider than its caller, so the callers of those kept are kept too. */
static void
keep_widest (Picture *self)
{
  const TachoFlame *flame = self->flame;
  g_autoptr (GString) names = g_string_new (NULL);
  guint kept = 0;

  g_array_sort_with_data (self->boxes, compare_widths, self);
  for (; kept < self->boxes->len && names->len + kept * BOX_MARKUP_SIZE < MAX_BOXES_SIZE; kept++)
    {
      guint32 function = flame->nodes[g_array_index (self->boxes, Box, kept).node].function;

      append_clipped (names, g_array_index (flame->functions, TachoFlameFunction, function).name,
                      MAX_NAME_LENGTH);
    }
  if (kept < self->boxes->len)
    g_ptr_array_add (
        flame->notices,
        g_strdup_printf ("Only the widest %u of %u boxes are drawn: the html format shows all.",
                         kept, self->boxes->len));
  g_array_set_size (self->boxes, kept);
}

/* Returns the number of rows that the boxes would need. The widest child stands first. */
static guint
lay_out (Picture *self)
{
  const TachoFlame *flame = self->flame;
  g_autofree guint *depths = g_new0 (guint, flame->n_nodes);
  g_autofree double *next_x = g_new0 (double, flame->n_nodes);
  guint rows = 0;

  for (guint32 id = 0; id < flame->n_nodes; id++)
    if (self->widths[id] >= LEAST_BOX_WIDTH)
      {
        Box box = { id, id != 0 ? depths[flame->nodes[id].parent] + 1 : 0, 0 };

        depths[id] = box.depth;
        rows = MAX (rows, box.depth + 1);
        if (box.depth < MAX_ROWS)
          g_array_append_val (self->boxes, box);
      }
  keep_widest (self);
  g_array_sort_with_data (self->boxes, compare_boxes, self);
  for (guint i = 1; i < self->boxes->len; i++)
    {
      Box *box = &g_array_index (self->boxes, Box, i);

      next_x[box->node] = box->x = next_x[flame->nodes[box->node].parent];
      next_x[flame->nodes[box->node].parent] += self->widths[box->node];
    }
  return rows;
}

static void
append_rect (GString *svg, double x, guint y, double width, guint height, const Colour *colour,
             double paleness)
{
  g_string_append_printf (svg, "<rect x=\"%.2f\" y=\"%u\" width=\"%.2f\" height=\"%u\" fill=\"#", x,
                          y, width, height);
  for (guint i = 0; i < 3; i++)
    g_string_append_printf (svg, "%02x",
                            (guint) (colour->rgb[i] + (255 - colour->rgb[i]) * paleness));
  g_string_append (svg, "\" rx=\"2\"/>");
}

/* Appends the figures of a box of a diff, and returns its colour. */
static const Colour *
describe_change (GString *svg, const TachoDiff *diff, const TachoChange *change, double *paleness)
{
  g_autofree char *before =
      tacho_measure_format (diff->measure, diff->profiles[0], change->value[0]);
  g_autofree char *after =
      tacho_measure_format (diff->measure, diff->profiles[1], change->value[1]);
  double delta = tacho_change_get_delta (change);
  const Colour *colour = &change_colours[!change->significant ? 2 : delta < 0];

  g_string_append_printf (svg, " (%s → %s, %s)", before, after, colour->name);
  *paleness = 0;
  if (change->significant)
    *paleness = 0.85 * (1 - sqrt (fabs (delta) / MAX (change->value[0], change->value[1])));
  return colour;
}

static void
write_box (const Picture *self, const Box *box, guint top)
{
  const TachoFlame *flame = self->flame;
  const TachoFlameNode *node = &flame->nodes[box->node];
  const TachoFlameFunction *function =
      &g_array_index (flame->functions, TachoFlameFunction, node->function);
  gboolean inlined = node->inlined && function->kind == TACHO_FLAME_NATIVE;
  const Colour *colour = &kind_colours[inlined ? TACHO_FLAME_INLINED : function->kind];
  double width = self->widths[box->node], paleness = (g_str_hash (function->name) % 7) * 0.04;
  guint y = top + box->depth * ROW_HEIGHT;
  GString *svg = tacho_output_get_buffer (self->out);

  append_clipped (g_string_append (svg, "<g><title>"), function->name, MAX_NAME_LENGTH);
  if (flame->diff != NULL && *function->path != '\0')
    append_clipped (g_string_append (svg, " in "), function->path, 200);
  if (flame->diff != NULL)
    colour = describe_change (
        svg, flame->diff, &flame->diff->nodes[flame->origins[box->node]].entry.total, &paleness);
  else
    g_string_append_printf (svg, " (%" G_GUINT64_FORMAT " samples, %.2f%%)",
                            self->totals[box->node].count, 100 * width / INNER_WIDTH);
  g_string_append (svg, "</title>");
  append_rect (svg, MARGIN + box->x, y, width > 2 ? width - 0.5 : width, ROW_HEIGHT - 1, colour,
               paleness);
  if (width > 6 + 3 * CHARACTER_WIDTH)
    {
      g_string_append_printf (svg, "<text x=\"%.2f\" y=\"%u\">", MARGIN + box->x + 3, y + 12);
      append_clipped (svg, function->name, (glong) ((width - 6) / CHARACTER_WIDTH));
      g_string_append (svg, "</text>");
    }
  tacho_output_printf (self->out, "</g>\n");
}

static void
append_line (GString *svg, guint y, const char *attributes, const char *text, glong room)
{
  g_string_append_printf (svg, "<text x=\"%d\" y=\"%u\" %s>", MARGIN, y, attributes);
  append_clipped (svg, text, room);
  g_string_append (svg, "</text>\n");
}

static void
append_legend (GString *svg, guint y, const Colour *colours, guint count)
{
  double x = MARGIN;

  for (const Colour *colour = colours; colour < colours + count; colour++)
    {
      append_rect (svg, x, y - 9, 10, 10, colour, 0);
      g_string_append_printf (svg, "<text x=\"%.2f\" y=\"%u\">%s</text>\n", x + 14, y,
                              colour->name);
      x += 30 + CHARACTER_WIDTH * (double) strlen (colour->name);
    }
}

/* A language is in the legend only if it is in the graph. */
static void
append_kinds (GString *svg, guint y, const TachoFlame *flame)
{
  Colour shown[G_N_ELEMENTS (kind_colours)];
  guint present = (1U << TACHO_FLAME_PROCESS) - 1, count = 0;

  for (guint i = 0; i < flame->functions->len; i++)
    present |= 1U << g_array_index (flame->functions, TachoFlameFunction, i).kind;
  for (guint kind = 0; kind < G_N_ELEMENTS (kind_colours); kind++)
    if (kind != TACHO_FLAME_PROCESS && (present & 1U << kind))
      shown[count++] = kind_colours[kind];
  append_legend (svg, y, shown, count);
}

/* Returns its height. */
static guint
append_heading (GString *svg, const TachoFlame *flame)
{
  const glong room = (glong) (INNER_WIDTH / CHARACTER_WIDTH);
  g_autoptr (GString) facts = g_string_new (NULL);
  guint y = 42;

  for (guint i = 0; i < flame->facts->len; i++)
    g_string_append_printf (facts, "%s%s", i > 0 ? " · " : "", (char *) flame->facts->pdata[i]);
  append_line (svg, 24, "font-size=\"15\" font-weight=\"bold\"", flame->title, room * 11 / 15);
  append_line (svg, y, "fill=\"#666a73\"", facts->str, room);
  for (guint i = 0; i < flame->notices->len; i++)
    append_line (svg, y += ROW_HEIGHT, "fill=\"#8a5a00\"", flame->notices->pdata[i], room);
  y += ROW_HEIGHT + 2;
  if (flame->diff != NULL)
    append_legend (svg, y, change_colours, G_N_ELEMENTS (change_colours));
  else
    append_kinds (svg, y, flame);
  return y + MARGIN;
}

static gboolean
write_picture (TachoFlame *flame, TachoOutput *out)
{
  g_autofree TachoAmount *totals = g_new0 (TachoAmount, flame->n_nodes);
  g_autofree double *widths = g_new0 (double, flame->n_nodes);
  g_autoptr (GArray) boxes = g_array_new (FALSE, FALSE, sizeof (Box));
  g_autoptr (GString) heading = g_string_new (NULL);
  Picture picture = { flame, out, totals, widths, boxes };
  guint rows, top, height;

  measure (&picture);
  rows = lay_out (&picture);
  if (rows > MAX_ROWS)
    g_ptr_array_add (flame->notices,
                     g_strdup_printf ("Only %d of %u rows are drawn: the html format shows all.",
                                      MAX_ROWS, rows));
  top = append_heading (heading, flame);
  rows = boxes->len > 0 ? g_array_index (boxes, Box, boxes->len - 1).depth + 1 : 0;
  height = top + rows * ROW_HEIGHT + MARGIN;
  tacho_output_printf (out,
                       "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n"
                       "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"%d\" height=\"%u\" "
                       "viewBox=\"0 0 %d %u\" font-family=\"monospace\" font-size=\"11\" "
                       "fill=\"#1f2126\">\n<rect width=\"100%%\" height=\"100%%\" "
                       "fill=\"#fff\"/>\n%s",
                       WIDTH, height, WIDTH, height, heading->str);
  for (guint i = 0; i < boxes->len; i++)
    write_box (&picture, &g_array_index (boxes, Box, i), top);
  tacho_output_printf (out, "</svg>\n");
  return TRUE;
}

gboolean
tacho_write_svg (TachoProfile *profile, TachoOutput *out, GError **error)
{
  g_autoptr (TachoFlame) flame = tacho_flame_new (profile);

  return write_picture (flame, out);
}

gboolean
tacho_write_svg_diff (const TachoDiff *diff, TachoOutput *out, GError **error)
{
  g_autoptr (TachoFlame) flame = tacho_flame_new_for_diff (diff);

  return write_picture (flame, out);
}
