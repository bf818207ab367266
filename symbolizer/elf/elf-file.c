/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "symbolizer/elf/elf-file.h"

#include "base/pages.h"

#include <elfutils/libdwelf.h>
#include <gelf.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#define MAX_BUILD_ID_SIZE 64

struct TachoElfFile
{
  Elf *elf; /* NULL unless it is an ELF file */
  const guint8 *bytes;
  gsize size;
  void *mapping; /* if libelf did not make it */
  gsize mapping_size;

  /* Each is filled on first use. */
  GArray *segments; /* of GElf_Phdr: the loaded ones, cut to the file's size */
  guint64 eh_frame_hdr_addr;
  char *build_id;
  TachoFdeIndex *eh_frame;
  TachoFdeIndex *debug_frame;
};

/* libelf takes the size from fstat, which a user's FUSE mount refuses to everybody else. */
static Elf *
map_file (TachoElfFile *self, int fd)
{
  struct stat status;
  void *mapping;
  off_t size;

  if (fstat (fd, &status) == 0)
    return elf_begin (fd, ELF_C_READ_MMAP, NULL);
  if ((size = lseek (fd, 0, SEEK_END)) <= 0 ||
      (mapping = mmap (NULL, (gsize) size, PROT_READ, MAP_PRIVATE, fd, 0)) == MAP_FAILED)
    return NULL;
  self->mapping = mapping;
  self->mapping_size = (gsize) size;
  return elf_memory (mapping, (gsize) size);
}

TachoElfFile *
tacho_elf_file_new (int fd)
{
  TachoElfFile *self;
  Elf *elf;

  if (fd < 0)
    return NULL;
  self = g_new0 (TachoElfFile, 1);
  elf_version (EV_CURRENT);
  elf = map_file (self, fd);
  if (elf_kind (elf) != ELF_K_ELF)
    {
      elf_end (elf);
      return self;
    }

  self->elf = elf;
  elf_cntl (elf, ELF_C_FDDONE);
  self->bytes = (const guint8 *) elf_rawfile (elf, &self->size);
  if (self->bytes == NULL)
    g_clear_pointer (&self, tacho_elf_file_free);
  return self;
}

void
tacho_elf_file_free (TachoElfFile *self)
{
  if (self == NULL)
    return;
  g_clear_pointer (&self->eh_frame, tacho_fde_index_free);
  g_clear_pointer (&self->debug_frame, tacho_fde_index_free);
  g_clear_pointer (&self->segments, g_array_unref);
  g_free (self->build_id);
  elf_end (self->elf);
  if (self->mapping != NULL)
    munmap (self->mapping, self->mapping_size);
  g_free (self);
}

Elf *
tacho_elf_file_get_elf (TachoElfFile *self)
{
  return self->elf;
}

const char *
tacho_elf_file_get_build_id (TachoElfFile *self)
{
  if (self->build_id == NULL)
    {
      const void *bytes = NULL;
      gssize size = self->elf != NULL ? dwelf_elf_gnu_build_id (self->elf, &bytes) : 0;
      GString *hex = g_string_new (NULL);

      for (gssize i = 0; i < size && size <= MAX_BUILD_ID_SIZE; i++)
        g_string_append_printf (hex, "%02x", ((const guint8 *) bytes)[i]);
      self->build_id = g_string_free (hex, FALSE);
    }
  return self->build_id;
}

static const GArray *
get_segments (TachoElfFile *self)
{
  size_t count = 0;
  GElf_Phdr header;

  if (self->segments != NULL)
    return self->segments;
  self->segments = g_array_new (FALSE, FALSE, sizeof header);
  if (self->elf == NULL || elf_getphdrnum (self->elf, &count) != 0)
    return self->segments;

  for (int i = 0; i < (int) MIN (count, PN_XNUM) && gelf_getphdr (self->elf, i, &header); i++)
    if (header.p_type == PT_GNU_EH_FRAME)
      self->eh_frame_hdr_addr = header.p_vaddr;
    else if (header.p_type == PT_LOAD && header.p_offset < self->size)
      {
        header.p_filesz = MIN (header.p_filesz, self->size - header.p_offset);
        g_array_append_val (self->segments, header);
      }
  return self->segments;
}

const GArray *
tacho_elf_file_get_segments (TachoElfFile *self)
{
  return get_segments (self);
}

gboolean
tacho_elf_file_offset_to_addr (TachoElfFile *self, guint64 file_offset, guint64 *elf_addr)
{
  const GArray *segments = get_segments (self);
  gboolean found = FALSE;

  for (guint i = 0; i < segments->len; i++)
    {
      const GElf_Phdr *segment = &g_array_index (segments, GElf_Phdr, i);

      if (file_offset - segment->p_offset >= segment->p_filesz)
        continue;
      *elf_addr = file_offset - segment->p_offset + segment->p_vaddr;
      found = TRUE;
      if (segment->p_flags & PF_X)
        break;
    }
  return found;
}

