/* SPDX-License-Identifier: GPL-2.0-or-later */
/* bench-replay COMMAND...
 * Samples the command, then replays its samples as if 256 CPUs ran a thread of it each, and prints
 * the CPU time that each stage of the pipeline takes for a sample. */
#include "base/clock.h"
#include "base/order.h"
#include "collector/pipeline.h"
#include "collector/sampling/record-queue.h"
#include "collector/sampling/sampler.h"

#include <fcntl.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#define N_CPUS 256
#define SAMPLES_PER_CPU 8 /* in a batch */
#define N_BATCHES 250
#define FIRST_TID (G_MAXINT32 / 2)

static gint64
thread_cpu_ns (void)
{
  struct timespec now;

  clock_gettime (CLOCK_THREAD_CPUTIME_ID, &now);
  return now.tv_sec * TACHO_NS_PER_SECOND + now.tv_nsec;
}

static gint64
children_cpu_ns (void)
{
  struct rusage usage;

  getrusage (RUSAGE_CHILDREN, &usage);
  return (usage.ru_utime.tv_sec + usage.ru_stime.tv_sec) * TACHO_NS_PER_SECOND +
         (usage.ru_utime.tv_usec + usage.ru_stime.tv_usec) * 1000;
}

static void
preview_process_record (TachoRecord *record, gpointer pipeline)
{
  if (record->type != TACHO_RECORD_SAMPLE)
    tacho_pipeline_preview (record, pipeline);
}

/* Keeps the samples in @kept. The pipeline learns the processes, and never hears of their exits. */
static void
record_command (char **command, TachoPipeline *pipeline, TachoRing *kept)
{
  TachoSamplerOptions options = { .frequency = TACHO_DEFAULT_FREQUENCY,
                                  .early = preview_process_record,
                                  .early_data = pipeline };
  g_autoptr (TachoSampler) sampler = NULL;
  g_autoptr (GError) error = NULL;
  pid_t pid = fork ();

  if (pid == 0)
    _exit (raise (SIGSTOP) || execvp (command[0], command));
  waitpid (pid, NULL, WUNTRACED);
  options.target = (TachoTarget){ TACHO_TARGET_COMMAND, &pid, .n_pids = 1 };
  sampler = tacho_sampler_new (&options, &error);
  g_assert_no_error (error);
  g_assert_true (tacho_sampler_start (sampler, NULL));
  kill (pid, SIGCONT);
  while (!tacho_sampler_is_target_gone (sampler))
    {
      poll (&(struct pollfd){ tacho_sampler_get_fd (sampler), POLLIN, 0 }, 1, -1);
      for (const TachoRecord *record; (record = tacho_sampler_next (sampler)) != NULL;)
        if (record->type == TACHO_RECORD_SAMPLE)
          tacho_record_queue_push (kept, record, 0);
        else if (record->type != TACHO_RECORD_EXIT)
          tacho_pipeline_feed (pipeline, record);
    }
  waitpid (pid, NULL, 0);
}

/* What a CPU's thread does. Each CPU is at another place in the run. */
static void
collect (TachoPipeline *pipeline, const GPtrArray *samples, TachoRing *queue, guint cpu,
         guint batch, gint64 start_ns)
{
  for (guint i = batch * SAMPLES_PER_CPU; i < (batch + 1) * SAMPLES_PER_CPU; i++)
    {
      guint index = (cpu * samples->len / N_CPUS + i) % samples->len;
      TachoRecord record = ((const TachoQueued *) samples->pdata[index])->record;

      record.cpu = cpu;
      record.tid = FIRST_TID + record.pid % 4096 * N_CPUS + (gint32) cpu;
      record.time_ns = start_ns + i * TACHO_NS_PER_MS + cpu;
      tacho_pipeline_preview (&record, pipeline);
      g_assert_true (tacho_record_queue_push (queue, &record, 0));
    }
}

