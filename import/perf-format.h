/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What perf adds to the kernel's records. A file has the byte order of the machine that made it. */
#pragma once

#include "base/cursor.h"

#define TACHO_PERF_MAGIC G_GUINT64_CONSTANT (0x32454c4946524550) /* "PERFILE2" */
#define TACHO_PERF_PIPE_HEADER_SIZE 16
#define TACHO_PERF_RECORD_HEADER_SIZE 8
#define TACHO_PERF_MAX_RECORD 65536
#define TACHO_PERF_MAX_TIME_NS (G_MAXINT64 / 2) /* so that a time and an offset add up */

typedef enum
{
  TACHO_PERF_ATTR = 64, /* the first type that is not the kernel's */
  TACHO_PERF_TRACING_DATA = 66,
  TACHO_PERF_BUILD_ID = 67,
  TACHO_PERF_FINISHED_ROUND = 68,
  TACHO_PERF_AUXTRACE = 71,
  TACHO_PERF_EVENT_UPDATE = 78,
  TACHO_PERF_FEATURE = 80,
  TACHO_PERF_COMPRESSED = 81,
  TACHO_PERF_COMPRESSED2 = 83,
} TachoPerfType;

static inline guint16
tacho_perf_u16 (TachoCursor *in, gboolean swapped)
{
  guint16 value = tacho_cursor_u16 (in);

  return swapped ? GUINT16_SWAP_LE_BE (value) : value;
}

static inline guint32
tacho_perf_u32 (TachoCursor *in, gboolean swapped)
{
  guint32 value = tacho_cursor_u32 (in);

  return swapped ? GUINT32_SWAP_LE_BE (value) : value;
}

static inline guint64
tacho_perf_u64 (TachoCursor *in, gboolean swapped)
{
  guint64 value = tacho_cursor_u64 (in);

  return swapped ? GUINT64_SWAP_LE_BE (value) : value;
}
