/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Keeps one recording running into segments, and mends what goes wrong: a full disk, a removed
 * folder, a cgroup that is not there yet. Its calls block. Owned by one thread. */
#pragma once

#include "collector/recording.h"
#include "daemon/settings.h"

typedef struct
{
  TachoCounters counters; /* since the daemon started */
  const char *sampler;    /* or NULL if it is not sampling; lasts for ever */
  const char *problem;    /* why it is not being written, or NULL; borrowed until the next call */
} TachoKeeperState;

typedef struct TachoKeeper TachoKeeper;

TachoKeeper *tacho_keeper_new (void);

/* Completes the open segment. */
void tacho_keeper_free (TachoKeeper *self);

/* Does what is due under @settings, and returns the milliseconds until it wants the next call. */
guint tacho_keeper_tend (TachoKeeper *self, TachoSettings *settings);

/* Blocks until the samples up to now have gone from every CPU through to the disk, or failed to. */
void tacho_keeper_flush (TachoKeeper *self);

TachoKeeperState tacho_keeper_get_state (TachoKeeper *self);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (TachoKeeper, tacho_keeper_free)
