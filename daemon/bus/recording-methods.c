/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The methods of org.tacho.Recording1. */
#include "base/io.h"
#include "daemon/bus/call.h"
#include "daemon/bus/reply.h"

static GVariant *
handle_wait (TachoCall *call, GError **error)
{
  return tacho_job_wait (call->job, call->caller->gone, error) ? g_variant_new ("()") : NULL;
}

static GVariant *
handle_stop (TachoCall *call, GError **error)
{
  tacho_job_stop (call->job);
  return handle_wait (call, error);
}

/* In this order, so that other users do not queue behind a recording that is slow to answer. */
static TachoTurn *
flush_and_take_turn (const TachoCall *call)
{
  tacho_job_flush (call->job);
  return tacho_call_take_turn (call);
}

static GVariant *
handle_top (TachoCall *call, GError **error)
{
  g_autoptr (TachoTurn) turn = flush_and_take_turn (call);
  tacho_autofd int fd = tacho_job_snapshot (call->job, NULL, error);
  GVariant *functions;
  guint32 count;

  g_variant_get (call->arguments, "(u)", &count);
  functions = fd >= 0 ? tacho_reply_top (fd, count, error) : NULL;
  return functions != NULL ? g_variant_new_tuple (&functions, 1) : NULL;
}

/* The whole chunks so far, and an empty capture whose end mark says that nothing was cut off. */
static gboolean
send_growing (TachoCallerFd *caller_fd, int fd, GCancellable *cancellable, GError **error)
{
  g_autoptr (TachoDict) dict = tacho_dict_new ();
  g_autoptr (TachoReader) reader = tacho_reader_new (fd, "the recording", dict, error);
  tacho_autofd int end_fd = reader != NULL ? tacho_open_memory_file (error) : -1;
  g_autoptr (TachoWriter) end = end_fd >= 0 ? tacho_writer_new (end_fd, dict, error) : NULL;

  return end != NULL && tacho_writer_finish (end, error) &&
         tacho_caller_fd_copy_start (caller_fd, fd, tacho_reader_get_whole_size (reader),
                                     cancellable, error) &&
         tacho_caller_fd_copy_start (caller_fd, end_fd, G_MAXUINT64, cancellable, error);
}

static GVariant *
handle_save (TachoCall *call, GError **error)
{
  g_autoptr (TachoCallerFd) caller_fd = NULL;
  tacho_autofd int fd = -1;

  gboolean is_growing = FALSE;
  gint32 handle;

  g_variant_get (call->arguments, "(h)", &handle);
  caller_fd = tacho_call_open_caller_fd (call, handle, error);
  if (caller_fd != NULL)
    {
      g_autoptr (TachoTurn) turn = flush_and_take_turn (call);

      fd = tacho_job_snapshot (call->job, &is_growing, error);
    }
  if (fd < 0 || !(is_growing ? send_growing (caller_fd, fd, call->caller->gone, error)
                             : tacho_caller_fd_copy_start (caller_fd, fd, G_MAXUINT64,
                                                           call->caller->gone, error)))
    return NULL;
  return g_variant_new ("()");
}

/* It waits so that the caller has room for another recording when it returns. */
static GVariant *
handle_discard (TachoCall *call, GError **error)
{
  tacho_job_discard (call->job);
  tacho_job_wait (call->job, call->caller->gone, NULL);
  return g_variant_new ("()");
}

const TachoMethod tacho_recording_methods[] = {
  { "Stop", handle_stop }, { "Wait", handle_wait },       { "Top", handle_top },
  { "Save", handle_save }, { "Discard", handle_discard }, { NULL, NULL },
};
