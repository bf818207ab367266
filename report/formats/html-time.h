/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The page's axis of time: its steps, its clock, and what is missing along it. */
#pragma once

#include "report/changes/changes.h"
#include "report/formats/html-fit.h"
#include "report/output/json.h"

void tacho_html_add_time (TachoJson *json, const TachoHtmlFit *fit);
void tacho_html_add_findings (TachoJson *json, const TachoHtmlFit *fit,
                              const TachoChanges *changes);
