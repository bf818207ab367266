/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Each recorded file is named from one candidate after another: itself, its debug file, then one
 * from debuginfod. An answer is taken only where it says more than the name before. */
#include "cli/input/resymbolize.h"
#include "capture/system-files.h"

#include "capture/notes.h"
#include "capture/source-stamp.h"
#include "cli/cli.h"
#include "cli/input/debuginfod.h"
#include "cli/input/late-sums.h"
#include "collector/workers/name-asker.h"

#include <fts.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#define MAX_SCANNED_FILES 100000
#define MAX_BUILD_ID_LENGTH 128
#define DWARF_NOTE "bad-dwarf"

typedef struct
{
  TachoDict *dict;
  TachoResymbolizeOptions options;
  TachoResymbolizeResult result;
  GPtrArray *debug_dirs; /* absolute, with NULL at the end */
  TachoNameAsker *asker;
  TachoDebuginfod *debuginfod;
  gboolean lacks_dwarf; /* by the capture's note, which names only the first such file */
  GHashTable *scanned;  /* from a build ID to the paths below the debug folders that have it */
} Job;

/* One recorded file. */
typedef struct
{
  Job *job;
  const char *path;
  const char *build_id;
  GArray *locations; /* those that could be named better */
  GArray *elf_addrs;
  gboolean is_found;
  gboolean is_in_place; /* this machine has that very build at the recorded path */
  gboolean has_lines;
  gboolean is_done;            /* a candidate had DWARF, so others will add nothing */
  TachoDwarfFault dwarf_fault; /* of the last candidate that had DWARF */
} Subject;

static const TachoSymbol *
get_symbol (const TachoDict *dict, TachoId location)
{
  return tacho_dict_symbol (dict, tacho_dict_location (dict, location)->symbol);
}

static gboolean
is_named (const TachoDict *dict, TachoId location)
{
  const TachoLocation *entry = tacho_dict_location (dict, location);

  return entry->unknown == TACHO_UNKNOWN_NONE && entry->symbol != 0;
}

/* The sum of a source that was taken during the recording cannot be taken again. */
static void
keep_sums (TachoNameLevel *levels, guint n_levels, const TachoDict *dict, TachoId location)
{
  const TachoSymbol *old = get_symbol (dict, location);

  for (guint i = 0; i < n_levels; i++, old = tacho_dict_symbol (dict, old->inlined_into))
    if (tacho_stamp_is_md5 (tacho_dict_string (dict, old->stamp)) &&
        g_strcmp0 (levels[i].source, tacho_dict_string (dict, old->source)) == 0)
      levels[i].stamp = tacho_dict_string (dict, old->stamp);
}

static void
take_answer (gpointer data, guint index, const TachoName *name)
{
  Subject *subject = data;
  TachoDict *dict = subject->job->dict;
  TachoId location = g_array_index (subject->locations, TachoId, index);
  const TachoSymbol *old = get_symbol (dict, location);
  gboolean has_line = name->n_levels > 0 && name->levels[0].source != NULL;
  gboolean had_line = old->source != 0;
  g_autofree TachoNameLevel *levels = NULL;
  TachoName better = *name;
  TachoNameLevel *real;
  const char *old_name;
  guint old_depth = 1;

  subject->is_done |= has_line;
  if (name->dwarf_fault != TACHO_DWARF_SOUND)
    subject->dwarf_fault = name->dwarf_fault;
  if (!is_named (dict, location))
    {
      if (name->n_levels > 0 || (old->function == 0 && name->unknown == TACHO_UNKNOWN_NO_SYMBOL))
        tacho_name_apply (name, dict, location);
      return;
    }

  for (; old->inlined_into != 0; old_depth++)
    old = tacho_dict_symbol (dict, old->inlined_into);
  if (name->n_levels < old_depth || has_line < had_line)
    return;
  if (!subject->job->options.signatures && has_line == had_line && name->n_levels == old_depth)
    return;
  better.levels = levels = g_memdup2 (name->levels, name->n_levels * sizeof *levels);
  keep_sums (levels, name->n_levels, dict, location);

  /* The real function keeps a parameter list that it has. */
  old_name = tacho_dict_string (dict, old->function);
  real = &levels[name->n_levels - 1];
  if (g_str_has_prefix (old_name, real->function) && old_name[strlen (real->function)] == '(')
    {
      real->function = old_name;
      real->signature = NULL;
    }
  tacho_name_apply (&better, dict, location);
}

