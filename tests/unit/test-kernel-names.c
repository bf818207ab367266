/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "base/io.h"
#include "collector/kernel/kernel-names.h"
#include "collector/loader/namer-loader.h"

#include <string.h>

static const char kallsyms[] = "0000000000001000 A per_cpu_thing\n"
                               "ffffffff81000000 T _stext\n"
                               "ffffffff81000000 T alias\n"
                               "ffffffff81000100 t long_function\n"
                               "ffffffff81040000 T _etext\n"
                               "ffffffff82000000 D some_data\n"
                               "ffffffffc0002080 t last_in_module\t[loop]\n"
                               "ffffffffc0001000 t first_in_module\t[loop]\n"
                               "ffffffffc0009000 d module_data\t[loop]\n"
                               "not a symbol\n"
                               "ffffffffc0100000 t bpf_prog_0123456789abcdef_old\t[bpf]\n";

typedef struct
{
  int fd;
  TachoKernelNames *names;
} Fixture;

static void
set_up (Fixture *fixture, gconstpointer text)
{
  g_autofree char *path = NULL;

  fixture->fd = tacho_open_scratch (NULL);
  g_assert_true (tacho_write_all (fixture->fd, text, strlen (text)));
  path = g_strdup_printf ("/proc/self/fd/%d", fixture->fd);
  fixture->names = tacho_kernel_names_new_from_file (path);
}

static void
tear_down (Fixture *fixture, gconstpointer text)
{
  tacho_kernel_names_free (fixture->names);
  tacho_close (&fixture->fd);
}

/* @expected is "MODULE:FUNCTION", or the key of the reason for no name. */
static void
assert_name (TachoKernelNames *names, guint64 runtime_addr, const char *expected)
{
  const char *function, *module;
  TachoUnknown unknown = tacho_kernel_names_lookup (names, runtime_addr, &function, &module);
  g_autofree char *found = unknown == TACHO_UNKNOWN_NONE
                               ? g_strjoin (":", module, function, NULL)
                               : g_strdup (tacho_unknown_describe (unknown)->key);

  g_assert_cmpstr (found, ==, expected);
}

static void
test_table (Fixture *fixture, gconstpointer text)
{
  assert_name (fixture->names, 0xffffffff81000010, "kernel:_stext");
  assert_name (fixture->names, 0xffffffff8103ffff, "kernel:long_function");
  assert_name (fixture->names, 0xffffffff81040010, "no-symbol");
  assert_name (fixture->names, 0xffffffff82000010, "no-symbol");
  assert_name (fixture->names, 0xffffffffc0002000, "loop:first_in_module");
  assert_name (fixture->names, 0xffffffffc0002100, "loop:last_in_module");
  assert_name (fixture->names, 0xffffffffc0005000, "no-symbol");
  assert_name (fixture->names, 0xffffffffc0100800, "no-symbol");
  assert_name (fixture->names, 0x10, "no-symbol");
  g_assert_cmphex (tacho_kernel_names_find (fixture->names, "_etext"), ==, 0xffffffff81040000);
}

static void
test_hidden (Fixture *fixture, gconstpointer text)
{
  assert_name (fixture->names, 0xffffffff81000010, "kernel-hidden");
}

static void
test_announced (Fixture *fixture, gconstpointer text)
{
  TachoRecord record = { .type = TACHO_RECORD_KSYMBOL,
                         .ksymbol = { 0xffffffffc0200000, 0x40, FALSE, "bpf_prog_first" } };

  tacho_kernel_names_update (fixture->names, &record);
  assert_name (fixture->names, 0xffffffffc020003f, "bpf:bpf_prog_first");
  assert_name (fixture->names, 0xffffffffc0200040, "no-symbol");
  record.ksymbol.runtime_addr += 0x20;
  record.ksymbol.name = "bpf_prog_second";
  tacho_kernel_names_update (fixture->names, &record);
  assert_name (fixture->names, 0xffffffffc0200000, "no-symbol");
  assert_name (fixture->names, 0xffffffffc020003f, "bpf:bpf_prog_second");
  record.ksymbol.removed = TRUE;
  tacho_kernel_names_update (fixture->names, &record);
  assert_name (fixture->names, 0xffffffffc020003f, "no-symbol");
}

/* The address of the newest BPF program called @name, or 0. */
static guint64
find_bpf_program (const char *name, char **symbol)
{
  g_autofree char *pattern = g_strdup_printf ("(?s).*\n(\\w+) t (bpf_prog_\\w+_%s)\t", name);
  g_autoptr (GRegex) regex = g_regex_new (pattern, G_REGEX_RAW, 0, NULL);
  g_autoptr (GMatchInfo) match = NULL;
  g_autofree char *text = NULL, *address = NULL;

  if (!g_file_get_contents ("/proc/kallsyms", &text, NULL, NULL) ||
      !g_regex_match (regex, text, 0, &match))
    return 0;
  address = g_match_info_fetch (match, 1);
  *symbol = g_match_info_fetch (match, 2);
  return g_ascii_strtoull (address, NULL, 16);
}

static void
test_running_kernel (void)
{
  g_autoptr (TachoKernelNames) table = tacho_kernel_names_new_from_file ("/proc/kallsyms");
  g_autoptr (TachoKernelNames) live = tacho_kernel_names_new ();
  guint64 start = tacho_kernel_names_find (table, "_stext");
  guint64 end = tacho_kernel_names_find (table, "_etext");
  TachoBpfNamer *namer = tacho_bpf_namer_new ();
  g_autofree char *symbol = NULL;
  const char *function, *module;
  guint64 program;

  if (namer == NULL || start == 0)
    g_test_skip (start == 0 ? "needs the addresses in /proc/kallsyms" : "needs BPF");
  for (guint64 at = start; !g_test_failed () && at < end; at += (end - start) / 1000 + 1)
    if (tacho_kernel_names_lookup (table, at, &function, &module) == TACHO_UNKNOWN_NONE)
      {
        g_autofree char *expected = g_strjoin (":", module, function, NULL);

        assert_name (live, at, expected);
      }
  if (!g_test_failed () && (program = find_bpf_program ("tacho_name", &symbol)) != 0)
    {
      g_assert_true (tacho_bpf_namer_lookup (namer, program + 8, &function, &module));
      g_assert_cmpstr (function, ==, symbol);
      g_assert_cmpstr (module, ==, "bpf");
    }
  tacho_bpf_namer_free (namer);
}

int
main (int argc, char **argv)
{
  g_test_init (&argc, &argv, NULL);
  g_test_add ("/kernel-names/table", Fixture, kallsyms, set_up, test_table, tear_down);
  g_test_add ("/kernel-names/hidden", Fixture, "0000000000000000 T _stext\n", set_up, test_hidden,
              tear_down);
  g_test_add ("/kernel-names/announced", Fixture, kallsyms, set_up, test_announced, tear_down);
  g_test_add_func ("/kernel-names/running-kernel", test_running_kernel);
  return g_test_run ();
}
