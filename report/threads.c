/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "report/threads.h"

#include "report/output/string-table.h"

static int
compare_tasks (gconstpointer a, gconstpointer b, gpointer data)
{
  const TachoAmount *amounts = data;
  guint64 first = amounts[*(const TachoId *) a].weight;
  guint64 second = amounts[*(const TachoId *) b].weight;

  return (first < second) - (first > second);
}

GArray *
tacho_rank_tasks (const TachoProfile *profile)
{
  guint32 n_tasks = tacho_dict_count (profile->dict, TACHO_TABLE_TASKS);
  g_autofree TachoAmount *amounts = g_new0 (TachoAmount, n_tasks);
  g_autofree guint8 *seen = g_malloc0 (n_tasks);
  GArray *ranked = g_array_new (FALSE, FALSE, sizeof (TachoId));

  for (gsize i = 0; i < profile->n_rows; i++)
    {
      TachoId task = profile->rows[i].task;

      if (!seen[task])
        g_array_append_val (ranked, task);
      seen[task] = TRUE;
      tacho_amount_add (&amounts[task], profile->rows[i].amount);
    }
  g_array_sort_with_data (ranked, compare_tasks, amounts);
  return ranked;
}

static void
clear_thread (gpointer thread)
{
  g_array_unref (((TachoThread *) thread)->samples);
}

static void
add_wait (GArray *samples, const TachoEvent *event, guint64 step_ns)
{
  TachoThreadSample sample = { tacho_event_get_span (event).first_ns,
                               event->sample.stack,
                               event->sample.end,
                               { 0, event->sample.count } };

  for (guint64 left_ns = event->sample.weight; left_ns > 0; left_ns -= sample.amount.weight)
    {
      sample.amount.weight = MIN (left_ns, step_ns);
      g_array_append_val (samples, sample);
      sample.time_ns += (gint64) sample.amount.weight;
      sample.amount.count = 0;
    }
}

static int
compare_times (gconstpointer a, gconstpointer b)
{
  const TachoThreadSample *x = a, *y = b;

  return (x->time_ns > y->time_ns) - (x->time_ns < y->time_ns);
}

GArray *
tacho_split_threads (TachoProfile *profile, guint64 step_ns)
{
  guint32 n_tasks = tacho_dict_count (profile->dict, TACHO_TABLE_TASKS);
  g_autofree guint32 *numbers = g_new0 (guint32, n_tasks);
  g_autoptr (GArray) ranked = tacho_rank_tasks (profile);
  g_autoptr (TachoStringTable) keys = tacho_string_table_new ();
  GArray *threads = g_array_new (FALSE, FALSE, sizeof (TachoThread));
  const TachoEvent *event;

  g_array_set_clear_func (threads, clear_thread);
  for (guint i = 0; i < ranked->len; i++)
    {
      TachoThread thread = { .task = g_array_index (ranked, TachoId, i) };
      const TachoTask *task = tacho_dict_task (profile->dict, thread.task);
      g_autofree char *key =
          g_strdup_printf ("%u %d %d %u", task->host, task->pid, task->tid, task->comm);

      numbers[thread.task] = tacho_string_table_add (keys, key);
      if (numbers[thread.task] > threads->len)
        {
          thread.samples = g_array_new (FALSE, FALSE, sizeof (TachoThreadSample));
          g_array_append_val (threads, thread);
        }
    }

  tacho_profile_rewind (profile);
  while ((event = tacho_profile_next_sample (profile)) != NULL)
    if (event->task < n_tasks && numbers[event->task] != 0)
      {
        GArray *samples = g_array_index (threads, TachoThread, numbers[event->task] - 1).samples;
        TachoThreadSample sample = {
          event->time_ns,
          event->sample.stack,
          event->sample.end,
          { event->sample.weight, event->sample.count },
        };

        if (event->type == TACHO_EVENT_WAIT)
          add_wait (samples, event, step_ns);
        else
          g_array_append_val (samples, sample);
      }
  for (guint i = 0; profile->time != TACHO_TIME_CPU && i < threads->len; i++)
    g_array_sort (g_array_index (threads, TachoThread, i).samples, compare_times);
  return threads;
}

static const char *
first_name (const TachoDict *dict, TachoId name, TachoId fallback)
{
  if (name == 0 && fallback == 0)
    return "[unknown]";
  return tacho_dict_string (dict, name != 0 ? name : fallback);
}

const char *
tacho_task_get_process_name (const TachoDict *dict, TachoId task)
{
  return first_name (dict, tacho_dict_task (dict, task)->process,
                     tacho_dict_task (dict, task)->comm);
}

const char *
tacho_task_get_thread_name (const TachoDict *dict, TachoId task)
{
  return first_name (dict, tacho_dict_task (dict, task)->comm,
                     tacho_dict_task (dict, task)->process);
}
