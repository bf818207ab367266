/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "report/groups.h"

#include "base/error.h"
#include "base/map.h"
#include "capture/unit.h"

static const char *const names[TACHO_N_GROUPINGS + 1] = {
  [TACHO_BY_FUNCTION] = "function", [TACHO_BY_PROCESS] = "process",
  [TACHO_BY_THREAD] = "thread",     [TACHO_BY_COMM] = "comm",
  [TACHO_BY_UNIT] = "unit",         [TACHO_BY_CONTAINER] = "container",
  [TACHO_BY_HOST] = "host",         [TACHO_BY_LIBRARY] = "library",
};

typedef struct
{
  const TachoTree *tree;
  TachoGrouping grouping;
  GArray *groups;
  GHashTable *numbers; /* from a key to one more than the index */
} Collector;

/* A function's self weight within a group. */
typedef struct
{
  guint32 group;
  guint32 function;
  TachoAmount amount;
} Part;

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
      return dup_or (found, "[no unit]");
    case TACHO_BY_CONTAINER:
      found = tacho_cgroup_get_container (cgroup);
      return dup_or (found, "[no container]");
    case TACHO_BY_HOST:
      return dup_or (tacho_dict_string (dict, task->host), "[unknown]");
    default:
      return dup_or (tacho_dict_string (dict, grouping == TACHO_BY_THREAD || task->process == 0
                                                  ? task->comm
                                                  : task->process),
                     "[unknown]");
    }
}

/* Takes @group's name. @scope tells apart what has the same name and ids. */
static guint32
find_group (Collector *self, TachoGroup group, TachoId scope)
{
  char *key = g_strdup_printf ("%u %d %d %s", scope, group.pid, group.tid, group.name);
  guint32 number = GPOINTER_TO_UINT (g_hash_table_lookup (self->numbers, key));

  if (number == 0)
    {
      g_array_append_val (self->groups, group);
      number = self->groups->len;
    }
  else
    g_free (group.name);
  g_hash_table_insert (self->numbers, key, GUINT_TO_POINTER (number));
  return number - 1;
}

static guint32
find_task_group (Collector *self, TachoId id)
{
  const TachoDict *dict = self->tree->profile->dict;
  const TachoTask *task = tacho_dict_task (dict, id);
  gboolean by_id = self->grouping == TACHO_BY_PROCESS || self->grouping == TACHO_BY_THREAD;
  TachoGroup group = {
    .name = tacho_grouping_name_task (self->grouping, dict, task),
    .pid = by_id ? task->pid : 0,
    .tid = self->grouping == TACHO_BY_THREAD ? task->tid : 0,
  };

  return find_group (self, group, by_id ? task->host : 0);
}

static void
add_parts (GArray *groups, const GArray *parts)
{
  g_autofree guint64 *heaviest = g_new0 (guint64, groups->len);

  for (guint i = 0; i < parts->len; i++)
    {
      const Part *part = &g_array_index (parts, Part, i);
      TachoGroup *group = &g_array_index (groups, TachoGroup, part->group);

      tacho_amount_add (&group->self, part->amount);
      if (part->amount.weight > heaviest[part->group])
        {
          heaviest[part->group] = part->amount.weight;
          group->hottest = part->function;
        }
    }
}

static void
collect_tasks (Collector *self, GArray *parts)
{
  const TachoProfile *profile = self->tree->profile;
  g_autofree guint32 *task_groups =
      g_new0 (guint32, tacho_dict_count (profile->dict, TACHO_TABLE_TASKS));
  g_auto (TachoMap) part_numbers = { 0 };

  for (gsize i = 0; i < profile->n_rows; i++)
    {
      const TachoRow *row = &profile->rows[i];
      Part part = { .function = self->tree->nodes[self->tree->row_nodes[i]].function };
      guint32 number;

      if (task_groups[row->task] == 0)
        task_groups[row->task] = find_task_group (self, row->task) + 1;
      part.group = task_groups[row->task] - 1;
      number = tacho_map_get (&part_numbers, tacho_map_key (part.group, part.function));
      if (number == 0)
        {
          g_array_append_val (parts, part);
          number = parts->len;
          tacho_map_set (&part_numbers, tacho_map_key (part.group, part.function), number);
        }
      tacho_amount_add (&g_array_index (parts, Part, number - 1).amount, row->amount);
      tacho_amount_add (&g_array_index (self->groups, TachoGroup, part.group).total, row->amount);
    }
}

static void
collect_libraries (Collector *self, GArray *parts)
{
  const TachoTree *tree = self->tree;
  g_autofree guint32 *libraries = g_new0 (guint32, tree->n_costs);
  g_autofree guint8 *outermost = NULL;

  for (guint32 id = 1; id < tree->n_costs; id++)
    if (tree->costs[id].total.count > 0)
      {
        const TachoFunction *function = tacho_frames_get_function (tree->profile->frames, id);
        TachoGroup group = {
          .name = dup_or (function->library, id == TACHO_TRUNCATED ? function->name : "[unknown]")
        };
        Part part = { find_group (self, group, 0), id, tree->costs[id].self };

        libraries[id] = part.group;
        g_array_append_val (parts, part);
      }
  outermost = tacho_tree_find_outermost (tree, libraries, self->groups->len);
  for (guint32 id = 1; id < tree->n_nodes; id++)
    if (outermost[id])
      tacho_amount_add (
          &g_array_index (self->groups, TachoGroup, libraries[tree->nodes[id].function]).total,
          tree->nodes[id].total);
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
  g_autoptr (GArray) parts = g_array_new (FALSE, FALSE, sizeof (Part));
  Collector self = { tree, grouping, g_array_new (FALSE, FALSE, sizeof (TachoGroup)), numbers };

  g_array_set_clear_func (self.groups, clear_group);
  (grouping == TACHO_BY_LIBRARY ? collect_libraries : collect_tasks) (&self, parts);
  add_parts (self.groups, parts);
  g_array_sort (self.groups, compare_groups);
  return self.groups;
}
