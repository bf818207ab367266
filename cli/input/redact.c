/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "cli/input/redact.h"

#include "base/secrets.h"
#include "capture/runtimes.h"
#include "report/quality.h"
#include "report/threads.h"

#define MAX_PROGRAMS_NAMED 3

/* The targets that tacho words itself. Any other may be a command line. */
#define OWN_TARGET                                                                                 \
  "^(pid [0-9,]+( with children)?|(unit|cgroup) \\S+|the whole machine|your own processes)$"

/* The notes that are known to name no program. */
static const char *const general_notes[] = {
  "bad-lines",
  "code-unread",
  "cpu-missed",
  "doubted-files",
  "ended-early",
  "filtered",
  "high-frequency",
  "interrupted",
  "kernel-unverified",
  "late-dwarf",
  "low-frequency",
  "machine-losses",
  "map-unchecked",
  "no-kernel",
  "no-stacks",
  "not-sampled",
  "other-architecture",
  "other-kernel",
  "out-of-order",
  "own-processes",
  "short-tasks",
  "size-limit",
  "small-rings",
  "stack-limit",
  "two-counts",
  "unproved-owner",
  "no-reader",
  "java-inlined",
  "no-waits",
  "unfinished-waits",
  NULL,
};

/* What passes the filter, of one input. */
typedef struct
{
  TachoReader *reader;
  gboolean has_samples;
  gboolean has_host; /* the one in its description */
} Input;

typedef struct
{
  TachoProfile *profile;
  gboolean is_part;
  GHashTable *programs; /* from a name of the dictionary to its number of samples */
} Redaction;

static void
survey (Redaction *self, Input *input)
{
  const TachoDict *dict = self->profile->dict;
  const char *host = tacho_reader_get_meta (input->reader, "host");
  const TachoEvent *event;

  tacho_profile_rewind (self->profile);
  while ((event = tacho_reader_next (input->reader)) != NULL)
    {
      gboolean is_sample = tacho_profile_takes (self->profile, event);
      gpointer name = (gpointer) tacho_task_get_process_name (dict, event->task);
      const char *own_host = tacho_dict_string (dict, tacho_dict_task (dict, event->task)->host);
      gsize count;

      if (event->task == 0 || event->type == TACHO_EVENT_WAKE || (self->is_part && !is_sample) ||
          !tacho_filter_accepts (event, self->profile->filter))
        continue;
      count = GPOINTER_TO_SIZE (g_hash_table_lookup (self->programs, name));
      g_hash_table_insert (self->programs, name,
                           GSIZE_TO_POINTER (count + (is_sample ? event->sample.count : 0)));
      input->has_samples |= is_sample;
      input->has_host = input->has_host || *own_host == '\0' || g_strcmp0 (own_host, host) == 0;
    }
  tacho_profile_rewind (self->profile);
}

static int
compare_programs (gconstpointer a, gconstpointer b, gpointer programs)
{
  gsize first = GPOINTER_TO_SIZE (g_hash_table_lookup (programs, a));
  gsize second = GPOINTER_TO_SIZE (g_hash_table_lookup (programs, b));

  return first != second ? (first < second) - (first > second) : strcmp (a, b);
}

/* The program of @command if it ran, and the busiest others. No text is taken from @command, since
 * a stored command line does not show where its first word ends. */
static char *
name_programs (Redaction *self, const char *command)
{
  g_autofree char *path = g_strndup (command, strcspn (command, " "));
  g_autofree char *own = g_path_get_basename (path);
  g_autoptr (GList) names = g_list_sort_with_data (g_hash_table_get_keys (self->programs),
                                                   compare_programs, self->programs);
  GString *text = g_string_new (NULL);
  guint count = 0;

  if (g_list_find_custom (names, own, (GCompareFunc) strcmp) != NULL)
    {
      g_string_append (text, own);
      count++;
    }
  for (const GList *name = names; name != NULL; name = name->next)
    if (!g_str_equal (name->data, own) && g_hash_table_lookup (self->programs, name->data) != 0 &&
        count++ < MAX_PROGRAMS_NAMED)
      g_string_append_printf (text, "%s%s", count > 1 ? ", " : "", (char *) name->data);
  if (count > MAX_PROGRAMS_NAMED)
    g_string_append_printf (text, " and %u more", count - MAX_PROGRAMS_NAMED);
  if (count == 0)
    g_string_append (text, "no program");
  return g_string_free (text, FALSE);
}

/* Surveys the input if its title or the filter calls for that. */
static char *
make_title (Redaction *self, Input *input, gboolean command_lines)
{
  const char *target = tacho_reader_get_meta (input->reader, "target");
  gboolean is_command =
      target != NULL && *target != '\0' &&
      g_strcmp0 (target, tacho_reader_get_meta (input->reader, "public_target")) != 0 &&
      !g_regex_match_simple (OWN_TARGET, target, G_REGEX_RAW, 0);

  g_hash_table_remove_all (self->programs);
  if (self->is_part || is_command)
    survey (self, input);
  if (self->is_part && !input->has_samples)
    return NULL;
  /* The command that was recorded may have the arguments of those that the filter left out. */
  if (is_command && command_lines && !self->is_part)
    return tacho_mask_line (target);
  if (is_command || self->is_part)
    return name_programs (self, target != NULL ? target : "");
  if (target != NULL && *target != '\0')
    return g_strdup (target);
  return g_path_get_basename (tacho_reader_get_name (input->reader));
}