static gboolean
open_candidate (Subject *subject, const char *path)
{
  return !subject->is_done && path != NULL &&
         g_strcmp0 (tacho_name_asker_open (subject->job->asker, path), subject->build_id) == 0;
}

static void
ask (Subject *subject)
{
  TachoDwarfFault earlier = subject->dwarf_fault;

  subject->is_found = TRUE;
  subject->dwarf_fault = TACHO_DWARF_SOUND;
  tacho_name_asker_ask (subject->job->asker, (const guint64 *) subject->elf_addrs->data,
                        subject->elf_addrs->len, take_answer, subject);
  if (subject->dwarf_fault != TACHO_DWARF_SOUND)
    subject->is_done = FALSE;
  else if (!subject->is_done)
    subject->dwarf_fault = earlier;
}

static void
try_candidate (Subject *subject, const char *path)
{
  if (open_candidate (subject, path))
    ask (subject);
}

static void
try_folder (Subject *subject, const char *folder)
{
  const char *id = subject->build_id;
  g_autofree char *in_tree = g_strdup_printf ("%s/.build-id/%.2s/%s.debug", folder, id, id + 2);
  g_autofree char *in_cache = g_build_filename (folder, id, "debuginfo", NULL);
  g_autofree char *mirrored = g_build_filename (folder, subject->path, NULL);

  try_candidate (subject, in_tree);
  try_candidate (subject, in_cache);
  try_candidate (subject, mirrored);
}

static void
scan_debug_dirs (Job *job)
{
  FTS *walk =
      fts_open ((char **) job->debug_dirs->pdata, FTS_PHYSICAL | FTS_COMFOLLOW | FTS_NOCHDIR, NULL);
  const FTSENT *entry;
  guint count = 0;

  job->scanned =
      g_hash_table_new_full (g_str_hash, g_str_equal, g_free, (GDestroyNotify) g_ptr_array_unref);
  if (walk == NULL)
    return;
  while ((entry = fts_read (walk)) != NULL && count++ < MAX_SCANNED_FILES)
    {
      const char *id = tacho_name_asker_open (job->asker, entry->fts_path);

      if (id == NULL)
        continue;
      if (!g_hash_table_contains (job->scanned, id))
        g_hash_table_insert (job->scanned, g_strdup (id), g_ptr_array_new_with_free_func (g_free));
      g_ptr_array_add (g_hash_table_lookup (job->scanned, id), g_strdup (entry->fts_path));
    }
  if (entry != NULL)
    tacho_cli_say ("looked at only the first %d files of the debug folders; name a smaller one",
                   MAX_SCANNED_FILES);
  fts_close (walk);
}

static void
try_local_files (Subject *subject)
{
  Job *job = subject->job;
  const GPtrArray *paths;

  if (g_path_is_absolute (subject->path))
    {
      if (g_strcmp0 (tacho_name_asker_open_as_owner (job->asker, subject->path),
                     subject->build_id) == 0)
        ask (subject);
      if (job->options.after == TACHO_AFTER_NOTHING ||
          (job->options.after == TACHO_AFTER_DAEMON && !subject->is_found))
        try_candidate (subject, subject->path);
    }
  subject->is_in_place = subject->is_found;
  if (job->options.after != TACHO_AFTER_NOTHING)
    return;
  for (guint i = 0; i < job->debug_dirs->len; i++)
    try_folder (subject, job->debug_dirs->pdata[i]);
  if (!subject->is_found)
    try_folder (subject, "/usr/lib/debug");
  if (subject->is_done || job->debug_dirs->len == 0)
    return;

  if (job->scanned == NULL)
    scan_debug_dirs (job);
  paths = g_hash_table_lookup (job->scanned, subject->build_id);
  for (guint i = 0; paths != NULL && i < paths->len; i++)
    try_candidate (subject, paths->pdata[i]);
}

