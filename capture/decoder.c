/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "capture/decoder.h"

#include "base/map.h"
#include "capture/call-sites.h"

#define LOST_NAME "[damaged]"

/* Added to the depth of a stack whose outer frames were lost. */
#define ROOTLESS (1U << 31)

/* In every table, a zeroed entry is one whose definition was lost. */

typedef struct
{
  TachoId id;
  guint32 depth; /* of the longest way through the symbols that it refers to */
} Symbol;

typedef struct
{
  guint64 elf_addr;
  TachoId file;
  TachoId symbol;
  guint8 code;
  guint8 unknown;
  guint8 defined;
} Location;

struct TachoDecoder
{
  guint references;
  TachoDict *dict;
  GArray *tables[TACHO_N_TABLES];
  GArray *depths; /* by stack; 0 if it was lost */
  guint max_depth;
  gboolean has_lost_stacks;
  TachoId *stack_ids; /* in the dictionary; NULL until the first is needed; 0 for a late one */
  gboolean omits_addresses;
  TachoStackDetail detail;
  GArray *path;

  /* Of the chunk being read. */
  TachoCursor *columns;
  guint64 highest[TACHO_DEFS_N_COLUMNS];
  guint64 last_elf_addr;
};

#define ENTRY(table, Type, id) (&g_array_index (self->tables[TACHO_TABLE_##table], Type, (id)))

TachoDecoder *
tacho_decoder_new (TachoDict *dict, gboolean omits_addresses, TachoStackDetail detail)
{
  static const guint entry_sizes[TACHO_N_TABLES] = {
    sizeof (TachoId),  sizeof (TachoId),    sizeof (Symbol),
    sizeof (Location), sizeof (TachoStack), sizeof (TachoId),
  };
  TachoDecoder *self = g_new0 (TachoDecoder, 1);

  self->references = 1;
  self->dict = dict;
  self->path = g_array_new (FALSE, FALSE, sizeof (TachoId));
  self->omits_addresses = omits_addresses;
  self->detail = detail;
  for (guint i = 0; i < TACHO_N_TABLES; i++)
    self->tables[i] = g_array_set_size (g_array_new (FALSE, TRUE, entry_sizes[i]), 1);
  self->depths = g_array_set_size (g_array_new (FALSE, TRUE, sizeof (guint32)), 1);
  return self;
}

gboolean
tacho_decoder_reset (TachoDecoder *self)
{
  if (self->references > 1)
    return FALSE;
  for (guint i = 0; i < TACHO_N_TABLES; i++)
    g_array_set_size (self->tables[i], 1);
  g_array_set_size (self->depths, 1);
  g_clear_pointer (&self->stack_ids, g_free);
  self->max_depth = 0;
  self->has_lost_stacks = FALSE;
  return TRUE;
}

TachoDecoder *
tacho_decoder_ref (TachoDecoder *self)
{
  self->references++;
  return self;
}

