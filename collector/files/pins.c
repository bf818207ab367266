/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "collector/files/pins.h"

#include "base/clock.h"
#include "base/io.h"
#include "base/map.h"
#include "collector/files/held-file.h"
#include "collector/files/subvolumes.h"

#include <string.h>

#define DELETED " (deleted)"
#define MAX_DESCRIPTORS 3072
#define DESCRIPTORS_PER_FILE 3
#define MAX_UNUSED_PINS 512
#define COPY_BUDGET (24 * 1024 * 1024)

/* An open file keeps its file system from being unmounted, so unused ones do not stay long. */
#define LINGER_NS (20 * TACHO_NS_PER_SECOND)

/* By then the tracker has seen every record that the collector threads had. */
#define IN_FLIGHT_NS (3 * TACHO_NS_PER_SECOND)

struct TachoPin
{
  gint references; /* the table holds none, and frees the pin some time after the last has gone */
  guint32 id;
  TachoMmapRecord mmap; /* the identity, and where it was last seen */
  TachoSighting sighting;
  guint64 scope;
  char *path;
  char build_id[2 * TACHO_MAX_BUILD_ID_SIZE + 1];
  gboolean unlinked;

  gint64 born_ns;
  gint64 used_ns;
  TachoPin *older; /* an earlier file with the same identity */
  GList link;
  GList open_link;

  TachoHeldFile *file; /* NULL while it is closed to save descriptors */
  gint32 opener_tid;   /* through which it was sought */
  gboolean has_tried_again;
  TachoFileStamp stamp;
};

struct TachoPins
{
  const TachoPast *past;
  TachoBlockingIo *io;
  TachoPinFunc forget;
  gpointer data;
  guint max_open;
  gssize *copy_budget;
  TachoSubvolumes *subvolumes;

  GMutex lock;
  GHashTable *newest; /* by identity */
  GQueue by_use;      /* the least recent first */
  GQueue open;        /* likewise, those with a file */
  guint32 last_id;
  gint64 swept_ns;
};

static guint
hash_identity (gconstpointer data)
{
  const TachoPin *pin = data;

  return (guint) tacho_hash (pin->mmap.inode ^ pin->scope ^ pin->mmap.subvolume << 32) ^
         g_str_hash (pin->mmap.path);
}

static gboolean
equal_identity (gconstpointer left, gconstpointer right)
{
  const TachoPin *a = left;
  const TachoPin *b = right;

  return a->mmap.device == b->mmap.device && a->mmap.inode == b->mmap.inode &&
         a->mmap.subvolume == b->mmap.subvolume && a->scope == b->scope &&
         g_str_equal (a->mmap.path, b->mmap.path) &&
         a->mmap.build_id_size == b->mmap.build_id_size &&
         memcmp (a->mmap.build_id, b->mmap.build_id, a->mmap.build_id_size) == 0;
}

TachoPins *
tacho_pins_new (const TachoPast *past, gboolean always_on, TachoBlockingIo *io, TachoPinFunc forget,
                gpointer data)
{
  TachoPins *self = g_new0 (TachoPins, 1);

  self->past = past;
  self->io = io;
  self->forget = forget;
  self->data = data;
  self->max_open = MIN (tacho_raise_fd_limit () / 2, MAX_DESCRIPTORS) / DESCRIPTORS_PER_FILE;
  self->copy_budget = g_atomic_rc_box_new (gssize);
  *self->copy_budget = always_on ? 0 : COPY_BUDGET;
  self->subvolumes = tacho_subvolumes_new ();
  g_mutex_init (&self->lock);
  self->newest = g_hash_table_new (hash_identity, equal_identity);
  return self;
}

static void
close_file (TachoPins *self, TachoPin *pin)
{
  if (pin->file == NULL)
    return;
  if (pin->stamp.size == 0)
    pin->stamp = tacho_held_file_get_stamp (pin->file);
  tacho_held_file_release (g_steal_pointer (&pin->file), self->io);
  g_queue_unlink (&self->open, &pin->open_link);
}

static void
drop_pin (TachoPins *self, TachoPin *pin)
{
  if (g_hash_table_lookup (self->newest, pin) == pin)
    g_hash_table_remove (self->newest, pin);
  g_queue_unlink (&self->by_use, &pin->link);
  close_file (self, pin);
  g_free ((char *) pin->mmap.path);
  g_free (pin->path);
  g_free (pin);
}

void
tacho_pins_free (TachoPins *self)
{
  while (self->by_use.head != NULL)
    drop_pin (self, self->by_use.head->data);
  g_hash_table_unref (self->newest);
  g_atomic_rc_box_release (self->copy_budget);
  tacho_subvolumes_free (self->subvolumes);
  g_mutex_clear (&self->lock);
  g_free (self);
}

