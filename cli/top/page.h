/* SPDX-License-Identifier: GPL-2.0-or-later */
/* One page of `tacho top`: what it asks for, and the rows that a snapshot gives it. */
#pragma once

#include "report/groups.h"
#include "report/output/terminal-text.h"

/* A process, a unit or a function, in words that mean the same in the next snapshot. */
typedef struct
{
  char *name; /* NULL for none */
  char *path; /* of a function */
  gint32 pid;
  gint32 tid;
} TachoTopItem;

typedef struct
{
  TachoGrouping grouping; /* of the list, or of the scope if there is one */
  TachoTopItem scope;     /* list the functions of this group */
  TachoTopItem function;  /* list the callers and callees of this one */
  char *search;           /* or NULL */
  gboolean by_total;
} TachoTopQuery;

typedef struct
{
  char *heading; /* a safe line, like the next */
  GStrv lines;   /* safe, with colours as tacho_append_cell writes them */
  GArray *items; /* of TachoTopItem, one for each line; a line that is no row has no name */
} TachoTopPage;

TachoTopItem tacho_top_item_copy (const TachoTopItem *item);
void tacho_top_item_clear (TachoTopItem *item);
gboolean tacho_top_item_equal (const TachoTopItem *a, const TachoTopItem *b);

gboolean tacho_top_query_covers (const TachoTopQuery *query, const TachoDict *dict, TachoId task,
                                 TachoState state);

TachoTopPage *tacho_top_page_new (const TachoTopQuery *query, const TachoProfile *profile,
                                  const TachoLayout *layout, int max_rows);
void tacho_top_page_free (TachoTopPage *self);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (TachoTopPage, tacho_top_page_free)
