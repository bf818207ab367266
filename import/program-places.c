/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "import/program-places.h"

#include "base/io.h"
#include "collector/files/open-mapped.h"

#include <link.h>
#include <sys/auxv.h>

/* The running kernel's, whose image ends with the headers of its sections. */
static int
open_own_vdso (void)
{
  const ElfW (Ehdr) *header = GSIZE_TO_POINTER (getauxval (AT_SYSINFO_EHDR));

  if (header == NULL)
    return -1;
  return tacho_open_vdso (
      0, &(TachoMmapRecord){
             .runtime_addr = GPOINTER_TO_SIZE (header),
             .size = header->e_shoff + (gsize) header->e_shnum * header->e_shentsize,
         });
}

static void
add_path (GPtrArray *paths, const char *folder, const char *rest)
{
  g_autofree char *path = g_build_filename (folder, rest, NULL);

  g_ptr_array_add (paths, g_canonicalize_filename (path, NULL));
}

/* As perf's cache has it, as a distribution links it, and as debuginfod's cache has it. */
static void
add_by_build_id (GPtrArray *paths, const char *folder, const char *id)
{
  g_autofree char *cached = NULL;
  g_autofree char *linked = NULL;
  g_autofree char *fetched = NULL;

  if (strlen (id) < 4 || id[strspn (id, "0123456789abcdef")] != '\0')
    return;
  add_path (paths, folder, cached = g_strdup_printf (".build-id/%.2s/%s/elf", id, id + 2));
  add_path (paths, folder, linked = g_strdup_printf (".build-id/%.2s/%s", id, id + 2));
  add_path (paths, folder, fetched = g_strdup_printf ("%s/executable", id));
}

static void
add_folder (GPtrArray *paths, const char *folder, const char *recorded_path, const char *build_id)
{
  g_autofree char *name = g_path_get_basename (recorded_path);

  add_path (paths, folder, recorded_path);
  add_path (paths, folder, name);
  add_by_build_id (paths, folder, build_id);
}

TachoProgramPlaces *
tacho_program_places_new (const char *recorded_path, const char *build_id,
                          const TachoImportOptions *options)
{
  TachoProgramPlaces *self = g_new (TachoProgramPlaces, 1);
  GPtrArray *paths = g_ptr_array_new ();
  g_autofree char *perf_cache = g_build_filename (g_get_home_dir (), ".debug", NULL);
  const char *chosen_cache = g_getenv ("PERF_BUILDID_DIR");

  self->vdso_fd = g_str_equal (recorded_path, "[vdso]") ? open_own_vdso () : -1;
  if (self->vdso_fd >= 0)
    g_ptr_array_add (paths, g_strdup_printf ("/proc/self/fd/%d", self->vdso_fd));
  if (g_path_is_absolute (recorded_path))
    g_ptr_array_add (paths, g_strdup (recorded_path));
  if (options->symfs != NULL)
    add_folder (paths, options->symfs, recorded_path, build_id);
  for (const char *const *dir = options->debug_dirs; dir != NULL && *dir != NULL; dir++)
    add_folder (paths, *dir, recorded_path, build_id);
  add_by_build_id (paths, chosen_cache != NULL ? chosen_cache : perf_cache, build_id);
  g_ptr_array_add (paths, NULL);
  self->paths = (GStrv) g_ptr_array_free (paths, FALSE);
  return self;
}

void
tacho_program_places_free (TachoProgramPlaces *self)
{
  tacho_close (&self->vdso_fd);
  g_strfreev (self->paths);
  g_free (self);
}

GStrv
tacho_program_places_dup_debug_dirs (const TachoImportOptions *options)
{
  GPtrArray *paths = g_ptr_array_new ();

  for (const char *const *dir = options->debug_dirs; dir != NULL && *dir != NULL; dir++)
    add_path (paths, *dir, NULL);
  g_ptr_array_add (paths, NULL);
  return (GStrv) g_ptr_array_free (paths, FALSE);
}
