/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "report/quality.h"

#include "base/map.h"

static TachoBlame *
find_blame (const TachoProfile *profile, GArray *blames, TachoMap *numbers, TachoId location,
            guint32 reason)
{
  TachoId file = tacho_dict_location (profile->dict, location)->file;
  TachoId path = tacho_dict_file (profile->dict, file)->path;
  guint32 number = tacho_map_get (numbers, tacho_map_key (path, reason));

  if (number == 0)
    {
      TachoBlame blame = {
        .path = tacho_dict_string (profile->dict, path),
        .reason = reason,
        .has_build_id = tacho_dict_file (profile->dict, file)->build_id != 0,
        .is_generated = tacho_dict_location (profile->dict, location)->code == TACHO_CODE_JIT,
      };

      g_array_append_val (blames, blame);
      number = blames->len;
      tacho_map_set (numbers, tacho_map_key (path, reason), number);
    }
  return &g_array_index (blames, TachoBlame, number - 1);
}

static int
compare_blames (gconstpointer a, gconstpointer b)
{
  const TachoBlame *x = a, *y = b;

  if (x->amount.count != y->amount.count)
    return x->amount.count < y->amount.count ? 1 : -1;
  return (x->frames < y->frames) - (x->frames > y->frames);
}

GArray *
tacho_quality_list_ends (const TachoProfile *profile)
{
  guint32 n_stacks = tacho_dict_count (profile->dict, TACHO_TABLE_STACKS);
  g_autofree TachoId *outermost = g_new0 (TachoId, n_stacks);
  GArray *blames = g_array_new (FALSE, FALSE, sizeof (TachoBlame));
  g_auto (TachoMap) numbers = { 0 };

  for (TachoId id = 1; id < n_stacks; id++)
    {
      const TachoStack *stack = tacho_dict_stack (profile->dict, id);

      /* A language's frames are kept beyond the native one at which the walk ended. */
      outermost[id] = outermost[stack->caller];
      if (stack->caller == 0 ||
          tacho_code_get_language (tacho_dict_location (profile->dict, outermost[id])->code) !=
              NULL)
        outermost[id] = stack->location;
    }
  for (gsize i = 0; i < profile->n_rows; i++)
    {
      const TachoRow *row = &profile->rows[i];
      TachoId location = outermost[row->stack];
      TachoBlame *blame = find_blame (profile, blames, &numbers, location, row->end);

      tacho_amount_add (&blame->amount, row->amount);
      blame->has_names |=
          tacho_dict_location (profile->dict, location)->unknown == TACHO_UNKNOWN_NONE;
    }
  g_array_sort (blames, compare_blames);
  return blames;
}

static gboolean
has_unknowns (const TachoDict *dict)
{
  for (TachoId id = 1; id < tacho_dict_count (dict, TACHO_TABLE_LOCATIONS); id++)
    if (tacho_dict_location (dict, id)->unknown != TACHO_UNKNOWN_NONE)
      return TRUE;
  return FALSE;
}

/* By location: on how many frames of all samples it stands. */
static guint64 *
count_frames (const TachoProfile *profile)
{
  guint32 n_stacks = tacho_dict_count (profile->dict, TACHO_TABLE_STACKS);
  g_autofree guint64 *below = g_new0 (guint64, n_stacks);
  guint64 *frames = g_new0 (guint64, tacho_dict_count (profile->dict, TACHO_TABLE_LOCATIONS));

  for (gsize i = 0; i < profile->n_rows; i++)
    below[profile->rows[i].stack] += profile->rows[i].amount.count;
  for (TachoId id = n_stacks; id-- > 1;)
    {
      const TachoStack *stack = tacho_dict_stack (profile->dict, id);

      below[stack->caller] += below[id];
      frames[stack->location] += below[id];
    }
  return frames;
}

GArray *
tacho_quality_list_unknowns (const TachoProfile *profile)
{
  guint32 n_locations = tacho_dict_count (profile->dict, TACHO_TABLE_LOCATIONS);
  g_autofree guint64 *frames = NULL;
  g_autofree TachoAmount *leaves = g_new0 (TachoAmount, n_locations);
  GArray *blames = g_array_new (FALSE, FALSE, sizeof (TachoBlame));
  g_auto (TachoMap) numbers = { 0 };

  if (!has_unknowns (profile->dict))
    return blames;
  frames = count_frames (profile);
  for (gsize i = 0; i < profile->n_rows; i++)
    tacho_amount_add (&leaves[tacho_dict_stack (profile->dict, profile->rows[i].stack)->location],
                      profile->rows[i].amount);
  for (TachoId id = 0; id < n_locations; id++)
    {
      guint32 reason = tacho_dict_location (profile->dict, id)->unknown;
      TachoBlame *blame;

      if (frames[id] == 0 || reason == TACHO_UNKNOWN_NONE)
        continue;
      blame = find_blame (profile, blames, &numbers, id, reason);
      blame->frames += frames[id];
      tacho_amount_add (&blame->amount, leaves[id]);
    }
  g_array_sort (blames, compare_blames);
  return blames;
}

GPtrArray *
tacho_quality_list_unverified (const TachoProfile *profile)
{
  g_autoptr (GHashTable) seen = g_hash_table_new (NULL, NULL);
  GPtrArray *paths = g_ptr_array_new ();

  for (guint32 id = 1; id < tacho_frames_count (profile->frames); id++)
    {
      const TachoStackFrame *frame = tacho_frames_get (profile->frames, id);
      const TachoFile *file = tacho_dict_file (
          profile->dict, tacho_dict_location (profile->dict, frame->location)->file);
      gpointer path = (gpointer) tacho_dict_string (profile->dict, file->path);

      if ((file->flags & TACHO_FILE_UNVERIFIED) && g_hash_table_add (seen, path))
        g_ptr_array_add (paths, path);
    }
  return paths;
}

gboolean
tacho_quality_has_clock (const TachoMerge *merge)
{
  const GPtrArray *readers = tacho_merge_get_readers (merge);

  for (guint i = 0; i < readers->len; i++)
    if (g_strcmp0 (tacho_reader_get_meta (readers->pdata[i], "clock"), "none") == 0)
      return FALSE;
  return TRUE;
}

GPtrArray *
tacho_quality_list_notes (const TachoProfile *profile)
{
  const GPtrArray *readers = tacho_merge_get_readers (profile->merge);
  g_autoptr (GHashTable) seen = g_hash_table_new (g_str_hash, g_str_equal);
  GPtrArray *all = tacho_notes_new ();

  for (guint i = 0; i < readers->len; i++)
    {
      const GPtrArray *notes = tacho_reader_get_notes (readers->pdata[i]);
      const char *name = tacho_reader_get_name (readers->pdata[i]);

      for (guint j = 0; j < notes->len; j++)
        {
          const TachoNote *note = notes->pdata[j];

          if (!g_hash_table_add (seen, note->text))
            continue;
          if (readers->len > 1 && strstr (note->text, name) == NULL)
            tacho_notes_add (all, note->key, "%s: %s", name, note->text);
          else
            tacho_notes_add (all, note->key, "%s", note->text);
        }
    }
  return all;
}

gboolean
tacho_quality_is_history (const TachoMerge *merge)
{
  const GPtrArray *readers = tacho_merge_get_readers (merge);

  for (guint i = 0; i < readers->len; i++)
    if (g_strcmp0 (tacho_reader_get_meta (readers->pdata[i], "history"), "yes") == 0)
      return TRUE;
  return FALSE;
}