static gboolean
is_vdso (const char *path)
{
  return g_str_equal (path, "[vdso]");
}

static gboolean
is_anonymous (const char *path)
{
  static const char *const prefixes[] = { "//anon", "/anon_hugepage", "/dev/zero", "/SYSV" };

  for (gsize i = 0; i < G_N_ELEMENTS (prefixes); i++)
    if (g_str_has_prefix (path, prefixes[i]))
      return TRUE;
  return path[0] == '\0' || (path[0] == '[' && !is_vdso (path));
}

static void
start_opening (TachoPins *self, TachoPin *pin)
{
  TachoHoldKind kind = is_vdso (pin->path)          ? TACHO_HOLD_VDSO
                       : tacho_pin_is_jitdump (pin) ? TACHO_HOLD_GROWING
                                                    : TACHO_HOLD_CODE;

  pin->opener_tid = pin->sighting.tid;
  if (self->past != NULL)
    pin->file = tacho_held_file_open_past (self->past, &pin->mmap);
  else
    pin->file = tacho_held_file_open (self->io, kind, &pin->mmap, pin->sighting.tid,
                                      pin->sighting.time_ns, self->copy_budget);
  g_queue_push_tail_link (&self->open, &pin->open_link);
}

static TachoPin *
add_pin (TachoPins *self, const TachoPin *key, TachoPin *older)
{
  TachoPin *pin = g_memdup2 (key, sizeof *key);

  pin->id = ++self->last_id;
  pin->mmap.path = g_strdup (key->mmap.path);
  pin->unlinked = g_str_has_suffix (key->mmap.path, DELETED);
  pin->path =
      g_strndup (key->mmap.path, strlen (key->mmap.path) - (pin->unlinked ? strlen (DELETED) : 0));
  for (gsize i = 0; i < key->mmap.build_id_size; i++)
    g_snprintf (pin->build_id + 2 * i, 3, "%02x", key->mmap.build_id[i]);
  pin->born_ns = key->sighting.time_ns;
  pin->older = older != NULL ? tacho_pin_ref (older) : NULL;
  pin->link.data = pin->open_link.data = pin;
  g_queue_push_tail_link (&self->by_use, &pin->link);
  g_hash_table_add (self->newest, pin);

  /* Far over the limit, a file has to wait until it is needed. */
  if (self->past == NULL && self->open.length < self->max_open + self->max_open / 2)
    start_opening (self, pin);
  return pin;
}

/* Whether a later mapping with this identity can be taken for the same file. */
static gboolean
still_holds (TachoPins *self, const TachoPin *pin, TachoSighting sighting)
{
  if (self->past != NULL || sighting.time_ns <= pin->sighting.time_ns)
    return TRUE;
  if (pin->file == NULL)
    return FALSE;
  return !tacho_held_file_is_stale (pin->file);
}

static void
touch (TachoPins *self, TachoPin *pin)
{
  g_queue_unlink (&self->by_use, &pin->link);
  g_queue_push_tail_link (&self->by_use, &pin->link);
  if (pin->file != NULL)
    {
      g_queue_unlink (&self->open, &pin->open_link);
      g_queue_push_tail_link (&self->open, &pin->open_link);
    }
}

TachoPin *
tacho_pins_get (TachoPins *self, const TachoMmapRecord *mmap, TachoSighting sighting)
{
  TachoPin key = { .mmap = *mmap, .sighting = sighting };
  g_autoptr (GMutexLocker) locker = NULL;
  TachoPin *pin;

  if (is_anonymous (mmap->path))
    return NULL;
  key.mmap.build_id_size = MIN (mmap->build_id_size, TACHO_MAX_BUILD_ID_SIZE);
  key.scope = mmap->inode_generation ^ sighting.root_id;

  /* A 32-bit vdso is read from the process, which could have changed it, so it is not shared. */
  if (is_vdso (mmap->path))
    key.scope = mmap->runtime_addr > G_MAXUINT32 ? mmap->size << 32 : (guint32) sighting.pid;

  locker = g_mutex_locker_new (&self->lock);
  pin = g_hash_table_lookup (self->newest, &key);
  while (pin != NULL && pin->older != NULL && sighting.time_ns < pin->born_ns)
    pin = pin->older;
  if (pin == NULL ||
      (pin == g_hash_table_lookup (self->newest, &key) && !still_holds (self, pin, sighting)))
    pin = add_pin (self, &key, pin);
  else if (sighting.time_ns > pin->sighting.time_ns)
    {
      pin->sighting = sighting;
      pin->mmap.runtime_addr = mmap->runtime_addr;
      pin->mmap.size = mmap->size;
    }
  pin->used_ns = MAX (pin->used_ns, sighting.time_ns);
  touch (self, pin);
  return tacho_pin_ref (pin);
}