/* What the pipeline thread does. */
static void
merge (TachoPipeline *pipeline, TachoOrder *order, TachoRing **queues, gint64 horizon_ns)
{
  TachoQueued *first[N_CPUS];
  gint64 time_ns = 0;
  guint cpu;

  for (cpu = 0; cpu < N_CPUS; cpu++)
    {
      tacho_ring_begin (queues[cpu]);
      first[cpu] = tacho_record_queue_next (queues[cpu]);
      tacho_order_offer (order, cpu, first[cpu]->record.time_ns);
    }
  while (tacho_order_take (order, horizon_ns, &cpu, &time_ns))
    {
      tacho_pipeline_feed (pipeline, &first[cpu]->record);
      tacho_queued_clear (first[cpu]);
      tacho_ring_release (queues[cpu]);
      if ((first[cpu] = tacho_record_queue_next (queues[cpu])) != NULL)
        tacho_order_offer (order, cpu, first[cpu]->record.time_ns);
    }
  tacho_pipeline_settle (pipeline);
}

static void
print_stage (const char *name, gint64 cpu_ns, guint64 n_samples)
{
  double each_ns = (double) cpu_ns / (double) n_samples;

  printf ("%-20s %9.2f %14.0f %10.0f\n", name, each_ns / 1000, 1e9 / each_ns,
          1e9 / each_ns / TACHO_DEFAULT_FREQUENCY);
}

int
main (int argc, char **argv)
{
  TachoPipeline *pipeline = tacho_pipeline_new (&(TachoPipelineOptions){ 0 });
  g_autoptr (TachoRing) kept = tacho_ring_new_queue (1 << 30, NULL);
  g_autoptr (GPtrArray) samples = g_ptr_array_new ();
  g_autoptr (TachoOrder) order = tacho_order_new ();
  gint64 collect_ns = 0, merge_ns = 0, start_ns, command_ns;
  TachoRing *queues[N_CPUS];
  TachoCounters counters;

  g_assert_cmpint (argc, >, 1);
  g_assert_true (tacho_pipeline_begin (pipeline, open ("/dev/null", O_WRONLY | O_CLOEXEC), NULL));
  record_command (argv + 1, pipeline, kept);
  command_ns = children_cpu_ns ();
  tacho_ring_begin (kept);
  for (TachoQueued *queued; (queued = tacho_record_queue_next (kept)) != NULL;)
    g_ptr_array_add (samples, queued);
  g_assert_cmpuint (samples->len, >, 0);

  for (guint cpu = 0; cpu < N_CPUS; cpu++)
    queues[cpu] = tacho_ring_new_queue (16 << 20, NULL);
  start_ns = tacho_monotonic_ns ();
  for (guint batch = 0; batch < N_BATCHES; batch++)
    {
      gint64 before_ns = thread_cpu_ns (), between_ns;

      for (guint cpu = 0; cpu < N_CPUS; cpu++)
        collect (pipeline, samples, queues[cpu], cpu, batch, start_ns);
      between_ns = thread_cpu_ns ();
      merge (pipeline, order, queues,
             start_ns + (batch + 1) * TACHO_NS_PER_MS * SAMPLES_PER_CPU - 1);
      collect_ns += between_ns - before_ns;
      merge_ns += thread_cpu_ns () - between_ns;
    }
  tacho_pipeline_finish (pipeline, NULL);
  counters = tacho_pipeline_get_counters (pipeline);
  tacho_pipeline_free (pipeline);

  printf ("%u samples, replayed as %" G_GUINT64_FORMAT ": %" G_GUINT64_FORMAT
          " lost, %" G_GUINT64_FORMAT " truncated\n",
          samples->len, counters.samples, counters.lost, counters.truncated);
  printf ("%-20s %9s %14s %10s\n", "One of", "us/sample", "samples/s", "busy CPUs");
  print_stage ("a CPU's thread", collect_ns, counters.samples);
  print_stage ("the pipeline thread", merge_ns, counters.samples);
  print_stage ("a worker", children_cpu_ns () - command_ns, counters.samples);
  return EXIT_SUCCESS;
}
