/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What to do about a truncated stack or a missing name. That depends on who recorded it. */
#pragma once

#include "report/profile.h"

TachoReason tacho_remedy_for_end (const TachoProfile *profile, TachoEnd end);
TachoReason tacho_remedy_for_unknown (const TachoProfile *profile, TachoUnknown unknown);
