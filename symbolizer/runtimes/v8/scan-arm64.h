/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Where V8's code for arm64 has its return address. Worker only.
 *
 * A general scan cannot tell. V8 drops a varying number of arguments, leaves most routines by a
 * jump to a register, and lets a bytecode's routine work on the frame of its caller. */
#pragma once

#include "symbolizer/arch/code.h"

#define TACHO_V8_SP_UNKNOWN G_MININT16

typedef enum
{
  TACHO_V8_RETURN_UNKNOWN = 1,
  TACHO_V8_RETURN_BY_FP,    /* the code has a frame */
  TACHO_V8_RETURN_BY_LINK,  /* it has none, or none yet */
  TACHO_V8_RETURN_BY_JUMP,  /* the same, but only a jump to a register shows it */
  TACHO_V8_RETURN_BY_STACK, /* it has none, and has saved the link register around a call */
} TachoV8ReturnKind;

/* Both offsets are from the stack pointer. */
typedef union
{
  struct
  {
    guint8 kind;        /* TachoV8ReturnKind */
    guint8 link_offset; /* of the saved link register */
    gint16 sp_offset;   /* of the caller's stack pointer, or TACHO_V8_SP_UNKNOWN */
  };
  guint32 packed; /* never 0 */
} TachoV8Return;

/* Follows @code from @addr, which is a return address if @in_call. It is a routine in V8's file if
 * @is_built_in, and else generated. */
TachoV8Return tacho_v8_scan_arm64 (const TachoMachineCode *code, guint64 addr, gboolean in_call,
                                   gboolean is_built_in);

/* Whether @earlier_addr is shortly before @addr, in the same built-in routine. */
gboolean tacho_v8_is_same_routine (const TachoMachineCode *code, guint64 earlier_addr,
                                   guint64 addr);
