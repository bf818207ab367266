/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "report/formats/html-fit.h"

#include "base/map.h"
#include "capture/unit.h"
#include "report/changes/subjects.h"
#include "report/formats/html-sort.h"
#include "report/output/string-table.h"
#include "report/threads.h"

#include <string.h>

/* Redrawing a selection takes a few passes over the rows, nodes and cells. */
#define MAX_ROWS 1200000
#define MAX_NODES 1000000
#define MAX_CELLS 200000

/* Past the first limit tasks are merged by name and unit, and past the second into one. */
#define MAX_OWN_TASKS 10000
#define MAX_MERGED_TASKS 2000

/* A thread that waits has a cell in every bin, so a large pool would leave only a few bins. Past
 * the first limit, idle waits are merged by name and unit, except those of the busiest tasks. */
#define MAX_IDLE_TASKS 1000
#define UNPOOLED_TASKS 100

typedef struct
{
  TachoAmount work; /* all but idle waits */
  gboolean has_work;
  gboolean has_idle;
} TaskPlan;

static TachoFlameRow *
row_at (const GArray *rows, guint index)
{
  return &g_array_index (rows, TachoFlameRow, index);
}

static void
clear_task (gpointer task)
{
  g_free (((TachoPageTask *) task)->unit);
  g_free (((TachoPageTask *) task)->service);
}

char *
tacho_html_name_service (TachoGrouping grouping, const char *name)
{
  return g_strconcat (name, grouping == TACHO_BY_CONTAINER ? " (container)" : NULL, NULL);
}

static char *
name_service (const TachoDict *dict, const TachoTask *task)
{
  TachoGrouping grouping = tacho_subject_choose_grouping (dict, task);
  g_autofree char *name = tacho_grouping_name_task (grouping, dict, task);

  return tacho_html_name_service (grouping, name);
}

static guint32
add_task (TachoHtmlFit *self, TachoId id, TachoStringTable *merged)
{
  const TachoDict *dict = self->flame->profile->dict;
  const TachoTask *from = tacho_dict_task (dict, id);
  g_autofree char *unit = tacho_cgroup_get_unit (tacho_dict_string (dict, from->cgroup));
  g_autofree char *service = name_service (dict, from);
  TachoPageTask task = {
    from->pid,
    from->tid,
    tacho_task_get_process_name (dict, id),
    from->command != 0 && from->tid == from->pid ? tacho_dict_string (dict, from->command)
                                                 : tacho_task_get_thread_name (dict, id),
    unit,
    service,
    tacho_dict_string (dict, from->host),
  };
  guint32 number = self->tasks->len;

  if (number >= MAX_OWN_TASKS)
    {
      g_autofree char *key = g_strjoin ("/", task.process, service, task.host, unit, NULL);
      gboolean full =
          merged->texts->len > MAX_MERGED_TASKS && !g_hash_table_contains (merged->numbers, key);

      number = MAX_OWN_TASKS - 1 + tacho_string_table_add (merged, full ? "other" : key);
      task.pid = task.tid = 0;
      task.host = full ? "" : task.host;
      task.service = full ? NULL : service;
      task.thread = task.process = full ? "[other]" : task.process;
      task.unit = full ? NULL : unit;
      self->merged_tasks++;
    }
  if (number == self->tasks->len)
    {
      task.unit = g_strdup (task.unit != NULL ? task.unit : "");
      task.service = g_strdup (task.service != NULL ? task.service : "[other]");
      g_array_append_val (self->tasks, task);
    }
  return number;
}

/* Returns the entry that takes the idle waits of @id, and of all other threads of its program. */
static guint32
add_pool (TachoHtmlFit *self, TachoId id, GHashTable *pools)
{
  const TachoDict *dict = self->flame->profile->dict;
  const TachoTask *from = tacho_dict_task (dict, id);
  g_autofree char *unit = tacho_cgroup_get_unit (tacho_dict_string (dict, from->cgroup));
  const char *process = tacho_task_get_process_name (dict, id);
  const char *host = tacho_dict_string (dict, from->host);
  g_autofree char *service = name_service (dict, from);
  g_autofree char *key = g_strjoin ("/", process, service, host, unit, NULL);
  gboolean full =
      g_hash_table_size (pools) >= MAX_MERGED_TASKS && !g_hash_table_contains (pools, key);
  guint32 number = GPOINTER_TO_UINT (g_hash_table_lookup (pools, full ? "other" : key));

  if (number == 0)
    {
      TachoPageTask pool = { from->pid,
                             0,
                             full ? "[other]" : process,
                             "[idle threads]",
                             g_strdup (unit != NULL && !full ? unit : ""),
                             g_strdup (full ? "[other]" : service),
                             full ? "" : host };

      g_array_append_val (self->tasks, pool);
      number = self->tasks->len;
      g_hash_table_insert (pools, g_strdup (full ? "other" : key), GUINT_TO_POINTER (number));
    }
  else if (g_array_index (self->tasks, TachoPageTask, number - 1).pid != from->pid)
    g_array_index (self->tasks, TachoPageTask, number - 1).pid = 0;
  self->pooled_tasks++;
  return number - 1;
}

