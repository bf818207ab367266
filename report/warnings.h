/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Says when a result may mislead, and what to do about it. */
#pragma once

#include "report/profile.h"

/* Of TachoNote, gravest first: losses, truncation, unknown frames, gaps, the inputs' own notes and
 * so on. The texts are raw: show them through base/text.h. */
GPtrArray *tacho_warnings_collect (const TachoProfile *profile);
