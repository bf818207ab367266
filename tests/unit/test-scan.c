/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Reading machine code must give the rules that the compiler wrote down for it. */
#include "base/io.h"
#include "symbolizer/arch/scan.h"
#include "symbolizer/unwind/cfi-rule.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <gelf.h>

#define N_SITES 3000

/* A copy of the library with its tables hidden, as if it had been built without them. */
static TachoElfFile *
open_without_tables (const char *path)
{
  tacho_autofd int fd = tacho_open_scratch (NULL);
  g_autofree char *bytes = NULL;
  const Elf64_Ehdr *header;
  Elf64_Phdr *segments;
  gsize size;

  g_assert_true (g_file_get_contents (path, &bytes, &size, NULL));
  header = (Elf64_Ehdr *) bytes;
  segments = (Elf64_Phdr *) (bytes + header->e_phoff);
  for (guint i = 0; i < header->e_phnum; i++)
    if (segments[i].p_type == PT_GNU_EH_FRAME)
      segments[i].p_type = PT_NULL;
  for (char *name = bytes; (name = memmem (name, bytes + size - name, ".eh_frame", 10)) != NULL;)
    *name = '_';
  g_assert_true (tacho_write_all (fd, bytes, size));
  return tacho_elf_file_new (fd);
}

/* gcc's tables are right at every instruction. */
static void
assert_not_amended (const TachoArch *arch, TachoElfFile *file, guint64 elf_addr, gboolean in_call,
                    const TachoRule *written)
{
  TachoRule amended = *written;
  TachoFde function;

  g_assert_true (tacho_elf_file_find_eh_frame (file, elf_addr - in_call, &function));
  arch->amend_rule (arch, TACHO_CODE_OF (file), &function, elf_addr, in_call, &amended);
  g_assert_true (amended.cfa_reg != written->cfa_reg || amended.cfa_offset == written->cfa_offset);
}

static void
test_agrees_with_tables (void)
{
  Dl_info library;
  tacho_autofd int fd = dladdr (dlsym (RTLD_DEFAULT, "g_free"), &library)
                            ? open (library.dli_fname, O_RDONLY | O_CLOEXEC)
                            : -1;
  g_autoptr (TachoElfFile) file = tacho_elf_file_new (fd);
  g_autoptr (TachoElfFile) bare = open_without_tables (library.dli_fname);
  const TachoArch *arch = tacho_arch_for_elf (tacho_elf_file_get_elf (file));
  Dwarf_CFI *cfi = dwarf_getcfi_elf (tacho_elf_file_get_elf (file));
  guint n_compared = 0, n_found = 0, n_wrong = 0;
  TachoFlow previous = TACHO_FLOW_TRAP;
  guint64 target;
  GElf_Shdr text;

  g_assert_nonnull (gelf_getshdr (tacho_elf_file_find_section (file, ".text"), &text));
  for (guint64 at = text.sh_addr, i = 0; at < text.sh_addr + text.sh_size && n_compared < N_SITES;
       i++)
    {
      gboolean after_call = previous == TACHO_FLOW_CALL;
      TachoRule written = { 0 }, scanned = { 0 };

      /* What follows a jump may be padding. */
      if (i % 47 == 0 && previous < TACHO_FLOW_JUMP &&
          tacho_cfi_find_rule (arch, cfi, at - after_call, &written) &&
          written.kind == TACHO_RULE_CFI)
        {
          tacho_scan (arch, TACHO_CODE_OF (bare), at, after_call, &scanned);
          n_compared++;
          assert_not_amended (arch, file, at, after_call, &written);
          if (scanned.kind == TACHO_RULE_SCANNED && scanned.cfa_reg == written.cfa_reg)
            {
              n_found++;
              n_wrong += scanned.cfa_offset != written.cfa_offset;
              if (scanned.cfa_offset != written.cfa_offset)
                g_test_message ("%" G_GINT64_MODIFIER "x: %d, not %d", at, scanned.cfa_offset,
                                written.cfa_offset);
            }
        }
      previous = arch->read_flow (arch, TACHO_CODE_OF (file), &at, &target);
    }
  dwarf_cfi_end (cfi);

  /* The few wrong ones fail the unwinder's check that a call precedes the return address. */
  g_test_message ("%u compared, %u found, %u wrong", n_compared, n_found, n_wrong);
  g_assert_cmpuint (n_compared, >, 1000);
  g_assert_cmpuint (n_found, >, n_compared * 0.8);
  g_assert_cmpuint (n_wrong, <, n_found * 0.01);
}

int
main (int argc, char **argv)
{
  g_test_init (&argc, &argv, NULL);
  g_test_add_func ("/scan/agrees-with-tables", test_agrees_with_tables);
  return g_test_run ();
}
