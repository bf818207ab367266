/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "cli/input/input.h"

#include "base/error.h"
#include "base/io.h"
#include "base/new-file.h"
#include "base/units.h"
#include "capture/unit.h"
#include "cli/client/client.h"
#include "cli/input/filter-options.h"
#include "cli/input/import-progress.h"
#include "cli/input/redact.h"
#include "cli/input/resymbolize.h"
#include "cli/input/unit-choice.h"
#include "import/import.h"
#include "report/kind.h"
#include "report/wait-checks.h"
#include "report/warnings.h"

#include <signal.h>
#include <stdint.h>
#include <sys/stat.h>
#include <unistd.h>

typedef struct
{
  TachoFilterOptions filter;
  gboolean history;
  gboolean command_lines;
  gboolean shows_no_frames;
  gboolean shows_addresses;
  char *default_since;
  char *symfs;
  GStrv debug_dirs;
} Options;

struct TachoInput
{
  const TachoGlobals *globals;
  Options own_options;
  const Options *options;  /* its own, or its model's */
  const TachoInput *model; /* or NULL */
  TachoFilterSpec spec;
  TachoDict *dict;
  TachoMerge *merge;
  TachoFilter *filter;
  GPtrArray *paths;  /* of the files given, by reader */
  GHashTable *files; /* their devices and inodes */
  gboolean is_history;
  gint64 margins_ns[2]; /* before and after the range */
};

/* GLib would abort where it gets no memory, as happens under `ulimit -v`. */
static void
handle_log (const char *domain, GLogLevelFlags level, const char *message, gpointer data)
{
  static const char text[] = "tacho: out of memory; " TACHO_READ_LESS "\n";

  if ((level & G_LOG_LEVEL_ERROR) && strstr (message, "failed to allocate") != NULL)
    {
      tacho_write_all (STDERR_FILENO, text, sizeof text - 1);
      _exit (TACHO_EXIT_FAILURE);
    }
  g_log_default_handler (domain, level, message, data);
}

static TachoInput *
allocate (const TachoGlobals *globals, const Options *options)
{
  TachoInput *self = g_new0 (TachoInput, 1);

  self->globals = globals;
  self->options = options != NULL ? options : &self->own_options;
  self->spec = TACHO_FILTER_SPEC_INIT;
  self->dict = tacho_dict_new ();
  self->merge = tacho_merge_new (self->dict);
  self->files = g_hash_table_new_full (g_str_hash, g_str_equal, g_free, NULL);
  self->paths = g_ptr_array_new_with_free_func (g_free);
  return self;
}

TachoInput *
tacho_input_new (const TachoGlobals *globals, GOptionContext *context)
{
  TachoInput *self = allocate (globals, NULL);
  Options *options = &self->own_options;
  const GOptionEntry entries[] = {
    { "history", 0, 0, G_OPTION_ARG_NONE, &options->history, "Read the daemon's history", NULL },
    { "symfs", 0, 0, G_OPTION_ARG_FILENAME, &options->symfs,
      "Find the programs of a perf.data below DIR", "DIR" },
    { "debug-dir", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &options->debug_dirs,
      "Look for debug files in DIR too", "DIR" },
    G_OPTION_ENTRY_NULL,
  };

  tacho_filter_options_add (&options->filter, context);
  tacho_cli_add_options (context, entries);
  signal (SIGPIPE, SIG_IGN);
  g_log_set_default_handler (handle_log, NULL);
  /* Every input keeps a descriptor, and a copy of a history has thousands of files. */
  tacho_raise_fd_limit ();
  return self;
}

void
tacho_input_free (TachoInput *self)
{
  g_clear_pointer (&self->filter, tacho_filter_free);
  g_ptr_array_unref (self->paths);
  g_hash_table_unref (self->files);
  tacho_merge_free (self->merge);
  tacho_dict_unref (self->dict);
  tacho_filter_spec_clear (&self->spec);
  tacho_filter_options_clear (&self->own_options.filter);
  g_free (self->own_options.default_since);
  g_free (self->own_options.symfs);
  g_strfreev (self->own_options.debug_dirs);
  g_free (self);
}

