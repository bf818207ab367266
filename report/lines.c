/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "report/lines.h"

#include <string.h>

static int
compare_lines (gconstpointer a, gconstpointer b)
{
  const TachoLine *x = a, *y = b;

  if (x->function != y->function)
    return x->function < y->function ? -1 : 1;
  if (x->source != y->source && strcmp (x->source, y->source) != 0)
    return strcmp (x->source, y->source);
  if (x->stamp != y->stamp && strcmp (x->stamp, y->stamp) != 0)
    return strcmp (x->stamp, y->stamp);
  if (x->line != y->line)
    return x->line < y->line ? -1 : 1;
  return (x->elf_addr > y->elf_addr) - (x->elf_addr < y->elf_addr);
}

static TachoLine
line_of_frame (const TachoProfile *profile, const TachoStackFrame *frame)
{
  TachoLine line = { frame->function, frame->source, frame->stamp, .line = frame->line };

  if (*frame->source == '\0')
    line.elf_addr = tacho_dict_location (profile->dict, frame->location)->elf_addr;
  return line;
}

/* Returns, by frame, one more than the index of its line, or 0. */
static guint32 *
list_lines (const TachoProfile *profile, const gboolean *chosen, GArray *lines)
{
  guint32 n_frames = tacho_frames_count (profile->frames);
  guint32 *numbers = g_new0 (guint32, n_frames);
  guint kept = 0;

  for (guint32 id = 1; id < n_frames; id++)
    if (chosen[tacho_frames_get (profile->frames, id)->function])
      {
        TachoLine line = line_of_frame (profile, tacho_frames_get (profile->frames, id));

        g_array_append_val (lines, line);
      }
  g_array_sort (lines, compare_lines);
  for (guint i = 0; i < lines->len; i++)
    if (kept == 0 || compare_lines (&g_array_index (lines, TachoLine, kept - 1),
                                    &g_array_index (lines, TachoLine, i)) != 0)
      g_array_index (lines, TachoLine, kept++) = g_array_index (lines, TachoLine, i);
  g_array_set_size (lines, kept);

  for (guint32 id = 1; id < n_frames; id++)
    {
      TachoLine line = line_of_frame (profile, tacho_frames_get (profile->frames, id));
      guint index;

      if (chosen[line.function] && g_array_binary_search (lines, &line, compare_lines, &index))
        numbers[id] = index + 1;
    }
  return numbers;
}

GArray *
tacho_lines_collect (const TachoProfile *profile, const gboolean *chosen)
{
  GArray *lines = g_array_new (FALSE, FALSE, sizeof (TachoLine));
  g_autofree guint32 *numbers = list_lines (profile, chosen, lines);
  g_autofree const TachoRow **counted = g_new0 (const TachoRow *, lines->len + 1);

  for (gsize r = 0; r < profile->n_rows; r++)
    {
      const TachoRow *row = &profile->rows[r];
      guint depth;
      const guint32 *frames = tacho_frames_of_stack (profile->frames, row->stack, row->end, &depth);

      for (guint i = 0; i < depth; i++)
        {
          guint32 number = numbers[frames[i]];
          TachoLine *line;

          if (number == 0)
            continue;
          line = &g_array_index (lines, TachoLine, number - 1);
          if (i + 1 == depth)
            tacho_amount_add (&line->self, row->amount);
          /* Once a sample, however often it recurses through the line. */
          if (counted[number] != row)
            tacho_amount_add (&line->total, row->amount);
          counted[number] = row;
        }
    }
  return lines;
}
