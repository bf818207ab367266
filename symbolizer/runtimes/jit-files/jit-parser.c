/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Both formats are described in tools/perf/Documentation in Linux. */
#include "symbolizer/runtimes/jit-files/jit-parser.h"

#include "base/cursor.h"

#define DUMP_MAGIC 0x4a695444
#define DUMP_HEADER_SIZE 40
#define DUMP_FLAG_PROCESSOR_CLOCK 1
#define RECORD_HEADER_SIZE 16

/* V8 marks its header's padding, and adds to each line's address the size of the ELF header that
 * `perf inject` puts before the code. */
#define V8_PADDING 0xdeadbeef
#define V8_LINE_BIAS 64

enum
{
  RECORD_LOAD,
  RECORD_MOVE,
  RECORD_DEBUG_INFO,
};

static gboolean
take_hex_field (const char **text, guint64 *value)
{
  char *end;

  if (!g_ascii_isxdigit (**text))
    return FALSE;
  *value = g_ascii_strtoull (*text, &end, 16);
  *text = end + strspn (end, " \t");
  return *text > end;
}

/* START SIZE NAME, where the name may hold spaces. */
static void
parse_map_line (TachoJitParser *self, const char *start, gsize length)
{
  g_autofree char *line = g_strndup (start, length);
  TachoJitEntry entry = { .after_ns = self->after_ns, .by_ns = self->by_ns };

  entry.name = g_strstrip (line);
  if (take_hex_field (&entry.name, &entry.runtime_addr) &&
      take_hex_field (&entry.name, &entry.size))
    tacho_jit_code_add (self->code, &entry);
}

static guint64
feed_map (TachoJitParser *self, const char *text, gsize size)
{
  const char *newline;
  gsize done = 0;

  while (done < size && (newline = memchr (text + done, '\n', size - done)) != NULL)
    {
      gsize length = (gsize) (newline - text) - done;

      if (!self->in_long_line && length < TACHO_JIT_MAX_RECORD)
        parse_map_line (self, text + done, length);
      self->in_long_line = FALSE;
      done += length + 1;
    }
  if (size - done < TACHO_JIT_MAX_RECORD)
    return done;
  self->in_long_line = TRUE;
  return size;
}

static GArray *
parse_lines (TachoJitParser *self, const TachoJitEntry *entry)
{
  GArray *lines = g_array_new (FALSE, FALSE, sizeof (TachoJitLine));
  TachoCursor cursor =
      tacho_cursor (g_bytes_get_data (self->lines, NULL), g_bytes_get_size (self->lines));
  TachoJitLine line = { .source = "" };

  for (guint64 count = tacho_cursor_u64 (&cursor); count > 0 && !cursor.failed; count--)
    {
      guint64 offset = tacho_cursor_u64 (&cursor) - self->line_bias - entry->runtime_addr;
      const char *source;

      line.offset = (guint32) offset;
      line.line = tacho_cursor_u32 (&cursor);
      tacho_cursor_u32 (&cursor);
      source = tacho_cursor_string (&cursor);
      if (!g_str_equal (source, "\xff") && !g_str_equal (source, line.source))
        line.source = source;
      if (offset < entry->size && !cursor.failed)
        g_array_append_val (lines, line);
    }
  return lines;
}

static void
parse_load (TachoJitParser *self, TachoCursor *record, TachoJitEntry entry)
{
  g_autoptr (GArray) lines = NULL;

  tacho_cursor_take (record, 16);
  entry.runtime_addr = tacho_cursor_u64 (record);
  entry.size = tacho_cursor_u64 (record);
  tacho_cursor_u64 (record);
  entry.name = tacho_cursor_string (record);
  if (entry.name[0] == '\0')
    entry.name = NULL;

  if (self->lines != NULL && self->lines_runtime_addr == entry.runtime_addr)
    {
      lines = parse_lines (self, &entry);
      entry.lines = (const TachoJitLine *) lines->data;
      entry.n_lines = lines->len;
    }
  tacho_jit_code_add (self->code, &entry);
  g_clear_pointer (&self->lines, g_bytes_unref);
}