void
tacho_input_add_redaction (TachoInput *self, GOptionContext *context)
{
  const GOptionEntry entries[] = {
    { "command-lines", 0, 0, G_OPTION_ARG_NONE, &self->own_options.command_lines,
      "Include arguments, not only programs' names", NULL },
    G_OPTION_ENTRY_NULL,
  };

  tacho_cli_add_options (context, entries);
}

void
tacho_input_use_history (TachoInput *self, const char *since)
{
  self->own_options.history = TRUE;
  g_free (self->own_options.default_since);
  self->own_options.default_since = g_strdup (since);
}

void
tacho_input_skip_names (TachoInput *self)
{
  self->own_options.shows_no_frames = TRUE;
}

void
tacho_input_keep_addresses (TachoInput *self)
{
  self->own_options.shows_addresses = TRUE;
}

void
tacho_input_add_margins (TachoInput *self, gint64 before_ns, gint64 after_ns)
{
  self->margins_ns[0] = before_ns;
  self->margins_ns[1] = after_ns;
}

static TachoSpan
find_range_read (const TachoInput *self)
{
  return (TachoSpan){
    MAX (self->spec.range.first_ns, G_MININT64 + self->margins_ns[0]) - self->margins_ns[0],
    MIN (self->spec.range.last_ns, G_MAXINT64 - self->margins_ns[1]) + self->margins_ns[1],
  };
}

static char *
dup_command (const TachoInput *self, const char *verb, const TachoFilterOptions *filter)
{
  g_autofree char *filters = tacho_filter_options_to_text (filter);

  return g_strconcat ("tacho ", self->globals->session_bus ? "--session " : "", verb, filters,
                      NULL);
}

char *
tacho_input_dup_command (const TachoInput *self, const char *verb)
{
  return dup_command (self, verb, &self->options->filter);
}

char *
tacho_input_dup_command_for (const TachoInput *self, const char *verb, TachoGrouping grouping,
                             const char *name, const char *host)
{
  TachoFilterOptions filter = self->options->filter;
  char *names[] = { (char *) name, NULL }, *hosts[] = { (char *) host, NULL };
  char *no_unit[] = { (char *) TACHO_NO_UNIT, NULL };

  *(grouping == TACHO_BY_UNIT   ? &filter.units
    : grouping == TACHO_BY_COMM ? &filter.comms
                                : &filter.containers) = names;
  filter.units = grouping == TACHO_BY_COMM ? no_unit : filter.units;
  filter.hosts = host != NULL ? hosts : filter.hosts;
  return dup_command (self, verb, &filter);
}

const TachoFilterOptions *
tacho_input_get_filter_options (const TachoInput *self)
{
  return &self->options->filter;
}

gboolean
tacho_input_keeps_commands (const TachoInput *self)
{
  return self->options->command_lines;
}

gboolean
tacho_input_has_times (const TachoInput *self)
{
  return self->options->filter.since != NULL || self->options->filter.until != NULL;
}

/* The samples are good without it, so a failure is only mentioned. */
static void
improve_names (TachoInput *self)
{
  const GPtrArray *readers = tacho_merge_get_readers (self->merge);
  const TachoResymbolizeOptions options = {
    .debug_dirs = (const char *const *) self->options->debug_dirs,
    .no_inline = self->spec.hide_inlined,
  };
  g_autoptr (GError) error = NULL;

  tacho_merge_seek (self->merge, find_range_read (self));
  for (guint i = 0; i < readers->len; i++)
    tacho_reader_load_locations (readers->pdata[i]);
  tacho_merge_seek (self->merge, self->spec.range);
  if (!tacho_resymbolize (self->dict, &options, &error))
    tacho_cli_say ("cannot add inlined frames and lines: %s", error->message);
}

