/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Runs the arm64 instructions that do not jump, for a scan. Moves, sums, loads and stores of whole
 * registers are followed. Of any other it matters only which register it writes. */
#include "symbolizer/arch/arm64/parts.h"
#include "symbolizer/arch/scan-path.h"

#define SP TACHO_ARM64_SP
#define FIRST_SAVED_REG 19

#define BITS(lowest, count) tacho_arm64_bits (word, lowest, count)
#define RD BITS (0, 5)
#define RN BITS (5, 5)
#define RT2 BITS (10, 5)
#define RM BITS (16, 5)
#define IS_64_BIT BITS (31, 1)
#define IS_VECTOR BITS (26, 1)

static TachoValue
make_constant (TachoScan *self, guint64 number)
{
  return number <= TACHO_MAX_SCAN_OFFSET
             ? (TachoValue){ .base = TACHO_CONSTANT, .offset = (gint32) number }
             : tacho_scan_unknown (self);
}

/* For an operand in which the number of the stack pointer means zero. */
static void
set (TachoScanPath *path, guint reg, TachoValue value)
{
  if (reg != SP)
    path->regs[reg] = value;
}

static void
forget (TachoScan *self, TachoScanPath *path, guint reg)
{
  set (path, reg, tacho_scan_unknown (self));
}

/* add and sub. One that sets the flags cannot write the stack pointer. */
static void
sum (TachoScan *self, TachoScanPath *path, guint32 word, TachoValue amount)
{
  TachoValue value = path->regs[RN];

  if (!IS_64_BIT || amount.base != TACHO_CONSTANT || amount.loaded)
    value = tacho_scan_unknown (self);
  else if (amount.offset != 0)
    value = tacho_scan_add (self, value, BITS (30, 1) ? -amount.offset : amount.offset);
  if (BITS (29, 1))
    set (path, RD, value);
  else
    tacho_scan_set_reg (self, path, RD, value);
}

static void
calculate_with_number (TachoScan *self, TachoScanPath *path, guint32 word)
{
  guint64 wide = (guint64) BITS (5, 16) << (BITS (21, 2) * 16);
  TachoValue old = path->regs[RD];

  if ((word & 0x1f800000) == 0x11000000)
    sum (self, path, word, make_constant (self, BITS (10, 12) << (BITS (22, 1) * 12)));
  else if ((word & 0x7f800000) == 0x52800000) /* movz */
    set (path, RD, make_constant (self, wide));
  else if ((word & 0x7fe00000) == 0x72a00000 && old.base == TACHO_CONSTANT) /* movk, lsl 16 */
    set (path, RD, make_constant (self, ((guint64) old.offset & 0xffff) | wide));
  else if ((word & 0x1f800000) == 0x12000000 && BITS (29, 2) != 3) /* and, which can align sp */
    path->regs[RD] = tacho_scan_unknown (self);
  else
    forget (self, path, RD);
}

static void
calculate_with_register (TachoScan *self, TachoScanPath *path, guint32 word)
{
  if ((word & 0xffe0ffe0) == 0xaa0003e0 && RM != SP) /* mov */
    set (path, RD, path->regs[RM]);
  else if ((word & 0x1fe00000) == 0x0b200000) /* add and sub, in the form that allows sp */
    sum (self, path, word,
         RM != SP && BITS (10, 5) == 0x18 ? path->regs[RM] : tacho_scan_unknown (self));
  else if ((word & 0x1fe00000) != 0x1a400000) /* ccmp writes no register */
    forget (self, path, RD);
}

/* There is room for few stores, so only those are kept that may be a frame's. */
static void
transfer (TachoScan *self, TachoScanPath *path, gboolean is_load, guint reg, TachoValue address)
{
  guint sp = path->regs[SP].base, fp = path->regs[TACHO_ARM64_FP].base;

  if (is_load)
    set (path, reg, tacho_scan_load (self, path, address));
  else if (reg != SP && (address.base == sp || address.base == fp) &&
           (reg >= TACHO_ARM64_FP || path->regs[reg].base == sp ||
            (path->regs[reg].base >= FIRST_SAVED_REG && path->regs[reg].base < SP)))
    tacho_scan_store (path, address, path->regs[reg]);
}

/* In the two bits of @mode, 1 moves the base register after the access and 3 before. */
static TachoValue
index_base (TachoScan *self, TachoScanPath *path, guint base, gint64 offset, guint mode)
{
  TachoValue before = path->regs[base], after = tacho_scan_get_address (self, path, base, offset);

  if (mode % 2 == 1)
    path->regs[base] = after;
  return mode == 1 ? before : after;
}

