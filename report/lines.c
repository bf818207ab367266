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
line_of_frame (const TachoProfile *profile, const TachoStackFrame *frame, gboolean by_address)
{
  TachoLine line = { frame->function, frame->source, frame->stamp, .line = frame->line };

  if (*frame->source == '\0' && by_address)
    line.elf_addr = tacho_dict_location (profile->dict, frame->location)->elf_addr;
  return line;
}

/* Returns, by frame, one more than the index of its line, or 0. Without @chosen it takes all
 * functions, and no addresses. */
static guint32 *
list_lines (const TachoProfile *profile, const gboolean *chosen, GArray *lines)
{
  guint32 n_frames = tacho_frames_count (profile->frames);
  guint32 *numbers = g_new0 (guint32, n_frames);
  guint kept = 0;

  for (guint32 id = 1; id < n_frames; id++)
    if (chosen == NULL || chosen[tacho_frames_get (profile->frames, id)->function])
      {
        TachoLine line =
            line_of_frame (profile, tacho_frames_get (profile->frames, id), chosen != NULL);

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
      TachoLine line =
          line_of_frame (profile, tacho_frames_get (profile->frames, id), chosen != NULL);
      guint index;

      if (g_array_binary_search (lines, &line, compare_lines, &index))
        numbers[id] = index + 1;
    }
  return numbers;
}

GArray *
tacho_lines_collect (const TachoTree *tree, const gboolean *chosen)
{
  const TachoProfile *profile = tree->profile;
  GArray *lines = g_array_new (FALSE, FALSE, sizeof (TachoLine));
  g_autofree guint32 *numbers = list_lines (profile, chosen, lines);
  g_autofree const TachoRow **counted = g_new0 (const TachoRow *, lines->len + 1);

  for (gsize r = 0; r < profile->n_rows; r++)
    {
      const TachoRow *row = &profile->rows[r];
      guint depth;
      const guint32 *frames = tacho_frames_of_stack (profile->frames, row->stack, row->end, &depth);
      TachoLine *own = NULL;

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
          if (line->function == tree->row_leaves[r])
            own = line;
        }
      if (own != NULL && tacho_profile_get_state (profile, row->stack) != TACHO_STATE_RUNNING)
        tacho_amount_add (&own->waited, row->amount);
    }
  return lines;
}

static int
compare_weights (gconstpointer a, gconstpointer b)
{
  const TachoLine *x = a, *y = b;

  if (x->self.weight + x->waited.weight != y->self.weight + y->waited.weight)
    return x->self.weight + x->waited.weight < y->self.weight + y->waited.weight ? 1 : -1;
  return (x->total.weight < y->total.weight) - (x->total.weight > y->total.weight);
}

GArray *
tacho_lines_rank (const TachoTree *tree)
{
  GArray *lines = tacho_lines_collect (tree, NULL);
  guint kept = 0;

  /* The frame of a wait's state is no code; its time is with the line that waited. */
  for (guint i = 0; i < lines->len; i++)
    {
      TachoLine line = g_array_index (lines, TachoLine, i);

      if (tree->profile->time != TACHO_TIME_CPU &&
          tacho_function_is_wait (tacho_frames_get_function (tree->profile->frames, line.function)))
        {
          line.self = (TachoAmount){ 0 };
          line.total = line.waited;
        }
      if (line.total.count > 0 && line.function != TACHO_TRUNCATED)
        g_array_index (lines, TachoLine, kept++) = line;
    }
  g_array_set_size (lines, kept);
  g_array_sort (lines, compare_weights);
  return lines;
}
