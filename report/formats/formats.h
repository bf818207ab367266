/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The formats that profiles and diffs are exported in, one file each.
 * The caller finishes the output, so a writer fails only for reasons of its own. */
#pragma once

#include "report/diff.h"
#include "report/output/output.h"

#define TACHO_GZIP_LEVEL 5 /* on stacks, higher levels take much longer and save little */

typedef gboolean TachoProfileWriter (TachoProfile *profile, TachoOutput *out, GError **error);
typedef gboolean TachoDiffWriter (const TachoDiff *diff, TachoOutput *out, GError **error);

typedef struct
{
  const char *name;
  const char *endings; /* of file names, with spaces between; the longest match wins */
  const char *summary;
  gboolean binary; /* not for a terminal */
  gboolean has_addresses;
  gboolean is_bare;            /* it holds stacks, and no title or warnings */
  TachoProfileWriter *write;   /* NULL for the page, which takes more: see html.h */
  TachoDiffWriter *write_diff; /* or NULL */
} TachoFormat;

/* The table ends with an entry that has no name. */
const TachoFormat *tacho_formats (void);

/* The names with commas between: of all formats, or of those that take a diff. */
char *tacho_formats_list (gboolean for_diff);

/* These return NULL if there is none. */
const TachoFormat *tacho_format_by_name (const char *name);
const TachoFormat *tacho_format_by_path (const char *path);

TachoProfileWriter tacho_write_folded;
TachoDiffWriter tacho_write_folded_diff;
TachoDiffWriter tacho_write_html_diff;
TachoProfileWriter tacho_write_svg;
TachoDiffWriter tacho_write_svg_diff;
TachoProfileWriter tacho_write_pprof;
TachoProfileWriter tacho_write_speedscope;
TachoProfileWriter tacho_write_firefox;
TachoProfileWriter tacho_write_syscap;
