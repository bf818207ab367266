/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What was recorded, and how well. These take a profile from tacho_profile_new_of_all_kinds. */
#pragma once

#include "report/layout.h"

void tacho_append_info_text (GString *out, const TachoLayout *layout, const TachoProfile *profile);
void tacho_append_info_json (GString *out, const TachoProfile *profile);
