/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "symbolizer/arch/scan.h"
#include "symbolizer/arch/x86/parts.h"

#include <string.h>

#define DIRECT_CALL_SIZE 5
#define MAX_INDIRECT_CALL_SIZE 7
#define ENDBR_SIZE 4
#define CLONE_LOOK_BACK 32

/* The kernel and debuggers know these by their bytes, so every C library and Go spell them so. */
#define RT_SIGRETURN_64 "\x48\xc7\xc0\x0f\x00\x00\x00\x0f\x05"
#define RT_SIGRETURN_32 "\xb8\xad\x00\x00\x00\xcd\x80"
#define SIGRETURN_32 "\x58\xb8\x77\x00\x00\x00\xcd\x80"

static const struct
{
  const TachoArch *arch;
  const char *bytes;
  guint8 size;
  guint8 position; /* of an instruction in it, or of its end */
  guint8 context_offset;
} signal_returns[] = {
  { &tacho_arch_x86_64, RT_SIGRETURN_64, 9, 0, 40 },
  { &tacho_arch_x86_64, RT_SIGRETURN_64, 9, 7, 40 },
  { &tacho_arch_x86_64, RT_SIGRETURN_64, 9, 9, 40 },
  { &tacho_arch_x86_32, RT_SIGRETURN_32, 7, 0, 160 },
  { &tacho_arch_x86_32, RT_SIGRETURN_32, 7, 5, 160 },
  { &tacho_arch_x86_32, RT_SIGRETURN_32, 7, 7, 160 },
  { &tacho_arch_x86_32, SIGRETURN_32, 8, 0, 4 },
  { &tacho_arch_x86_32, SIGRETURN_32, 8, 1, 0 },
  { &tacho_arch_x86_32, SIGRETURN_32, 8, 6, 0 },
  { &tacho_arch_x86_32, SIGRETURN_32, 8, 8, 0 },
};

static gboolean
is_signal_return (const TachoArch *arch, const TachoMachineCode *code, guint64 elf_addr,
                  gint32 *context_offset)
{
  for (gsize i = 0; i < G_N_ELEMENTS (signal_returns); i++)
    {
      const guint8 *bytes;

      if (signal_returns[i].arch != arch)
        continue;
      bytes = tacho_code_get (code, elf_addr - signal_returns[i].position, signal_returns[i].size);
      if (bytes != NULL && memcmp (bytes, signal_returns[i].bytes, signal_returns[i].size) == 0)
        {
          *context_offset = signal_returns[i].context_offset;
          return TRUE;
        }
    }
  return FALSE;
}

static gboolean
is_fibre_return (const TachoArch *arch, const TachoMachineCode *code, guint64 elf_addr)
{
  /* mov %rbx,%rsp, or lea (%esp,%ebx,4),%esp; an endbr may come first */
  const char *drop_arguments = arch == &tacho_arch_x86_64 ? "\x48\x89\xdc" : "\x8d\x24\x9c";
  const guint8 *bytes = tacho_code_get (code, elf_addr, ENDBR_SIZE + 3);

  if (bytes != NULL && memcmp (bytes, "\xf3\x0f\x1e", 3) == 0)
    bytes += ENDBR_SIZE;
  return bytes != NULL && memcmp (bytes, drop_arguments, 3) == 0;
}

static gboolean
follows_clone (const TachoArch *arch, const TachoMachineCode *code, guint64 elf_addr)
{
  const guint8 *bytes = tacho_code_get (code, elf_addr - CLONE_LOOK_BACK, CLONE_LOOK_BACK);
  const char *load_clone = arch == &tacho_arch_x86_64 ? "\xb8\x38\0\0\0" : "\xb8\x78\0\0\0";
  const char *system_call = arch == &tacho_arch_x86_64 ? "\x0f\x05" : "\xcd\x80";
  const guint8 *load;

  if (bytes == NULL)
    return FALSE;
  load = memmem (bytes, CLONE_LOOK_BACK, load_clone, 5);
  if (load == NULL)
    load = memmem (bytes, CLONE_LOOK_BACK, "\xb8\xb3\x01\0\0", 5); /* clone3 */
  return load != NULL &&
         memmem (load, (gsize) (bytes + CLONE_LOOK_BACK - load), system_call, 2) != NULL;
}

