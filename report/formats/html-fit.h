/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Chooses what of a flame goes into the HTML page, so that the page stays small and quick.
 * A cell is the rows of one task, with one activity, in one bin. Every cell keeps its exact total,
 * and so does every state. */
#pragma once

#include "report/formats/html-waits.h"
#include "report/groups.h"

typedef struct
{
  gint32 pid; /* 0 if it stands for several tasks */
  gint32 tid;
  const char *process;
  const char *thread;
  char *unit;
  char *service; /* see tacho_html_name_service */
  const char *host;
} TachoPageTask;

typedef struct
{
  TachoFlame *flame;
  TachoHtmlWaits *waits;
  GArray *tasks;         /* of TachoPageTask */
  guint32 *task_numbers; /* see tacho_html_fit_find_task */
  guint32 merged_tasks;  /* how many lost their own entry */
  guint32 pooled_tasks;  /* how many have their idle waits in a shared entry */
  guint32 bin_factor;    /* how many of the profile's bins make one */
  guint64 thinning;      /* a rare stack stands for about this many samples */
  GArray *rows;          /* of TachoFlameRow, by bin, task and node; see tacho_row_get_task */
  guint32 n_cells;
  guint32 *numbers; /* by node of the flame: its place among the nodes kept, or 0 */
  guint32 n_nodes;
} TachoHtmlFit;

/* It rewrites the rows of @flame, which must outlive it. */
TachoHtmlFit *tacho_html_fit_new (TachoFlame *flame);
void tacho_html_fit_free (TachoHtmlFit *self);

/* Keeps less, aiming at a size smaller by the factor @excess. FALSE if nothing more can go. */
gboolean tacho_html_fit_shrink (TachoHtmlFit *self, double excess);

/* The page's name for a subject of `changes`. A container may be called like a program. */
char *tacho_html_name_service (TachoGrouping grouping, const char *name);

/* The place in `tasks` that takes this activity of a task that the flame's rows had. */
static inline guint32
tacho_html_fit_find_task (const TachoHtmlFit *self, TachoId task, guint activity)
{
  return self->task_numbers[2 * task + tacho_activity_is_idle (activity)];
}

/* The `task` of a fitted row holds both its place in `tasks` and its activity. */
static inline guint32
tacho_row_get_task (const TachoFlameRow *row)
{
  return row->task / TACHO_N_ACTIVITIES;
}

static inline guint
tacho_row_get_activity (const TachoFlameRow *row)
{
  return row->task % TACHO_N_ACTIVITIES;
}

static inline gboolean
tacho_rows_share_cell (const TachoFlameRow *a, const TachoFlameRow *b)
{
  return a->bin == b->bin && a->task == b->task;
}

G_DEFINE_AUTOPTR_CLEANUP_FUNC (TachoHtmlFit, tacho_html_fit_free)
