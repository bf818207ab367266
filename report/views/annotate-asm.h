/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The instructions of a function among its source lines, for annotate.c. */
#pragma once

#include "report/instructions.h"
#include "report/output/json.h"
#include "report/output/terminal-text.h"

/* A row with the shares that are not zero. One without amounts, whose pointers are NULL, is dim. */
void tacho_annotation_append_row (GString *out, const TachoLayout *layout,
                                  const TachoProfile *profile, const TachoAmount *self,
                                  const TachoAmount *total, const char *raw);

/* @sources leads from the path of a source file to its TachoSource. */
void tacho_annotation_append_instructions (GString *out, const TachoLayout *layout,
                                           const TachoProfile *profile,
                                           const TachoCodeListing *listing, GHashTable *sources);

/* An object for each instruction. */
void tacho_annotation_add_instructions (TachoJson *json, const TachoProfile *profile,
                                        const TachoCodeListing *listing);
