/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A function's source with each line's share of the profile, as text and as JSON. */
#pragma once

#include "report/output/output.h"
#include "report/output/terminal-text.h"
#include "report/tree.h"

typedef struct
{
  const TachoTree *tree;
  const gboolean *chosen;         /* by function */
  const char *const *source_dirs; /* see tacho_source_load */
  const GPtrArray *listings;      /* of TachoCodeListing, to show instructions; or NULL */
} TachoAnnotation;

void tacho_write_annotation_text (const TachoAnnotation *annotation, const TachoLayout *layout,
                                  TachoOutput *out);
void tacho_write_annotation_json (const TachoAnnotation *annotation, TachoOutput *out);
