/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The methods of org.tacho.Recording1. */
#include "base/io.h"
#include "daemon/call.h"
#include "daemon/reply.h"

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

static GVariant *
handle_top (TachoCall *call, GError **error)
{
  g_autoptr (TachoTurn) turn = tacho_call_take_turn (call);
  tacho_autofd int fd = tacho_job_snapshot (call->job, error);
  GVariant *functions;
  guint32 count;

  g_variant_get (call->arguments, "(u)", &count);
  functions = fd >= 0 ? tacho_reply_top (fd, count, error) : NULL;
  return functions != NULL ? g_variant_new_tuple (&functions, 1) : NULL;
}

static GVariant *
handle_save (TachoCall *call, GError **error)
{
  g_autoptr (TachoOutlet) outlet = NULL;
  tacho_autofd int fd = -1;

  gint32 handle;

  g_variant_get (call->arguments, "(h)", &handle);
  outlet = tacho_call_open_outlet (call, handle, error);
  if (outlet != NULL)
    {
      g_autoptr (TachoTurn) turn = tacho_call_take_turn (call);

      fd = tacho_job_snapshot (call->job, error);
    }
  if (fd < 0 || !tacho_outlet_copy_start (outlet, fd, G_MAXUINT64, call->caller->gone, error))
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
