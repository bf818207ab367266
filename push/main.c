/* SPDX-License-Identifier: GPL-2.0-or-later */
/* `tacho push`. It is a program of its own, since libcurl would slow the start of every verb. */
#include "base/clock.h"
#include "base/error.h"
#include "base/units.h"
#include "cli/input/filter-options.h"
#include "cli/input/input.h"
#include "push/follow.h"
#include "push/send-all.h"

#include <locale.h>

/* Pyroscope refuses what is an hour old. */
#define FIRST_START_NS (50 * 60 * TACHO_NS_PER_SECOND)

#define DEFAULT_TIMEOUT "30s"

typedef struct
{
  TachoDestination destination;
  char *protocol;
  GStrv labels;
  char *max_size;
  int max_depth;
  char *interval;
  char *timeout;
} Options;

static void
options_clear (Options *self)
{
  TachoDestination *to = &self->destination;
  char *texts[] = { to->url, to->tenant,     to->credentials, to->ca_file,    to->certificate,
                    to->key, self->protocol, self->max_size,  self->interval, self->timeout };

  for (gsize i = 0; i < G_N_ELEMENTS (texts); i++)
    g_free (texts[i]);
  g_strfreev (self->labels);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC (Options, options_clear)

static gboolean
choose_packing (const Options *options, TachoPacking *packing, GError **error)
{
  const TachoProtocol *pyroscope = &tacho_pyroscope_protocol, *otlp = &tacho_otlp_protocol;
  const char *name = options->protocol;
  guint64 size = TACHO_DEFAULT_REQUEST_SIZE;

  if (options->destination.url == NULL)
    return tacho_fail (error, TACHO_ERROR_USAGE, "give the receiver with --to URL");
  if (name == NULL)
    name = g_str_has_suffix (options->destination.url, otlp->path) ? otlp->name : pyroscope->name;
  if (!g_str_equal (name, pyroscope->name) && !g_str_equal (name, otlp->name))
    return tacho_fail (error, TACHO_ERROR_USAGE, "--protocol takes pyroscope or otlp, not '%s'",
                       name);
  if (options->max_size != NULL && !tacho_parse_size (options->max_size, &size, error))
    return FALSE;
  if (size < TACHO_LEAST_REQUEST_SIZE || size > G_MAXINT32)
    return tacho_fail (error, TACHO_ERROR_USAGE, "--max-size takes from 64K to under 2G");
  if (options->max_depth < 2 || options->max_depth > TACHO_MAX_STACK_DEPTH)
    return tacho_fail (error, TACHO_ERROR_USAGE, "--max-depth takes from 2 to %d",
                       TACHO_MAX_STACK_DEPTH);
  *packing = (TachoPacking){ g_str_equal (name, otlp->name) ? otlp : pyroscope, size,
                             (guint) options->max_depth };
  return TRUE;
}

static gboolean
parse_time (const char *option, const char *text, gint64 *ns, GError **error)
{
  return text == NULL ||
         (tacho_parse_duration (text, ns, error) &&
          ((*ns > 0 && *ns <= 3600 * TACHO_NS_PER_SECOND) ||
           tacho_fail (error, TACHO_ERROR_USAGE, "%s takes more than 0, and at most 1h", option)));
}

static gboolean
follow (const TachoGlobals *globals, const TachoFilterOptions *filter, const char *recipe,
        TachoPacking *packing, TachoLabeller *labeller, TachoSender *sender, gint64 interval_ns,
        GError **error)
{
  g_auto (TachoFilterSpec) spec = TACHO_FILTER_SPEC_INIT;
  g_autoptr (TachoDict) dict = tacho_dict_new ();
  g_autoptr (TachoFilter) trial = NULL;
  g_autofree char *folder = tacho_push_state_dup_folder ();
  g_autoptr (TachoSpool) spool = tacho_spool_new (globals->session_bus, &spec, packing, labeller);
  g_autoptr (TachoQueue) queue = NULL;
  TachoSpan range = { tacho_wall_ns () - FIRST_START_NS, 0 };

  if (!tacho_filter_options_read (filter, &spec, error) ||
      (trial = tacho_filter_new (&spec, dict, error)) == NULL ||
      (filter->since != NULL && !tacho_parse_range (filter->since, NULL, range, &range, error)) ||
      (queue = tacho_queue_open (folder, sender, packing, recipe, error)) == NULL)
    return FALSE;
  tacho_cli_say ("following the history to %s%s", tacho_sender_get_url (sender),
                 tacho_queue_get_state (queue)->present.time_ns != 0
                     ? (filter->since != NULL ? ", from where it had stopped and not from --since"
                                              : ", from where it had stopped")
                     : "");
  return tacho_follow (spool, queue, range.first_ns, interval_ns, error);
}

/* All that a request depends on, as a sum, since the state is for everyone to read. */
static char *
dup_recipe (const TachoInput *input, const Options *options, const TachoPacking *packing)
{
  g_autofree char *filters = tacho_input_dup_command (input, packing->protocol->name);
  g_autofree char *labels =
      options->labels != NULL ? g_strjoinv ("\n", options->labels) : g_strdup ("");
  g_autofree char *text =
      g_strdup_printf ("%s %zu %u %d %s", filters, packing->max_size, packing->max_depth,
                       tacho_input_keeps_commands (input), labels);

  return g_compute_checksum_for_string (G_CHECKSUM_SHA256, text, -1);
}

static gboolean
run (const TachoGlobals *globals, TachoInput *input, char **operands, const Options *options,
     GError **error)
{
  const TachoFilterOptions *filter = tacho_input_get_filter_options (input);
  g_autoptr (TachoLabeller) labeller = NULL;
  g_autoptr (TachoSender) sender = NULL;
  TachoPacking packing = { &tacho_pyroscope_protocol, 0, 0 };
  g_autofree char *recipe = NULL;
  gint64 interval_ns = 0, timeout_ns = 0;

  if (!choose_packing (options, &packing, error) ||
      !parse_time ("--interval", options->interval, &interval_ns, error) ||
      !parse_time ("--timeout", options->timeout != NULL ? options->timeout : DEFAULT_TIMEOUT,
                   &timeout_ns, error) ||
      (labeller = tacho_labeller_new (packing.protocol->label_keys, options->labels,
                                      tacho_input_keeps_commands (input), error)) == NULL ||
      (sender = tacho_sender_new (&options->destination, packing.protocol, timeout_ns, error)) ==
          NULL)
    return FALSE;
  recipe = dup_recipe (input, options, &packing);
  if (operands[0] == NULL && filter->until == NULL && !tacho_is_input_time (filter->since))
    return follow (globals, filter, recipe, &packing, labeller, sender, interval_ns, error);
  return tacho_input_open (input, operands, error) &&
         tacho_send_all (tacho_input_get_merge (input), tacho_input_get_filter (input), &packing,
                         labeller, sender, error);
}

static int
push (const TachoGlobals *globals, int argc, char **argv)
{
  const GOptionArg text = G_OPTION_ARG_FILENAME;
  g_auto (Options) options = { .max_depth = TACHO_DEFAULT_DEPTH };
  TachoDestination *to = &options.destination;
  const GOptionEntry entries[] = {
    { "to", 0, 0, text, &to->url, "The receiver, such as http://localhost:4040", "URL" },
    { "protocol", 0, 0, text, &options.protocol, "What it speaks; by default the first",
      "pyroscope|otlp" },
    { "label", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &options.labels, "Give every profile this label",
      "KEY=VALUE" },
    { "tenant", 0, 0, text, &to->tenant, "Send this as X-Scope-OrgID", "NAME" },
    { "credentials", 0, 0, text, &to->credentials, "Has a token, USER:PASSWORD, or headers",
      "FILE" },
    { "ca-file", 0, 0, text, &to->ca_file, "Trust only the certificates in FILE", "FILE" },
    { "cert", 0, 0, text, &to->certificate, "Show this client certificate", "FILE" },
    { "key", 0, 0, text, &to->key, "Its private key", "FILE" },
    { "max-size", 0, 0, text, &options.max_size, "Of a request, unpacked (1.5M)", "SIZE" },
    { "max-depth", 0, 0, G_OPTION_ARG_INT, &options.max_depth, "Cut deeper stacks (1000)", "N" },
    { "interval", 0, 0, text, &options.interval, "Look at the history this often (10s to 1min)",
      "DURATION" },
    { "timeout", 0, 0, text, &options.timeout, "Wait this long for an answer (" DEFAULT_TIMEOUT ")",
      "DURATION" },
    G_OPTION_ENTRY_NULL,
  };
  g_autoptr (GOptionContext) context = tacho_cli_context_new (
      "[CAPTURE...]",
      "Sends profiles to Pyroscope or to an OpenTelemetry receiver. With no file and no --until\n"
      "it follows the daemon's history, and after an outage sends what was missed.",
      "  tacho push capture.tacho --to http://localhost:4040\n"
      "  tacho push --to https://otel.example:4318 --protocol otlp --label env=prod\n",
      entries);
  g_autoptr (TachoInput) input = tacho_input_new (globals, context);
  g_autoptr (GError) error = NULL;

  tacho_input_add_redaction (input, context);
  if (!tacho_cli_parse (context, &argc, &argv, &error) ||
      !run (globals, input, argv + 1, &options, &error))
    return tacho_cli_fail (error);
  return 0;
}

/* `tacho` starts it as "tacho [--session] push OPTION...". */
int
main (int argc, char **argv)
{
  const TachoGlobals globals = { argc > 1 && g_str_equal (argv[1], "--session") };
  const int verb = 1 + globals.session_bus;

  setlocale (LC_CTYPE, "");
  g_set_prgname ("tacho push");
  if (argc > verb && g_str_equal (argv[verb], "push"))
    return push (&globals, argc - verb, argv + verb);
  tacho_cli_say ("this is a part of tacho; run 'tacho push'");
  return TACHO_EXIT_USAGE;
}
