/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "symbolizer/unwind/memory.h"

#include "base/clock.h"
#include "base/io.h"

#include <string.h>

#define MAX_PAGES 4096 /* of all processes */

/* A runtime patches calls and constants, which changes no more bytes of a cell than this. */
#define MAX_PATCHED_BYTES 9

/* malloc and mmap give addresses in this range. A Java heap, whose objects move, is below it unless
 * it is huge, and the other code of a runtime is within reach of a call. */
#define MIN_DATA_ADDR (G_GUINT64_CONSTANT (1) << 40)
#define MAX_DATA_ADDR (G_GUINT64_CONSTANT (1) << 47)
#define MAX_CODE_DISTANCE (16 * 1024 * 1024)

#define WATCH_INTERVAL_NS (40 * TACHO_NS_PER_MS)
#define WATCHED_PAGES_PER_SAMPLE 2

struct TachoMemory
{
  int fd;
  GHashTable *pages; /* by address */
  guint32 last_version;
  guint n_watched;
  guint n_samples; /* since the watched pages were read */
  gint64 watched_ns;
};

/* The least recently used first. A worker has one thread. */
static GQueue all_pages = G_QUEUE_INIT;

static void
free_page (gpointer data)
{
  TachoCodePage *page = data;

  page->owner->n_watched -= page->is_watched;
  g_queue_unlink (&all_pages, &page->link);
  tacho_map_clear (&page->site_numbers);
  g_clear_pointer (&page->sites, g_array_unref);
  g_free (page);
}

static guint
hash_addr (gconstpointer runtime_addr)
{
  return (guint) (*(const guint64 *) runtime_addr / TACHO_CODE_PAGE_SIZE);
}

TachoMemory *
tacho_memory_new (int fd)
{
  TachoMemory *self = g_new0 (TachoMemory, 1);

  self->fd = fd;
  self->pages = g_hash_table_new_full (hash_addr, g_int64_equal, NULL, free_page);
  return self;
}

void
tacho_memory_free (TachoMemory *self)
{
  g_hash_table_unref (self->pages);
  tacho_close (&self->fd);
  g_free (self);
}

gboolean
tacho_memory_read (TachoMemory *self, guint64 runtime_addr, void *bytes, gsize size)
{
  return runtime_addr <= G_MAXINT64 - size &&
         tacho_pread_all (self->fd, bytes, size, runtime_addr) == (gssize) size;
}

static gboolean
is_rewritten (const guint8 *before, const guint8 *after)
{
  guint n_changed = 0;

  for (gsize i = 0; i < TACHO_CODE_CELL_SIZE; i++)
    n_changed += before[i] != after[i];
  return n_changed > MAX_PATCHED_BYTES;
}

static gboolean
is_repointed (const guint8 *before, const guint8 *after, guint64 runtime_addr)
{
  guint64 word;

  for (gsize i = 0; i < TACHO_CODE_CELL_SIZE; i += sizeof word)
    {
      memcpy (&word, after + i, sizeof word);
      if (memcmp (&word, before + i, sizeof word) != 0 && word >= MIN_DATA_ADDR &&
          word < MAX_DATA_ADDR && word % sizeof word == 0 &&
          word - runtime_addr + MAX_CODE_DISTANCE > 2 * MAX_CODE_DISTANCE)
        return TRUE;
    }
  return FALSE;
}

static void
note_changes (TachoCodePage *page, const guint8 *bytes)
{
  for (gsize cell = 0; cell < TACHO_N_CODE_CELLS; cell++)
    {
      gsize at = cell * TACHO_CODE_CELL_SIZE;

      if (is_rewritten (page->bytes + at, bytes + at))
        page->major_version = page->rewritten[cell] = page->version;
      if (is_repointed (page->bytes + at, bytes + at, page->runtime_addr))
        page->major_version = page->repointed[cell] = page->version;
    }
}

/* Code that is gone keeps its last copy, since its last samples are still to come. */
static void
read_page (TachoMemory *self, TachoCodePage *page)
{
  guint8 bytes[TACHO_CODE_PAGE_SIZE];

  page->read_ns = tacho_monotonic_ns ();
  if (!tacho_memory_read (self, page->runtime_addr, bytes, sizeof bytes) ||
      (page->version != 0 && memcmp (bytes, page->bytes, sizeof bytes) == 0))
    return;
  page->version = self->last_version = MIN (self->last_version + 1, TACHO_MAX_CODE_VERSION);
  if (page->first_version == 0)
    page->first_version = page->major_version = page->version;
  else
    note_changes (page, bytes);
  memcpy (page->bytes, bytes, sizeof bytes);
}

static TachoCodePage *
add_page (TachoMemory *self, guint64 runtime_addr)
{
  TachoCodePage *oldest = all_pages.length >= MAX_PAGES ? all_pages.head->data : NULL;
  TachoCodePage *page = g_new0 (TachoCodePage, 1);

  if (oldest != NULL)
    g_hash_table_remove (oldest->owner->pages, &oldest->runtime_addr);
  page->runtime_addr = runtime_addr;
  page->owner = self;
  page->link.data = page;
  g_hash_table_insert (self->pages, &page->runtime_addr, page);
  read_page (self, page);
  return page;
}

TachoCodePage *
tacho_memory_get_page (TachoMemory *self, guint64 runtime_addr, gint64 since_ns)
{
  guint64 page_runtime_addr = runtime_addr - runtime_addr % TACHO_CODE_PAGE_SIZE;
  TachoCodePage *page = g_hash_table_lookup (self->pages, &page_runtime_addr);

  if (page == NULL)
    page = add_page (self, page_runtime_addr);
  else
    g_queue_unlink (&all_pages, &page->link);
  g_queue_push_tail_link (&all_pages, &page->link);
  if (page->read_ns < since_ns)
    read_page (self, page);
  return page;
}

void
tacho_memory_watch (TachoMemory *self, TachoCodePage *page)
{
  self->n_watched += !page->is_watched;
  page->is_watched = TRUE;
}

void
tacho_memory_keep_watch (TachoMemory *self, gint64 time_ns)
{
  GHashTableIter iter;
  TachoCodePage *page;

  if (self->n_watched == 0 || ++self->n_samples < self->n_watched / WATCHED_PAGES_PER_SAMPLE ||
      time_ns - self->watched_ns < WATCH_INTERVAL_NS)
    return;
  self->n_samples = 0;
  self->watched_ns = time_ns;
  g_hash_table_iter_init (&iter, self->pages);
  while (g_hash_table_iter_next (&iter, NULL, (gpointer *) &page))
    if (page->is_watched && page->read_ns < time_ns)
      read_page (self, page);
}
