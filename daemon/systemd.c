/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "daemon/systemd.h"

#include "base/io.h"
#include "base/text.h"

#include <stdint.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

static struct sockaddr_un notify_address = { .sun_family = AF_UNIX };
static gsize notify_length;
static guint watchdog_ms;
static gboolean to_journal;

static gboolean
is_stderr_the_journal (void)
{
  g_autofree char *identity = NULL;
  struct stat status;

  if (fstat (STDERR_FILENO, &status) < 0)
    return FALSE;
  identity = g_strdup_printf ("%ju:%ju", (uintmax_t) status.st_dev, (uintmax_t) status.st_ino);
  return g_strcmp0 (g_getenv ("JOURNAL_STREAM"), identity) == 0;
}

static guint64
take_number (const char *variable, guint64 fallback)
{
  const char *text = g_getenv (variable);
  guint64 number = text != NULL ? g_ascii_strtoull (text, NULL, 10) : fallback;

  g_unsetenv (variable);
  return number;
}

void
tacho_systemd_init (void)
{
  const char *path = g_getenv ("NOTIFY_SOCKET");
  guint64 watchdog_us = take_number ("WATCHDOG_USEC", 0);

  if (path != NULL && strlen (path) < sizeof notify_address.sun_path)
    {
      notify_length = g_strlcpy (notify_address.sun_path, path, sizeof notify_address.sun_path);
      if (path[0] == '@')
        notify_address.sun_path[0] = '\0';
    }
  g_unsetenv ("NOTIFY_SOCKET");
  if (take_number ("WATCHDOG_PID", getpid ()) == (guint64) getpid ())
    watchdog_ms = (guint) MIN (watchdog_us / 1000, G_MAXINT);
  to_journal = is_stderr_the_journal ();
}

void
tacho_systemd_log (int priority, const char *format, ...)
{
  g_autofree char *message = NULL;
  g_autofree char *line = NULL;
  va_list args;

  va_start (args, format);
  message = g_strdup_vprintf (format, args);
  va_end (args);
  line = tacho_text (message);
  if (to_journal)
    fprintf (stderr, "<%d>%s\n", priority, line);
  else
    fprintf (stderr, "tachod: %s\n", line);
}

void
tacho_systemd_notify (const char *state)
{
  tacho_autofd int fd = notify_length > 0 ? socket (AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0) : -1;

  if (fd >= 0)
    sendto (fd, state, strlen (state), MSG_NOSIGNAL | MSG_DONTWAIT,
            (struct sockaddr *) &notify_address,
            offsetof (struct sockaddr_un, sun_path) + notify_length);
}

guint
tacho_systemd_get_watchdog_ms (void)
{
  return watchdog_ms;
}
