/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Names addresses in the kernel that a perf.data was recorded on: from the running kernel if it is
 * that one, from a copy of its kallsyms that perf made, or else by module alone. */
#pragma once

#include "import/perf-places.h"

#define TACHO_PERF_MAX_KERNEL_PARTS 65536 /* modules and BPF programs; more stay unnamed */

typedef enum
{
  TACHO_PERF_KERNEL_UNUSED, /* nothing was looked up */
  TACHO_PERF_KERNEL_VERIFIED,
  TACHO_PERF_KERNEL_UNVERIFIED, /* no build ID, but the same host, release and address */
  TACHO_PERF_KERNEL_MISSING,
} TachoPerfKernelState;

typedef struct TachoPerfKernel TachoPerfKernel;

/* Borrows @places, and @folder_fd: that of a perf.data that is a folder, or -1. */
TachoPerfKernel *tacho_perf_kernel_new (const TachoPerfPlaces *places, int folder_fd);
void tacho_perf_kernel_free (TachoPerfKernel *self);

/* Takes in a mapping of the kernel or a module, or a TACHO_RECORD_KSYMBOL. */
void tacho_perf_kernel_update (TachoPerfKernel *self, const TachoRecord *record);

/* As name_kernel of TachoPast. */
TachoUnknown tacho_perf_kernel_lookup (TachoPerfKernel *self, guint64 runtime_addr,
                                       const char **function, const char **module);

TachoPerfKernelState tacho_perf_kernel_get_state (const TachoPerfKernel *self);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (TachoPerfKernel, tacho_perf_kernel_free)
