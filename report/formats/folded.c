/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Folded stacks: "comm;outermost;...;leaf COUNT", sorted so that equal profiles give equal text. */
#include "base/map.h"
#include "base/text.h"
#include "report/formats/counts.h"
#include "report/formats/formats.h"

#include <math.h>
#include <string.h>

/* A line's path is a chain of these. Frames that read the same share one, whatever their file. */
typedef struct
{
  const char *word;
  guint32 parent;
  guint32 first_child;
  guint32 next_sibling;
  TachoAmount amount;
} Step;

typedef struct
{
  GArray *steps;
  TachoMap children;   /* from parent and word */
  GHashTable *numbers; /* from a word to its place in words, which owns it */
  GPtrArray *words;
} Trie;

static void
append_word (GString *line, const char *name, guint32 marks)
{
  tacho_append_text (line, *name != '\0' ? name : "[unknown]", ";");
  g_string_append (line, tacho_marks_get_suffix (marks));
}

static guint32
intern_word (Trie *trie, const char *name, guint32 marks, gboolean is_comm)
{
  g_autoptr (GString) word = g_string_new (NULL);
  guint32 number;

  /* Readers would skip the line as a comment, or trim it. */
  if (is_comm && (*name == '#' || *name == ' '))
    {
      g_string_append_printf (word, "\\x%02x", *name++);
      tacho_append_text (word, name, ";");
    }
  else
    append_word (word, name, marks);
  number = GPOINTER_TO_UINT (g_hash_table_lookup (trie->numbers, word->str));
  if (number == 0)
    {
      g_ptr_array_add (trie->words, g_strdup (word->str));
      number = trie->words->len;
      g_hash_table_insert (trie->numbers, trie->words->pdata[number - 1],
                           GUINT_TO_POINTER (number));
    }
  return number;
}

static Step *
step_at (const Trie *trie, guint32 step)
{
  return &g_array_index (trie->steps, Step, step);
}

static guint32
find_step (Trie *trie, guint32 parent, guint32 word)
{
  guint32 step = tacho_map_get (&trie->children, tacho_map_key (parent, word));

  if (step == 0)
    {
      Step fresh = { .word = trie->words->pdata[word - 1], .parent = parent };

      step = trie->steps->len;
      g_array_append_val (trie->steps, fresh);
      tacho_map_set (&trie->children, tacho_map_key (parent, word), step);
    }
  return step;
}

static void
add_rows (Trie *trie, const TachoProfile *profile)
{
  g_autofree guint32 *frame_words = g_new0 (guint32, tacho_frames_count (profile->frames));
  g_autofree guint32 *task_words =
      g_new0 (guint32, tacho_dict_count (profile->dict, TACHO_TABLE_TASKS));

  for (gsize index = 0; index < profile->n_rows; index++)
    {
      const TachoRow *row = &profile->rows[index];
      TachoId comm = tacho_dict_task (profile->dict, row->task)->comm;
      guint depth;
      const guint32 *frames = tacho_frames_of_stack (profile->frames, row->stack, row->end, &depth);
      guint32 step;

      if (task_words[row->task] == 0)
        task_words[row->task] =
            intern_word (trie, tacho_dict_string (profile->dict, comm), 0, TRUE);
      step = find_step (trie, 0, task_words[row->task]);
      for (guint i = 0; i < depth; i++)
        {
          guint32 *word = &frame_words[frames[i]];

          if (*word == 0)
            {
              const TachoStackFrame *frame = tacho_frames_get (profile->frames, frames[i]);

              *word = intern_word (
                  trie, tacho_frames_get_function (profile->frames, frame->function)->name,
                  frame->marks, FALSE);
            }
          step = find_step (trie, step, *word);
        }
      tacho_amount_add (&step_at (trie, step)->amount, row->amount);
    }
}

static int
compare_steps (gconstpointer a, gconstpointer b, gpointer trie)
{
  const Step *first = step_at (trie, *(const guint32 *) a);
  const Step *second = step_at (trie, *(const guint32 *) b);

  if (first->parent != second->parent)
    return first->parent < second->parent ? -1 : 1;
  return strcmp (first->word, second->word);
}

