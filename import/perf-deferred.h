/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Joins the samples of `perf record --call-graph fp,defer` to their user chains, which the kernel
 * writes only when the thread returns to user space. All records keep their order, so those behind
 * a sample wait with it. */
#pragma once

#include "import/perf-reorder.h"

/* When more than this waits, the oldest sample is set aside, and follows once its chain has come.
 * When as much again is set aside, a sample goes on without its chain, marked as cut. */
#define TACHO_PERF_MAX_WAITING_SIZE (48 * 1024 * 1024)

typedef struct TachoPerfJoiner TachoPerfJoiner;

/* Borrows @item, and may change it. */
typedef void (*TachoPerfDeliver) (gpointer data, TachoPerfItem *item);

TachoPerfJoiner *tacho_perf_joiner_new (TachoPerfDeliver deliver, gpointer data);
void tacho_perf_joiner_free (TachoPerfJoiner *self);

/* Borrows @item, and may change it. */
void tacho_perf_joiner_add (TachoPerfJoiner *self, TachoPerfItem *item);

/* Delivers all that still waits. */
void tacho_perf_joiner_finish (TachoPerfJoiner *self);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (TachoPerfJoiner, tacho_perf_joiner_free)
