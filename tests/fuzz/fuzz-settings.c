/* SPDX-License-Identifier: GPL-2.0-or-later */
/* tachod.conf. */
#include "base/io.h"
#include "daemon/settings.h"
#include "tests/fuzz/fuzz.h"

int
LLVMFuzzerTestOneInput (const guint8 *data, gsize size)
{
  tacho_autofd int fd = fuzz_file (data, size);
  g_autofree char *path = g_strdup_printf ("/proc/self/fd/%d", fd);
  g_autoptr (GError) error = NULL;
  g_autoptr (TachoSettings) settings =
      tacho_settings_load (&(TachoFlags){ .config = path }, &error);

  g_assert_true ((settings == NULL) == (error != NULL));
  if (settings != NULL)
    g_free (tacho_settings_format (settings));
  return 0;
}
