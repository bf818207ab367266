/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "cli/record/run.h"

#include "base/clock.h"
#include "base/error.h"
#include "base/io.h"
#include "capture/reader.h"
#include "cli/input/resymbolize.h"
#include "cli/record/child.h"
#include "cli/record/output.h"
#include "cli/record/status-line.h"
#include "cli/record/summary.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <sys/signalfd.h>
#include <sys/stat.h>
#include <unistd.h>

#define TICK_MS 250
#define SLOW_FINISH_MS 3000

/* A start that takes longer has waited for a password, during which no duration runs. */
#define LONGEST_START_NS (2 * TACHO_NS_PER_SECOND)

typedef struct
{
  const TachoRecordPlan *plan;
  TachoChild *child;
  TachoRecordOutput *output;
  TachoRecorder *recorder;
  int signal_fd;
  sigset_t signals;
  gboolean has_status_line;
  gint64 start_ns;
  gint64 earliest_start_ns; /* no later than the recorder's own, by which a duration ends */
  guint n_interrupts;
  gboolean was_cut_off; /* we ended the command, so its status says nothing */
} Run;

static void
run_clear (Run *self)
{
  g_clear_pointer (&self->recorder, tacho_recorder_free);
  g_clear_pointer (&self->output, tacho_record_output_free);
  g_clear_pointer (&self->child, tacho_child_free);
  tacho_close (&self->signal_fd);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC (Run, run_clear)

static gboolean
catch_signals (Run *self, GError **error)
{
  static const int numbers[] = { SIGINT, SIGTERM, SIGHUP, SIGUSR2, SIGCHLD };
  struct sigaction hangup;

  sigemptyset (&self->signals);
  for (gsize i = 0; i < G_N_ELEMENTS (numbers); i++)
    sigaddset (&self->signals, numbers[i]);

  /* Under nohup. */
  if (sigaction (SIGHUP, NULL, &hangup) == 0 && hangup.sa_handler == SIG_IGN)
    sigdelset (&self->signals, SIGHUP);
  signal (SIGPIPE, SIG_IGN);
  signal (SIGXFSZ, SIG_IGN);
  sigprocmask (SIG_BLOCK, &self->signals, NULL);
  self->signal_fd = signalfd (-1, &self->signals, SFD_CLOEXEC);
  return self->signal_fd >= 0 || tacho_fail_errno (error, errno, "cannot watch for signals");
}

/* Whether what is written to @fd would land in the capture. Nothing lands in /dev/null. */
static gboolean
is_mixed_with (const char *path, int fd)
{
  struct stat status;

  return tacho_is_open_file (fd, path) && fstat (fd, &status) == 0 && !S_ISCHR (status.st_mode);
}

/* The file takes its name only once the command runs, so a failed start destroys nothing. */
static gboolean
start (Run *self, const TachoGlobals *globals, GError **error)
{
  const TachoRecordPlan *plan = self->plan;
  const char *path = plan->output_path;
  int stdout_fd = is_mixed_with (path, STDOUT_FILENO) ? STDERR_FILENO : STDOUT_FILENO;
  TachoRecordingOptions options = plan->recording;
  g_autoptr (GError) cause = NULL;

  if (is_mixed_with (path, STDERR_FILENO))
    return tacho_fail (error, TACHO_ERROR_USAGE,
                       "standard error goes to %s too, and would damage the capture", path);
  if (plan->command != NULL)
    {
      if ((self->child = tacho_child_fork (plan->command, stdout_fd, error)) == NULL)
        return FALSE;
      if (options.sampler.target.kind == TACHO_TARGET_COMMAND)
        options.sampler.target =
            (TachoTarget){ TACHO_TARGET_COMMAND, tacho_child_get_pid (self->child), .n_pids = 1 };
    }

  /* Opening a FIFO waits for its reader, and Ctrl-C must be able to end that. */
  if ((self->output = tacho_record_output_open (path, plan->window_ns != 0, error)) == NULL ||
      !catch_signals (self, error))
    return FALSE;
  self->earliest_start_ns = tacho_monotonic_ns ();
  self->recorder =
      tacho_recorder_start (globals, plan->use_daemon ? TACHO_RECORDER_USE_DAEMON : 0, &options,
                            plan->window_ns, tacho_record_output_get_fd (self->output), &cause);
  self->start_ns = tacho_monotonic_ns ();
  self->earliest_start_ns = MAX (self->earliest_start_ns, self->start_ns - LONGEST_START_NS);

  /* A reader that has had enough is no failure for other verbs, but here nothing has run yet. */
  if (self->recorder == NULL)
    return tacho_fail (error,
                       g_error_matches (cause, TACHO_ERROR, TACHO_ERROR_USAGE) ? TACHO_ERROR_USAGE
                                                                               : TACHO_ERROR_FAILED,
                       "%s", cause->message);
  if (tacho_recorder_is_narrowed (self->recorder) && !plan->quiet)
    tacho_cli_say ("recording the processes that are in %s now, and their new children; with sudo, "
                   "a recording also goes on across a restart",
                   options.description);
  if (self->child != NULL && !tacho_child_release (self->child, error))
    return FALSE;
  tacho_record_output_begin (self->output);
  return TRUE;
}

static void
erase_status_line (const Run *self)
{
  if (self->has_status_line)
    tacho_status_line_erase ();
}

static void
on_snapshot_request (Run *self)
{
  g_autoptr (GError) error = NULL;
  g_autofree char *path = NULL;

  erase_status_line (self);
  if (self->plan->window_ns == 0)
    return;
  if ((path = tacho_record_output_snapshot (self->output, self->recorder, &error)) == NULL)
    tacho_cli_say ("%s; recording goes on", error->message);
  else if (!self->plan->quiet)
    tacho_cli_say ("saved the newest samples to %s; recording goes on", path);
}

/* A command gets to handle the first interrupt itself, as it would without us.
 * Returns whether to go on waiting. */
static gboolean
handle_signal (Run *self)
{
  struct signalfd_siginfo info;

  if (read (self->signal_fd, &info, sizeof info) != sizeof info || info.ssi_signo == SIGCHLD)
    return TRUE;
  if (info.ssi_signo == SIGUSR2)
    {
      on_snapshot_request (self);
      return TRUE;
    }
  if (self->child == NULL)
    return FALSE;

  /* The terminal signals the whole process group. */
  if (info.ssi_code != SI_KERNEL)
    tacho_child_signal (self->child, (int) info.ssi_signo);
  return ++self->n_interrupts < 2;
}

static gboolean
has_child_ended (Run *self)
{
  return self->child != NULL && tacho_child_has_ended (self->child);
}

/* Returns when the command or the recording has ended, or the user has had enough. */
static void
follow (Run *self)
{
  struct pollfd fds[] = { { self->signal_fd, POLLIN, 0 },
                          { tacho_recorder_get_done_fd (self->recorder), POLLIN, 0 } };
  gboolean has_hinted = FALSE;

  while (!has_child_ended (self) && fds[1].revents == 0)
    {
      gboolean may_hint = self->n_interrupts > 0 && !has_hinted;

      if (poll (fds, G_N_ELEMENTS (fds), self->has_status_line || may_hint ? TICK_MS : -1) == 0 &&
          may_hint)
        {
          erase_status_line (self);
          tacho_cli_say ("the command is still running; interrupt again to stop recording");
          has_hinted = TRUE;
        }
      if (fds[0].revents != 0 && !handle_signal (self))
        break;
      if (self->has_status_line)
        tacho_status_line_draw (tacho_monotonic_ns () - self->start_ns,
                                tacho_recorder_get_counters (self->recorder), self->child != NULL);
    }
  erase_status_line (self);
}

/* Debug information can take minutes to read, and a pipe's reader may never come back. The samples
 * and their function names are written first, so past a few seconds a new signal may end it all. */
static void
await_finish (Run *self)
{
  struct pollfd fds[] = { { tacho_recorder_get_done_fd (self->recorder), POLLIN, 0 },
                          { self->signal_fd, POLLIN, 0 } };
  sigset_t fatal;

  if (self->plan->window_ns != 0 || poll (fds, 1, SLOW_FINISH_MS) != 0)
    return;
  while (poll (&fds[1], 1, 0) > 0)
    handle_signal (self);
  if (self->has_status_line)
    tacho_cli_say ("still finishing %s; interrupt to keep it as it is", self->plan->output_path);
  sigemptyset (&fatal);
  sigaddset (&fatal, SIGINT);
  sigaddset (&fatal, SIGTERM);
  sigprocmask (SIG_UNBLOCK, &fatal, NULL);
  poll (fds, 1, -1);
  sigprocmask (SIG_BLOCK, &fatal, NULL);
}

/* The command is ended only if its time is up. If the recording failed or ended early, its work is
 * still worth having. */
static void
await_child (Run *self, gboolean is_whole)
{
  gint64 duration_ns = self->plan->recording.duration_ns;

  if (self->child == NULL || has_child_ended (self))
    return;
  if (self->n_interrupts > 1 || (is_whole && duration_ns > 0 &&
                                 tacho_monotonic_ns () - self->earliest_start_ns >= duration_ns))
    {
      self->was_cut_off = TRUE;
      tacho_child_signal (self->child, SIGTERM);
      if (self->n_interrupts < 2)
        tacho_cli_say ("the time of --duration is up, so %s was ended with SIGTERM before it "
                       "finished; its children get no signal, and may still be running",
                       self->plan->command[0]);
    }
  while (self->n_interrupts < 2 && !has_child_ended (self) && handle_signal (self))
    ;
}

/* The capture is complete, so a new Ctrl-C may end a slow search or download. */
static void
add_names (const Run *self, const char *path, TachoAfter after)
{
  TachoNameFlags flags = self->plan->recording.pipeline.worker.name_flags;
  TachoResymbolizeOptions options = { .signatures = (flags & TACHO_NAME_SIGNATURES) != 0,
                                      .no_inline = !(flags & TACHO_NAME_INLINES),
                                      .after = after };
  g_autoptr (GError) error = NULL;
  struct signalfd_siginfo earlier;
  sigset_t fatal = self->signals;

  while (poll (&(struct pollfd){ self->signal_fd, POLLIN, 0 }, 1, 0) > 0 &&
         read (self->signal_fd, &earlier, sizeof earlier) > 0)
    ;
  sigdelset (&fatal, SIGUSR2);
  sigprocmask (SIG_UNBLOCK, &fatal, NULL);
  if (!tacho_resymbolize_capture (path, &options, &error))
    tacho_cli_say ("no more names were added: %s", error->message);
  sigprocmask (SIG_BLOCK, &fatal, NULL);
}

/* Neither the daemon's worker nor root's can enter a private folder, for the debug files there. */
static void
add_private_names (const Run *self, const char *path, TachoCounters *counters, GPtrArray **notes)
{
  gboolean is_remote = tacho_recorder_is_remote (self->recorder);
  g_autoptr (TachoDict) dict = tacho_dict_new ();
  g_autoptr (TachoReader) reader = NULL;

  if (!is_remote && geteuid () != 0)
    return;
  add_names (self, path, is_remote ? TACHO_AFTER_DAEMON : TACHO_AFTER_ROOT);
  if ((reader = tacho_reader_open (path, dict, NULL)) == NULL)
    return;
  counters->bytes = tacho_reader_get_size (reader);
  g_ptr_array_unref (*notes);
  *notes = g_ptr_array_ref (tacho_reader_get_notes (reader));
}

/* Ctrl-C reaches the command too, which may end before the signal has been read here. */
static gboolean
was_interrupted (const Run *self)
{
  sigset_t pending;

  sigpending (&pending);
  return self->n_interrupts > 0 || sigismember (&pending, SIGINT) ||
         sigismember (&pending, SIGTERM) || sigismember (&pending, SIGHUP);
}

/* Whatever has failed, what was sampled before is saved. */
static gboolean
finish (Run *self, GError **error)
{
  const TachoRecordPlan *plan = self->plan;
  g_autoptr (GError) failure = NULL;
  gboolean is_unfinished =
      plan->recording.sampler.target.kind == TACHO_TARGET_COMMAND && was_interrupted (self);
  const char *path;

  tacho_recorder_stop (self->recorder);
  await_finish (self);
  tacho_recorder_wait (self->recorder, &failure);
  if (!tacho_record_output_finish (self->output, self->recorder, error))
    {
      if (failure != NULL)
        g_prefix_error (error, "%s; ", failure->message);
      return FALSE;
    }

  /* The recorder saw the command exit, and cannot know that its work was not done. */
  if (failure == NULL && is_unfinished)
    tacho_record_output_amend (self->output, "ended", "stopped");
  if (failure == NULL)
    return TRUE;
  path = tacho_record_output_get_path (self->output);
  if (plan->window_ns != 0)
    return tacho_fail (error, TACHO_ERROR_FAILED, "%s; the samples up to then are saved in %s",
                       failure->message, path);
  return tacho_fail (error, TACHO_ERROR_FAILED,
                     "%s; what was written to %s before can still be read", failure->message, path);
}

gboolean
tacho_record_run (const TachoGlobals *globals, const TachoRecordPlan *plan, int *status,
                  GError **error)
{
  g_auto (Run) self = { .plan = plan, .signal_fd = -1 };
  g_autoptr (GPtrArray) notes = NULL;
  g_autofree char *path = NULL;
  const char *servers = g_getenv ("DEBUGINFOD_URLS");
  TachoCounters counters;
  gboolean is_file;

  self.has_status_line = !plan->quiet && tacho_status_line_is_possible ();
  if (!start (&self, globals, error))
    return FALSE;
  follow (&self);
  if (!finish (&self, error))
    {
      if (self.child != NULL && !has_child_ended (&self))
        tacho_cli_say ("recording has failed, but the command goes on");
      await_child (&self, FALSE);
      return FALSE;
    }

  /* The daemon may be gone by the time that the command ends. */
  counters = tacho_recorder_get_counters (self.recorder);
  notes = tacho_recorder_dup_notes (self.recorder);
  path = g_strdup (tacho_record_output_get_path (self.output));
  await_child (&self, !tacho_record_say_early_end (notes));
  *status = self.child != NULL && !self.was_cut_off ? tacho_child_get_status (self.child) : 0;
  is_file = !tacho_record_output_is_stream (self.output);
  if (is_file && *status != 0 && !was_interrupted (&self))
    tacho_record_output_amend (self.output, "failed", "yes");
  if (is_file)
    {
      /* Better names are written as a new file, which needs the name to be free. */
      g_clear_pointer (&self.output, tacho_record_output_free);
      add_private_names (&self, path, &counters, &notes);
    }
  if (!plan->quiet)
    tacho_record_say_summary (plan, path, counters, notes);
  if (is_file && servers != NULL && *servers != '\0')
    add_names (&self, path, TACHO_AFTER_NOTHING);
  return TRUE;
}
