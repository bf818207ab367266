/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The daemon's log lines, for systemd's journal or a terminal. */
#pragma once

#include <glib.h>
#include <syslog.h>

/* Prints a line on stderr, with @priority (as in syslog) if that is the journal. */
void tacho_systemd_log (int priority, const char *format, ...) G_GNUC_PRINTF (2, 3);