/* Whether a stack passes through the runtime of @note, or the file whose path starts its text. */
static gboolean
has_file_of (const TachoProfile *profile, const TachoNote *note)
{
  for (guint32 id = 1; id < tacho_frames_count_functions (profile->frames); id++)
    {
      const char *path = tacho_frames_get_function (profile->frames, id)->path;
      const TachoRuntime *runtime = tacho_runtime_find (path);

      if ((runtime != NULL && g_str_equal (runtime->note_key, note->key)) ||
          (g_str_has_prefix (note->text, path) && note->text[strlen (path)] == ' '))
        return TRUE;
    }
  return FALSE;
}

static void
redact_notes (Redaction *self, const Input *input, GPtrArray *notes)
{
  for (guint i = notes->len; i-- > 0;)
    {
      TachoNote *note = notes->pdata[i];
      gboolean is_of_file =
          g_str_has_prefix (note->key, "jit-") || g_str_equal (note->key, "bad-dwarf");

      /* What an input lacks might have passed the filter. */
      if (g_str_equal (note->key, "damaged") || g_str_equal (note->key, "cut"))
        continue;
      if (!input->has_samples || (is_of_file && !has_file_of (self->profile, note)))
        g_ptr_array_remove_index (notes, i);
      else if (!is_of_file && !g_strv_contains (general_notes, note->key))
        {
          g_free (note->text);
          note->text = g_strdup_printf ("the whole recording has a warning of the kind '%s', whose "
                                        "text may name what was left out of this part",
                                        note->key);
        }
    }
}

static void
set_meta (const Input *input, const char *key, const char *value)
{
  GTree *description = tacho_reader_get_all_meta (input->reader);

  if (value != NULL)
    g_tree_replace (description, g_strdup (key), g_strdup (value));
  else
    g_tree_remove (description, key);
}

static void
mark_as_part (Redaction *self, const Input *input, const char *filter_text, gboolean adds_note)
{
  GPtrArray *notes = tacho_reader_get_notes (input->reader);
  const char *earlier = tacho_reader_get_meta (input->reader, "filter");
  g_autofree char *filters =
      g_strjoin (" ", filter_text, input->has_samples ? earlier : NULL, NULL);

  redact_notes (self, input, notes);
  if (adds_note)
    tacho_notes_add (notes, "filtered",
                     "this is a part of a recording, filtered with %s, and its shares are of that "
                     "part",
                     filter_text);
  set_meta (input, "filter", filters);
  if (tacho_filter_get_spec (self->profile->filter)->event != NULL)
    set_meta (input, "event", self->profile->kind);
  if (!input->has_host)
    {
      set_meta (input, "host", NULL);
      set_meta (input, "kernel", NULL);
      set_meta (input, "distribution", NULL);
      set_meta (input, "boot_id", NULL);
    }
}

void
tacho_redact (TachoProfile *profile, const char *filter_text, gboolean command_lines)
{
  const GPtrArray *readers = tacho_merge_get_readers (profile->merge);
  g_autoptr (GHashTable) programs = g_hash_table_new (NULL, NULL);
  g_autoptr (GPtrArray) parts = g_ptr_array_new_null_terminated (0, g_free, TRUE);
  g_autofree Input *inputs = g_new0 (Input, readers->len);
  g_autofree char *joined = NULL;
  g_autofree char *title = NULL;
  Redaction self = { profile, filter_text != NULL, programs };
  guint noted = 0;

  if (!command_lines)
    tacho_dict_hide (profile->dict, TACHO_HIDE_COMMANDS);
  for (guint i = 0; i < readers->len; i++)
    {
      g_autofree char *part = NULL;

      inputs[i].reader = readers->pdata[i];
      part = make_title (&self, &inputs[i], command_lines);
      if (part != NULL && !g_ptr_array_find_with_equal_func (parts, part, g_str_equal, NULL))
        {
          g_ptr_array_add (parts, g_steal_pointer (&part));
          noted = i;
        }
    }
  joined = parts->len > 0 ? g_strjoinv (", ", (char **) parts->pdata) : g_strdup ("nothing");
  title = g_strconcat (joined, self.is_part ? " (filtered)" : "", NULL);

  /* A capture has one target, so every input gets the title of them all. */
  for (guint i = 0; i < readers->len; i++)
    {
      set_meta (&inputs[i], "target", title);
      set_meta (&inputs[i], "public_target", command_lines && !self.is_part ? NULL : title);
      if (self.is_part)
        mark_as_part (&self, &inputs[i], filter_text, i == noted);
    }
}
