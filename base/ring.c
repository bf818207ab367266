/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "base/ring.h"
#include "base/error.h"
#include "base/io.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/bpf.h>
#include <linux/perf_event.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#define MAX_QUEUE_SIZE (1U << 30)
#define MAX_PERF_RECORD_SIZE 65536
#define REWIND_OFFSET (128 * 1024) /* an empty queue starts over once it is this far in */

typedef enum
{
  KIND_QUEUE,
  KIND_PERF,
  KIND_BPF,
} Kind;

/* Queues and BPF rings: the size leaves out the header and the padding to 8 bytes. */
typedef union
{
  guint64 word;
  struct perf_event_header perf;
  struct
  {
    guint32 size;
    guint32 type;
  } plain;
} Header;

typedef struct
{
  guint8 *start;
  gsize size;
} Mapping;

struct TachoRing
{
  Kind kind;
  int fd;
  Mapping mappings[2];
  guint8 *data;
  gsize size;
  gsize readable; /* from @data on: more than @size when mirrored */
  guint64 *head;
  guint64 *tail;
  guint64 *floor; /* a queue's writer skipped to here when it was empty */

  /* Each end trusts only its own copy of its position. */
  guint64 read_position;
  guint64 batch_end;
  gboolean mirror_checked;
  guint8 *scratch;

  guint64 write_position;
  guint64 write_floor;
};

static guint64
load_acquire (const guint64 *shared)
{
  return __atomic_load_n (shared, __ATOMIC_ACQUIRE);
}

static void
store_release (guint64 *shared, guint64 value)
{
  __atomic_store_n (shared, value, __ATOMIC_RELEASE);
}

static gsize
page_size (void)
{
  return (gsize) sysconf (_SC_PAGESIZE);
}

static guint64
round_up (guint64 value, guint64 power_of_two)
{
  return (value + power_of_two - 1) & ~(power_of_two - 1);
}

static gboolean
map (Mapping *mapping, gsize size, int protection, int flags, int fd, gsize offset)
{
  void *start = mmap (NULL, size, protection, flags, fd, (off_t) offset);

  if (start == MAP_FAILED)
    return FALSE;
  *mapping = (Mapping){ start, size };
  return TRUE;
}

static void
unmap (Mapping *mapping)
{
  if (mapping->start != NULL)
    munmap (mapping->start, mapping->size);
  *mapping = (Mapping){ 0 };
}

/* perf maps only the control page and the data together, so the lower copy goes over the upper
 * copy's control page. Kernels that forbid splitting a perf mapping refuse that. */
static gboolean
map_twice (Mapping *mapping, int fd, gsize size)
{
  gsize whole = page_size () + size;
  int protection = PROT_READ | PROT_WRITE;

  if (!map (mapping, whole + size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0))
    return FALSE;
  if (mmap (mapping->start + size, whole, protection, MAP_SHARED | MAP_FIXED, fd, 0) !=
          MAP_FAILED &&
      mmap (mapping->start, whole, protection, MAP_SHARED | MAP_FIXED, fd, 0) != MAP_FAILED)
    return TRUE;
  unmap (mapping);
  return FALSE;
}

static TachoRing *
ring_new (Kind kind, gsize size)
{
  TachoRing *self = g_new0 (TachoRing, 1);

  self->kind = kind;
  self->fd = -1;
  self->size = size;
  return self;
}

static TachoRing *
map_with_control_page (Kind kind, int fd, gsize size, gboolean try_mirror, GError **error)
{
  g_autoptr (TachoRing) self = ring_new (kind, size);
  Mapping *mapping = &self->mappings[0];
  struct perf_event_mmap_page *control;

  if (!(try_mirror && map_twice (mapping, fd, size)) &&
      !(kind == KIND_PERF &&
        map (mapping, page_size () + size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0)))
    {
      tacho_fail_errno (error, errno, "cannot map a ring of %zu KiB", size / 1024);
      return NULL;
    }
  control = (struct perf_event_mmap_page *) mapping->start;
  self->head = (guint64 *) &control->data_head;
  self->tail = (guint64 *) &control->data_tail;
  self->floor = (guint64 *) &control->aux_head;
  self->data = mapping->start + page_size ();
  self->readable = mapping->size - page_size ();
  self->mirror_checked = kind != KIND_PERF;
  return g_steal_pointer (&self);
}

