/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Talks to whoever started the daemon: log lines, and systemd's notification protocol. */
#pragma once

#include <glib.h>
#include <syslog.h>

/* Takes systemd's variables out of the environment, so call it before there are threads. */
void tacho_systemd_init (void);

/* Prints a line on stderr, with @priority (as in syslog) if that is the journal. */
void tacho_systemd_log (int priority, const char *format, ...) G_GNUC_PRINTF (2, 3);

/* Sends a state such as "READY=1", if anyone listens. */
void tacho_systemd_notify (const char *state);

/* How long the daemon may stay silent, or 0 for ever. */
guint tacho_systemd_get_watchdog_ms (void);