void
tacho_pins_preview (TachoPins *self, TachoRecord *record)
{
  g_autoptr (TachoPin) pin = NULL;

  if (self->past == NULL)
    tacho_subvolumes_identify (self->subvolumes, record);
  pin = tacho_pins_get (self, &record->mmap,
                        (TachoSighting){ record->pid, record->tid, record->time_ns, 0 });
}

/* While a file is open, no other can get its inode number. */
gboolean
tacho_pins_holds (TachoPins *self, const TachoPin *pin, const TachoMmapRecord *mmap)
{
  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&self->lock);

  return pin->mmap.device == mmap->device && pin->mmap.inode == mmap->inode && pin->file != NULL &&
         !tacho_held_file_is_stale (pin->file);
}

static void
close_surplus (TachoPins *self)
{
  while (self->open.length > self->max_open)
    close_file (self, self->open.head->data);
}

/* The process through which a file was sought may have been gone, while a later one lives. */
static gboolean
try_later_process (TachoPins *self, TachoPin *pin)
{
  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&self->lock);

  if (self->past != NULL || pin->has_tried_again || pin->opener_tid == pin->sighting.tid)
    return FALSE;
  pin->has_tried_again = TRUE;
  close_file (self, pin);
  start_opening (self, pin);
  return TRUE;
}

gboolean
tacho_pins_open (TachoPins *self, TachoPin *pin, TachoOpenFile *opened)
{
  TachoHeldFile *file;

  g_mutex_lock (&self->lock);
  touch (self, pin);
  if (pin->file == NULL)
    {
      close_surplus (self);
      start_opening (self, pin);
    }
  file = pin->file;
  g_mutex_unlock (&self->lock);

  if (!tacho_held_file_get (file, self->io, opened) ||
      (opened->fd < 0 && opened->failure == TACHO_UNKNOWN_FILE_CHANGED &&
       try_later_process (self, pin)))
    return FALSE;
  if (opened->fd >= 0 && tacho_pins_is_spoiled (self, pin))
    *opened = (TachoOpenFile){ .fd = -1, .root_fd = -1, .failure = TACHO_UNKNOWN_FILE_CHANGED };
  return TRUE;
}

gboolean
tacho_pins_is_spoiled (TachoPins *self, TachoPin *pin)
{
  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&self->lock);

  return pin->file != NULL && tacho_held_file_is_spoiled (pin->file, pin->stamp);
}

void
tacho_pins_expire (TachoPins *self, gint64 now_ns)
{
  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&self->lock);
  guint n_unused = 0;

  close_surplus (self);
  if (self->past != NULL || now_ns - self->swept_ns < TACHO_NS_PER_SECOND)
    return;
  self->swept_ns = now_ns;
  for (GList *link = self->by_use.tail, *next; link != NULL; link = next)
    {
      TachoPin *pin = link->data;

      next = link->prev;
      if (pin->older != NULL && now_ns - pin->born_ns > IN_FLIGHT_NS)
        g_clear_pointer (&pin->older, tacho_pin_unref);
      if (g_atomic_int_get (&pin->references) > 0)
        pin->used_ns = now_ns;
      else if (pin->older == NULL &&
               now_ns - pin->used_ns > (++n_unused > MAX_UNUSED_PINS ? IN_FLIGHT_NS : LINGER_NS))
        {
          self->forget (pin, self->data);
          drop_pin (self, pin);
        }
    }
}

TachoPin *
tacho_pin_ref (TachoPin *pin)
{
  g_atomic_int_inc (&pin->references);
  return pin;
}

void
tacho_pin_unref (TachoPin *pin)
{
  g_atomic_int_add (&pin->references, -1);
}

guint32
tacho_pin_get_id (const TachoPin *pin)
{
  return pin->id;
}

const char *
tacho_pin_get_path (const TachoPin *pin)
{
  return pin->path;
}

const char *
tacho_pin_get_build_id (const TachoPin *pin)
{
  return pin->build_id;
}

gboolean
tacho_pin_is_jitdump (const TachoPin *pin)
{
  const char *name = strrchr (pin->path, '/');

  return name != NULL && g_str_has_prefix (name, "/jit-") && g_str_has_suffix (name, ".dump");
}

gboolean
tacho_pin_is_unlinked (const TachoPin *pin)
{
  return pin->unlinked;
}
