/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "capture/decoder.h"

#define LOST_NAME "[damaged]"

/* In every table, a zeroed entry is one whose definition was lost. */

typedef struct
{
  TachoId id;
  guint32 depth;
} Symbol;

typedef struct
{
  guint64 elf_addr;
  TachoId file;
  TachoId symbol;
  TachoId id; /* 0 until it is in the dictionary */
  guint8 code;
  guint8 unknown;
  guint8 defined;
} Location;

typedef struct
{
  TachoId caller; /* both in the epoch's numbering */
  TachoId location;
  TachoId id; /* 0 until it is in the dictionary */
  guint32 depth : 31;
  guint32 rootless : 1;
} Stack;

struct TachoDecoder
{
  TachoDict *dict;
  GArray *tables[TACHO_N_TABLES];
  GArray *path;
  gboolean omits_addresses;

  /* Of the chunk being read. */
  TachoCursor *columns;
  guint64 highest[TACHO_DEFS_N_COLUMNS];
  guint64 last_elf_addr;
};

#define ENTRY(table, Type, id) (&g_array_index (self->tables[TACHO_TABLE_##table], Type, (id)))

TachoDecoder *
tacho_decoder_new (TachoDict *dict, gboolean omits_addresses)
{
  static const guint entry_sizes[TACHO_N_TABLES] = {
    sizeof (TachoId),  sizeof (TachoId), sizeof (Symbol),
    sizeof (Location), sizeof (Stack),   sizeof (TachoId),
  };
  TachoDecoder *self = g_new0 (TachoDecoder, 1);

  self->dict = dict;
  self->omits_addresses = omits_addresses;
  for (guint i = 0; i < TACHO_N_TABLES; i++)
    self->tables[i] = g_array_set_size (g_array_new (FALSE, TRUE, entry_sizes[i]), 1);
  self->path = g_array_new (FALSE, FALSE, sizeof (TachoId));
  return self;
}

void
tacho_decoder_free (TachoDecoder *self)
{
  for (guint i = 0; i < TACHO_N_TABLES; i++)
    g_array_unref (self->tables[i]);
  g_array_unref (self->path);
  g_free (self);
}

static TachoId
simple_id (const TachoDecoder *self, TachoTable table, guint64 id)
{
  return id < self->tables[table]->len ? g_array_index (self->tables[table], TachoId, id) : 0;
}

TachoId
tacho_decoder_string (TachoDecoder *self, guint64 id)
{
  TachoId found = simple_id (self, TACHO_TABLE_STRINGS, id);

  return found != 0 || id == 0 ? found : tacho_dict_add_string (self->dict, LOST_NAME);
}

TachoId
tacho_decoder_file (TachoDecoder *self, guint64 id)
{
  return simple_id (self, TACHO_TABLE_FILES, id);
}

TachoId
tacho_decoder_task (TachoDecoder *self, guint64 id)
{
  TachoId found = simple_id (self, TACHO_TABLE_TASKS, id);
  TachoId name;

  if (found != 0 || id == 0)
    return found;
  name = tacho_dict_add_string (self->dict, LOST_NAME);
  return tacho_dict_add_task (self->dict, &(TachoTask){ -1, -1, TACHO_NO_UID, name, name, 0, 0 });
}

static Symbol
find_symbol (TachoDecoder *self, guint64 id)
{
  return *ENTRY (SYMBOLS, Symbol, id < self->tables[TACHO_TABLE_SYMBOLS]->len ? id : 0);
}

static guint64
get (TachoDecoder *self, guint column)
{
  return tacho_cursor_varint (&self->columns[column]);
}

static TachoId
get_string (TachoDecoder *self, guint column)
{
  return tacho_decoder_string (self, get (self, column));
}

static guint64
get_reference (TachoDecoder *self, guint column)
{
  guint64 code = get (self, column);
  guint64 id = code == 0 ? self->highest[column] + 1 : code - 1;

  self->highest[column] = MAX (self->highest[column], id);
  return id;
}

static gboolean
read_string (TachoDecoder *self, TachoId id)
{
  TachoCursor *column = &self->columns[TACHO_DEFS_STRINGS];

  *ENTRY (STRINGS, TachoId, id) = tacho_dict_add_string (self->dict, tacho_cursor_string (column));
  return !column->failed;
}

static gboolean
read_file (TachoDecoder *self, TachoId id)
{
  TachoFile file;

  file.path = get_string (self, TACHO_DEFS_FILES);
  file.build_id = get_string (self, TACHO_DEFS_FILES);
  file.flags = (guint32) get (self, TACHO_DEFS_FILES);
  *ENTRY (FILES, TachoId, id) = tacho_dict_add_file (self->dict, &file);
  return !self->columns[TACHO_DEFS_FILES].failed;
}