static void
parse_move (TachoJitParser *self, TachoCursor *record, TachoJitEntry vacated)
{
  TachoJitEntry moved = vacated;
  const TachoJitEntry *old;

  tacho_cursor_take (record, 16);
  vacated.runtime_addr = tacho_cursor_u64 (record);
  moved.runtime_addr = tacho_cursor_u64 (record);
  vacated.size = moved.size = tacho_cursor_u64 (record);
  if (record->failed)
    return;

  old = tacho_jit_code_find_latest (self->code, vacated.runtime_addr);
  if (old != NULL && old->runtime_addr == vacated.runtime_addr)
    {
      moved.name = old->name;
      moved.lines = old->lines;
      moved.n_lines = old->n_lines;
    }
  tacho_jit_code_add (self->code, &moved);
  if (MAX (moved.runtime_addr, vacated.runtime_addr) -
          MIN (moved.runtime_addr, vacated.runtime_addr) >=
      moved.size)
    tacho_jit_code_add (self->code, &vacated);
}

static void
parse_record (TachoJitParser *self, TachoCursor record)
{
  TachoJitEntry entry = { .after_ns = self->after_ns, .by_ns = self->by_ns };
  guint32 type = tacho_cursor_u32 (&record);
  gint64 time_ns;

  tacho_cursor_u32 (&record);
  time_ns = (gint64) tacho_cursor_u64 (&record);

  /* A time that has not come yet is from some other clock. */
  if (self->has_times && time_ns > 0 && time_ns <= self->by_ns)
    {
      entry.after_ns = time_ns - 1;
      entry.by_ns = time_ns;
      self->latest_ns = MAX (self->latest_ns, time_ns);
    }

  if (type == RECORD_LOAD)
    parse_load (self, &record, entry);
  else if (type == RECORD_MOVE)
    parse_move (self, &record, entry);
  else if (type == RECORD_DEBUG_INFO && self->wants_lines)
    {
      g_clear_pointer (&self->lines, g_bytes_unref);
      self->lines_runtime_addr = tacho_cursor_u64 (&record);
      self->lines = g_bytes_new (record.at, tacho_cursor_left (&record));
    }
}

static guint64
parse_dump_header (TachoJitParser *self, TachoCursor header)
{
  guint32 magic = tacho_cursor_u32 (&header), size;

  tacho_cursor_u32 (&header);
  size = tacho_cursor_u32 (&header);
  tacho_cursor_u32 (&header);
  self->line_bias = tacho_cursor_u32 (&header) == V8_PADDING ? V8_LINE_BIAS : 0;
  tacho_cursor_take (&header, 12);
  self->has_times = !(tacho_cursor_u64 (&header) & DUMP_FLAG_PROCESSOR_CLOCK);
  if (header.failed)
    return 0;
  self->has_header = TRUE;
  self->is_broken = magic != DUMP_MAGIC || size < DUMP_HEADER_SIZE;
  return size;
}

static guint64
feed_dump (TachoJitParser *self, const guint8 *bytes, gsize size)
{
  guint64 done = self->has_header ? 0 : parse_dump_header (self, tacho_cursor (bytes, size));

  while (self->has_header && !self->is_broken && done + RECORD_HEADER_SIZE <= size)
    {
      TachoCursor record = tacho_cursor (bytes, size);
      guint32 record_size;
      gsize needed;

      tacho_cursor_take (&record, done + 4);
      record_size = tacho_cursor_u32 (&record);
      needed = MIN (record_size, TACHO_JIT_MAX_RECORD);

      /* Zeroes are room that a writer has reserved and may yet fill. */
      self->is_broken = record_size > 0 && record_size < RECORD_HEADER_SIZE;
      if (record_size < RECORD_HEADER_SIZE || needed > size - done)
        break;
      parse_record (self, (TachoCursor){ bytes + done, bytes + done + needed, FALSE });
      done += record_size;
    }
  return done;
}

guint64
tacho_jit_parser_feed (TachoJitParser *self, const void *bytes, gsize size)
{
  return self->format == TACHO_JIT_DUMP ? feed_dump (self, bytes, size)
                                        : feed_map (self, bytes, size);
}

void
tacho_jit_parser_clear (TachoJitParser *self)
{
  g_clear_pointer (&self->lines, g_bytes_unref);
}
