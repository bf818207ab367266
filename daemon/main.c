/* SPDX-License-Identifier: GPL-2.0-or-later */
/* `tachod`: starts up, reloads, feeds the watchdog and shuts down. */
#include "base/bus.h"
#include "base/io.h"
#include "base/options.h"
#include "base/threads.h"
#include "config.h"
#include "daemon/bus/service.h"
#include "daemon/cost.h"
#include "daemon/systemd.h"

#include <glib-unix.h>
#include <malloc.h>
#include <stdio.h>
#include <systemd/sd-daemon.h>

#define EXIT_USAGE 2
#define PINGS_PER_WATCHDOG_PERIOD 4

/* The stages of a shutdown, from its start. */
#define SHUTDOWN_STEP_MS 10
#define WAIT_FOR_SAVES_US (2 * G_USEC_PER_SEC)
#define WAIT_FOR_READERS_US (10 * G_USEC_PER_SEC)
#define WAIT_FOR_THREADS_US (20 * G_USEC_PER_SEC)

/* RequestName's flag and reply, from the D-Bus specification. */
#define NAME_DO_NOT_QUEUE 4
#define NAME_PRIMARY_OWNER 1

/* With glibc's defaults every thread keeps an arena, and freed tables stay resident. */
#define MALLOC_ARENAS 2
#define MALLOC_MMAP_THRESHOLD (128 * 1024)

typedef struct
{
  TachoFlags flags;
  GDBusConnection *connection;
  TachoHistory *history;
  TachoJobs *jobs;
  TachoService *service;
  GMainLoop *loop;
  gint64 shutdown_us; /* when it began, or 0 */
} Daemon;

static gboolean
is_busy (const Daemon *self)
{
  return tacho_service_is_busy (self->service) || tacho_jobs_any (self->jobs, tacho_job_is_running);
}

static gboolean
on_shutdown_step (gpointer data)
{
  Daemon *self = data;
  gint64 waited_us = g_get_monotonic_time () - self->shutdown_us;

  if (waited_us > WAIT_FOR_READERS_US)
    {
      tacho_service_cancel_calls (self->service);
      tacho_jobs_close (self->jobs, tacho_job_discard);
    }
  if (is_busy (self) && waited_us < WAIT_FOR_THREADS_US)
    return G_SOURCE_CONTINUE;
  if (tacho_jobs_any (self->jobs, tacho_job_is_awaited) && waited_us < WAIT_FOR_SAVES_US)
    return G_SOURCE_CONTINUE;
  g_main_loop_quit (self->loop);
  return G_SOURCE_REMOVE;
}

static gboolean
on_terminate (gpointer data)
{
  Daemon *self = data;

  if (self->shutdown_us == 0)
    {
      self->shutdown_us = g_get_monotonic_time ();
      sd_notify (FALSE, "STOPPING=1");
      tacho_history_stop (self->history);
      tacho_jobs_close (self->jobs, tacho_job_interrupt);

      /* Alone in its turn of the loop, so that no call begins after the step that found none. */
      g_timeout_add_full (G_PRIORITY_HIGH, SHUTDOWN_STEP_MS, on_shutdown_step, self, NULL);
    }
  return G_SOURCE_CONTINUE;
}

static void
on_bus_closed (GDBusConnection *connection, gboolean vanished, GError *error, gpointer data)
{
  Daemon *self = data;

  tacho_systemd_log (LOG_WARNING, "the bus has gone away");
  tacho_service_cancel_calls (self->service);
  on_terminate (self);
}