TachoRing *
tacho_ring_new_queue (gsize size, GError **error)
{
  tacho_autofd int fd = memfd_create ("tacho-queue", MFD_CLOEXEC | MFD_ALLOW_SEALING);
  gsize rounded = (gsize) 1 << g_bit_storage (CLAMP (size, page_size (), MAX_QUEUE_SIZE) - 1);
  TachoRing *self;

  if (fd < 0 || ftruncate (fd, (off_t) (page_size () + rounded)) < 0 ||
      fcntl (fd, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL) < 0)
    {
      tacho_fail_errno (error, errno, "cannot create a queue of %zu KiB", rounded / 1024);
      return NULL;
    }
  self = map_with_control_page (KIND_QUEUE, fd, rounded, TRUE, error);
  if (self != NULL)
    self->fd = g_steal_fd (&fd);
  return self;
}

TachoRing *
tacho_ring_map_queue (int fd, GError **error)
{
  struct stat status;
  gsize size = fstat (fd, &status) == 0 ? (gsize) status.st_size - page_size () : 0;

  if (size < page_size () || size > MAX_QUEUE_SIZE || (size & (size - 1)) != 0)
    {
      tacho_fail (error, TACHO_ERROR_CORRUPT, "descriptor %d is not a queue", fd);
      return NULL;
    }
  return map_with_control_page (KIND_QUEUE, fd, size, TRUE, error);
}

TachoRing *
tacho_ring_map_perf (int fd, gsize size, gboolean try_mirror, GError **error)
{
  return map_with_control_page (KIND_PERF, fd, size, try_mirror, error);
}

TachoRing *
tacho_ring_map_bpf (int fd, gsize size, gsize max_record_size, GError **error)
{
  g_autoptr (TachoRing) self = ring_new (KIND_BPF, size);
  gsize page = page_size ();

  /* The kernel fills the page tables at once, so map no more of the mirror than a record needs. */
  self->readable = size + MIN (size, round_up (max_record_size + sizeof (Header), page));
  if (!map (&self->mappings[0], page, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0) ||
      !map (&self->mappings[1], page + self->readable, PROT_READ, MAP_SHARED, fd, page))
    {
      tacho_fail_errno (error, errno, "cannot map a BPF ring of %zu KiB", size / 1024);
      return NULL;
    }
  self->tail = (guint64 *) self->mappings[0].start;
  self->head = (guint64 *) self->mappings[1].start;
  self->data = self->mappings[1].start + page;
  self->mirror_checked = TRUE;
  return g_steal_pointer (&self);
}

void
tacho_ring_free (TachoRing *self)
{
  if (self == NULL)
    return;
  unmap (&self->mappings[0]);
  unmap (&self->mappings[1]);
  tacho_close (&self->fd);
  g_free (self->scratch);
  g_free (self);
}

int
tacho_ring_get_fd (const TachoRing *self)
{
  return self->fd;
}

gsize
tacho_ring_get_size (const TachoRing *self)
{
  return self->size;
}

gboolean
tacho_ring_is_mirrored (const TachoRing *self)
{
  return self->readable > self->size;
}

void
tacho_ring_begin (TachoRing *self)
{
  self->batch_end = load_acquire (self->head);
  if (self->kind == KIND_QUEUE)
    {
      guint64 floor = load_acquire (self->floor);

      if (floor > self->read_position && floor <= self->batch_end)
        self->read_position = floor;
    }
}

static TachoRingStatus
skip_batch (TachoRing *self)
{
  self->read_position = self->batch_end;
  return TACHO_RING_CORRUPT;
}

