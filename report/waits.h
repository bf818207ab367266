/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The places at which a profile's threads waited, and who ended those waits. */
#pragma once

#include "report/tree.h"

typedef enum
{
  TACHO_WAKER_THREAD,
  TACHO_WAKER_OUTSIDE,   /* a process whose stack was not recorded */
  TACHO_WAKER_NO_THREAD, /* an interrupt */
} TachoWakerKind;

TachoWakerKind tacho_waker_get_kind (const TachoDict *dict, TachoWaker waker);

/* Where some threads waited, or where they ended the waits of others. */
typedef struct
{
  GArray *chain; /* as of tacho_own_calls_find, as far out as all of its stacks agree */
  TachoAmount amount;
  guint n_threads;
  TachoId task; /* the thread with the most of that time */
  guint64 task_weight;
} TachoSite;

typedef struct
{
  TachoSite site;
  TachoWakerKind kind;
} TachoWakerSite;

typedef struct
{
  TachoSite site;
  TachoState state;
  gboolean is_idle;
  gboolean is_gil;

  /* These three divide the site's time. */
  GPtrArray *wakers;   /* of TachoWakerSite, heaviest first */
  TachoAmount unended; /* it went on at the end of the profile's time */
  TachoAmount unknown;
} TachoWaitSite;

/* Of TachoWaitSite, heaviest first, with those that are set aside. Waits of one state are one site
 * if their innermost own calls are the same. It reads the events again. */
GPtrArray *tacho_waits_collect (TachoProfile *profile);

/* Likewise, but all waits that have one of the @chosen functions of @tree in their stack are one
 * site, whose state is that of the first. Waits for a CPU are left out, since nobody wakes a thread
 * from those. Wakers stay apart unless their whole chains agree. */
GPtrArray *tacho_waits_collect_under (TachoProfile *profile, const TachoTree *tree,
                                      const gboolean *chosen);
