/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The options that say what to sample and how, shared by `record` and `top`. */
#pragma once

#include "collector/recording.h"

typedef struct TachoTargetArgs TachoTargetArgs;

/* Adds -p, --unit, --cgroup, -a, -F, --event, --sampler, --stack-limit, --unwind, --no-inline,
 * --signatures, --user-only and --daemon to @context. */
TachoTargetArgs *tacho_target_args_new (GOptionContext *context);
void tacho_target_args_free (TachoTargetArgs *self);

/* After parsing: whether any of -p, --unit, --cgroup and -a was given, and whether --daemon was. */
gboolean tacho_target_args_has_target (const TachoTargetArgs *self);
gboolean tacho_target_args_wants_daemon (const TachoTargetArgs *self);

/* Fills in @options, which then points into @self. With no target it is the whole machine. */
gboolean tacho_target_args_resolve (TachoTargetArgs *self, TachoRecordingOptions *options,
                                    GError **error);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (TachoTargetArgs, tacho_target_args_free)
