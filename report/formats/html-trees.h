/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The call trees of a page. Its rows refer to stacks, and each tree says where each stack ends. So
 * one set of rows serves every choice of --frames, and the source lines too. */
#pragma once

#include "report/formats/html-fit.h"
#include "report/formats/html.h"
#include "report/output/json.h"

/* The distinct stacks of the rows that were kept. */
typedef struct
{
  const TachoHtmlFit *fit;
  guint32 count;
  guint32 *numbers; /* by number of a node that was kept: one more than that of its stack, or 0 */
  guint32 *nodes;   /* by stack: its node in the flame */
  TachoId *stacks;  /* by stack: one of the dictionary that ends there */
} TachoHtmlStacks;

TachoHtmlStacks *tacho_html_stacks_new (const TachoHtmlFit *fit);
void tacho_html_stacks_free (TachoHtmlStacks *self);

/* One more than the number of the stack that ends in a node of the flame, or 0 if none is kept. */
static inline guint32
tacho_html_stacks_find (const TachoHtmlStacks *self, guint32 node)
{
  return self->numbers[self->fit->numbers[node]];
}

/* Appends the trees to @out, and describes them and their functions. Returns the flame's
 * functions (of guint32) by their numbers in the page. */
GArray *tacho_html_add_trees (const TachoHtmlStacks *stacks, const TachoPageOptions *options,
                              TachoJson *json, GString *out);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (TachoHtmlStacks, tacho_html_stacks_free)
