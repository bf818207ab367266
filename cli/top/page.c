/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "cli/top/page.h"

#include "report/views/report.h"

#include <string.h>

TachoTopItem
tacho_top_item_copy (const TachoTopItem *item)
{
  return (TachoTopItem){ g_strdup (item->name), g_strdup (item->path), item->pid, item->tid };
}

void
tacho_top_item_clear (TachoTopItem *item)
{
  g_free (item->name);
  g_free (item->path);
  *item = (TachoTopItem){ 0 };
}

gboolean
tacho_top_item_equal (const TachoTopItem *a, const TachoTopItem *b)
{
  return g_strcmp0 (a->name, b->name) == 0 && g_strcmp0 (a->path, b->path) == 0 &&
         a->pid == b->pid && a->tid == b->tid;
}

static gboolean
is_in_scope (const TachoTopQuery *query, const TachoDict *dict, const TachoTask *task)
{
  const TachoTopItem *scope = &query->scope;
  g_autofree char *name = NULL;

  if ((scope->pid != 0 && scope->pid != task->pid) || (scope->tid != 0 && scope->tid != task->tid))
    return FALSE;
  name = tacho_grouping_name_task (query->grouping, dict, task);
  return query->grouping == TACHO_BY_TREE ? strncmp (name, scope->name, TACHO_TREE_NAME_LENGTH) == 0
                                          : g_str_equal (name, scope->name);
}

gboolean
tacho_top_query_covers (const TachoTopQuery *query, const TachoDict *dict, TachoId task,
                        TachoState state)
{
  const TachoTopItem *scope = &query->scope;
  const TachoTask *entry = tacho_dict_task (dict, task);

  if (scope->name == NULL)
    return TRUE;
  if (query->grouping == TACHO_BY_STATE)
    return g_str_equal (tacho_state_describe (state)->key, scope->name);
  for (; query->grouping == TACHO_BY_TREE && entry->parent != 0;
       entry = tacho_dict_task (dict, entry->parent))
    if (is_in_scope (query, dict, entry))
      return TRUE;
  return is_in_scope (query, dict, entry);
}

static gboolean
is_found (const TachoTopQuery *query, const char *text)
{
  return query->search == NULL || strcasestr (text, query->search) != NULL;
}

static void
add_item (TachoTopPage *page, TachoTopItem item)
{
  item = tacho_top_item_copy (&item);
  g_array_append_val (page->items, item);
}

static TachoTopItem
item_of (const TachoTree *tree, guint32 id)
{
  const TachoFunction *function = tacho_frames_get_function (tree->profile->frames, id);

  return (TachoTopItem){ .name = (char *) function->name, .path = (char *) function->path };
}

static int
compare_weights (gconstpointer a, gconstpointer b, gpointer data)
{
  const TachoCost *costs = data;
  guint64 x = costs[*(const guint32 *) a].total.weight,
          y = costs[*(const guint32 *) b].total.weight;

  return (x < y) - (x > y);
}

static TachoGrid *
list_functions (TachoTopPage *page, const TachoTopQuery *query, const TachoTree *tree,
                guint max_rows)
{
  g_autoptr (GArray) ranked = tacho_report_rank_functions (tree);
  g_autoptr (GArray) shown = g_array_new (FALSE, FALSE, sizeof (guint32));

  if (query->by_total)
    g_array_sort_with_data (ranked, compare_weights, tree->costs);
  for (guint i = 0; i < ranked->len && shown->len < max_rows; i++)
    {
      guint32 id = g_array_index (ranked, guint32, i);
      const TachoFunction *function = tacho_frames_get_function (tree->profile->frames, id);

      if (is_found (query, function->name) || is_found (query, function->library))
        {
          g_array_append_val (shown, id);
          add_item (page, item_of (tree, id));
        }
    }
  return tacho_report_list_functions (tree, shown, TACHO_UNLIMITED);
}

static TachoGrid *
list_groups (TachoTopPage *page, const TachoTopQuery *query, const TachoTree *tree, guint max_rows)
{
  g_autoptr (GArray) groups = tacho_groups_collect (tree, query->grouping);
  g_autoptr (GArray) shown = g_array_new (FALSE, FALSE, sizeof (TachoGroup));

  for (guint i = 0; i < groups->len && shown->len < max_rows; i++)
    {
      const TachoGroup *group = &g_array_index (groups, TachoGroup, i);

      if (query->search != NULL ? is_found (query, group->name)
                                : tacho_group_is_among (group, query->grouping, i, max_rows))
        {
          g_array_append_vals (shown, group, 1);
          add_item (page,
                    (TachoTopItem){ .name = group->name, .pid = group->pid, .tid = group->tid });
        }
    }
  return tacho_report_list_groups (tree, query->grouping, shown, TACHO_UNLIMITED);
}

/* In a recursion, only the outermost of equal calls counts. */
static gboolean
repeats_call (const TachoTree *tree, const TachoNode *node)
{
  guint32 caller = tree->nodes[node->parent].function;

  for (guint32 up = node->parent; up != 0; up = tree->nodes[up].parent)
    if (tree->nodes[up].function == node->function &&
        tree->nodes[tree->nodes[up].parent].function == caller)
      return TRUE;
  return FALSE;
}

