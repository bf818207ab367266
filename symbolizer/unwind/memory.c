/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "symbolizer/unwind/memory.h"

#include "base/clock.h"
#include "base/io.h"

#include <string.h>

#define MAX_PAGES 4096 /* of all processes */

struct TachoMemory
{
  int fd;
  GHashTable *pages; /* by address */
};

/* The least recently used first. A worker has one thread. */
static GQueue all_pages = G_QUEUE_INIT;

static void
free_page (gpointer data)
{
  TachoCodePage *page = data;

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

/* Code that is gone keeps its last copy, since its last samples are still to come. */
static void
read_page (TachoMemory *self, TachoCodePage *page)
{
  guint8 bytes[TACHO_CODE_PAGE_SIZE];

  page->read_ns = tacho_monotonic_ns ();
  if (!tacho_memory_read (self, page->runtime_addr, bytes, sizeof bytes) ||
      (page->version != 0 && memcmp (bytes, page->bytes, sizeof bytes) == 0))
    return;
  page->version = MAX (page->version + 1, 1);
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