/* It becomes part of paths and URLs. */
static gboolean
is_build_id (const char *text)
{
  gsize length = text != NULL ? strlen (text) : 0;

  return length >= 4 && length <= MAX_BUILD_ID_LENGTH &&
         strspn (text, "0123456789abcdef") == length;
}

static gboolean
is_system_file (const char *path)
{
  g_autofree char *real_path = realpath (path, NULL);
  struct stat status;

  return real_path != NULL && stat (real_path, &status) == 0 && status.st_uid == 0 &&
         tacho_is_system_path (real_path);
}

static void
try_debuginfod (Subject *subject)
{
  Job *job = subject->job;
  g_autofree char *label = g_path_get_basename (subject->path);
  g_autofree char *path = tacho_debuginfod_fetch (job->debuginfod, subject->build_id, label);
  const char *shared_id;

  if (!open_candidate (subject, path))
    return;

  /* The worker looks for it in the same cache. */
  shared_id = tacho_name_asker_get_shared_id (job->asker);
  if (is_build_id (shared_id))
    g_free (tacho_debuginfod_fetch (job->debuginfod, shared_id, label));
  ask (subject);
}

static guint
count_unnamed (const TachoDict *dict, const GArray *locations)
{
  guint count = 0;

  for (guint i = 0; i < locations->len; i++)
    count += !is_named (dict, g_array_index (locations, TachoId, i));
  return count;
}

/* Replaces what the notes say about the DWARF of this file by what was found now. */
static void
report_dwarf (const Subject *subject)
{
  Job *job = subject->job;
  GPtrArray *notes = job->options.notes;
  g_autofree char *start = g_strconcat (subject->path, ": ", NULL);
  g_autofree char *text = NULL;

  if (subject->dwarf_fault != TACHO_DWARF_SOUND)
    text = tacho_dwarf_fault_explain (subject->dwarf_fault, subject->path);
  if (text != NULL && job->options.after == TACHO_AFTER_NOTHING)
    tacho_cli_say ("%s", text);
  if (notes == NULL || (text == NULL && !subject->is_done))
    return;
  for (guint i = notes->len; i-- > 0;)
    {
      const TachoNote *note = notes->pdata[i];

      if (g_str_equal (note->key, DWARF_NOTE) && g_str_has_prefix (note->text, start))
        g_ptr_array_remove_index (notes, i);
    }
  if (text != NULL)
    tacho_notes_add (notes, DWARF_NOTE, "%s", text);
}

