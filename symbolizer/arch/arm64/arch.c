/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "symbolizer/arch/arm64/parts.h"

#define SIZE TACHO_ARM64_SIZE

/* Past the siginfo, the head of the ucontext, and the address of a fault. */
#define SIGNAL_REGS_OFFSET (128 + 176 + 8)

#define MOV_X8_SIGRETURN (0xd2800008 | TACHO_ARM64_SYS_SIGRETURN << 5)
#define MOV_X0_X19 0xaa1303e0
#define MOV_X0_ZERO 0xd2800000
#define CMP_X0_ZERO 0xf100001f
#define CMP_X0_XZR 0xeb1f001f
#define NOP 0xd503201f

/* The vdso and musl spell it alike. What comes after the two instructions is another function. */
static gboolean
is_signal_return (const TachoArch *arch, const TachoMachineCode *code, guint64 elf_addr,
                  gint32 *context_offset)
{
  for (guint back = 0; back <= 1; back++)
    if (tacho_arm64_fetch (code, elf_addr - back * SIZE) == MOV_X8_SIGRETURN &&
        tacho_arm64_fetch (code, elf_addr - back * SIZE + SIZE) == TACHO_ARM64_SVC)
      {
        *context_offset = SIGNAL_REGS_OFFSET;
        return TRUE;
      }
  return FALSE;
}

static gboolean
follows_call (const TachoArch *arch, const TachoMachineCode *code, guint64 elf_addr,
              guint64 *target_elf_addr)
{
  return tacho_arm64_get_flow (tacho_arm64_fetch (code, elf_addr - SIZE), elf_addr - SIZE,
                               target_elf_addr) == TACHO_FLOW_CALL;
}

/* glibc tests the link to the next context. Boost.Context ends the process with a status of 0. */
static gboolean
is_fibre_return (const TachoArch *arch, const TachoMachineCode *code, guint64 elf_addr)
{
  guint64 at = elf_addr + tacho_arm64_is_hint (tacho_arm64_fetch (code, elf_addr)) * SIZE, target;
  guint32 first = tacho_arm64_fetch (code, at);

  return (first == MOV_X0_X19 &&
          (tacho_arm64_fetch (code, at + SIZE) & 0xfe00001f) == 0xb4000000) ||
         (first == MOV_X0_ZERO && follows_call (arch, code, at + 2 * SIZE, &target));
}

/* fork and vfork make the same call, but only for a thread does the child branch off at once. */
static gboolean
follows_clone (const TachoArch *arch, const TachoMachineCode *code, guint64 elf_addr)
{
  guint32 word = tacho_arm64_fetch (code, elf_addr);

  if (word == CMP_X0_ZERO || word == CMP_X0_XZR)
    word = tacho_arm64_fetch (code, elf_addr + SIZE);
  return ((word & 0xff00001f) == 0x54000000 || (word & 0xff00001f) == 0xb4000000) && /* b.eq, cbz */
         (tacho_arm64_follows_system_call (code, elf_addr, TACHO_ARM64_SYS_CLONE, 2) ||
          tacho_arm64_follows_system_call (code, elf_addr, TACHO_ARM64_SYS_CLONE3, 2));
}

static TachoFlow
read_flow (const TachoArch *arch, const TachoMachineCode *code, guint64 *elf_addr,
           guint64 *target_elf_addr)
{
  guint64 at = *elf_addr;

  *elf_addr = at - at % SIZE + SIZE;
  return tacho_arm64_get_flow (tacho_arm64_fetch (code, at), at, target_elf_addr);
}

static guint
measure_padding (const TachoArch *arch, const TachoMachineCode *code, guint64 elf_addr)
{
  guint32 word = tacho_arm64_fetch (code, elf_addr);
  guint64 target;

  return word == NOP || tacho_arm64_get_flow (word, elf_addr, &target) == TACHO_FLOW_TRAP
             ? (guint) (SIZE - elf_addr % SIZE)
             : 0;
}

#define IN_ORDER                                                                                   \
  {                                                                                                \
    0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18, 19, 20, 21, 22, 23, 24, 25,  \
        26, 27, 28, 29, 30, 31, 32                                                                 \
  }

const TachoArch tacho_arch_arm64 = {
  .abi = TACHO_ABI_ARM_64,
  .word_size = 8,
  .call_alignment = 16,
  .n_regs = 33,
  .ip = TACHO_ARM64_IP,
  .sp = TACHO_ARM64_SP,
  .fp = TACHO_ARM64_FP,
  .link = TACHO_ARM64_LINK,
  .result = 0,
  .interpreter_ip = 28,
  .bytecode = 20,
  .bytecode_offset = 19,
  .n_saved_regs = 11,
  .saved_regs = { 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29 },
  .saved_fp = 10,
  .saved_mask = 0x7ff << 19,
  .perf_regs = IN_ORDER,
  .signal_slots = IN_ORDER,
  .signal_mark_offset = SIGNAL_REGS_OFFSET + 280,
  .signal_mark = G_GUINT64_CONSTANT (0x0000021046508001), /* the head of struct fpsimd_context */
  .plt = &tacho_arm64_plt,
  .is_signal_return = is_signal_return,
  .is_fibre_return = is_fibre_return,
  .follows_clone = follows_clone,
  .follows_call = follows_call,
  .read_flow = read_flow,
  .format = tacho_arm64_format,
  .measure_padding = measure_padding,
  .amend_rule = tacho_arm64_amend_rule,
  .follow = tacho_arm64_follow,
};
