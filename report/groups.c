/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "report/groups.h"

#include "base/error.h"
#include "base/map.h"
#include "capture/task.h"
#include "capture/unit.h"
#include "report/process-tree.h"

static const char *const names[TACHO_N_GROUPINGS + 1] = {
  [TACHO_BY_FUNCTION] = "function", [TACHO_BY_PROCESS] = "process",
  [TACHO_BY_THREAD] = "thread",     [TACHO_BY_COMM] = "comm",
  [TACHO_BY_UNIT] = "unit",         [TACHO_BY_CONTAINER] = "container",
  [TACHO_BY_HOST] = "host",         [TACHO_BY_LIBRARY] = "library",
  [TACHO_BY_STATE] = "state",       [TACHO_BY_COMMAND] = "command",
  [TACHO_BY_TREE] = "tree",         [TACHO_BY_USER] = "user",
  [TACHO_BY_CGROUP] = "cgroup",     [TACHO_BY_POD] = "pod",
};

typedef struct
{
  const TachoTree *tree;
  TachoGrouping grouping;
  GArray *groups;
  GHashTable *numbers; /* from a key to one more than the index */
  GArray *parents;     /* of guint32, in a tree: one more than the index of each group's parent */
} Collector;

const char *
tacho_grouping_get_name (TachoGrouping grouping)
{
  return names[grouping];
}

gboolean
tacho_grouping_parse (const char *text, TachoGrouping *grouping, GError **error)
{
  g_autofree char *choices = g_strjoinv (", ", (char **) names);

  for (*grouping = 0; *grouping < TACHO_N_GROUPINGS; ++*grouping)
    if (g_str_equal (text, names[*grouping]))
      return TRUE;
  return tacho_fail (error, TACHO_ERROR_USAGE, "--by takes one of %s, not '%s'", choices, text);
}

gboolean
tacho_grouping_has_ids (TachoGrouping grouping)
{
  return grouping == TACHO_BY_PROCESS || grouping == TACHO_BY_THREAD || grouping == TACHO_BY_TREE;
}

TachoProfileFlags
tacho_grouping_get_flags (TachoGrouping grouping)
{
  if (grouping == TACHO_BY_FUNCTION || grouping == TACHO_BY_LIBRARY || grouping == TACHO_BY_STATE)
    return TACHO_PROFILE_NO_TASKS;
  if (grouping == TACHO_BY_COMMAND)
    return TACHO_PROFILE_LEAVES;
  return TACHO_PROFILE_LEAVES | TACHO_PROFILE_NO_COMMANDS |
         (tacho_grouping_has_ids (grouping) ? 0 : TACHO_PROFILE_NO_IDS);
}

static char *
dup_or (const char *text, const char *fallback)
{
  return g_strdup (text != NULL && *text != '\0' ? text : fallback);
}

char *
tacho_grouping_name_task (TachoGrouping grouping, const TachoDict *dict, const TachoTask *task)
{
  const char *cgroup = tacho_dict_string (dict, task->cgroup);
  g_autofree char *found = NULL;

  switch (grouping)
    {
    case TACHO_BY_UNIT:
      found = tacho_cgroup_get_unit (cgroup);
      return dup_or (found, TACHO_NO_UNIT);
    case TACHO_BY_CONTAINER:
      found = tacho_task_dup_container (dict, task);
      return dup_or (found, "[no container]");
    case TACHO_BY_POD:
      found = tacho_task_dup_pod (dict, task);
      return dup_or (found, "[no pod]");
    case TACHO_BY_USER:
      found = tacho_task_dup_user (dict, task);
      return dup_or (found, "[unknown]");
    case TACHO_BY_CGROUP:
      return dup_or (cgroup, "[unknown]");
    case TACHO_BY_COMMAND:
      return tacho_task_dup_command (dict, task);
    case TACHO_BY_HOST:
      return dup_or (tacho_dict_string (dict, task->host), "[unknown]");
    default:
      return dup_or (tacho_dict_string (dict, grouping == TACHO_BY_THREAD || task->process == 0
                                                  ? task->comm
                                                  : task->process),
                     "[unknown]");
    }
}

