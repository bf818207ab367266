/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "report/views/hot-path.h"

#define MOST_START_UP_FRAMES 5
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

      if (node->parent != 0 &&
          (node->total.weight < tree->nodes[node->parent].self.weight ||
           tacho_profile_share (tree->profile, node->total) < TACHO_HOT_PATH_LEAST_SHARE))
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

/* A full line keeps its first call, if that fits, and its innermost ones. */
static char *
join_calls (const TachoTree *tree, const GArray *path, guint first, guint end, int width)
{
  const int arrow = (int) strlen (ARROW), skip = (int) strlen (SKIP);
  g_autofree char *head = name_node (tree, node_on (tree, path, first), width / 2);
  g_autofree char *last =
      name_node (tree, node_on (tree, path, end - 1), width - (end - first > 1 ? skip : 0));
  GString *line = g_string_new (last);
  int room = width - tacho_text_width (last) - tacho_text_width (head) - arrow;
  guint next = end - 1;

  for (; next > first + 1; next--)
    {
      g_autofree char *name = name_node (tree, node_on (tree, path, next - 1), width / 2);
      int needed = tacho_text_width (name) + arrow;

      if (needed + (next > first + 2 ? skip : 0) > room)
        break;
      g_string_prepend (g_string_prepend (line, ARROW), name);
      room -= needed;
    }
  if (next == first)
    return g_string_free (line, FALSE);
  if (next > first + 1 || room < 0)
    {
      g_string_prepend (line, SKIP);
      room -= skip;
    }
  if (room >= 0)
    g_string_prepend (g_string_prepend (line, ARROW), head);
  return g_string_free (line, FALSE);
}

/* What calls main is the same in every program, even where main has no name. */
static void
drop_start_up (const TachoTree *tree, GArray *path)
{
  guint first = 0;

  for (guint i = 0; i < MIN (path->len, MOST_START_UP_FRAMES); i++)
    {
      const char *name =
          tacho_frames_get_function (tree->profile->frames, node_on (tree, path, i)->function)
              ->name;

      if (g_str_equal (name, "main"))
        {
          first = i;
          break;
        }
      if (g_str_has_prefix (name, "__libc_start_") && i + 1 < path->len)
        first = i + 1;
    }
  g_array_remove_range (path, 0, first);
}

static gboolean
is_in_libc (const TachoTree *tree, const TachoNode *node)
{
  return g_str_has_prefix (
      tacho_frames_get_function (tree->profile->frames, node->function)->library, "libc.so");
}

/* The frame of a wait's state says in a word what the insides of libc and the kernel do. */
static void
shorten_wait (const TachoTree *tree, GArray *path)
{
  if (path->len == 0 || !tacho_function_is_wait (tacho_frames_get_function (
                            tree->profile->frames, node_on (tree, path, path->len - 1)->function)))
    return;
  while (path->len > 2 && ((node_on (tree, path, path->len - 2)->marks & TACHO_MARK_KERNEL) ||
                           (is_in_libc (tree, node_on (tree, path, path->len - 2)) &&
                            is_in_libc (tree, node_on (tree, path, path->len - 3)))))
    g_array_remove_index (path, path->len - 2);
}

void
tacho_hot_path_append (GString *out, const TachoLayout *layout, const TachoTree *tree,
                       int max_lines)
{
  g_autoptr (GArray) path = tacho_hot_path_find (tree);
  double keep = 0.97;

  drop_start_up (tree, path);
  shorten_wait (tree, path);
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