static void
link_steps (Trie *trie)
{
  g_autoptr (GArray) order = g_array_new (FALSE, FALSE, sizeof (guint32));

  for (guint32 id = 1; id < trie->steps->len; id++)
    g_array_append_val (order, id);
  g_array_sort_with_data (order, compare_steps, trie);
  for (guint i = order->len; i-- > 0;)
    {
      guint32 id = g_array_index (order, guint32, i);
      Step *parent = step_at (trie, step_at (trie, id)->parent);

      step_at (trie, id)->next_sibling = parent->first_child;
      parent->first_child = id;
    }
}

static void
write_lines (const Trie *trie, guint64 unit, TachoOutput *out)
{
  g_autoptr (GString) path = g_string_new (NULL);
  guint32 id = step_at (trie, 0)->first_child;

  while (id != 0 && tacho_output_drain (out))
    {
      const Step *step = step_at (trie, id);
      guint32 next = step->first_child;
      guint64 count = tacho_count_of (step->amount.weight, unit);

      g_string_append_c (g_string_append (path, step->word), ';');
      if (count > 0)
        {
          tacho_output_write (out, path->str, path->len - 1);
          tacho_output_printf (out, " %" G_GUINT64_FORMAT "\n", count);
        }
      for (; next == 0 && id != 0; id = step_at (trie, id)->parent)
        {
          g_string_truncate (path, path->len - strlen (step_at (trie, id)->word) - 1);
          next = step_at (trie, id)->next_sibling;
        }
      id = next;
    }
}

gboolean
tacho_write_folded (TachoProfile *profile, TachoOutput *out, GError **error)
{
  g_autoptr (GArray) steps = g_array_new (FALSE, TRUE, sizeof (Step));
  g_autoptr (GHashTable) numbers = g_hash_table_new (g_str_hash, g_str_equal);
  g_autoptr (GPtrArray) words = g_ptr_array_new_with_free_func (g_free);
  Trie trie = { .steps = steps, .numbers = numbers, .words = words };

  g_array_set_size (steps, 1);
  add_rows (&trie, profile);
  tacho_map_clear (&trie.children);
  link_steps (&trie);
  write_lines (&trie, tacho_count_unit (profile), out);
  return TRUE;
}

/* Two counts a line, which flamegraph.pl draws as a differential graph. Both are in the diff's
 * measure, scaled so that those of the later side add up as in its own export. */
gboolean
tacho_write_folded_diff (const TachoDiff *diff, TachoOutput *out, GError **error)
{
  g_autoptr (GArray) path = g_array_new (FALSE, FALSE, sizeof (guint32));
  GString *line = tacho_output_get_buffer (out);
  double scale = (double) diff->profiles[1]->total.weight /
                 (double) tacho_count_unit (diff->profiles[1]) /
                 MAX (diff->nodes[0].entry.total.value[1], G_MINFLOAT);
  double owed = 0; /* what rounding took from the earlier side, whose counts can be far below 1 */

  for (guint32 id = 1; id < diff->n_nodes && tacho_output_drain (out); id++)
    {
      const double *self = diff->nodes[id].entry.self.value;
      double before = self[0] > 0 ? fmax (0, floor (self[0] * scale + owed + 0.5)) : 0;

      owed += self[0] * scale - before;
      if (self[0] == 0 && self[1] == 0)
        continue;
      g_array_set_size (path, 0);
      for (guint32 up = id; up != 0; up = diff->nodes[up].parent)
        g_array_append_val (path, up);
      for (guint i = path->len; i-- > 0;)
        {
          const TachoDiffEntry *entry = &diff->nodes[g_array_index (path, guint32, i)].entry;

          append_word (line, entry->name, entry->marks);
          g_string_append_c (line, i > 0 ? ';' : ' ');
        }
      g_string_append_printf (line, "%.0f %.0f\n", before, self[1] * scale);
    }
  return TRUE;
}
