/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Puts into the dictionary what needs no worker: a thread's identity and a sample's kernel frames.
 * Both are remembered, since nearly every sample repeats them. */
#pragma once

#include "collector/tracker/tracker.h"
#include "collector/workers/context.h"

typedef struct TachoLabels TachoLabels;

TachoLabels *tacho_labels_new (TachoContext *context);
void tacho_labels_free (TachoLabels *self);

/* With a @cgroup_id of 0, the task has the cgroup that its process was last seen in. */
TachoId tacho_labels_add_task (TachoLabels *self, TachoThread *thread, guint64 cgroup_id);

/* The same task with a runtime's @name for its thread, if the kernel has the start of that, or only
 * the name of the process. */
TachoId tacho_labels_rename_task (TachoLabels *self, TachoId id, const char *name);

TachoId tacho_labels_add_kind (TachoLabels *self, const char *kind);

/* Returns the kernel frames as a stack that is upside down, for tacho_labels_join. */
TachoId tacho_labels_add_kernel_frames (TachoLabels *self, const TachoSampleRecord *sample);
TachoId tacho_labels_join (TachoLabels *self, TachoId user_stack, TachoId kernel_frames);

/* Whether any frame of @stack is one of @functions, which end with NULL. */
gboolean tacho_labels_has_function (TachoLabels *self, TachoId stack, const char *const *functions);

/* A stack of one frame that is no code, such as "[not sampled]". */
TachoId tacho_labels_add_stand_in (TachoLabels *self, const char *name);

/* Takes in a TACHO_RECORD_KSYMBOL. */
void tacho_labels_update_kernel (TachoLabels *self, const TachoRecord *record);

/* Keeps the path of a cgroup that was just made, for samples that are seen after its removal. */
void tacho_labels_remember_cgroup (TachoLabels *self, guint64 id, const char *path);

/* The same for the cgroup of a sample that was just taken, from any thread. A recording of a cgroup
 * is not told of those that systemd makes inside it. */
void tacho_labels_preview_cgroup (TachoLabels *self, gint32 tid, guint64 id);
