/* SPDX-License-Identifier: GPL-2.0-or-later */
/* unwind-twice RULES LIBUNWIND COMMAND...
 * Writes the same samples of a command to two captures, unwound in two ways. */
#include "base/error.h"
#include "collector/pipeline.h"
#include "collector/sampling/sampler.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#define N_WAYS 2
#define EXIT_SKIP 77

static void
check (gboolean ok, const GError *error)
{
  if (ok)
    return;
  g_printerr ("%s\n", error->message);
  exit (error->code == TACHO_ERROR_PERMISSION ? EXIT_SKIP : EXIT_FAILURE);
}

/* The child runs the command once *@gate_fd is closed. */
static pid_t
start_waiting (char **command, int *gate_fd)
{
  int gate[2];
  pid_t pid = pipe2 (gate, O_CLOEXEC) == 0 ? fork () : -1;
  char byte;

  g_assert_cmpint (pid, >=, 0);
  close (gate[pid == 0]);
  if (pid == 0 && read (gate[0], &byte, 1) == 0)
    execvp (command[0], command);
  if (pid == 0)
    _exit (EXIT_FAILURE);
  *gate_fd = gate[1];
  return pid;
}

static void
feed_batch (TachoSampler *sampler, TachoPipeline **pipelines)
{
  for (const TachoRecord *record; (record = tacho_sampler_next (sampler)) != NULL;)
    for (int i = 0; i < N_WAYS; i++)
      tacho_pipeline_feed (pipelines[i], record);
}

int
main (int argc, char **argv)
{
  static const TachoPipelineOptions ways[N_WAYS] = { { .worker.unwind = TACHO_UNWIND_AUTO },
                                                     { .worker.unwind = TACHO_UNWIND_LIBUNWIND } };
  TachoSamplerOptions options = { .frequency = TACHO_DEFAULT_FREQUENCY };
  g_autoptr (TachoSampler) sampler = NULL;
  g_autoptr (GError) error = NULL;
  TachoPipeline *pipelines[N_WAYS];
  int gate_fd;
  pid_t pid;

  g_assert_cmpint (argc, >, 1 + N_WAYS);
  pid = start_waiting (argv + 1 + N_WAYS, &gate_fd);
  options.target = (TachoTarget){ TACHO_TARGET_COMMAND, &pid, .n_pids = 1 };
  sampler = tacho_sampler_new (&options, &error);
  check (sampler != NULL, error);
  for (int i = 0; i < N_WAYS; i++)
    {
      int fd = open (argv[1 + i], O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);

      pipelines[i] = tacho_pipeline_new (&ways[i]);
      check (tacho_pipeline_begin (pipelines[i], fd, &error), error);
    }
  check (tacho_sampler_start (sampler, &error), error);

  close (gate_fd);
  while (waitpid (pid, NULL, WNOHANG) == 0)
    {
      poll (&(struct pollfd){ .fd = tacho_sampler_get_fd (sampler), .events = POLLIN }, 1, 20);
      feed_batch (sampler, pipelines);
    }
  tacho_sampler_stop (sampler);
  feed_batch (sampler, pipelines);
  for (int i = 0; i < N_WAYS; i++)
    {
      check (tacho_pipeline_finish (pipelines[i], &error), error);
      tacho_pipeline_free (pipelines[i]);
    }
  return EXIT_SUCCESS;
}
