/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The layouts are those of pcHeader, _func and inlinedCall in Go's runtime package. */
#include "symbolizer/runtimes/go/table.h"

#include "symbolizer/elf/elf-section.h"
#include "symbolizer/protocol/name.h"

#define FLAG_TOP_FRAME 1
#define FLAG_WRITES_SP 2
#define PCDATA_INLINE_INDEX 2
#define FUNCDATA_INLINE_TREE 3
#define N_CHECKED_TREES 32
#define MAX_CHECKED_FUNCTIONS 4096

typedef enum
{
  GO_UNKNOWN,
  GO_1_2,
  GO_1_16,
  GO_1_18,
  GO_1_20,
} Format;

struct TachoGoTable
{
  Format format;
  guint pc_step;
  guint word_size;
  guint entry_size; /* of a function's address, which became an offset in Go 1.18 */
  guint64 n_functions;
  guint64 text_elf_addr;
  TachoCursor names, units, files, values, index, functions, funcdata;
};

typedef struct
{
  guint64 start_elf_addr;
  const char *name;
  guint32 sp_table, file_table, line_table, inline_table; /* offsets in `values` */
  guint32 unit;
  guint32 inline_tree; /* an offset in `funcdata` */
  guint8 flags;
} Function;

static Format
get_format (guint32 magic)
{
  static const guint32 magics[] = {
    [GO_1_2] = 0xfffffffb, [GO_1_16] = 0xfffffffa, [GO_1_18] = 0xfffffff0, [GO_1_20] = 0xfffffff1
  };

  for (Format format = GO_1_2; format <= GO_1_20; format++)
    if (magics[format] == magic)
      return format;
  return GO_UNKNOWN;
}

static guint32
read_u32_at (TachoCursor cursor, guint64 index)
{
  tacho_cursor_take (&cursor, index * 4);
  return tacho_cursor_left (&cursor) >= 4 ? tacho_cursor_u32 (&cursor) : G_MAXUINT32;
}

/* NULL unless a string starts there. */
static const char *
read_string_at (const TachoGoTable *self, TachoCursor strings, guint32 offset)
{
  TachoCursor cursor = tacho_cursor_from (strings, offset);
  const char *text = tacho_cursor_string (&cursor);

  if (text[0] == '\0' || (self->format > GO_1_2 && offset > 0 && text[-1] != '\0'))
    return NULL;
  return text;
}

/* Old tables have one index after the header, and count all offsets from their start. */
static void
read_old_header (TachoGoTable *self, TachoCursor all, TachoCursor header)
{
  self->names = self->files = self->values = self->functions = all;
  self->index = header;
  tacho_cursor_take (&header, (self->n_functions * 2 + 1) * self->word_size);
  self->units = tacho_cursor_from (all, tacho_cursor_u32 (&header));
}

static void
read_header (TachoGoTable *self, TachoCursor all, TachoCursor header)
{
  TachoCursor *parts[] = { &self->names, &self->units, &self->files, &self->values, &self->index };

  tacho_cursor_take (&header, self->word_size);
  if (self->format >= GO_1_18)
    self->text_elf_addr = tacho_cursor_word (&header, self->word_size);
  for (gsize i = 0; i < G_N_ELEMENTS (parts); i++)
    *parts[i] = tacho_cursor_from (all, tacho_cursor_word (&header, self->word_size));
  self->functions = self->index;
}

TachoGoTable *
tacho_go_table_new (const void *bytes, gsize size, guint64 text_elf_addr)
{
  g_autoptr (TachoGoTable) self = g_new0 (TachoGoTable, 1);
  TachoCursor all = tacho_cursor (bytes, size), header = all;

  self->format = get_format (tacho_cursor_u32 (&header));
  if (self->format == GO_UNKNOWN || tacho_cursor_u16 (&header) != 0)
    return NULL;
  self->pc_step = tacho_cursor_u8 (&header);
  self->word_size = tacho_cursor_u8 (&header);
  if (self->pc_step == 0 || self->pc_step > 4 || (self->word_size != 4 && self->word_size != 8))
    return NULL;
  self->entry_size = self->format >= GO_1_18 ? 4 : self->word_size;
  self->n_functions = tacho_cursor_word (&header, self->word_size);
  if (self->format == GO_1_2)
    read_old_header (self, all, header);
  else
    read_header (self, all, header);

  if (self->format >= GO_1_18 && text_elf_addr != 0)
    self->text_elf_addr = text_elf_addr;
  self->funcdata = tacho_cursor (NULL, 0);
  if (self->n_functions >= tacho_cursor_left (&self->index) / self->entry_size / 2 ||
      (self->format >= GO_1_18 && self->text_elf_addr == 0))
    return NULL;
  return g_steal_pointer (&self);
}

