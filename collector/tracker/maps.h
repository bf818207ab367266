/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The executable mappings of one process, sorted and disjoint. */
#pragma once

#include "collector/files/pins.h"
#include "symbolizer/protocol/terms.h"

typedef struct
{
  guint64 runtime_addr;
  guint64 size;
  guint64 file_offset;
  TachoPin *pin; /* NULL for anonymous code */
  gboolean is_loader;
  gboolean may_be_copy; /* it is anonymous, and @pin is the file whose place it has taken */
} TachoTrackedMapping;

/* An array of TachoTrackedMapping that holds a reference to each pin. */
GArray *tacho_maps_new (void);

/* Of all but those @kept. */
GArray *tacho_maps_copy (const GArray *maps, TachoKept kept);

/* The kernel never reports an unmapping, so a new area trims or splits all that it overlaps.
 * Returns whether anything changed. Past TACHO_MAX_MAPPINGS, it only clears its range. */
gboolean tacho_maps_insert (GArray *maps, const TachoTrackedMapping *area);

/* Counts the areas on either side that an insertion between these addresses cannot have touched. */
TachoKept tacho_maps_count_outside (const GArray *maps, guint64 first_runtime_addr,
                                    guint64 end_runtime_addr);

const TachoTrackedMapping *tacho_maps_find (const GArray *maps, guint64 runtime_addr);
