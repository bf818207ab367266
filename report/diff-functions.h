/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Decides which functions of two profiles are the same. Mostly their names tell. But the labels of
 * namesakes depend on what else was sampled, and the addresses of unnamed code on the build. */
#pragma once

#include "report/tree.h"

/* For each side, by function id: the name under which it is compared. */
typedef struct
{
  const char **names[2];
} TachoDiffNames;

/* @moves is as from tacho_pair_files, or NULL if files do not count. New text goes into @texts. */
TachoDiffNames tacho_pair_functions (const TachoTree *before, const TachoTree *after,
                                     GHashTable *moves, GStringChunk *texts);
void tacho_diff_names_clear (TachoDiffNames *self);

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC (TachoDiffNames, tacho_diff_names_clear)
