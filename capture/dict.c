/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "capture/dict.h"

#include "base/map.h"

#include <string.h>

#define FIRST_CAPACITY 64
#define RUNS_AT_ONCE 48
#define NO_ID_YET G_MAXUINT32

typedef struct
{
  const char *text;
  gsize length;
} String;

/* The hash sits beside the id, so that a probe rarely has to touch the entry itself. */
typedef struct
{
  guint32 hash;
  TachoId id;
} Slot;

typedef struct
{
  guint8 *entries;
  gsize entry_size;
  guint32 count;
  guint32 capacity;
  Slot *slots;
  guint32 mask;
  guint32 n_hashed;
} Table;

struct TachoDict
{
  gatomicrefcount references;
  Table tables[TACHO_N_TABLES];
  GStringChunk *text;
  gsize text_size;
  GArray *renamed;
  gboolean has_callees;
  TachoHidden hidden;
};

static inline guint32
hash_bytes (const void *data, gsize size)
{
  guint64 hash = size;
  guint64 word;
  gsize i = 0;

  for (; i + sizeof word <= size; i += sizeof word)
    {
      memcpy (&word, (const char *) data + i, sizeof word);
      hash = tacho_hash (hash ^ word);
    }
  if (i < size)
    {
      word = 0;
      memcpy (&word, (const char *) data + i, size - i);
      hash = tacho_hash (hash ^ word);
    }
  return (guint32) hash;
}

static void
table_init (Table *table, gsize entry_size)
{
  table->entry_size = entry_size;
  table->capacity = FIRST_CAPACITY;
  table->entries = g_malloc0_n (table->capacity, entry_size);
  table->count = 1;
  table->slots = g_new0 (Slot, FIRST_CAPACITY);
  table->mask = FIRST_CAPACITY - 1;
}

static inline void *
table_entry (const Table *table, TachoId id)
{
  return table->entries + (gsize) id * table->entry_size;
}

static void
table_grow_slots (Table *table)
{
  guint32 mask = table->mask * 2 + 1;
  Slot *slots = g_new0 (Slot, (gsize) mask + 1);

  for (gsize old = 0; old <= table->mask; old++)
    {
      guint32 i = table->slots[old].hash & mask;

      if (table->slots[old].id == 0)
        continue;
      while (slots[i].id != 0)
        i = (i + 1) & mask;
      slots[i] = table->slots[old];
    }
  g_free (table->slots);
  table->slots = slots;
  table->mask = mask;
}

/* @entry is copied first, since it may point into the table that is about to move. */
static TachoId
table_append (Table *table, const void *entry)
{
  TachoId id = table->count++;

  memcpy (table_entry (table, id), entry, table->entry_size);
  if (table->count == table->capacity)
    {
      table->capacity += table->capacity / 2;
      table->entries = g_realloc_n (table->entries, table->capacity, table->entry_size);
    }
  return id;
}

static TachoId
table_insert (Table *table, Slot *slot, guint32 hash, const void *entry)
{
  TachoId id = table_append (table, entry);

  *slot = (Slot){ hash, id };
  if (++table->n_hashed >= table->mask - table->mask / 4)
    table_grow_slots (table);
  return id;
}

/* The first @key_size bytes of @entry are its identity, and hold no padding. */
static inline __attribute__ ((always_inline)) TachoId
table_add (Table *table, const void *entry, gsize key_size)
{
  guint32 hash = hash_bytes (entry, key_size);
  guint32 i = hash & table->mask;

  for (; table->slots[i].id != 0; i = (i + 1) & table->mask)
    if (table->slots[i].hash == hash &&
        memcmp (table_entry (table, table->slots[i].id), entry, key_size) == 0)
      return table->slots[i].id;
  if (memcmp (table->entries, entry, table->entry_size) == 0)
    return 0;
  return table_insert (table, &table->slots[i], hash, entry);
}

TachoDict *
tacho_dict_new (void)
{
  static const gsize entry_sizes[TACHO_N_TABLES] = {
    sizeof (String),        sizeof (TachoFile),  sizeof (TachoSymbol),
    sizeof (TachoLocation), sizeof (TachoStack), sizeof (TachoTask),
  };
  TachoDict *self = g_new0 (TachoDict, 1);

  g_atomic_ref_count_init (&self->references);
  for (guint i = 0; i < TACHO_N_TABLES; i++)
    table_init (&self->tables[i], entry_sizes[i]);
  *(String *) table_entry (&self->tables[TACHO_TABLE_STRINGS], 0) = (String){ "", 0 };
  self->text = g_string_chunk_new (64 * 1024);
  self->renamed = g_array_new (FALSE, FALSE, sizeof (TachoId));
  return self;
}

