/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The verbs of `tacho`, one file each. argv[0] is the verb, and the result is the exit status. */
#pragma once

#include "cli/cli.h"

typedef int TachoVerbFunc (const TachoGlobals *globals, int argc, char **argv);
TachoVerbFunc tacho_verb_doctor;
TachoVerbFunc tacho_verb_dump;
TachoVerbFunc tacho_verb_export;
TachoVerbFunc tacho_verb_history;
TachoVerbFunc tacho_verb_import;
TachoVerbFunc tacho_verb_info;
TachoVerbFunc tacho_verb_push;
TachoVerbFunc tacho_verb_record;
TachoVerbFunc tacho_verb_report;
TachoVerbFunc tacho_verb_view;
TachoVerbFunc tacho_verb_status;
TachoVerbFunc tacho_verb_annotate;
TachoVerbFunc tacho_verb_changes;
TachoVerbFunc tacho_verb_diff;
TachoVerbFunc tacho_verb_symbolize;
TachoVerbFunc tacho_verb_top;
