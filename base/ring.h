/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Rings of records with one writer and one reader: perf's, BPF's, and tacho's own queues.
 * The data pages are mapped twice in a row where that is allowed, so a record that wraps is read
 * in place. One thread may read a ring while another writes it.
 *
 * The other end of a queue may be a hostile process. Positions and sizes are checked here, but it
 * can change a record's bytes at any time: read each field once. */
#pragma once

#include <glib.h>

#define TACHO_RING_HEADER_SIZE 8

typedef struct TachoRing TachoRing;

typedef struct
{
  guint32 type;       /* 0 in a BPF ring */
  guint16 misc;       /* from perf's header */
  guint32 size;       /* of @data, which is what follows the header */
  const guint8 *data; /* aligned to 8 bytes */
} TachoRingRecord;

typedef enum
{
  TACHO_RING_RECORD,
  TACHO_RING_END,
  TACHO_RING_CORRUPT, /* the rest of the batch was skipped, so TACHO_RING_END comes next */
} TachoRingStatus;

/* A queue on a sealed memfd. @size is rounded up to a power of two. A queue that is often empty
 * keeps to its first pages, so a generous size costs memory only while it is needed. */
TachoRing *tacho_ring_new_queue (gsize size, GError **error);

/* The other end of a queue. Like the next two, it does not keep @fd. */
TachoRing *tacho_ring_map_queue (int fd, GError **error);

/* @size is a power of two, and at least a page. Without @try_mirror, or where the kernel refuses
 * the second mapping, the one record that wraps is copied. */
TachoRing *tacho_ring_map_perf (int fd, gsize size, gboolean try_mirror, GError **error);

/* @size is that of the BPF map. */
TachoRing *tacho_ring_map_bpf (int fd, gsize size, gsize max_record_size, GError **error);

void tacho_ring_free (TachoRing *self);

/* The memfd of a queue from tacho_ring_new_queue, owned by the ring. */
int tacho_ring_get_fd (const TachoRing *self);

gsize tacho_ring_get_size (const TachoRing *self);
gboolean tacho_ring_is_mirrored (const TachoRing *self);

/* How much was written and not yet released. Any thread may ask. */
gsize tacho_ring_get_unread (const TachoRing *self);

/* Reading: a batch is what had been written at tacho_ring_begin. */
void tacho_ring_begin (TachoRing *self);

/* A record is good until the release, and a copied one until the next call. */
TachoRingStatus tacho_ring_next (TachoRing *self, TachoRingRecord *record);

/* Gives the space of all records read so far back to the writer. The batch may go on. */
void tacho_ring_release (TachoRing *self);

/* Writing, to a queue: returns room for @max_size bytes in one piece, or NULL if it is too full. */
void *tacho_ring_reserve (TachoRing *self, gsize max_size);

/* Publishes the first @size bytes of the last reservation. */
void tacho_ring_commit (TachoRing *self, guint32 type, gsize size);

/* For the writer: the bytes that the reader has not yet released. */
gsize tacho_ring_get_used (const TachoRing *self);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (TachoRing, tacho_ring_free)
