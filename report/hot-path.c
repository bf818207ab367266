/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "report/hot-path.h"

#define LEAST_SHARE 0.02
#define INDENT 9 /* a share and two spaces */
#define ARROW " > "
#define SKIP "... > "

GArray *
tacho_hot_path_find (const TachoTree *tree)
{
  GArray *path = g_array_new (FALSE, FALSE, sizeof (guint32));

  for (guint32 id = tree->nodes[0].first_child; id != 0; id = tree->nodes[id].first_child)
    {
      const TachoNode *node = &tree->nodes[id];

      if (node->parent != 0 && (node->total.weight < tree->nodes[node->parent].self.weight ||
                                tacho_profile_share (tree->profile, node->total) < LEAST_SHARE))
        break;
      g_array_append_val (path, id);
    }
  return path;
}

static const TachoNode *
node_on (const TachoTree *tree, const GArray *path, guint i)
{
  return &tree->nodes[g_array_index (path, guint32, i)];
}

/* The end of the line that starts at @first: it goes on while @keep of its weight is left. */
static guint
find_line_end (const TachoTree *tree, const GArray *path, guint first, double keep)
{
  double least = keep * (double) node_on (tree, path, first)->total.weight;
  guint end = first + 1;

  while (end < path->len && (double) node_on (tree, path, end)->total.weight >= least)
    end++;
  return end;
}

static int
count_lines (const TachoTree *tree, const GArray *path, double keep)
{
  int lines = 0;

  for (guint first = 0; first < path->len; first = find_line_end (tree, path, first, keep))
    lines++;
  return lines;
}

static char *
name_node (const TachoTree *tree, const TachoNode *node, int width)
{
  return tacho_fit_function (
      tacho_frames_get_function (tree->profile->frames, node->function)->name, node->marks, width);
}

/* The innermost calls say the most, so a full line loses its outer ones. */
static char *
join_calls (const TachoTree *tree, const GArray *path, guint first, guint end, int width)
{
  int room = width - (end - first > 1 ? (int) strlen (SKIP) : 0);
  g_autofree char *last = name_node (tree, node_on (tree, path, end - 1), room);
  GString *line = g_string_new (last);

  room -= tacho_text_width (last);
  for (guint i = end - 1; i-- > first;)
    {
      g_autofree char *name = name_node (tree, node_on (tree, path, i), width / 2);

      room -= tacho_text_width (name) + (int) strlen (ARROW);
      if (room + (i == first ? (int) strlen (SKIP) : 0) < 0)
        return g_string_free (g_string_prepend (line, SKIP), FALSE);
      g_string_prepend (g_string_prepend (line, ARROW), name);
    }
  return g_string_free (line, FALSE);
}

void
tacho_hot_path_append (GString *out, const TachoLayout *layout, const TachoTree *tree,
                       int max_lines)
{
  g_autoptr (GArray) path = tacho_hot_path_find (tree);
  double keep = 0.97;

  while (count_lines (tree, path, keep) > max_lines)
    keep -= 0.02;
  for (guint first = 0, end; first < path->len; first = end)
    {
      g_autofree char *calls = NULL;

      end = find_line_end (tree, path, first, keep);
      calls = join_calls (tree, path, first, end, layout->width - INDENT);
      tacho_append_share (out, layout,
                          tacho_profile_share (tree->profile, node_on (tree, path, end - 1)->total),
                          FALSE);
      g_string_append_printf (out, "  %s\n", calls);
    }
}
