/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Capstone 4 knows neither signed returns nor the atomics and vectors of today's processors, and
 * would end a function at each. The few classes that matter here are told by their bits. */
#include "symbolizer/arch/arm64/parts.h"

#include <string.h>

#define MAX_SYSTEM_CALL_SETUP 8 /* instructions, from the number to the call */

guint32
tacho_arm64_fetch (const TachoMachineCode *code, guint64 elf_addr)
{
  const guint8 *bytes =
      elf_addr % TACHO_ARM64_SIZE == 0 ? tacho_code_get (code, elf_addr, TACHO_ARM64_SIZE) : NULL;
  guint32 word = 0;

  if (bytes != NULL)
    memcpy (&word, bytes, sizeof word);
  return word;
}

static guint64
get_target (guint32 word, guint64 elf_addr, guint lowest, guint count)
{
  return elf_addr + (guint64) tacho_arm64_signed_bits (word, lowest, count) * TACHO_ARM64_SIZE;
}

TachoFlow
tacho_arm64_get_flow (guint32 word, guint64 elf_addr, guint64 *target_elf_addr)
{
  static const TachoFlow by_register[] = { TACHO_FLOW_JUMP, TACHO_FLOW_CALL, TACHO_FLOW_RETURN };

  *target_elf_addr = 0;
  if ((word & 0x7c000000) == 0x14000000) /* b, bl */
    {
      *target_elf_addr = get_target (word, elf_addr, 0, 26);
      return word >> 31 != 0 ? TACHO_FLOW_CALL : TACHO_FLOW_JUMP;
    }
  if ((word & 0xff000000) == 0x54000000 || (word & 0x7e000000) == 0x34000000) /* b.cond, cbz */
    *target_elf_addr = get_target (word, elf_addr, 5, 19);
  else if ((word & 0x7e000000) == 0x36000000) /* tbz */
    *target_elf_addr = get_target (word, elf_addr, 5, 14);
  else if ((word & 0xfe1f0000) == 0xd61f0000) /* br, blr and ret, signed or not */
    return tacho_arm64_bits (word, 21, 3) < G_N_ELEMENTS (by_register)
               ? by_register[tacho_arm64_bits (word, 21, 3)]
               : TACHO_FLOW_TRAP;
  else if (word >> 16 == 0 ||
           ((word & 0xff000000) == 0xd4000000 && (word & 0xffe0001f) != TACHO_ARM64_SVC))
    return TACHO_FLOW_TRAP; /* udf, brk, hlt */
  else
    return TACHO_FLOW_ON;
  return TACHO_FLOW_BRANCH;
}

guint64
tacho_arm64_find_loaded_slot (const TachoMachineCode *code, guint64 elf_addr)
{
  guint32 page = tacho_arm64_fetch (code, elf_addr);
  guint32 load = tacho_arm64_fetch (code, elf_addr + TACHO_ARM64_SIZE);
  gint64 n_pages = tacho_arm64_signed_bits (page, 5, 19) * 4 + tacho_arm64_bits (page, 29, 2);

  if (!tacho_arm64_is_adrp (page) || (load & 0xffc00000) != 0xf9400000 ||
      tacho_arm64_bits (load, 5, 5) != tacho_arm64_bits (page, 0, 5))
    return 0;
  return (((elf_addr >> 12) + (guint64) n_pages) << 12) +
         tacho_arm64_bits (load, 10, 12) * sizeof (guint64);
}

/* Whether the last `mov` to x8 or w8 before @elf_addr loads @number. */
static gboolean
sets_call_number (const TachoMachineCode *code, guint64 elf_addr, guint number)
{
  for (guint back = 1; back <= MAX_SYSTEM_CALL_SETUP; back++)
    {
      guint32 word = tacho_arm64_fetch (code, elf_addr - back * TACHO_ARM64_SIZE);

      if ((word & 0x7fe0001f) == 0x52800008)
        return tacho_arm64_bits (word, 5, 16) == number;
    }
  return FALSE;
}

gboolean
tacho_arm64_follows_system_call (const TachoMachineCode *code, guint64 elf_addr, guint number,
                                 guint n_instructions)
{
  for (guint back = 1; back <= n_instructions; back++)
    if (tacho_arm64_fetch (code, elf_addr - back * TACHO_ARM64_SIZE) == TACHO_ARM64_SVC)
      return sets_call_number (code, elf_addr - back * TACHO_ARM64_SIZE, number);
  return FALSE;
}
