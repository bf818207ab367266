/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What a processor's part of a scan works with. A scan runs the code forward on symbolic values
 * until it returns, and sees where the return address and the saved registers then came from. */
#pragma once

#include "base/map.h"
#include "symbolizer/arch/scan.h"

#define TACHO_MAX_WAITING_PATHS 32
#define TACHO_MAX_SCAN_STORES 32
#define TACHO_MAX_SCAN_OFFSET (1 << 28)

/* Bases that are no register. Those past them stand for values that are not known. */
#define TACHO_RELOADED_SP TACHO_MAX_DWARF_REGS /* the stack pointer, once read from the frame */
#define TACHO_CONSTANT (TACHO_RELOADED_SP + 1) /* zero */

/* A register as it was at the start plus @offset, or with @loaded the word at that address. */
typedef struct
{
  guint32 base : 31;
  guint32 loaded : 1;
  gint32 offset;
} TachoValue;

struct TachoScanPath
{
  guint64 elf_addr;
  TachoValue regs[TACHO_MAX_DWARF_REGS];
  struct
  {
    TachoValue address;
    TachoValue value;
  } stores[TACHO_MAX_SCAN_STORES];
  guint n_stores;
  TachoValue sp_at_call; /* the highest, of the calls that may not return */
  TachoValue sp_source;  /* what TACHO_RELOADED_SP stands for, if it is loaded */
};

struct TachoScan
{
  const TachoArch *arch;
  const TachoMachineCode *code;
  TachoRule *rule;
  guint64 goal_elf_addr;       /* the return address to reach from a function's start, or 0 */
  guint max_instructions;      /* over all paths */
  guint64 same_frame_elf_addr; /* a return address at which the frame is as at the start, or 0 */
  gboolean passes_jumps;
  gboolean passed_a_call;
  guint64 kept_regs;            /* as they were at the start, at the return that was found */
  struct TachoCallees *callees; /* those that were followed; NULL if none are to be */
  guint32 n_unknowns;
  TachoMap visited;
  TachoScanPath waiting[TACHO_MAX_WAITING_PATHS];
  guint n_waiting;
};

static inline TachoValue
tacho_scan_unknown (TachoScan *self)
{
  return (TachoValue){ .base = TACHO_CONSTANT + 1 + self->n_unknowns++ };
}

static inline gboolean
tacho_value_is_known (TachoValue value)
{
  return value.base <= TACHO_RELOADED_SP;
}

static inline gboolean
tacho_value_is_same (TachoValue a, TachoValue b)
{
  return a.base == b.base && a.loaded == b.loaded && a.offset == b.offset;
}

static inline gboolean
tacho_value_is_at_or_below (TachoValue a, TachoValue b)
{
  return a.base == b.base && a.loaded == b.loaded && a.offset <= b.offset;
}

static inline TachoValue
tacho_scan_add (TachoScan *self, TachoValue value, gint64 amount)
{
  if (value.loaded || ABS (amount) > TACHO_MAX_SCAN_OFFSET ||
      ABS (value.offset) > TACHO_MAX_SCAN_OFFSET)
    return tacho_scan_unknown (self);
  value.offset += (gint32) amount;
  return value;
}

static inline TachoValue
tacho_scan_load (TachoScan *self, const TachoScanPath *path, TachoValue address)
{
  for (guint i = 0; i < path->n_stores; i++)
    if (tacho_value_is_same (path->stores[i].address, address))
      return path->stores[i].value;
  if (address.loaded || !tacho_value_is_known (address))
    return tacho_scan_unknown (self);
  address.loaded = TRUE;
  return address;
}

static inline void
tacho_scan_store (TachoScanPath *path, TachoValue address, TachoValue value)
{
  guint i = 0;

  while (i < path->n_stores && !tacho_value_is_same (path->stores[i].address, address))
    i++;
  if (i == TACHO_MAX_SCAN_STORES)
    return;
  path->stores[i].address = address;
  path->stores[i].value = value;
  path->n_stores = MAX (path->n_stores, i + 1);
}

void tacho_scan_begin (TachoScan *self, const TachoArch *arch, const TachoMachineCode *code,
                       TachoRule *rule);
void tacho_scan_begin_path (TachoScan *self, TachoScanPath *path, guint64 elf_addr);

/* Whether @path may run its next instruction: it is the first to come there, and within the limit.
 */
gboolean tacho_scan_visit (TachoScan *self, const TachoScanPath *path);

gboolean tacho_scan_has_tables (TachoScan *self, guint64 elf_addr);
void tacho_scan_set_reg (TachoScan *self, TachoScanPath *path, guint reg, TachoValue value);

/* The address in register @reg plus @offset, which the code is about to use. */
TachoValue tacho_scan_get_address (TachoScan *self, const TachoScanPath *path, guint reg,
                                   gint64 offset);

/* @target is 0 if it is not known. */
void tacho_scan_pass_call (TachoScan *self, TachoScanPath *path, guint64 target);

/* Goes one way at a branch and leaves the other for later. */
void tacho_scan_branch (TachoScan *self, TachoScanPath *path, guint64 target);

/* The rest fill the rule from the end of @path, and return whether they could. */

/* For a tail call. */
gboolean tacho_scan_leave (TachoScan *self, TachoScanPath *path);

gboolean tacho_scan_return (TachoScan *self, TachoScanPath *path);

/* For a jump from generated code into the middle of a function that has tables. */
gboolean tacho_scan_leave_by_tables (TachoScan *self, TachoScanPath *path, guint64 target);

/* For a path that began at its function's start. */
gboolean tacho_scan_arrive (TachoScan *self, const TachoScanPath *path);