void
tacho_decoder_unref (TachoDecoder *self)
{
  if (--self->references > 0)
    return;
  g_array_unref (self->path);
  for (guint i = 0; i < TACHO_N_TABLES; i++)
    g_array_unref (self->tables[i]);
  g_array_unref (self->depths);
  g_free (self->stack_ids);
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
  return tacho_dict_add_task (self->dict,
                              &(TachoTask){ -1, -1, TACHO_NO_UID, .comm = name, .process = name });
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
resolve_reference (guint64 code, guint64 *highest)
{
  guint64 id = code == 0 ? *highest + 1 : code - 1;

  *highest = MAX (*highest, id);
  return id;
}

static guint64
get_reference (TachoDecoder *self, guint column)
{
  return resolve_reference (get (self, column), &self->highest[column]);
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
  Symbol outer, callee = { 0 };

  symbol.source = get_string (self, TACHO_DEFS_SYMBOL_PLACES);
  symbol.line = (guint32) get (self, TACHO_DEFS_SYMBOL_PLACES);
  distance = get (self, TACHO_DEFS_SYMBOL_PLACES);

  /* A capture may lack these columns. */
  if (tacho_cursor_left (&self->columns[TACHO_DEFS_SYMBOL_STAMPS]) > 0)
    symbol.stamp = simple_id (self, TACHO_TABLE_STRINGS, get (self, TACHO_DEFS_SYMBOL_STAMPS));
  if (tacho_cursor_left (&self->columns[TACHO_DEFS_SYMBOL_DETAILS]) > 0)
    {
      symbol.signature =
          simple_id (self, TACHO_TABLE_STRINGS, get (self, TACHO_DEFS_SYMBOL_DETAILS));
      symbol.declared =
          simple_id (self, TACHO_TABLE_STRINGS, get (self, TACHO_DEFS_SYMBOL_DETAILS));
      callee = find_symbol (self, get (self, TACHO_DEFS_SYMBOL_DETAILS));
      symbol.callee = callee.id;
    }
  outer = find_symbol (self, distance != 0 ? id - distance : 0);
  if (distance >= id || MAX (outer.depth, callee.depth) >= TACHO_MAX_INLINE_DEPTH)
    return FALSE;
  symbol.inlined_into = outer.id;
  if ((distance == 0 || outer.depth != 0) && (function == 0 || symbol.function != 0))
    *ENTRY (SYMBOLS, Symbol, id) = (Symbol){ tacho_dict_add_symbol (self->dict, &symbol),
                                             MAX (outer.depth, callee.depth) + 1 };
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
  location->code = code < TACHO_N_CODES ? (guint8) code : TACHO_CODE_NATIVE;
  location->defined = TRUE;
  set_name (self, location, get_reference (self, TACHO_DEFS_LOCATION_SYMBOLS), unknown);
  return !self->columns[TACHO_DEFS_LOCATION_KINDS].failed;
}

/* Stacks are nearly all of a capture's definitions. Their depths get a loop of their own, which is
 * short enough for the processor to fetch many callers at once. */
static gboolean
read_stacks (TachoDecoder *self, TachoId first, TachoId end)
{
  TachoStack *stacks = ENTRY (STACKS, TachoStack, 0);
  guint32 *depths = &g_array_index (g_array_set_size (self->depths, end), guint32, 0);
  /* As copies, these can stay in registers. */
  TachoCursor callers = self->columns[TACHO_DEFS_STACK_CALLERS];
  TachoCursor locations = self->columns[TACHO_DEFS_STACK_LOCATIONS];
  guint64 highest = self->highest[TACHO_DEFS_STACK_LOCATIONS];
  guint max_depth = self->max_depth;

  for (TachoId id = first; id < end; id++)
    {
      guint64 distance = tacho_cursor_varint (&callers);
      guint64 location = resolve_reference (tacho_cursor_varint (&locations), &highest);

      if (distance == 0 || distance > id || location > TACHO_MAX_TABLE_ENTRIES)
        return FALSE;
      stacks[id] = (TachoStack){ (TachoId) (id - distance), (TachoId) location };
    }
  for (TachoId id = first; id < end; id++)
    {
      guint32 depth = depths[stacks[id].caller];

      if ((depth & ~ROOTLESS) >= TACHO_MAX_STACK_DEPTH)
        return FALSE;
      depths[id] = (depth == 0 && stacks[id].caller != 0 ? ROOTLESS : depth) + 1;
      max_depth = MAX (max_depth, depths[id] & ~ROOTLESS);
    }
  self->columns[TACHO_DEFS_STACK_CALLERS] = callers;
  self->columns[TACHO_DEFS_STACK_LOCATIONS] = locations;
  self->max_depth = max_depth;
  return TRUE;
}

static guint
count_ancestors (const TachoDict *dict, const TachoTask *task)
{
  guint count = 0;

  for (; task->parent != 0; task = tacho_dict_task (dict, task->parent))
    count++;
  return count;
}

/* A capture may lack this column. A parent whose definition was lost is left out. */
static gboolean
read_task_details (TachoDecoder *self, TachoTask *task)
{
  if (tacho_cursor_left (&self->columns[TACHO_DEFS_TASK_DETAILS]) == 0)
    return TRUE;
  task->command = get_string (self, TACHO_DEFS_TASK_DETAILS);
  task->user = get_string (self, TACHO_DEFS_TASK_DETAILS);
  task->uid = (guint32) get (self, TACHO_DEFS_TASK_DETAILS);
  task->parent = simple_id (self, TACHO_TABLE_TASKS, get (self, TACHO_DEFS_TASK_DETAILS));
  task->container_name = get_string (self, TACHO_DEFS_TASK_DETAILS);
  task->pod_name = get_string (self, TACHO_DEFS_TASK_DETAILS);
  return count_ancestors (self->dict, task) <= TACHO_MAX_ANCESTORS;
}

static gboolean
read_task (TachoDecoder *self, TachoId id)
{
  TachoCursor *column = &self->columns[TACHO_DEFS_TASKS];
  TachoTask task = { 0 };

  task.pid = (gint32) tacho_cursor_zigzag (column);
  task.tid = (gint32) ((guint32) task.pid + (guint32) tacho_cursor_zigzag (column));
  task.owner = (guint32) tacho_cursor_varint (column);
  task.comm = get_string (self, TACHO_DEFS_TASKS);
  task.process = get_string (self, TACHO_DEFS_TASKS);
  task.cgroup = get_string (self, TACHO_DEFS_TASKS);
  task.host = get_string (self, TACHO_DEFS_TASKS);
  if (!read_task_details (self, &task))
    return FALSE;
  *ENTRY (TASKS, TachoId, id) = tacho_dict_add_task (self->dict, &task);
  return !column->failed;
}

static gboolean
read_table (TachoDecoder *self, TachoTable which, gsize payload_size)
{
  static gboolean (*const readers[TACHO_N_TABLES]) (TachoDecoder *, TachoId) = {
    read_string, read_file, read_symbol, read_location, NULL, read_task,
  };
  guint64 first = get (self, TACHO_DEFS_COUNTS);
  guint64 count = get (self, TACHO_DEFS_COUNTS);

  if (first < self->tables[which]->len || count > payload_size ||
      first > TACHO_MAX_TABLE_ENTRIES - MIN (count, TACHO_MAX_TABLE_ENTRIES))
    return FALSE;
  if (count == 0 || (which == TACHO_TABLE_STACKS && self->detail == TACHO_STACKS_NONE))
    return TRUE;
  self->has_lost_stacks |= which == TACHO_TABLE_STACKS && first > self->tables[which]->len;
  g_array_set_size (self->tables[which], (guint) (first + count));
  if (which == TACHO_TABLE_STACKS)
    return read_stacks (self, (TachoId) first, (TachoId) (first + count));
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
      g_array_set_size (self->depths, lengths[TACHO_TABLE_STACKS]);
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
  return tacho_dict_add_location (
      self->dict, &(TachoLocation){
                      .elf_addr = self->omits_addresses ? 0 : location->elf_addr,
                      .variant = (guint64) location->unknown << 32 | location->symbol,
                      .file = location->file,
                      .code = location->code,
                      .symbol = location->symbol,
                      .unknown = location->unknown,
                  });
}

void
tacho_decoder_load_locations (TachoDecoder *self)
{
  for (TachoId id = 1; id < self->tables[TACHO_TABLE_LOCATIONS]->len; id++)
    intern_location (self, id);
}

static void
intern_stacks (TachoDecoder *self)
{
  guint n_locations = self->tables[TACHO_TABLE_LOCATIONS]->len;
  g_autofree TachoId *locations = g_new0 (TachoId, n_locations + 1);
  TachoStack *stacks = ENTRY (STACKS, TachoStack, 0);

  for (TachoId id = 1; id < self->depths->len; id++)
    {
      TachoId location = MIN (stacks[id].location, n_locations);

      if (locations[location] == 0)
        locations[location] = intern_location (self, location);
      stacks[id].location = locations[location];
    }
  self->stack_ids = self->detail == TACHO_STACKS_LATE ? g_new0 (TachoId, self->depths->len)
                                                      : g_new (TachoId, self->depths->len);
  if (tacho_dict_has_callees (self->dict))
    tacho_complete_calls (self->dict, stacks, self->depths->len, self->max_depth);
  if (self->detail == TACHO_STACKS_LATE)
    return;
  tacho_dict_add_stacks (self->dict, stacks, self->depths->len, self->stack_ids);
  g_array_unref (self->tables[TACHO_TABLE_STACKS]);
  self->tables[TACHO_TABLE_STACKS] = g_array_new (FALSE, TRUE, sizeof (TachoStack));
}

static TachoId
add_file_frame (TachoDict *dict, TachoId stack, TachoId file)
{
  TachoId location;

  if (tacho_dict_file (dict, file)->build_id == 0)
    return stack;
  location = tacho_dict_add_location (dict, &(TachoLocation){ .file = file });
  for (TachoId id = stack; id != 0; id = tacho_dict_stack (dict, id)->caller)
    if (tacho_dict_stack (dict, id)->location == location)
      return stack;
  return tacho_dict_add_stack (dict, stack, location);
}

static void
intern_files_of_stacks (TachoDecoder *self)
{
  const TachoStack *stacks = ENTRY (STACKS, TachoStack, 0);
  g_auto (TachoMap) known = { 0 };

  self->stack_ids = g_new0 (TachoId, self->depths->len);
  for (TachoId id = 1; id < self->depths->len; id++)
    {
      TachoId location = stacks[id].location, caller = self->stack_ids[stacks[id].caller];
      TachoId file = location < self->tables[TACHO_TABLE_LOCATIONS]->len
                         ? ENTRY (LOCATIONS, Location, location)->file
                         : 0;
      guint32 number = tacho_map_get (&known, tacho_map_key (caller, file));

      if (number == 0)
        {
          number = add_file_frame (self->dict, caller, file) + 1;
          tacho_map_set (&known, tacho_map_key (caller, file), number);
        }
      self->stack_ids[id] = number - 1;
    }
}

TachoId
tacho_decoder_known_stack (TachoDecoder *self, guint64 id, TachoEnd *end)
{
  if (id == 0 || self->detail == TACHO_STACKS_NONE)
    return 0;
  if (id >= self->depths->len)
    {
      *end = TACHO_END_DAMAGED;
      return 0;
    }
  if (self->stack_ids == NULL)
    (self->detail == TACHO_STACKS_FILES ? intern_files_of_stacks : intern_stacks) (self);
  if (self->has_lost_stacks && (g_array_index (self->depths, guint32, id) == 0 ||
                                (g_array_index (self->depths, guint32, id) & ROOTLESS)))
    *end = TACHO_END_DAMAGED;
  return self->stack_ids[id];
}

TachoId
tacho_decoder_stack (TachoDecoder *self, guint64 id, TachoEnd *end)
{
  TachoId found = tacho_decoder_known_stack (self, id, end);
  const TachoStack *stacks = ENTRY (STACKS, TachoStack, 0);
  TachoId *path, next = (TachoId) id;
  guint depth = 0;

  if (found != 0 || self->detail != TACHO_STACKS_LATE || id == 0 || id >= self->depths->len)
    return found;
  if (self->path->len <= self->max_depth)
    g_array_set_size (self->path, self->max_depth + 1);
  path = &g_array_index (self->path, TachoId, 0);
  for (; next != 0 && self->stack_ids[next] == 0 && depth < self->path->len;
       next = stacks[next].caller)
    path[depth++] = next;
  for (found = self->stack_ids[next]; depth-- > 0;)
    self->stack_ids[path[depth]] = found =
        tacho_dict_add_call (self->dict, found, stacks[path[depth]].location);
  return found;
}

void
tacho_decoder_prefetch_stack (const TachoDecoder *self, guint64 id)
{
  if (self->stack_ids != NULL && id < self->depths->len)
    __builtin_prefetch (&self->stack_ids[id]);
}
