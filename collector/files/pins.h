/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The files that processes have mapped, each held by identity from the moment it is seen.
 * tacho_pins_get, tacho_pins_preview and tacho_pin_unref are for any thread, the rest for one. */
#pragma once

#include "collector/files/blocking-io.h"
#include "collector/past.h"

typedef struct TachoPins TachoPins;
typedef struct TachoPin TachoPin;

/* Where and when a mapping was seen. */
typedef struct
{
  gint32 pid;
  gint32 tid;
  gint64 time_ns;
  guint64 root_id; /* stands in for the inode generation, which /proc does not give */
} TachoSighting;

/* Lent by tacho_pins_open until tacho_pins_expire. */
typedef struct
{
  int fd; /* -1 on failure */
  int root_fd;
  TachoUnknown failure;
  gboolean is_elf;
  gboolean unverified;
} TachoOpenFile;

typedef void (*TachoPinFunc) (TachoPin *pin, gpointer data);

/* @past may be NULL. @forget is told of each pin before it goes. */
TachoPins *tacho_pins_new (const TachoPast *past, gboolean always_on, TachoBlockingIo *io,
                           TachoPinFunc forget, gpointer data);
void tacho_pins_free (TachoPins *self);

/* Returns a reference to the mapping's pin, and starts to open the file if it is new.
 * NULL for anonymous memory. Never blocks. */
TachoPin *tacho_pins_get (TachoPins *self, const TachoMmapRecord *mmap, TachoSighting sighting);

/* Takes an mmap record as soon as it is read, while even a short process lives. Completes the
 * identity in it, and starts to open the file. */
void tacho_pins_preview (TachoPins *self, TachoRecord *record);

/* Whether @pin holds the very file that @mmap, as /proc lists it, names. Never blocks. */
gboolean tacho_pins_holds (TachoPins *self, const TachoPin *pin, const TachoMmapRecord *mmap);

/* Returns FALSE while the file is still being opened. On a file system that is stuck, it counts as
 * missing. */
gboolean tacho_pins_open (TachoPins *self, TachoPin *pin, TachoOpenFile *opened);

/* Whether what was read from the file may not be what ran, since it was written to in place. */
gboolean tacho_pins_is_spoiled (TachoPins *self, TachoPin *pin);

/* Drops pins that nothing has used for a while, and descriptors over the limit. */
void tacho_pins_expire (TachoPins *self, gint64 now_ns);

TachoPin *tacho_pin_ref (TachoPin *pin);
void tacho_pin_unref (TachoPin *pin);

/* Never 0 and never reused. */
guint32 tacho_pin_get_id (const TachoPin *pin);

/* Without the kernel's " (deleted)". */
const char *tacho_pin_get_path (const TachoPin *pin);

/* The one that the record stated, in hex, or "". */
const char *tacho_pin_get_build_id (const TachoPin *pin);

gboolean tacho_pin_is_jitdump (const TachoPin *pin);

/* Whether it had no name on disk when it was mapped: a memfd, shared memory or a deleted file. */
gboolean tacho_pin_is_unlinked (const TachoPin *pin);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (TachoPin, tacho_pin_unref)
