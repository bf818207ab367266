/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The share of each instruction of a function. A capture holds no code, so this says which is
 * wanted, and counts once somebody has read it from the program's file. */
#pragma once

#include "report/profile.h"

typedef struct
{
  guint64 elf_addr;
  guint size;
  const char *text;
  guint64 target_elf_addr; /* of a call or a jump, or 0 */
  const char *target;      /* the function that it leads to, or NULL */
  const char *host;        /* the real function that holds it, or NULL */

  /* The line in the function itself, and the innermost function that was inlined there. */
  const char *source; /* or NULL */
  guint32 line;
  const char *inlined; /* or NULL */
  const char *inlined_source;
  guint32 inlined_line;

  TachoAmount self;
  TachoAmount total; /* with what it calls */
} TachoInstruction;

/* One function in one build of its file. */
typedef struct
{
  guint32 function;
  TachoId file;
  GArray *frames;    /* of guint32: those of the function there that have an address */
  GArray *elf_addrs; /* of guint64: theirs, rising */

  /* For the reader of the file to fill in. */
  GArray *instructions; /* of TachoInstruction */
  GStringChunk *texts;
  char *problem; /* why some or all are missing, or NULL */
} TachoCodeListing;

/* Of TachoCodeListing, for the @chosen functions that are native code. */
GPtrArray *tacho_code_listings_new (const TachoProfile *profile, const gboolean *chosen);

/* Sorts the instructions by address, and gives them their amounts. */
void tacho_code_listings_count (GPtrArray *listings, const TachoProfile *profile);

/* The instruction that holds @elf_addr, or NULL. Only once they are counted. */
TachoInstruction *tacho_code_listing_find (const TachoCodeListing *self, guint64 elf_addr);
