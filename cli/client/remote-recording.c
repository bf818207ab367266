/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "base/bus.h"
#include "base/clock.h"
#include "base/io.h"
#include "base/threads.h"
#include "cli/client/client-private.h"

#include <errno.h>
#include <sys/eventfd.h>

#define MAX_DESCRIPTION_CHARS 1000

struct TachoRemote
{
  TachoClient *client;
  char *path;
  int done_fd;
  GThread *waiter;
  GThread *stopper;
  GError *error; /* the waiter's, until it is joined */
  TachoCounters counters;
};

static gboolean
call (TachoRemote *self, const char *method, GVariant *arguments, int fd, GError **error)
{
  g_autoptr (GVariant) reply = tacho_client_call (self->client, self->path, TACHO_BUS_RECORDING,
                                                  method, arguments, fd, "()", error);

  return reply != NULL;
}

static gpointer
wait_for_end (gpointer data)
{
  TachoRemote *self = data;

  call (self, "Wait", NULL, -1, &self->error);
  eventfd_write (self->done_fd, 1);
  return NULL;
}

static gpointer
ask_to_stop (gpointer data)
{
  call (data, "Stop", NULL, -1, NULL);
  return NULL;
}

static void
add_text (GVariantDict *dict, const char *key, const char *text)
{
  if (text != NULL)
    g_variant_dict_insert_value (dict, key,
                                 g_variant_new_take_string (g_utf8_make_valid (text, -1)));
}

/* A number that is too large stays too large, for the daemon to refuse. */
static void
add_number (GVariantDict *dict, const char *key, guint64 number)
{
  if (number > 0)
    g_variant_dict_insert (dict, key, "u", (guint32) MIN (number, G_MAXUINT32));
}

static void
add_milliseconds (GVariantDict *dict, const char *key, gint64 ns)
{
  add_number (dict, key, ((guint64) ns + TACHO_NS_PER_MS - 1) / TACHO_NS_PER_MS);
}

static void
add_target (GVariantDict *dict, const TachoTarget *target)
{
  if (target->kind == TACHO_TARGET_ALL)
    g_variant_dict_insert (dict, "all", "b", TRUE);
  else if (target->kind == TACHO_TARGET_CGROUP)
    add_text (dict, "cgroup", target->cgroup_dir);
  else
    g_variant_dict_insert_value (dict, "pids",
                                 tacho_client_pack_pids (target->pids, target->n_pids));
  if (target->kind == TACHO_TARGET_COMMAND)
    g_variant_dict_insert (dict, "from-exec", "b", TRUE);
  if (target->with_children)
    g_variant_dict_insert (dict, "children", "b", TRUE);
}

static GVariant *
pack_options (const TachoRecordingOptions *options, gint64 window_ns, int fd)
{
  TachoNameFlags names = options->pipeline.worker.name_flags;
  GVariantDict dict;

  g_variant_dict_init (&dict, NULL);
  add_target (&dict, &options->sampler.target);
  add_text (&dict, "sampler", tacho_sampler_names[options->sampler.kind]);
  add_text (&dict, "event", options->sampler.event);
  add_text (&dict, "unwind", tacho_unwind_names[options->pipeline.worker.unwind]);
  add_number (&dict, "frequency", options->sampler.frequency);
  add_number (&dict, "stack-limit", options->sampler.stack_limit);
  add_milliseconds (&dict, "duration-ms", options->duration_ns);
  add_milliseconds (&dict, "window-ms", window_ns);
  g_variant_dict_insert (&dict, "inlines", "b", (names & TACHO_NAME_INLINES) != 0);
  g_variant_dict_insert (&dict, "signatures", "b", (names & TACHO_NAME_SIGNATURES) != 0);
  g_variant_dict_insert (&dict, "samples-only", "b", options->pipeline.samples_only);
  g_variant_dict_insert (&dict, "until-disconnect", "b", TRUE);
  if (options->description != NULL)
    {
      g_autofree char *text = g_utf8_make_valid (options->description, -1);

      if (g_utf8_strlen (text, -1) > MAX_DESCRIPTION_CHARS)
        *g_utf8_offset_to_pointer (text, MAX_DESCRIPTION_CHARS) = '\0';
      add_text (&dict, "description", text);
    }
  if (options->sampler.wall)
    g_variant_dict_insert (&dict, "wall", "b", TRUE);
  if (options->sampler.user_only)
    g_variant_dict_insert (&dict, "kernel", "b", FALSE);
  if (options->max_bytes > 0)
    g_variant_dict_insert (&dict, "max-bytes", "t", options->max_bytes);
  if (fd >= 0)
    g_variant_dict_insert (&dict, "output", "h", 0);
  return g_variant_new ("(@a{sv})", g_variant_dict_end (&dict));
}

