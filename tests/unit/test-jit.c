/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Perf maps and jitdumps, as they grow. */
#include "base/clock.h"
#include "base/io.h"
#include "base/put.h"
#include "symbolizer/runtimes/jit-files/jit-parser.h"
#include "symbolizer/runtimes/jit-files/jit.h"

#include <sys/mman.h>
#include <unistd.h>

typedef struct
{
  TachoJit *jit;
  int fd;
  GString *pending;
} Fixture;

static void
set_up (Fixture *self, gconstpointer format)
{
  self->jit = tacho_jit_new (TACHO_NAME_INLINES);
  self->fd = memfd_create ("jit", MFD_CLOEXEC);
  self->pending = g_string_new (NULL);
  tacho_jit_add_file (self->jit, tacho_dup (self->fd), GPOINTER_TO_UINT (format));
}

static void
tear_down (Fixture *self, gconstpointer format)
{
  tacho_jit_free (self->jit);
  tacho_close (&self->fd);
  g_string_free (self->pending, TRUE);
}

/* Writes all that is pending but the last @held_back bytes. */
static void
flush (Fixture *self, gsize held_back)
{
  g_assert_true (tacho_write_all (self->fd, self->pending->str, self->pending->len - held_back));
  g_string_erase (self->pending, 0, (gssize) (self->pending->len - held_back));
}

static void
write_text (Fixture *self, const char *text)
{
  g_string_append (self->pending, text);
  flush (self, 0);
}

static const char *
describe (const TachoName *name)
{
  return name->n_levels > 0 ? name->levels[0].function
                            : tacho_unknown_describe (name->unknown)->key;
}

static const char *
name_at (Fixture *self, guint64 runtime_addr, gint64 time_ns)
{
  guint32 entry = tacho_jit_find (self->jit, runtime_addr, time_ns);

  return entry == 0 ? "none" : describe (tacho_jit_name (self->jit, entry, runtime_addr));
}

static const char *
name_now (Fixture *self, guint64 runtime_addr)
{
  return name_at (self, runtime_addr, tacho_monotonic_ns ());
}

static void
test_map_syntax (Fixture *self, gconstpointer format)
{
  g_autofree char *long_line = g_strnfill (3 * TACHO_JIT_MAX_RECORD, '1');

  write_text (self, "1000 10 JS:*run /a b.js:1:2\r\n0x0000002000 0x10\tint Main.run(int)\n");
  write_text (self, "garbage\n\n3000 10\n-1 5 minus\n3000 0 empty\nffffffffffffffff 10 wraps\n");
  write_text (self, long_line);
  write_text (self, " 10 tail\n4000 100000 wide\n5000000 10 half a li");
  g_assert_cmpstr (name_now (self, 0x100f), ==, "JS:*run /a b.js:1:2");
  g_assert_cmpstr (name_now (self, 0x1010), ==, "none");
  g_assert_cmpstr (name_now (self, 0x2000), ==, "int Main.run(int)");
  g_assert_cmpstr (name_now (self, 0x3000), ==, "none");
  g_assert_cmpstr (name_now (self, 0x103fff), ==, "wide");
  g_assert_cmpstr (name_now (self, 0x5000000), ==, "none");
  write_text (self, "ne\n");
  g_assert_cmpstr (name_now (self, 0x5000000), ==, "half a line");
}

static void
test_map_reuse (Fixture *self, gconstpointer format)
{
  const char *ambiguous = tacho_unknown_describe (TACHO_UNKNOWN_JIT_AMBIGUOUS)->key;
  gint64 early_ns;

  write_text (self, "1000 100 first\n");
  early_ns = tacho_monotonic_ns ();
  g_assert_cmpstr (name_at (self, 0x1010, early_ns), ==, "first");

  /* Nothing says whether this line came before the sample or after it. */
  write_text (self, "1008 20 second\n");
  g_assert_cmpstr (name_now (self, 0x1010), ==, ambiguous);
  g_assert_cmpstr (name_now (self, 0x1010), ==, "second");
  g_assert_cmpstr (name_at (self, 0x1010, early_ns), ==, "first");
  g_assert_cmpstr (describe (tacho_jit_name (self->jit, 0, 0x1010)), ==, ambiguous);
  g_assert_cmpstr (describe (tacho_jit_name (self->jit, 0, 0x1000)), ==, "first");
}

static void
test_map_rewritten (Fixture *self, gconstpointer format)
{
  write_text (self, "1000 10 old\n");
  g_assert_cmpstr (name_now (self, 0x1000), ==, "old");
  g_assert_cmpint (lseek (self->fd, 0, SEEK_SET), ==, 0);
  write_text (self, "2000 10 a longer first line\n");
  g_assert_cmpstr (describe (tacho_jit_name (self->jit, 0, 0x2000)), ==, "a longer first line");
}

