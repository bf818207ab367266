/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "cli/debuginfod.h"

#include "base/io.h"
#include "base/text.h"
#include "cli/cli.h"

#include <dlfcn.h>
#include <elfutils/debuginfod.h>
#include <errno.h>
#include <stdio.h>
#include <unistd.h>

#define REDRAW_US 100000
#define MAX_LABEL_LENGTH 36

/* It is loaded on demand: linking it, and so curl and TLS, would slow every start of tacho. */
static struct
{
  typeof (debuginfod_begin) *begin;
  typeof (debuginfod_end) *end;
  typeof (debuginfod_find_debuginfo) *find_debuginfo;
  typeof (debuginfod_set_progressfn) *set_progressfn;
  typeof (debuginfod_set_user_data) *set_user_data;
  typeof (debuginfod_get_user_data) *get_user_data;
} library;

#define LOAD(handle, name) ((library.name = dlsym (handle, "debuginfod_" #name)) != NULL)

struct TachoDebuginfod
{
  debuginfod_client *client;
  gboolean gave_up;
  const char *label;
  gint64 drawn_us; /* 0 when no progress is on the screen */
};

TachoDebuginfod *
tacho_debuginfod_new (void)
{
  const char *urls = g_getenv (DEBUGINFOD_URLS_ENV_VAR);

  return urls != NULL && urls[strspn (urls, " ")] != '\0' ? g_new0 (TachoDebuginfod, 1) : NULL;
}

void
tacho_debuginfod_free (TachoDebuginfod *self)
{
  if (self != NULL && self->client != NULL)
    library.end (self->client);
  g_free (self);
}

static int
show_progress (debuginfod_client *client, long done_bytes, long total_bytes)
{
  TachoDebuginfod *self = library.get_user_data (client);
  gint64 now_us = g_get_monotonic_time ();

  if (now_us - self->drawn_us < REDRAW_US)
    return 0;
  self->drawn_us = now_us;
  fprintf (stderr, "\rFetching debug information for %s", self->label);
  if (total_bytes > 0)
    fprintf (stderr, ": %ld%%", done_bytes * 100 / total_bytes);
  fputs ("\033[K", stderr);
  return 0;
}

static gboolean
start (TachoDebuginfod *self)
{
  void *handle = dlopen (DEBUGINFOD_SONAME, RTLD_LAZY);

  if (handle != NULL && LOAD (handle, begin) && LOAD (handle, end) &&
      LOAD (handle, find_debuginfo) && LOAD (handle, set_progressfn) &&
      LOAD (handle, set_user_data) && LOAD (handle, get_user_data))
    self->client = library.begin ();
  if (self->client == NULL)
    {
      tacho_cli_say ("DEBUGINFOD_URLS is set, but %s cannot be loaded; install libdebuginfod1",
                     DEBUGINFOD_SONAME);
      return FALSE;
    }
  library.set_user_data (self->client, self);
  if (isatty (STDERR_FILENO) && g_strcmp0 (g_getenv ("TERM"), "dumb") != 0)
    library.set_progressfn (self->client, show_progress);
  return TRUE;
}

char *
tacho_debuginfod_fetch (TachoDebuginfod *self, const char *build_id, const char *label)
{
  g_autofree char *cut_label = g_strndup (label, MAX_LABEL_LENGTH);
  g_autofree char *safe_label = tacho_text (cut_label);
  tacho_autofd int fd = -1;
  char *path = NULL;

  if (!self->gave_up && self->client == NULL)
    self->gave_up = !start (self);
  if (self->gave_up)
    return NULL;

  self->label = safe_label;
  fd = library.find_debuginfo (self->client, (const unsigned char *) build_id, 0, &path);
  if (self->drawn_us != 0)
    fputs ("\r\033[K", stderr);
  self->drawn_us = 0;

  /* Each further file would wait for the same timeout. */
  if (fd < 0 && fd != -ENOENT && fd != -EFBIG)
    {
      tacho_cli_say ("cannot fetch debug information for %s: %s; check DEBUGINFOD_URLS, then run "
                     "'tacho symbolize'",
                     label, g_strerror (-fd));
      self->gave_up = TRUE;
    }
  return fd >= 0 ? path : NULL;
}
