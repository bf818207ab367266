/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "push/protocol.h"

#include "base/protobuf.h"
#include "report/formats/formats.h"

#include <libdeflate.h>

void
tacho_put_stack (GString *out, guint field, TachoCodeTables *tables,
                 const TachoPushProfile *profile, const TachoPushRow *row)
{
  gsize start = out->len;

  for (guint i = row->first; i < row->first + row->depth; i++)
    tacho_put_varint (out, tacho_code_tables_add_location (
                               tables, g_array_index (profile->locations, TachoId, i)));
  tacho_proto_enclose (out, field, start);
}

void
tacho_put_gzip (GString *out, const GString *plain)
{
  static struct libdeflate_compressor *compressor;
  gsize start = out->len, size;

  if (compressor == NULL && (compressor = libdeflate_alloc_compressor (TACHO_GZIP_LEVEL)) == NULL)
    g_error ("failed to allocate a compressor");
  g_string_set_size (out, start + libdeflate_gzip_compress_bound (compressor, plain->len));
  size = libdeflate_gzip_compress (compressor, plain->str, plain->len, out->str + start,
                                   out->len - start);
  g_string_truncate (out, start + size);
}