static void
omit_addresses (TachoInput *self)
{
  const GPtrArray *readers = tacho_merge_get_readers (self->merge);

  for (guint i = 0; i < readers->len; i++)
    tacho_reader_omit_addresses (readers->pdata[i]);
}

static gboolean
open_history (TachoInput *self, GError **error)
{
  const GArray *pids = self->spec.pids;
  const TachoHistoryQuery query = {
    .range = find_range_read (self),
    .pids = pids != NULL ? &g_array_index (pids, gint32, 0) : NULL,
    .n_pids = pids != NULL ? pids->len : 0,
    .units = (const char *const *) self->spec.units,
  };
  g_autoptr (TachoClient) client = tacho_client_new (self->globals->session_bus, error);

  if (client == NULL && !self->options->history)
    g_prefix_error (error, "a time range with no file reads the history: ");
  return client != NULL && tacho_client_open_history (client, &query, self->merge, error);
}

/* Returns whether that file was given before, under any name. */
static gboolean
note_file (TachoInput *self, const char *path)
{
  struct stat status;

  return stat (path, &status) == 0 &&
         !g_hash_table_add (self->files, g_strdup_printf ("%ju %ju", (uintmax_t) status.st_dev,
                                                          (uintmax_t) status.st_ino));
}

TachoImportOptions
tacho_input_get_import_options (const TachoInput *self)
{
  return (TachoImportOptions){
    .symfs = self->options->symfs,
    .debug_dirs = (const char *const *) self->options->debug_dirs,
    .no_inline = self->spec.hide_inlined,
    .progress = tacho_cli_import_progress,
  };
}

static gboolean
open_file (TachoInput *self, const char *path, GError **error)
{
  TachoImportOptions options = tacho_input_get_import_options (self);
  TachoReader *reader;

  if (note_file (self, path))
    return TRUE;
  g_ptr_array_add (self->paths, g_strdup (path));
  reader = tacho_import_open (path, &options, self->dict, error);
  if (reader != NULL)
    tacho_merge_add (self->merge, reader);
  return reader != NULL;
}

static gboolean
open_default_file (TachoInput *self, GError **error)
{
  if (g_file_test (TACHO_DEFAULT_CAPTURE, G_FILE_TEST_EXISTS))
    return open_file (self, TACHO_DEFAULT_CAPTURE, error);
  return tacho_fail (error, TACHO_ERROR_NOT_FOUND,
                     "there is no " TACHO_DEFAULT_CAPTURE " here; make one with 'tacho record', "
                     "name a file%s, or read the daemon's history with --history",
                     g_file_test ("perf.data", G_FILE_TEST_EXISTS) ? " such as perf.data" : "");
}

static TachoSpan
find_extent (TachoMerge *merge)
{
  g_autoptr (GArray) spans = NULL;

  tacho_merge_seek (merge, TACHO_ALL_TIME);
  spans = tacho_merge_dup_spans (merge);
  if (spans->len == 0)
    return (TachoSpan){ 0, 0 };
  return (TachoSpan){ g_array_index (spans, TachoSpan, 0).first_ns,
                      g_array_index (spans, TachoSpan, spans->len - 1).last_ns };
}

