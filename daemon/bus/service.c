/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "daemon/bus/service.h"

#include "base/bus.h"
#include "base/text.h"
#include "base/threads.h"
#include "config.h"
#include "daemon/bus/call.h"
#include "daemon/interfaces.h"

#include <malloc.h>
#include <unistd.h>

#define DRIVER_NAME "org.freedesktop.DBus"
#define DRIVER_PATH "/org/freedesktop/DBus"

struct TachoService
{
  GDBusConnection *connection;
  gboolean session_bus;
  TachoSettings *settings;
  TachoHistory *history;
  TachoJobs *jobs;
  GDBusNodeInfo *interfaces;
  GHashTable *callers; /* from unique name to TachoCaller */
  GQueue calls;        /* of Pending */
  guint profiler_id;
  guint recordings_id;
  guint departures_id;
};

typedef struct
{
  TachoService *service;
  TachoCall call;
  TachoMethodFunc *run;
  GThread *thread;
  gint is_answered; /* atomic */
} Pending;

static gboolean
finish (gpointer data)
{
  Pending *pending = data;

  g_clear_pointer (&pending->thread, g_thread_join);
  g_queue_remove (&pending->service->calls, pending);
  g_clear_pointer (&pending->call.job, tacho_job_unref);
  tacho_settings_unref (pending->call.settings);
  tacho_caller_unref (pending->call.caller);
  g_free (pending);
  return G_SOURCE_REMOVE;
}

static void
return_error (const TachoCall *call, const GError *error)
{
  g_autofree char *message = tacho_text (error->message);

  g_dbus_method_invocation_return_dbus_error (
      call->invocation,
      call->needs_password ? TACHO_BUS_ERROR_PASSWORD : tacho_bus_error_name (error), message);
}

static gpointer
run_method (gpointer data)
{
  Pending *pending = data;
  g_autoptr (GError) error = NULL;
  GVariant *reply = pending->run (&pending->call, &error);

  /* One large query must not set the size of a process that runs for months. */
  malloc_trim (0);

  /* First, so that the caller's next call does not find this one in progress. */
  g_atomic_int_set (&pending->is_answered, TRUE);
  if (reply != NULL)
    g_dbus_method_invocation_return_value (pending->call.invocation, reply);
  else
    return_error (&pending->call, error);
  g_clear_pointer (&pending->call.job, tacho_job_unref);
  g_idle_add_full (G_PRIORITY_DEFAULT, finish, pending, NULL);
  return NULL;
}

/* GDBus has checked the names. */
static void
return_properties (const TachoCall *call, const char *method)
{
  g_autoptr (GVariant) all = g_variant_ref_sink (
      call->job != NULL ? tacho_job_get_properties (call->job)
                        : g_variant_new_parsed ("{'Version': <%s>}", TACHO_VERSION));
  g_autoptr (GVariant) one = NULL;
  const char *name;

  if (g_str_equal (method, "GetAll"))
    {
      g_dbus_method_invocation_return_value (call->invocation, g_variant_new_tuple (&all, 1));
      return;
    }
  g_variant_get_child (call->arguments, 1, "&s", &name);
  one = g_variant_lookup_value (all, name, NULL);
  g_dbus_method_invocation_return_value (call->invocation, g_variant_new ("(v)", one));
}

static guint
count_running_calls (const TachoService *self, guint32 uid)
{
  guint count = 0;

  for (const GList *link = self->calls.head; link != NULL; link = link->next)
    {
      const Pending *pending = link->data;

      count += pending->thread != NULL && !g_atomic_int_get (&pending->is_answered) &&
               pending->call.caller->uid == uid;
    }
  return count;
}

static gboolean
start_thread (Pending *pending, const char *name, GError **error)
{
  const TachoMethod *method =
      pending->call.job != NULL ? tacho_recording_methods : tacho_profiler_methods;

  if (count_running_calls (pending->service, pending->call.caller->uid) >= TACHO_MAX_CALLS_PER_USER)
    return tacho_fail (error, TACHO_ERROR_LIMIT,
                       "you are at the limit of %d calls in progress; wait for one to return",
                       TACHO_MAX_CALLS_PER_USER);
  while (method->name != NULL && !g_str_equal (method->name, name))
    method++;
  g_assert (method->run != NULL);
  pending->run = method->run;
  pending->thread = tacho_thread_new ("call", run_method, pending, error);
  return pending->thread != NULL;
}