static void
transfer_pair (TachoScan *self, TachoScanPath *path, guint32 word)
{
  gboolean is_load = BITS (22, 1) != 0, is_whole = !IS_VECTOR && BITS (30, 2) == 2;
  gint64 size = IS_VECTOR ? 4 << BITS (30, 2) : is_whole ? 8 : BITS (30, 1) && !is_load ? 16 : 4;
  TachoValue address =
      index_base (self, path, RN, tacho_arm64_signed_bits (word, 15, 7) * size, BITS (23, 2));

  if (is_whole)
    {
      transfer (self, path, is_load, RD, address);
      transfer (self, path, is_load, RT2, tacho_scan_add (self, address, size));
    }
  else if (is_load && !IS_VECTOR)
    {
      forget (self, path, RD);
      forget (self, path, RT2);
    }
}

static void
transfer_one (TachoScan *self, TachoScanPath *path, guint32 word)
{
  gboolean is_load = BITS (22, 2) != 0, has_number = BITS (24, 1) || !BITS (21, 1);
  TachoValue address = tacho_scan_unknown (self);

  if (BITS (24, 1))
    address = index_base (self, path, RN, (gint64) BITS (10, 12) << BITS (30, 2), 0);
  else if (has_number)
    address = index_base (self, path, RN, tacho_arm64_signed_bits (word, 12, 9), BITS (10, 2));
  if (IS_VECTOR || (BITS (30, 2) == 3 && BITS (22, 2) == 2 && (has_number || BITS (10, 2) == 2)))
    return; /* the second is a prefetch */
  if (has_number && BITS (30, 2) == 3)
    transfer (self, path, is_load, RD, address);
  else if (is_load || (!has_number && BITS (10, 2) != 2)) /* an atomic operation loads too */
    forget (self, path, RD);
}

/* ld1 and its kind, when they move their base. Codecs restore their vector registers so. */
static void
transfer_vectors (TachoScan *self, TachoScanPath *path, guint32 word)
{
  static const guint8 n_vectors[16] = { 4, 0, 4, 0, 3, 0, 3, 1, 2, 0, 2 };

  path->regs[RN] = !BITS (24, 1) && RM == SP
                       ? tacho_scan_add (self, path->regs[RN],
                                         (gint64) n_vectors[BITS (12, 4)] * (8 << BITS (30, 1)))
                       : tacho_scan_unknown (self);
}

static void
access_memory (TachoScan *self, TachoScanPath *path, guint32 word)
{
  if ((word & 0x3a000000) == 0x28000000)
    transfer_pair (self, path, word);
  else if ((word & 0x3a000000) == 0x38000000)
    transfer_one (self, path, word);
  else if ((word & 0xbe800000) == 0x0c800000)
    transfer_vectors (self, path, word);
  else if ((word & 0x3f000000) == 0x08000000) /* exclusive or ordered; unused fields name zero */
    {
      forget (self, path, RM);
      forget (self, path, BITS (22, 1) ? RD : SP);
      forget (self, path, BITS (22, 1) ? RT2 : SP);
    }
  else if (!IS_VECTOR &&
           ((word & 0x3b000000) == 0x18000000 ? BITS (30, 2) != 3 : BITS (22, 2) != 0))
    forget (self, path, RD);
}

static gboolean
moves_from_vector (guint32 word)
{
  return ((word & 0x5f20fc00) == 0x1e200000 && (0x73 >> BITS (16, 3) & 1)) || /* fmov, fcvtzs */
         (word & 0x5f3e0000) == 0x1e180000 ||                                 /* to fixed point */
         (word & 0xbfe0ec00) == 0x0e002c00;                                   /* umov, smov */
}

void
tacho_arm64_execute (TachoScan *scan, TachoScanPath *path, guint32 word)
{
  if ((word & 0x1c000000) == 0x10000000)
    calculate_with_number (scan, path, word);
  else if ((word & 0x0e000000) == 0x0a000000)
    calculate_with_register (scan, path, word);
  else if ((word & 0x0a000000) == 0x08000000)
    access_memory (scan, path, word);
  else if ((word & 0xffa0f800) == 0x04205000) /* addvl: the length of vectors is not known */
    path->regs[RD] = tacho_scan_unknown (scan);
  else if (moves_from_vector (word) || (word & 0xfff00000) == 0xd5300000) /* mrs */
    forget (scan, path, RD);
  else if ((word & 0xff000000) == 0xd4000000) /* svc */
    forget (scan, path, 0);
}
