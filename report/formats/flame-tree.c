/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "report/formats/flame-tree.h"

#include "base/map.h"

struct TachoFlameTree
{
  const TachoDict *dict;
  TachoFrames *frames;
  TachoFrameLabel *label;
  gpointer data;

  TachoFlameNode *nodes; /* in the order in which they were made; a ticket is an index */
  guint32 n_nodes;
  gsize capacity;
  TachoMap children; /* those that do not come right after their parents */

  guint32 top;       /* the node below which stacks are added */
  guint32 first_own; /* the first node made below it; earlier tickets are of other tops */
  guint32 *tickets;  /* by stack */
  TachoId *path;
  gsize path_capacity;
};

TachoFlameTree *
tacho_flame_tree_new (const TachoDict *dict, TachoFrames *frames, TachoFrameLabel *label,
                      gpointer data)
{
  TachoFlameTree *self = g_new (TachoFlameTree, 1);

  *self = (TachoFlameTree){
    .dict = dict,
    .frames = frames,
    .label = label,
    .data = data,
    .nodes = g_new0 (TachoFlameNode, 1),
    .n_nodes = 1,
    .capacity = 1,
    .first_own = 1,
    .tickets = g_new0 (guint32, tacho_dict_count (dict, TACHO_TABLE_STACKS)),
  };
  return self;
}

static guint32
find_child (TachoFlameTree *self, TachoFlameNode child)
{
  if (child.parent + 1 < self->n_nodes)
    {
      const TachoFlameNode *next = &self->nodes[child.parent + 1];
      guint64 key = tacho_map_key (child.parent, (guint32) child.function << 2 |
                                                     child.inlined << 1 | child.truncated);
      guint32 known;

      if (next->parent == child.parent && next->function == child.function &&
          next->inlined == child.inlined && next->truncated == child.truncated)
        return child.parent + 1;
      if ((known = tacho_map_get (&self->children, key)) != 0)
        return known;
      tacho_map_set (&self->children, key, self->n_nodes);
    }
  if (self->n_nodes == self->capacity)
    self->nodes = g_renew (TachoFlameNode, self->nodes, self->capacity *= 2);
  self->nodes[self->n_nodes] = child;
  return self->n_nodes++;
}

void
tacho_flame_tree_enter (TachoFlameTree *self, guint32 root, gboolean truncated)
{
  self->top = find_child (self, (TachoFlameNode){ .function = root });
  if (truncated)
    self->top = find_child (
        self, (TachoFlameNode){ self->top, self->label (self->frames, TACHO_TRUNCATED, self->data),
                                .truncated = TRUE });
  self->first_own = self->n_nodes;
}

void
tacho_flame_tree_prefetch (const TachoFlameTree *self, TachoId stack)
{
  __builtin_prefetch (&self->tickets[stack]);
}

static guint32
add_location (TachoFlameTree *self, guint32 node, TachoId location)
{
  guint count;
  guint32 first = tacho_frames_of_location (self->frames, location, &count);

  for (guint32 frame = first; frame < first + count; frame++)
    node = find_child (self, (TachoFlameNode){ node, self->label (self->frames, frame, self->data),
                                               frame > first, self->nodes[node].truncated });
  return node;
}

guint32
tacho_flame_tree_add (TachoFlameTree *self, TachoId stack)
{
  gsize depth = 0;
  guint32 node;

  for (; stack != 0 && self->tickets[stack] < self->first_own;
       stack = tacho_dict_stack (self->dict, stack)->caller)
    {
      if (depth == self->path_capacity)
        self->path = g_renew (TachoId, self->path, self->path_capacity += depth + 64);
      self->path[depth++] = stack;
    }
  node = stack != 0 ? self->tickets[stack] : self->top;
  while (depth-- > 0)
    self->tickets[self->path[depth]] = node =
        add_location (self, node, tacho_dict_stack (self->dict, self->path[depth])->location);
  return node;
}

/* A parent comes before its children, so one pass backwards gives the size of each subtree, and
 * one pass forwards its place. */
static guint32 *
find_places (const TachoFlameTree *self)
{
  guint32 *places = g_new0 (guint32, self->n_nodes); /* at first, the number of descendants */
  g_autofree guint32 *next = g_new (guint32, self->n_nodes); /* the place of the next child */

  for (guint32 id = self->n_nodes; id-- > 1;)
    places[self->nodes[id].parent] += places[id] + 1;
  places[0] = 0;
  next[0] = 1;
  for (guint32 id = 1; id < self->n_nodes; id++)
    {
      guint32 place = next[self->nodes[id].parent];

      next[self->nodes[id].parent] += places[id] + 1;
      places[id] = place;
      next[id] = place + 1;
    }
  return places;
}

TachoFlameNode *
tacho_flame_tree_finish (TachoFlameTree *self, guint32 *n_nodes, guint32 **places)
{
  TachoFlameNode *nodes;

  tacho_map_clear (&self->children);
  g_free (self->tickets);
  g_free (self->path);
  *places = find_places (self);
  *n_nodes = self->n_nodes;
  nodes = g_new (TachoFlameNode, self->n_nodes);
  for (guint32 id = 0; id < self->n_nodes; id++)
    {
      TachoFlameNode node = self->nodes[id];

      node.parent = (*places)[node.parent];
      nodes[(*places)[id]] = node;
    }
  g_free (self->nodes);
  g_free (self);
  return nodes;
}
