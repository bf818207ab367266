/* SPDX-License-Identifier: GPL-2.0-or-later */
/* `tacho top`: the hottest functions now. */
#include "base/clock.h"
#include "base/error.h"
#include "base/io.h"
#include "base/timestamp.h"
#include "base/units.h"
#include "cli/input/filter-options.h"
#include "cli/record/sampling-options.h"
#include "cli/top/page.h"
#include "cli/top/screen.h"
#include "cli/top/terminal.h"
#include "cli/verbs.h"
#include "report/output/output.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <sys/signalfd.h>
#include <unistd.h>

#define SHORTEST_NS (50 * TACHO_NS_PER_MS)
#define LONGEST_NS (600 * TACHO_NS_PER_SECOND)
#define DEFAULT_WINDOW_NS (5 * TACHO_NS_PER_SECOND)
#define FIRST_LOOK_NS (300 * TACHO_NS_PER_MS)
#define PLAIN_ROWS 15

typedef struct
{
  char *by;
  char *interval;
  char *window;
  char *duration;
  char *limit;
  int iterations;
  gboolean plain;
  TachoFilterOptions filter;
} Options;

typedef struct
{
  TachoGrouping grouping;
  const TachoFilterSpec *spec;
  gint64 interval_ns;
  gint64 window_ns;
  gint64 duration_ns;
  int limit;
  int iterations; /* that are left; negative for no end */

  /* Without --window, each plain table starts where the one before it ended. */
  gboolean consecutive;
  gint64 since_ns;

  TachoRecorder *recorder;
  TachoTopScreen *screen; /* or NULL for plain tables */
  int signal_fd;
  gint64 due_ns;
  gboolean ended;
  gboolean quit;
} Top;

static gboolean
read_duration (const char *option, const char *text, gint64 longest_ns, gint64 *ns, GError **error)
{
  g_autofree char *longest = tacho_format_duration (longest_ns);

  if (text == NULL)
    return TRUE;
  if (!tacho_parse_duration (text, ns, error))
    return FALSE;
  if (*ns < SHORTEST_NS || *ns > longest_ns)
    return tacho_fail (error, TACHO_ERROR_USAGE, "%s takes from 50 ms to %s, not '%s'", option,
                       longest, text);
  return TRUE;
}

static gboolean
read_options (Top *top, const Options *options, GError **error)
{
  top->interval_ns = TACHO_NS_PER_SECOND;
  top->iterations = options->iterations > 0 ? options->iterations : -1;
  if (options->iterations < 0)
    return tacho_fail (error, TACHO_ERROR_USAGE, "--iterations takes a number from 1 up");
  if (!read_duration ("--interval", options->interval, LONGEST_NS, &top->interval_ns, error))
    return FALSE;
  top->window_ns = MAX (DEFAULT_WINDOW_NS, top->interval_ns);
  return read_duration ("--window", options->window, LONGEST_NS, &top->window_ns, error) &&
         read_duration ("--duration", options->duration, 365 * 86400 * TACHO_NS_PER_SECOND,
                        &top->duration_ns, error) &&
         tacho_parse_limit (options->limit, &top->limit, error) &&
         (options->by == NULL || tacho_grouping_parse (options->by, &top->grouping, error));
}

/* Tries the expressions now, before the terminal is taken over. */
static gboolean
read_filter (const Options *options, TachoFilterSpec *spec, GError **error)
{
  g_autoptr (TachoDict) dict = tacho_dict_new ();
  g_autoptr (TachoFilter) filter = NULL;

  if (tacho_filter_options_read (&options->filter, spec, error))
    filter = tacho_filter_new (spec, dict, error);
  return filter != NULL;
}

static gboolean
print_table (const Top *top, const TachoSnapshot *snapshot, GError **error)
{
  g_autoptr (TachoOutput) out = tacho_output_new (STDOUT_FILENO);
  TachoLayout layout = tacho_layout_for_fd (STDOUT_FILENO);
  const TachoTopQuery query = { .grouping = top->grouping };
  g_autoptr (TachoTopPage) page = tacho_top_page_new (&query, snapshot->profile, &layout,
                                                      top->limit != 0 ? top->limit : PLAIN_ROWS);
  g_autofree char *rows = g_strjoinv ("\n", page->lines);
  g_autofree char *now = tacho_format_timestamp (snapshot->spec.range.last_ns);
  g_autofree char *label = g_strconcat (now, "  ", NULL);
  g_autofree char *rate = tacho_snapshot_describe (snapshot);
  g_autofree char *idle = tacho_snapshot_describe_idle (snapshot);
  g_autofree char *warning = tacho_snapshot_dup_warning (snapshot);

  tacho_append_wrapped (tacho_output_get_buffer (out), &layout, TACHO_BOLD, label, rate);
  if (idle != NULL)
    tacho_append_wrapped (tacho_output_get_buffer (out), &layout, TACHO_PLAIN, "", idle);
  if (warning != NULL)
    tacho_append_wrapped (tacho_output_get_buffer (out), &layout, TACHO_YELLOW,
                          "Warning: ", warning);
  tacho_output_printf (out, "%s\n%s\n", page->heading, rows);
  return tacho_output_finish (out, error);
}

