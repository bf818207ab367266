/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Names addresses in the running kernel, its modules and its BPF programs. One thread at a time. */
#pragma once

#include "collector/record.h"

typedef struct TachoKernelNames TachoKernelNames;

/* Loads nothing until the first lookup. */
TachoKernelNames *tacho_kernel_names_new (void);

/* For another kernel, from a copy of its /proc/kallsyms. Touches nothing of the running one. */
TachoKernelNames *tacho_kernel_names_new_from_file (const char *kallsyms_path);

void tacho_kernel_names_free (TachoKernelNames *self);

/* Takes in a TACHO_RECORD_KSYMBOL. */
void tacho_kernel_names_update (TachoKernelNames *self, const TachoRecord *record);

/* On TACHO_UNKNOWN_NONE, sets strings that are borrowed until the next call.
 * @module is "kernel", "bpf" or a module's name. */
TachoUnknown tacho_kernel_names_lookup (TachoKernelNames *self, guint64 runtime_addr,
                                        const char **function, const char **module);

/* The address of a text symbol such as "_stext", or 0. */
guint64 tacho_kernel_names_find (TachoKernelNames *self, const char *name);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (TachoKernelNames, tacho_kernel_names_free)
