/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Fills a TachoPerfHeader from the optional sections of a file, or from the records that stand in
 * for them. These functions fail only past a limit. */
#pragma once

#include "import/perf-header.h"

typedef enum
{
  TACHO_PERF_FEATURE_BUILD_IDS = 2,
  TACHO_PERF_FEATURE_HOST = 3,
  TACHO_PERF_FEATURE_KERNEL = 4,
  TACHO_PERF_FEATURE_MACHINE = 6,
  TACHO_PERF_FEATURE_CPUS = 7,
  TACHO_PERF_FEATURE_COMMAND = 11,
  TACHO_PERF_FEATURE_EVENTS = 12,
  TACHO_PERF_FEATURE_FOLDER = 24,
  TACHO_PERF_FEATURE_CLOCK = 29,
} TachoPerfFeature;

gboolean tacho_perf_feature_is_used (guint64 feature);

gboolean tacho_perf_read_feature (TachoPerfHeader *header, guint64 feature, TachoCursor in,
                                  GError **error);

/* Takes in a record of any type, and ignores those that describe nothing. */
gboolean tacho_perf_read_description (TachoPerfHeader *header, const TachoRingRecord *raw,
                                      GError **error);