static gboolean
refresh (Top *top, GError **error)
{
  g_autoptr (TachoSnapshot) snapshot = tacho_snapshot_take (
      top->recorder, top->spec, top->consecutive ? G_MAXINT64 / 2 : top->window_ns,
      top->consecutive ? top->since_ns : G_MININT64, error);
  gboolean first = top->since_ns == G_MININT64;
  gint64 now_ns = tacho_monotonic_ns ();

  if (snapshot == NULL)
    return FALSE;
  top->due_ns += top->interval_ns;
  if (now_ns > top->due_ns)
    {
      snapshot->late_ns = now_ns - top->due_ns + top->interval_ns;
      top->due_ns = now_ns + top->interval_ns;
    }
  top->since_ns = snapshot->spec.range.last_ns;
  top->quit = (top->iterations > 0 && --top->iterations == 0) ||
              (top->ended && (top->screen == NULL || top->duration_ns > 0));
  if (top->screen != NULL)
    tacho_top_screen_update (top->screen, g_steal_pointer (&snapshot));
  else if (!top->ended || first || snapshot->profile->n_rows > 0)
    return print_table (top, snapshot, error);
  return TRUE;
}

static void
read_signal (Top *top)
{
  struct signalfd_siginfo info;

  if (read (top->signal_fd, &info, sizeof info) != sizeof info || info.ssi_signo == SIGWINCH)
    return;
  if (info.ssi_signo != SIGTSTP)
    top->quit = TRUE;
  else if (top->screen != NULL)
    tacho_terminal_suspend ();
  else
    raise (SIGSTOP);
}

static void
read_keys (Top *top)
{
  int key;

  /* A key acts on the page that the one before it left. */
  while (!top->quit && (key = tacho_terminal_read_key ()) != TACHO_KEY_NONE)
    {
      top->quit = !tacho_top_screen_press (top->screen, key);
      tacho_top_screen_draw (top->screen);
    }
}

static gboolean
wait_and_act (Top *top, GError **error)
{
  struct pollfd fds[] = {
    { .fd = top->signal_fd, .events = POLLIN },
    { .fd = top->ended ? -1 : tacho_recorder_get_done_fd (top->recorder), .events = POLLIN },
    { .fd = top->screen != NULL ? STDIN_FILENO : -1, .events = POLLIN },
  };
  gint64 wait_ms = MAX (top->due_ns - tacho_monotonic_ns (), 0) / TACHO_NS_PER_MS + 1;

  if (poll (fds, G_N_ELEMENTS (fds), top->ended ? -1 : (int) wait_ms) < 0 && errno != EINTR)
    return tacho_fail_errno (error, errno, "cannot wait for samples");
  if (fds[0].revents != 0)
    read_signal (top);
  if (fds[2].revents & ~POLLIN)
    top->quit = TRUE;
  else if (fds[2].revents != 0)
    read_keys (top);
  if (top->quit || top->ended)
    return TRUE;
  if (fds[1].revents == 0)
    return tacho_monotonic_ns () < top->due_ns || refresh (top, error);

  top->ended = TRUE;
  if (top->screen != NULL)
    tacho_top_screen_set_ended (top->screen);
  return tacho_recorder_wait (top->recorder, error) && refresh (top, error);
}

static gboolean
show (Top *top, const Options *options, const char *target, GError **error)
{
  g_autoptr (TachoTopScreen) screen = NULL;
  gboolean good = TRUE;

  if (!options->plain && tacho_terminal_open ())
    top->screen = screen = tacho_top_screen_new (target, top->grouping);
  top->consecutive = screen == NULL && options->window == NULL;
  top->since_ns = G_MININT64;
  top->due_ns = tacho_monotonic_ns () +
                (screen != NULL ? MIN (FIRST_LOOK_NS, top->interval_ns) : top->interval_ns);
  while (good && !top->quit)
    {
      if (screen != NULL)
        tacho_top_screen_draw (screen);
      good = wait_and_act (top, error);
    }
  if (screen != NULL)
    tacho_terminal_close ();
  return good;
}

