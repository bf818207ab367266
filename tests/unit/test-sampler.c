/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Both samplers on the real kernel. Page faults are the event, because a child can make an exact
 * number of them, and at a rate below the frequency every one is sampled. */
#include "base/error.h"
#include "base/io.h"
#include "collector/sampling/perf-event.h"
#include "collector/sampling/sampler.h"
#include "collector/system/this-kernel.h"
#include "tests/programs/processor.h"

#include <alloca.h>
#include <asm/perf_regs.h>
#include <poll.h>
#include <pthread.h>
#include <sched.h>
#include <semaphore.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#define MAX_FREQUENCY 100000
#define FAULT_GAP_US 300
#define N_OVERLOAD_FAULTS 600
#define DEEP_STACK (256 * 1024)
#define N_MAPPINGS 50
#define N_RACERS 150
#define MARK 0x7461636800000000 /* in a register at the faults that count */

/* A sanitizer's bookkeeping would add faults, as would its wrappers around the C library. */
#define UNWATCHED __attribute__ ((no_sanitize ("address", "thread")))

typedef struct
{
  TachoSamplerOptions options;
  TachoSampler *sampler;
  pid_t child;
  int orders, answers; /* pipes: the child does one round of its work for each byte */
  int fault_counter;
  sem_t unblock;
  gboolean has_blocked;

  guint64 samples; /* with the mark */
  guint64 losses[TACHO_N_LOSSES];
  guint mappings;
  gint64 last_ns;
} Fixture;

static void
run_on (guint nth)
{
  static cpu_set_t allowed;
  cpu_set_t one;

  if (CPU_COUNT (&allowed) == 0)
    sched_getaffinity (0, sizeof allowed, &allowed);
  nth %= (guint) CPU_COUNT (&allowed);
  CPU_ZERO (&one);
  for (guint cpu = 0; CPU_COUNT (&one) == 0; cpu++)
    if (CPU_ISSET (cpu, &allowed) && nth-- == 0)
      CPU_SET (cpu, &one);
  sched_setaffinity (0, sizeof one, &one);
}

static UNWATCHED void *
map_page (int protection)
{
  return (void *) syscall (SYS_mmap, NULL, 1L, (long) protection,
                           (long) (MAP_PRIVATE | MAP_ANONYMOUS), -1L, 0L);
}

static UNWATCHED gint64
now_us (void)
{
  struct timespec now;

  syscall (SYS_clock_gettime, CLOCK_MONOTONIC, &now);
  return now.tv_sec * G_USEC_PER_SEC + now.tv_nsec / 1000;
}

/* Faults once on @page, with its address and the mark in their registers. */
static UNWATCHED void
fault (void *page)
{
  /* The kernel judges the rate by the ticks that find the child running, so do not sleep. */
  for (gint64 end = now_us () + FAULT_GAP_US; now_us () < end;)
    continue;
  syscall (SYS_madvise, page, 1L, MADV_DONTNEED);
  STORE_MARK (page);
}

static gboolean
is_marked (const TachoRecord *record)
{
  return record->type == TACHO_RECORD_SAMPLE && record->sample.user.regs[MARK_REG] == MARK;
}

static void
set_up (Fixture *fixture, gconstpointer kind)
{
  fixture->options = (TachoSamplerOptions){
    .target = { .kind = TACHO_TARGET_PIDS, .pids = &fixture->child, .n_pids = 1 },
    .kind = GPOINTER_TO_INT (kind),
    .event = "page-faults",
    .frequency =
        (guint) MIN (MAX_FREQUENCY, tacho_read_kernel_setting ("perf_event_max_sample_rate", 1)),
    .early_data = fixture,
  };
  fixture->fault_counter = -1;
  sem_init (&fixture->unblock, 0, 0);
}

static void
tear_down (Fixture *fixture, gconstpointer kind)
{
  tacho_sampler_free (fixture->sampler);
  kill (fixture->child, SIGKILL);
  waitpid (fixture->child, NULL, 0);
  tacho_close (&fixture->orders);
  tacho_close (&fixture->answers);
  tacho_close (&fixture->fault_counter);
}

static void
do_round (Fixture *fixture)
{
  char byte = 0;

  g_assert_cmpint (write (fixture->orders, &byte, 1), ==, 1);
  g_assert_cmpint (read (fixture->answers, &byte, 1), ==, 1);
}

