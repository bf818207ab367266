/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The names of containers and pods, from the files that their runtimes and the kubelet keep.
 * docs/using/units.md lists them. No runtime is asked, so none can hold up a recording. */
#pragma once

#include <glib.h>

/* Each is NULL if it is not known. */
typedef struct
{
  char *container; /* in a pod of Kubernetes, "NAMESPACE/POD/NAME" */
  char *pod;       /* "NAMESPACE/POD" */
} TachoPlaceNames;

typedef struct TachoContainerNames TachoContainerNames;

TachoContainerNames *tacho_container_names_new (void);
void tacho_container_names_free (TachoContainerNames *self);

/* For the innermost container and pod of @cgroup. Borrowed until the next call. */
TachoPlaceNames tacho_container_names_find (TachoContainerNames *self, const char *cgroup);
