/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "base/clock.h"
#include "collector/tracker/tracker.h"

#define PAGE 4096
#define N_PAGES 64

typedef struct
{
  TachoPast past;
  TachoBlockingIo *errands;
  TachoPins *pins;
  TachoTracker *tracker;
  gint64 time_ns;
  guint n_retired;
} Fixture;

static void
on_retired (gpointer data, TachoProcess *process)
{
  ((Fixture *) data)->n_retired++;
}

static void
set_up (Fixture *self, gconstpointer data)
{
  static const TachoTrackerCallbacks callbacks = { NULL, on_retired };

  self->errands = tacho_blocking_io_new ();
  self->pins = tacho_pins_new (&self->past, FALSE, self->errands, NULL, NULL);
  self->tracker = tacho_tracker_new (self->pins, NULL, FALSE, &callbacks, self);
}

static void
tear_down (Fixture *self, gconstpointer data)
{
  tacho_tracker_free (self->tracker);
  tacho_pins_free (self->pins);
  tacho_blocking_io_free (self->errands);
}

static TachoThread *
feed (Fixture *self, TachoRecordType type, gint32 pid, gint32 tid, TachoRecord record)
{
  record.type = type;
  record.pid = pid;
  record.tid = tid;
  record.time_ns = ++self->time_ns;
  return tacho_tracker_feed (self->tracker, &record);
}

static void
map (Fixture *self, gint32 pid, guint page, guint n_pages, guint file_page, const char *path)
{
  feed (self, TACHO_RECORD_MMAP, pid, pid,
        (TachoRecord){ .mmap = { page * PAGE, n_pages * PAGE, file_page * PAGE, .path = path } });
}

static void
fork_task (Fixture *self, gint32 parent, gint32 pid, gint32 tid)
{
  feed (self, TACHO_RECORD_FORK, pid, tid, (TachoRecord){ .fork = { parent, parent } });
}

static void
exec (Fixture *self, gint32 pid, const char *name)
{
  feed (self, TACHO_RECORD_COMM, pid, pid, (TachoRecord){ .comm = { name, TRUE } });
}

static TachoThread *
sample (Fixture *self, gint32 pid, gint32 tid)
{
  return feed (self, TACHO_RECORD_SAMPLE, pid, tid, (TachoRecord){ 0 });
}

static const char *
path_at (const TachoThread *thread, guint page)
{
  const TachoTrackedMapping *area = tacho_maps_find (thread->process->maps, page * PAGE + 1);

  if (area == NULL)
    return NULL;
  return area->pin != NULL && !area->may_be_copy ? tacho_pin_get_path (area->pin) : "//anon";
}

typedef struct
{
  const char *path;
  guint file_page;
} ModelPage;

static void
assert_matches (const TachoThread *thread, const ModelPage *model)
{
  for (guint page = 0; page < N_PAGES; page++)
    {
      const TachoTrackedMapping *area = tacho_maps_find (thread->process->maps, page * PAGE);

      g_assert_cmpstr (path_at (thread, page), ==, model[page].path);
      if (area != NULL && area->pin != NULL && !area->may_be_copy)
        g_assert_cmpuint (page * PAGE - area->runtime_addr + area->file_offset, ==,
                          model[page].file_page * PAGE);
    }
}

static void
test_maps_match_a_model (Fixture *self, gconstpointer data)
{
  static const char *const paths[] = { "/a", "/b", "/c", "//anon" };
  g_autoptr (GRand) rand = g_rand_new_with_seed (1);
  ModelPage model[4][N_PAGES] = { 0 };

  for (guint step = 0; step < 20000; step++)
    {
      gint32 pid = g_rand_int_range (rand, 0, 4);
      gint32 parent = (pid + g_rand_int_range (rand, 1, 4)) % 4;
      guint page = g_rand_int_range (rand, 0, N_PAGES);
      guint n_pages = g_rand_int_range (rand, 0, MIN (N_PAGES - page, 12) + 1);
      guint file_page = page + g_rand_int_range (rand, 0, 2);
      const char *path = paths[g_rand_int_range (rand, 0, G_N_ELEMENTS (paths))];

      switch (g_rand_int_range (rand, 0, 30))
        {
        case 0:
          exec (self, pid + 1, "new");
          memset (model[pid], 0, sizeof model[pid]);
          break;
        case 1:
          fork_task (self, parent + 1, pid + 1, pid + 1);
          memcpy (model[pid], model[parent], sizeof model[pid]);
          break;
        default:
          map (self, pid + 1, page, n_pages, file_page, path);
          for (guint i = 0; i < n_pages; i++)
            model[pid][page + i] = (ModelPage){ path, file_page + i };
        }
      assert_matches (sample (self, pid + 1, pid + 1), model[pid]);
    }
}

