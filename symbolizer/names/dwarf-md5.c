/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The layout is that of section 6.2.4 of the DWARF 5 standard. */
#include "symbolizer/names/dwarf-md5.h"

#include "capture/source-stamp.h"

#include <dwarf.h>

#define LENGTH_OF_64_BIT_FORMAT 0xffffffff

/* Every form takes at least one byte, so a table cannot claim more entries than it has bytes. */
static void
skip_value (TachoCursor *in, guint64 form, gsize offset_size)
{
  switch (form)
    {
    case DW_FORM_string:
      tacho_cursor_string (in);
      break;
    case DW_FORM_strp:
    case DW_FORM_line_strp:
    case DW_FORM_strp_sup:
      tacho_cursor_take (in, offset_size);
      break;
    case DW_FORM_udata:
      tacho_cursor_varint (in);
      break;
    case DW_FORM_block:
      tacho_cursor_take (in, tacho_cursor_varint (in));
      break;
    case DW_FORM_data1:
      tacho_cursor_take (in, 1);
      break;
    case DW_FORM_data2:
      tacho_cursor_take (in, 2);
      break;
    case DW_FORM_data4:
      tacho_cursor_take (in, 4);
      break;
    case DW_FORM_data8:
      tacho_cursor_take (in, 8);
      break;
    case DW_FORM_data16:
      tacho_cursor_take (in, 16);
      break;
    default:
      tacho_cursor_fail (in);
    }
}

/* Reads the list of folders or that of files, and replaces @md5s by the sums in it. */
static void
read_entries (TachoCursor *in, gsize offset_size, GPtrArray *md5s)
{
  guint n_fields = tacho_cursor_u8 (in);
  guint64 forms[G_MAXUINT8];
  guint md5_field = n_fields;

  for (guint i = 0; i < n_fields; i++)
    {
      guint64 content = tacho_cursor_varint (in);

      forms[i] = tacho_cursor_varint (in);
      if (content == DW_LNCT_MD5 && forms[i] == DW_FORM_data16)
        md5_field = i;
    }
  g_ptr_array_set_size (md5s, 0);
  for (guint64 left = tacho_cursor_varint (in); left > 0 && n_fields > 0 && !in->failed; left--)
    for (guint i = 0; i < n_fields; i++)
      {
        if (i == md5_field)
          g_ptr_array_add (md5s, (gpointer) in->at);
        skip_value (in, forms[i], offset_size);
      }
}

GPtrArray *
tacho_dwarf_list_md5s (TachoCursor section, guint64 offset)
{
  GPtrArray *md5s = g_ptr_array_new ();
  TachoCursor *in = &section;
  gsize offset_size = 4;

  tacho_cursor_take (in, offset);
  if (tacho_cursor_u32 (in) == LENGTH_OF_64_BIT_FORMAT)
    {
      offset_size = 8;
      tacho_cursor_u64 (in);
    }
  if (tacho_cursor_u16 (in) != 5)
    return md5s;

  /* Skips two sizes, the header's length, five settings of the line program, and the lengths of
   * its standard opcodes. */
  tacho_cursor_take (in, 2 + offset_size + 5);
  tacho_cursor_take (in, (guint8) (tacho_cursor_u8 (in) - 1));
  read_entries (in, offset_size, md5s);
  read_entries (in, offset_size, md5s);
  if (in->failed)
    g_ptr_array_set_size (md5s, 0);
  return md5s;
}
