/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "cli/input.h"

#include "base/error.h"
#include "cli/client.h"
#include "cli/filter-options.h"
#include "cli/names.h"
#include "cli/progress.h"
#include "import/import.h"
#include "report/kind.h"
#include "report/warnings.h"

#include <signal.h>
#include <sys/stat.h>

typedef struct
{
  TachoFilterOptions filter;
  gboolean history;
  gboolean shows_no_frames;
  gboolean shows_no_addresses;
  char *default_since;
  char *symfs;
  GStrv debug_dirs;
} Options;

struct TachoInput
{
  const TachoGlobals *globals;
  Options own_options;
  const Options *options; /* its own, or its model's */
  TachoFilterSpec spec;
  TachoDict *dict;
  TachoMerge *merge;
  TachoFilter *filter;
};

static TachoInput *
allocate (const TachoGlobals *globals, const Options *options)
{
  TachoInput *self = g_new0 (TachoInput, 1);

  self->globals = globals;
  self->options = options != NULL ? options : &self->own_options;
  self->spec = TACHO_FILTER_SPEC_INIT;
  self->dict = tacho_dict_new ();
  self->merge = tacho_merge_new (self->dict);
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
  g_option_context_add_main_entries (context, entries, NULL);
  signal (SIGPIPE, SIG_IGN);
  return self;
}

void
tacho_input_free (TachoInput *self)
{
  g_clear_pointer (&self->filter, tacho_filter_free);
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
tacho_input_skip_addresses (TachoInput *self)
{
  self->own_options.shows_no_addresses = TRUE;
}

char *
tacho_input_dup_command (const TachoInput *self, const char *verb)
{
  g_autofree char *filters = tacho_filter_options_to_text (&self->options->filter);

  return g_strconcat ("tacho ", self->globals->session_bus ? "--session " : "", verb, filters,
                      NULL);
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
  const TachoNamesOptions options = {
    .debug_dirs = (const char *const *) self->options->debug_dirs,
    .no_inline = self->spec.hide_inlined,
  };
  g_autoptr (GError) error = NULL;

  for (guint i = 0; i < readers->len; i++)
    tacho_reader_load_locations (readers->pdata[i]);
  if (!tacho_names_improve (self->dict, &options, &error))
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
    .range = self->spec.range,
    .pids = pids != NULL ? &g_array_index (pids, gint32, 0) : NULL,
    .n_pids = pids != NULL ? pids->len : 0,
    .units = (const char *const *) self->spec.units,
  };
  g_autoptr (TachoClient) client = tacho_client_new (self->globals->session_bus, error);

  if (client == NULL && !self->options->history)
    g_prefix_error (error, "a time range with no file reads the history: ");
  return client != NULL && tacho_client_open_history (client, &query, self->merge, error);
}

static gboolean
open_file (TachoInput *self, const char *path, GError **error)
{
  const TachoImportOptions options = {
    .symfs = self->options->symfs,
    .debug_dirs = (const char *const *) self->options->debug_dirs,
    .no_inline = self->spec.hide_inlined,
    .progress = tacho_cli_import_progress,
  };
  TachoReader *reader = tacho_import_open (path, &options, self->dict, error);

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

  /* What is mistyped is refused before a long import. */
  if (!tacho_filter_options_read (&self->options->filter, &self->spec, error) ||
      (self->filter = tacho_filter_new (&self->spec, self->dict, error)) == NULL ||
      (!from_input && !tacho_parse_range (since, until, *range, range, error)))
    return FALSE;

  for (char **path = operands; *path != NULL; path++)
    if (!open_file (self, *path, error))
      return FALSE;
  if (operands[0] == NULL && !(history ? open_history : open_default_file) (self, error))
    return FALSE;
  if (from_input && !tacho_parse_range (since, until, find_extent (self->merge), range, error))
    return FALSE;

  tacho_merge_seek (self->merge, *range);
  if (self->options->shows_no_frames && self->spec.focus == NULL && self->spec.ignore == NULL)
    return TRUE;
  if (self->options->debug_dirs != NULL || (history && !self->spec.hide_inlined))
    improve_names (self);
  else if (self->options->shows_no_addresses)
    omit_addresses (self);
  return TRUE;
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

  if (since != NULL || until != NULL ? !open_range (self, operands, since, until, error)
                                     : !tacho_input_open (self, operands, error))
    return NULL;
  return g_steal_pointer (&self);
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

/* Fails if the input has samples, but none of the kind asked for. */
static gboolean
check_event (TachoInput *self, GError **error)
{
  const TachoFilterSpec spec = { .range = self->spec.range };
  g_autoptr (TachoFilter) filter = tacho_filter_new (&spec, self->dict, NULL);
  g_autoptr (TachoProfile) all = tacho_profile_new (self->merge, filter, 0);
  g_autoptr (GString) names = g_string_new (NULL);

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
  g_autoptr (TachoProfile) profile =
      tacho_profile_new_full (self->merge, self->filter, max_bins, flags);

  if (profile->n_rows == 0 && self->spec.event != NULL && !check_event (self, error))
    return NULL;
  return g_steal_pointer (&profile);
}

TachoProfile *
tacho_input_aggregate (TachoInput *self, guint32 max_bins, GError **error)
{
  return tacho_input_aggregate_full (self, max_bins, 0, error);
}

gboolean
tacho_input_check_output (const TachoInput *self, const char *path, GError **error)
{
  const GPtrArray *readers = tacho_merge_get_readers (self->merge);
  struct stat output, input;

  if (path == NULL || stat (path, &output) != 0 || !S_ISREG (output.st_mode))
    return TRUE;
  for (guint i = 0; i < readers->len; i++)
    if (stat (tacho_reader_get_name (readers->pdata[i]), &input) == 0 &&
        input.st_dev == output.st_dev && input.st_ino == output.st_ino)
      return tacho_fail (error, TACHO_ERROR_USAGE,
                         "writing %s would destroy the input; choose another name", path);
  return TRUE;
}

TachoOutput *
tacho_input_open_output (const TachoInput *self, const char *path, GError **error)
{
  return tacho_input_check_output (self, path, error) ? tacho_output_open (path, error) : NULL;
}

void
tacho_input_warn (const TachoProfile *profile)
{
  g_autoptr (GPtrArray) warnings = tacho_warnings_collect (profile);

  for (guint i = 0; i < warnings->len; i++)
    {
      const TachoNote *warning = warnings->pdata[i];

      /* That one is about shares, which these results do not state. */
      if (!g_str_equal (warning->key, "few-samples"))
        tacho_cli_say ("warning: %s", warning->text);
    }
}
