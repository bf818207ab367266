/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "cli/verbs/status-push.h"

#include "base/clock.h"
#include "base/error.h"
#include "base/timestamp.h"
#include "base/units.h"
#include "cli/cli.h"
#include "push/state.h"
#include "report/output/terminal-text.h"

#include <unistd.h>

/* The service's, unless only this user's own is running or there. */
static TachoPushState *
load (gboolean session_bus, gboolean *is_running)
{
  g_autofree char *own = tacho_push_state_dup_folder ();
  gboolean is_service =
      !session_bus &&
      g_file_test (TACHO_PUSH_SERVICE_DIR "/" TACHO_PUSH_STATE_NAME, G_FILE_TEST_EXISTS) &&
      (tacho_push_state_is_locked (TACHO_PUSH_SERVICE_DIR) || !tacho_push_state_is_locked (own));
  const char *folder = is_service ? TACHO_PUSH_SERVICE_DIR : own;
  g_autoptr (GError) error = NULL;
  g_autoptr (TachoPushState) state = tacho_push_state_load (folder, &error);

  if (g_error_matches (error, TACHO_ERROR, TACHO_ERROR_CORRUPT))
    tacho_cli_say ("warning: %s", error->message);
  *is_running = tacho_push_state_is_locked (folder);
  return state != NULL && state->url != NULL ? g_steal_pointer (&state) : NULL;
}

static gint64
find_lag_ns (const TachoPushState *state)
{
  gint64 oldest_ns = tacho_push_state_find_oldest (state);

  return oldest_ns > 0 ? MAX (tacho_wall_ns () - oldest_ns, 0) : 0;
}

void
tacho_status_append_push (GString *out, gboolean session_bus)
{
  TachoLayout layout = tacho_layout_for_fd (STDOUT_FILENO);
  gboolean is_running;
  g_autoptr (TachoPushState) state = load (session_bus, &is_running);
  const TachoPushCounts *counts;
  g_autofree char *lag = NULL;
  g_autofree char *size = NULL;
  g_autofree char *when = NULL;

  if (state == NULL)
    return;
  layout.width = TACHO_UNLIMITED;
  counts = &state->counts;
  lag = tacho_format_duration (find_lag_ns (state));
  size = tacho_format_size (counts->sent_bytes);
  when = tacho_format_timestamp (state->last_error_ns);
  tacho_append_line (out, &layout, is_running && !state->is_failing ? TACHO_PLAIN : TACHO_YELLOW,
                     "Push      %s to %s, %s behind",
                     !is_running               ? "stopped sending"
                     : state->is_failing       ? "failing to send"
                     : state->backlog->len > 0 ? "sending the present and catching up"
                                               : "sending",
                     state->url, lag);
  tacho_append_line (out, &layout, TACHO_PLAIN, "Sent      %" G_GUINT64_FORMAT " samples, in %s",
                     counts->sent_samples, size);
  if (counts->refused_profiles > 0 || counts->lost_segments > 0)
    tacho_append_line (
        out, &layout, TACHO_YELLOW,
        "Given up  %" G_GUINT64_FORMAT " refused profile%s with up to %" G_GUINT64_FORMAT
        " samples, and %" G_GUINT64_FORMAT " segment%s expired or damaged",
        counts->refused_profiles, tacho_plural (counts->refused_profiles), counts->refused_samples,
        counts->lost_segments, tacho_plural (counts->lost_segments));
  if (state->last_error != NULL)
    tacho_append_line (out, &layout, state->is_failing ? TACHO_RED : TACHO_DIM, "Error     %s: %s",
                       when, state->last_error);
}

void
tacho_status_add_push_json (TachoJson *json, gboolean session_bus)
{
  gboolean is_running;
  g_autoptr (TachoPushState) state = load (session_bus, &is_running);

  if (state == NULL)
    return;
  tacho_json_open (json, "push", '{');
  tacho_json_string (json, "url", state->url);
  tacho_json_string (json, "protocol", state->protocol);
  tacho_json_bool (json, "running", is_running);
  tacho_json_bool (json, "failing", state->is_failing);
  tacho_json_bool (json, "catching_up", state->backlog->len > 0);
  tacho_json_int (json, "lag_ns", find_lag_ns (state));
  tacho_json_uint (json, "sent_samples", state->counts.sent_samples);
  tacho_json_uint (json, "sent_bytes", state->counts.sent_bytes);
  tacho_json_uint (json, "refused_samples", state->counts.refused_samples);
  tacho_json_uint (json, "refused_profiles", state->counts.refused_profiles);
  tacho_json_uint (json, "lost_segments", state->counts.lost_segments);
  tacho_json_string (json, "last_error", state->last_error);
  if (state->last_error != NULL)
    tacho_json_int (json, "last_error_ns", state->last_error_ns);
  tacho_json_close (json, '}');
}
