/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "base/error.h"
#include "base/io.h"
#include "capture/chunk.h"
#include "capture/merge.h"
#include "capture/unit.h"
#include "capture/writer.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#define START_NS G_GINT64_CONSTANT (1700000000000000000)

static TachoId
random_string (GRand *rand, TachoDict *dict, const char *stem)
{
  g_autofree char *text = g_strdup_printf ("%s%d", stem, g_rand_int_range (rand, 0, 30));

  return tacho_dict_add_string (dict, text);
}

static TachoId
random_file (GRand *rand, TachoDict *dict)
{
  return tacho_dict_add_file (dict, &(TachoFile){ .path = random_string (rand, dict, "/lib") });
}

static TachoId
random_stack (GRand *rand, TachoDict *dict)
{
  TachoId stack = 0;

  for (int depth = g_rand_int_range (rand, 0, 6); depth > 0; depth--)
    {
      TachoLocation location = { .elf_addr = (guint64) g_rand_int_range (rand, 0, 3) << 62,
                                 .file = random_file (rand, dict) };

      for (int level = g_rand_int_range (rand, 1, 3); level > 0; level--)
        location.symbol = tacho_dict_add_symbol (
            dict, &(TachoSymbol){ .function = random_string (rand, dict, "f"),
                                  .line = level,
                                  .inlined_into = location.symbol,
                                  .stamp = random_string (rand, dict, "time:") });
      stack = tacho_dict_add_stack (dict, stack, tacho_dict_add_location (dict, &location));
    }
  return stack;
}

static TachoEvent
random_event (GRand *rand, TachoDict *dict, gint64 time_ns)
{
  TachoEvent event = { .type = g_rand_int_range (rand, 0, TACHO_N_EVENT_TYPES),
                       .cpu = g_rand_int_range (rand, 0, 300),
                       .time_ns = time_ns };

  event.task =
      tacho_dict_add_task (dict, &(TachoTask){ .pid = g_rand_int_range (rand, -1, 4),
                                               .tid = 7,
                                               .comm = random_string (rand, dict, "comm") });
  if (event.type == TACHO_EVENT_SAMPLE)
    {
      event.sample.stack = random_stack (rand, dict);
      event.sample.weight = g_rand_int (rand);
      event.sample.count = 1;
      event.sample.end = g_rand_int_range (rand, 0, TACHO_END_DAMAGED);
    }
  else if (tacho_event_has_stack (&event))
    {
      /* Short enough for no range of these tests to cut it. */
      event.sample.stack = random_stack (rand, dict);
      event.sample.weight = event.sample.count = 1;
      event.sample.state = g_rand_int_range (rand, TACHO_STATE_CPU, TACHO_N_STATES);
    }
  else if (event.type == TACHO_EVENT_MMAP)
    {
      event.mmap.runtime_addr = G_MAXUINT64 - g_rand_int (rand);
      event.mmap.file = random_file (rand, dict);
    }
  else if (event.type == TACHO_EVENT_FORK)
    event.fork.parent_pid = (gint32) g_rand_int (rand);
  else if (event.type == TACHO_EVENT_LOST)
    event.lost.count = g_rand_int (rand);
  return event;
}

