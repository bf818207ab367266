/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Facts about the running kernel that decide how it can be sampled. */
#pragma once

#include <glib.h>

/* The inode of our pid namespace, or 0 if that is the machine's own. */
guint32 tacho_kernel_get_pid_namespace (void);

/* Whether bpf_probe_read_user can deadlock in an interrupt. Takes what `uname -r` and `-v` print.
 */
gboolean tacho_kernel_can_deadlock_in_bpf (const char *release, const char *version);

/* Lets the calling thread run ahead of the programs that it samples, where that is allowed.
 * Threads and workers that it starts inherit this. */
void tacho_kernel_raise_priority (void);

/* The number in the file @name of @folder, or @fallback. */
gint64 tacho_read_kernel_number (const char *folder, const char *name, gint64 fallback);

/* The number in /proc/sys/kernel/@name, or @fallback. */
gint64 tacho_read_kernel_setting (const char *name, gint64 fallback);

/* Whether the calling thread has one such as CAP_PERFMON in effect. */
gboolean tacho_has_capability (guint capability);
