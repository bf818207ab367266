/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A runtime patches calls, and its collector moves the objects that code refers to, so a few
 * changed bytes prove nothing. Other code shows in most bytes. The same code for another function
 * shows only in the header before it, which points to what describes the function. */
#include "symbolizer/unwind/code-watch.h"

#include "base/clock.h"
#include "symbolizer/unwind/code-sites.h"

#define MAX_AGE_NS (40 * TACHO_NS_PER_MS) /* of the last look before a name is given */
#define CELLS_PER_REWRITTEN 3

/* HotSpot's header has some 350 bytes, and then relocations in proportion to the code. */
#define HEADER_SIZE 448
#define CODE_PER_RELOCATION 8

/* It sets one pointer there when an exception first passes through the method. */
#define MAX_REPOINTED 1

guint32
tacho_code_watch_begin (TachoMemory *memory, guint64 runtime_addr, gint64 time_ns)
{
  TachoCodePage *page = tacho_memory_get_page (memory, runtime_addr, G_MININT64);
  gint64 since_ns = tacho_code_sites_has (page, runtime_addr) ? G_MININT64 : time_ns;
  TachoCodePage *lower;

  /* An address that is sampled for the first time is often that of new code. */
  page = tacho_memory_get_page (memory, runtime_addr, since_ns);
  lower = tacho_memory_get_page (memory, runtime_addr - TACHO_CODE_PAGE_SIZE, since_ns);
  if (page->version == 0)
    return 0;
  tacho_memory_watch (memory, page);
  tacho_memory_watch (memory, lower);
  return MAX (page->major_version, lower->major_version);
}

typedef struct
{
  guint n_cells;
  guint n_rewritten;
  guint n_repointed;
} Changes;

/* Adds those after @version in the cells of @page that lie wholly between the two addresses. */
static void
count_changes (const TachoCodePage *page, guint32 version, guint64 first_runtime_addr,
               guint64 end_runtime_addr, Changes *changes)
{
  for (gsize cell = 0; cell < TACHO_N_CODE_CELLS; cell++)
    {
      guint64 runtime_addr = page->runtime_addr + cell * TACHO_CODE_CELL_SIZE;

      if (runtime_addr < first_runtime_addr ||
          runtime_addr + TACHO_CODE_CELL_SIZE > end_runtime_addr)
        continue;
      changes->n_cells++;
      changes->n_rewritten += page->rewritten[cell] > version;
      changes->n_repointed += page->repointed[cell] > version;
    }
}

gboolean
tacho_code_watch_vouches (TachoMemory *memory, guint64 runtime_addr, guint32 version,
                          const TachoJitEntry *function)
{
  gint64 since_ns = tacho_monotonic_ns () - MAX_AGE_NS;
  const TachoCodePage *page = tacho_memory_get_page (memory, runtime_addr, since_ns);
  const TachoCodePage *lower =
      tacho_memory_get_page (memory, runtime_addr - TACHO_CODE_PAGE_SIZE, since_ns);
  guint64 start = function->runtime_addr;
  guint64 header_start = start - MIN (start, HEADER_SIZE + function->size / CODE_PER_RELOCATION);
  Changes code = { 0 }, header = { 0 };

  /* The copy was dropped to make room, so its changes went unseen. */
  if (page->first_version == 0 || page->first_version > version)
    return FALSE;
  if (MAX (page->major_version, lower->major_version) <= version)
    return TRUE;
  count_changes (page, version, start, start + MAX (function->size, TACHO_CODE_CELL_SIZE), &code);
  count_changes (page, version, header_start, start, &header);
  count_changes (lower, version, header_start, start, &header);
  return code.n_rewritten * CELLS_PER_REWRITTEN <= code.n_cells &&
         header.n_repointed <= MAX_REPOINTED;
}
