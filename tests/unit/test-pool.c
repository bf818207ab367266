/* SPDX-License-Identifier: GPL-2.0-or-later */
/* How a pipeline supervises its workers. The samples are made up, and say that a copy of this
 * program was in one of its functions, so no perf event is needed. */
#include "base/clock.h"
#include "base/io.h"
#include "capture/reader.h"
#include "collector/pipeline.h"

#include <poll.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#define ALICE 61001
#define BOB 61002
#define N_USERS 70

typedef struct
{
  TachoPipeline *pipeline;
  int fd;
  pid_t pids[2];
  gint64 now_ns;
  guint ends[TACHO_N_ENDS]; /* of the capture's samples, once it is finished */
  guint n_named;
} Fixture;

static __attribute__ ((noinline)) void
sampled_function (void)
{
  for (;;)
    pause ();
}

static void
set_up (Fixture *self, gconstpointer max_workers)
{
  for (gsize i = 0; i < G_N_ELEMENTS (self->pids); i++)
    if ((self->pids[i] = fork ()) == 0 && prctl (PR_SET_PDEATHSIG, SIGKILL) == 0)
      sampled_function ();
  self->now_ns = tacho_monotonic_ns ();
  self->fd = tacho_open_memory_file (NULL);
  self->pipeline =
      tacho_pipeline_new (&(TachoPipelineOptions){ .max_workers = GPOINTER_TO_UINT (max_workers) });
  g_assert_true (tacho_pipeline_begin (self->pipeline, self->fd, NULL));
}

static void
tear_down (Fixture *self, gconstpointer unused)
{
  tacho_pipeline_free (self->pipeline);
  tacho_close (&self->fd);
  for (gsize i = 0; i < G_N_ELEMENTS (self->pids); i++)
    {
      kill (self->pids[i], SIGKILL);
      waitpid (self->pids[i], NULL, 0);
    }
}

/* The samples take turns among four threads. */
static void
feed (Fixture *self, guint32 uid, guint count)
{
  static const guint64 chain[] = { (guintptr) sampled_function };
  gint32 pid = self->pids[uid == BOB];

  for (guint i = 0; i < count; i++)
    {
      TachoRecord record = { .type = TACHO_RECORD_SAMPLE, .time_ns = ++self->now_ns, .pid = pid };

      record.tid = i % 4 == 0 ? pid : G_MAXINT32 - 8 * (uid == BOB) - (gint32) (i % 4);
      record.sample = (TachoSampleRecord){ .kind = "cpu-clock", .weight = 1, .uid = uid };
      record.sample.user = (TachoUserState){ .chain = chain, .n_chain = 1 };
      tacho_pipeline_feed (self->pipeline, &record);
    }
}

/* Lets the recording's time run, as its event loop does, until so many samples are stored. */
static void
run_until (Fixture *self, guint64 n_samples)
{
  while (tacho_pipeline_get_counters (self->pipeline).samples < n_samples)
    {
      tacho_pipeline_advance (self->pipeline, self->now_ns += 10 * TACHO_NS_PER_MS);
      poll (&(struct pollfd){ tacho_pipeline_get_fd (self->pipeline), POLLIN, 0 }, 1, 10);
    }
  g_assert_cmpuint (tacho_pipeline_get_counters (self->pipeline).samples, ==, n_samples);
}

static char *
list_children (void)
{
  char *text = NULL;

  g_assert_true (g_file_get_contents ("/proc/thread-self/children", &text, NULL, NULL));
  return g_strchomp (text);
}

static pid_t
find_newest_worker (void)
{
  g_autofree char *children = list_children ();

  return (pid_t) g_ascii_strtoll (strrchr (children, ' '), NULL, 10);
}

static void
finish (Fixture *self)
{
  g_autoptr (TachoDict) dict = tacho_dict_new ();
  g_autoptr (TachoReader) reader = NULL;
  g_autoptr (GHashTable) latest = g_hash_table_new_full (NULL, NULL, NULL, g_free);

  g_assert_true (tacho_pipeline_finish (self->pipeline, NULL));
  reader = tacho_reader_new (self->fd, "capture", dict, NULL);
  for (const TachoEvent *event; (event = tacho_reader_next (reader)) != NULL;)
    if (event->type == TACHO_EVENT_SAMPLE)
      {
        TachoId location = tacho_dict_stack (dict, event->sample.stack)->location;
        TachoId symbol = tacho_dict_location (dict, location)->symbol;
        gpointer pid = GINT_TO_POINTER (tacho_dict_task (dict, event->task)->pid);
        const gint64 *latest_ns = g_hash_table_lookup (latest, pid);

        /* Whatever happens to a worker, each process's samples stay in their order. */
        g_assert_true (latest_ns == NULL || *latest_ns < event->time_ns);
        g_hash_table_insert (latest, pid, g_memdup2 (&event->time_ns, sizeof event->time_ns));
        self->ends[event->sample.end]++;
        self->n_named +=
            g_str_equal (tacho_dict_string (dict, tacho_dict_symbol (dict, symbol)->function),
                         "sampled_function");
      }
}

