/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "capture/encoder.h"

#include "base/put.h"
#include "capture/format.h"

/* No one definition is much over TACHO_MAX_NAME_LENGTH, so a chunk stays well under its limit. */
#define EMIT_SIZE (2 * 1024 * 1024)

typedef struct
{
  GArray *ids; /* by the dictionary's id; 0 until it is defined */
  guint32 next_id;
  guint32 first_pending;
} Table;

struct TachoEncoder
{
  TachoDict *dict;
  TachoEmitFunc emit;
  gpointer data;
  Table tables[TACHO_N_TABLES];
  GString *columns[TACHO_DEFS_N_COLUMNS];
  TachoId highest[TACHO_DEFS_N_COLUMNS];
  guint64 last_elf_addr;
  gsize pending_size; /* an upper bound */
  gsize n_renamed;
  GArray *stored_names; /* by the epoch's location id: the symbol and reason that it has */
  GArray *path;
};

TachoEncoder *
tacho_encoder_new (TachoDict *dict, TachoEmitFunc emit, gpointer data)
{
  TachoEncoder *self = g_new0 (TachoEncoder, 1);

  self->dict = tacho_dict_ref (dict);
  self->emit = emit;
  self->data = data;
  for (guint i = 0; i < TACHO_N_TABLES; i++)
    self->tables[i] = (Table){ g_array_new (FALSE, TRUE, sizeof (TachoId)), 1, 1 };
  for (guint i = 0; i < TACHO_DEFS_N_COLUMNS; i++)
    self->columns[i] = g_string_new (NULL);
  self->stored_names = g_array_new (FALSE, TRUE, sizeof (guint64));
  g_array_set_size (self->stored_names, 1);
  self->path = g_array_new (FALSE, FALSE, sizeof (TachoId));
  tacho_dict_get_renamed (dict, &self->n_renamed);
  return self;
}

void
tacho_encoder_free (TachoEncoder *self)
{
  for (guint i = 0; i < TACHO_N_TABLES; i++)
    g_array_unref (self->tables[i].ids);
  for (guint i = 0; i < TACHO_DEFS_N_COLUMNS; i++)
    g_string_free (self->columns[i], TRUE);
  g_array_unref (self->stored_names);
  g_array_unref (self->path);
  tacho_dict_unref (self->dict);
  g_free (self);
}

static void
emit_pending (TachoEncoder *self)
{
  if (self->pending_size == 0)
    return;
  for (guint i = 0; i < TACHO_N_TABLES; i++)
    {
      Table *table = &self->tables[i];

      tacho_put_varint (self->columns[TACHO_DEFS_COUNTS], table->first_pending);
      tacho_put_varint (self->columns[TACHO_DEFS_COUNTS], table->next_id - table->first_pending);
      table->first_pending = table->next_id;
    }
  self->emit (self->columns, self->data);
  memset (self->highest, 0, sizeof self->highest);
  self->last_elf_addr = 0;
  self->pending_size = 0;
}

static void
count_pending (TachoEncoder *self, gsize size)
{
  self->pending_size += size;
  if (self->pending_size >= EMIT_SIZE)
    emit_pending (self);
}

static inline TachoId
known_id (const TachoEncoder *self, TachoTable table, TachoId id)
{
  const GArray *ids = self->tables[table].ids;

  return id < ids->len ? g_array_index (ids, TachoId, id) : 0;
}

/* Call this once the entry is in its columns. */
static TachoId
defined (TachoEncoder *self, TachoTable which, TachoId id, gsize size)
{
  Table *table = &self->tables[which];
  TachoId stored_id = table->next_id++;

  if (id >= table->ids->len)
    g_array_set_size (table->ids, tacho_dict_count (self->dict, which));
  g_array_index (table->ids, TachoId, id) = stored_id;
  count_pending (self, size);
  return stored_id;
}

static void
put (TachoEncoder *self, guint column, guint64 value)
{
  tacho_put_varint (self->columns[column], value);
}

/* Most references are to the entry that was just defined, which this makes a run of zeroes. */
static void
put_reference (TachoEncoder *self, guint column, TachoId id)
{
  put (self, column, id == self->highest[column] + 1 ? 0 : (guint64) id + 1);
  self->highest[column] = MAX (self->highest[column], id);
}