static gboolean
on_reload (gpointer data)
{
  Daemon *self = data;
  g_autoptr (GError) error = NULL;
  g_autoptr (TachoSettings) settings = NULL;
  g_autofree char *state =
      g_strdup_printf ("RELOADING=1\nMONOTONIC_USEC=%" G_GINT64_FORMAT, g_get_monotonic_time ());

  if (self->shutdown_us != 0)
    return G_SOURCE_CONTINUE;
  sd_notify (FALSE, state);
  settings = tacho_settings_load (&self->flags, &error);
  if (settings != NULL)
    {
      tacho_service_set_settings (self->service, settings);
      tacho_history_set_settings (self->history, settings);
      tacho_systemd_log (LOG_INFO, "reloaded the settings");
    }
  else
    tacho_systemd_log (LOG_ERR, "%s; the old settings stay", error->message);
  sd_notify (FALSE, "READY=1");
  return G_SOURCE_CONTINUE;
}

/* A main loop that runs proves little, so a ping needs an answer from the sampling too. */
static gboolean
on_watchdog (gpointer data)
{
  Daemon *self = data;

  if (tacho_history_check_pulse (self->history))
    sd_notify (FALSE, "WATCHDOG=1");
  return G_SOURCE_CONTINUE;
}

static gboolean
own_name (Daemon *self, GError **error)
{
  g_autoptr (GError) cause = NULL;
  g_autoptr (GVariant) reply = g_dbus_connection_call_sync (
      self->connection, "org.freedesktop.DBus", "/org/freedesktop/DBus", "org.freedesktop.DBus",
      "RequestName", g_variant_new ("(su)", TACHO_BUS_NAME, NAME_DO_NOT_QUEUE),
      G_VARIANT_TYPE ("(u)"), G_DBUS_CALL_FLAGS_NONE, -1, NULL, &cause);
  guint32 outcome;

  if (reply == NULL)
    {
      g_dbus_error_strip_remote_error (cause);
      return tacho_fail (error, TACHO_ERROR_PERMISSION,
                         "%s; install the bus policy and start sysprof.service, or use --session",
                         cause->message);
    }
  g_variant_get (reply, "(u)", &outcome);
  if (outcome != NAME_PRIMARY_OWNER)
    return tacho_fail (error, TACHO_ERROR_FAILED, "another tachod is running on this bus");
  return TRUE;
}

static gboolean
start (Daemon *self, TachoSettings *settings, GError **error)
{
  gboolean session = self->flags.session_bus;
  guint64 watchdog_us;

  if (!tacho_check_bus_threads (error))
    return FALSE;
  g_unix_signal_add (SIGTERM, on_terminate, self);
  g_unix_signal_add (SIGINT, on_terminate, self);
  g_unix_signal_add (SIGHUP, on_reload, self);
  self->connection = g_bus_get_sync (session ? G_BUS_TYPE_SESSION : G_BUS_TYPE_SYSTEM, NULL, error);
  if (self->connection == NULL)
    {
      g_prefix_error (error, "cannot connect to the %s bus: ", session ? "session" : "system");
      return FALSE;
    }
  g_dbus_connection_set_exit_on_close (self->connection, FALSE);
  g_signal_connect (self->connection, "closed", G_CALLBACK (on_bus_closed), self);
  self->service =
      tacho_service_new (self->connection, session, settings, self->history, self->jobs, error);
  if (self->service == NULL || !own_name (self, error))
    return FALSE;

  /* Calls wait for the main loop, so whoever gets an answer knows that the history has begun. */
  if (!tacho_history_start (self->history, error))
    return FALSE;
  if (sd_watchdog_enabled (FALSE, &watchdog_us) > 0)
    g_timeout_add ((guint) CLAMP (watchdog_us / 1000 / PINGS_PER_WATCHDOG_PERIOD, 1, G_MAXINT),
                   on_watchdog, self);
  sd_notify (FALSE, "READY=1");
  return TRUE;
}

