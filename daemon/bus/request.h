/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Turns the options of Profile and StartRecording into a running job: reads them, holds them to
 * the limits, and decides whether the caller may have that. */
#pragma once

#include "daemon/bus/call.h"

/* With @for_profile the job is the call's alone: it has no object, and it ends with the caller. */
TachoJob *tacho_request_start (TachoCall *call, gboolean for_profile, GError **error);