/* Returns whether a thread has taken the call over. Otherwise it is answered or @error is set. */
static gboolean
route (Pending *pending, GError **error)
{
  TachoCall *call = &pending->call;
  const char *path = g_dbus_method_invocation_get_object_path (call->invocation);
  const char *method = g_dbus_method_invocation_get_method_name (call->invocation);

  if (!call->caller->is_known)
    return tacho_fail (error, TACHO_ERROR_PERMISSION, "the bus does not say who the caller is");
  if (call->caller->session_bus && !tacho_caller_is_trusted (call->caller))
    return tacho_fail (error, TACHO_ERROR_PERMISSION,
                       "on a session bus tachod serves only uid %u and root; use the system's "
                       "daemon, sysprof.service",
                       getuid ());
  if (!g_str_equal (path, TACHO_BUS_PATH))
    {
      call->job = tacho_jobs_find (call->jobs, call->caller->uid, path);
      if (call->job == NULL)
        {
          g_dbus_method_invocation_return_error_literal (
              call->invocation, G_DBUS_ERROR, G_DBUS_ERROR_UNKNOWN_OBJECT,
              "you have no such recording; it may have been discarded or have expired");
          return FALSE;
        }
      tacho_job_add_watcher (call->job, call->caller);
    }
  if (!g_str_equal (g_dbus_method_invocation_get_interface_name (call->invocation),
                    TACHO_BUS_PROPERTIES))
    return start_thread (pending, method, error);
  return_properties (call, method);
  return FALSE;
}

static void
dispatch (Pending *pending)
{
  g_autoptr (GError) error = NULL;

  if (route (pending, &error))
    return;
  if (error != NULL)
    return_error (&pending->call, error);
  finish (pending);
}

static void
on_credentials (GObject *connection, GAsyncResult *result, gpointer data)
{
  g_autoptr (GVariant) reply =
      g_dbus_connection_call_finish (G_DBUS_CONNECTION (connection), result, NULL);
  Pending *pending = data;
  TachoCaller *caller = pending->call.caller;

  if (reply != NULL && !caller->is_known)
    {
      g_autoptr (GVariant) credentials = g_variant_get_child_value (reply, 0);

      g_variant_lookup (credentials, "ProcessID", "u", &caller->pid);
      caller->is_known = g_variant_lookup (credentials, "UnixUserID", "u", &caller->uid);
    }

  /* A call can arrive after the news that its caller has left, and then no more news will come. */
  if (!caller->is_known && g_hash_table_lookup (pending->service->callers, caller->name) == caller)
    g_hash_table_remove (pending->service->callers, caller->name);
  dispatch (pending);
}

static void
on_call (GDBusConnection *connection, const char *sender, const char *path, const char *interface,
         const char *method, GVariant *arguments, GDBusMethodInvocation *invocation, gpointer data)
{
  TachoService *self = data;
  TachoCaller *caller = g_hash_table_lookup (self->callers, sender);
  Pending *pending = g_new0 (Pending, 1);

  if (caller == NULL)
    {
      caller = tacho_caller_new (connection, self->session_bus, sender);
      g_hash_table_insert (self->callers, caller->name, caller);
    }
  pending->service = self;
  pending->call = (TachoCall){
    .invocation = invocation,
    .arguments = arguments,
    .caller = tacho_caller_ref (caller),
    .settings = tacho_settings_ref (self->settings),
    .history = self->history,
    .jobs = self->jobs,
  };
  g_queue_push_head (&self->calls, pending);
  if (caller->is_known)
    dispatch (pending);
  else
    g_dbus_connection_call (connection, DRIVER_NAME, DRIVER_PATH, DRIVER_NAME,
                            "GetConnectionCredentials", g_variant_new ("(s)", sender),
                            G_VARIANT_TYPE ("(a{sv})"), G_DBUS_CALL_FLAGS_NONE, -1, NULL,
                            on_credentials, pending);
}

static void
on_owner_changed (GDBusConnection *connection, const char *sender, const char *path,
                  const char *interface, const char *signal, GVariant *arguments, gpointer data)
{
  TachoService *self = data;
  TachoCaller *caller;
  const char *name;
  const char *owner;

  /* Older GLib passes on a signal that any client addressed to this connection. */
  if (g_strcmp0 (sender, DRIVER_NAME) != 0 ||
      !g_variant_is_of_type (arguments, G_VARIANT_TYPE ("(sss)")))
    return;
  g_variant_get (arguments, "(&s&s&s)", &name, NULL, &owner);
  caller = g_hash_table_lookup (self->callers, name);
  if (caller != NULL && owner[0] == '\0')
    {
      g_cancellable_cancel (caller->gone);
      g_hash_table_remove (self->callers, name);
    }
}

