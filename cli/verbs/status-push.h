/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The part of `tacho status` that is about `tacho push`. It is empty where that has never run. */
#pragma once

#include "report/output/json.h"

void tacho_status_append_push (GString *out, gboolean session_bus);

/* The member "push". */
void tacho_status_add_push_json (TachoJson *json, gboolean session_bus);
