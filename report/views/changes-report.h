/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The findings of `tacho changes`. @commands has the `tacho diff` for each of them. */
#pragma once

#include "report/changes/changes.h"
#include "report/output/terminal-text.h"

void tacho_append_changes_text (GString *out, const TachoLayout *layout,
                                const TachoChanges *changes, char *const *commands);
void tacho_append_changes_json (GString *out, const TachoChanges *changes, char *const *commands);