void
tacho_go_table_free (TachoGoTable *self)
{
  g_free (self);
}

/* The index has two columns: where a function starts, and where its record is. */
static guint64
read_index (const TachoGoTable *self, guint64 row, guint column)
{
  TachoCursor cursor = tacho_cursor_from (self->index, (row * 2 + column) * self->entry_size);

  return tacho_cursor_word (&cursor, self->entry_size);
}

static gboolean
read_function (const TachoGoTable *self, guint64 row, Function *function)
{
  TachoCursor record = tacho_cursor_from (self->functions, read_index (self, row, 1));
  guint64 start = tacho_cursor_word (&record, self->entry_size);
  guint32 n_pcdata;

  *function = (Function){ .start_elf_addr = self->text_elf_addr + start };
  function->name = read_string_at (self, self->names, tacho_cursor_u32 (&record));
  tacho_cursor_take (&record, 8);
  function->sp_table = tacho_cursor_u32 (&record);
  function->file_table = tacho_cursor_u32 (&record);
  function->line_table = tacho_cursor_u32 (&record);
  n_pcdata = tacho_cursor_u32 (&record);
  if (self->format >= GO_1_16)
    function->unit = tacho_cursor_u32 (&record);
  tacho_cursor_take (&record, self->format >= GO_1_20 ? 5 : 1);
  function->flags = tacho_cursor_u8 (&record);
  if (self->format == GO_1_2)
    function->flags = 0;

  function->inline_tree = G_MAXUINT32;
  if (tacho_cursor_u16 (&record) >> 8 > FUNCDATA_INLINE_TREE && self->format >= GO_1_18)
    function->inline_tree = read_u32_at (record, (guint64) n_pcdata + FUNCDATA_INLINE_TREE);
  if (n_pcdata > PCDATA_INLINE_INDEX)
    function->inline_table = read_u32_at (record, PCDATA_INLINE_INDEX);
  return !record.failed && function->name != NULL && start == read_index (self, row, 0);
}

static gboolean
find_function (const TachoGoTable *self, guint64 elf_addr, Function *function)
{
  guint64 wanted = elf_addr - self->text_elf_addr;
  guint64 low = 0, high = self->n_functions;

  if (high == 0 || wanted < read_index (self, 0, 0) || wanted >= read_index (self, high, 0))
    return FALSE;
  while (high - low > 1)
    {
      guint64 middle = low + (high - low) / 2;

      if (read_index (self, middle, 0) <= wanted)
        low = middle;
      else
        high = middle;
    }
  return read_function (self, low, function);
}

/* A table is pairs of steps, in the value and in the address. Gives -1 where it has no value. */
static gint32
find_value (const TachoGoTable *self, guint32 table, guint64 offset_in_function)
{
  TachoCursor cursor = tacho_cursor_from (self->values, table);
  guint32 value = G_MAXUINT32;
  guint64 end = 0;

  for (gboolean is_first = TRUE; table != 0; is_first = FALSE)
    {
      gint64 step = tacho_cursor_zigzag (&cursor);

      end += tacho_cursor_varint (&cursor) * self->pc_step;
      value += (guint32) step;
      if (cursor.failed || (step == 0 && !is_first))
        break;
      if (offset_in_function < end)
        return (gint32) value;
    }
  return -1;
}

