/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The memory of one process, and the copies of its generated code. Worker only.
 *
 * A sample comes up to a second late, and by then the code may be patched, replaced or gone with
 * its process. So each page is kept from its first use, with a record of what has changed in it. */
#pragma once

#include "base/map.h"

#define TACHO_CODE_PAGE_SIZE 4096
#define TACHO_CODE_CELL_SIZE 16 /* changes are recorded for so many bytes at once */
#define TACHO_N_CODE_CELLS (TACHO_CODE_PAGE_SIZE / TACHO_CODE_CELL_SIZE)
#define TACHO_MAX_CODE_VERSION ((1u << 29) - 1)

typedef struct TachoMemory TachoMemory;

/* Versions count the changes that were seen in one process. 0 stands for never. */
typedef struct
{
  guint64 runtime_addr;
  gint64 read_ns;
  guint8 bytes[TACHO_CODE_PAGE_SIZE];

  guint32 first_version;                 /* when it could first be read */
  guint32 version;                       /* when any byte last changed */
  guint32 major_version;                 /* the latest of @first_version and the two arrays */
  guint32 rewritten[TACHO_N_CODE_CELLS]; /* when most bytes of the cell changed at once */
  guint32 repointed[TACHO_N_CODE_CELLS]; /* when a word of it became another pointer to data */

  /* Of code-sites.c. */
  TachoMap site_numbers;
  GArray *sites; /* or NULL */

  /* Private. */
  TachoMemory *owner;
  GList link;
  gboolean is_watched;
} TachoCodePage;

/* Takes @fd, which is /proc/PID/mem. */
TachoMemory *tacho_memory_new (int fd);
void tacho_memory_free (TachoMemory *self);

/* Reads what is there now. The bytes are hostile, and prove nothing about a sample's time. */
gboolean tacho_memory_read (TachoMemory *self, guint64 runtime_addr, void *bytes, gsize size);

/* The page of @runtime_addr, read again unless that was tried at @since_ns or later. It stays until
 * thousands of other pages have been asked for, in any process. */
TachoCodePage *tacho_memory_get_page (TachoMemory *self, guint64 runtime_addr, gint64 since_ns);

/* From now on, looks for changes in @page even when no sample falls there. */
void tacho_memory_watch (TachoMemory *self, TachoCodePage *page);

/* To be called for each sample: so often, it reads the watched pages again. */
void tacho_memory_keep_watch (TachoMemory *self, gint64 time_ns);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (TachoMemory, tacho_memory_free)
