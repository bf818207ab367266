/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The methods of org.tacho.Profiler1. */
#include "base/error.h"
#include "base/io.h"
#include "config.h"
#include "daemon/bus/query.h"
#include "daemon/bus/reply.h"
#include "daemon/bus/request.h"
#include "daemon/bus/segment-methods.h"
#include "daemon/cost.h"

static GVariant *
handle_profile (TachoCall *call, GError **error)
{
  g_autoptr (TachoJob) job = tacho_request_start (call, TRUE, error);
  g_autoptr (TachoTurn) turn = NULL;
  tacho_autofd int fd = -1;
  GVariant *folded;

  if (job == NULL)
    return NULL;
  if (tacho_job_wait (job, call->caller->gone, error))
    fd = tacho_job_snapshot (job, NULL, error);
  tacho_job_discard (job);
  turn = tacho_call_take_turn (call);
  folded = fd >= 0 ? tacho_reply_fold (fd, error) : NULL;
  return folded != NULL ? g_variant_new_tuple (&folded, 1) : NULL;
}

static GVariant *
handle_start_recording (TachoCall *call, GError **error)
{
  g_autoptr (TachoJob) job = tacho_request_start (call, FALSE, error);
  const char *path = job != NULL ? tacho_job_get_path (job) : NULL;

  if (job != NULL && path == NULL)
    tacho_fail (error, TACHO_ERROR_FAILED, "the recording was discarded as it started");
  return path != NULL ? g_variant_new ("(o)", path) : NULL;
}

static GVariant *
handle_list_recordings (TachoCall *call, GError **error)
{
  return g_variant_new ("(@ao)", tacho_jobs_list (call->jobs, call->caller->uid));
}

static GVariant *
handle_query_history (TachoCall *call, GError **error)
{
  return tacho_query_run (call, error) ? g_variant_new ("()") : NULL;
}

static GVariant *
handle_get_status (TachoCall *call, GError **error)
{
  g_autoptr (GVariant) own = g_variant_ref_sink (tacho_jobs_list (call->jobs, call->caller->uid));
  GVariantDict status;

  g_variant_dict_init (&status, NULL);
  g_variant_dict_insert (&status, "version", "s", TACHO_VERSION);
  g_variant_dict_insert (&status, "recordings", "u", (guint32) g_variant_n_children (own));
  tacho_cost_describe (&status);
  tacho_history_describe (call->history, &status);
  return g_variant_new ("(@a{sv})", g_variant_dict_end (&status));
}

const TachoMethod tacho_profiler_methods[] = {
  { "Profile", handle_profile },
  { "StartRecording", handle_start_recording },
  { "ListRecordings", handle_list_recordings },
  { "QueryHistory", handle_query_history },
  { "ListSegments", tacho_handle_list_segments },
  { "ReadSegment", tacho_handle_read_segment },
  { "GetStatus", handle_get_status },
  { NULL, NULL },
};
