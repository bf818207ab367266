/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The options that say what to sample and how, shared by `record` and `top`. */
#pragma once

#include "collector/recording.h"

typedef struct TachoSamplingOptions TachoSamplingOptions;

/* Adds -p, --children, --unit, --cgroup, -a, --wall, -F, --event, --sampler, --stack-limit,
 * --unwind, --no-inline, --signatures, --user-only and --daemon to @context. */
TachoSamplingOptions *tacho_sampling_options_new (GOptionContext *context);
void tacho_sampling_options_free (TachoSamplingOptions *self);

/* After parsing: whether any of -p, --unit, --cgroup and -a was given, and whether --daemon was. */
gboolean tacho_sampling_options_has_target (const TachoSamplingOptions *self);
gboolean tacho_sampling_options_wants_daemon (const TachoSamplingOptions *self);

/* Fills in @options, which then points into @self. With no target it is the whole machine. */
gboolean tacho_sampling_options_resolve (TachoSamplingOptions *self, TachoRecordingOptions *options,
                                         GError **error);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (TachoSamplingOptions, tacho_sampling_options_free)
