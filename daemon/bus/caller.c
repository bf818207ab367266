/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "daemon/bus/caller.h"

#include "daemon/systemd.h"

#include <unistd.h>

#define POLKIT_NAME "org.freedesktop.PolicyKit1"
#define POLKIT_PATH "/org/freedesktop/PolicyKit1/Authority"
#define POLKIT_INTERFACE "org.freedesktop.PolicyKit1.Authority"
#define POLKIT_ALLOW_INTERACTION 1
#define ANSWER_TIMEOUT_MS (20 * 1000)
#define PASSWORD_TIMEOUT_MS (5 * 60 * 1000)

TachoCaller *
tacho_caller_new (GDBusConnection *connection, gboolean session_bus, const char *name)
{
  TachoCaller *self = g_atomic_rc_box_new0 (TachoCaller);

  self->connection = g_object_ref (connection);
  self->session_bus = session_bus;
  self->name = g_strdup (name);
  self->uid = G_MAXUINT32;
  self->gone = g_cancellable_new ();
  return self;
}

TachoCaller *
tacho_caller_ref (TachoCaller *self)
{
  return g_atomic_rc_box_acquire (self);
}

static void
clear (gpointer data)
{
  TachoCaller *self = data;

  g_object_unref (self->connection);
  g_object_unref (self->gone);
  g_free (self->name);
}

void
tacho_caller_unref (TachoCaller *self)
{
  g_atomic_rc_box_release_full (self, clear);
}

gboolean
tacho_caller_is_trusted (const TachoCaller *self)
{
  return self->uid == 0 || (self->session_bus && self->uid == getuid ());
}

TachoVerdict
tacho_caller_ask (const TachoCaller *self, const char *action, gboolean interactive)
{
  g_autoptr (GVariant) reply = NULL;
  g_autoptr (GError) error = NULL;
  g_autofree char *id = NULL;
  gboolean authorized;
  gboolean challenge;

  if (tacho_caller_is_trusted (self))
    return TACHO_VERDICT_YES;
  if (self->session_bus)
    return TACHO_VERDICT_NO;

  /* The subject is the bus name, which unlike a pid is never reused. */
  id = g_uuid_string_random ();
  reply = g_dbus_connection_call_sync (
      self->connection, POLKIT_NAME, POLKIT_PATH, POLKIT_INTERFACE, "CheckAuthorization",
      g_variant_new_parsed ("(('system-bus-name', {'name': <%s>}), %s, @a{ss} {}, %u, %s)",
                            self->name, action, interactive ? POLKIT_ALLOW_INTERACTION : 0, id),
      G_VARIANT_TYPE ("((bba{ss}))"), G_DBUS_CALL_FLAGS_NONE,
      interactive ? PASSWORD_TIMEOUT_MS : ANSWER_TIMEOUT_MS, self->gone, &error);
  if (reply == NULL)
    {
      if (error->domain == G_IO_ERROR && interactive)
        g_dbus_connection_call (self->connection, POLKIT_NAME, POLKIT_PATH, POLKIT_INTERFACE,
                                "CancelCheckAuthorization", g_variant_new ("(s)", id), NULL,
                                G_DBUS_CALL_FLAGS_NO_AUTO_START, -1, NULL, NULL, NULL);
      if (!g_cancellable_is_cancelled (self->gone))
        tacho_systemd_log (LOG_WARNING, "cannot ask polkit about uid %u: %s", self->uid,
                           error->message);
      return TACHO_VERDICT_NO_POLKIT;
    }
  g_variant_get (reply, "((bba{ss}))", &authorized, &challenge, NULL);
  if (authorized)
    return TACHO_VERDICT_YES;
  return challenge && !interactive ? TACHO_VERDICT_PASSWORD : TACHO_VERDICT_NO;
}