/* Returns the @size bytes at @offset in one piece. */
static const guint8 *
join_wrapped (TachoRing *self, gsize offset, gsize size)
{
  gsize first = self->size - offset;

  if (self->scratch == NULL)
    self->scratch = g_malloc (MAX_PERF_RECORD_SIZE);
  memcpy (self->scratch, self->data + offset, first);
  memcpy (self->scratch + first, self->data, size - first);
  return self->scratch;
}

/* Nothing promises that two mappings of a perf ring show the same bytes. */
static void
check_mirror (TachoRing *self, gsize offset, gsize size)
{
  gsize first = MIN (size, self->size - offset);

  if (tacho_ring_is_mirrored (self) &&
      memcmp (self->data + offset, self->data + self->size + offset, first) != 0)
    self->readable = self->size;
  self->mirror_checked = TRUE;
}

TachoRingStatus
tacho_ring_next (TachoRing *self, TachoRingRecord *record)
{
  guint64 left = self->batch_end - self->read_position;
  gsize offset = self->read_position & (self->size - 1);
  const guint8 *start = self->data + offset;
  guint64 stride;
  Header header;

  if (left == 0)
    return TACHO_RING_END;
  if (left > self->size || offset % sizeof header != 0)
    return skip_batch (self);

  header.word = load_acquire ((const guint64 *) start);
  if (self->kind == KIND_PERF)
    {
      *record = (TachoRingRecord){ header.perf.type, header.perf.misc,
                                   header.perf.size - (guint32) sizeof header, NULL };
      stride = header.perf.size;
    }
  else
    {
      /* BPF moves the head when it reserves. tacho's program never discards a reservation. */
      if (self->kind == KIND_BPF && (header.plain.size & BPF_RINGBUF_BUSY_BIT) != 0)
        return TACHO_RING_END;
      *record = (TachoRingRecord){ self->kind == KIND_QUEUE ? header.plain.type : 0, 0,
                                   header.plain.size, NULL };
      stride = sizeof header + round_up (header.plain.size, sizeof header);
    }
  if (stride < sizeof header || stride > left || stride % sizeof header != 0)
    return skip_batch (self);

  if (G_UNLIKELY (!self->mirror_checked))
    check_mirror (self, offset, stride);
  if (G_UNLIKELY (offset + stride > self->readable))
    {
      if (self->kind != KIND_PERF)
        return skip_batch (self);
      start = join_wrapped (self, offset, stride);
    }
  record->data = start + sizeof header;
  self->read_position += stride;
  return TACHO_RING_RECORD;
}

void
tacho_ring_release (TachoRing *self)
{
  store_release (self->tail, self->read_position);
}

gsize
tacho_ring_get_used (const TachoRing *self)
{
  guint64 tail = load_acquire (self->tail);

  return MIN (self->write_position - MAX (tail, self->write_floor), self->size);
}

void *
tacho_ring_reserve (TachoRing *self, gsize max_size)
{
  gsize used = tacho_ring_get_used (self);

  if (max_size >= self->size || sizeof (Header) + max_size > self->size - used)
    return NULL;
  if (used == 0 && (self->write_position & (self->size - 1)) >= REWIND_OFFSET)
    {
      self->write_position = self->write_floor = round_up (self->write_position, self->size);
      store_release (self->floor, self->write_floor);
    }
  return self->data + (self->write_position & (self->size - 1)) + sizeof (Header);
}

void
tacho_ring_commit (TachoRing *self, guint32 type, gsize size)
{
  Header header = { .plain = { (guint32) size, type } };

  memcpy (self->data + (self->write_position & (self->size - 1)), &header, sizeof header);
  self->write_position += sizeof header + round_up (size, sizeof header);
  store_release (self->head, self->write_position);
}

gsize
tacho_ring_get_unread (const TachoRing *self)
{
  guint64 tail = load_acquire (self->tail);

  return load_acquire (self->head) - tail;
}
