/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Finds fields of kernel structs in the kernel's BTF, in one pass that ends at the last of them.
 * libbpf would copy and index all of its megabytes, and search them once for each struct. */
#pragma once

#include <glib.h>

enum
{
  TACHO_BTF_OPTIONAL =
      1 << 0, /* its offset stays unless the search for the others comes across it */
  TACHO_BTF_IN_BITS = 1 << 1,
};

typedef struct
{
  const char *type;
  const char *name;
  guint32 *offset; /* gets the result, in bytes */
  guint flags;
} TachoBtfField;

gboolean tacho_btf_find_offsets (const char *path, const TachoBtfField *fields, guint n_fields,
                                 GError **error);