static int
compare_work (gconstpointer a, gconstpointer b, gpointer data)
{
  const TaskPlan *plans = data;
  guint64 first = plans[*(const TachoId *) a].work.weight;
  guint64 second = plans[*(const TachoId *) b].work.weight;

  return (first < second) - (first > second);
}

/* Fills in @plans, which has an entry for each task of the dictionary. */
static void
plan_tasks (TachoHtmlFit *self, TaskPlan *plans, TachoStringTable *merged)
{
  g_autoptr (GArray) ranked = tacho_rank_tasks (self->flame->profile);
  g_autoptr (GHashTable) pools = g_hash_table_new_full (g_str_hash, g_str_equal, g_free, NULL);
  guint n_idle = 0;

  for (guint i = 0; i < self->flame->rows->len; i++)
    {
      TaskPlan *plan = &plans[row_at (self->flame->rows, i)->task];

      if (tacho_activity_is_idle (self->waits->activities[i]))
        {
          n_idle += !plan->has_idle;
          plan->has_idle = TRUE;
        }
      else
        {
          tacho_amount_add (&plan->work, row_at (self->flame->rows, i)->amount);
          plan->has_work = TRUE;
        }
    }
  g_array_sort_with_data (ranked, compare_work, plans);
  for (guint i = 0; i < ranked->len; i++)
    {
      TachoId id = g_array_index (ranked, TachoId, i);

      if (plans[id].has_work || n_idle <= MAX_IDLE_TASKS)
        self->task_numbers[2 * id] = self->task_numbers[2 * id + 1] = add_task (self, id, merged);
    }
  for (guint i = 0; n_idle > MAX_IDLE_TASKS && i < ranked->len; i++)
    {
      TachoId id = g_array_index (ranked, TachoId, i);

      if (plans[id].has_idle && (i >= UNPOOLED_TASKS || !plans[id].has_work))
        self->task_numbers[2 * id + 1] = add_pool (self, id, pools);
    }
}

static void
number_tasks (TachoHtmlFit *self)
{
  g_autoptr (TachoStringTable) merged = tacho_string_table_new ();
  gsize n_tasks = tacho_dict_count (self->flame->profile->dict, TACHO_TABLE_TASKS);
  g_autofree TaskPlan *plans = g_new0 (TaskPlan, n_tasks);

  self->task_numbers = g_new0 (guint32, 2 * n_tasks);
  if (self->flame->diff != NULL)
    add_task (self, 0, merged);
  else
    plan_tasks (self, plans, merged);
  for (guint i = 0; i < self->flame->rows->len; i++)
    {
      TachoFlameRow *row = row_at (self->flame->rows, i);
      guint activity = self->waits->activities[i];

      row->task =
          tacho_html_fit_find_task (self, row->task, activity) * TACHO_N_ACTIVITIES + activity;
    }
}

static guint32
count_cells (const TachoHtmlFit *self)
{
  g_autofree guint32 *bins_after = g_new0 (guint32, (self->tasks->len + 1) * TACHO_N_ACTIVITIES);
  guint32 count = 0;

  for (guint i = 0; i < self->flame->rows->len; i++)
    {
      const TachoFlameRow *row = row_at (self->flame->rows, i);

      count += bins_after[row->task] != row->bin + 1;
      bins_after[row->task] = row->bin + 1;
    }
  return count;
}

/* Halves the number of bins, unless there is just one or they are the sides of a diff. */
static gboolean
widen_bins (TachoHtmlFit *self)
{
  if (self->flame->diff != NULL || self->bin_factor >= self->flame->profile->n_bins)
    return FALSE;
  self->bin_factor *= 2;
  for (guint i = 0; i < self->flame->rows->len; i++)
    row_at (self->flame->rows, i)->bin /= 2;
  self->n_cells = count_cells (self);
  return TRUE;
}

