/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What a task is called in reports, from what was recorded and from its cgroup's path. */
#pragma once

#include "capture/dict.h"

/* The name that its runtime gave it, or else as tacho_cgroup_get_container. NULL for none. */
char *tacho_task_dup_container (const TachoDict *dict, const TachoTask *task);

/* "NAMESPACE/NAME", or else as tacho_cgroup_get_pod. NULL for none. */
char *tacho_task_dup_pod (const TachoDict *dict, const TachoTask *task);

/* The real uid, or TACHO_NO_UID. */
guint32 tacho_task_get_uid (const TachoTask *task);

/* The name of that uid, or else its number. NULL if it is not known. */
char *tacho_task_dup_user (const TachoDict *dict, const TachoTask *task);

/* Its command line, or else its program's name in brackets, as ps has it. */
char *tacho_task_dup_command (const TachoDict *dict, const TachoTask *task);