static int
catch_signals (GError **error)
{
  static const int caught[] = { SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGTSTP, SIGWINCH };
  sigset_t set;
  int fd;

  signal (SIGPIPE, SIG_IGN);
  sigemptyset (&set);
  for (gsize i = 0; i < G_N_ELEMENTS (caught); i++)
    sigaddset (&set, caught[i]);
  sigprocmask (SIG_BLOCK, &set, NULL);
  fd = signalfd (-1, &set, SFD_CLOEXEC);
  if (fd < 0)
    tacho_fail_errno (error, errno, "cannot catch signals");
  return fd;
}

static gboolean
run (const TachoGlobals *globals, TachoSamplingOptions *target, const Options *options,
     char **operands, GError **error)
{
  g_autoptr (TachoRecorder) recorder = NULL;
  tacho_autofd int signal_fd = -1;
  TachoRecordingOptions recording = { 0 };
  g_auto (TachoFilterSpec) spec = TACHO_FILTER_SPEC_INIT;
  Top top = { .spec = &spec };
  TachoRecorderFlags flags =
      (tacho_sampling_options_wants_daemon (target) ? TACHO_RECORDER_USE_DAEMON : 0) |
      (tacho_sampling_options_has_target (target) ? 0 : TACHO_RECORDER_ANY_TARGET);

  if (operands[0] != NULL)
    return tacho_fail (
        error, TACHO_ERROR_USAGE,
        "top takes no command or file; choose what to watch with -p, --unit or --cgroup");
  if (!read_options (&top, options, error) || !read_filter (options, &spec, error) ||
      !tacho_sampling_options_resolve (target, &recording, error) ||
      (top.signal_fd = signal_fd = catch_signals (error)) < 0)
    return FALSE;
  recording.duration_ns = top.duration_ns;
  recording.pipeline.samples_only = TRUE;
  /* An interval more, so that a table that is late still starts where the last one ended. */
  top.recorder = recorder =
      tacho_recorder_start (globals, flags, &recording, top.window_ns + top.interval_ns, -1, error);
  if (recorder == NULL)
    return FALSE;
  if (tacho_recorder_is_narrowed (recorder) && (flags & TACHO_RECORDER_ANY_TARGET))
    {
      tacho_cli_say ("showing your own processes and their new children; for the whole machine, "
                     "run with sudo or give -a");
      recording.description = TACHO_OWN_PROCESSES;
    }
  return show (&top, options, recording.description, error);
}

int
tacho_verb_top (const TachoGlobals *globals, int argc, char **argv)
{
  Options options = { 0 };
  const GOptionEntry entries[] = {
    { "by", 0, 0, G_OPTION_ARG_FILENAME, &options.by, "Start with process, unit or another list",
      "WHAT" },
    { "interval", 'i', 0, G_OPTION_ARG_FILENAME, &options.interval, "Refresh this often (1s)",
      "DURATION" },
    { "window", 0, 0, G_OPTION_ARG_FILENAME, &options.window,
      "Show this much of the newest time (5s)", "DURATION" },
    { "duration", 'd', 0, G_OPTION_ARG_FILENAME, &options.duration, "Quit after this long",
      "DURATION" },
    { "iterations", 'n', 0, G_OPTION_ARG_INT, &options.iterations, "Quit after N refreshes", "N" },
    { "plain", 0, 0, G_OPTION_ARG_NONE, &options.plain, "Print a table each interval, as in a pipe",
      NULL },
    { "limit", 0, 0, G_OPTION_ARG_FILENAME, &options.limit,
      "Rows of such a table (15), or 0 for all", "N" },
    G_OPTION_ENTRY_NULL,
  };
  g_autoptr (GOptionContext) context = tacho_cli_context_new (
      "",
      "Shows the hottest functions now, by default of the whole machine, or of your own\n"
      "processes if you may not see more.\n\n"
      "  f p u t l  List functions, processes, units, threads or libraries\n"
      "  c          List command lines and titles\n"
      "  Enter      Open a row: a function's callers and callees, or a group's functions\n"
      "  Esc        Go back\n"
      "  /          Search\n"
      "  o          Order by self or by total\n"
      "  Space      Pause\n"
      "  s          Save what is on screen as a capture\n"
      "  q          Quit",
      "  tacho top\n"
      "  tacho top --unit postgresql\n"
      "  tacho top -p postgres --by command\n"
      "  tacho top -p 812 --interval 10s > hot.log\n",
      entries);
  g_autoptr (TachoSamplingOptions) target = tacho_sampling_options_new (context);
  g_autoptr (GError) error = NULL;
  gboolean done;

  tacho_filter_options_add_names (&options.filter, context);
  done = tacho_cli_parse (context, &argc, &argv, &error) &&
         run (globals, target, &options, argv + 1, &error);

  g_free (options.by);
  g_free (options.interval);
  g_free (options.window);
  g_free (options.duration);
  g_free (options.limit);
  tacho_filter_options_clear (&options.filter);
  return done ? 0 : tacho_cli_fail (error);
}