static void
test_pid_reuse (Fixture *self, gconstpointer data)
{
  guint32 first_id;

  exec (self, 1, "shell");
  map (self, 1, 1, 1, 0, "/shell");
  fork_task (self, 1, 2, 2);
  exec (self, 2, "first");
  map (self, 2, 2, 1, 0, "/first");
  fork_task (self, 2, 2, 3);
  first_id = sample (self, 2, 3)->process->id;

  /* No exit was seen, and then both ids come back. */
  fork_task (self, 1, 2, 2);
  g_assert_cmpuint (sample (self, 2, 2)->process->id, !=, first_id);
  g_assert_cmpstr (sample (self, 2, 2)->name, ==, "shell");
  g_assert_cmpstr (path_at (sample (self, 2, 3), 1), ==, "/shell");
  g_assert_null (path_at (sample (self, 2, 3), 2));
  g_assert_cmpuint (self->n_retired, ==, 2);
}

static void
test_exit_is_only_a_hint (Fixture *self, gconstpointer data)
{
  exec (self, 1, "main");
  map (self, 1, 1, 1, 0, "/main");
  fork_task (self, 1, 1, 2);
  feed (self, TACHO_RECORD_EXIT, 1, 1, (TachoRecord){ 0 });
  g_assert_cmpstr (path_at (sample (self, 1, 1), 1), ==, "/main");

  tacho_tracker_expire (self->tracker, self->time_ns += 10 * TACHO_NS_PER_SECOND);
  g_assert_cmpstr (path_at (sample (self, 1, 2), 1), ==, "/main");
  g_assert_cmpuint (self->n_retired, ==, 0);

  feed (self, TACHO_RECORD_EXIT, 1, 2, (TachoRecord){ 0 });
  tacho_tracker_expire (self->tracker, self->time_ns += 10 * TACHO_NS_PER_SECOND);
  g_assert_cmpuint (self->n_retired, ==, 1);
}

static void
test_setuid_exec_is_no_exit (Fixture *self, gconstpointer data)
{
  exec (self, 1, "sudo");
  g_assert_null (feed (self, TACHO_RECORD_EXIT, 1, 1, (TachoRecord){ 0 }));
  map (self, 1, 1, 1, 0, "/sudo");
  tacho_tracker_expire (self->tracker, self->time_ns += 10 * TACHO_NS_PER_SECOND);
  g_assert_cmpstr (path_at (sample (self, 1, 1), 1), ==, "/sudo");
  g_assert_cmpuint (sample (self, 1, 1)->process->status.owner, ==, 0);
}

static guint32
owner_after (TachoProcess *process, TachoDumpable dumpable)
{
  tacho_process_take_dumpable (process, dumpable);
  return process->status.owner;
}

static void
test_samples_tell_the_owner (void)
{
  TachoProcess *process = tacho_process_new (1, 1, NULL);

  /* As inherited from sshd, which has the user's uid and is not dumpable. */
  process->status = (TachoProcStatus){ .uid = 1000, .euid = 1000, .owner = 0 };
  g_assert_cmpuint (owner_after (process, TACHO_DUMPABLE_UNKNOWN), ==, 0);
  g_assert_cmpuint (owner_after (process, TACHO_DUMPABLE_YES), ==, 1000);
  g_assert_cmpuint (owner_after (process, TACHO_DUMPABLE_NO), ==, 0);
  g_assert_cmpuint (owner_after (process, TACHO_DUMPABLE_UNKNOWN), ==, 0);
  tacho_process_restrict (process);
  g_assert_cmpuint (owner_after (process, TACHO_DUMPABLE_YES), ==, 0);
  tacho_process_free (process);
}

static void
list_mapping (const TachoMmapRecord *mmap, const TachoMmapRecord *around, gpointer data)
{
  g_string_append_printf (data, "%lx %lx %lx %lu %s|", mmap->runtime_addr, mmap->size,
                          mmap->file_offset, mmap->inode, mmap->path);
}

static void
test_parse_maps (void)
{
  char text[] = "1000-3000 r-xp 00002000 fe:01 77     /a b (deleted)\n"
                "3000-4000 rw-p 00000000 fe:01 77     /data\n"
                "5000-4000 r-xp 00000000 00:00 0\n"
                "nonsense\n"
                "6000-7000 rwxp 00000000 00:00 0 \n"
                "8000-9000 r-xp 0000";
  g_autoptr (GString) found = g_string_new (NULL);

  tacho_proc_parse_maps (text, list_mapping, found);
  g_assert_cmpstr (found->str, ==, "1000 2000 2000 77 /a b (deleted)|6000 1000 0 0 //anon|");
}

int
main (int argc, char **argv)
{
  g_test_init (&argc, &argv, NULL);
  g_test_add ("/tracker/maps-match-a-model", Fixture, NULL, set_up, test_maps_match_a_model,
              tear_down);
  g_test_add ("/tracker/pid-reuse", Fixture, NULL, set_up, test_pid_reuse, tear_down);
  g_test_add ("/tracker/exit-is-only-a-hint", Fixture, NULL, set_up, test_exit_is_only_a_hint,
              tear_down);
  g_test_add ("/tracker/setuid-exec-is-no-exit", Fixture, NULL, set_up, test_setuid_exec_is_no_exit,
              tear_down);
  g_test_add_func ("/tracker/samples-tell-the-owner", test_samples_tell_the_owner);
  g_test_add_func ("/tracker/parse-maps", test_parse_maps);
  return g_test_run ();
}
