/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "daemon/bus/segment-methods.h"

#include "base/error.h"
#include "base/io.h"
#include "daemon/history/segment.h"

GArray *
tacho_call_list_segments (const TachoCall *call, GError **error)
{
  if (call->settings->history)
    return tacho_segment_list (call->settings->history_dir, error);
  tacho_fail (error, TACHO_ERROR_NOT_FOUND, "this tachod keeps no history; %s",
              call->caller->session_bus ? "start it with --history-dir and --history-cgroup"
                                        : "set Enabled=yes in tachod.conf");
  return NULL;
}

static GArray *
list_if_allowed (TachoCall *call, GError **error)
{
  return tacho_call_authorize (call, TACHO_ACTION_HISTORY,
                               "cannot follow the history, which has all users' samples", error)
             ? tacho_call_list_segments (call, error)
             : NULL;
}

GVariant *
tacho_handle_list_segments (TachoCall *call, GError **error)
{
  g_autoptr (GArray) segments = list_if_allowed (call, error);
  GVariantBuilder list;

  if (segments == NULL)
    return NULL;
  g_variant_builder_init (&list, G_VARIANT_TYPE ("a(tbxx)"));
  for (guint i = 0; i < segments->len; i++)
    {
      const TachoSegment *segment = &g_array_index (segments, TachoSegment, i);

      g_variant_builder_add (&list, "(tbxx)", segment->serial, segment->sealed,
                             MAX (segment->extent.first_ns, 0) / 1000,
                             segment->extent.last_ns / 1000);
    }
  return g_variant_new ("(a(tbxx))", &list);
}

GVariant *
tacho_handle_read_segment (TachoCall *call, GError **error)
{
  g_autoptr (GArray) segments = list_if_allowed (call, error);
  g_autoptr (TachoCallerFd) out = NULL;
  guint64 serial, offset = 0;
  gint32 handle;

  g_variant_get (call->arguments, "(th)", &serial, &handle);
  if (segments == NULL || (out = tacho_call_open_caller_fd (call, handle, error)) == NULL)
    return NULL;
  for (guint i = 0; i < segments->len; i++)
    if (g_array_index (segments, TachoSegment, i).serial == serial)
      {
        tacho_autofd int fd = tacho_segment_open (
            call->settings->history_dir, &g_array_index (segments, TachoSegment, i), error);

        return fd >= 0 && tacho_caller_fd_copy (out, fd, &offset, call->caller->gone, error)
                   ? g_variant_new ("()")
                   : NULL;
      }
  tacho_fail (error, TACHO_ERROR_NOT_FOUND, "the history has no segment %" G_GUINT64_FORMAT,
              serial);
  return NULL;
}