/* All that an event says, free of ids. */
static char *
describe (const TachoEvent *event, const TachoDict *dict)
{
  const TachoTask *task = tacho_dict_task (dict, event->task);
  GString *text = g_string_new (NULL);

  g_string_printf (text, "%ld %u %u %d/%d %s", event->time_ns, event->type, event->cpu, task->pid,
                   task->tid, tacho_dict_string (dict, task->comm));
  if (event->type == TACHO_EVENT_MMAP)
    g_string_append_printf (
        text, " %lx %s", event->mmap.runtime_addr,
        tacho_dict_string (dict, tacho_dict_file (dict, event->mmap.file)->path));
  else if (event->type == TACHO_EVENT_FORK)
    g_string_append_printf (text, " %d", event->fork.parent_pid);
  else if (event->type == TACHO_EVENT_LOST)
    g_string_append_printf (text, " %lu", event->lost.count);
  else if (tacho_event_has_stack (event))
    {
      g_string_append_printf (text, " %lu %u %s", event->sample.weight, event->sample.state,
                              tacho_end_describe (event->sample.end)->key);
      for (TachoId id = event->sample.stack; id != 0; id = tacho_dict_stack (dict, id)->caller)
        {
          const TachoLocation *at =
              tacho_dict_location (dict, tacho_dict_stack (dict, id)->location);

          g_string_append_printf (text, " %lx %s", at->elf_addr,
                                  tacho_unknown_describe (at->unknown)->key);
          for (TachoId s = at->symbol; s != 0; s = tacho_dict_symbol (dict, s)->inlined_into)
            g_string_append_printf (text, " %s:%u",
                                    tacho_dict_string (dict, tacho_dict_symbol (dict, s)->function),
                                    tacho_dict_symbol (dict, s)->line);
        }
    }
  return g_string_free (text, FALSE);
}

/* Appends a capture with several chunks and epochs, and describes its events in @written. */
static void
write_random (int fd, guint32 seed, guint count, GPtrArray *written)
{
  g_autoptr (GRand) rand = g_rand_new_with_seed (seed);
  g_autoptr (TachoDict) dict = tacho_dict_new ();
  g_autoptr (TachoWriter) writer = tacho_writer_new (fd, dict, NULL);
  gint64 time_ns = START_NS;

  tacho_writer_set_meta (writer, "event", "cpu-clock");
  for (guint i = 0; i < count; i++)
    {
      TachoEvent event = random_event (rand, dict, time_ns += g_rand_int_range (rand, 1, 1000000));

      tacho_writer_add (writer, &event);
      g_ptr_array_add (written, describe (&event, dict));
      if (i % 10 == 9)
        g_assert_true (tacho_writer_flush (writer, NULL));
      if (g_rand_int_range (rand, 0, 200) == 0)
        {
          tacho_dict_unref (dict);
          dict = tacho_dict_new ();
          tacho_writer_set_dict (writer, dict);
        }
    }
  g_assert_true (tacho_writer_finish (writer, NULL));
}

static TachoReader *
open_reader (int fd)
{
  g_autoptr (TachoDict) dict = tacho_dict_new ();
  g_autoptr (GError) error = NULL;
  TachoReader *reader = tacho_reader_new (fd, "test", dict, &error);

  g_assert_no_error (error);
  return reader;
}

static GPtrArray *
read_all (TachoReader *reader)
{
  GPtrArray *lines = g_ptr_array_new_with_free_func (g_free);

  for (const TachoEvent *event; (event = tacho_reader_next (reader)) != NULL;)
    g_ptr_array_add (lines, describe (event, tacho_reader_get_dict (reader)));
  return lines;
}

static void
assert_starts_with (const GPtrArray *all, const GPtrArray *start)
{
  g_assert_cmpuint (start->len, <=, all->len);
  for (guint i = 0; i < start->len; i++)
    g_assert_cmpstr (start->pdata[i], ==, all->pdata[i]);
}

static gboolean
has_note (TachoReader *reader, const char *key)
{
  const GPtrArray *notes = tacho_reader_get_notes (reader);

  for (guint i = 0; i < notes->len; i++)
    if (g_str_equal (((TachoNote *) notes->pdata[i])->key, key))
      return TRUE;
  return FALSE;
}

static void
test_round_trip (void)
{
  for (guint32 seed = 0; seed < 20; seed++)
    {
      tacho_autofd int fd = memfd_create ("capture", 0);
      g_autoptr (GPtrArray) written = g_ptr_array_new_with_free_func (g_free);
      g_autoptr (GPtrArray) lines = NULL;
      g_autoptr (TachoReader) reader = NULL;

      /* Two captures joined end to end read as one. */
      write_random (fd, seed, seed * 50, written);
      write_random (fd, seed + 100, 30, written);
      reader = open_reader (fd);
      lines = read_all (reader);
      g_assert_cmpuint (lines->len, ==, written->len);
      assert_starts_with (written, lines);
      g_assert_true (tacho_reader_is_complete (reader));
      g_assert_cmpuint (tacho_reader_get_notes (reader)->len, ==, 0);
      g_assert_cmpstr (tacho_reader_get_meta (reader, "event"), ==, "cpu-clock");
    }
}

