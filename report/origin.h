/* SPDX-License-Identifier: GPL-2.0-or-later */
/* How an input was recorded, as its description tells. A remedy must be one that its recorder
 * takes. */
#pragma once

#include "capture/reader.h"

typedef enum
{
  TACHO_SOURCE_RECORDING, /* of `tacho record` or `tacho top`, with the daemon or without */
  TACHO_SOURCE_HISTORY,
  TACHO_SOURCE_PERF_DATA,
  TACHO_SOURCE_FOLDED,
  TACHO_SOURCE_PERF_SCRIPT,
  TACHO_SOURCE_PPROF,
} TachoSource;

typedef enum
{
  TACHO_BPF_USED,
  TACHO_BPF_DECLINED,    /* the perf sampler was asked for */
  TACHO_BPF_FORBIDDEN,   /* the user lacked the privilege */
  TACHO_BPF_UNAVAILABLE, /* the kernel or the build cannot do it */
  TACHO_BPF_UNSTATED,    /* it was not used, and the input does not say why */
} TachoBpfUse;

typedef struct
{
  TachoSource source;
  TachoBpfUse bpf;
  guint64 frequency;   /* or 0 */
  guint64 stack_limit; /* of a copied stack, in bytes; 0 if none was copied */
  gboolean follows_frame_pointers;
  gboolean is_of_command;
  gboolean is_of_pids;
  const char *target;       /* such as the command line, or NULL */
  const char *distribution; /* the ID of its machine's os-release, or NULL */
} TachoOrigin;

/* Borrows from @reader. */
TachoOrigin tacho_origin_of (const TachoReader *reader);

gboolean tacho_origin_equal (const TachoOrigin *a, const TachoOrigin *b);
