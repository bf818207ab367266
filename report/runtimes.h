/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Knows how to make each language runtime name the code that it generates. */
#pragma once

#include "report/profile.h"

/* Adds a note for each known runtime that has generated code with no name in many of its stacks.
 * Returns whether there was one. */
gboolean tacho_runtimes_advise (const TachoProfile *profile, GPtrArray *notes);
