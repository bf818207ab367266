/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "cli/record/status-line.h"

#include "base/clock.h"
#include "base/units.h"

#include <stdio.h>
#include <sys/ioctl.h>
#include <unistd.h>

#define SAVE_CURSOR "\0337"
#define RESTORE_CURSOR "\0338"
#define ERASE_TO_END "\033[K"

gboolean
tacho_status_line_is_possible (void)
{
  return isatty (STDERR_FILENO) && g_strcmp0 (g_getenv ("TERM"), "dumb") != 0;
}

void
tacho_status_line_draw (gint64 elapsed_ns, TachoCounters counters, gboolean aside)
{
  g_autoptr (GString) line = g_string_new (NULL);
  g_autofree char *size = tacho_format_size (counters.bytes);
  gint64 seconds = elapsed_ns / TACHO_NS_PER_SECOND;
  pid_t foreground = tcgetpgrp (STDERR_FILENO);
  struct winsize window = { 0 };
  gsize width;

  if (foreground >= 0 && foreground != getpgrp ())
    return;
  ioctl (STDERR_FILENO, TIOCGWINSZ, &window);
  width = window.ws_col > 1 ? window.ws_col - 1U : 79;

  g_string_printf (line, "%s %d:%02d, %" G_GUINT64_FORMAT " samples",
                   aside ? "  [tacho" : "Recording for", (int) (seconds / 60), (int) (seconds % 60),
                   counters.samples);
  if (counters.lost > 0)
    g_string_append_printf (line, ", %" G_GUINT64_FORMAT " lost", counters.lost);
  if (aside)
    g_string_append_c (line, ']');
  else
    g_string_append_printf (line, ", %s. Ctrl-C stops.", size);
  g_string_truncate (line, width);
  fprintf (stderr, SAVE_CURSOR "\033[%zuG%s" ERASE_TO_END RESTORE_CURSOR,
           aside ? width - line->len + 1 : 1, line->str);
}

void
tacho_status_line_erase (void)
{
  fputs (ERASE_TO_END, stderr);
}
