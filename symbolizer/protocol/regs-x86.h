/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The registers that a sampler must take on x86-64, in perf's numbering. */
#pragma once

#include <asm/perf_regs.h>

#define TACHO_ARCH_REG_SP PERF_REG_X86_SP
#define TACHO_ARCH_REG_IP PERF_REG_X86_IP
#define TACHO_ARCH_REG_FP PERF_REG_X86_BP

/* The instruction pointer and all general registers: hand-written code bases its frames on any. */
#define TACHO_ARCH_REGS_MASK (((1ULL << (PERF_REG_X86_IP + 1)) - 1) | (0xffULL << PERF_REG_X86_R8))

/* The bytes below the stack pointer that a function may use. */
#define TACHO_ARCH_RED_ZONE 128
