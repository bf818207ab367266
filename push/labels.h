/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What a receiver knows a series of profiles by. Every distinct set of labels costs it memory, so
 * their number is bounded. */
#pragma once

#include "capture/dict.h"

typedef enum
{
  TACHO_LABEL_SERVICE,
  TACHO_LABEL_HOST,
  TACHO_LABEL_CONTAINER,
  TACHO_LABEL_POD,
  TACHO_LABEL_NAMESPACE,
  TACHO_LABEL_PROCESS,
  TACHO_LABEL_COMMAND,
  TACHO_N_LABELS,
} TachoLabel;

/* The keys of those labels in each protocol. */
extern const char *const tacho_pyroscope_keys[TACHO_N_LABELS];
extern const char *const tacho_otlp_keys[TACHO_N_LABELS];

typedef struct TachoLabeller TachoLabeller;

/* @keys is one of the above. @given has the user's KEY=VALUE, and may be NULL. */
TachoLabeller *tacho_labeller_new (const char *const *keys, char *const *given,
                                   gboolean has_commands, GError **error);
void tacho_labeller_free (TachoLabeller *self);

/* Keys and values in turn, for a task that was sampled at @time_ns. */
GStrv tacho_labeller_dup_labels (TachoLabeller *self, const TachoDict *dict, TachoId task,
                                 gint64 time_ns);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (TachoLabeller, tacho_labeller_free)
