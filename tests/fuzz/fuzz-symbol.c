/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A symbol that is not of C++, Rust, D or Ada, which libraries read. This program's own table
 * stands for that of a file with the runtimes of Haskell and Nim. */
#include "symbolizer/names/demangle.h"
#include "tests/fuzz/fuzz.h"

#include <fcntl.h>

__attribute__ ((used)) const char marks[3] = { 0 };
extern const char haskell[3] __asm__("stg_mark") __attribute__ ((alias ("marks")));
extern const char nim[3] __asm__("NimMain") __attribute__ ((alias ("marks")));

int
LLVMFuzzerTestOneInput (const guint8 *data, gsize size)
{
  static TachoSymbols *table;
  g_autofree char *symbol = g_strndup (size > 0 ? (const char *) data : "", size);
  g_auto (TachoSpelling) spelling = { 0 };

  if (table == NULL)
    table = tacho_symbols_new (tacho_elf_file_new (open ("/proc/self/exe", O_RDONLY | O_CLOEXEC)));
  if (tacho_is_mangled (symbol) || g_str_has_prefix (symbol, "__GI_"))
    return 0;
  spelling = tacho_demangle (symbol, table, FALSE);
  fuzz_touch (spelling.name, strlen (spelling.name) + 1);
  return 0;
}
