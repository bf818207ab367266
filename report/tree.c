/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "report/tree.h"

#include "base/map.h"
#include "report/own-calls.h"
#include "report/walk.h"

#include <string.h>

typedef struct
{
  TachoTree *tree;
  gsize capacity;
  guint32 *open; /* by function: how often it is on the path */
  double least_weight;

  /* For a tree of callers or callees. */
  const gboolean *chosen;
  guint n_chosen;    /* on the path */
  TachoMap children; /* from parent, function and whether it is inlined */
} Builder;

static Builder
start_tree (const TachoProfile *profile)
{
  Builder builder = { .tree = g_new0 (TachoTree, 1), .capacity = 1 };

  *builder.tree = (TachoTree){ .profile = profile, .nodes = g_new0 (TachoNode, 1), .n_nodes = 1 };
  return builder;
}

static guint32
add_node (Builder *builder, guint32 parent, guint32 function, guint32 marks)
{
  TachoTree *tree = builder->tree;

  if (tree->n_nodes == builder->capacity)
    tree->nodes = g_renew (TachoNode, tree->nodes, builder->capacity *= 2);
  tree->nodes[tree->n_nodes] =
      (TachoNode){ .parent = parent, .function = function, .marks = marks };
  return tree->n_nodes++;
}

static int
compare_nodes (gconstpointer a, gconstpointer b, gpointer data)
{
  const TachoTree *self = data;
  const TachoNode *first = &self->nodes[*(const guint32 *) a];
  const TachoNode *second = &self->nodes[*(const guint32 *) b];

  if (first->total.weight != second->total.weight)
    return first->total.weight < second->total.weight ? 1 : -1;
  return (first->function > second->function) - (first->function < second->function);
}

static void
sort_children (TachoTree *self, TachoNode *parent, GArray *children)
{
  guint32 *link = &parent->first_child;

  g_array_set_size (children, 0);
  for (guint32 child = *link; child != 0; child = self->nodes[child].next_sibling)
    g_array_append_val (children, child);
  g_array_sort_with_data (children, compare_nodes, self);
  for (guint i = 0; i < children->len; i++)
    {
      *link = g_array_index (children, guint32, i);
      link = &self->nodes[*link].next_sibling;
    }
  *link = 0;
}

static TachoTree *
link_nodes (TachoTree *self)
{
  g_autoptr (GArray) scratch = g_array_new (FALSE, FALSE, sizeof (guint32));

  for (guint32 id = self->n_nodes; id-- > 0;)
    {
      TachoNode *node = &self->nodes[id];

      if (node->first_child != 0 && self->nodes[node->first_child].next_sibling != 0)
        sort_children (self, node, scratch);
      if (id != 0)
        {
          node->next_sibling = self->nodes[node->parent].first_child;
          self->nodes[node->parent].first_child = id;
        }
    }
  return self;
}

static void
enter_node (TachoCall *path, guint depth, gpointer data)
{
  Builder *builder = data;

  builder->open[path[depth].function]++;
  path[depth].number =
      add_node (builder, path[depth - 1].number, path[depth].function, path[depth].marks);
}

static void
leave_node (TachoCall *path, guint depth, gpointer data)
{
  Builder *builder = data;
  TachoTree *tree = builder->tree;
  const TachoCall *call = &path[depth];
  TachoCost *cost = &tree->costs[call->function];

  tacho_amount_add (&cost->self, call->self);
  if (--builder->open[call->function] == 0)
    tacho_amount_add (&cost->total, call->total);
  cost->called |= !(call->marks & TACHO_MARK_INLINED);
  tree->nodes[call->number].self = call->self;
  tree->nodes[call->number].total = call->total;
  /* Its callees are no heavier and have gone already, so it is the last node. */
  if (depth > 1 && (double) call->total.weight < builder->least_weight)
    tree->n_nodes--;
}

static void
meet_row (gsize row, const TachoCall *leaf, gpointer data)
{
  TachoTree *tree = ((Builder *) data)->tree;

  tacho_amount_add (&tree->nodes[0].total, tree->profile->rows[row].amount);
  if (leaf->function == 0)
    tacho_amount_add (&tree->nodes[0].self, tree->profile->rows[row].amount);
  tree->row_leaves[row] = leaf->function;
}

