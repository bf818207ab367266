/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Finds fields of kernel structs in the kernel's BTF. libbpf would read and index all of its
 * megabytes, where the structs that tacho needs stand near the start: this reads only that far. */
#pragma once

#include <glib.h>

typedef struct TachoKernelTypes TachoKernelTypes;

TachoKernelTypes *tacho_kernel_types_open (const char *path, GError **error);
void tacho_kernel_types_free (TachoKernelTypes *self);

/* In bytes. Looks inside members that have no name. */
gboolean tacho_kernel_types_get_offset (TachoKernelTypes *self, const char *type, const char *field,
                                        guint32 *offset, GError **error);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (TachoKernelTypes, tacho_kernel_types_free)
