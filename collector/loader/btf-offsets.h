/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Finds fields of kernel structs in the kernel's BTF, in one pass that ends at the last of them.
 * libbpf would copy and index all of its megabytes, and search them once for each struct. */
#pragma once

#include <glib.h>

typedef struct
{
  const char *type;
  const char *name;
  guint32 *offset;      /* gets the result, in bytes */
  gboolean is_optional; /* it stays as it is unless the search for the others comes across it */
} TachoBtfField;

gboolean tacho_btf_find_offsets (const char *path, const TachoBtfField *fields, guint n_fields,
                                 GError **error);
