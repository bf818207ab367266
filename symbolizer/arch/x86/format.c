/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Spells x86 instructions in Intel's syntax, as the processors' manuals do. */
#include "symbolizer/arch/x86/parts.h"

static void
start_formatter (ZydisFormatter *formatter)
{
  static const struct
  {
    ZydisFormatterProperty property;
    ZyanUPointer value;
  } settings[] = {
    { ZYDIS_FORMATTER_PROP_FORCE_SIZE, ZYAN_TRUE },
    { ZYDIS_FORMATTER_PROP_HEX_UPPERCASE, ZYAN_FALSE },
    { ZYDIS_FORMATTER_PROP_ADDR_PADDING_ABSOLUTE, ZYDIS_PADDING_DISABLED },
    { ZYDIS_FORMATTER_PROP_DISP_PADDING, ZYDIS_PADDING_DISABLED },
    { ZYDIS_FORMATTER_PROP_IMM_PADDING, ZYDIS_PADDING_DISABLED },
  };

  ZydisFormatterInit (formatter, ZYDIS_FORMATTER_STYLE_INTEL);
  for (gsize i = 0; i < G_N_ELEMENTS (settings); i++)
    ZydisFormatterSetProperty (formatter, settings[i].property, settings[i].value);
}

gboolean
tacho_x86_format (const TachoArch *arch, const TachoMachineCode *code, guint64 elf_addr,
                  TachoInstructionText *result)
{
  TachoX86Instruction decoded = { 0 };
  TachoFlow flow = tacho_x86_decode (arch, code, elf_addr, TRUE, &decoded);
  const ZydisDecodedOperand *first = &decoded.operands[0];
  ZydisFormatter formatter;

  *result = (TachoInstructionText){ .size = decoded.info.length,
                                    .target_elf_addr = decoded.target_elf_addr };
  if (arch->word_size == 4)
    result->target_elf_addr = (guint32) result->target_elf_addr;
  start_formatter (&formatter);
  if (decoded.info.mnemonic == ZYDIS_MNEMONIC_INVALID ||
      ZYAN_FAILED (ZydisFormatterFormatInstruction (
          &formatter, &decoded.info, decoded.operands, decoded.info.operand_count_visible,
          result->text, sizeof result->text, elf_addr, NULL)))
    g_strlcpy (result->text, "(no instruction)", sizeof result->text);
  else if ((flow == TACHO_FLOW_CALL || flow == TACHO_FLOW_JUMP) &&
           first->type == ZYDIS_OPERAND_TYPE_MEMORY && first->mem.base == ZYDIS_REGISTER_RIP)
    result->slot_elf_addr = elf_addr + result->size + (guint64) first->mem.disp.value;
  return TRUE;
}
