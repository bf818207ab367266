/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "report/walk.h"

#include <stdlib.h>
#include <string.h>

/* The dictionary's stacks only know their callers, so the walk links them the other way. Rows are
 * the leaves, and are numbered after the stacks. */
typedef struct
{
  guint32 first_child;
  guint32 next_sibling;
} Links;

/* A frame to visit. Several make one node if they differ only in their lines or addresses. */
typedef struct
{
  guint depth;
  guint32 key; /* the function, and whether it is inlined */
  TachoId stack;
  guint32 frame;
  guint32 last_frame; /* of the inline chain that @frame is in */
} Pending;

typedef struct
{
  const TachoProfile *profile;
  const TachoVisitor *visitor;
  gpointer data;
  guint32 n_stacks;
  Links *links;
  Pending *pending; /* the last is visited first */
  gsize n_pending;
  gsize pending_capacity;
  TachoCall *path;
  guint depth;
  guint path_capacity;
} Walk;

static void
enter (Walk *self, guint32 function, guint32 marks)
{
  if (++self->depth == self->path_capacity)
    self->path = g_renew (TachoCall, self->path, self->path_capacity *= 2);
  self->path[self->depth] = (TachoCall){ .function = function, .marks = marks };
  if (self->visitor->enter != NULL)
    self->visitor->enter (self->path, self->depth, self->data);
}

static void
return_to (Walk *self, guint depth)
{
  for (; self->depth > depth; self->depth--)
    {
      TachoCall *call = &self->path[self->depth];

      tacho_amount_add (&call->total, call->self);
      tacho_amount_add (&self->path[self->depth - 1].total, call->total);
      if (self->visitor->leave != NULL)
        self->visitor->leave (self->path, self->depth, self->data);
    }
}

static void
link_row (Walk *self, guint32 row)
{
  guint32 child = self->n_stacks + row;

  for (TachoId stack = self->profile->rows[row].stack;;
       stack = tacho_dict_stack (self->profile->dict, stack)->caller)
    {
      guint32 sibling = self->links[stack].first_child;

      self->links[child].next_sibling = sibling;
      self->links[stack].first_child = child;
      if (sibling != 0 || stack == 0)
        return;
      child = stack;
    }
}

static void
push_frame (Walk *self, TachoId stack, guint32 id, guint32 last_frame)
{
  const TachoStackFrame *frame = tacho_frames_get (self->profile->frames, id);
  guint32 key = frame->function << 1 | ((frame->marks & TACHO_MARK_INLINED) != 0);

  if (self->n_pending == self->pending_capacity)
    self->pending = g_renew (Pending, self->pending, self->pending_capacity *= 2);
  self->pending[self->n_pending++] = (Pending){ self->depth + 1, key, stack, id, last_frame };
}

/* Meets the rows that end at @stack, and pushes what it calls. That uses up its links. */
static void
push_children (Walk *self, TachoId stack)
{
  const TachoProfile *profile = self->profile;
  TachoCall *call = &self->path[self->depth];

  for (guint32 id = self->links[stack].first_child; id != 0; id = self->links[id].next_sibling)
    if (id < self->n_stacks)
      {
        guint count;
        guint32 first = tacho_frames_of_location (
            profile->frames, tacho_dict_stack (profile->dict, id)->location, &count);

        push_frame (self, id, first, first + count - 1);
      }
    else
      {
        tacho_amount_add (&call->self, profile->rows[id - self->n_stacks].amount);
        if (self->visitor->meet_row != NULL)
          self->visitor->meet_row (id - self->n_stacks, call, self->data);
      }
  self->links[stack].first_child = 0;
}

static int
compare_pending (const void *a, const void *b)
{
  guint32 first = ((const Pending *) a)->key, second = ((const Pending *) b)->key;

  return (first < second) - (first > second);
}

/* Enters the node of the last pending frames, and puts their callees in their place. */
static void
visit_next (Walk *self)
{
  const Pending last = self->pending[self->n_pending - 1];
  gsize end = self->n_pending, first = end - 1, n_callees;

  while (first > 0 && self->pending[first - 1].depth == last.depth &&
         self->pending[first - 1].key == last.key)
    first--;
  return_to (self, last.depth - 1);
  enter (self, last.key >> 1, tacho_frames_get (self->profile->frames, last.frame)->marks);
  for (gsize i = first; i < end; i++)
    {
      const Pending item = self->pending[i];

      if (item.frame < item.last_frame)
        push_frame (self, item.stack, item.frame + 1, item.last_frame);
      else
        push_children (self, item.stack);
    }
  n_callees = self->n_pending - end;
  memmove (&self->pending[first], &self->pending[end], n_callees * sizeof (Pending));
  self->n_pending = first + n_callees;
  if (n_callees > 1)
    qsort (&self->pending[first], n_callees, sizeof (Pending), compare_pending);
}

/* Visits a list of rows below the current node. A link is one more than the index of a row. */
static void
visit_rows (Walk *self, guint32 first, const guint32 *next)
{
  guint depth = self->depth;

  for (guint32 link = first; link != 0; link = next[link - 1])
    link_row (self, link - 1);
  push_children (self, 0);
  qsort (self->pending, self->n_pending, sizeof (Pending), compare_pending);
  while (self->n_pending > 0)
    visit_next (self);
  return_to (self, depth);
}

void
tacho_walk (const TachoProfile *profile, const guint32 *roots, const TachoVisitor *visitor,
            gpointer data)
{
  guint32 n_stacks = tacho_dict_count (profile->dict, TACHO_TABLE_STACKS), n_roots = 1;
  g_autofree Links *links = g_new0 (Links, n_stacks + profile->n_rows);
  g_autofree guint32 *next = g_new (guint32, profile->n_rows);
  g_autofree guint32 *whole = NULL; /* by root: the list of its rows that are not truncated */
  g_autofree guint32 *truncated = NULL;
  Walk self = {
    profile, visitor, data, n_stacks, links, .pending_capacity = 64, .path_capacity = 64
  };

  for (gsize i = 0; roots != NULL && i < profile->n_rows; i++)
    n_roots = MAX (n_roots, roots[profile->rows[i].task] + 1);
  whole = g_new0 (guint32, n_roots);
  truncated = g_new0 (guint32, n_roots);
  for (gsize i = profile->n_rows; i-- > 0;)
    {
      guint32 *lists = tacho_end_is_truncated (profile->rows[i].end) ? truncated : whole;
      guint32 root = roots != NULL ? roots[profile->rows[i].task] : 0;

      next[i] = lists[root];
      lists[root] = (guint32) i + 1;
    }

  self.pending = g_new (Pending, self.pending_capacity);
  self.path = g_new0 (TachoCall, self.path_capacity);
  for (guint32 root = 0; root < n_roots; root++)
    {
      if (whole[root] == 0 && truncated[root] == 0)
        continue;
      if (root != 0)
        enter (&self, root, 0);
      visit_rows (&self, whole[root], next);
      if (truncated[root] != 0)
        {
          enter (&self, TACHO_TRUNCATED, TACHO_MARK_TRUNCATED);
          visit_rows (&self, truncated[root], next);
        }
      return_to (&self, 0);
    }
  g_free (self.pending);
  g_free (self.path);
}
