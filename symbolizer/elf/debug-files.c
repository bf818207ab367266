/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "symbolizer/elf/debug-files.h"

#include "base/io.h"
#include "symbolizer/elf/elf-section.h"
#include "symbolizer/elf/root-path.h"

#include <lzma.h>
#include <sys/mman.h>
#include <zlib.h>

#define SYSTEM_DEBUG_DIR "/usr/lib/debug"
#define MAX_MINI_SIZE (256 * 1024 * 1024)
#define MAX_BUILD_ID_SIZE 64

/* One search. It ends at the first file that passes the check. */
typedef struct
{
  const TachoDebugSearch *where;
  TachoDebugCheck check;
  gpointer data;
  gboolean wants_dwarf; /* a file with only symbols will do, but the search goes on */
  TachoElfFile *found;
  char *found_path;
  gboolean done;
} Search;

/* What a separate file must match: the build ID if both have one, else the checksum. */
typedef struct
{
  const char *build_id;
  gboolean has_crc;
  guint32 crc;
} Identity;

gboolean
tacho_debug_has_dwarf (TachoElfFile *file)
{
  return tacho_section_has_bytes (file, ".debug_info") ||
         tacho_section_has_bytes (file, ".zdebug_info");
}

static void
try_in_root (Search *search, int root_fd, const char *path)
{
  tacho_autofd int fd = search->done ? -1 : tacho_open_below_root (root_fd, path);
  g_autoptr (TachoElfFile) file = tacho_elf_file_new (fd);
  gboolean is_best;

  if (file == NULL || tacho_elf_file_get_elf (file) == NULL)
    return;
  is_best = !search->wants_dwarf || tacho_debug_has_dwarf (file);
  if (!is_best && (search->found != NULL || !tacho_section_has_bytes (file, ".symtab")))
    return;
  if (!search->check (file, search->data))
    return;
  tacho_elf_file_free (search->found);
  g_free (search->found_path);
  search->found = g_steal_pointer (&file);
  search->found_path = g_strdup (path);
  search->done = is_best;
}

/* In the program's root, then in ours: a host often has the debug files of its containers. */
static void
try_path (Search *search, const char *folder, const char *name)
{
  g_autofree char *path =
      g_path_is_absolute (name) ? g_strdup (name) : g_build_filename (folder, name, NULL);

  if (search->where->root_fd >= 0)
    try_in_root (search, search->where->root_fd, path);
  try_in_root (search, -1, path);
}

static void
try_debug_dirs (Search *search, const char *name)
{
  for (const char *const *dir = search->where->debug_dirs; dir != NULL && *dir != NULL; dir++)
    {
      g_autofree char *path = g_build_filename (*dir, name, NULL);

      try_in_root (search, -1, path);
    }
}

static void
try_build_id (Search *search, const char *id)
{
  g_autofree char *in_tree = NULL;
  g_autofree char *in_cache = NULL;

  if (strlen (id) < 4)
    return;
  in_tree = g_strdup_printf (".build-id/%.2s/%s.debug", id, id + 2);
  in_cache = g_strconcat (id, "/debuginfo", NULL);
  try_debug_dirs (search, in_tree);
  try_debug_dirs (search, in_cache);
  try_path (search, SYSTEM_DEBUG_DIR, in_tree);
}

/* The places where gdb looks for the file that a debug link names. */
static void
try_link (Search *search, const char *link)
{
  g_autofree char *folder = g_path_get_dirname (search->where->path);
  g_autofree char *hidden = g_build_filename (folder, ".debug", NULL);
  g_autofree char *mirrored = g_build_filename (SYSTEM_DEBUG_DIR, folder, NULL);
  g_autofree char *relative = g_build_filename (folder, link, NULL);

  try_debug_dirs (search, link);
  try_debug_dirs (search, relative);
  if (!g_path_is_absolute (folder))
    return;
  try_path (search, folder, link);
  try_path (search, hidden, link);
  try_path (search, mirrored, link);
}

static gboolean
has_identity (TachoElfFile *candidate, gpointer data)
{
  const Identity *wanted = data;
  const char *build_id = tacho_elf_file_get_build_id (candidate);
  const char *image;
  size_t size = 0;

  if (wanted->build_id[0] != '\0' && build_id[0] != '\0')
    return g_str_equal (wanted->build_id, build_id);
  image = elf_rawfile (tacho_elf_file_get_elf (candidate), &size);
  return wanted->has_crc && image != NULL &&
         crc32_z (0, (const Bytef *) image, size) == wanted->crc;
}

