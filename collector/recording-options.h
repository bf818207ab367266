/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What a live recording is asked to do. */
#pragma once

#include "collector/pipeline.h"
#include "collector/sampling/sampler.h"

typedef struct
{
  TachoSamplerOptions sampler; /* the recording sets `early` itself */
  TachoPipelineOptions pipeline;
  const char *description;    /* of the target, for `tacho info` */
  gint64 duration_ns;         /* 0 for no limit */
  gboolean duration_is_limit; /* nobody asked for it, so reaching it is noted */
  guint64 max_bytes;          /* of one capture; 0 for no limit */
  guint flush_ms;             /* 0 for one second */

  /* After a failed write, go on and count samples as lost until tacho_recording_rotate. */
  gboolean survive_write_errors;
} TachoRecordingOptions;

/* The words for a TachoSamplerKind and a TachoUnwindMode, in options, on the bus and in captures.
 */
extern const char *const tacho_sampler_names[3];
extern const char *const tacho_unwind_names[3];

/* The copy owns all that it points to. It has the defaults filled in, and with_children adds the
 * descendants that run now to its pids. */
void tacho_recording_options_copy (TachoRecordingOptions *self, const TachoRecordingOptions *given);
void tacho_recording_options_clear (TachoRecordingOptions *self);
