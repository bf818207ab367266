/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "base/bus.h"
#include "base/io.h"
#include "base/threads.h"
#include "cli/client/client-private.h"
#include "cli/client/password-agent.h"

#include <gio/gunixfdlist.h>

struct TachoClient
{
  GDBusConnection *connection;
  gboolean asks_no_password;
  char *daemon; /* its unique name, so that a restarted daemon is not taken for the same */
};

static gboolean
is_daemon_gone (const GError *error)
{
  return g_error_matches (error, G_DBUS_ERROR, G_DBUS_ERROR_NO_REPLY) ||
         g_error_matches (error, G_DBUS_ERROR, G_DBUS_ERROR_SERVICE_UNKNOWN) ||
         g_error_matches (error, G_DBUS_ERROR, G_DBUS_ERROR_NAME_HAS_NO_OWNER) ||
         g_error_matches (error, G_IO_ERROR, G_IO_ERROR_CLOSED);
}

static gboolean
is_service_disabled (const GError *error)
{
  g_autofree char *name = g_dbus_error_get_remote_error (error);

  return g_strcmp0 (name, "org.freedesktop.systemd1.NoSuchUnit") == 0;
}

static void
translate_error (GError *cause, GError **error)
{
  g_autofree char *name = g_dbus_error_get_remote_error (cause);

  g_dbus_error_strip_remote_error (cause);
  if (is_daemon_gone (cause))
    tacho_fail (error, TACHO_ERROR_FAILED, "tachod has gone away; see 'journalctl -u sysprof'");
  else
    tacho_fail (error, name != NULL ? tacho_bus_error_code (name) : TACHO_ERROR_FAILED, "%s",
                cause->message);
}

static gboolean
needs_password (const GError *error)
{
  g_autofree char *name = g_dbus_error_get_remote_error (error);

  return g_strcmp0 (name, TACHO_BUS_ERROR_PASSWORD) == 0;
}

GVariant *
tacho_client_call (TachoClient *self, const char *path, const char *interface, const char *method,
                   GVariant *arguments, int fd, const char *reply_type, GError **error)
{
  g_autoptr (GVariant) held = arguments != NULL ? g_variant_ref_sink (arguments) : NULL;
  g_autoptr (GUnixFDList) fds = fd >= 0 ? g_unix_fd_list_new () : NULL;
  g_autoptr (TachoPasswordAgent) agent = NULL;
  GDBusCallFlags flags = G_DBUS_CALL_FLAGS_NONE;

  if (fds != NULL && g_unix_fd_list_append (fds, fd, error) < 0)
    return NULL;

  /* Most calls need no password, so an agent is started only once the daemon has asked for one. */
  for (;;)
    {
      g_autoptr (GError) cause = NULL;
      GVariant *reply = g_dbus_connection_call_with_unix_fd_list_sync (
          self->connection, self->daemon, path, interface, method, held,
          G_VARIANT_TYPE (reply_type), flags, G_MAXINT, fds, NULL, NULL, &cause);

      if (reply != NULL)
        return reply;
      if (flags != G_DBUS_CALL_FLAGS_NONE || self->asks_no_password || !needs_password (cause))
        {
          translate_error (cause, error);
          return NULL;
        }
      agent = tacho_password_agent_start ();
      flags = G_DBUS_CALL_FLAGS_ALLOW_INTERACTIVE_AUTHORIZATION;
    }
}

static gboolean
find_daemon (TachoClient *self, GBusType bus, GDBusMessageFlags flags, GError **error)
{
  g_autoptr (GDBusMessage) question =
      g_dbus_message_new_method_call (TACHO_BUS_NAME, TACHO_BUS_PATH, TACHO_BUS_PROPERTIES, "Get");
  g_autoptr (GDBusMessage) answer = NULL;

  self->connection = g_bus_get_sync (bus, NULL, error);
  if (self->connection == NULL)
    return FALSE;
  g_dbus_connection_set_exit_on_close (self->connection, FALSE);
  g_dbus_message_set_flags (question, flags);
  g_dbus_message_set_body (question, g_variant_new ("(ss)", TACHO_BUS_PROFILER, "Version"));
  answer = g_dbus_connection_send_message_with_reply_sync (
      self->connection, question, G_DBUS_SEND_MESSAGE_FLAGS_NONE, -1, NULL, NULL, error);
  if (answer == NULL || g_dbus_message_to_gerror (answer, error))
    return FALSE;
  self->daemon = g_strdup (g_dbus_message_get_sender (answer));
  return TRUE;
}

static TachoClient *
connect_to_daemon (gboolean session_bus, GDBusMessageFlags flags, GError **error)
{
  g_autoptr (TachoClient) self = g_new0 (TachoClient, 1);
  g_autoptr (GError) cause = NULL;
  const char *bus = session_bus ? "session" : "system";
  const char *remedy = session_bus ? "'tachod --session'" : "'systemctl enable --now sysprof'";

  if (!tacho_check_bus_threads (error))
    return NULL;
  if (find_daemon (self, session_bus ? G_BUS_TYPE_SESSION : G_BUS_TYPE_SYSTEM, flags, &cause))
    return g_steal_pointer (&self);
  if (self->connection != NULL && (is_daemon_gone (cause) || is_service_disabled (cause)))
    tacho_fail (error, TACHO_ERROR_NOT_FOUND,
                "tachod is not running on the %s bus; start it with %s", bus, remedy);
  else if (g_error_matches (cause, G_DBUS_ERROR, G_DBUS_ERROR_ACCESS_DENIED))
    translate_error (cause, error);
  else
    {
      g_dbus_error_strip_remote_error (cause);
      tacho_fail (error, TACHO_ERROR_NOT_FOUND,
                  "cannot reach tachod on the %s bus (%s); start it with %s", bus, cause->message,
                  remedy);
    }
  return NULL;
}