TachoElfFile *
tacho_debug_find_separate (const TachoDebugSearch *where, TachoElfFile *file, char **found_path)
{
  Identity wanted = { .build_id = tacho_elf_file_get_build_id (file) };
  Search search = { .where = where, .check = has_identity, .data = &wanted, .wants_dwarf = TRUE };
  g_autofree char *name = g_path_get_basename (where->path);
  g_autofree char *usual_link = g_strconcat (name, ".debug", NULL);
  TachoSection section;
  const char *link;

  tacho_section_find (file, ".gnu_debuglink", &section);
  link = tacho_cursor_string (&section.bytes);
  tacho_cursor_take (&section.bytes, 3 - strlen (link) % 4);
  wanted.crc = tacho_cursor_u32 (&section.bytes);
  wanted.has_crc = !section.bytes.failed;

  try_build_id (&search, wanted.build_id);
  if (wanted.has_crc)
    try_link (&search, link);
  if (wanted.build_id[0] != '\0')
    {
      try_link (&search, usual_link);
      try_debug_dirs (&search, name);
    }
  *found_path = search.found_path;
  return search.found;
}

char *
tacho_debug_get_shared_id (TachoElfFile *file)
{
  GString *build_id = g_string_new (NULL);
  TachoSection section;

  tacho_section_find (file, ".gnu_debugaltlink", &section);
  tacho_cursor_string (&section.bytes);
  while (tacho_cursor_left (&section.bytes) > 0 && build_id->len < 2 * MAX_BUILD_ID_SIZE)
    g_string_append_printf (build_id, "%02x", tacho_cursor_u8 (&section.bytes));
  return g_string_free (build_id, build_id->len == 0);
}

TachoElfFile *
tacho_debug_find_shared (const TachoDebugSearch *where, TachoElfFile *file, const char *path)
{
  g_autofree char *build_id = tacho_debug_get_shared_id (file);
  Identity wanted = { .build_id = build_id };
  Search search = { .where = where, .check = has_identity, .data = &wanted };
  g_autofree char *folder = g_path_get_dirname (path);
  g_autofree char *program_folder = g_path_get_dirname (where->path);
  g_autofree char *name = NULL;
  g_autofree char *in_same_cache = NULL;
  const char *link, *below_system_dir;
  TachoSection section;

  if (build_id == NULL)
    return NULL;
  tacho_section_find (file, ".gnu_debugaltlink", &section);
  link = tacho_cursor_string (&section.bytes);
  in_same_cache = g_build_filename ("..", build_id, "debuginfo", NULL);
  name = g_path_get_basename (link);

  try_path (&search, folder, link);
  try_build_id (&search, build_id);
  try_path (&search, folder, in_same_cache);
  if ((below_system_dir = strstr (link, ".dwz/")) != NULL)
    {
      /* Fedora's link is relative to where its debug file is, not to the symlink that we took. */
      try_debug_dirs (&search, below_system_dir);
      try_path (&search, SYSTEM_DEBUG_DIR, below_system_dir);
    }
  try_debug_dirs (&search, name);
  try_path (&search, folder, name);
  try_path (&search, program_folder, name);
  g_free (search.found_path);
  return search.found;
}

TachoElfFile *
tacho_debug_find_split (const TachoDebugSearch *where, const char *path, TachoDebugCheck check,
                        gpointer data)
{
  Search search = { .where = where, .check = check, .data = data };
  g_autofree char *folder = g_path_get_dirname (where->path);
  g_autofree char *name = g_path_get_basename (path);

  try_path (&search, folder, path);
  try_link (&search, name);
  g_free (search.found_path);
  return search.found;
}

TachoElfFile *
tacho_debug_unpack_mini (TachoElfFile *file)
{
  lzma_stream stream = LZMA_STREAM_INIT;
  tacho_autofd int fd = -1;
  guint8 buffer[65536];
  TachoSection section;
  lzma_ret status;

  if (!tacho_section_find (file, ".gnu_debugdata", &section))
    return NULL;
  fd = memfd_create ("gnu_debugdata", MFD_CLOEXEC);
  status = lzma_stream_decoder (&stream, MAX_MINI_SIZE, 0);
  stream.next_in = section.bytes.at;
  stream.avail_in = tacho_cursor_left (&section.bytes);
  while (status == LZMA_OK && stream.total_out < MAX_MINI_SIZE)
    {
      stream.next_out = buffer;
      stream.avail_out = sizeof buffer;
      status = lzma_code (&stream, LZMA_FINISH);
      if (!tacho_write_all (fd, buffer, sizeof buffer - stream.avail_out))
        status = LZMA_MEM_ERROR;
    }
  lzma_end (&stream);
  return status == LZMA_STREAM_END ? tacho_elf_file_new (fd) : NULL;
}
