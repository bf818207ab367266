/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The pipeline's first step: shows each record to the tracker, decides whether it belongs in the
 * capture, and puts its events into the outbox and its stack before a worker. The pipeline sets the
 * first members. */
#pragma once

#include "collector/argument-finder.h"
#include "collector/commands.h"
#include "collector/labels.h"
#include "collector/waits.h"
#include "collector/workers/pool.h"

typedef struct
{
  TachoContext *context;
  TachoTracker *tracker;
  TachoPool *pool;
  TachoLabels *labels;
  TachoCommands *commands;
  TachoArgumentFinder *argument_finder; /* NULL unless samples come without arguments */
  TachoOutbox *outbox;
  TachoWaits *waits;

  gint64 now_ns;              /* of the record being fed */
  gint64 new_program_ns;      /* of the last sample of one */
  TachoSampleRecord withheld; /* the kind and weight of others' samples, not yet owned up to */
  gint64 withheld_told_ns;
} TachoIntake;

/* These two are as in pipeline.h. */
void tacho_intake_feed (TachoIntake *self, const TachoRecord *record);
void tacho_intake_adopt (TachoIntake *self, gint32 pid, gint64 time_ns, gboolean with_maps);

/* For an event that is nobody's. */
void tacho_intake_post (TachoIntake *self, const TachoEvent *event);

void tacho_intake_post_mmap (TachoIntake *self, TachoThread *thread, const TachoMmapRecord *mmap,
                             guint32 cpu);
void tacho_intake_post_withheld (TachoIntake *self);
