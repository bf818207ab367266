/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "tests/fuzz/fuzz.h"

#include "base/io.h"

#include <sys/mman.h>
#include <unistd.h>

static volatile guint8 sink;

/* A failed check inside GLib is a finding too. */
__attribute__ ((constructor)) static void
make_warnings_fatal (void)
{
  g_log_set_always_fatal (G_LOG_LEVEL_WARNING | G_LOG_LEVEL_CRITICAL);
}

int
fuzz_file (const void *data, gsize size)
{
  int fd = memfd_create ("fuzz", MFD_CLOEXEC);

  g_assert_true (tacho_write_all (fd, data, size));
  lseek (fd, 0, SEEK_SET);
  return fd;
}

void
fuzz_touch (const void *data, gsize size)
{
  if (size > 0)
    sink = ((const guint8 *) data)[0] ^ ((const guint8 *) data)[size - 1];
}

void
fuzz_touch_string (const char *text)
{
  fuzz_touch (text, strlen (text) + 1);
}

void
fuzz_touch_levels (const TachoNameLevel *levels, guint n_levels)
{
  g_assert_cmpuint (n_levels, <=, TACHO_MAX_INLINE_DEPTH);
  for (guint i = 0; i < n_levels; i++)
    {
      fuzz_touch_string (levels[i].function);
      if (levels[i].source != NULL)
        fuzz_touch_string (levels[i].source);
      if (levels[i].stamp != NULL)
        fuzz_touch_string (levels[i].stamp);
    }
}

#define assert_in(table, id) g_assert_cmpuint (id, <, tacho_dict_count (dict, TACHO_TABLE_##table))

static void
check_dict (const TachoDict *dict)
{
  for (TachoId id = 1; id < tacho_dict_count (dict, TACHO_TABLE_FILES); id++)
    assert_in (STRINGS,
               MAX (tacho_dict_file (dict, id)->path, tacho_dict_file (dict, id)->build_id));
  for (TachoId id = 1; id < tacho_dict_count (dict, TACHO_TABLE_SYMBOLS); id++)
    {
      const TachoSymbol *symbol = tacho_dict_symbol (dict, id);

      assert_in (STRINGS, MAX (symbol->function, symbol->source));
      assert_in (STRINGS, MAX (symbol->signature, symbol->declared));
      g_assert_cmpuint (MAX (symbol->inlined_into, symbol->callee), <, id);
    }
  for (TachoId id = 1; id < tacho_dict_count (dict, TACHO_TABLE_LOCATIONS); id++)
    {
      const TachoLocation *location = tacho_dict_location (dict, id);

      assert_in (FILES, location->file);
      assert_in (SYMBOLS, location->symbol);
      g_assert_cmpuint (location->unknown, <=, TACHO_N_UNKNOWNS);
    }
  for (TachoId id = 1; id < tacho_dict_count (dict, TACHO_TABLE_STACKS); id++)
    {
      assert_in (LOCATIONS, tacho_dict_stack (dict, id)->location);
      g_assert_cmpuint (tacho_dict_stack (dict, id)->caller, <, id);
    }
  for (TachoId id = 1; id < tacho_dict_count (dict, TACHO_TABLE_TASKS); id++)
    {
      const TachoTask *task = tacho_dict_task (dict, id);

      assert_in (STRINGS, MAX (MAX (task->comm, task->process), MAX (task->cgroup, task->host)));
      assert_in (STRINGS,
                 MAX (MAX (task->command, task->user), MAX (task->container_name, task->pod_name)));
      g_assert_cmpuint (task->parent, <, id);
    }
}

guint64
fuzz_read_capture (TachoReader *reader)
{
  const TachoDict *dict = tacho_reader_get_dict (reader);
  const TachoEvent *event;
  guint64 count = 0;

  for (; (event = tacho_reader_next (reader)) != NULL; count++)
    {
      g_assert_cmpuint (event->type, <, TACHO_N_EVENT_TYPES);
      assert_in (TASKS, event->task);
      if (event->type == TACHO_EVENT_SAMPLE)
        {
          assert_in (STACKS, event->sample.stack);
          assert_in (STRINGS, event->sample.kind);
          g_assert_cmpuint (event->sample.end, <=, TACHO_N_ENDS);
        }
      else if (event->type == TACHO_EVENT_MMAP)
        assert_in (FILES, event->mmap.file);
      else if (event->type == TACHO_EVENT_LOST)
        g_assert_cmpuint (event->lost.reason, <=, TACHO_N_LOSSES);
    }
  check_dict (dict);
  return count;
}
