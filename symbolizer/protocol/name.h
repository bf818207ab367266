/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The name of one address. */
#pragma once

#include "capture/dict.h"

typedef struct
{
  const char *function;
  const char *source; /* or NULL */
  guint32 line;
  const char *stamp;     /* of the source, or NULL; see capture/source-stamp.h */
  const char *signature; /* as in a TachoSymbol, or NULL */
  const char *declared;  /* likewise */
  const char *shared;    /* for a callee whose code others share: the name of that code */
} TachoNameLevel;

/* Why a name may lack lines and inlined frames, although its file has DWARF. */
typedef enum
{
  TACHO_DWARF_SOUND,
  TACHO_DWARF_UNREADABLE,
  TACHO_DWARF_NO_SPLIT_FILE,
  TACHO_DWARF_NO_SHARED_FILE,
  TACHO_N_DWARF_FAULTS,
} TachoDwarfFault;

typedef struct
{
  TachoUnknown unknown;
  const TachoNameLevel *levels; /* innermost first; the last is the real function */
  guint n_levels;               /* 0 when unknown */
  guint64 start_elf_addr;       /* when unknown: where its function starts, else the address */
  TachoDwarfFault dwarf_fault;

  /* Of a call: its target, then the only target of each one's tail calls. A last one named "" says
   * that any other function was reached by a jump from the first. */
  const TachoNameLevel *callees;
  guint n_callees;
} TachoName;

typedef enum
{
  TACHO_NAME_INLINES = 1 << 0,    /* inlined frames and source lines: reads DWARF, may be slow */
  TACHO_NAME_SIGNATURES = 1 << 1, /* keep C++ parameter lists */
  TACHO_NAME_JIT_LINES = 1 << 2,  /* source lines of generated code, without the above's cost */
  /* The recorder reads source files, for their sums. Only for one that runs with the rights of
   * whoever gets the capture, so never for the daemon. */
  TACHO_NAME_SOURCE_SUMS = 1 << 3,
  TACHO_NAME_INSTRUCTIONS = 1 << 4, /* the worker will be asked for listings */
} TachoNameFlags;

/* No code is at this address. Its "function" is the build ID of the file that dwz moved a part of
 * this one's DWARF to, so that a client can fetch that file without parsing any itself. */
#define TACHO_NAME_ASK_SHARED_ID G_MAXUINT64

/* Gives @location that name, or "file+0xSTART" with the reason. */
void tacho_name_apply (const TachoName *name, TachoDict *dict, TachoId location);

/* A sentence for the user about the file at @path. @fault is not TACHO_DWARF_SOUND. */
char *tacho_dwarf_fault_explain (TachoDwarfFault fault, const char *path);
