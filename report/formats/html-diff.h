/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What the page of a diff needs to give the figures and verdicts of the text. */
#pragma once

#include "report/formats/html-fit.h"
#include "report/output/json.h"

/* @functions is what tacho_html_add_trees returned. */
void tacho_html_add_diff (TachoJson *json, const TachoHtmlFit *fit, const GArray *functions);
