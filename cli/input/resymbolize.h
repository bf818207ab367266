/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Better names for what was recorded earlier, from the files and debug files at hand now.
 * A file is used only if its build ID is the recorded one, and no name is ever made worse. */
#pragma once

#include "capture/dict.h"

typedef struct
{
  guint locations; /* in files with a build ID */
  guint improved;
  guint unnamed;       /* still without a function name */
  guint missing_files; /* neither they nor their debug files were found */
} TachoResymbolizeResult;

/* Right after a recording, only what its worker could not reach is looked at, and no server asked.
 */
typedef enum
{
  TACHO_AFTER_NOTHING,
  TACHO_AFTER_ROOT,   /* other users' programs, and the sums of the sources found by them */
  TACHO_AFTER_DAEMON, /* all but the system's files, and the sums of all sources */
} TachoAfter;

/* Zeroes, or a NULL pointer, give the defaults. */
typedef struct
{
  const char *const *debug_dirs; /* searched before /usr/lib/debug; may be NULL */
  gboolean signatures;           /* keep C++ parameter lists */
  gboolean no_inline;            /* function names only */
  gboolean asks_about_all; /* debuginfod is told of private files too, not only the system's */
  TachoAfter after;
  GPtrArray *notes; /* the capture's, or NULL; its note about unread DWARF is brought up to date */
  TachoResymbolizeResult *result; /* filled in, unless NULL */
} TachoResymbolizeOptions;

/* Renames the locations of @dict. Fails only if no worker can be started. */
gboolean tacho_resymbolize (TachoDict *dict, const TachoResymbolizeOptions *options,
                            GError **error);

/* The same for the capture at @path, which is replaced in one step, and only if a name improved. */
gboolean tacho_resymbolize_capture (const char *path, const TachoResymbolizeOptions *options,
                                    GError **error);

/* The same, but always writes the result, to @output_path. */
gboolean tacho_resymbolize_copy (const char *path, const char *output_path,
                                 const TachoResymbolizeOptions *options, GError **error);
