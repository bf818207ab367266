/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "collector/system/signatures.h"

/* Bit 55 tells the kernel's addresses from a program's, and the top byte is never a signature. */
#define ALL_USER_BITS G_GUINT64_CONSTANT (0x007fffffffffffff)

/* The kernel chooses the size of addresses when it boots, and xpaclri clears what that leaves over.
 * It is in the space of hints, so an older processor does nothing. The result equals the kernel's
 * NT_ARM_PAC_MASK, which only a tracer could ask for. */
guint64
tacho_get_signature_mask (void)
{
  guint64 stripped;

  __asm__("mov x30, %1; hint #7; mov %0, x30" : "=r"(stripped) : "r"(ALL_USER_BITS) : "x30");
  return ALL_USER_BITS ^ stripped;
}
