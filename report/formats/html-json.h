/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Values of the page's description. */
#pragma once

#include "report/output/json.h"

/* @name may come from a profiled program. It is made printable, and cut if it is very long. */
void tacho_html_add_text (TachoJson *json, const char *key, const char *name);
void tacho_html_add_texts (TachoJson *json, const char *key, const GPtrArray *texts);

void tacho_html_add_pair (TachoJson *json, const char *key, double first, double second);
