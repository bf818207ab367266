/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "collector/system/unit-names.h"

#include "capture/unit.h"

#include <gio/gio.h>
#include <signal.h>

#define TIMEOUT_MS 10000

/* GIO starts a thread, which would take the signals that a recording later waits for. It also
 * ignores SIGPIPE, which a recorded command would inherit. */
static GDBusConnection *
connect_without_side_effects (void)
{
  g_autofree char *address = NULL;
  GDBusConnection *connection = NULL;
  struct sigaction on_pipe;
  sigset_t all, before;

  sigfillset (&all);
  pthread_sigmask (SIG_BLOCK, &all, &before);
  sigaction (SIGPIPE, NULL, &on_pipe);
  address = g_dbus_address_get_for_bus_sync (G_BUS_TYPE_SYSTEM, NULL, NULL);
  if (address != NULL)
    connection =
        g_dbus_connection_new_for_address_sync (address,
                                                G_DBUS_CONNECTION_FLAGS_AUTHENTICATION_CLIENT |
                                                    G_DBUS_CONNECTION_FLAGS_MESSAGE_BUS_CONNECTION,
                                                NULL, NULL, NULL);
  sigaction (SIGPIPE, &on_pipe, NULL);
  pthread_sigmask (SIG_SETMASK, &before, NULL);
  return connection;
}

/* The call of 'systemctl show'. It reads the unit's file if need be, and starts nothing. */
static GVariant *
get_properties (const char *name)
{
  g_autoptr (GDBusConnection) connection = connect_without_side_effects ();
  g_autofree char *label = g_dbus_escape_object_path (name);
  g_autofree char *path = g_strconcat ("/org/freedesktop/systemd1/unit/", label, NULL);
  g_autoptr (GVariant) reply = NULL;

  if (connection == NULL)
    return NULL;
  reply = g_dbus_connection_call_sync (connection, "org.freedesktop.systemd1", path,
                                       "org.freedesktop.DBus.Properties", "GetAll",
                                       g_variant_new ("(s)", ""), G_VARIANT_TYPE ("(a{sv})"),
                                       G_DBUS_CALL_FLAGS_NO_AUTO_START, TIMEOUT_MS, NULL, NULL);
  g_dbus_connection_close_sync (connection, NULL, NULL);
  return reply != NULL ? g_variant_get_child_value (reply, 0) : NULL;
}

char *
tacho_unit_names_resolve (const char *pattern, char **cgroup)
{
  g_autofree char *name = tacho_unit_complete (pattern);
  g_autoptr (GVariant) properties = NULL;
  const char *control_group = "";
  const char *state;
  const char *id;

  /* The test of sd_booted(3). A container may have its host's bus, but not its cgroups. */
  if (!tacho_unit_is_plain (pattern) || !g_file_test ("/run/systemd/system", G_FILE_TEST_IS_DIR))
    return NULL;
  properties = get_properties (name);
  if (properties == NULL || !g_variant_lookup (properties, "Id", "&s", &id) ||
      !g_variant_lookup (properties, "LoadState", "&s", &state))
    return NULL;
  g_variant_lookup (properties, "ControlGroup", "&s", &control_group);

  /* A unit runs on after its file is deleted. And systemd calls any slice loaded, even a user's. */
  if (*control_group == '\0' && (!g_str_equal (state, "loaded") || g_str_has_suffix (id, ".slice")))
    return NULL;
  if (cgroup != NULL && *control_group != '\0')
    *cgroup = g_strdup (control_group);
  return g_strconcat ("/", id, NULL);
}
