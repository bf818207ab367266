/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Exports and pages are handed on. The formats write only the samples that pass the filter, and
 * this takes what else should not leave out of the descriptions and notes of the inputs. */
#pragma once

#include "report/profile.h"

/* Changes the readers of @profile in memory. Their target becomes the names of programs, or with
 * @command_lines the masked command line; without it, a capture that is written has no task's
 * either. @filter_text is NULL if the profile is all of its inputs. Otherwise they come to say that
 * they are a part, and to name nothing that was left out, so their target is never a command line.
 */
void tacho_redact (TachoProfile *profile, const char *filter_text, gboolean command_lines);
