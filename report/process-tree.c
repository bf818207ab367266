/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "report/process-tree.h"

/* The sort is stable, so a parent stays before a child that has all of its total. */
static int
compare_totals (gconstpointer a, gconstpointer b, gpointer data)
{
  const TachoGroup *groups = data;
  guint64 x = groups[*(const guint32 *) a].total.weight;
  guint64 y = groups[*(const guint32 *) b].total.weight;

  return (x < y) - (x > y);
}

void
tacho_process_tree_arrange (GArray *groups, const guint32 *parents)
{
  guint count = groups->len;
  g_autofree TachoGroup *all = g_memdup2 (groups->data, count * sizeof (TachoGroup));
  g_autofree guint32 *ranked = g_new (guint32, count);

  /* These two are by one more than the index, and 0 stands for what is above the roots. */
  g_autofree guint32 *n_below = g_new0 (guint32, count + 1);
  g_autofree guint32 *next_place = g_new0 (guint32, count + 1);

  for (guint32 i = count; i-- > 0;)
    {
      ranked[i] = i;
      n_below[parents[i]] += n_below[i + 1] + 1;
      if (parents[i] != 0)
        tacho_amount_add (&all[parents[i] - 1].total, all[i].total);
    }
  g_qsort_with_data (ranked, (int) count, sizeof *ranked, compare_totals, all);
  for (guint rank = 0; rank < count; rank++)
    {
      guint32 i = ranked[rank], place = next_place[parents[i]];

      all[i].rank = rank;
      if (parents[i] != 0)
        {
          all[i].depth = all[parents[i] - 1].depth + 1;
          all[i].parent_pid = all[parents[i] - 1].pid;
        }
      next_place[parents[i]] += n_below[i + 1] + 1;
      next_place[i + 1] = place + 1;
      g_array_index (groups, TachoGroup, place) = all[i];
    }
}
