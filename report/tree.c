/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "report/tree.h"

#include "base/map.h"

#include <string.h>

typedef struct
{
  TachoNode *nodes;
  guint32 n_nodes;
  gsize capacity;
  TachoMap children; /* from parent, function and whether it is inlined */
} Builder;

static Builder
start_tree (gsize expected_nodes)
{
  Builder builder = { g_new (TachoNode, expected_nodes + 1), 1, expected_nodes + 1, { 0 } };

  builder.nodes[0] = (TachoNode){ 0 };
  return builder;
}

static guint32
add_node (Builder *builder, guint32 parent, guint32 function, guint32 marks)
{
  if (builder->n_nodes == builder->capacity)
    {
      builder->capacity *= 2;
      builder->nodes = g_renew (TachoNode, builder->nodes, builder->capacity);
    }
  builder->nodes[builder->n_nodes] =
      (TachoNode){ .parent = parent, .function = function, .marks = marks };
  return builder->n_nodes++;
}

/* Most nodes are added right after their parent. Those are found there and never hashed. */
static guint32
find_child (Builder *builder, guint32 parent, guint32 function, guint32 marks)
{
  const TachoNode *next = &builder->nodes[parent + 1];
  guint64 key = tacho_map_key (parent, function << 1 | ((marks & TACHO_MARK_INLINED) != 0));
  guint32 child;

  if (parent + 1 == builder->n_nodes)
    return add_node (builder, parent, function, marks);
  if (next->parent == parent && next->function == function &&
      !((next->marks ^ marks) & TACHO_MARK_INLINED))
    return parent + 1;
  child = tacho_map_get (&builder->children, key);
  if (child == 0)
    {
      child = add_node (builder, parent, function, marks);
      tacho_map_set (&builder->children, key, child);
    }
  return child;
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
finish_tree (Builder *builder, const TachoProfile *profile)
{
  g_autoptr (GArray) scratch = g_array_new (FALSE, FALSE, sizeof (guint32));
  TachoTree *self = g_new0 (TachoTree, 1);

  tacho_map_clear (&builder->children);
  self->profile = profile;
  self->n_nodes = builder->n_nodes;
  self->nodes = builder->nodes;
  for (guint32 id = self->n_nodes; id-- > 0;)
    {
      TachoNode *node = &self->nodes[id];
      TachoNode *parent = &self->nodes[node->parent];

      tacho_amount_add (&node->total, node->self);
      if (node->first_child != 0 && self->nodes[node->first_child].next_sibling != 0)
        sort_children (self, node, scratch);
      if (id != 0)
        {
          tacho_amount_add (&parent->total, node->total);
          node->next_sibling = parent->first_child;
          parent->first_child = id;
        }
    }
  return self;
}

/* @known holds the node of each stack that has one yet, below @root. */
static guint32
find_stack (Builder *builder, const TachoProfile *profile, TachoId stack, guint32 root,
            guint32 *known, GArray *pending)
{
  guint depth = 0;
  guint32 node;

  for (; stack != 0 && known[stack] == 0; stack = tacho_dict_stack (profile->dict, stack)->caller)
    {
      if (depth == pending->len)
        g_array_set_size (pending, 2 * depth + 64);
      g_array_index (pending, TachoId, depth++) = stack;
    }
  node = stack != 0 ? known[stack] : root;
  while (depth-- > 0)
    {
      guint32 first;
      guint count;

      stack = g_array_index (pending, TachoId, depth);
      first = tacho_frames_of_location (profile->frames,
                                        tacho_dict_stack (profile->dict, stack)->location, &count);
      for (guint i = 0; i < count; i++)
        {
          const TachoStackFrame *frame = tacho_frames_get (profile->frames, first + i);

          node = find_child (builder, node, frame->function, frame->marks);
        }
      known[stack] = node;
    }
  return node;
}

static void
add_up_costs (TachoTree *self)
{
  guint32 n_functions = tacho_frames_count_functions (self->profile->frames);
  g_autofree guint8 *outermost = tacho_tree_find_outermost (self, NULL, n_functions);

  self->n_costs = n_functions;
  self->costs = g_new0 (TachoCost, self->n_costs);
  for (guint32 id = 1; id < self->n_nodes; id++)
    {
      const TachoNode *node = &self->nodes[id];
      TachoCost *cost = &self->costs[node->function];

      tacho_amount_add (&cost->self, node->self);
      if (outermost[id])
        tacho_amount_add (&cost->total, node->total);
      cost->called |= !(node->marks & TACHO_MARK_INLINED);
    }
}

static guint32
find_line (Builder *builder, const TachoProfile *profile, const TachoRow *row)
{
  TachoId name = tacho_dict_task (profile->dict, row->task)->comm;
  guint32 node = find_child (builder, 0, tacho_frames_intern_name (profile->frames, name), 0);
  guint depth;
  const guint32 *frames = tacho_frames_of_stack (profile->frames, row->stack, row->end, &depth);

  for (guint i = 0; i < depth; i++)
    {
      const TachoStackFrame *frame = tacho_frames_get (profile->frames, frames[i]);

      node = find_child (builder, node, frame->function, frame->marks);
    }
  return node;
}

static TachoTree *
build (const TachoProfile *profile, gboolean whole_lines)
{
  guint32 n_stacks = tacho_dict_count (profile->dict, TACHO_TABLE_STACKS);
  g_autofree guint32 *whole = g_new0 (guint32, n_stacks);
  g_autofree guint32 *cut = g_new0 (guint32, n_stacks);
  g_autoptr (GArray) pending = g_array_new (FALSE, FALSE, sizeof (TachoId));
  guint32 *row_nodes = g_new (guint32, profile->n_rows);
  Builder builder = start_tree (n_stacks);
  TachoTree *self;

  for (gsize i = 0; i < profile->n_rows; i++)
    {
      const TachoRow *row = &profile->rows[i];

      if (whole_lines)
        row_nodes[i] = find_line (&builder, profile, row);
      else if (tacho_end_is_truncated (row->end))
        row_nodes[i] = find_stack (&builder, profile, row->stack,
                                   find_child (&builder, 0, TACHO_TRUNCATED, TACHO_MARK_TRUNCATED),
                                   cut, pending);
      else
        row_nodes[i] = find_stack (&builder, profile, row->stack, 0, whole, pending);
      tacho_amount_add (&builder.nodes[row_nodes[i]].self, row->amount);
    }
  self = finish_tree (&builder, profile);
  self->row_nodes = row_nodes;
  add_up_costs (self);
  return self;
}

TachoTree *
tacho_tree_new (const TachoProfile *profile)
{
  return build (profile, FALSE);
}

TachoTree *
tacho_tree_new_taskless (const TachoProfile *profile)
{
  return build (profile, profile->is_folded);
}

TachoTree *
tacho_tree_new_callers (const TachoTree *tree, const gboolean *chosen)
{
  Builder builder = start_tree (0);
  guint32 node = 0;
  guint depth = 0;

  /* A recursive function's samples go to its outermost call, so each counts once. */
  while ((node = tacho_tree_step (tree, node, !chosen[tree->nodes[node].function], &depth)) != 0)
    if (chosen[tree->nodes[node].function])
      {
        const TachoNode *found = &tree->nodes[node];
        guint32 leaf =
            find_child (&builder, 0, found->function, found->marks & ~(guint32) TACHO_MARK_INLINED);

        for (guint32 up = found->parent; up != 0; up = tree->nodes[up].parent)
          leaf = find_child (&builder, leaf, tree->nodes[up].function, tree->nodes[up].marks);
        tacho_amount_add (&builder.nodes[leaf].self, found->total);
      }
  return finish_tree (&builder, tree->profile);
}

void
tacho_tree_free (TachoTree *self)
{
  g_free (self->nodes);
  g_free (self->row_nodes);
  g_free (self->costs);
  g_free (self);
}

static guint32
class_of (const TachoNode *node, const guint32 *classes)
{
  return classes != NULL ? classes[node->function] : node->function;
}

guint8 *
tacho_tree_find_outermost (const TachoTree *self, const guint32 *classes, guint32 n_classes)
{
  g_autofree guint32 *open = g_new0 (guint32, n_classes);
  guint8 *outermost = g_malloc0 (self->n_nodes);
  guint32 node = self->nodes[0].first_child;

  while (node != 0)
    {
      guint32 next = self->nodes[node].first_child;

      outermost[node] = open[class_of (&self->nodes[node], classes)]++ == 0;
      for (; next == 0 && node != 0; node = self->nodes[node].parent)
        {
          open[class_of (&self->nodes[node], classes)]--;
          next = self->nodes[node].next_sibling;
        }
      node = next;
    }
  return outermost;
}

static int
compare_functions (gconstpointer a, gconstpointer b, gpointer data)
{
  const TachoTree *self = data;
  guint32 first = *(const guint32 *) a, second = *(const guint32 *) b;
  const TachoCost *x = &self->costs[first], *y = &self->costs[second];

  if (x->self.weight != y->self.weight)
    return x->self.weight < y->self.weight ? 1 : -1;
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
