/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "capture/system-files.h"

gboolean
tacho_is_system_path (const char *path)
{
  static const char *const folders[] = {
    "/bin/",      "/sbin/",    "/lib/",       "/lib32/",     "/lib64/",       "/usr/bin/",
    "/usr/sbin/", "/usr/lib/", "/usr/lib32/", "/usr/lib64/", "/usr/libexec/",
  };

  for (gsize i = 0; i < G_N_ELEMENTS (folders); i++)
    if (g_str_has_prefix (path, folders[i]))
      return TRUE;
  return FALSE;
}
