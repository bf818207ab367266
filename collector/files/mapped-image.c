/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "collector/files/mapped-image.h"

#include "base/io.h"
#include "base/pages.h"
#include "collector/system/held-process.h"
#include "collector/system/proc.h"

#include <elf.h>
#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

static const TachoMmapRecord *
part_at (const GArray *parts, guint i)
{
  return &g_array_index (parts, TachoMmapRecord, i);
}

/* With privilege, the next look at the process finds the whole file there. */
static gboolean
may_follow_link (gint32 tid, const TachoMmapRecord *part)
{
  g_autofree char *path =
      g_strdup_printf ("/proc/%d/map_files/%" G_GINT64_MODIFIER "x-%" G_GINT64_MODIFIER "x", tid,
                       part->runtime_addr, part->runtime_addr + part->size);
  tacho_autofd int fd = open (path, O_PATH | O_CLOEXEC);

  return fd >= 0;
}

/* The loader has turned ELF addresses into runtime addresses, among them those of the tables of
 * symbols. This turns back every word that points into the image, and so needs to parse nothing. */
static void
undo_relocations (guint64 *words, gsize n_words, const GArray *parts)
{
  const TachoMmapRecord *last = part_at (parts, parts->len - 1);
  guint64 base_runtime_addr = part_at (parts, 0)->runtime_addr;

  for (gsize i = 0; i < n_words; i++)
    if (words[i] >= base_runtime_addr && words[i] < last->runtime_addr + last->size)
      words[i] -= base_runtime_addr;
}

/* Section headers are not loaded, so their place may hold anything. */
static void
drop_sections (guint64 *first_page)
{
  Elf64_Ehdr header;

  memcpy (&header, first_page, sizeof header);
  header.e_shoff = header.e_shnum = header.e_shstrndx = 0;
  memcpy (first_page, &header, sizeof header);
}

/* A page past the file's end cannot be read, and stays empty. */
static gboolean
copy_part (int memory_fd, const GArray *parts, const TachoMmapRecord *part, int image_fd)
{
  guint64 page[TACHO_MIN_PAGE_SIZE / sizeof (guint64)];

  for (guint64 done = 0; done < part->size; done += TACHO_MIN_PAGE_SIZE)
    {
      if (tacho_pread_all (memory_fd, page, TACHO_MIN_PAGE_SIZE, part->runtime_addr + done) !=
          TACHO_MIN_PAGE_SIZE)
        return pread (memory_fd, page, 1, part->runtime_addr + done) != 0;
      undo_relocations (page, G_N_ELEMENTS (page), parts);
      if (part->file_offset + done == 0)
        drop_sections (page);
      if (pwrite (image_fd, page, TACHO_MIN_PAGE_SIZE, (off_t) (part->file_offset + done)) !=
          TACHO_MIN_PAGE_SIZE)
        return FALSE;
    }
  return TRUE;
}

/* Whether @parts are a 64-bit library that is loaded where @mmap says. */
static gboolean
is_loaded_library (int memory_fd, const GArray *parts, const TachoMmapRecord *mmap, gsize max_size)
{
  gboolean has_mmap = FALSE;
  char ident[EI_NIDENT];
  guint64 total = 0;

  for (guint i = 0; i < parts->len; i++)
    {
      const TachoMmapRecord *part = part_at (parts, i);

      total += part->size;
      if (total > max_size || part->file_offset > max_size - part->size)
        return FALSE;
      has_mmap |= part->runtime_addr - part->file_offset == mmap->runtime_addr - mmap->file_offset;
    }
  return has_mmap && part_at (parts, 0)->file_offset == 0 &&
         part_at (parts, 0)->runtime_addr > G_MAXUINT32 &&
         tacho_pread_all (memory_fd, ident, EI_NIDENT, part_at (parts, 0)->runtime_addr) ==
             EI_NIDENT &&
         memcmp (ident, ELFMAG, SELFMAG) == 0 && ident[EI_CLASS] == ELFCLASS64;
}

/* A process can change its copy of a file, so only those of tacho's own user are believed. */
int
tacho_rebuild_mapped_image (gint32 tid, const TachoMmapRecord *mmap, gsize max_size)
{
  g_autoptr (TachoHeldProcess) process = tacho_held_process_open ((guint32) tid, NULL);
  tacho_autofd int memory_fd = -1;
  tacho_autofd int image_fd = -1;
  g_autoptr (GArray) parts = NULL;

  if (process == NULL)
    return -1;
  memory_fd = tacho_held_process_open_memory (process);
  if (!tacho_held_process_check_owner (process, geteuid (), NULL, NULL))
    return -1;
  parts = tacho_proc_list_mappings_of (tid, mmap->device, mmap->inode);
  if (memory_fd < 0 || !is_loaded_library (memory_fd, parts, mmap, max_size) ||
      may_follow_link (tid, part_at (parts, 0)))
    return -1;
  image_fd = memfd_create ("image", MFD_CLOEXEC);
  for (guint i = 0; i < parts->len; i++)
    if (!copy_part (memory_fd, parts, part_at (parts, i), image_fd))
      return -1;

  /* Nothing tells when it was built. */
  futimens (image_fd, (struct timespec[2]){ 0 });
  return g_steal_fd (&image_fd);
}