TachoDict *
tacho_dict_ref (TachoDict *self)
{
  g_atomic_ref_count_inc (&self->references);
  return self;
}

void
tacho_dict_unref (TachoDict *self)
{
  if (!g_atomic_ref_count_dec (&self->references))
    return;
  for (guint i = 0; i < TACHO_N_TABLES; i++)
    {
      g_free (self->tables[i].entries);
      g_free (self->tables[i].slots);
    }
  g_string_chunk_free (self->text);
  g_array_unref (self->renamed);
  g_free (self);
}

TachoId
tacho_dict_add_string (TachoDict *self, const char *text)
{
  Table *table = &self->tables[TACHO_TABLE_STRINGS];
  gsize length = text != NULL ? strnlen (text, TACHO_MAX_NAME_LENGTH) : 0;
  guint32 hash;
  guint32 i;

  if (length == 0)
    return 0;
  hash = hash_bytes (text, length);
  for (i = hash & table->mask; table->slots[i].id != 0; i = (i + 1) & table->mask)
    {
      const String *known = table_entry (table, table->slots[i].id);

      if (table->slots[i].hash == hash && known->length == length &&
          memcmp (known->text, text, length) == 0)
        return table->slots[i].id;
    }
  self->text_size += length + 1;
  return table_insert (
      table, &table->slots[i], hash,
      &(String){ g_string_chunk_insert_len (self->text, text, (gssize) length), length });
}

TachoId
tacho_dict_add_file (TachoDict *self, const TachoFile *file)
{
  return table_add (&self->tables[TACHO_TABLE_FILES], file, sizeof *file);
}

TachoId
tacho_dict_add_symbol (TachoDict *self, const TachoSymbol *symbol)
{
  self->has_callees |= symbol->callee != 0;
  return table_add (&self->tables[TACHO_TABLE_SYMBOLS], symbol, sizeof *symbol);
}

gboolean
tacho_dict_has_callees (const TachoDict *self)
{
  return self->has_callees;
}

void
tacho_dict_hide (TachoDict *self, TachoHidden what)
{
  self->hidden |= what;
}

gboolean
tacho_dict_hides (const TachoDict *self, TachoHidden what)
{
  return (self->hidden & what) != 0;
}

TachoId
tacho_dict_add_location (TachoDict *self, const TachoLocation *location)
{
  return table_add (&self->tables[TACHO_TABLE_LOCATIONS], location,
                    G_STRUCT_OFFSET (TachoLocation, symbol));
}

/* Most stacks are added right after their caller. Those are found there and never hashed, which
 * saves a cache miss for each. Returns 0 for the others. */
static inline TachoId
add_after_caller (Table *table, TachoStack stack)
{
  if (stack.caller == 0)
    return 0;
  if (stack.caller + 1 == table->count)
    return table_append (table, &stack);
  return memcmp (table_entry (table, stack.caller + 1), &stack, sizeof stack) == 0
             ? stack.caller + 1
             : 0;
}

TachoId
tacho_dict_add_stack (TachoDict *self, TachoId caller, TachoId location)
{
  Table *table = &self->tables[TACHO_TABLE_STACKS];
  TachoStack stack = { caller, location };
  TachoId id = add_after_caller (table, stack);

  return id != 0 ? id : table_add (table, &stack, sizeof stack);
}

static inline const Slot *
first_slot (const Table *table, TachoStack stack)
{
  return &table->slots[hash_bytes (&stack, sizeof stack) & table->mask];
}

static TachoId
add_frames (TachoDict *self, TachoId caller, TachoId frames)
{
  TachoStack last = *tacho_dict_stack (self, frames);

  return tacho_dict_add_stack (
      self, last.caller != 0 ? add_frames (self, caller, last.caller) : caller, last.location);
}

TachoId
tacho_dict_add_call (TachoDict *self, TachoId caller, TachoId location)
{
  return location & TACHO_SEVERAL_FRAMES
             ? add_frames (self, caller, location & ~TACHO_SEVERAL_FRAMES)
             : tacho_dict_add_stack (self, caller, location);
}

/* Adds the stack @i and the rest of its run, as far as that needs no further search. Returns the
 * stack at which to go on, or 0. */
static guint32
advance_run (TachoDict *self, const TachoStack *stacks, guint32 count, TachoId *ids, guint32 i)
{
  Table *table = &self->tables[TACHO_TABLE_STACKS];
  TachoId id = ids[stacks[i].caller];

  if (id == NO_ID_YET)
    return i;
  id = ids[i] = tacho_dict_add_call (self, id, stacks[i].location);
  for (i++; i < count && stacks[i].caller == i - 1; i++)
    {
      if (stacks[i].location & TACHO_SEVERAL_FRAMES)
        return i;
      id = add_after_caller (table, (TachoStack){ id, stacks[i].location });
      if (id == 0)
        return i;
      ids[i] = id;
    }
  return 0;
}