static void
test_stuck (Fixture *self, gconstpointer unused)
{
  pid_t worker;

  feed (self, ALICE, 1);
  run_until (self, 1);
  kill (worker = find_newest_worker (), SIGSTOP);
  for (guint i = 0; i < 10; i++)
    {
      feed (self, ALICE, 1000);
      feed (self, BOB, 10);
    }
  run_until (self, 1 + 100);
  kill (worker, SIGCONT);
  finish (self);
  g_assert_cmpuint (self->n_named, ==, 1 + 10000 + 100);
}

static void
test_killed (Fixture *self, gconstpointer unused)
{
  pid_t worker;

  feed (self, ALICE, 1);
  run_until (self, 1);
  kill (worker = find_newest_worker (), SIGSTOP);
  feed (self, ALICE, 5);
  feed (self, BOB, 7);
  kill (worker, SIGKILL);
  run_until (self, 1 + 5 + 7);
  feed (self, ALICE, 20);
  finish (self);
  g_assert_cmpuint (self->ends[TACHO_END_WORKER_FAILED], ==, 5);
  g_assert_cmpuint (self->n_named, ==, 1 + 7 + 20);
}

static void
test_next_capture_gets_the_stuck (Fixture *self, gconstpointer unused)
{
  pid_t worker;

  feed (self, ALICE, 1);
  run_until (self, 1);
  tacho_pipeline_settle (self->pipeline);
  kill (worker = find_newest_worker (), SIGSTOP);
  feed (self, ALICE, 5);
  g_assert_true (tacho_pipeline_cut (self->pipeline, NULL));
  tacho_close (&self->fd);
  g_assert_true (
      tacho_pipeline_begin (self->pipeline, self->fd = tacho_open_memory_file (NULL), NULL));
  kill (worker, SIGCONT);
  finish (self);
  g_assert_cmpuint (self->n_named, ==, 5);
}

static void
test_spreads (Fixture *self, gconstpointer max_workers)
{
  guint n_fed = 0;

  /* Every look at the workers finds a fresh backlog, so they never seem to keep up. */
  for (; tacho_pipeline_get_counters (self->pipeline).workers < GPOINTER_TO_UINT (max_workers);
       n_fed += 1024)
    {
      g_usleep (20000);
      feed (self, ALICE, 1024);
    }
  finish (self);
  g_assert_cmpuint (self->n_named, ==, n_fed);
}

static void
test_many_users (Fixture *self, gconstpointer unused)
{
  g_autofree char *first = NULL;
  g_autofree char *later = NULL;

  for (guint round = 1; round <= 3; round++)
    {
      for (guint user = 0; user < N_USERS; user++)
        feed (self, BOB + 1 + user, 1);
      run_until (self, (guint64) round * N_USERS);
      first = first != NULL ? first : list_children ();
    }
  later = list_children ();
  g_assert_cmpuint (tacho_pipeline_get_counters (self->pipeline).workers, ==, N_USERS);
  g_assert_cmpstr (later, ==, first);
}

/* Stacks of random sizes come and go in a small store, and none overwrites another. */
static void
test_store (void)
{
  g_autoptr (GRand) chance = g_rand_new_with_seed (1);
  TachoStackStores *stores = tacho_stack_stores_new (1 << 20);
  TachoStackStore *store = tacho_stack_stores_get (stores, (TachoUser){ ALICE, ALICE, ALICE });
  static guint8 bytes[40000];
  TachoUserState states[32];
  TachoStoredStack *stacks[G_N_ELEMENTS (states)] = { NULL };
  guint n_refused = 0;

  for (guint round = 0; round < 5000; round++)
    {
      guint8 i = g_rand_int (chance) % G_N_ELEMENTS (states);

      memset (bytes, i, sizeof bytes);
      if (stacks[i] != NULL)
        g_assert_cmpint (memcmp (states[i].copies[0].bytes, bytes, states[i].copies[0].size), ==,
                         0);
      g_clear_pointer (&stacks[i], tacho_stored_stack_unref);
      states[i] = (TachoUserState){ .n_copies = 1 };
      states[i].copies[0] = (TachoStackCopy){ 0, bytes, g_rand_int (chance) % sizeof bytes, FALSE };
      n_refused += (stacks[i] = tacho_stack_store_add (store, &states[i])) == NULL;
    }
  g_assert_true (n_refused > 0 && n_refused < 2500);
  for (gsize i = 0; i < G_N_ELEMENTS (stacks); i++)
    g_clear_pointer (&stacks[i], tacho_stored_stack_unref);
  tacho_stack_store_unref (store);
  tacho_stack_stores_free (stores);
}

static void
add (const char *path, guint max_workers, void (*test) (Fixture *, gconstpointer))
{
  g_test_add (path, Fixture, GUINT_TO_POINTER (max_workers), set_up, test, tear_down);
}

int
main (int argc, char **argv)
{
  g_test_init (&argc, &argv, NULL);
  add ("/pool/a-stuck-worker-holds-up-nobody-else", 1, test_stuck);
  add ("/pool/a-killed-worker-costs-its-backlog", 1, test_killed);
  add ("/pool/the-next-capture-gets-a-stuck-workers-samples", 1, test_next_capture_gets_the_stuck);
  add ("/pool/a-backlog-starts-more-workers", 3, test_spreads);
  add ("/pool/many-users-keep-their-workers", 1, test_many_users);
  g_test_add_func ("/pool/store", test_store);
  return g_test_run ();
}