TachoId
tacho_encoder_string (TachoEncoder *self, TachoId id)
{
  TachoId stored_id = known_id (self, TACHO_TABLE_STRINGS, id);
  const char *text;

  if (stored_id != 0 || id == 0)
    return stored_id;
  text = tacho_dict_string (self->dict, id);
  tacho_put_string (self->columns[TACHO_DEFS_STRINGS], text);
  return defined (self, TACHO_TABLE_STRINGS, id, strlen (text) + 1);
}

TachoId
tacho_encoder_file (TachoEncoder *self, TachoId id)
{
  TachoId stored_id = known_id (self, TACHO_TABLE_FILES, id);
  TachoFile file;

  if (stored_id != 0 || id == 0)
    return stored_id;
  file = *tacho_dict_file (self->dict, id);
  file.path = tacho_encoder_string (self, file.path);
  file.build_id = tacho_encoder_string (self, file.build_id);
  put (self, TACHO_DEFS_FILES, file.path);
  put (self, TACHO_DEFS_FILES, file.build_id);
  put (self, TACHO_DEFS_FILES, file.flags);
  return defined (self, TACHO_TABLE_FILES, id, sizeof file);
}

/* The recursion is no deeper than TACHO_MAX_INLINE_DEPTH. */
static TachoId
encode_symbol (TachoEncoder *self, TachoId id)
{
  TachoId stored_id = known_id (self, TACHO_TABLE_SYMBOLS, id);
  TachoSymbol symbol;

  if (stored_id != 0 || id == 0)
    return stored_id;
  symbol = *tacho_dict_symbol (self->dict, id);
  symbol.inlined_into = encode_symbol (self, symbol.inlined_into);
  symbol.callee =
      tacho_dict_hides (self->dict, TACHO_HIDE_CALLEES) ? 0 : encode_symbol (self, symbol.callee);
  symbol.function = tacho_encoder_string (self, symbol.function);
  symbol.source = tacho_encoder_string (self, symbol.source);
  symbol.stamp = tacho_encoder_string (self, symbol.stamp);
  symbol.signature = tacho_encoder_string (self, symbol.signature);
  symbol.declared = tacho_encoder_string (self, symbol.declared);
  put (self, TACHO_DEFS_SYMBOL_DETAILS, symbol.signature);
  put (self, TACHO_DEFS_SYMBOL_DETAILS, symbol.declared);
  put (self, TACHO_DEFS_SYMBOL_DETAILS, symbol.callee);
  put (self, TACHO_DEFS_SYMBOL_STAMPS, symbol.stamp);
  put_reference (self, TACHO_DEFS_SYMBOL_FUNCTIONS, symbol.function);
  put (self, TACHO_DEFS_SYMBOL_PLACES, symbol.source);
  put (self, TACHO_DEFS_SYMBOL_PLACES, symbol.line);
  put (self, TACHO_DEFS_SYMBOL_PLACES,
       symbol.inlined_into != 0 ? self->tables[TACHO_TABLE_SYMBOLS].next_id - symbol.inlined_into
                                : 0);
  return defined (self, TACHO_TABLE_SYMBOLS, id, sizeof symbol);
}

static guint64
name_of (const TachoLocation *location)
{
  return (guint64) location->unknown << 32 | location->symbol;
}

static TachoId
encode_location (TachoEncoder *self, TachoId id)
{
  TachoId stored_id = known_id (self, TACHO_TABLE_LOCATIONS, id);
  TachoLocation location;
  guint64 name;

  if (stored_id != 0 || id == 0)
    return stored_id;
  location = *tacho_dict_location (self->dict, id);
  name = name_of (&location);
  location.file = tacho_encoder_file (self, location.file);
  location.symbol = encode_symbol (self, location.symbol);
  put (self, TACHO_DEFS_LOCATION_KINDS, location.file);
  put (self, TACHO_DEFS_LOCATION_KINDS, location.code);
  put (self, TACHO_DEFS_LOCATION_KINDS, location.unknown);
  tacho_put_zigzag (self->columns[TACHO_DEFS_LOCATION_ADDRS],
                    (gint64) (location.elf_addr - self->last_elf_addr));
  put_reference (self, TACHO_DEFS_LOCATION_SYMBOLS, location.symbol);
  self->last_elf_addr = location.elf_addr;
  g_array_append_val (self->stored_names, name);
  return defined (self, TACHO_TABLE_LOCATIONS, id, sizeof location);
}

