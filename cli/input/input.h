/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What every reading verb shares: operands and filter options become a merge and a filter. */
#pragma once

#include "cli/cli.h"
#include "cli/input/filter-options.h"
#include "import/import.h"
#include "report/groups.h"
#include "report/output/output.h"

typedef struct TachoInput TachoInput;

/* Adds the input and filter options to @context. From here on a closed pipe is an error to
 * handle and not a signal. */
TachoInput *tacho_input_new (const TachoGlobals *globals, GOptionContext *context);
void tacho_input_free (TachoInput *self);

/* For a verb whose result is handed on: adds the option --command-lines. */
void tacho_input_add_redaction (TachoInput *self, GOptionContext *context);

/* Reads the history even though no option asks for it, by default from @since (may be NULL). */
void tacho_input_use_history (TachoInput *self, const char *since);

/* For a verb that shows no frames: spares it the search for inlined frames and lines. */
void tacho_input_skip_names (TachoInput *self);

/* For a verb that shows addresses or passes them on. Without them fewer stacks differ. */
void tacho_input_keep_addresses (TachoInput *self);

/* For a verb that also reads so much before and after its range. */
void tacho_input_add_margins (TachoInput *self, gint64 before_ns, gint64 after_ns);

/* The command that runs @verb with the same bus and filters, except for the times. */
char *tacho_input_dup_command (const TachoInput *self, const char *verb);

/* The same for only the unit, container or program of that name, and unless that is NULL on @host.
 */
char *tacho_input_dup_command_for (const TachoInput *self, const char *verb, TachoGrouping grouping,
                                   const char *name, const char *host);

/* Where its options say that the recorded programs' files are. */
TachoImportOptions tacho_input_get_import_options (const TachoInput *self);

/* As they were typed, and whether --command-lines was. */
const TachoFilterOptions *tacho_input_get_filter_options (const TachoInput *self);
gboolean tacho_input_keeps_commands (const TachoInput *self);

/* Whether --since or --until was given. */
gboolean tacho_input_has_times (const TachoInput *self);

/* After tacho_cli_parse, opens @operands, which end with NULL. With none it opens the history if
 * the options say so, and else the default capture. */
gboolean tacho_input_open (TachoInput *self, char **operands, GError **error);

/* Opens one more input with the same options, but with these times unless both are NULL.
 * @model must outlive it. */
TachoInput *tacho_input_open_like (const TachoInput *model, char **operands, const char *since,
                                   const char *until, GError **error);

/* The same with @range for its times. */
TachoInput *tacho_input_open_range (const TachoInput *model, char **operands, TachoSpan range,
                                    GError **error);

/* Another range of the history that @model reads, for its load alone. @model must outlive it. */
TachoInput *tacho_input_fetch_history (const TachoInput *model, TachoSpan range, GError **error);

/* Of an open input. */
gboolean tacho_input_is_history (const TachoInput *self);
const char *tacho_input_get_path (const TachoInput *self, guint reader);

/* Of an open input. The merge has been sought to the filter's range. */
TachoMerge *tacho_input_get_merge (const TachoInput *self);
TachoFilter *tacho_input_get_filter (const TachoInput *self);

/* For the next aggregation of an open input, unless --time was given. Returns whether it was not.
 */
gboolean tacho_input_default_time (TachoInput *self, TachoTime time);

/* Aggregates an open input, which must outlive the profile. See tacho_profile_new. */
TachoProfile *tacho_input_aggregate (TachoInput *self, guint32 max_bins, GError **error);
TachoProfile *tacho_input_aggregate_full (TachoInput *self, guint32 max_bins,
                                          TachoProfileFlags flags, GError **error);

/* For what is handed on: its tasks have no command lines, unless --command-lines was given. */
TachoProfile *tacho_input_aggregate_public (TachoInput *self, guint32 max_bins,
                                            TachoProfileFlags flags, GError **error);

/* Fails if @path, which may be NULL, is one of the inputs. */
gboolean tacho_input_check_output (const TachoInput *self, const char *path, GError **error);

/* Before @profile is written in a format, removes from the inputs what must not be handed on: see
 * tacho_redact. Returns the warnings as they were, which are for the user herself. */
GPtrArray *tacho_input_redact (TachoInput *self, TachoProfile *profile);

/* Prints the warnings on stderr, for verbs whose results have no place for them. */
void tacho_input_warn (const TachoProfile *profile);
void tacho_input_say_warnings (const GPtrArray *warnings);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (TachoInput, tacho_input_free)