static TachoFlow
get_flow (const ZydisDecodedInstruction *info)
{
  switch (info->mnemonic)
    {
    case ZYDIS_MNEMONIC_CALL:
      return TACHO_FLOW_CALL;
    case ZYDIS_MNEMONIC_JMP:
      return TACHO_FLOW_JUMP;
    case ZYDIS_MNEMONIC_RET:
      return TACHO_FLOW_RETURN;
    case ZYDIS_MNEMONIC_HLT:
      return TACHO_FLOW_HALT;
    case ZYDIS_MNEMONIC_INT3:
    case ZYDIS_MNEMONIC_UD1:
    case ZYDIS_MNEMONIC_UD2:
      return TACHO_FLOW_TRAP;
    default:
      return info->raw.imm[0].is_relative ? TACHO_FLOW_BRANCH : TACHO_FLOW_ON;
    }
}

TachoFlow
tacho_x86_decode (const TachoArch *arch, const TachoMachineCode *code, guint64 elf_addr,
                  gboolean with_operands, TachoX86Instruction *instruction)
{
  ZydisDecodedInstruction *info = &instruction->info;
  gsize size;
  const guint8 *bytes = code->get_bytes (code->source, elf_addr, &size);
  ZydisDecoderContext context;
  ZydisDecoder decoder;

  if (arch == &tacho_arch_x86_64)
    ZydisDecoderInit (&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
  else
    ZydisDecoderInit (&decoder, ZYDIS_MACHINE_MODE_LEGACY_32, ZYDIS_STACK_WIDTH_32);
  instruction->target_elf_addr = 0;
  if (bytes == NULL ||
      ZYAN_FAILED (ZydisDecoderDecodeInstruction (&decoder, &context, bytes, size, info)) ||
      (with_operands && ZYAN_FAILED (ZydisDecoderDecodeOperands (
                            &decoder, &context, info, instruction->operands, info->operand_count))))
    {
      info->length = 1;
      info->mnemonic = ZYDIS_MNEMONIC_INVALID;
      return TACHO_FLOW_TRAP;
    }
  if (info->raw.imm[0].is_relative)
    instruction->target_elf_addr = elf_addr + info->length + (guint64) info->raw.imm[0].value.s;
  return get_flow (info);
}

int
tacho_x86_get_reg (const TachoArch *arch, ZydisRegister reg)
{
  static const guint8 first_eight[] = { 0, 2, 1, 3, 7, 6, 4, 5 };
  ZydisRegister whole = ZydisRegisterGetLargestEnclosing (ZYDIS_MACHINE_MODE_LONG_64, reg);
  int number = (int) whole - ZYDIS_REGISTER_RAX;

  if (whole < ZYDIS_REGISTER_RAX || whole > ZYDIS_REGISTER_R15)
    return -1;
  return arch == &tacho_arch_x86_64 && number < 8 ? first_eight[number] : number;
}

static TachoFlow
read_flow (const TachoArch *arch, const TachoMachineCode *code, guint64 *elf_addr,
           guint64 *target_elf_addr)
{
  TachoX86Instruction instruction;
  TachoFlow flow = tacho_x86_decode (arch, code, *elf_addr, FALSE, &instruction);

  *elf_addr += instruction.info.length;
  *target_elf_addr = instruction.target_elf_addr;
  return flow;
}

static guint
measure_padding (const TachoArch *arch, const TachoMachineCode *code, guint64 elf_addr)
{
  const guint8 *first = tacho_code_get (code, elf_addr, 1);
  TachoX86Instruction instruction;

  if (first != NULL && *first == 0)
    return 1;
  return tacho_x86_decode (arch, code, elf_addr, FALSE, &instruction) == TACHO_FLOW_TRAP ||
                 instruction.info.mnemonic == ZYDIS_MNEMONIC_NOP
             ? instruction.info.length
             : 0;
}

static gboolean
is_call (const TachoArch *arch, const TachoMachineCode *code, guint64 end_elf_addr, guint size,
         guint64 *target_elf_addr)
{
  guint64 elf_addr = end_elf_addr - size;

  return read_flow (arch, code, &elf_addr, target_elf_addr) == TACHO_FLOW_CALL &&
         elf_addr == end_elf_addr;
}

static gboolean
follows_call (const TachoArch *arch, const TachoMachineCode *code, guint64 elf_addr,
              guint64 *target_elf_addr)
{
  if (is_call (arch, code, elf_addr, DIRECT_CALL_SIZE, target_elf_addr) &&
      tacho_code_get (code, *target_elf_addr, 1) != NULL)
    return TRUE;
  for (guint size = 2; size <= MAX_INDIRECT_CALL_SIZE; size++)
    if (is_call (arch, code, elf_addr, size, target_elf_addr) && *target_elf_addr == 0)
      return TRUE;
  return FALSE;
}

/* Assembly can push without telling its tables, as 32-bit glibc's swapcontext does. */
static void
amend_rule (const TachoArch *arch, const TachoMachineCode *code, const TachoFde *function,
            guint64 next_elf_addr, gboolean in_call, TachoRule *rule)
{
  TachoRule scanned = *rule;

  if (!in_call || rule->kind != TACHO_RULE_CFI || rule->cfa_reg != arch->sp ||
      rule->cfa_offset != (gint32) arch->word_size)
    return;
  tacho_scan_to_call (arch, code, function->start_elf_addr, next_elf_addr, &scanned);
  if (scanned.cfa_offset != rule->cfa_offset)
    *rule = scanned;
}

#define READERS                                                                                    \
  .is_signal_return = is_signal_return, .is_fibre_return = is_fibre_return,                        \
  .follows_clone = follows_clone, .follows_call = follows_call, .read_flow = read_flow,            \
  .format = tacho_x86_format, .measure_padding = measure_padding, .amend_rule = amend_rule,        \
  .follow = tacho_x86_follow

const TachoArch tacho_arch_x86_64 = {
  .abi = TACHO_ABI_X86_64,
  .word_size = 8,
  .call_alignment = 16,
  .call_size = 8,
  .n_regs = 17,
  .ip = 16,
  .sp = 7,
  .fp = 6,
  .result = 0,
  .interpreter_ip = 15,
  .bytecode = 12,
  .bytecode_offset = 9,
  .n_saved_regs = 6,
  .saved_regs = { 3, 6, 12, 13, 14, 15 },
  .saved_fp = 1,
  .saved_mask = 1 << 3 | 1 << 6 | 0xf << 12,
  .perf_regs = { 0, 3, 2, 1, 4, 5, 6, 7, 16, 17, 18, 19, 20, 21, 22, 23, 8 },
  .signal_slots = { 13, 12, 14, 11, 9, 8, 10, 15, 0, 1, 2, 3, 4, 5, 6, 7, 16 },
  .plt = &tacho_x86_64_plt,
  READERS,
};

const TachoArch tacho_arch_x86_32 = {
  .abi = TACHO_ABI_X86_32,
  .word_size = 4,
  .call_alignment = 4,
  .call_size = 4,
  .n_regs = 9,
  .ip = 8,
  .sp = 4,
  .fp = 5,
  .result = 0,
  .n_saved_regs = 4,
  .saved_regs = { 3, 5, 6, 7 },
  .saved_fp = 1,
  .saved_mask = 1 << 3 | 0x7 << 5,
  .perf_regs = { 0, 2, 3, 1, 7, 6, 4, 5, 8 },
  .signal_slots = { 11, 10, 9, 8, 7, 6, 5, 4, 14 },
  .plt = &tacho_x86_32_plt,
  READERS,
};
