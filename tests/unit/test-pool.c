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
  guint64 chain[1000]; /* that the samples state */
  guint depth;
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
  for (gsize i = 0; i < G_N_ELEMENTS (self->chain); i++)
    self->chain[i] = (guintptr) sampled_function + (i > 0);
  self->depth = 1;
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
  gint32 pid = self->pids[uid == BOB];

  for (guint i = 0; i < count; i++)
    {
      TachoRecord record = { .type = TACHO_RECORD_SAMPLE, .time_ns = ++self->now_ns, .pid = pid };

      record.tid = i % 4 == 0 ? pid : G_MAXINT32 - 8 * (uid == BOB) - (gint32) (i % 4);
      record.sample = (TachoSampleRecord){ .kind = "cpu-clock", .weight = 1, .uid = uid };
      record.sample.user = (TachoUserState){ .chain = self->chain, .n_chain = self->depth };
      tacho_pipeline_feed (self->pipeline, &record);
    }
}

/* Lets the recording's time run, as its event loop does. */
static void
advance (Fixture *self)
{
  tacho_pipeline_advance (self->pipeline, self->now_ns += 10 * TACHO_NS_PER_MS);
  poll (&(struct pollfd){ tacho_pipeline_get_fd (self->pipeline), POLLIN, 0 }, 1, 10);
}

/* Until so many samples are stored. */
static void
run_until (Fixture *self, guint64 n_samples)
{
  while (tacho_pipeline_get_counters (self->pipeline).samples < n_samples)
    advance (self);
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

/* Alice's worker is left owing five samples. */
static void
stop_and_feed (Fixture *self)
{
  feed (self, ALICE, 1);
  run_until (self, 1);
  kill (find_newest_worker (), SIGSTOP);
  feed (self, ALICE, 5);
}

static void
test_killed (Fixture *self, gconstpointer unused)
{
  stop_and_feed (self);
  kill (find_newest_worker (), SIGKILL);
  feed (self, BOB, 7);
  run_until (self, 1 + 5 + 7);
  feed (self, ALICE, 20);
  finish (self);
  g_assert_cmpuint (self->n_named, ==, 1 + 5 + 7 + 20);
}

static void
map_code (Fixture *self, guint64 runtime_addr)
{
  TachoRecord record = { .type = TACHO_RECORD_MMAP, .time_ns = ++self->now_ns };

  record.pid = record.tid = self->pids[0];
  record.mmap = (TachoMmapRecord){ .runtime_addr = runtime_addr, .size = 4096, .path = "//anon" };
  tacho_pipeline_feed (self->pipeline, &record);
}

static void
test_killed_after_a_change (Fixture *self, gconstpointer unused)
{
  stop_and_feed (self);
  map_code (self, 0x10000);
  feed (self, ALICE, 3);
  kill (find_newest_worker (), SIGKILL);
  finish (self);
  g_assert_cmpuint (self->ends[TACHO_END_WORKER_FAILED], ==, 5);
  g_assert_cmpuint (self->n_named, ==, 1 + 3);
}

/* The last sample of a program that is gone makes the supervisor look for its perf map. */
static void
test_killed_after_an_exec (Fixture *self, gconstpointer unused)
{
  TachoRecord exec = { .type = TACHO_RECORD_COMM, .comm = { .name = "next", .exec = TRUE } };

  feed (self, ALICE, 1);
  map_code (self, self->chain[0] = 0x10000);
  feed (self, ALICE, 1);
  run_until (self, 2);
  kill (find_newest_worker (), SIGSTOP);
  feed (self, ALICE, 1);
  exec.pid = exec.tid = self->pids[0];
  exec.time_ns = ++self->now_ns;
  tacho_pipeline_feed (self->pipeline, &exec);
  kill (find_newest_worker (), SIGKILL);
  finish (self);
  g_assert_cmpuint (self->ends[TACHO_END_WORKER_FAILED], ==, 1);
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

  /* Deep stacks cost the workers far more than the pipeline, and 2,000 are always waiting. */
  self->depth = G_N_ELEMENTS (self->chain);
  while (tacho_pipeline_get_counters (self->pipeline).workers < GPOINTER_TO_UINT (max_workers))
    if (n_fed - tacho_pipeline_get_counters (self->pipeline).samples < 2000)
      {
        feed (self, ALICE, 100);
        n_fed += 100;
      }
    else
      advance (self);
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
test_full_stores_leave_room (void)
{
  static const guint8 bytes[4000];
  TachoStackStores *stores = tacho_stack_stores_new (1 << 20);
  GPtrArray *stacks = g_ptr_array_new_with_free_func ((GDestroyNotify) tacho_stored_stack_unref);

  for (guint32 uid = 1; uid <= 5; uid++)
    {
      TachoStackStore *store = tacho_stack_stores_get (stores, (TachoUser){ uid, uid, uid });
      TachoUserState state = { .n_copies = 1, .copies = { { 0, bytes, sizeof bytes, FALSE } } };
      guint n_before = stacks->len;

      for (TachoStoredStack *stack; (stack = tacho_stack_store_add (store, &state)) != NULL;)
        g_ptr_array_add (stacks, stack);
      g_assert_cmpuint (stacks->len, >, n_before);
      tacho_stack_store_unref (store);
    }
  g_ptr_array_unref (stacks);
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
  add ("/pool/the-next-worker-takes-over-the-backlog", 1, test_killed);
  add ("/pool/but-not-samples-of-earlier-mappings", 1, test_killed_after_a_change);
  add ("/pool/nor-the-search-for-a-perf-map", 1, test_killed_after_an_exec);
  add ("/pool/the-next-capture-gets-a-stuck-workers-samples", 1, test_next_capture_gets_the_stuck);
  add ("/pool/a-backlog-starts-more-workers", 3, test_spreads);
  add ("/pool/many-users-keep-their-workers", 1, test_many_users);
  g_test_add_func ("/pool/store", test_store);
  g_test_add_func ("/pool/full-stores-leave-room", test_full_stores_leave_room);
  return g_test_run ();
}
