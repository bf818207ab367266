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
  TACHO_EVENT_WAIT, /* time that a thread spent off the CPU; a long wait comes in pieces */
  TACHO_EVENT_WAKE, /* who ended a wait: it repeats that wait's time, and adds none */
  TACHO_N_EVENT_TYPES,
} TachoEventType;

/* The thread that ended a wait. It has no stack if it was outside the target. With the pid 0 it is
 * no thread, and is named TACHO_WAKER_INTERRUPT or TACHO_WAKER_HIDDEN. */
typedef struct
{
  TachoId task;
  TachoId stack;
  TachoEnd end;
} TachoWaker;

#define TACHO_WAKER_INTERRUPT "[interrupt]"
#define TACHO_WAKER_HIDDEN "[another process]"

static inline TachoWaker
tacho_waker_add_nameless (TachoDict *dict, const char *label)
{
  TachoId name = tacho_dict_add_string (dict, label);
  TachoTask task = { .owner = TACHO_NO_UID, .comm = name, .process = name };

  return (TachoWaker){ tacho_dict_add_task (dict, &task), 0, TACHO_END_UNSTATED };
}

typedef struct
{
  TachoEventType type;
  guint32 cpu;
  gint64 time_ns; /* since 1970 when read; see tacho_writer_set_clock for writing */
  TachoId task;   /* for a comm event, with the new name; for a fork, the child; 0 for a loss */
  union
  {
    /* Also for a wait or a wake, whose kind is 0. These cover the @weight nanoseconds that end
     * @lag_ns before the event's time, and count in sampling periods. */
    struct
    {
      TachoId stack;
      TachoId kind;   /* string: what was sampled, such as "cpu-clock" or "page-faults" */
      guint64 weight; /* of all @count: nanoseconds if tacho_kind_is_time, else occurrences */
      guint64 count;  /* 1, except for imported totals */
      TachoEnd end;
      TachoState state;
      gint64 lag_ns;
      TachoWaker waker;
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

/* Whether it stands for a thread's time or work, running or waiting. */
static inline gboolean
tacho_event_is_sampled (const TachoEvent *event)
{
  return event->type == TACHO_EVENT_SAMPLE || event->type == TACHO_EVENT_WAIT;
}

/* As a recording counts them: a long wait stands for one in each of its periods. */
static inline guint64
tacho_event_count_samples (const TachoEvent *event)
{
  return event->type == TACHO_EVENT_WAIT ? event->sample.count : event->type == TACHO_EVENT_SAMPLE;
}

/* Whether its member is `sample`. */
static inline gboolean
tacho_event_has_stack (const TachoEvent *event)
{
  return tacho_event_is_sampled (event) || event->type == TACHO_EVENT_WAKE;
}

/* The time that a wait or a wake covers. */
static inline TachoSpan
tacho_event_get_span (const TachoEvent *event)
{
  gint64 last_ns = event->time_ns - event->sample.lag_ns;

  return (TachoSpan){ last_ns - (gint64) event->sample.weight, last_ns };
}