/* Takes @other. */
static void
keep_longer (char **name, char *other)
{
  gboolean is_longer = strlen (other) > strlen (*name);

  g_free (is_longer ? *name : other);
  *name = is_longer ? other : *name;
}

/* Takes @group's name. @scope tells apart what has the same name and ids. */
static guint32
find_group (Collector *self, TachoGroup group, guint64 scope)
{
  int length = self->grouping == TACHO_BY_TREE ? TACHO_TREE_NAME_LENGTH : G_MAXINT;
  char *key = g_strdup_printf ("%" G_GUINT64_FORMAT " %d %d %.*s", scope, group.pid, group.tid,
                               MIN (length, (int) strlen (group.name)), group.name);
  guint32 number = GPOINTER_TO_UINT (g_hash_table_lookup (self->numbers, key));

  if (number == 0)
    {
      g_array_append_val (self->groups, group);
      number = self->groups->len;
    }
  else
    keep_longer (&g_array_index (self->groups, TachoGroup, number - 1).name, group.name);
  g_hash_table_insert (self->numbers, key, GUINT_TO_POINTER (number));
  return number - 1;
}

static guint32
find_task_group (Collector *self, TachoId id)
{
  const TachoDict *dict = self->tree->profile->dict;
  const TachoTask *task = tacho_dict_task (dict, id);
  gboolean by_id = tacho_grouping_has_ids (self->grouping);
  TachoGroup group = {
    .name = tacho_grouping_name_task (self->grouping, dict, task),
    .pid = by_id ? task->pid : 0,
    .tid = self->grouping == TACHO_BY_THREAD ? task->tid : 0,
  };
  guint32 parent = self->grouping == TACHO_BY_TREE && task->parent != 0
                       ? find_task_group (self, task->parent) + 1
                       : 0;
  guint32 index = find_group (self, group, tacho_map_key (parent, by_id ? task->host : 0));

  if (index == self->parents->len)
    g_array_append_val (self->parents, parent);
  return index;
}

static guint32
find_state_group (Collector *self, TachoState state)
{
  return find_group (self, (TachoGroup){ .name = g_strdup (tacho_state_describe (state)->key) }, 0);
}

/* Adds up a chain of rows. @weights, by function, is all zeroes before and after. */
static void
add_rows (const TachoTree *tree, TachoGroup *group, guint32 first, const guint32 *next,
          guint64 *weights)
{
  group->hottest = tree->row_leaves[first - 1];
  for (guint32 link = first; link != 0; link = next[link - 1])
    {
      TachoAmount amount = tree->profile->rows[link - 1].amount;
      guint32 function = tree->row_leaves[link - 1];

      tacho_amount_add (&group->self, amount);
      weights[function] += amount.weight;
      if (weights[function] > weights[group->hottest])
        group->hottest = function;
    }
  group->total = group->self;
  for (guint32 link = first; link != 0; link = next[link - 1])
    weights[tree->row_leaves[link - 1]] = 0;
}

/* Two backends of a database can have the same title, so this tells which to look at. */
static void
count_processes (const TachoProfile *profile, TachoGroup *group, guint32 first, const guint32 *next)
{
  g_autoptr (GArray) weights = g_array_new (FALSE, TRUE, sizeof (guint64));
  g_auto (TachoMap) numbers = { 0 };
  guint64 most = 0;

  for (guint32 link = first; link != 0; link = next[link - 1])
    {
      const TachoTask *task = tacho_dict_task (profile->dict, profile->rows[link - 1].task);
      guint64 key = tacho_map_key (task->host, (guint32) task->pid);
      guint64 *weight;

      if (task->pid <= 0)
        continue;
      if (tacho_map_get (&numbers, key) == 0)
        tacho_map_set (&numbers, key, g_array_set_size (weights, weights->len + 1)->len);
      weight = &g_array_index (weights, guint64, tacho_map_get (&numbers, key) - 1);
      *weight += profile->rows[link - 1].amount.weight;
      if (*weight >= most)
        {
          most = *weight;
          group->busiest_pid = task->pid;
        }
    }
  group->n_processes = weights->len;
}

