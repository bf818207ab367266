/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "collector/tracker/ancestor.h"

TachoAncestor *
tacho_ancestor_new (gint32 pid, guint32 owner, char *name, TachoAncestor *parent)
{
  TachoAncestor ancestor = { pid, owner, .depth = parent != NULL ? parent->depth + 1 : 1 };

  if (ancestor.depth > TACHO_MAX_ANCESTORS)
    return tacho_ancestor_ref (parent);
  ancestor.name = g_ref_string_acquire (name);
  ancestor.parent = tacho_ancestor_ref (parent);
  return g_rc_box_dup (sizeof ancestor, &ancestor);
}

TachoAncestor *
tacho_ancestor_ref (TachoAncestor *self)
{
  return self != NULL ? g_rc_box_acquire (self) : NULL;
}

static void
clear (gpointer data)
{
  TachoAncestor *self = data;

  g_ref_string_release (self->name);
  tacho_ancestor_unref (self->parent);
}

void
tacho_ancestor_unref (TachoAncestor *self)
{
  if (self != NULL)
    g_rc_box_release_full (self, clear);
}
