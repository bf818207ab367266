/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Finds where a series jumps by more than its own noise explains. On both sides of a jump it fits
 * lines of one slope, so a daily rise or fall is none. */
#pragma once

#include "report/changes/spikes.h"

/* A row of bins, without the last. */
typedef struct
{
  guint first;
  guint end;
} TachoBins;

typedef struct
{
  TachoBins before; /* what was fitted; the bins between the two were left out */
  TachoBins after;
  TachoBins room; /* from the edge before it to the next, or to the ends of the series */
  double from;    /* in CPUs, at the edge */
  double to;
  double score;       /* in standard errors */
  gboolean holds;     /* most of it is there also at some distance */
  gboolean is_abrupt; /* and it is no steep part of a smooth rise; always set in a flat load */
} TachoEdge;

/* Of TachoEdge, in order. Bins whose flag in @left_out is set do not count. Those that are
 * too weak to be sure of go to @faint. */
GArray *tacho_edges_find (const TachoLoad *load, const guint8 *left_out, GArray *faint);

/* Sets @edge's levels from its bins before and after. FALSE if too few of them count. */
gboolean tacho_edge_measure (TachoEdge *edge, const TachoLoad *load, const guint8 *left_out);

static inline double
tacho_edge_get_size (const TachoEdge *edge)
{
  return edge->to - edge->from;
}
