/* SPDX-License-Identifier: GPL-2.0-or-later */
/* `tacho symbolize`: writes a capture again, with better names. */
#include "base/error.h"
#include "base/io.h"
#include "capture/merge.h"
#include "cli/input/resymbolize.h"
#include "cli/verbs.h"
#include "report/output/file-kinds.h"

#include <errno.h>
#include <sys/stat.h>
#include <unistd.h>

/* @replaced is the status of the capture whose place it takes, or NULL. */
static gboolean
save (TachoMerge *merge, TachoNewFile *file, const struct stat *replaced, GError **error)
{
  int fd = tacho_new_file_get_fd (file);

  /* If the group cannot be kept, its rights must not pass to another. */
  if (replaced != NULL && fchown (fd, replaced->st_uid, replaced->st_gid) == 0)
    fchmod (fd, replaced->st_mode & 0666);
  if (!tacho_merge_save (merge, fd, NULL, NULL, error))
    return FALSE;
  if (replaced != NULL && fsync (fd) != 0)
    return tacho_fail_errno (error, errno, "cannot write %s", tacho_new_file_get_path (file));
  return tacho_new_file_commit (file, error);
}

gboolean
tacho_resymbolize_copy (const char *path, const char *output_path,
                        const TachoResymbolizeOptions *options, GError **error)
{
  g_autoptr (TachoDict) dict = tacho_dict_new ();
  g_autoptr (TachoMerge) merge = tacho_merge_new (dict);
  TachoReader *reader = tacho_reader_open (path, dict, error);
  TachoResymbolizeOptions own = options != NULL ? *options : (TachoResymbolizeOptions){ 0 };
  const TachoFileKind *kind = tacho_file_kind ("capture");
  g_autoptr (TachoNewFile) file = NULL;
  TachoResymbolizeResult result;
  struct stat status;
  gboolean in_place;
  guint n_notes;

  if (reader == NULL)
    return FALSE;
  tacho_merge_add (merge, reader);
  in_place = stat (path, &status) == 0 && tacho_is_same_file (path, output_path);
  if (!in_place && !tacho_new_file_check_input (output_path, path, error))
    return FALSE;
  if (in_place && !tacho_reader_is_complete (reader))
    return tacho_fail (error, TACHO_ERROR_FAILED,
                       "%s is cut short or still being recorded; write a copy with -o FILE", path);

  /* Downloads can take minutes, and no other tacho may take the name meanwhile. */
  file = in_place ? tacho_new_file_open_update (output_path, kind, error)
                  : tacho_new_file_open (output_path, kind, error);
  if (file == NULL)
    return FALSE;
  if (own.result == NULL)
    own.result = &result;
  own.notes = tacho_reader_get_notes (reader);
  n_notes = own.notes->len;
  tacho_reader_load_locations (reader);
  if (!tacho_resymbolize (dict, &own, error))
    return FALSE;
  if (in_place && own.result->improved == 0 && own.notes->len == n_notes)
    return TRUE;
  return save (merge, file, in_place ? &status : NULL, error);
}

gboolean
tacho_resymbolize_capture (const char *path, const TachoResymbolizeOptions *options, GError **error)
{
  return tacho_resymbolize_copy (path, path, options, error);
}

static gboolean
check_arguments (int argc, char **debug_dirs, const char *output, GError **error)
{
  if (argc > 2)
    return tacho_fail (error, TACHO_ERROR_USAGE, "give one capture; see '%s --help'",
                       g_get_prgname ());
  for (char **dir = debug_dirs; dir != NULL && *dir != NULL; dir++)
    if (!g_file_test (*dir, G_FILE_TEST_IS_DIR))
      return tacho_fail (error, TACHO_ERROR_NOT_FOUND,
                         "--debug-dir %s is not a folder; give the folder that holds the files",
                         *dir);
  if (g_strcmp0 (output, "-") == 0)
    return tacho_fail (error, TACHO_ERROR_USAGE, "-o needs the name of a file");
  return TRUE;
}

static void
print_result (const TachoResymbolizeResult *result, const char *path)
{
  tacho_cli_say ("improved the names of %u of %u addresses in %s", result->improved,
                 result->locations, path);
  if (result->missing_files > 0)
    tacho_cli_say ("found no file with the recorded build ID for %u of the programs and libraries",
                   result->missing_files);
  if (result->unnamed > 0)
    tacho_cli_say ("%u still without a name: install debug packages, give --debug-dir DIR or set "
                   "DEBUGINFOD_URLS; 'tacho info' lists the files",
                   result->unnamed);
}

int
tacho_verb_symbolize (const TachoGlobals *globals, int argc, char **argv)
{
  TachoResymbolizeResult result = { 0 };
  TachoResymbolizeOptions options = { .asks_about_all = TRUE, .result = &result };
  g_auto (GStrv) debug_dirs = NULL;
  g_autofree char *output = NULL;
  const GOptionEntry entries[] = {
    { "debug-dir", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &debug_dirs,
      "Look for programs and debug files below DIR too; may be repeated", "DIR" },
    { "signatures", 0, 0, G_OPTION_ARG_NONE, &options.signatures, "Keep C++ parameter lists",
      NULL },
    { "output", 'o', 0, G_OPTION_ARG_FILENAME, &output, "Write to FILE and leave CAPTURE as it is",
      "FILE" },
    G_OPTION_ENTRY_NULL,
  };
  g_autoptr (GOptionContext) context = tacho_cli_context_new (
      "[CAPTURE]",
      "Adds function names, inlined frames and source lines to a capture, from debug files with\n"
      "the recorded build IDs. Asks the servers in DEBUGINFOD_URLS for those that are not here.",
      "  tacho symbolize\n"
      "  tacho symbolize prod.tacho --debug-dir build/ -o named.tacho\n"
      "  DEBUGINFOD_URLS=https://debuginfod.debian.net tacho symbolize\n",
      entries);
  g_autoptr (GError) error = NULL;
  const char *path;

  if (!tacho_cli_parse (context, &argc, &argv, &error) ||
      !check_arguments (argc, debug_dirs, output, &error))
    return tacho_cli_fail (error);
  path = argc > 1 ? argv[1] : TACHO_DEFAULT_CAPTURE;
  options.debug_dirs = (const char *const *) debug_dirs;
  if (!tacho_resymbolize_copy (path, output != NULL ? output : path, &options, &error))
    return tacho_cli_fail (error);
  print_result (&result, output != NULL ? output : path);
  return 0;
}
