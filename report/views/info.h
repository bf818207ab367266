/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What was recorded, and how well. These take a profile with TACHO_PROFILE_ALL_KINDS. */
#pragma once

#include "report/output/terminal-text.h"
#include "report/profile.h"

void tacho_append_info_text (GString *out, const TachoLayout *layout, const TachoProfile *profile);
void tacho_append_info_json (GString *out, const TachoProfile *profile);