static int
serve (Daemon *self, TachoSettings *settings)
{
  g_autoptr (GMainLoop) loop = g_main_loop_new (NULL, FALSE);
  g_autoptr (GError) error = NULL;
  gboolean ok;

  self->loop = loop;
  self->history = tacho_history_new (settings);
  self->jobs = tacho_jobs_new ();
  ok = start (self, settings, &error);
  if (ok)
    {
      g_main_loop_run (loop);
      ok = g_dbus_connection_flush_sync (self->connection, NULL, NULL);
    }
  else
    tacho_systemd_log (LOG_ERR, "%s", error->message);

  tacho_history_join (self->history);
  if (self->service != NULL && is_busy (self))
    {
      tacho_systemd_log (LOG_WARNING, "leaving behind a call or a recording that does not end");
      _exit (EXIT_FAILURE);
    }
  g_clear_pointer (&self->service, tacho_service_free);
  tacho_jobs_free (self->jobs);
  tacho_history_free (self->history);
  g_clear_object (&self->connection);
  return ok ? EXIT_SUCCESS : EXIT_FAILURE;
}

static gboolean
parse_arguments (int argc, char **argv, TachoFlags *flags, gboolean *check, gboolean *version,
                 GError **error)
{
  const GOptionEntry entries[] = {
    { "session", 0, 0, G_OPTION_ARG_NONE, &flags->session_bus,
      "Serve the session bus, with no history unless an option below asks for it", NULL },
    { "history-dir", 0, 0, G_OPTION_ARG_FILENAME, &flags->history_dir, "Keep the history in DIR",
      "DIR" },
    { "history-cgroup", 0, 0, G_OPTION_ARG_FILENAME, &flags->history_cgroup,
      "Keep the history of this cgroup, not of the whole machine", "PATH" },
    { "config", 0, 0, G_OPTION_ARG_FILENAME, &flags->config,
      "Read the settings from FILE, not " TACHO_CONFIG_FILE, "FILE" },
    { "check-config", 0, 0, G_OPTION_ARG_NONE, check, "Print the settings and exit", NULL },
    { "version", 0, 0, G_OPTION_ARG_NONE, version, "Print the version", NULL },
    G_OPTION_ENTRY_NULL,
  };
  g_autoptr (GOptionContext) context = g_option_context_new (NULL);

  g_option_context_set_summary (context,
                                "Keeps the CPU history, and records for callers on D-Bus.\n"
                                "SIGHUP reloads the settings; SIGTERM finishes open recordings.");
  g_option_context_set_description (
      context, "Examples:\n"
               "  systemctl enable --now sysprof\n"
               "  tachod --session --history-dir /tmp/history --history-cgroup /build.slice\n");
  g_option_context_add_main_entries (context, entries, NULL);
  if (!tacho_options_check_repeats (context, entries, argv, error) ||
      !g_option_context_parse (context, &argc, &argv, error))
    return FALSE;
  if (argc > 1)
    return tacho_fail (error, TACHO_ERROR_USAGE, "unexpected argument '%s'", argv[1]);
  return TRUE;
}

int
main (int argc, char **argv)
{
  static Daemon daemon;
  g_autoptr (TachoSettings) settings = NULL;
  g_autoptr (GError) error = NULL;
  gboolean check = FALSE;
  gboolean version = FALSE;

  if (!parse_arguments (argc, argv, &daemon.flags, &check, &version, &error))
    {
      tacho_systemd_log (LOG_ERR, "%s; see 'tachod --help'", error->message);
      return EXIT_USAGE;
    }
  if (version)
    return puts ("tachod " TACHO_VERSION) < 0;

  /* Going on with the defaults could delete history that the file meant to keep. */
  settings = tacho_settings_load (&daemon.flags, &error);
  if (settings == NULL)
    {
      tacho_systemd_log (LOG_ERR, "%s", error->message);
      return EXIT_USAGE;
    }
  if (check)
    {
      g_autofree char *text = tacho_settings_format (settings);

      return fputs (text, stdout) < 0;
    }

  signal (SIGPIPE, SIG_IGN);
  signal (SIGXFSZ, SIG_IGN);
  mallopt (M_ARENA_MAX, MALLOC_ARENAS);
  mallopt (M_MMAP_THRESHOLD, MALLOC_MMAP_THRESHOLD);
  tacho_raise_fd_limit ();
  tacho_cost_init ();
  return serve (&daemon, settings);
}