/* The rows of each group are chained: a link is one more than the index of a row. */
static void
collect_rows (Collector *self)
{
  const TachoProfile *profile = self->tree->profile;
  gboolean by_state = self->grouping == TACHO_BY_STATE;
  guint32 n_keys = by_state ? TACHO_N_STATES : tacho_dict_count (profile->dict, TACHO_TABLE_TASKS);
  g_autofree guint32 *groups = g_new0 (guint32, n_keys);
  g_autofree guint32 *first = g_new0 (guint32, n_keys);
  g_autofree guint32 *next = g_new (guint32, profile->n_rows);
  g_autofree guint64 *weights = g_new0 (guint64, self->tree->n_costs);

  for (guint32 i = 0; i < profile->n_rows; i++)
    {
      const TachoRow *row = &profile->rows[i];
      guint32 key = by_state ? tacho_profile_get_state (profile, row->stack) : row->task;

      if (groups[key] == 0)
        groups[key] = (by_state ? find_state_group (self, key) : find_task_group (self, key)) + 1;
      next[i] = first[groups[key] - 1];
      first[groups[key] - 1] = i + 1;
    }
  for (guint i = 0; i < self->groups->len; i++)
    {
      TachoGroup *group = &g_array_index (self->groups, TachoGroup, i);

      if (first[i] != 0) /* An ancestor may have no samples. */
        add_rows (self->tree, group, first[i], next, weights);
      if (self->grouping == TACHO_BY_COMMAND)
        count_processes (profile, group, first[i], next);
    }
}

static void
collect_libraries (Collector *self)
{
  const TachoTree *tree = self->tree;
  g_autofree guint32 *libraries = g_new0 (guint32, tree->n_costs);
  g_autofree TachoAmount *totals = NULL;

  for (guint32 id = 1; id < tree->n_costs; id++)
    if (tree->costs[id].total.count > 0)
      {
        const TachoFunction *function = tacho_frames_get_function (tree->profile->frames, id);
        TachoGroup group = {
          .name = dup_or (function->library, id == TACHO_TRUNCATED ? function->name : "[unknown]")
        };
        TachoGroup *library;

        libraries[id] = find_group (self, group, 0);
        library = &g_array_index (self->groups, TachoGroup, libraries[id]);
        tacho_amount_add (&library->self, tree->costs[id].self);
        if (tree->costs[id].self.weight > tree->costs[library->hottest].self.weight)
          library->hottest = id;
      }
  totals = tacho_tree_total_classes (tree, libraries, self->groups->len);
  for (guint i = 0; i < self->groups->len; i++)
    g_array_index (self->groups, TachoGroup, i).total = totals[i];
}

static int
compare_groups (gconstpointer a, gconstpointer b)
{
  const TachoGroup *x = a, *y = b;

  if (x->self.weight != y->self.weight)
    return x->self.weight < y->self.weight ? 1 : -1;
  return (x->total.weight < y->total.weight) - (x->total.weight > y->total.weight);
}

static void
clear_group (gpointer group)
{
  g_free (((TachoGroup *) group)->name);
}

GArray *
tacho_groups_collect (const TachoTree *tree, TachoGrouping grouping)
{
  g_autoptr (GHashTable) numbers = g_hash_table_new_full (g_str_hash, g_str_equal, g_free, NULL);
  g_autoptr (GArray) parents = g_array_new (FALSE, FALSE, sizeof (guint32));
  Collector self = { tree, grouping, g_array_new (FALSE, FALSE, sizeof (TachoGroup)), numbers,
                     parents };

  g_array_set_clear_func (self.groups, clear_group);
  (grouping == TACHO_BY_LIBRARY ? collect_libraries : collect_rows) (&self);
  if (grouping == TACHO_BY_TREE)
    tacho_process_tree_arrange (self.groups, (const guint32 *) (gconstpointer) parents->data);
  else
    g_array_sort (self.groups, compare_groups);
  return self.groups;
}