static gboolean
open_range (TachoInput *self, char **operands, const char *since, const char *until, GError **error)
{
  gboolean from_input = tacho_is_input_time (since) || tacho_is_input_time (until);
  gboolean history = self->options->history;
  TachoSpan *range = &self->spec.range;

  /* GLib leaves the separator in when a name after it starts with a dash. */
  if (g_strcmp0 (operands[0], "--") == 0)
    operands++;
  if (history && operands[0] != NULL)
    return tacho_fail (error, TACHO_ERROR_USAGE, "give either '%s' or the history, not both",
                       operands[0]);
  if (history && from_input)
    return tacho_fail (
        error, TACHO_ERROR_USAGE,
        "'start' and 'end' count within a file; for the history, write a time like -5min or 03:10");
  history |= operands[0] == NULL && !from_input && (since != NULL || until != NULL);
  self->is_history = history;

  /* What is mistyped is refused before a long import. */
  if (!tacho_filter_options_read (&self->options->filter, &self->spec, error) ||
      (self->filter = tacho_filter_new (&self->spec, self->dict, error)) == NULL ||
      (!from_input && !tacho_parse_range (since, until, *range, range, error)))
    return FALSE;

  if (history)
    tacho_choose_local_units (&self->spec);
  for (char **path = operands; *path != NULL; path++)
    if (!open_file (self, *path, error))
      return FALSE;
  if (operands[0] == NULL && !(history ? open_history : open_default_file) (self, error))
    return FALSE;
  if (from_input && !tacho_parse_range (since, until, find_extent (self->merge), range, error))
    return FALSE;

  if (!tacho_require_waits_for (self->merge, &self->spec, error))
    return FALSE;

  tacho_merge_seek (self->merge, *range);
  if (self->options->shows_no_frames && self->spec.focus == NULL && self->spec.ignore == NULL)
    return tacho_choose_units (&self->spec, self->merge, error);
  if (self->options->debug_dirs != NULL || (history && !self->spec.hide_inlined))
    improve_names (self);
  else if (!self->options->shows_addresses)
    omit_addresses (self);
  return tacho_choose_units (&self->spec, self->merge, error);
}

gboolean
tacho_input_open (TachoInput *self, char **operands, GError **error)
{
  const TachoFilterOptions *filter = &self->options->filter;
  const char *since = tacho_input_has_times (self) ? filter->since : self->options->default_since;

  return open_range (self, operands, since, filter->until, error);
}

TachoInput *
tacho_input_open_like (const TachoInput *model, char **operands, const char *since,
                       const char *until, GError **error)
{
  g_autoptr (TachoInput) self = allocate (model->globals, model->options);

  self->model = model;
  if (since != NULL || until != NULL ? !open_range (self, operands, since, until, error)
                                     : !tacho_input_open (self, operands, error))
    return NULL;
  tacho_merge_set_decimals (model->merge, tacho_merge_get_decimals (self->merge));
  return g_steal_pointer (&self);
}

static char *
spell_time (gint64 time_ns)
{
  return g_strdup_printf ("@%" G_GINT64_FORMAT "ns", MAX (time_ns, 0));
}

TachoInput *
tacho_input_open_range (const TachoInput *model, char **operands, TachoSpan range, GError **error)
{
  g_autofree char *since = spell_time (range.first_ns);
  g_autofree char *until = spell_time (range.last_ns);

  return tacho_input_open_like (model, operands, since, until, error);
}

TachoInput *
tacho_input_fetch_history (const TachoInput *model, TachoSpan range, GError **error)
{
  g_autoptr (TachoInput) self = allocate (model->globals, model->options);

  if (!tacho_filter_options_read (&self->options->filter, &self->spec, error))
    return NULL;
  self->spec.range = range;
  tacho_choose_local_units (&self->spec);
  return open_history (self, error) ? g_steal_pointer (&self) : NULL;
}

gboolean
tacho_input_is_history (const TachoInput *self)
{
  return self->is_history;
}

const char *
tacho_input_get_path (const TachoInput *self, guint reader)
{
  return self->paths->pdata[reader];
}

TachoMerge *
tacho_input_get_merge (const TachoInput *self)
{
  return self->merge;
}

TachoFilter *
tacho_input_get_filter (const TachoInput *self)
{
  return self->filter;
}

gboolean
tacho_input_default_time (TachoInput *self, TachoTime time)
{
  if (self->options->filter.time == NULL)
    self->spec.time = time;
  return self->options->filter.time == NULL;
}

