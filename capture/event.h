/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What a capture holds, in time order. Ids refer to a TachoDict. */
#pragma once

#include "capture/dict.h"

/* Stored in captures: append only. */
typedef enum
{
  TACHO_EVENT_SAMPLE,
  TACHO_EVENT_MMAP,
  TACHO_EVENT_COMM,
  TACHO_EVENT_FORK,
  TACHO_EVENT_EXIT,
  TACHO_EVENT_LOST,
  TACHO_N_EVENT_TYPES,
} TachoEventType;

typedef struct
{
  TachoEventType type;
  guint32 cpu;
  gint64 time_ns; /* since 1970 when read; see tacho_writer_set_clock for writing */
  TachoId task;   /* for a comm event, with the new name; for a fork, the child; 0 for a loss */
  union
  {
    struct
    {
      TachoId stack;
      TachoId kind;   /* string: what was sampled, such as "cpu-clock" or "page-faults" */
      guint64 weight; /* of all @count: nanoseconds if tacho_kind_is_time, else occurrences */
      guint64 count;  /* 1, except for imported totals */
      TachoEnd end;
    } sample;
    struct
    {
      guint64 runtime_addr;
      guint64 size;
      guint64 file_offset;
      TachoId file;
    } mmap;
    struct
    {
      gboolean exec;
    } comm;
    struct
    {
      gint32 parent_pid;
      gint32 parent_tid;
    } fork;
    struct
    {
      TachoLoss reason;
      guint64 count;
    } lost;
  };
} TachoEvent;

/* A stretch of wall time. */
typedef struct
{
  gint64 first_ns;
  gint64 last_ns;
} TachoSpan;

#define TACHO_ALL_TIME ((TachoSpan){ G_MININT64, G_MAXINT64 })

/* Something that may make a result mislead. */
typedef struct
{
  char *key;  /* for scripts, such as "no-kernel" */
  char *text; /* the cause and the remedy */
} TachoNote;

static inline gboolean
tacho_kind_is_time (const char *kind)
{
  return g_str_has_prefix (kind, "cpu-clock") || g_str_has_prefix (kind, "task-clock");
}
