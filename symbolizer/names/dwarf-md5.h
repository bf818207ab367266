/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The sums of source files in the header of a DWARF 5 line table. clang writes them and GCC does
 * not. libdw skips over them. Worker only. */
#pragma once

#include "base/cursor.h"

/* Reads the table at @offset in @section, which is .debug_line. Returns, by the number of a file,
 * a pointer to its TACHO_MD5_SIZE bytes in @section. The array is empty if there are no sums. */
GPtrArray *tacho_dwarf_list_md5s (TachoCursor section, guint64 offset);