static void
test_map_limit (Fixture *self, gconstpointer format)
{
  g_autofree char *name = g_strnfill (TACHO_JIT_MAX_RECORD / 2, 'n');
  guint32 entry;

  write_text (self, "1000 10 oldest\n");
  entry = tacho_jit_find (self->jit, 0x1000, tacho_monotonic_ns ());
  for (gsize size = 0; size <= TACHO_JIT_MAX_BYTES; size += TACHO_JIT_MAX_RECORD / 2)
    {
      g_string_printf (self->pending, "2000 10 %s\n", name);
      flush (self, 0);
    }
  write_text (self, "3000 10 newest\n");
  g_assert_cmpstr (name_now (self, 0x3000), ==, "newest");
  g_assert_cmpint (tacho_jit_name (self->jit, entry, 0x1000)->unknown, ==,
                   TACHO_UNKNOWN_NO_JIT_NAME);
}

static void
put_words (GString *out, gsize size, const guint64 *words, gsize count)
{
  for (gsize i = 0; i < count; i++)
    tacho_put_fixed (out, words[i], size);
}

#define PUT(out, size, ...)                                                                        \
  put_words (out, size, (guint64[]){ __VA_ARGS__ }, G_N_ELEMENTS (((guint64[]){ __VA_ARGS__ })))

static void
put_header (GString *out, guint32 padding, guint64 flags)
{
  PUT (out, 4, 0x4a695444, 1, 40, 62, padding, 1);
  PUT (out, 8, 1, flags);
}

static void
put_load (GString *out, gint64 time_ns, guint64 runtime_addr, guint32 size, const char *name)
{
  g_autofree char *code = g_malloc0 (size);

  PUT (out, 4, 0, 56 + strlen (name) + 1 + size);
  PUT (out, 8, time_ns, 0, runtime_addr, runtime_addr, size, 0);
  tacho_put_string (out, name);
  g_string_append_len (out, code, size);
}

static void
test_dump_times (Fixture *self, gconstpointer format)
{
  put_header (self->pending, 0, 0);
  put_load (self->pending, 100, 0x1000, 0x100, "first");
  put_load (self->pending, 200, 0x1000, 3 * TACHO_JIT_MAX_RECORD, "second");
  put_load (self->pending, 300, 0x900000, 0x10, "mover");
  PUT (self->pending, 4, 1, 64);
  PUT (self->pending, 8, 400, 0, 0xa00000, 0x900000, 0xa00000, 0x10, 0);
  flush (self, 0);

  g_assert_cmpstr (name_at (self, 0x1000, 99), ==, "none");
  g_assert_cmpstr (name_at (self, 0x1000, 199), ==, "first");
  g_assert_cmpstr (name_at (self, 0x1000, 200), ==, "second");
  g_assert_cmpstr (name_at (self, 0x900000, 350), ==, "mover");
  g_assert_cmpstr (name_at (self, 0xa00000, 350), ==, "none");
  g_assert_cmpstr (name_at (self, 0x900000, 450), ==, "none");
  g_assert_cmpstr (name_at (self, 0xa00000, 450), ==, "mover");
}

static void
test_dump_processor_clock (Fixture *self, gconstpointer format)
{
  put_header (self->pending, 0, 1);
  put_load (self->pending, 100, 0x1000, 0x10, "first");
  put_load (self->pending, 200, 0x1000, 0x10, "second");
  put_load (self->pending, 300, 0x2000, 0x10, "alone");
  flush (self, 0);
  g_assert_cmpstr (name_at (self, 0x1000, 150), ==,
                   tacho_unknown_describe (TACHO_UNKNOWN_JIT_AMBIGUOUS)->key);
  g_assert_cmpstr (name_at (self, 0x2000, 150), ==, "alone");
}

static void
test_dump_lines (Fixture *self, gconstpointer format)
{
  const TachoNameLevel *level;

  put_header (self->pending, 0xdeadbeef, 0);
  PUT (self->pending, 4, 2, 32 + 16 + 5 + 16 + 2);
  PUT (self->pending, 8, 100, 0x1000, 2, 0x1000 + 64, 7);
  tacho_put_string (self->pending, "a.js");
  PUT (self->pending, 8, 0x1008 + 64, 9);
  tacho_put_string (self->pending, "\xff");
  put_load (self->pending, 100, 0x1000, 0x10, "run");
  flush (self, 0);

  g_assert_cmpuint (tacho_jit_name (self->jit, 0, 0x1007)->levels->line, ==, 7);
  level = tacho_jit_name (self->jit, 0, 0x1008)->levels;
  g_assert_cmpstr (level->source, ==, "a.js");
  g_assert_cmpuint (level->line, ==, 9);
}

