/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "daemon/systemd.h"

#include "base/text.h"

#include <stdint.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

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
  if (is_stderr_the_journal ())
    fprintf (stderr, "<%d>%s\n", priority, line);
  else
    fprintf (stderr, "tachod: %s\n", line);
}
