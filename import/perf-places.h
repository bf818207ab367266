/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Where the files of the recorded machine may be on this one. A perf.data can name any path, so
 * nothing but regular files is ever opened. The functions that open return -1 if there is none. */
#pragma once

#include "import/perf-header.h"

typedef struct
{
  const TachoPerfHeader *header;
  int root_fd; /* of --symfs, or -1 */
  char *caches[3];
} TachoPerfPlaces;

/* @symfs may be NULL. @self needs clearing even after a failure. */
gboolean tacho_perf_places_init (TachoPerfPlaces *self, const TachoPerfHeader *header,
                                 const char *symfs, GError **error);
void tacho_perf_places_clear (TachoPerfPlaces *self);

/* Whether the header names this host, and whether it also names the running kernel's release. */
gboolean tacho_perf_places_same_host (const TachoPerfPlaces *self);
gboolean tacho_perf_places_same_release (const TachoPerfPlaces *self);

/* @path on this machine, and below --symfs, where its symbolic links stay too. */
int tacho_perf_open_local (const char *path);
int tacho_perf_places_open_in_root (const TachoPerfPlaces *self, const char *path);

/* From perf's build-ID cache, where @leaf is "elf", "vdso" or "kallsyms". */
int tacho_perf_places_open_cached (const TachoPerfPlaces *self, const TachoBuildId *id,
                                   const char *leaf);

/* As "ab/cdef", the way folders that are keyed by build ID spell it. */
char *tacho_build_id_to_path (const TachoBuildId *id);

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC (TachoPerfPlaces, tacho_perf_places_clear)