TachoId
tacho_encoder_stack (TachoEncoder *self, TachoId id)
{
  TachoId stored_id;

  for (; (stored_id = known_id (self, TACHO_TABLE_STACKS, id)) == 0 && id != 0;
       id = tacho_dict_stack (self->dict, id)->caller)
    g_array_append_val (self->path, id);
  if (self->path->len == 0)
    return stored_id;

  for (guint i = self->path->len; i-- > 0;)
    {
      TachoId step = g_array_index (self->path, TachoId, i);
      TachoId location = encode_location (self, tacho_dict_stack (self->dict, step)->location);

      put (self, TACHO_DEFS_STACK_CALLERS, self->tables[TACHO_TABLE_STACKS].next_id - stored_id);
      put_reference (self, TACHO_DEFS_STACK_LOCATIONS, location);
      stored_id = defined (self, TACHO_TABLE_STACKS, step, sizeof (TachoStack));
    }
  g_array_set_size (self->path, 0);
  return stored_id;
}

/* Takes a task whose ids are the epoch's. */
static void
put_task_details (TachoEncoder *self, const TachoTask *task)
{
  put (self, TACHO_DEFS_TASK_DETAILS, task->command);
  put (self, TACHO_DEFS_TASK_DETAILS, task->user);
  put (self, TACHO_DEFS_TASK_DETAILS, task->uid);
  put (self, TACHO_DEFS_TASK_DETAILS, task->parent);
  put (self, TACHO_DEFS_TASK_DETAILS, task->container_name);
  put (self, TACHO_DEFS_TASK_DETAILS, task->pod_name);
}

/* The recursion is no deeper than TACHO_MAX_ANCESTORS. */
TachoId
tacho_encoder_task (TachoEncoder *self, TachoId id)
{
  TachoId stored_id = known_id (self, TACHO_TABLE_TASKS, id);
  TachoId strings[4];
  TachoTask task;

  if (stored_id != 0 || id == 0)
    return stored_id;
  task = *tacho_dict_task (self->dict, id);
  task.parent = tacho_dict_hides (self->dict, TACHO_HIDE_PARENTS)
                    ? 0
                    : tacho_encoder_task (self, task.parent);
  task.command = tacho_dict_hides (self->dict, TACHO_HIDE_COMMANDS)
                     ? 0
                     : tacho_encoder_string (self, task.command);
  task.user = tacho_encoder_string (self, task.user);
  task.container_name = tacho_encoder_string (self, task.container_name);
  task.pod_name = tacho_encoder_string (self, task.pod_name);
  strings[0] = tacho_encoder_string (self, task.comm);
  strings[1] = tacho_encoder_string (self, task.process);
  strings[2] = tacho_encoder_string (self, task.cgroup);
  strings[3] = tacho_encoder_string (self, task.host);
  tacho_put_zigzag (self->columns[TACHO_DEFS_TASKS], task.pid);
  tacho_put_zigzag (self->columns[TACHO_DEFS_TASKS], (gint64) task.tid - task.pid);
  put (self, TACHO_DEFS_TASKS, task.owner);
  for (gsize i = 0; i < G_N_ELEMENTS (strings); i++)
    put (self, TACHO_DEFS_TASKS, strings[i]);
  put_task_details (self, &task);
  return defined (self, TACHO_TABLE_TASKS, id, sizeof task);
}

static void
encode_rename (TachoEncoder *self, TachoId id)
{
  TachoId stored_id = known_id (self, TACHO_TABLE_LOCATIONS, id);
  const TachoLocation *location = tacho_dict_location (self->dict, id);
  guint64 *stored_name = &g_array_index (self->stored_names, guint64, stored_id);
  TachoId symbol;

  if (stored_id == 0 || *stored_name == name_of (location))
    return;
  *stored_name = name_of (location);
  symbol = encode_symbol (self, location->symbol);
  put (self, TACHO_DEFS_RENAMES, stored_id);
  put (self, TACHO_DEFS_RENAMES, symbol);
  put (self, TACHO_DEFS_RENAMES, location->unknown);
  count_pending (self, 3 * sizeof (TachoId));
}

void
tacho_encoder_flush (TachoEncoder *self)
{
  gsize count;
  const TachoId *renamed = tacho_dict_get_renamed (self->dict, &count);

  for (; self->n_renamed < count; self->n_renamed++)
    encode_rename (self, renamed[self->n_renamed]);
  emit_pending (self);
}

gboolean
tacho_encoder_is_full (const TachoEncoder *self)
{
  for (guint i = 0; i < TACHO_N_TABLES; i++)
    if (self->tables[i].next_id > TACHO_MAX_TABLE_ENTRIES / 2)
      return TRUE;
  return FALSE;
}
