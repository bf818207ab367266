/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "cli/input/import-progress.h"

#include "base/clock.h"
#include "base/text.h"

#include <stdio.h>
#include <unistd.h>

#define INTERVAL_NS (200 * TACHO_NS_PER_MS)
#define CLEAR_LINE "\r\033[K"

void
tacho_cli_import_progress (gpointer data, const char *name, guint64 done_bytes, guint64 total_bytes)
{
  static gint64 due_ns;
  static gboolean drawn;
  gint64 now_ns = tacho_monotonic_ns ();

  if (name == NULL)
    {
      if (drawn)
        fputs (CLEAR_LINE, stderr);
      drawn = FALSE;
      due_ns = 0;
      return;
    }
  if (now_ns < due_ns)
    return;
  /* The first call only starts the wait, so a quick conversion draws nothing. */
  if (due_ns != 0 && isatty (STDERR_FILENO))
    {
      g_autofree char *base = g_path_get_basename (name);
      g_autofree char *text = tacho_text (base);
      g_autofree char *done = g_format_size (done_bytes);

      fprintf (stderr, CLEAR_LINE "tacho: reading %s: %s", text, done);
      if (total_bytes > 0)
        fprintf (stderr, " (%.0f%%)",
                 100.0 * (double) MIN (done_bytes, total_bytes) / (double) total_bytes);
      drawn = TRUE;
    }
  due_ns = now_ns + INTERVAL_NS;
}