static void
test_cut_anywhere (void)
{
  tacho_autofd int fd = memfd_create ("capture", 0);
  g_autoptr (GPtrArray) written = g_ptr_array_new_with_free_func (g_free);
  guint n_left = 30;

  write_random (fd, 1, n_left, written);
  for (off_t size = lseek (fd, 0, SEEK_END) - 1; size > 0; size--)
    {
      g_autoptr (TachoReader) reader = NULL;
      g_autoptr (GPtrArray) lines = NULL;

      g_assert_no_errno (ftruncate (fd, size));
      reader = open_reader (fd);
      lines = read_all (reader);
      assert_starts_with (written, lines);
      g_assert_cmpuint (lines->len + 10, >=, n_left);
      g_assert_true (has_note (reader, "cut"));
      n_left = lines->len;
    }
}

static void
test_damage_anywhere (void)
{
  tacho_autofd int fd = memfd_create ("capture", 0);
  g_autoptr (GPtrArray) written = g_ptr_array_new_with_free_func (g_free);

  write_random (fd, 2, 40, written);
  for (off_t at = lseek (fd, 0, SEEK_END) - TACHO_CHUNK_HEADER_SIZE - 2; at >= 0; at -= 3)
    {
      g_autoptr (TachoReader) reader = NULL;
      g_autoptr (GPtrArray) lines = NULL;
      char byte;

      g_assert_cmpint (pread (fd, &byte, 1, at), ==, 1);
      g_assert_cmpint (pwrite (fd, &(char){ (char) ~byte }, 1, at), ==, 1);
      reader = open_reader (fd);
      lines = read_all (reader);
      g_assert_true (has_note (reader, "damaged"));
      g_assert_cmpuint (lines->len, >=, 30);
      for (guint i = 0; i < lines->len; i++)
        g_assert_true (
            strstr (lines->pdata[i], "damaged") != NULL ||
            g_str_has_suffix (lines->pdata[i], " ") /* an mmap without its file */ ||
            g_ptr_array_find_with_equal_func (written, lines->pdata[i], g_str_equal, NULL));
      g_assert_cmpint (pwrite (fd, &byte, 1, at), ==, 1);
    }
}

static void
test_late_name_and_clock_step (void)
{
  tacho_autofd int fd = memfd_create ("capture", 0);
  g_autoptr (TachoDict) dict = tacho_dict_new ();
  g_autoptr (TachoWriter) writer = tacho_writer_new (fd, dict, NULL);
  TachoId location = tacho_dict_add_location (
      dict, &(TachoLocation){ .elf_addr = 16, .unknown = TACHO_UNKNOWN_PENDING });
  TachoEvent event = { .time_ns = 5, .sample.stack = tacho_dict_add_stack (dict, 0, location) };
  TachoSymbol symbol = { .function = tacho_dict_add_string (dict, "late") };
  g_autoptr (TachoReader) reader = NULL;
  g_autoptr (GPtrArray) lines = NULL;

  tacho_dict_add_string (dict, "unused");
  tacho_writer_add (writer, &event);
  tacho_writer_set_clock (writer, START_NS);
  tacho_writer_add (writer, &event);
  g_assert_true (tacho_writer_flush (writer, NULL));
  tacho_dict_name_location (dict, location, tacho_dict_add_symbol (dict, &symbol), 0);
  g_assert_true (tacho_writer_finish (writer, NULL));

  reader = open_reader (fd);
  lines = read_all (reader);
  g_assert_cmpuint (lines->len, ==, 2);
  g_assert_cmpstr (lines->pdata[0], ==, "5 0 0 0/0  0 0 entry 10 named late:0");
  g_assert_true (g_str_has_prefix (lines->pdata[1], "1700000000000000005 "));
  g_assert_cmpuint (tacho_reader_get_spans (reader)->len, ==, 2);
  g_assert_cmpuint (tacho_dict_count (tacho_reader_get_dict (reader), TACHO_TABLE_STRINGS), ==, 2);
}

