/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Finds the files that hold a program's debug information, and proves that they are its own.
 * Worker only. */
#pragma once

#include "symbolizer/elf/elf-file.h"

typedef struct
{
  const char *path; /* of the program, below @root_fd */
  int root_fd;      /* -1 for our own root */
  const char *const *debug_dirs;
} TachoDebugSearch;

/* Says whether @candidate is the file sought. */
typedef gboolean (*TachoDebugCheck) (TachoElfFile *candidate, gpointer data);

/* The separate debug file, by build ID or .gnu_debuglink, and its path. */
TachoElfFile *tacho_debug_find_separate (const TachoDebugSearch *where, TachoElfFile *file,
                                         char **found_path);

/* The file that dwz moved a part of @file's DWARF to. @path is where @file was found. */
TachoElfFile *tacho_debug_find_shared (const TachoDebugSearch *where, TachoElfFile *file,
                                       const char *path);

/* That file's build ID, or NULL if there is none. */
char *tacho_debug_get_shared_id (TachoElfFile *file);

/* A file of split DWARF: at @path, or with the same base name beside the program or in a debug
 * folder. */
TachoElfFile *tacho_debug_find_split (const TachoDebugSearch *where, const char *path,
                                      TachoDebugCheck check, gpointer data);

/* The symbols that are packed into @file as MiniDebugInfo. */
TachoElfFile *tacho_debug_unpack_mini (TachoElfFile *file);

gboolean tacho_debug_has_dwarf (TachoElfFile *file);
