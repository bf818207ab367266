/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Finds which program or library of the earlier side of a diff is which of the later side, since
 * two builds rarely lie at one path. No two files of one side are ever taken for the same. */
#pragma once

#include "report/tree.h"

/* Each way of pairing tries those above it first. A file at the same path always comes first. */
typedef enum
{
  TACHO_PAIR_BY_NAME,      /* a file of that name in another folder, or another version of a .so */
  TACHO_PAIR_BY_FUNCTIONS, /* a file of any name that has mostly the same functions */
  TACHO_PAIR_ALL,          /* files do not count, as in folded text: only functions' names do */
} TachoPairing;

/* Returns a table from each path of @before whose file has moved to its path in @after.
 * The strings are borrowed from the profiles. */
GHashTable *tacho_pair_files (const TachoTree *before, const TachoTree *after,
                              TachoPairing pairing);
