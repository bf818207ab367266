/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "collector/system/user-names.h"

#include "base/clock.h"

#include <pwd.h>
#include <stdio.h>

#define LIFE_NS (60 * TACHO_NS_PER_SECOND)

struct TachoUserNames
{
  GHashTable *names; /* by uid */
  gint64 read_ns;
  char number[16];
};

TachoUserNames *
tacho_user_names_new (void)
{
  TachoUserNames *self = g_new0 (TachoUserNames, 1);

  self->names = g_hash_table_new_full (NULL, NULL, NULL, g_free);
  return self;
}

void
tacho_user_names_free (TachoUserNames *self)
{
  g_hash_table_unref (self->names);
  g_free (self);
}

/* Of several names for one uid the first counts, as in getpwuid. */
static void
read_names (TachoUserNames *self)
{
  FILE *file = fopen ("/etc/passwd", "re");
  struct passwd buffer, *entry;
  char strings[4096];

  self->read_ns = tacho_monotonic_ns ();
  if (file == NULL)
    return;
  g_hash_table_remove_all (self->names);
  while (fgetpwent_r (file, &buffer, strings, sizeof strings, &entry) == 0)
    if (g_ascii_isgraph (*entry->pw_name) && strchr ("+-", *entry->pw_name) == NULL &&
        !g_hash_table_contains (self->names, GUINT_TO_POINTER (entry->pw_uid)))
      g_hash_table_insert (self->names, GUINT_TO_POINTER (entry->pw_uid),
                           g_strdup (entry->pw_name));
  fclose (file);
}

const char *
tacho_user_names_find (TachoUserNames *self, guint32 uid)
{
  const char *name;

  if (self->read_ns == 0 || tacho_monotonic_ns () - self->read_ns > LIFE_NS)
    read_names (self);
  if ((name = g_hash_table_lookup (self->names, GUINT_TO_POINTER (uid))) != NULL)
    return name;
  g_snprintf (self->number, sizeof self->number, "%u", uid);
  return self->number;
}
