/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The HTML page of a profile. */
#pragma once

#include "report/changes/changes.h"
#include "report/output/output.h"

typedef struct
{
  gboolean has_source;            /* it holds the functions' source lines */
  const char *const *source_dirs; /* see tacho_source_load */
  const TachoChanges *changes;    /* or NULL */
  gboolean lacks_changes;         /* the search for them failed */
} TachoPageOptions;

/* @profile should have bins, and TACHO_PROFILE_RECORDED. */
void tacho_write_page (TachoProfile *profile, const TachoPageOptions *options, TachoOutput *out);