static guint32 *
name_roots (const TachoProfile *profile)
{
  guint32 *roots = g_new0 (guint32, tacho_dict_count (profile->dict, TACHO_TABLE_TASKS));

  for (const TachoRow *row = profile->rows; row < profile->rows + profile->n_rows; row++)
    roots[row->task] = tacho_frames_intern_name (profile->frames,
                                                 tacho_dict_task (profile->dict, row->task)->comm);
  return roots;
}

static void
charge_waits (TachoTree *self)
{
  const TachoProfile *profile = self->profile;
  g_autoptr (TachoOwnCalls) own_calls = tacho_own_calls_new (profile->dict, profile->frames);

  for (gsize i = 0; profile->time != TACHO_TIME_CPU && i < profile->n_rows; i++)
    if (tacho_profile_get_state (profile, profile->rows[i].stack) != TACHO_STATE_RUNNING)
      {
        self->row_leaves[i] = tacho_own_calls_find (own_calls, profile->rows[i].stack, NULL);
        tacho_amount_add (&self->costs[self->row_leaves[i]].waited, profile->rows[i].amount);
      }
}

TachoTree *
tacho_tree_new_full (const TachoProfile *profile, gboolean names_are_frames, double least_share)
{
  static const TachoVisitor visitor = { enter_node, leave_node, meet_row };
  Builder builder = start_tree (profile);
  TachoTree *self = builder.tree;

  self->roots = names_are_frames ? name_roots (profile) : NULL;
  self->row_leaves = g_new (guint32, profile->n_rows);
  self->n_costs = tacho_frames_count_functions (profile->frames);
  self->costs = g_new0 (TachoCost, self->n_costs);
  builder.open = g_new0 (guint32, self->n_costs);
  /* Rounding must not drop a node that has exactly that share. */
  builder.least_weight = 0.999 * least_share * (double) profile->total.weight;
  tacho_walk (profile, self->roots, &visitor, &builder);
  g_free (builder.open);
  charge_waits (self);
  return link_nodes (self);
}

TachoTree *
tacho_tree_new (const TachoProfile *profile)
{
  return tacho_tree_new_full (profile, FALSE, 0);
}

/* An inlined copy and a real call of a chosen function are one node at the top. */
static guint32
find_child (Builder *builder, guint32 parent, const TachoCall *call)
{
  guint32 marks = call->marks & ~(guint32) (parent == 0 ? TACHO_MARK_INLINED : 0);
  guint64 key = tacho_map_key (parent, call->function << 1 | ((marks & TACHO_MARK_INLINED) != 0));
  guint32 child = tacho_map_get (&builder->children, key);

  if (child == 0)
    {
      child = add_node (builder, parent, call->function, marks);
      tacho_map_set (&builder->children, key, child);
    }
  return child;
}

static void
enter_chosen (TachoCall *path, guint depth, gpointer data)
{
  Builder *builder = data;

  builder->n_chosen += builder->chosen[path[depth].function];
}

/* A recursive function's samples go to its outermost call, so each counts once. */
static void
leave_chosen (TachoCall *path, guint depth, gpointer data)
{
  Builder *builder = data;
  guint32 node = 0;

  if (!builder->chosen[path[depth].function] || --builder->n_chosen > 0)
    return;
  tacho_amount_add (&builder->tree->nodes[0].total, path[depth].total);
  for (guint i = depth; i > 0; i--)
    {
      node = find_child (builder, node, &path[i]);
      tacho_amount_add (&builder->tree->nodes[node].total, path[depth].total);
    }
  tacho_amount_add (&builder->tree->nodes[node].self, path[depth].total);
}

static void
enter_callee (TachoCall *path, guint depth, gpointer data)
{
  Builder *builder = data;

  enter_chosen (path, depth, data);
  path[depth].number =
      builder->n_chosen > 0 ? find_child (builder, path[depth - 1].number, &path[depth]) : 0;
}