static void
improve_file (Job *job, const TachoFile *file, const GArray *all)
{
  g_autoptr (GArray) locations = g_array_new (FALSE, FALSE, sizeof (TachoId));
  g_autoptr (GArray) elf_addrs = g_array_new (FALSE, FALSE, sizeof (guint64));
  g_autofree TachoLocation *before = g_new (TachoLocation, all->len);
  Subject subject = {
    .job = job,
    .path = tacho_dict_string (job->dict, file->path),
    .build_id = tacho_dict_string (job->dict, file->build_id),
    .locations = locations,
    .elf_addrs = elf_addrs,
  };

  if (!is_build_id (subject.build_id) ||
      (job->options.after != TACHO_AFTER_NOTHING && is_system_file (subject.path)))
    return;
  for (guint i = 0; i < all->len; i++)
    {
      TachoId id = g_array_index (all, TachoId, i);
      gboolean has_line = get_symbol (job->dict, id)->source != 0;

      subject.has_lines |= has_line;

      /* A name with a line may still lack the inlined frames of a .dwo file. */
      if ((job->options.signatures && job->options.after == TACHO_AFTER_NOTHING) ||
          job->debug_dirs->len > 0 || job->lacks_dwarf || !is_named (job->dict, id) ||
          !(has_line || job->options.no_inline))
        {
          before[locations->len] = *tacho_dict_location (job->dict, id);
          g_array_append_val (elf_addrs, before[locations->len].elf_addr);
          g_array_append_val (locations, id);
        }
    }
  job->result.locations += all->len;
  if (locations->len == 0)
    return;

  try_local_files (&subject);

  /* A request tells the server, and the network on the way, that this machine runs that build. The
   * user has agreed to that for what the distribution installs. A container's /usr/bin often holds
   * private programs, so the path alone proves nothing. */
  if (job->debuginfod != NULL && !subject.is_done && (!subject.has_lines || !subject.is_found) &&
      (!job->options.no_inline || count_unnamed (job->dict, locations) > 0) &&
      (job->options.asks_about_all || (subject.is_in_place && is_system_file (subject.path))))
    try_debuginfod (&subject);

  for (guint i = 0; i < locations->len; i++)
    job->result.improved +=
        tacho_dict_location (job->dict, g_array_index (locations, TachoId, i))->symbol !=
        before[i].symbol;
  report_dwarf (&subject);
  job->result.unnamed += count_unnamed (job->dict, locations);
  job->result.missing_files += !subject.is_found && subject.path[0] != '[';
}

static void
improve_all (Job *job)
{
  guint32 n_files = tacho_dict_count (job->dict, TACHO_TABLE_FILES);
  g_autofree GArray **by_file = g_new0 (GArray *, n_files);

  for (TachoId id = 1; id < tacho_dict_count (job->dict, TACHO_TABLE_LOCATIONS); id++)
    {
      const TachoLocation *location = tacho_dict_location (job->dict, id);

      if (location->code != TACHO_CODE_NATIVE || location->elf_addr == 0)
        continue;
      if (by_file[location->file] == NULL)
        by_file[location->file] = g_array_new (FALSE, FALSE, sizeof id);
      g_array_append_val (by_file[location->file], id);
    }
  for (TachoId file = 0; file < n_files; file++)
    if (by_file[file] != NULL)
      {
        improve_file (job, tacho_dict_file (job->dict, file), by_file[file]);
        g_array_unref (by_file[file]);
      }
}

gboolean
tacho_resymbolize (TachoDict *dict, const TachoResymbolizeOptions *options, GError **error)
{
  Job job = { .dict = dict,
              .options = options != NULL ? *options : (TachoResymbolizeOptions){ 0 } };
  g_autoptr (GPtrArray) debug_dirs = g_ptr_array_new_null_terminated (1, g_free, TRUE);
  gboolean ok;

  for (const char *const *dir = job.options.debug_dirs; dir != NULL && *dir != NULL; dir++)
    g_ptr_array_add (debug_dirs, g_canonicalize_filename (*dir, NULL));
  job.debug_dirs = debug_dirs;
  job.asker = tacho_name_asker_new (debug_dirs->len > 0 ? (const char **) debug_dirs->pdata : NULL,
                                    (job.options.no_inline ? 0 : TACHO_NAME_INLINES) |
                                        (job.options.signatures ? TACHO_NAME_SIGNATURES : 0));
  if (job.options.after == TACHO_AFTER_NOTHING)
    job.debuginfod = tacho_debuginfod_new (job.options.asks_about_all);
  job.lacks_dwarf =
      job.options.notes != NULL && tacho_notes_find (job.options.notes, DWARF_NOTE) != NULL;

  improve_all (&job);
  if (job.options.after == TACHO_AFTER_DAEMON ||
      (job.options.after == TACHO_AFTER_ROOT && job.result.improved > 0))
    job.result.improved += tacho_add_source_sums (dict);
  if (job.options.result != NULL)
    *job.options.result = job.result;
  ok = tacho_name_asker_check (job.asker, error);

  g_clear_pointer (&job.scanned, g_hash_table_unref);
  tacho_debuginfod_free (job.debuginfod);
  tacho_name_asker_free (job.asker);
  return ok;
}