gboolean
tacho_elf_file_fits_mapping (TachoElfFile *self, guint64 file_offset, guint64 size)
{
  const GArray *segments = get_segments (self);

  /* No loader made this one: `perf inject --jit` makes up such mappings. */
  if (file_offset % TACHO_MIN_PAGE_SIZE != 0)
    return TRUE;
  for (guint i = 0; i < segments->len; i++)
    for (guint64 page_size = TACHO_MIN_PAGE_SIZE; page_size <= TACHO_MAX_PAGE_SIZE; page_size *= 2)
      {
        const GElf_Phdr *segment = &g_array_index (segments, GElf_Phdr, i);
        guint64 start = segment->p_offset / page_size * page_size;
        guint64 end =
            (segment->p_offset + segment->p_filesz + page_size - 1) / page_size * page_size;

        /* A loader first maps the whole image with the rights of its first segment. */
        if ((segment->p_flags & PF_X) &&
            (file_offset == 0 ? size >= end : file_offset == start && size == end - start))
          return TRUE;
      }
  return FALSE;
}

const guint8 *
tacho_elf_file_bytes_at (TachoElfFile *self, guint64 elf_addr, gsize *size)
{
  const GArray *segments = get_segments (self);

  for (guint i = 0; i < segments->len; i++)
    {
      const GElf_Phdr *segment = &g_array_index (segments, GElf_Phdr, i);
      guint64 offset = elf_addr - segment->p_vaddr;

      if (offset < segment->p_filesz)
        {
          *size = segment->p_filesz - offset;
          return self->bytes + segment->p_offset + offset;
        }
    }
  *size = 0;
  return NULL;
}

Elf_Scn *
tacho_elf_file_find_section (TachoElfFile *self, const char *name)
{
  Elf_Scn *section = NULL;
  size_t names;

  if (self->elf == NULL || elf_getshdrstrndx (self->elf, &names) != 0)
    return NULL;
  while ((section = elf_nextscn (self->elf, section)) != NULL)
    {
      GElf_Shdr header;

      if (gelf_getshdr (section, &header) != NULL &&
          g_strcmp0 (elf_strptr (self->elf, names, header.sh_name), name) == 0)
        break;
    }
  return section;
}

static TachoBytes
get_section_bytes (TachoElfFile *self, const char *name)
{
  Elf_Scn *section = tacho_elf_file_find_section (self, name);
  GElf_Shdr header;
  Elf_Data *data;

  if (section == NULL || gelf_getshdr (section, &header) == NULL || header.sh_type == SHT_NOBITS)
    return (TachoBytes){ 0 };
  if ((header.sh_flags & SHF_COMPRESSED) && elf_compress (section, 0, 0) < 0)
    return (TachoBytes){ 0 };
  data = elf_getdata (section, NULL);
  if (data == NULL || data->d_buf == NULL)
    return (TachoBytes){ 0 };
  return (TachoBytes){ data->d_buf, data->d_size, header.sh_addr };
}

static TachoBytes
get_loaded_bytes (TachoElfFile *self, guint64 elf_addr)
{
  TachoBytes result = { .elf_addr = elf_addr };

  if (elf_addr != 0)
    result.bytes = tacho_elf_file_bytes_at (self, elf_addr, &result.size);
  return result;
}

gboolean
tacho_elf_file_find_eh_frame (TachoElfFile *self, guint64 elf_addr, TachoFde *fde)
{
  if (self->elf == NULL)
    return FALSE;
  if (self->eh_frame == NULL)
    {
      TachoBytes header, frames;

      get_segments (self);
      header = get_loaded_bytes (self, self->eh_frame_hdr_addr);

      /* A static program may lack the header, and a packed one its sections. */
      frames = get_section_bytes (self, ".eh_frame");
      if (frames.bytes == NULL)
        frames = get_loaded_bytes (self, tacho_fde_header_get_frames_addr (self->elf, &header));
      self->eh_frame = tacho_fde_index_new (self->elf, &frames, &header, TRUE);
    }
  return tacho_fde_index_find (self->eh_frame, elf_addr, fde);
}

gboolean
tacho_elf_file_find_debug_frame (TachoElfFile *self, guint64 elf_addr, TachoFde *fde)
{
  if (self->elf == NULL)
    return FALSE;
  if (self->debug_frame == NULL)
    {
      TachoBytes frames = get_section_bytes (self, ".debug_frame");

      self->debug_frame = tacho_fde_index_new (self->elf, &frames, &(TachoBytes){ 0 }, FALSE);
    }
  return tacho_fde_index_find (self->debug_frame, elf_addr, fde);
}

gboolean
tacho_elf_file_find_unwind_entry (TachoElfFile *self, guint64 elf_addr, guint64 *start_elf_addr,
                                  guint64 *end_elf_addr)
{
  TachoFde fde;

  if (!tacho_elf_file_find_eh_frame (self, elf_addr, &fde) &&
      !tacho_elf_file_find_debug_frame (self, elf_addr, &fde))
    return FALSE;
  *start_elf_addr = fde.start_elf_addr;
  *end_elf_addr = fde.end_elf_addr;
  return TRUE;
}
