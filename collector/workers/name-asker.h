/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Puts questions about one file at a time to a worker, and waits for the answers.
 * A file that crashes or hangs the worker costs only its own answers. */
#pragma once

#include "collector/workers/client.h"

typedef struct TachoNameAsker TachoNameAsker;

/* Borrows @debug_dirs. Starts no worker yet. */
TachoNameAsker *tacho_name_asker_new (const char *const *debug_dirs, TachoNameFlags flags);
void tacho_name_asker_free (TachoNameAsker *self);

/* Makes @path the file in question. Returns its build ID, borrowed until the next call, or NULL if
 * it is no ELF file. */
const char *tacho_name_asker_open (TachoNameAsker *self, const char *path);

/* The same for root, with a worker that has the rights of the file's owner. That one can enter her
 * private folders, and a hostile file of hers reaches no other user's. Returns NULL if this process
 * is not root's, or the file is. */
const char *tacho_name_asker_open_as_owner (TachoNameAsker *self, const char *path);

/* The build ID of the file that dwz moved a part of this one's DWARF to, or NULL. */
const char *tacho_name_asker_get_shared_id (const TachoNameAsker *self);

typedef void (*TachoNameAnswer) (gpointer data, guint index, const TachoName *name);

void tacho_name_asker_ask (TachoNameAsker *self, const guint64 *elf_addrs, guint count,
                           TachoNameAnswer answer, gpointer data);

/* The same for tacho_worker_locate. */
void tacho_name_asker_locate (TachoNameAsker *self, const guint64 *file_offsets, guint count,
                              TachoNameAnswer answer, gpointer data);

typedef void (*TachoListingAnswer) (gpointer data, const TachoListing *listing);

/* The same for tacho_worker_list. Returns FALSE if the worker failed. */
gboolean tacho_name_asker_list (TachoNameAsker *self, guint64 elf_addr, TachoListingAnswer answer,
                                gpointer data);

/* FALSE if a worker could not be started. Then no file has opened since. */
gboolean tacho_name_asker_check (const TachoNameAsker *self, GError **error);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (TachoNameAsker, tacho_name_asker_free)
