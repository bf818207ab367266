/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Runs the importer with no worker and no access to this machine's programs or kernel symbols.
 * The linker's --wrap sends those calls here. */
#include "base/error.h"
#include "base/io.h"
#include "collector/kernel/kernel-names.h"
#include "collector/workers/name-asker.h"
#include "import/import.h"
#include "tests/fuzz/fuzz.h"

TachoWorker *__wrap_tacho_worker_new (const TachoWorkerOptions *options,
                                      const TachoWorkerCallbacks *callbacks, gpointer data,
                                      GError **error);
gboolean __wrap_tacho_worker_process_check_program (GError **error);
TachoKernelNames *__wrap_tacho_kernel_names_new (void);
int __wrap_tacho_perf_open_local (const char *path);
int __wrap_tacho_open_scratch (GError **error);
const char *__wrap_tacho_name_asker_open (TachoNameAsker *self, const char *path);

const char *
__wrap_tacho_name_asker_open (TachoNameAsker *self, const char *path)
{
  fuzz_touch_string (path);
  return NULL;
}

TachoWorker *
__wrap_tacho_worker_new (const TachoWorkerOptions *options, const TachoWorkerCallbacks *callbacks,
                         gpointer data, GError **error)
{
  tacho_fail (error, TACHO_ERROR_UNSUPPORTED, "no worker while fuzzing");
  return NULL;
}

gboolean
__wrap_tacho_worker_process_check_program (GError **error)
{
  return TRUE;
}

TachoKernelNames *
__wrap_tacho_kernel_names_new (void)
{
  return tacho_kernel_names_new_from_file ("/dev/null");
}

int
__wrap_tacho_perf_open_local (const char *path)
{
  fuzz_touch_string (path);
  return -1;
}

int
__wrap_tacho_open_scratch (GError **error)
{
  return fuzz_file ("", 0);
}

void
fuzz_import (const guint8 *data, gsize size)
{
  tacho_autofd int fd = fuzz_file (data, size);
  g_autofree char *path = g_strdup_printf ("/proc/self/fd/%d", fd);
  g_autoptr (TachoDict) dict = tacho_dict_new ();
  g_autoptr (GError) error = NULL;
  g_autoptr (TachoReader) reader = tacho_import_open (path, NULL, dict, &error);
  guint n_notes;

  g_assert_true ((reader == NULL) == (error != NULL));
  if (reader == NULL || tacho_reader_get_meta (reader, "source") == NULL)
    return;
  n_notes = tacho_reader_get_notes (reader)->len;
  fuzz_read_capture (reader);
  g_assert_true (tacho_reader_is_complete (reader));
  g_assert_cmpuint (tacho_reader_get_notes (reader)->len, ==, n_notes);
}