TachoRemote *
tacho_remote_start (TachoClient *client, const TachoRecordingOptions *options, gint64 window_ns,
                    int fd, GError **error)
{
  g_autoptr (TachoRemote) self = g_new0 (TachoRemote, 1);
  g_autoptr (GVariant) reply = NULL;

  self->client = client;
  self->done_fd = eventfd (0, EFD_CLOEXEC);
  if (self->done_fd < 0)
    {
      tacho_fail_errno (error, errno, "cannot create an eventfd");
      return NULL;
    }
  reply = tacho_client_call (client, TACHO_BUS_PATH, TACHO_BUS_PROFILER, "StartRecording",
                             pack_options (options, window_ns, fd), fd, "(o)", error);
  if (reply == NULL)
    return NULL;
  g_variant_get (reply, "(o)", &self->path);
  self->waiter = tacho_thread_new ("remote-wait", wait_for_end, self, error);
  return self->waiter != NULL ? g_steal_pointer (&self) : NULL;
}

void
tacho_remote_free (TachoRemote *self)
{
  if (self->path != NULL)
    call (self, "Discard", NULL, -1, NULL);
  g_clear_pointer (&self->waiter, g_thread_join);
  g_clear_pointer (&self->stopper, g_thread_join);
  g_clear_error (&self->error);
  tacho_close (&self->done_fd);
  g_free (self->path);
  g_free (self);
}

void
tacho_remote_stop (TachoRemote *self)
{
  if (self->stopper == NULL &&
      (self->stopper = tacho_thread_new ("remote-stop", ask_to_stop, self, NULL)) == NULL)
    ask_to_stop (self);
}

int
tacho_remote_get_done_fd (TachoRemote *self)
{
  return self->done_fd;
}

gboolean
tacho_remote_wait (TachoRemote *self, GError **error)
{
  g_clear_pointer (&self->waiter, g_thread_join);
  if (self->error != NULL)
    g_propagate_error (error, g_error_copy (self->error));
  return self->error == NULL;
}

/* Returns NULL if the daemon does not answer. */
static GVariant *
dup_properties (TachoRemote *self)
{
  g_autoptr (GVariant) reply =
      tacho_client_call (self->client, self->path, TACHO_BUS_PROPERTIES, "GetAll",
                         g_variant_new ("(s)", TACHO_BUS_RECORDING), -1, "(a{sv})", NULL);

  return reply != NULL ? g_variant_get_child_value (reply, 0) : NULL;
}

TachoCounters
tacho_remote_get_counters (TachoRemote *self)
{
  g_autoptr (GVariant) properties = dup_properties (self);

  if (properties != NULL)
    {
      g_variant_lookup (properties, "Samples", "t", &self->counters.samples);
      g_variant_lookup (properties, "Lost", "t", &self->counters.lost);
      g_variant_lookup (properties, "Truncated", "t", &self->counters.truncated);
      g_variant_lookup (properties, "Bytes", "t", &self->counters.bytes);
    }
  return self->counters;
}

GVariant *
tacho_remote_dup_notes (TachoRemote *self)
{
  g_autoptr (GVariant) properties = dup_properties (self);

  return properties != NULL ? g_variant_lookup_value (properties, "Notes", G_VARIANT_TYPE ("a(ss)"))
                            : NULL;
}

gboolean
tacho_remote_save (TachoRemote *self, int fd, GError **error)
{
  return call (self, "Save", g_variant_new ("(h)", 0), fd, error);
}