static gboolean
read_symbol (TachoDecoder *self, TachoId id)
{
  guint64 function = get_reference (self, TACHO_DEFS_SYMBOL_FUNCTIONS);
  TachoSymbol symbol = { .function = simple_id (self, TACHO_TABLE_STRINGS, function) };
  guint64 distance;
  Symbol outer;

  symbol.source = get_string (self, TACHO_DEFS_SYMBOL_PLACES);
  symbol.line = (guint32) get (self, TACHO_DEFS_SYMBOL_PLACES);
  distance = get (self, TACHO_DEFS_SYMBOL_PLACES);

  /* A capture may lack this column. */
  if (tacho_cursor_left (&self->columns[TACHO_DEFS_SYMBOL_STAMPS]) > 0)
    symbol.stamp = simple_id (self, TACHO_TABLE_STRINGS, get (self, TACHO_DEFS_SYMBOL_STAMPS));
  outer = find_symbol (self, distance != 0 ? id - distance : 0);
  if (distance >= id || outer.depth >= TACHO_MAX_INLINE_DEPTH)
    return FALSE;
  symbol.inlined_into = outer.id;
  if ((distance == 0 || outer.depth != 0) && (function == 0 || symbol.function != 0))
    *ENTRY (SYMBOLS, Symbol, id) =
        (Symbol){ tacho_dict_add_symbol (self->dict, &symbol), outer.depth + 1 };
  return !self->columns[TACHO_DEFS_SYMBOL_PLACES].failed;
}

static void
set_name (TachoDecoder *self, Location *location, guint64 symbol_id, guint64 unknown)
{
  Symbol symbol = find_symbol (self, symbol_id);

  location->symbol = symbol.id;
  location->unknown =
      symbol_id != 0 && symbol.depth == 0 ? TACHO_UNKNOWN_DAMAGED : MIN (unknown, TACHO_N_UNKNOWNS);
}

static gboolean
read_location (TachoDecoder *self, TachoId id)
{
  Location *location = ENTRY (LOCATIONS, Location, id);
  guint64 code;
  guint64 unknown;

  location->file = tacho_decoder_file (self, get (self, TACHO_DEFS_LOCATION_KINDS));
  code = get (self, TACHO_DEFS_LOCATION_KINDS);
  unknown = get (self, TACHO_DEFS_LOCATION_KINDS);
  self->last_elf_addr += (guint64) tacho_cursor_zigzag (&self->columns[TACHO_DEFS_LOCATION_ADDRS]);
  location->elf_addr = self->last_elf_addr;
  location->code = code <= TACHO_CODE_JIT ? (guint8) code : TACHO_CODE_NATIVE;
  location->defined = TRUE;
  set_name (self, location, get_reference (self, TACHO_DEFS_LOCATION_SYMBOLS), unknown);
  return !self->columns[TACHO_DEFS_LOCATION_KINDS].failed;
}

static gboolean
read_stack (TachoDecoder *self, TachoId id)
{
  guint64 distance = get (self, TACHO_DEFS_STACK_CALLERS);
  guint64 location = get_reference (self, TACHO_DEFS_STACK_LOCATIONS);
  const Stack *caller;
  gboolean caller_lost;

  if (distance == 0 || distance > id || location > TACHO_MAX_TABLE_ENTRIES)
    return FALSE;
  caller = ENTRY (STACKS, Stack, id - distance);
  caller_lost = distance != id && caller->depth == 0;
  *ENTRY (STACKS, Stack, id) = (Stack){
    .caller = caller_lost ? 0 : (TachoId) (id - distance),
    .location = (TachoId) location,
    .depth = caller->depth + 1,
    .rootless = caller_lost || caller->rootless,
  };
  return caller->depth < TACHO_MAX_STACK_DEPTH;
}

static gboolean
read_task (TachoDecoder *self, TachoId id)
{
  TachoCursor *column = &self->columns[TACHO_DEFS_TASKS];
  TachoTask task;

  task.pid = (gint32) tacho_cursor_zigzag (column);
  task.tid = (gint32) ((guint32) task.pid + (guint32) tacho_cursor_zigzag (column));
  task.owner = (guint32) tacho_cursor_varint (column);
  task.comm = get_string (self, TACHO_DEFS_TASKS);
  task.process = get_string (self, TACHO_DEFS_TASKS);
  task.cgroup = get_string (self, TACHO_DEFS_TASKS);
  task.host = get_string (self, TACHO_DEFS_TASKS);
  *ENTRY (TASKS, TachoId, id) = tacho_dict_add_task (self->dict, &task);
  return !column->failed;
}

