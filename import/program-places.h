/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The paths at which a recorded program or library may be now. Only a build ID tells if it is. */
#pragma once

#include "import/import.h"

typedef struct
{
  GStrv paths; /* the likeliest first */
  int vdso_fd; /* private */
} TachoProgramPlaces;

TachoProgramPlaces *tacho_program_places_new (const char *recorded_path, const char *build_id,
                                              const TachoImportOptions *options);
void tacho_program_places_free (TachoProgramPlaces *self);

/* The debug folders of @options as absolute paths, which a worker needs. */
GStrv tacho_program_places_dup_debug_dirs (const TachoImportOptions *options);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (TachoProgramPlaces, tacho_program_places_free)