static UNWATCHED void
serve (int orders, int answers, void (*work) (guint round))
{
  char byte;

  for (guint round = 0; syscall (SYS_read, orders, &byte, 1L) == 1; round++)
    {
      work (round);
      syscall (SYS_write, answers, &byte, 1L);
    }
  _exit (0);
}

/* Round 0 comes before sampling, so that the child's own code and stack have faulted in. */
static gboolean
start (Fixture *fixture, void (*work) (guint round))
{
  const struct perf_event_attr faults = { .type = PERF_TYPE_SOFTWARE,
                                          .size = sizeof faults,
                                          .config = PERF_COUNT_SW_PAGE_FAULTS,
                                          .exclude_kernel = geteuid () != 0 };
  g_autoptr (GError) error = NULL;
  int orders[2], answers[2];

  g_assert_no_errno (pipe (orders));
  g_assert_no_errno (pipe (answers));
  fixture->child = fork ();
  if (fixture->child == 0)
    {
      close (orders[1]);
      serve (orders[0], answers[1], work);
    }
  close (orders[0]);
  close (answers[1]);
  fixture->orders = orders[1];
  fixture->answers = answers[0];
  do_round (fixture);

  fixture->sampler = tacho_sampler_new (&fixture->options, &error);
  if (error != NULL && error->code != TACHO_ERROR_FAILED)
    {
      g_test_skip (error->message);
      return FALSE;
    }
  g_assert_no_error (error);
  fixture->fault_counter = tacho_perf_open (&faults, fixture->child, -1, 0);
  g_assert_true (tacho_sampler_start (fixture->sampler, NULL));
  return TRUE;
}

/* The child also faults when the kernel has reclaimed or moved one of its pages. Such a stray fault
 * can be counted as lost, and a burst of them makes the kernel skip faults to keep to the rate. So
 * @count must be exact unless the kernel has counted more faults than the child meant to make. */
static void
assert_fault_count (Fixture *fixture, guint64 count, guint64 meant)
{
  guint64 made;

  g_assert_cmpint (read (fixture->fault_counter, &made, sizeof made), ==, sizeof made);
  g_assert_cmpuint (count, <=, made);
  g_assert_cmpuint (count + (made - meant), >=, meant);
}

static const TachoRecord *
next (Fixture *fixture)
{
  const TachoRecord *record = tacho_sampler_next (fixture->sampler);

  if (record == NULL)
    return NULL;
  g_assert_cmpint (record->time_ns, >=, fixture->last_ns);
  fixture->last_ns = record->time_ns;
  fixture->samples += is_marked (record);
  fixture->mappings += record->type == TACHO_RECORD_MMAP;
  if (record->type == TACHO_RECORD_LOST)
    fixture->losses[record->lost.reason] += record->lost.count;
  return record;
}

static void
map_here_and_fault_there (guint round)
{
  for (guint i = 0; i < N_MAPPINGS; i++)
    {
      void *page;

      run_on (i);
      page = map_page (PROT_READ | PROT_WRITE | PROT_EXEC);
      run_on (i + 1);
      fault (page);
    }
}

/* Relaxed, no thread wakes for these records, so one CPU's are all read before the other's. */
static void
test_late_mmap (Fixture *fixture, gconstpointer kind)
{
  const TachoRecord *record;
  TachoMmapRecord last = { 0 };

  fixture->options.always_on = TRUE;
  fixture->options.stack_limit = 4096;
  if (!start (fixture, map_here_and_fault_there))
    return;
  do_round (fixture);
  tacho_sampler_sync (fixture->sampler);
  while ((record = next (fixture)) != NULL)
    if (record->type == TACHO_RECORD_MMAP)
      last = record->mmap;
    else if (is_marked (record))
      {
        g_assert_cmphex (record->sample.user.regs[PAGE_REG] - last.runtime_addr, <, last.size);
      }
  assert_fault_count (fixture, fixture->samples, N_MAPPINGS);
}

static UNWATCHED void
fault_deep_down (guint round)
{
  static void *page;
  void *room = alloca (DEEP_STACK);

  if (round == 0)
    {
      run_on (0);
      memset (room, 1, DEEP_STACK);
      page = map_page (PROT_READ | PROT_WRITE);
    }
  for (guint i = 0; i < (round > 0 ? N_OVERLOAD_FAULTS : 1); i++)
    {
      if (i % (N_OVERLOAD_FAULTS / N_MAPPINGS) == 0)
        syscall (SYS_munmap, map_page (PROT_READ | PROT_EXEC), 1L);
      fault (page);
    }
  __asm__ volatile("" : : "r"(room) : "memory");
}