static void
test_merge_saves_range_in_order (void)
{
  g_autoptr (TachoDict) dict = tacho_dict_new ();
  g_autoptr (TachoMerge) merge = tacho_merge_new (dict);
  g_autoptr (GPtrArray) written = g_ptr_array_new_with_free_func (g_free);
  g_autoptr (GPtrArray) lines = NULL;
  g_autoptr (TachoReader) saved = NULL;
  TachoSpan range = { START_NS + 10000000, START_NS + 30000000 };
  tacho_autofd int out = memfd_create ("merged", 0);
  guint n_in_range = 0;

  for (guint32 seed = 0; seed < 7; seed++)
    {
      tacho_autofd int fd = memfd_create ("capture", 0);

      write_random (fd, seed, 20 * seed, written);
      tacho_merge_add (merge, tacho_reader_new (fd, "test", dict, NULL));
    }
  tacho_merge_seek (merge, range);
  g_assert_true (tacho_merge_save (merge, out, NULL, NULL, NULL));

  for (guint i = 0; i < written->len; i++)
    {
      gint64 time_ns = g_ascii_strtoll (written->pdata[i], NULL, 10);

      n_in_range += time_ns >= range.first_ns && time_ns < range.last_ns;
    }
  saved = open_reader (out);
  lines = read_all (saved);
  g_assert_cmpuint (lines->len, ==, n_in_range);
  for (guint i = 1; i < lines->len; i++)
    {
      g_assert_cmpint (strncmp (lines->pdata[i - 1], lines->pdata[i], 19), <=, 0);
      g_assert_true (
          g_ptr_array_find_with_equal_func (written, lines->pdata[i], g_str_equal, NULL));
    }
}

static void
test_full_disk (void)
{
  tacho_autofd int fd = open ("/dev/full", O_WRONLY);
  g_autoptr (TachoDict) dict = tacho_dict_new ();
  g_autoptr (GError) error = NULL;

  g_assert_null (tacho_writer_new (fd, dict, &error));
  g_assert_error (error, TACHO_ERROR, TACHO_ERROR_NO_SPACE);
}

static void
test_units (void)
{
  const char *cgroup = "/system.slice/system-postgresql.slice/postgresql@15-main.service/sub";
  g_autofree char *unit = tacho_cgroup_get_unit (cgroup);
  g_autofree char *id = g_strnfill (64, 'a');
  g_autofree char *docker = g_strdup_printf ("/system.slice/docker-%s.scope/init", id);
  g_autofree char *container = tacho_cgroup_get_container (docker);

  g_assert_cmpstr (unit, ==, "postgresql@15-main.service");
  g_assert_true (tacho_cgroup_is_in_unit (cgroup, "postgresql"));
  g_assert_true (tacho_cgroup_is_in_unit (cgroup, "postgresql.service"));
  g_assert_true (tacho_cgroup_is_in_unit (cgroup, "post*"));
  g_assert_true (tacho_cgroup_is_in_unit (cgroup, "system.slice"));
  g_assert_false (tacho_cgroup_is_in_unit (cgroup, "postgres"));
  g_assert_cmpstr (container, ==, "aaaaaaaaaaaa");
  g_assert_null (tacho_cgroup_get_container (cgroup));
}

int
main (int argc, char **argv)
{
  g_test_init (&argc, &argv, NULL);
  g_test_add_func ("/capture/round-trip", test_round_trip);
  g_test_add_func ("/capture/cut-anywhere", test_cut_anywhere);
  g_test_add_func ("/capture/damage-anywhere", test_damage_anywhere);
  g_test_add_func ("/capture/late-name-and-clock-step", test_late_name_and_clock_step);
  g_test_add_func ("/capture/merge-saves-range-in-order", test_merge_saves_range_in_order);
  g_test_add_func ("/capture/full-disk", test_full_disk);
  g_test_add_func ("/capture/units", test_units);
  return g_test_run ();
}
