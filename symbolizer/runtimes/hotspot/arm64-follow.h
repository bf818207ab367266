/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Finds the caller of HotSpot's arm64 code by following that code. Worker only. */
#pragma once

#include "symbolizer/arch/arm64/parts.h"
#include "symbolizer/runtimes/hotspot/step.h"

/* Registers with a fixed use. */
enum
{
  TACHO_JVM_ARM64_CALLER_SP = 13, /* on the way into the interpreter */
  TACHO_JVM_ARM64_OPERANDS = 20,  /* and the caller's stack pointer, on the way out */
  TACHO_JVM_ARM64_BYTECODE = 22,
  TACHO_JVM_ARM64_LOCALS = 24,
};

/* `stp xzr, x13, [sp, #64]`, which completes an interpreted frame. */
#define TACHO_JVM_ARM64_STORE_CALLER_SP 0xa90437ff

typedef enum
{
  TACHO_JVM_CODE_METHOD,
  TACHO_JVM_CODE_STUB,
  TACHO_JVM_CODE_LINK,        /* passes a call on by a jump, as an adapter does */
  TACHO_JVM_CODE_INTERPRETER, /* where it has no frame */
} TachoJvmCodeKind;

/* The instruction at @runtime_addr, or 0. */
guint32 tacho_jvm_arm64_fetch (const TachoJvmStep *self, guint64 runtime_addr);

/* Sets the registers to the caller's, if the code shows where that is. */
gboolean tacho_jvm_arm64_follow (TachoJvmStep *step, TachoJvmCodeKind kind);

/* As tacho_jvm_try_caller, where the stack pointer is at least @min_sp and perhaps @sp. */
gboolean tacho_jvm_arm64_try_caller (TachoJvmStep *self, guint64 ip, guint64 sp, guint64 min_sp,
                                     guint64 fp);