static gboolean
read_table (TachoDecoder *self, TachoTable which, gsize payload_size)
{
  static gboolean (*const readers[TACHO_N_TABLES]) (TachoDecoder *, TachoId) = {
    read_string, read_file, read_symbol, read_location, read_stack, read_task,
  };
  guint64 first = get (self, TACHO_DEFS_COUNTS);
  guint64 count = get (self, TACHO_DEFS_COUNTS);

  if (first < self->tables[which]->len || count > payload_size ||
      first > TACHO_MAX_TABLE_ENTRIES - MIN (count, TACHO_MAX_TABLE_ENTRIES))
    return FALSE;
  if (count > 0)
    g_array_set_size (self->tables[which], (guint) (first + count));
  for (guint64 i = 0; i < count; i++)
    if (!readers[which](self, (TachoId) (first + i)))
      return FALSE;
  return TRUE;
}

static void
read_renames (TachoDecoder *self)
{
  while (tacho_cursor_left (&self->columns[TACHO_DEFS_RENAMES]) > 0)
    {
      guint64 id = get (self, TACHO_DEFS_RENAMES);
      guint64 symbol = get (self, TACHO_DEFS_RENAMES);
      guint64 unknown = get (self, TACHO_DEFS_RENAMES);

      /* If the better name is lost, the first one still holds. */
      if (id < self->tables[TACHO_TABLE_LOCATIONS]->len &&
          !self->columns[TACHO_DEFS_RENAMES].failed &&
          (symbol == 0 || find_symbol (self, symbol).depth != 0))
        set_name (self, ENTRY (LOCATIONS, Location, id), symbol, unknown);
    }
}

gboolean
tacho_decoder_add (TachoDecoder *self, TachoPayload *payload)
{
  guint lengths[TACHO_N_TABLES];
  gsize payload_size = 0;
  gboolean sound = TRUE;

  self->columns = payload->columns;
  self->last_elf_addr = 0;
  memset (self->highest, 0, sizeof self->highest);
  for (guint i = 0; i < TACHO_DEFS_N_COLUMNS; i++)
    payload_size += tacho_cursor_left (&self->columns[i]);

  for (guint i = 0; i < TACHO_N_TABLES; i++)
    {
      lengths[i] = self->tables[i]->len;
      sound = sound && read_table (self, i, MIN (payload_size, TACHO_MAX_TABLE_ENTRIES));
    }
  if (!sound || tacho_payload_failed (payload))
    {
      for (guint i = 0; i < TACHO_N_TABLES; i++)
        g_array_set_size (self->tables[i], lengths[i]);
      return FALSE;
    }
  read_renames (self);
  return TRUE;
}

static TachoId
intern_location (TachoDecoder *self, TachoId id)
{
  static const TachoLocation lost = { .variant = G_MAXUINT64, .unknown = TACHO_UNKNOWN_DAMAGED };
  Location *location;

  if (id == 0)
    return 0;
  if (id >= self->tables[TACHO_TABLE_LOCATIONS]->len || !ENTRY (LOCATIONS, Location, id)->defined)
    return tacho_dict_add_location (self->dict, &lost);

  /* Two captures may name one address differently, so the stored name is part of its identity. */
  location = ENTRY (LOCATIONS, Location, id);
  if (location->id == 0)
    location->id = tacho_dict_add_location (
        self->dict, &(TachoLocation){
                        .elf_addr = self->omits_addresses ? 0 : location->elf_addr,
                        .variant = (guint64) location->unknown << 32 | location->symbol,
                        .file = location->file,
                        .code = location->code,
                        .symbol = location->symbol,
                        .unknown = location->unknown,
                    });
  return location->id;
}

void
tacho_decoder_load_locations (TachoDecoder *self)
{
  for (TachoId id = 1; id < self->tables[TACHO_TABLE_LOCATIONS]->len; id++)
    intern_location (self, id);
}

TachoId
tacho_decoder_stack (TachoDecoder *self, guint64 id, TachoEnd *end)
{
  const Stack *leaf = ENTRY (STACKS, Stack, id < self->tables[TACHO_TABLE_STACKS]->len ? id : 0);
  TachoId step = (TachoId) id;
  TachoId interned;

  if (leaf->rootless || (id != 0 && leaf->depth == 0))
    *end = TACHO_END_DAMAGED;
  if (G_LIKELY (leaf->id != 0 || leaf->depth == 0))
    return leaf->id;

  for (; step != 0 && ENTRY (STACKS, Stack, step)->id == 0;
       step = ENTRY (STACKS, Stack, step)->caller)
    g_array_append_val (self->path, step);
  interned = ENTRY (STACKS, Stack, step)->id;
  for (guint i = self->path->len; i-- > 0;)
    {
      Stack *stack = ENTRY (STACKS, Stack, g_array_index (self->path, TachoId, i));

      interned = stack->id =
          tacho_dict_add_stack (self->dict, interned, intern_location (self, stack->location));
    }
  g_array_set_size (self->path, 0);
  return interned;
}

void
tacho_decoder_prefetch_stack (const TachoDecoder *self, guint64 id)
{
  if (id < self->tables[TACHO_TABLE_STACKS]->len)
    __builtin_prefetch (ENTRY (STACKS, Stack, id));
}
