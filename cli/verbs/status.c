/* SPDX-License-Identifier: GPL-2.0-or-later */
/* `tacho status`: the daemon's rate, losses, disk use and own cost. */
#include "base/error.h"
#include "base/timestamp.h"
#include "base/units.h"
#include "cli/client/client.h"
#include "cli/verbs.h"
#include "cli/verbs/status-push.h"
#include "report/output/json.h"
#include "report/output/output.h"
#include "report/output/terminal-text.h"

#include <signal.h>
#include <unistd.h>

static guint64
get_number (GVariant *status, const char *key)
{
  guint64 wide = 0;
  guint32 narrow = 0;

  return g_variant_lookup (status, key, "u", &narrow) || !g_variant_lookup (status, key, "t", &wide)
             ? narrow
             : wide;
}

static const char *
get_text (GVariant *status, const char *key, const char *fallback)
{
  g_variant_lookup (status, key, "&s", &fallback);
  return fallback;
}

static gint64
get_ns (GVariant *status, const char *key)
{
  return (gint64) MIN (get_number (status, key), G_MAXINT64 / 1000) * 1000;
}

/* Of all the machine's CPUs, since the daemon started. */
static double
get_cpu_share (GVariant *status)
{
  return (double) get_number (status, "cpu-usec") /
         (double) MAX (get_number (status, "uptime-usec") * get_number (status, "cpus"), 1);
}

static void
append_history (GString *out, const TachoLayout *layout, GVariant *status)
{
  g_autofree char *used = tacho_format_size (get_number (status, "disk-bytes"));
  guint64 max_bytes = get_number (status, "max-bytes");
  g_autofree char *allowed =
      max_bytes < G_MAXINT64 ? tacho_format_size (max_bytes) : g_strdup ("no limit");
  g_autofree char *age = tacho_format_duration (get_ns (status, "max-age-usec"));
  g_autofree char *oldest = tacho_format_timestamp (get_ns (status, "oldest-usec"));
  const char *problem = get_text (status, "problem", NULL);
  const char *cgroup = get_text (status, "history-cgroup", NULL);
  guint64 segments = get_number (status, "segments");
  guint64 lost = get_number (status, "lost");

  if (problem != NULL)
    tacho_append_line (out, layout, TACHO_RED, "History   interrupted: %s", problem);
  else
    tacho_append_line (
        out, layout, TACHO_PLAIN, "History   recording %s%s at %u Hz, with the %s sampler",
        cgroup != NULL ? "cgroup " : "", cgroup != NULL ? cgroup : "the whole machine",
        (guint) get_number (status, "frequency"), get_text (status, "sampler", "?"));
  tacho_append_line (out, layout, lost > 0 ? TACHO_YELLOW : TACHO_PLAIN,
                     "Samples   %" G_GUINT64_FORMAT " since the start, %" G_GUINT64_FORMAT
                     " lost, %" G_GUINT64_FORMAT " truncated",
                     get_number (status, "samples"), lost, get_number (status, "truncated"));
  tacho_append_line (out, layout, TACHO_PLAIN, "Disk      %s of %s, in %u segment%s in %s", used,
                     allowed, (guint) segments, tacho_plural (segments),
                     get_text (status, "history-dir", "?"));
  if (get_ns (status, "oldest-usec") > 0)
    tacho_append_line (out, layout, TACHO_PLAIN, "Kept      for %s, and now back to %s", age,
                       oldest);
  else
    tacho_append_line (out, layout, TACHO_PLAIN, "Kept      for %s", age);
}

static void
append_text (GString *out, GVariant *status, gboolean session_bus)
{
  g_autofree char *uptime = tacho_format_duration (get_ns (status, "uptime-usec"));
  g_autofree char *cpu = tacho_format_duration (get_ns (status, "cpu-usec"));
  g_autofree char *memory = tacho_format_size (get_number (status, "memory-bytes"));
  guint64 workers = get_number (status, "workers");
  guint64 recordings = get_number (status, "recordings");
  TachoLayout layout = tacho_layout_for_fd (STDOUT_FILENO);

  layout.width = TACHO_UNLIMITED;
  tacho_append_line (out, &layout, TACHO_BOLD, "tachod %s, pid %u, up for %s",
                     get_text (status, "version", "?"), (guint) get_number (status, "pid"), uptime);
  if (g_str_equal (get_text (status, "history", "off"), "off"))
    tacho_append_line (out, &layout, TACHO_PLAIN, "History   off");
  else
    append_history (out, &layout, status);
  tacho_append_line (
      out, &layout, TACHO_PLAIN,
      "Cost      %.3f%% of the machine's CPU (%s) and %s of memory, with %u worker%s",
      100 * get_cpu_share (status), cpu, memory, (guint) workers, tacho_plural (workers));
  if (recordings > 0)
    tacho_append_line (out, &layout, TACHO_PLAIN, "Yours     %u recording%s", (guint) recordings,
                       tacho_plural (recordings));
  tacho_status_append_push (out, session_bus);
}

/* The daemon's keys in the spelling of the other verbs: with underscores, and in nanoseconds. */
static void
append_json (GString *out, GVariant *status, gboolean session_bus)
{
  TachoJson json = { .out = out };
  GVariantIter entries;
  const char *key;
  GVariant *value;

  tacho_json_open (&json, NULL, '{');
  g_variant_iter_init (&entries, status);
  while (g_variant_iter_loop (&entries, "{&sv}", &key, &value))
    {
      g_autoptr (GString) name = g_string_new (key);
      gboolean is_time = g_string_replace (name, "-usec", "_ns", 1) > 0;

      g_strcanon (name->str, G_CSET_a_2_z G_CSET_DIGITS, '_');
      if (g_variant_is_of_type (value, G_VARIANT_TYPE_STRING))
        tacho_json_string (&json, name->str, g_variant_get_string (value, NULL));
      else
        tacho_json_uint (&json, name->str,
                         is_time ? (guint64) get_ns (status, key) : get_number (status, key));
    }
  tacho_json_double (&json, "cpu_share", get_cpu_share (status));
  tacho_status_add_push_json (&json, session_bus);
  tacho_json_finish (&json);
}

int
tacho_verb_status (const TachoGlobals *globals, int argc, char **argv)
{
  gboolean json = FALSE;
  const GOptionEntry entries[] = {
    { "json", 0, 0, G_OPTION_ARG_NONE, &json, "Print JSON", NULL },
    G_OPTION_ENTRY_NULL,
  };
  g_autoptr (GOptionContext) context = tacho_cli_context_new (
      NULL, "Shows the daemon's rate, losses, disk use and own cost, and how 'tacho push' fares.",
      "  tacho status\n"
      "  tacho status --json | jq .lost\n",
      entries);
  g_autoptr (TachoOutput) out = tacho_output_new (STDOUT_FILENO);
  g_autoptr (TachoClient) client = NULL;
  g_autoptr (GVariant) status = NULL;
  g_autoptr (GError) error = NULL;

  signal (SIGPIPE, SIG_IGN);
  if (tacho_cli_parse (context, &argc, &argv, &error) && argc > 1)
    tacho_fail (&error, TACHO_ERROR_USAGE, "unexpected '%s'; see 'tacho status --help'", argv[1]);
  client = error == NULL ? tacho_client_new (globals->session_bus, &error) : NULL;
  status = client != NULL ? tacho_client_get_status (client, &error) : NULL;
  if (status == NULL)
    return tacho_cli_fail (error);
  (json ? append_json : append_text) (tacho_output_get_buffer (out), status, globals->session_bus);
  return tacho_output_finish (out, &error) ? 0 : tacho_cli_fail (error);
}
