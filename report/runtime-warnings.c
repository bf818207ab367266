/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "report/runtime-warnings.h"

#include "report/origin.h"
#include "report/quality.h"

#define LEAST_LINELESS_SHARE 0.1

/* The runtimes that have a frame in the profile. */
static GPtrArray *
list_runtimes (const TachoProfile *profile)
{
  g_autoptr (GHashTable) paths = g_hash_table_new (NULL, NULL);
  GPtrArray *runtimes = g_ptr_array_new ();

  for (guint32 id = 1; id < tacho_frames_count_functions (profile->frames); id++)
    {
      const TachoFunction *function = tacho_frames_get_function (profile->frames, id);
      const TachoRuntime *runtime = tacho_marks_get_language (function->marks) == NULL &&
                                            g_hash_table_add (paths, (gpointer) function->path)
                                        ? tacho_runtime_find (function->path)
                                        : NULL;

      if (runtime != NULL && !g_ptr_array_find (runtimes, runtime, NULL))
        g_ptr_array_add (runtimes, (gpointer) runtime);
    }
  return runtimes;
}

static gboolean
is_all_of_bpf (const TachoProfile *profile)
{
  const GPtrArray *readers = tacho_merge_get_readers (profile->merge);

  for (guint i = 0; i < readers->len; i++)
    if (tacho_origin_of (readers->pdata[i]).bpf != TACHO_BPF_USED)
      return FALSE;
  return TRUE;
}

/* The share of the stacks that pass through @runtime and show nothing of its language. With
 * @is_of_bpf, an interpreter that was recognised does not count: its own note says what it lacks.
 */
static double
measure_hidden (const TachoProfile *profile, const TachoRuntime *runtime, gboolean is_of_bpf)
{
  enum
  {
    ENTERS = 1,
    NAMES = 2,
  };
  const TachoDict *dict = profile->dict;
  guint32 n_files = tacho_dict_count (dict, TACHO_TABLE_FILES);
  guint32 n_stacks = tacho_dict_count (dict, TACHO_TABLE_STACKS);
  g_autofree guint8 *files = g_malloc (n_files);
  g_autofree guint8 *stacks = g_malloc0 (n_stacks);
  TachoAmount hidden = { 0 };

  for (TachoId id = 0; id < n_files; id++)
    {
      const TachoFile *file = tacho_dict_file (dict, id);

      files[id] = tacho_runtime_find (tacho_dict_string (dict, file->path)) == runtime ? ENTERS : 0;
      if (is_of_bpf && (file->flags & TACHO_FILE_INTERPRETER))
        files[id] |= NAMES;
    }
  for (TachoId id = 1; id < n_stacks; id++)
    {
      const TachoStack *stack = tacho_dict_stack (dict, id);
      const TachoLocation *location = tacho_dict_location (dict, stack->location);

      stacks[id] = stacks[stack->caller] | files[location->file];
      if (tacho_code_get_language (location->code) != NULL ||
          (location->code == TACHO_CODE_JIT && location->unknown == TACHO_UNKNOWN_NONE))
        stacks[id] |= NAMES;
    }
  for (gsize i = 0; i < profile->n_rows; i++)
    {
      guint8 marks = stacks[profile->rows[i].stack];

      /* The switch is on already, and the rest is the interpreter's start and end. */
      if (marks == (ENTERS | NAMES) && runtime->unread_note != NULL)
        return 0;
      if (marks == ENTERS)
        tacho_amount_add (&hidden, profile->rows[i].amount);
    }
  return tacho_profile_share (profile, hidden);
}

/* The share of the samples that end in a method of Java without a line. */
static double
measure_lineless (const TachoProfile *profile)
{
  const TachoDict *dict = profile->dict;
  TachoAmount lineless = { 0 };

  for (gsize i = 0; i < profile->n_rows; i++)
    {
      const TachoLocation *leaf =
          tacho_dict_location (dict, tacho_dict_stack (dict, profile->rows[i].stack)->location);

      if (leaf->code == TACHO_CODE_JAVA && leaf->symbol != 0 &&
          tacho_dict_symbol (dict, leaf->symbol)->line == 0)
        tacho_amount_add (&lineless, profile->rows[i].amount);
    }
  return tacho_profile_share (profile, lineless);
}

static gboolean
has_waits_of_go (const TachoProfile *profile)
{
  for (guint32 id = 1;
       profile->time != TACHO_TIME_CPU && id < tacho_frames_count_functions (profile->frames); id++)
    if (g_str_equal (tacho_frames_get_function (profile->frames, id)->name, "runtime.park_m"))
      return TRUE;
  return FALSE;
}

void
tacho_runtime_warnings_update (const TachoProfile *profile, double least_share, GPtrArray *notes)
{
  g_autoptr (GPtrArray) runtimes = list_runtimes (profile);
  gboolean is_of_bpf = is_all_of_bpf (profile);

  for (guint i = notes->len; tacho_filter_is_selective (profile->filter) && i-- > 0;)
    {
      const TachoRuntime *runtime =
          tacho_runtime_find_by_note (((TachoNote *) notes->pdata[i])->key);

      if (runtime != NULL && !g_ptr_array_find (runtimes, runtime, NULL) &&
          !tacho_census_has_runtime (profile->census, runtime))
        g_ptr_array_remove_index (notes, i);
    }
  for (guint i = 0; i < runtimes->len; i++)
    {
      const TachoRuntime *runtime = runtimes->pdata[i];

      if (runtime->interprets && tacho_notes_find (notes, runtime->note_key) == NULL &&
          measure_hidden (profile, runtime, is_of_bpf) >= least_share)
        tacho_notes_add (notes, runtime->note_key, "%s",
                         is_of_bpf && runtime->unread_note != NULL ? runtime->unread_note
                                                                   : runtime->note);
    }
  if (has_waits_of_go (profile))
    tacho_notes_add (notes, "goroutines",
                     "waits are those of threads, and a goroutine that waits for a lock, a channel "
                     "or the network has none; Go's own block and mutex profiles show those");
  if (measure_lineless (profile) >= LEAST_LINELESS_SHARE)
    tacho_notes_add (notes, "java-inlined",
                     "the innermost compiled method of Java has no line, and has the time of those "
                     "that are inlined into it; to tell them apart, start java with "
                     "-XX:+UnlockDiagnosticVMOptions -XX:+DebugNonSafepoints");
}