TachoClient *
tacho_client_new (gboolean session_bus, GError **error)
{
  return connect_to_daemon (session_bus, G_DBUS_MESSAGE_FLAGS_NO_AUTO_START, error);
}

TachoClient *
tacho_client_new_starting (gboolean session_bus, GError **error)
{
  return connect_to_daemon (session_bus, G_DBUS_MESSAGE_FLAGS_NONE, error);
}

void
tacho_client_free (TachoClient *self)
{
  g_clear_object (&self->connection);
  g_free (self->daemon);
  g_free (self);
}

void
tacho_client_ask_no_password (TachoClient *self)
{
  self->asks_no_password = TRUE;
}

GVariant *
tacho_client_get_status (TachoClient *self, GError **error)
{
  g_autoptr (GVariant) reply = tacho_client_call (self, TACHO_BUS_PATH, TACHO_BUS_PROFILER,
                                                  "GetStatus", NULL, -1, "(a{sv})", error);

  return reply != NULL ? g_variant_get_child_value (reply, 0) : NULL;
}

GVariant *
tacho_client_pack_pids (const gint32 *pids, guint n_pids)
{
  return g_variant_new_fixed_array (G_VARIANT_TYPE_UINT32, pids, n_pids, sizeof *pids);
}

static GVariant *
pack_query (const TachoHistoryQuery *query)
{
  GVariantDict filter;

  g_variant_dict_init (&filter, NULL);
  g_variant_dict_insert (&filter, "superset", "b", TRUE);
  if (query->range.first_ns != G_MININT64)
    g_variant_dict_insert (&filter, "since-usec", "x", query->range.first_ns / 1000);
  if (query->range.last_ns != G_MAXINT64)
    g_variant_dict_insert (&filter, "until-usec", "x",
                           query->range.last_ns / 1000 + (query->range.last_ns % 1000 > 0));
  if (query->n_pids > 0)
    g_variant_dict_insert_value (&filter, "pids",
                                 tacho_client_pack_pids (query->pids, query->n_pids));
  if (query->units != NULL && query->units[0] != NULL)
    g_variant_dict_insert_value (&filter, "unit", g_variant_new_strv (query->units, -1));
  return g_variant_dict_end (&filter);
}

static int
fetch_history (TachoClient *self, const TachoHistoryQuery *query, int (*open_file) (GError **),
               GError **error)
{
  tacho_autofd int fd = open_file (error);
  g_autoptr (GVariant) reply = NULL;

  if (fd >= 0)
    reply = tacho_client_call (self, TACHO_BUS_PATH, TACHO_BUS_PROFILER, "QueryHistory",
                               g_variant_new ("(@a{sv}h)", pack_query (query), 0), fd, "()", error);
  return reply != NULL ? g_steal_fd (&fd) : -1;
}

gboolean
tacho_client_open_history (TachoClient *self, const TachoHistoryQuery *query, TachoMerge *merge,
                           GError **error)
{
  g_autoptr (GError) cause = NULL;
  tacho_autofd int fd = fetch_history (self, query, tacho_open_scratch, &cause);
  TachoReader *reader;

  /* A full disk is just when people ask what happened. */
  if (g_error_matches (cause, TACHO_ERROR, TACHO_ERROR_NO_SPACE))
    fd = fetch_history (self, query, tacho_open_memory_file, error);
  else if (cause != NULL)
    g_propagate_error (error, g_steal_pointer (&cause));
  reader =
      fd >= 0 ? tacho_reader_new (fd, "the history", tacho_merge_get_dict (merge), error) : NULL;
  if (reader != NULL)
    tacho_merge_add (merge, reader);
  return reader != NULL;
}

GArray *
tacho_client_list_segments (TachoClient *self, GError **error)
{
  g_autoptr (GVariant) reply = tacho_client_call (self, TACHO_BUS_PATH, TACHO_BUS_PROFILER,
                                                  "ListSegments", NULL, -1, "(a(tbxx))", error);
  g_autoptr (GVariantIter) list = NULL;
  TachoSegmentInfo segment;
  gint64 first_us, last_us;
  GArray *segments;

  if (reply == NULL)
    return NULL;
  segments = g_array_new (FALSE, FALSE, sizeof segment);
  g_variant_get (reply, "(a(tbxx))", &list);
  while (g_variant_iter_next (list, "(tbxx)", &segment.serial, &segment.is_sealed, &first_us,
                              &last_us))
    {
      segment.extent = (TachoSpan){ first_us * 1000, last_us * 1000 };
      g_array_append_val (segments, segment);
    }
  return segments;
}

int
tacho_client_read_segment (TachoClient *self, guint64 serial, GError **error)
{
  tacho_autofd int fd = tacho_open_memory_file (error);
  g_autoptr (GVariant) reply = NULL;

  if (fd >= 0)
    reply = tacho_client_call (self, TACHO_BUS_PATH, TACHO_BUS_PROFILER, "ReadSegment",
                               g_variant_new ("(th)", serial, 0), fd, "()", error);
  return reply != NULL ? g_steal_fd (&fd) : -1;
}