gboolean
tacho_go_table_find_frame (TachoGoTable *self, guint64 elf_addr, TachoGoFrame *frame)
{
  Function function;
  gint32 frame_size;

  if (!find_function (self, elf_addr, &function))
    return FALSE;
  frame_size = find_value (self, function.sp_table, elf_addr - function.start_elf_addr);
  *frame = (TachoGoFrame){
    .function = function.name,
    .start_elf_addr = function.start_elf_addr,
    .frame_size = (guint32) frame_size,
    .is_top = (function.flags & FLAG_TOP_FRAME) != 0,
    .writes_sp = (function.flags & FLAG_WRITES_SP) != 0,
  };

  /* The flags came with Go 1.17. */
  if (self->format < GO_1_18)
    {
      static const char *const tops[] = { "runtime.goexit", "runtime.mstart", "runtime.rt0_go",
                                          NULL };
      static const char *const switches[] = { "runtime.systemstack", "runtime.asmcgocall", NULL };

      frame->is_top |= g_strv_contains (tops, function.name);
      frame->writes_sp |= g_strv_contains (switches, function.name);
    }
  return frame_size >= 0;
}

static TachoNameLevel
find_line (const TachoGoTable *self, const Function *function, guint64 offset)
{
  gint32 file = find_value (self, function->file_table, offset);
  gint32 line = find_value (self, function->line_table, offset);
  TachoNameLevel level = { .function = function->name };

  if (file >= 0 && line > 0)
    {
      level.source = read_string_at (
          self, self->files, read_u32_at (self->units, (guint64) function->unit + (guint) file));
      level.line = level.source != NULL ? (guint32) line : 0;
    }
  return level;
}

/* A call names its callee and an instruction of the call site, and follows its caller in the tree.
 * Returns the callee, or NULL. */
static const char *
read_inlined_call (const TachoGoTable *self, const Function *function, gint32 index,
                   guint64 *site_offset)
{
  guint call_size = self->format >= GO_1_20 ? 16 : 20;
  guint name_field = self->format >= GO_1_20 ? 1 : 3;
  TachoCursor call =
      tacho_cursor_from (self->funcdata, function->inline_tree + (guint64) index * call_size);

  *site_offset = read_u32_at (call, name_field + 1);
  return read_string_at (self, self->names, read_u32_at (call, name_field));
}

void
tacho_go_table_set_funcdata (TachoGoTable *self, const void *bytes, gsize size)
{
  self->funcdata = tacho_cursor (bytes, size);
}

/* The first call of a tree is made by the function's own code. Zeroes would pass for such a call
 * at its very start, so the few true ones there do not count. */
gboolean
tacho_go_table_check_funcdata (const TachoGoTable *self)
{
  guint n_trees = 0, n_right = 0;

  for (guint64 row = 0;
       row < MIN (self->n_functions, MAX_CHECKED_FUNCTIONS) && n_trees < N_CHECKED_TREES; row++)
    {
      Function function;
      guint64 site;

      if (!read_function (self, row, &function) || function.inline_tree == G_MAXUINT32)
        continue;
      n_trees++;
      n_right += read_inlined_call (self, &function, 0, &site) != NULL && site > 0 &&
                 site < read_index (self, row + 1, 0) - read_index (self, row, 0) &&
                 find_value (self, function.inline_table, site) < 0;
    }
  return n_right > n_trees / 2;
}

void
tacho_go_table_find_levels (TachoGoTable *self, guint64 elf_addr, GArray *levels)
{
  guint first = levels->len;
  Function function;
  guint64 offset;

  if (!find_function (self, elf_addr, &function))
    return;
  offset = elf_addr - function.start_elf_addr;
  for (gint32 inner = G_MAXINT32; levels->len < TACHO_MAX_INLINE_DEPTH;)
    {
      gint32 index = find_value (self, function.inline_table, offset);
      TachoNameLevel level = find_line (self, &function, offset);

      if (index < 0)
        {
          g_array_append_val (levels, level);
          return;
        }

      level.function = read_inlined_call (self, &function, index, &offset);
      if (index >= inner || level.function == NULL)
        break;
      g_array_append_val (levels, level);
      inner = index;
    }

  /* Without the tree, the line would be that of some other function. */
  g_array_set_size (levels, first);
  g_array_append_vals (levels, &(TachoNameLevel){ .function = function.name }, 1);
}