static void
assert_overload_counted (Fixture *fixture)
{
  tacho_sampler_stop (fixture->sampler);
  while (next (fixture) != NULL)
    continue;
  g_assert_cmpuint (fixture->losses[TACHO_LOST_SAMPLES], >, N_OVERLOAD_FAULTS / 4);
  assert_fault_count (fixture, fixture->samples + fixture->losses[TACHO_LOST_SAMPLES],
                      N_OVERLOAD_FAULTS);
  g_assert_cmpuint (fixture->mappings, ==, N_MAPPINGS);
  g_assert_cmpuint (fixture->losses[TACHO_LOST_PROCESS_RECORDS], ==, 0);
}

static void
test_full_queue (Fixture *fixture, gconstpointer kind)
{
  if (!start (fixture, fault_deep_down))
    return;
  do_round (fixture);
  assert_overload_counted (fixture);
}

static void
block_once (TachoRecord *record, gpointer data)
{
  Fixture *fixture = data;

  if (!fixture->has_blocked)
    sem_wait (&fixture->unblock);
  fixture->has_blocked = TRUE;
}

/* No record follows the losses, so perf never reports them in the ring. */
static void
test_full_ring (Fixture *fixture, gconstpointer kind)
{
  fixture->options.early = block_once;
  if (!start (fixture, fault_deep_down))
    return;
  do_round (fixture);
  sem_post (&fixture->unblock);
  assert_overload_counted (fixture);
}

static sem_t race_over;
static pthread_t racers[N_RACERS];

/* Each starts the next, so a thread that attaching misses takes all later ones with it. */
static void *
race (void *data)
{
  guint index = GPOINTER_TO_UINT (data);

  usleep (FAULT_GAP_US);
  if (index + 1 < N_RACERS)
    pthread_create (&racers[index + 1], NULL, race, GUINT_TO_POINTER (index + 1));
  while (sem_wait (&race_over) < 0)
    continue;
  map_page (PROT_READ | PROT_EXEC);
  return NULL;
}

static void
start_or_end_race (guint round)
{
  if (round == 0)
    {
      sem_init (&race_over, 0, 0);
      pthread_create (&racers[0], NULL, race, NULL);
    }
  for (guint i = 0; round > 0 && i < N_RACERS; i++)
    sem_post (&race_over);
  for (guint i = 0; round > 0 && i < N_RACERS; i++)
    pthread_join (racers[i], NULL);
}

static void
test_attach_race (Fixture *fixture, gconstpointer kind)
{
  guint exits = 0;

  fixture->options.stack_limit = 4096;
  if (!start (fixture, start_or_end_race))
    return;
  do_round (fixture);
  tacho_close (&fixture->orders);
  while (!tacho_sampler_is_target_gone (fixture->sampler))
    {
      poll (&(struct pollfd){ tacho_sampler_get_fd (fixture->sampler), POLLIN, 0 }, 1, -1);
      for (const TachoRecord *record; (record = next (fixture)) != NULL;)
        exits += record->type == TACHO_RECORD_EXIT;
    }
  g_assert_cmpuint (fixture->mappings, ==, N_RACERS);
  g_assert_cmpuint (exits, >=, N_RACERS + 1);
}

static void
add (const char *name, void (*test) (Fixture *, gconstpointer))
{
  g_autofree char *bpf = g_strconcat ("/sampler/bpf/", name, NULL);
  g_autofree char *perf = g_strconcat ("/sampler/perf/", name, NULL);

  g_test_add (bpf, Fixture, GINT_TO_POINTER (TACHO_SAMPLER_BPF), set_up, test, tear_down);
  g_test_add (perf, Fixture, GINT_TO_POINTER (TACHO_SAMPLER_PERF), set_up, test, tear_down);
}

int
main (int argc, char **argv)
{
  g_test_init (&argc, &argv, NULL);
  add ("late-mmap", test_late_mmap);
  add ("full-queue", test_full_queue);
  add ("full-ring", test_full_ring);
  add ("attach-race", test_attach_race);
  return g_test_run ();
}