/* Here too only the outermost call is at the top, and a recursive one is among its callees. */
static void
leave_callee (TachoCall *path, guint depth, gpointer data)
{
  Builder *builder = data;
  TachoNode *nodes = builder->tree->nodes;
  const TachoCall *call = &path[depth];

  if (builder->n_chosen == 0)
    return;
  tacho_amount_add (&nodes[call->number].self, call->self);
  tacho_amount_add (&nodes[call->number].total, call->total);
  builder->n_chosen -= builder->chosen[call->function];
  if (builder->n_chosen == 0)
    tacho_amount_add (&nodes[0].total, call->total);
}

static TachoTree *
build_around (const TachoTree *tree, const gboolean *chosen, const TachoVisitor *visitor)
{
  Builder builder = start_tree (tree->profile);

  builder.chosen = chosen;
  tacho_walk (tree->profile, tree->roots, visitor, &builder);
  tacho_map_clear (&builder.children);
  return link_nodes (builder.tree);
}

TachoTree *
tacho_tree_new_callers (const TachoTree *tree, const gboolean *chosen)
{
  return build_around (tree, chosen, &(TachoVisitor){ enter_chosen, leave_chosen, NULL });
}

TachoTree *
tacho_tree_new_callees (const TachoTree *tree, const gboolean *chosen)
{
  return build_around (tree, chosen, &(TachoVisitor){ enter_callee, leave_callee, NULL });
}

void
tacho_tree_free (TachoTree *self)
{
  g_free (self->nodes);
  g_free (self->roots);
  g_free (self->row_leaves);
  g_free (self->costs);
  g_free (self);
}

typedef struct
{
  const guint32 *classes;
  guint32 *open; /* by class: how many of its functions are on the path */
  TachoAmount *totals;
} Classes;

static void
enter_class (TachoCall *path, guint depth, gpointer data)
{
  Classes *self = data;

  self->open[self->classes[path[depth].function]]++;
}

static void
leave_class (TachoCall *path, guint depth, gpointer data)
{
  Classes *self = data;
  guint32 class = self->classes[path[depth].function];

  if (--self->open[class] == 0)
    tacho_amount_add (&self->totals[class], path[depth].total);
}

TachoAmount *
tacho_tree_total_classes (const TachoTree *self, const guint32 *classes, guint32 n_classes)
{
  g_autofree guint32 *open = g_new0 (guint32, n_classes);
  Classes state = { classes, open, g_new0 (TachoAmount, n_classes) };

  tacho_walk (self->profile, self->roots, &(TachoVisitor){ enter_class, leave_class, NULL },
              &state);
  return state.totals;
}

static int
compare_functions (gconstpointer a, gconstpointer b, gpointer data)
{
  const TachoTree *self = data;
  guint32 first = *(const guint32 *) a, second = *(const guint32 *) b;
  const TachoCost *x = &self->costs[first], *y = &self->costs[second];

  if (x->self.weight + x->waited.weight != y->self.weight + y->waited.weight)
    return x->self.weight + x->waited.weight < y->self.weight + y->waited.weight ? 1 : -1;
  if (x->total.weight != y->total.weight)
    return x->total.weight < y->total.weight ? 1 : -1;
  return strcmp (tacho_frames_get_function (self->profile->frames, first)->name,
                 tacho_frames_get_function (self->profile->frames, second)->name);
}

GArray *
tacho_tree_rank (const TachoTree *self)
{
  GArray *ranked = g_array_new (FALSE, FALSE, sizeof (guint32));

  for (guint32 function = 1; function < self->n_costs; function++)
    if (self->costs[function].total.count > 0)
      g_array_append_val (ranked, function);
  g_array_sort_with_data (ranked, compare_functions, (gpointer) self);
  return ranked;
}

guint32
tacho_tree_step (const TachoTree *self, guint32 node, gboolean descend, guint *depth)
{
  if (descend && self->nodes[node].first_child != 0)
    {
      ++*depth;
      return self->nodes[node].first_child;
    }
  for (; node != 0 && self->nodes[node].next_sibling == 0; node = self->nodes[node].parent)
    --*depth;
  return self->nodes[node].next_sibling;
}
