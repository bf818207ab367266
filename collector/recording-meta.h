/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Writes down how and where a live capture is recorded. */
#pragma once

#include "collector/recording-options.h"

void tacho_describe_recording (TachoWriter *writer, const TachoRecordingOptions *options,
                               const TachoSamplerInfo *info);

/* The sampler's notes, which can grow while it runs. */
void tacho_describe_problems (TachoWriter *writer, const TachoSamplerInfo *info);

/* Notes it if so many tasks have ended that the time after their last samples matters. */
void tacho_describe_short_tasks (TachoWriter *writer, const TachoSamplerInfo *info, guint64 n_exits,
                                 guint64 n_samples);

void tacho_describe_size_limit (TachoWriter *writer, const TachoRecordingOptions *options);

/* Notes it if the recording ended at a limit of time, or for @reason, which may be NULL. */
void tacho_describe_early_end (TachoWriter *writer, const TachoRecordingOptions *options,
                               gint64 length_ns, const char *reason);
