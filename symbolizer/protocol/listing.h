/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The instructions of one function, as a worker lists them. */
#pragma once

#include <glib.h>

#define TACHO_MAX_LISTED_SIZE (512 * 1024) /* bytes of code */

typedef enum
{
  TACHO_LISTING_SOUND,
  TACHO_LISTING_NO_CODE, /* the file has none at that address, as a separate debug file */
  TACHO_LISTING_OTHER_PROCESSOR,
  TACHO_LISTING_NO_LIBRARY, /* for this processor's instructions */
  TACHO_LISTING_TOO_LARGE,
  TACHO_N_LISTING_FAULTS,
} TachoListingFault;

typedef struct
{
  guint64 elf_addr;
  guint size;
  const char *text;
  guint64 target_elf_addr; /* of a call or a jump, where the file tells; or 0 */
  const char *target;      /* the function that it leads to, or NULL */
} TachoListedInstruction;

/* A part that the compiler has moved away, such as ".cold", is a listing of its own. */
typedef struct
{
  TachoListingFault fault;
  const TachoListedInstruction *instructions; /* one after the other */
  guint n_instructions;
} TachoListing;
