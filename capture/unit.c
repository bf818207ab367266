/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "capture/unit.h"

#include <fnmatch.h>
#include <string.h>

#define CONTAINER_ID_LENGTH 64
#define SHORT_ID_LENGTH 12

char *
tacho_cgroup_get_unit (const char *cgroup)
{
  g_auto (GStrv) parts = g_strsplit (cgroup, "/", -1);

  for (guint i = g_strv_length (parts); i-- > 0;)
    if (g_str_has_suffix (parts[i], ".service") || g_str_has_suffix (parts[i], ".scope") ||
        g_str_has_suffix (parts[i], ".mount") || g_str_has_suffix (parts[i], ".socket"))
      return g_strdup (parts[i]);
  return NULL;
}

/* The part of @text between @prefix and @suffix, with systemd's escape of a dash undone. */
static char *
dup_between (const char *text, const char *prefix, const char *suffix)
{
  gsize outside = strlen (prefix) + strlen (suffix);
  GString *name;

  if (strlen (text) <= outside || !g_str_has_prefix (text, prefix) ||
      !g_str_has_suffix (text, suffix))
    return NULL;
  name = g_string_new_len (text + strlen (prefix), (gssize) (strlen (text) - outside));
  g_string_replace (name, "\\x2d", "-", 0);
  return g_string_free (name, FALSE);
}

char *
tacho_cgroup_get_container (const char *cgroup)
{
  static const char *const named[][2] = {
    { "lxc.payload.", "" },
    { "systemd-nspawn@", ".service" },
    { "machine-", ".scope" },
  };
  g_auto (GStrv) parts = g_strsplit (cgroup, "/", -1);

  for (guint i = g_strv_length (parts); i-- > 0;)
    {
      /* "docker-ID.scope", "cri-containerd-ID.scope", "libpod-ID.scope", or the bare id. */
      const char *dash = strrchr (parts[i], '-');
      const char *id = dash != NULL ? dash + 1 : parts[i];

      if (strspn (id, "0123456789abcdef") == CONTAINER_ID_LENGTH)
        return g_strndup (id, SHORT_ID_LENGTH);
      for (gsize kind = 0; kind < G_N_ELEMENTS (named); kind++)
        {
          char *name = dup_between (parts[i], named[kind][0], named[kind][1]);

          if (name != NULL)
            return name;
        }
    }
  return NULL;
}

gboolean
tacho_cgroup_is_in_unit (const char *cgroup, const char *unit)
{
  g_auto (GStrv) parts = g_strsplit (cgroup, "/", -1);
  gsize stem = strlen (unit) - (g_str_has_suffix (unit, ".service") ? strlen (".service") : 0);
  g_autofree char *name = g_strndup (unit, g_str_has_suffix (unit, "@") ? stem - 1 : stem);
  g_autofree char *service = g_strconcat (name, ".service", NULL);
  g_autofree char *instance = g_strconcat (name, "@*.service", NULL);
  const char *patterns[] = { unit, service, instance };

  for (guint i = 0; parts[i] != NULL; i++)
    for (gsize j = 0; j < G_N_ELEMENTS (patterns); j++)
      if (parts[i][0] != '\0' && fnmatch (patterns[j], parts[i], FNM_NOESCAPE) == 0)
        return TRUE;
  return FALSE;
}
