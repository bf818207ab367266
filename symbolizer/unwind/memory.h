/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The memory of one process, and the copies of its generated code. Worker only.
 *
 * A sample comes up to a second late, and by then the code may be patched, replaced or gone with
 * its process. So each page is kept from its first use. */
#pragma once

#include "base/map.h"

#define TACHO_CODE_PAGE_SIZE 4096

typedef struct TachoMemory TachoMemory;

typedef struct
{
  guint64 runtime_addr;
  gint64 read_ns;
  guint8 bytes[TACHO_CODE_PAGE_SIZE];
  guint32 version; /* counts its changes; 0 until it could be read */

  /* Of code-sites.c. */
  TachoMap site_numbers;
  GArray *sites; /* or NULL */

  /* Private. */
  TachoMemory *owner;
  GList link;
} TachoCodePage;

/* Takes @fd, which is /proc/PID/mem. */
TachoMemory *tacho_memory_new (int fd);
void tacho_memory_free (TachoMemory *self);

/* Reads what is there now. The bytes are hostile, and prove nothing about a sample's time. */
gboolean tacho_memory_read (TachoMemory *self, guint64 runtime_addr, void *bytes, gsize size);

/* The page of @runtime_addr, read again unless that was tried at @since_ns or later. It stays until
 * thousands of other pages have been asked for, in any process. */
TachoCodePage *tacho_memory_get_page (TachoMemory *self, guint64 runtime_addr, gint64 since_ns);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (TachoMemory, tacho_memory_free)
