/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What tachod and its clients agree on: the names on the bus, and how errors travel. */
#pragma once

#include "base/error.h"

#define TACHO_BUS_NAME "org.tacho.Profiler1"
#define TACHO_BUS_PATH "/org/tacho/Profiler1"
#define TACHO_BUS_RECORDINGS_PATH TACHO_BUS_PATH "/recordings"
#define TACHO_BUS_PROFILER "org.tacho.Profiler1"
#define TACHO_BUS_RECORDING "org.tacho.Recording1"
#define TACHO_BUS_PROPERTIES "org.freedesktop.DBus.Properties"

/* A refusal that an administrator's password would lift. */
#define TACHO_BUS_ERROR_PASSWORD "org.freedesktop.DBus.Error.InteractiveAuthorizationRequired"

/* The D-Bus name of an error of any domain. */
const char *tacho_bus_error_name (const GError *error);

/* The reverse. A name that is not ours gives TACHO_ERROR_FAILED. */
TachoError tacho_bus_error_code (const char *name);
