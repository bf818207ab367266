/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Tells a program's pointers from its other words. The build picks the folder of processor.h. */
#pragma once

#include <processor.h>

/* A read that faults costs as much as a hundred that do not, so sort out what is no pointer. */
static __always_inline bool
may_be_pointer (__u64 value)
{
  return (value & (~0ULL << USER_ADDRESS_BITS | 7)) == 0 && value >= 0x100000;
}
