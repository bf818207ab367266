/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "daemon/bus/call.h"

#include "base/error.h"
#include "collector/system/held-process.h"

#include <gio/gunixfdlist.h>

#define MAX_TURNS 2

struct TachoTurn
{
  GMutex lock;
  GCond ended;
  guint64 taken; /* tickets, so that calls are served in order */
  guint64 done;
};

TachoTurn *
tacho_call_take_turn (const TachoCall *self)
{
  static TachoTurn turns;
  guint64 ticket;

  if (self->caller->uid == 0)
    return NULL;
  g_mutex_lock (&turns.lock);
  for (ticket = turns.taken++; ticket >= turns.done + MAX_TURNS;)
    g_cond_wait (&turns.ended, &turns.lock);
  g_mutex_unlock (&turns.lock);
  return &turns;
}

void
tacho_turn_end (TachoTurn *turn)
{
  g_mutex_lock (&turn->lock);
  turn->done++;
  g_cond_broadcast (&turn->ended);
  g_mutex_unlock (&turn->lock);
}

gboolean
tacho_call_authorize (TachoCall *self, const char *action, const char *why, GError **error)
{
  GDBusMessageFlags flags =
      g_dbus_message_get_flags (g_dbus_method_invocation_get_message (self->invocation));
  TachoVerdict verdict = tacho_caller_ask (
      self->caller, action, (flags & G_DBUS_MESSAGE_FLAGS_ALLOW_INTERACTIVE_AUTHORIZATION) != 0);

  if (verdict == TACHO_VERDICT_YES)
    return TRUE;
  self->needs_password = verdict == TACHO_VERDICT_PASSWORD;
  if (verdict == TACHO_VERDICT_NO_POLKIT)
    return tacho_fail (error, TACHO_ERROR_PERMISSION,
                       "%s; that needs an administrator, and polkit does not answer: run with sudo",
                       why);
  return tacho_fail (error, TACHO_ERROR_PERMISSION,
                     "%s; that needs an administrator: run with sudo, or have polkit grant %s", why,
                     action);
}

TachoCallerFd *
tacho_call_open_caller_fd (TachoCall *self, gint64 handle, GError **error)
{
  GUnixFDList *list =
      g_dbus_message_get_unix_fd_list (g_dbus_method_invocation_get_message (self->invocation));
  int fd;

  if (list == NULL || handle < 0 || handle >= g_unix_fd_list_get_length (list))
    {
      tacho_fail (error, TACHO_ERROR_USAGE, "no descriptor came with the call for the output");
      return NULL;
    }
  fd = g_unix_fd_list_get (list, (int) handle, error);
  return fd >= 0 ? tacho_caller_fd_new (fd, error) : NULL;
}

gboolean
tacho_call_check_pid_namespace (TachoCall *self, GError **error)
{
  g_autoptr (TachoHeldProcess) caller = tacho_held_process_open (self->caller->pid, NULL);

  if (caller != NULL && tacho_held_process_is_in_other_namespace (caller, "pid"))
    return tacho_fail (error, TACHO_ERROR_UNSUPPORTED,
                       "the caller and tachod are in different pid namespaces, so pids would name "
                       "other processes; call from outside the container");
  return TRUE;
}