/* With no getter, GDBus passes property calls to on_call, where the caller's uid can be learned. */
static const GDBusInterfaceVTable object_vtable = { .method_call = on_call };

/* No recording is listed, and every path looks like one, so introspection tells nothing. */
static char **
enumerate_recordings (GDBusConnection *connection, const char *sender, const char *path,
                      gpointer data)
{
  return g_new0 (char *, 1);
}

static GDBusInterfaceInfo **
introspect_recording (GDBusConnection *connection, const char *sender, const char *path,
                      const char *node, gpointer data)
{
  TachoService *self = data;
  GDBusInterfaceInfo **interfaces = g_new0 (GDBusInterfaceInfo *, 2);

  if (node != NULL)
    interfaces[0] = g_dbus_interface_info_ref (
        g_dbus_node_info_lookup_interface (self->interfaces, TACHO_BUS_RECORDING));
  return interfaces;
}

static const GDBusInterfaceVTable *
dispatch_recording (GDBusConnection *connection, const char *sender, const char *path,
                    const char *interface, const char *node, gpointer *object_data, gpointer data)
{
  *object_data = data;
  return &object_vtable;
}

TachoService *
tacho_service_new (GDBusConnection *connection, gboolean session_bus, TachoSettings *settings,
                   TachoHistory *history, TachoJobs *jobs, GError **error)
{
  static const GDBusSubtreeVTable subtree_vtable = {
    .enumerate = enumerate_recordings,
    .introspect = introspect_recording,
    .dispatch = dispatch_recording,
  };
  GDBusNodeInfo *interfaces = g_dbus_node_info_new_for_xml (TACHO_INTERFACES_XML, error);
  TachoService *self;

  if (interfaces == NULL)
    return NULL;
  self = g_new0 (TachoService, 1);
  self->connection = g_object_ref (connection);
  self->session_bus = session_bus;
  self->settings = tacho_settings_ref (settings);
  self->history = history;
  self->jobs = jobs;
  self->interfaces = interfaces;
  self->callers =
      g_hash_table_new_full (g_str_hash, g_str_equal, NULL, (GDestroyNotify) tacho_caller_unref);
  self->departures_id = g_dbus_connection_signal_subscribe (
      connection, DRIVER_NAME, DRIVER_NAME, "NameOwnerChanged", DRIVER_PATH, NULL,
      G_DBUS_SIGNAL_FLAGS_NONE, on_owner_changed, self, NULL);

  /* These fail only for a path that is already registered. */
  self->profiler_id = g_dbus_connection_register_object (
      connection, TACHO_BUS_PATH,
      g_dbus_node_info_lookup_interface (interfaces, TACHO_BUS_PROFILER), &object_vtable, self,
      NULL, NULL);
  self->recordings_id = g_dbus_connection_register_subtree (
      connection, TACHO_BUS_RECORDINGS_PATH, &subtree_vtable,
      G_DBUS_SUBTREE_FLAGS_DISPATCH_TO_UNENUMERATED_NODES, self, NULL, NULL);
  return self;
}

void
tacho_service_free (TachoService *self)
{
  g_dbus_connection_unregister_subtree (self->connection, self->recordings_id);
  g_dbus_connection_unregister_object (self->connection, self->profiler_id);
  g_dbus_connection_signal_unsubscribe (self->connection, self->departures_id);
  g_hash_table_unref (self->callers);
  g_dbus_node_info_unref (self->interfaces);
  tacho_settings_unref (self->settings);
  g_object_unref (self->connection);
  g_free (self);
}

void
tacho_service_set_settings (TachoService *self, TachoSettings *settings)
{
  tacho_settings_unref (self->settings);
  self->settings = tacho_settings_ref (settings);
}

gboolean
tacho_service_is_busy (const TachoService *self)
{
  return self->calls.length > 0;
}

void
tacho_service_cancel_calls (TachoService *self)
{
  for (const GList *link = self->calls.head; link != NULL; link = link->next)
    g_cancellable_cancel (((Pending *) link->data)->call.caller->gone);
}
