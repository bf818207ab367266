/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The source lines of a page: a number for each, and the text around them. */
#pragma once

#include "report/formats/flame.h"
#include "report/output/json.h"

typedef struct TachoHtmlSource TachoHtmlSource;

/* Both are borrowed. For @dirs see tacho_source_load. */
TachoHtmlSource *tacho_html_source_new (const TachoFlame *flame, const char *const *dirs);
void tacho_html_source_free (TachoHtmlSource *self);

/* Numbers the lines from 1 on, as they are met. Its data is a TachoHtmlSource. */
TachoFrameLabel tacho_html_source_label;

/* Lists the lines that were met. @numbers gives each function of the flame its number in the page.
 */
void tacho_html_source_add (TachoHtmlSource *self, TachoJson *json, const guint32 *numbers);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (TachoHtmlSource, tacho_html_source_free)
