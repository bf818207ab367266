/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The filter options of the reading verbs. */
#pragma once

#include "report/filter.h"

/* As typed. Each list option can be repeated, and numbers can be joined by commas. */
typedef struct
{
  char *since;
  char *until;
  GStrv pids;
  GStrv tids;
  GStrv cpus;
  GStrv comms;
  GStrv units;
  GStrv containers;
  GStrv hosts;
  GStrv commands;
  GStrv users;
  GStrv cgroups;
  GStrv pods;
  char *event;
  char *focus;
  char *ignore;
  char *frames;
  char *time;
  GStrv states;
  gboolean no_inline;
} TachoFilterOptions;

void tacho_filter_options_add (TachoFilterOptions *self, GOptionContext *context);
void tacho_filter_options_clear (TachoFilterOptions *self);

/* Adds only the options for names and states, for a verb whose --pid and --unit choose what to
 * sample.
 */
void tacho_filter_options_add_names (TachoFilterOptions *self, GOptionContext *context);

/* Fills in all of @spec but its range. */
gboolean tacho_filter_options_read (const TachoFilterOptions *self, TachoFilterSpec *spec,
                                    GError **error);

/* All but the times, for a shell: " --unit 'web'". */
char *tacho_filter_options_to_text (const TachoFilterOptions *self);

/* The same without the values that may name what was left out: " --unit 'web' --ignore". */
char *tacho_filter_options_to_public_text (const TachoFilterOptions *self);

/* Whether a time counts from an end of the input, as "start+2s" and "end-1min" do. */
gboolean tacho_is_input_time (const char *text);

/* Either text may be NULL. @extent is that of the input, for times that count from it. */
gboolean tacho_parse_range (const char *since, const char *until, TachoSpan extent,
                            TachoSpan *range, GError **error);

/* The value of --limit. NULL gives 0, and "0" gives TACHO_UNLIMITED. */
gboolean tacho_parse_limit (const char *text, int *limit, GError **error);
