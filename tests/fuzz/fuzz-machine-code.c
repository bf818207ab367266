/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Machine code of each processor, under the scans and all else that reads it. */
#include "symbolizer/arch/scan.h"
#include "tests/fuzz/fuzz.h"

#define START 0x10000
#define MAX_PLACES 16

typedef struct
{
  const guint8 *data;
  gsize size;
} Text;

static const guint8 *
get_bytes (gpointer source, guint64 addr, gsize *size)
{
  const Text *text = source;

  *size = addr - START < text->size ? text->size - (addr - START) : 0;
  return *size > 0 ? text->data + (addr - START) : NULL;
}

/* The unwinder takes these as indexes. */
static void
check_rule (const TachoArch *arch, const TachoRule *rule)
{
  g_assert_cmpuint (rule->cfa_reg, <, arch->n_regs);
  if (rule->flags & (TACHO_RULE_RETURNS_BY_REG | TACHO_RULE_JUMPS_BY_REG))
    g_assert_cmpuint ((guint) rule->reload_offset, <, arch->n_regs);
}

static void
read_at (const TachoArch *arch, const TachoMachineCode *code, const TachoFde *function, guint64 at)
{
  guint64 next = at, target;
  gint32 offset;

  arch->read_flow (arch, code, &next, &target);
  g_assert_cmpuint (next, >, at);
  arch->is_signal_return (arch, code, at, &offset);
  arch->is_fibre_return (arch, code, at);
  arch->follows_clone (arch, code, at);
  arch->measure_padding (arch, code, at);
  for (gboolean in_call = FALSE; in_call <= TRUE; in_call++)
    {
      TachoRule rules[3] = { { .kind = TACHO_RULE_NONE },
                             { .kind = TACHO_RULE_NONE },
                             { .kind = TACHO_RULE_CFI, .cfa_reg = arch->sp } };

      rules[2].cfa_offset = (gint32) (arch->call_size + at % 8 * 4);
      rules[2].flags = arch->link != 0 && at % 8 == 0 ? TACHO_RULE_RETURNS_BY_REG : 0;
      rules[2].reload_offset = arch->link;
      tacho_scan (arch, code, at, in_call, &rules[0]);
      tacho_scan_past_jumps (arch, code, at, in_call, &rules[1]);
      arch->amend_rule (arch, code, function, at, in_call, &rules[2]);
      for (gsize i = 0; i < G_N_ELEMENTS (rules); i++)
        check_rule (arch, &rules[i]);
    }
}

int
LLVMFuzzerTestOneInput (const guint8 *data, gsize size)
{
  const TachoArch *const archs[] = { &tacho_arch_arm64, &tacho_arch_x86_64, &tacho_arch_x86_32 };
  TachoMachineCode code = { get_bytes, .source = &(Text){ data, size } };
  TachoFde function = { .start_elf_addr = START, .end_elf_addr = START + size };

  for (gsize i = 0; i < MIN (size / 4, MAX_PLACES); i++)
    read_at (archs[size % 4 % G_N_ELEMENTS (archs)], &code, &function, START + 4 * i);
  return 0;
}
