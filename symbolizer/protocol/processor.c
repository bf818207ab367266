/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "symbolizer/protocol/processor.h"

#include "config.h"

const TachoProcessor tacho_processor_x86 = {
  .name = "x86_64",
  .name_32_bit = "i?86",
  .abi_64_bit = TACHO_ABI_X86_64,
  .abi_32_bit = TACHO_ABI_X86_32,
  .sp = 7,
  .ip = 8,
  .regs_mask = 0xff01ff,
  .optional_regs_mask = ~G_GUINT64_CONSTANT (0xffffffff) | 0xe00, /* vectors, flags and segments */
  .n_kernel_regs = 21,
  .kernel_regs = { 23, 22, 21, 20, 6, 1, 19, 18, 17, 16, 0, 2, 3, 4, 5, -1, 8, -1, -1, 7, -1 },
  .thread_pointer = "fsbase",
};

const TachoProcessor tacho_processor_arm64 = {
  .name = "aarch64",
  .abi_64_bit = TACHO_ABI_ARM_64,
  .abi_32_bit = TACHO_ABI_ARM_32,
  .sp = 31,
  .ip = 32,
  .regs_mask = G_GUINT64_CONSTANT (0x1ffffffff),
  .optional_regs_mask = G_GUINT64_CONSTANT (1) << 46, /* the length of vectors */
  .n_kernel_regs = 33,
  .kernel_regs = { 0,  1,  2,  3,  4,  5,  6,  7,  8,  9,  10, 11, 12, 13, 14, 15, 16,
                   17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30, 31, 32 },
  .thread_pointer = "uw",
};

const TachoProcessor *
tacho_processor_get_own (void)
{
  return &TACHO_OWN_PROCESSOR;
}

const TachoProcessor *
tacho_processor_for_abi (TachoAbi abi)
{
  return abi >= TACHO_ABI_ARM_32 ? &tacho_processor_arm64 : &tacho_processor_x86;
}

/* x86 has no register with the number of arm64's stack pointer. */
const TachoProcessor *
tacho_processor_for_regs (guint64 regs_mask)
{
  return regs_mask >> tacho_processor_arm64.sp & 1 ? &tacho_processor_arm64 : &tacho_processor_x86;
}