/* Joins each run of rare rows into one of them, drawn by weight. Unlike cutting rare branches off
 * the tree, that favours no function and keeps every stack whole. The rows of a run are neighbours
 * in the tree, so the wide boxes hardly change. */
static void
thin_rows (TachoHtmlFit *self)
{
  const TachoFlameNode *nodes = self->flame->nodes;

  g_array_set_size (self->rows, 0);
  for (guint i = 0; i < self->flame->rows->len; i++)
    {
      const TachoFlameRow *row = row_at (self->flame->rows, i);
      TachoFlameRow *run = i > 0 ? row_at (self->rows, self->rows->len - 1) : NULL;

      /* The part of a wait that lies in one bin can count no samples at all. */
      if (run == NULL || MAX (1, MAX (run->amount.count, row->amount.count)) >= self->thinning ||
          !tacho_rows_share_cell (run, row) ||
          nodes[run->node].truncated != nodes[row->node].truncated)
        {
          g_array_append_vals (self->rows, row, 1);
          continue;
        }
      tacho_amount_add (&run->amount, row->amount);
      if (tacho_amount_wins (row->amount, run->amount, i))
        {
          run->node = row->node;
          run->stack = row->stack;
        }
    }
}

static void
number_nodes (TachoHtmlFit *self)
{
  const TachoFlame *flame = self->flame;

  memset (self->numbers, 0, flame->n_nodes * sizeof *self->numbers);
  for (guint i = 0; i < self->rows->len; i++)
    for (guint32 node = row_at (self->rows, i)->node; node != 0 && self->numbers[node] == 0;
         node = flame->nodes[node].parent)
      self->numbers[node] = TRUE;
  self->n_nodes = 1;
  for (guint32 node = 1; node < flame->n_nodes; node++)
    if (self->numbers[node])
      self->numbers[node] = self->n_nodes++;
}

gboolean
tacho_html_fit_shrink (TachoHtmlFit *self, double excess)
{
  const TachoDiff *diff = self->flame->diff;
  guint64 samples =
      MAX (self->flame->profile->total.count, diff ? diff->profiles[0]->total.count : 0);

  /* Thinning leaves a row in every cell. */
  if (self->rows->len < 2 * self->n_cells && widen_bins (self))
    tacho_html_sort_rows (self->flame->rows);
  else if (self->thinning <= MIN (samples, G_MAXUINT64 / 64))
    self->thinning += 1 + (guint64) ((double) self->thinning * (CLAMP (excess, 1.1, 32) - 1));
  else
    return FALSE;
  thin_rows (self);
  number_nodes (self);
  return TRUE;
}

static double
excess_of (const TachoHtmlFit *self)
{
  return MAX ((double) self->rows->len / MAX_ROWS, (double) self->n_nodes / MAX_NODES);
}

TachoHtmlFit *
tacho_html_fit_new (TachoFlame *flame)
{
  TachoHtmlFit *self = g_new0 (TachoHtmlFit, 1);

  self->flame = flame;
  self->waits = tacho_html_waits_new (flame);
  self->tasks = g_array_new (FALSE, FALSE, sizeof (TachoPageTask));
  self->rows = g_array_new (FALSE, FALSE, sizeof (TachoFlameRow));
  self->numbers = g_new (guint32, flame->n_nodes);
  self->bin_factor = 1;
  g_array_set_clear_func (self->tasks, clear_task);
  number_tasks (self);
  self->n_cells = count_cells (self);
  while (self->n_cells > MAX_CELLS && widen_bins (self))
    ;
  tacho_html_sort_rows (flame->rows);
  self->thinning = MAX (flame->profile->thinning, 1 + flame->rows->len / MAX_ROWS);
  thin_rows (self);
  number_nodes (self);
  while (excess_of (self) > 1 && tacho_html_fit_shrink (self, excess_of (self)))
    ;
  return self;
}

void
tacho_html_fit_free (TachoHtmlFit *self)
{
  tacho_html_waits_free (self->waits);
  g_array_unref (self->tasks);
  g_array_unref (self->rows);
  g_free (self->numbers);
  g_free (self->task_numbers);
  g_free (self);
}