/* A run is a row of stacks of which each is the caller of the next. A search misses the cache three
 * times: for the caller's id, the slot and the entry. Many runs take each of these steps together,
 * so that the waits overlap. */
void
tacho_dict_add_stacks (TachoDict *self, const TachoStack *stacks, guint32 count, TachoId *ids)
{
  const Table *table = &self->tables[TACHO_TABLE_STACKS];
  guint32 runs[RUNS_AT_ONCE], next = 1;
  guint n_runs = 0;

  ids[0] = 0;
  while (next < count || n_runs > 0)
    {
      const Slot *slots[RUNS_AT_ONCE];
      guint n_left = 0;

      for (; next < count && n_runs < RUNS_AT_ONCE; n_runs++)
        {
          __builtin_prefetch (&ids[stacks[next].caller]);
          runs[n_runs] = next;
          do
            ids[next++] = NO_ID_YET;
          while (next < count && stacks[next].caller == next - 1);
        }
      for (guint i = 0; i < n_runs; i++)
        {
          TachoId caller = ids[stacks[runs[i]].caller];

          slots[i] = first_slot (table, (TachoStack){ caller, stacks[runs[i]].location });
          __builtin_prefetch (slots[i]);
          __builtin_prefetch (table_entry (table, caller != NO_ID_YET ? caller + 1 : 0));
        }
      for (guint i = 0; i < n_runs; i++)
        __builtin_prefetch (table_entry (table, slots[i]->id));
      for (guint i = 0; i < n_runs; i++)
        {
          runs[n_left] = advance_run (self, stacks, count, ids, runs[i]);
          n_left += runs[n_left] != 0;
        }
      n_runs = n_left;
    }
}

TachoId
tacho_dict_add_task (TachoDict *self, const TachoTask *task)
{
  return table_add (&self->tables[TACHO_TABLE_TASKS], task, sizeof *task);
}

TachoId
tacho_dict_add_named_location (TachoDict *self, TachoId file, TachoCode code, TachoId symbol)
{
  return tacho_dict_add_location (
      self, &(TachoLocation){ .variant = symbol, .file = file, .code = code, .symbol = symbol });
}

void
tacho_dict_name_location (TachoDict *self, TachoId location, TachoId symbol, TachoUnknown unknown)
{
  TachoLocation *entry = table_entry (&self->tables[TACHO_TABLE_LOCATIONS], location);

  if (location == 0 || (entry->symbol == symbol && entry->unknown == unknown))
    return;
  entry->symbol = symbol;
  entry->unknown = unknown;
  g_array_append_val (self->renamed, location);
}

const TachoId *
tacho_dict_get_renamed (const TachoDict *self, gsize *count)
{
  *count = self->renamed->len;
  return (const void *) self->renamed->data;
}

const char *
tacho_dict_string (const TachoDict *self, TachoId id)
{
  return ((const String *) table_entry (&self->tables[TACHO_TABLE_STRINGS], id))->text;
}

const TachoFile *
tacho_dict_file (const TachoDict *self, TachoId id)
{
  return table_entry (&self->tables[TACHO_TABLE_FILES], id);
}

const TachoSymbol *
tacho_dict_symbol (const TachoDict *self, TachoId id)
{
  return table_entry (&self->tables[TACHO_TABLE_SYMBOLS], id);
}

const TachoLocation *
tacho_dict_location (const TachoDict *self, TachoId id)
{
  return table_entry (&self->tables[TACHO_TABLE_LOCATIONS], id);
}

const TachoStack *
tacho_dict_stack (const TachoDict *self, TachoId id)
{
  return table_entry (&self->tables[TACHO_TABLE_STACKS], id);
}

const TachoTask *
tacho_dict_task (const TachoDict *self, TachoId id)
{
  return table_entry (&self->tables[TACHO_TABLE_TASKS], id);
}

guint32
tacho_dict_count (const TachoDict *self, TachoTable table)
{
  return self->tables[table].count;
}

gsize
tacho_dict_size (const TachoDict *self)
{
  gsize size = self->text_size + self->renamed->len * sizeof (TachoId);

  for (guint i = 0; i < TACHO_N_TABLES; i++)
    size += self->tables[i].count * self->tables[i].entry_size +
            ((gsize) self->tables[i].mask + 1) * sizeof (Slot);
  return size;
}
