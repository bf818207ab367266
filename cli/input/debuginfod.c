/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "cli/input/debuginfod.h"

#include "base/io.h"
#include "base/text.h"
#include "cli/cli.h"

#include <dlfcn.h>
#include <elfutils/debuginfod.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define REDRAW_US 100000
#define MAX_LABEL_LENGTH 36
#define DEFAULT_TIMEOUT_S 90 /* the library's */
#define SHORT_TIMEOUT_S 5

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
  gboolean announces;
  gboolean is_started;
  guint n_failures;
  guint n_timeouts; /* since the last file came */
  long timeout_s;   /* as the user set it */
  const char *label;
  gint64 drawn_us; /* 0 when no progress is on the screen */
};

TachoDebuginfod *
tacho_debuginfod_new (gboolean announce)
{
  const char *urls = g_getenv (DEBUGINFOD_URLS_ENV_VAR);
  const char *timeout = g_getenv (DEBUGINFOD_TIMEOUT_ENV_VAR);
  TachoDebuginfod *self;

  if (urls == NULL || urls[strspn (urls, " ")] == '\0')
    return NULL;
  self = g_new0 (TachoDebuginfod, 1);
  self->announces = announce;
  self->timeout_s = timeout != NULL ? strtol (timeout, NULL, 10) : DEFAULT_TIMEOUT_S;
  return self;
}

void
tacho_debuginfod_free (TachoDebuginfod *self)
{
  if (self != NULL && self->n_failures > 1)
    tacho_cli_say ("%u fetches of debug information failed in all", self->n_failures);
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

static void
name_servers (void)
{
  g_autoptr (GRegex) login = g_regex_new ("[^/ ]*@", G_REGEX_RAW, 0, NULL);
  g_autofree char *urls =
      g_regex_replace_literal (login, g_getenv (DEBUGINFOD_URLS_ENV_VAR), -1, 0, "", 0, NULL);

  tacho_cli_say ("asking %s for missing debug information, by build ID", g_strstrip (urls));
}

static void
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
      return;
    }
  if (self->announces)
    name_servers ();
  library.set_user_data (self->client, self);
  if (isatty (STDERR_FILENO) && g_strcmp0 (g_getenv ("TERM"), "dumb") != 0)
    library.set_progressfn (self->client, show_progress);
}

/* Beside a server that hangs, another may have the next file, so no time-out ends the asking. But
 * after two in a row, each further file gets only a short wait until one arrives. The library has
 * no other settings than these variables, which it reads for every request. */
static void
adjust_patience (const TachoDebuginfod *self)
{
  gboolean is_long = self->timeout_s <= 0 || self->timeout_s > SHORT_TIMEOUT_S;
  g_autofree char *seconds =
      g_strdup_printf ("%ld", self->n_timeouts >= 2 && is_long ? SHORT_TIMEOUT_S : self->timeout_s);

  g_setenv (DEBUGINFOD_TIMEOUT_ENV_VAR, seconds, TRUE);
  g_setenv (DEBUGINFOD_RETRY_LIMIT_ENV_VAR, "0", FALSE);
}

char *
tacho_debuginfod_fetch (TachoDebuginfod *self, const char *build_id, const char *label)
{
  g_autofree char *cut_label = g_strndup (label, MAX_LABEL_LENGTH);
  g_autofree char *safe_label = tacho_text (cut_label);
  tacho_autofd int fd = -1;
  char *path = NULL;

  if (!self->is_started)
    start (self);
  self->is_started = TRUE;
  if (self->client == NULL)
    return NULL;

  self->label = safe_label;
  fd = library.find_debuginfo (self->client, (const unsigned char *) build_id, 0, &path);
  if (self->drawn_us != 0)
    fputs ("\r\033[K", stderr);
  self->drawn_us = 0;

  if (fd < 0 && fd != -ENOENT && fd != -EFBIG && self->n_failures++ == 0)
    tacho_cli_say ("cannot fetch debug information for %s: %s; check DEBUGINFOD_URLS, then run "
                   "'tacho symbolize'",
                   safe_label, g_strerror (-fd));
  if (fd == -ETIME || (fd >= 0 && self->n_timeouts > 0))
    {
      self->n_timeouts = fd >= 0 ? 0 : self->n_timeouts + 1;
      adjust_patience (self);
    }
  return fd >= 0 ? path : NULL;
}