/* Fails if the input has samples, but none of the kind asked for. */
static gboolean
check_event (TachoInput *self, GError **error)
{
  const TachoFilterSpec spec = { .range = self->spec.range };
  g_autoptr (TachoFilter) filter = tacho_filter_new (&spec, self->dict, NULL);
  g_autoptr (TachoProfile) all = tacho_profile_new (self->merge, filter, 0, 0, error);
  g_autoptr (GString) names = g_string_new (NULL);

  if (all == NULL)
    return FALSE;
  for (guint i = 0; i < all->kinds->len; i++)
    {
      const char *name = g_array_index (all->kinds, TachoKind, i).name;

      if (tacho_kind_matches (name, self->spec.event))
        return TRUE;
      g_string_append_printf (names, "%s%s", i > 0 ? ", " : "", name);
    }
  return all->kinds->len == 0 ||
         tacho_fail (error, TACHO_ERROR_NOT_FOUND, "there are no samples of '%s'; the input has %s",
                     self->spec.event, names->str);
}

TachoProfile *
tacho_input_aggregate_full (TachoInput *self, guint32 max_bins, TachoProfileFlags flags,
                            GError **error)
{
  g_autoptr (TachoProfile) profile = NULL;

  /* Inputs that are compared need their weights in one unit. */
  if (self->model != NULL)
    tacho_merge_set_decimals (self->merge, tacho_merge_get_decimals (self->model->merge));
  profile = tacho_profile_new (self->merge, self->filter, max_bins, flags, error);
  if (profile == NULL)
    return NULL;
  if (profile->n_rows == 0 && self->spec.event != NULL && !check_event (self, error))
    return NULL;
  return g_steal_pointer (&profile);
}

TachoProfile *
tacho_input_aggregate (TachoInput *self, guint32 max_bins, GError **error)
{
  return tacho_input_aggregate_full (self, max_bins, 0, error);
}

TachoProfile *
tacho_input_aggregate_public (TachoInput *self, guint32 max_bins, TachoProfileFlags flags,
                              GError **error)
{
  return tacho_input_aggregate_full (
      self, max_bins, flags | (self->options->command_lines ? 0 : TACHO_PROFILE_NO_COMMANDS),
      error);
}

gboolean
tacho_input_check_output (const TachoInput *self, const char *path, GError **error)
{
  for (guint i = 0; path != NULL && i < self->paths->len; i++)
    if (!tacho_new_file_check_input (path, self->paths->pdata[i], error))
      return FALSE;
  return TRUE;
}

void
tacho_input_warn (const TachoProfile *profile)
{
  g_autoptr (GPtrArray) warnings = tacho_warnings_collect (profile);

  tacho_input_say_warnings (warnings);
}

void
tacho_input_say_warnings (const GPtrArray *warnings)
{
  for (guint i = 0; i < warnings->len; i++)
    {
      const TachoNote *warning = warnings->pdata[i];

      /* Those are about shares, which these results do not state. */
      if (!g_str_equal (warning->key, "few-samples") && !g_str_equal (warning->key, "waiting"))
        tacho_cli_say ("warning: %s", warning->text);
    }
}

GPtrArray *
tacho_input_redact (TachoInput *self, TachoProfile *profile)
{
  GPtrArray *warnings = tacho_warnings_collect (profile);
  TachoSpan all = find_extent (self->merge), range = self->spec.range;
  g_autofree char *filters = tacho_filter_options_to_public_text (&self->options->filter);
  g_autoptr (GString) text = g_string_new (filters);

  tacho_profile_rewind (profile);
  /* The history has no whole that a time range would be a part of. */
  if (!self->is_history && range.first_ns > all.first_ns)
    g_string_append (text, " --since");
  if (!self->is_history && range.last_ns <= all.last_ns)
    g_string_append (text, " --until");
  tacho_redact (profile, text->len > 0 ? text->str + 1 : NULL, self->options->command_lines);
  return warnings;
}
