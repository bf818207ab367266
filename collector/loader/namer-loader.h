/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Asks the running kernel to name one address, through a BPF program. That takes microseconds,
 * where reading kallsyms takes tens of milliseconds, and the kernel knows where functions end. */
#pragma once

#include <glib.h>

typedef struct TachoBpfNamer TachoBpfNamer;

/* NULL where BPF is not available. */
TachoBpfNamer *tacho_bpf_namer_new (void);
void tacho_bpf_namer_free (TachoBpfNamer *self);

/* The strings are borrowed until the next call. */
gboolean tacho_bpf_namer_lookup (TachoBpfNamer *self, guint64 runtime_addr, const char **function,
                                 const char **module);
