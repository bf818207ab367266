/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The pipeline's last step: completes each event that leaves the outbox, counts it, and hands it to
 * the writer. The pipeline sets the members. */
#pragma once

#include "collector/labels.h"
#include "collector/pipeline.h"
#include "collector/waits.h"

typedef struct
{
  TachoContext *context;
  TachoLabels *labels;
  TachoWaits *waits;
  TachoWriter *writer;   /* NULL while no capture can be written */
  guint64 charged_bytes; /* of the writer's, to the quota */
  TachoCounters counters;
  guint64 n_given;     /* samples, to the current writer */
  guint64 n_unwritten; /* samples, by earlier writers, and not yet owned up to */
} TachoDelivery;

/* A TachoOutboxFunc. */
void tacho_delivery_take (const TachoOutgoing *outgoing, gpointer data);

/* Call it before more samples are delivered, or they would pay for those before them. */
void tacho_delivery_charge_quota (TachoDelivery *self, gboolean starts_anew);

guint64 tacho_delivery_count_unwritten (const TachoDelivery *self);
