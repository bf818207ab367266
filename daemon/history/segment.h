/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The files of the history, each a capture. SERIAL-open.tacho is being written, or was when the
 * daemon died. Sealing renames it SERIAL-FIRST-LAST.tacho, after the earliest and latest UTC times
 * that it really holds. So names stay true when the clock steps, and serials keep the order. */
#pragma once

#include "capture/event.h"

#define TACHO_SEGMENT_NAME_SIZE 64

typedef struct
{
  char name[TACHO_SEGMENT_NAME_SIZE];
  guint64 serial;
  gboolean sealed;
  TachoSpan extent; /* all time unless sealed */
  guint64 disk_bytes;
} TachoSegment;

/* Of TachoSegment, by serial. Files with other names are left out. */
GArray *tacho_segment_list (const char *folder, GError **error);

/* Returns a descriptor for writing. */
int tacho_segment_create (const char *folder, guint64 serial, GError **error);

/* Seals a segment that is no longer written, or removes it if it holds nothing. */
void tacho_segment_seal (const char *folder, guint64 serial);

/* Returns a descriptor for reading, even if the segment was sealed since it was listed.
 * One that has been removed gives TACHO_ERROR_NOT_FOUND. */
int tacho_segment_open (const char *folder, const TachoSegment *segment, GError **error);

/* The number of samples that could not be written, kept for the next start. It is a symbolic link's
 * text, since that needs no free block. Saving 0 removes it. */
void tacho_segment_save_unwritten (int folder_fd, guint64 count);
guint64 tacho_segment_load_unwritten (int folder_fd);

gboolean tacho_segment_remove (const char *folder, const TachoSegment *segment, GError **error);