static void
test_dump_byte_by_byte (Fixture *self, gconstpointer format)
{
  put_header (self->pending, 0, 0);
  put_load (self->pending, 100, 0x1000, 0x10, "slowly");
  while (self->pending->len > 0)
    {
      g_assert_cmpstr (name_now (self, 0x1000), ==, "none");
      flush (self, self->pending->len - 1);
    }
  g_assert_cmpstr (name_now (self, 0x1000), ==, "slowly");
}

static void
test_dump_buffered (Fixture *self, gconstpointer format)
{
  guint32 entries[100];

  put_header (self->pending, 0xdeadbeef, 0);
  put_load (self->pending, 100, 0x1000, 0x10, "dead");
  put_load (self->pending, 200, 0x1000, 0x10, "running");
  put_load (self->pending, TACHO_NS_PER_SECOND, 0x1000, 0x10, "later");
  flush (self, 100);
  for (gsize i = 0; i < G_N_ELEMENTS (entries); i++)
    entries[i] = tacho_jit_find_for_frame (self->jit, 0x1000, 300 + (gint64) i);
  g_assert_cmpuint (entries[50], ==, entries[99]);

  flush (self, 0);
  for (gsize i = 0; i < G_N_ELEMENTS (entries); i++)
    {
      g_assert_true (tacho_jit_entry_is_pending (entries[i]));
      g_assert_cmpstr (describe (tacho_jit_name (self->jit, entries[i], 0x1000)), ==, "running");
    }
  g_assert_false (tacho_jit_entry_is_pending (
      tacho_jit_find_for_frame (self->jit, 0x1000, tacho_monotonic_ns ())));
}

static void
test_dump_ends_with_block (Fixture *self, gconstpointer format)
{
  put_header (self->pending, 0, 0);
  put_load (self->pending, 100, 0x1000, 4096 - 40 - 56 - sizeof "dead", "dead");
  flush (self, 0);
  g_assert_true (tacho_jit_entry_is_pending (tacho_jit_find_for_frame (self->jit, 0x1000, 200)));
}

static void
test_dump_garbled (Fixture *self, gconstpointer format)
{
  put_header (self->pending, 0, 0);
  put_load (self->pending, 100, 0x1000, 0x10, "before");
  PUT (self->pending, 4, 99, 20, 0, 0, 0);
  put_load (self->pending, 100, 0x2000, 0x10, "after an unknown record");
  PUT (self->pending, 4, 0, 3, 0, 0);
  put_load (self->pending, 100, 0x3000, 0x10, "after a wrong size");
  flush (self, 0);
  g_assert_cmpstr (name_now (self, 0x1000), ==, "before");
  g_assert_cmpstr (name_now (self, 0x2000), ==, "after an unknown record");
  g_assert_cmpstr (name_now (self, 0x3000), ==, "none");
}

static void
add (const char *path, TachoJitFormat format, void (*test) (Fixture *, gconstpointer))
{
  g_test_add (path, Fixture, GUINT_TO_POINTER (format), set_up, test, tear_down);
}

int
main (int argc, char **argv)
{
  g_test_init (&argc, &argv, NULL);
  add ("/jit/map/syntax", TACHO_JIT_PERF_MAP, test_map_syntax);
  add ("/jit/map/reuse", TACHO_JIT_PERF_MAP, test_map_reuse);
  add ("/jit/map/rewritten", TACHO_JIT_PERF_MAP, test_map_rewritten);
  add ("/jit/map/limit", TACHO_JIT_PERF_MAP, test_map_limit);
  add ("/jit/dump/times", TACHO_JIT_DUMP, test_dump_times);
  add ("/jit/dump/processor-clock", TACHO_JIT_DUMP, test_dump_processor_clock);
  add ("/jit/dump/lines", TACHO_JIT_DUMP, test_dump_lines);
  add ("/jit/dump/byte-by-byte", TACHO_JIT_DUMP, test_dump_byte_by_byte);
  add ("/jit/dump/buffered", TACHO_JIT_DUMP, test_dump_buffered);
  add ("/jit/dump/ends-with-block", TACHO_JIT_DUMP, test_dump_ends_with_block);
  add ("/jit/dump/garbled", TACHO_JIT_DUMP, test_dump_garbled);
  return g_test_run ();
}
