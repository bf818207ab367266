/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Who ended the waits of a page, so that it can answer as `report --wakers` does. */
#pragma once

#include "report/formats/html-trees.h"

typedef struct TachoHtmlWakes TachoHtmlWakes;

/* It reads the events again, and needs the rows of @flame before they are fitted. */
TachoHtmlWakes *tacho_html_wakes_new (TachoProfile *profile, const TachoFlame *flame);
void tacho_html_wakes_free (TachoHtmlWakes *self);

/* Appends the wakes of the stacks that were kept to @out, and describes the wakers. */
void tacho_html_wakes_add (const TachoHtmlWakes *self, const TachoHtmlStacks *stacks,
                           TachoJson *json, GString *out);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (TachoHtmlWakes, tacho_html_wakes_free)
