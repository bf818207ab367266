/* SPDX-License-Identifier: GPL-2.0-or-later */
/* How to get from one address in a file to its caller. Worker only. */
#pragma once

#include <glib.h>

#define TACHO_MAX_SAVED_REGS 11 /* that a function must preserve */

#define TACHO_SAVED_SAME 0
#define TACHO_SAVED_LOST G_MININT16

typedef enum
{
  TACHO_RULE_OUTSIDE, /* the offset is in no segment of the file */
  TACHO_RULE_NONE,
  TACHO_RULE_ENTRY,          /* there is no caller */
  TACHO_RULE_CFI,            /* from unwind tables */
  TACHO_RULE_COMPLEX,        /* the tables say more than a rule can hold */
  TACHO_RULE_SCANNED,        /* from reading the code, so the result needs checking */
  TACHO_RULE_SIGNAL,         /* @cfa_offset leads from the stack pointer to the saved registers */
  TACHO_RULE_RUNTIME,        /* from a runtime's own table, such as Go's; it takes the step too */
  TACHO_RULE_RUNTIME_SWITCH, /* the same, but it holds only while the stack is not switched */
} TachoRuleKind;

typedef enum
{
  TACHO_RULE_IS_32_BIT = 1 << 0,
  TACHO_RULE_AT_ELF_ENTRY = 1 << 1,
  TACHO_RULE_IS_PLANTED = 1 << 2,      /* returned to but never called: it is the address itself */
  TACHO_RULE_INTERRUPTS = 1 << 3,      /* the caller was interrupted, and made no call */
  TACHO_RULE_AFTER_CLONE = 1 << 4,     /* a new thread starts here, with 0 for the call's result */
  TACHO_RULE_HALTS = 1 << 5,           /* no return follows, but a last system call */
  TACHO_RULE_LEAVES_TASK = 1 << 6,     /* it gives up a goroutine for the scheduler */
  TACHO_RULE_FP_AT_FP = 1 << 7,        /* the frame pointer points at the caller's */
  TACHO_RULE_IS_NO_CALL = 1 << 8,      /* looked up as a return address, but no call ends there */
  TACHO_RULE_RELOADS_SP = 1 << 9,      /* @cfa_offset counts from the word at @reload_offset */
  TACHO_RULE_JUMPS_BY_REG = 1 << 10,   /* it leaves for the address in register @reload_offset */
  TACHO_RULE_RETURNS_BY_REG = 1 << 11, /* the return address is in register @reload_offset */
  TACHO_RULE_NEVER_RETURNS = 1 << 12,  /* the call is its function's last instruction */
  TACHO_RULE_HAS_RECORD = 1 << 13, /* the frame pointer is at its caller's and the return address */
  TACHO_RULE_USES_FP = 1 << 14,    /* the code addresses a frame below the frame pointer */
  TACHO_RULE_RETURNS = 1 << 15,    /* the scan came to a return, and not only to a jump */
  TACHO_RULE_IS_CFA_LOW = 1 << 16, /* the caller's stack pointer may be higher */
} TachoRuleFlags;

/* The CFA is the caller's stack pointer. Rules are compared as bytes, so leave no padding. */
typedef struct
{
  guint64 offset_to_addr; /* the ELF address minus the file offset */
  gint32 cfa_offset;
  guint32 return_gap; /* the bytes between the return address and the CFA; on x86 there are none */
  gint32 reload_offset;
  guint32 flags;
  guint8 cfa_reg;
  guint8 kind;                        /* TachoRuleKind */
  gint16 saved[TACHO_MAX_SAVED_REGS]; /* in words from the CFA, for each of the arch's saved_regs */
} TachoRule;