static void
add_neighbours (TachoTopPage *page, const TachoTopQuery *query, const TachoTree *tree,
                guint32 function, gboolean callers, TachoGrid *grid)
{
  g_autofree TachoCost *calls = g_new0 (TachoCost, tree->n_costs);
  g_autoptr (GArray) shown = g_array_new (FALSE, FALSE, sizeof (guint32));

  for (guint32 id = 1; id < tree->n_nodes; id++)
    {
      const TachoNode *node = &tree->nodes[id];
      guint32 caller = tree->nodes[node->parent].function;

      if ((callers ? node->function : caller) == function && !repeats_call (tree, node))
        tacho_amount_add (&calls[callers ? caller : node->function].total, node->total);
    }
  for (guint32 id = 1; id < tree->n_costs; id++)
    if (calls[id].total.count > 0 && is_found (query, item_of (tree, id).name))
      g_array_append_val (shown, id);
  g_array_sort_with_data (shown, compare_weights, calls);

  add_item (page, (TachoTopItem){ 0 });
  tacho_grid_add (grid, TACHO_BOLD, "%s", callers ? "Callers" : "Callees");
  tacho_grid_add (grid, TACHO_DIM, "%s", shown->len == 0 ? "(none)" : "");
  tacho_grid_add (grid, TACHO_PLAIN, "%s", "");
  for (guint i = 0; i < shown->len; i++)
    {
      guint32 id = g_array_index (shown, guint32, i);

      add_item (page, item_of (tree, id));
      tacho_grid_add_share (grid, tacho_profile_share (tree->profile, calls[id].total), TRUE);
      tacho_grid_add_function (grid, item_of (tree, id).name, tacho_report_get_marks (tree, id));
      tacho_grid_add (grid, TACHO_DIM, "%s",
                      tacho_frames_get_function (tree->profile->frames, id)->library);
    }
}

static TachoGrid *
list_neighbours (TachoTopPage *page, const TachoTopQuery *query, const TachoTree *tree,
                 const TachoLayout *layout)
{
  TachoGrid *grid = tacho_grid_new ();
  guint32 function = tree->n_costs;
  TachoCost cost = { 0 };
  g_autofree char *name = tacho_fit_function (
      query->function.name, 0, layout->width - (int) strlen (": 100.0% self, 100.0% total"));

  for (guint32 id = 1; id < tree->n_costs; id++)
    {
      TachoTopItem item = item_of (tree, id);

      if (tacho_top_item_equal (&item, &query->function))
        {
          function = id;
          cost = tree->costs[id];
        }
    }
  page->heading = g_strdup_printf ("%s: %.1f%% self, %.1f%% total", name,
                                   100 * tacho_profile_share (tree->profile, cost.self),
                                   100 * tacho_profile_share (tree->profile, cost.total));
  tacho_grid_add_column (grid, "", TACHO_COLUMN_NUMBER);
  tacho_grid_add_column (grid, "", TACHO_COLUMN_FUNCTION);
  tacho_grid_add_column (grid, "", TACHO_COLUMN_TEXT);
  add_neighbours (page, query, tree, function, TRUE, grid);
  add_neighbours (page, query, tree, function, FALSE, grid);
  return grid;
}

TachoTopPage *
tacho_top_page_new (const TachoTopQuery *query, const TachoProfile *profile,
                    const TachoLayout *layout, int max_rows)
{
  TachoTopPage *self = g_new0 (TachoTopPage, 1);
  g_autofree TachoRow *rows = g_new (TachoRow, profile->n_rows);
  TachoProfile part = *profile; /* keeps the total, so a share means the same on every page */
  g_autoptr (GString) text = g_string_new (NULL);
  g_autoptr (TachoTree) tree = NULL;
  g_autoptr (TachoGrid) grid = NULL;
  gsize heading_length;

  part.rows = rows;
  part.n_rows = 0;
  for (gsize i = 0; i < profile->n_rows; i++)
    if (tacho_top_query_covers (query, profile->dict, profile->rows[i].task,
                                tacho_profile_get_state (profile, profile->rows[i].stack)))
      rows[part.n_rows++] = profile->rows[i];
  tree = tacho_tree_new (&part);

  self->items = g_array_new (FALSE, FALSE, sizeof (TachoTopItem));
  g_array_set_clear_func (self->items, (GDestroyNotify) tacho_top_item_clear);
  if (query->function.name != NULL)
    grid = list_neighbours (self, query, tree, layout);
  else if (query->scope.name != NULL || query->grouping == TACHO_BY_FUNCTION)
    grid = list_functions (self, query, tree, (guint) max_rows);
  else
    grid = list_groups (self, query, tree, (guint) max_rows);

  tacho_grid_append (grid, text, layout, TACHO_UNLIMITED);
  heading_length = strcspn (text->str, "\n");
  if (self->heading == NULL)
    self->heading = g_strndup (text->str, heading_length);
  self->lines = g_strsplit (text->str + heading_length + 1, "\n", -1);
  return self;
}

void
tacho_top_page_free (TachoTopPage *self)
{
  g_free (self->heading);
  g_strfreev (self->lines);
  g_array_unref (self->items);
  g_free (self);
}
