/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The daemon's objects on the bus. It learns who each caller is, and hands the call to a thread.
 * Owned by the main loop, which it never blocks. */
#pragma once

#include "daemon/history/history.h"
#include "daemon/jobs/jobs.h"

/* Calls in progress, for one user. */
#define TACHO_MAX_CALLS_PER_USER 32

typedef struct TachoService TachoService;

/* @history and @jobs must outlive the service. */
TachoService *tacho_service_new (GDBusConnection *connection, gboolean session_bus,
                                 TachoSettings *settings, TachoHistory *history, TachoJobs *jobs,
                                 GError **error);

/* It must not be busy. */
void tacho_service_free (TachoService *self);

/* For the calls to come. */
void tacho_service_set_settings (TachoService *self, TachoSettings *settings);

/* Whether any call is in progress. */
gboolean tacho_service_is_busy (const TachoService *self);

/* Treats every caller as gone, which ends the calls that wait for a password or a reader. */
void tacho_service_cancel_calls (TachoService *self);
