/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Entries arrive between lookups, so they are hashed and never sorted. An entry is filed in the
 * finest of several grids in which it touches at most two cells. Each cell lists its entries,
 * latest first. */
#include "symbolizer/runtimes/jit-files/jit-code.h"

#include "base/map.h"

#define N_GRIDS 7
#define CELL_SHIFT(grid) (9 + 4 * (grid))
#define MAX_SIZE G_MAXUINT32
#define MAX_STEPS 65536 /* in one lookup */

typedef struct
{
  TachoJitEntry entry;
  guint32 earlier[2]; /* in its first cell and in its second: an index plus one */
} Node;

typedef struct
{
  GArray *nodes;
  TachoMap cells;
  GStringChunk *strings;
  GPtrArray *line_arrays;
  gsize n_bytes;
  guint used_grids;
} Store;

struct TachoJitCode
{
  Store store;
  guint32 n_forgotten;
};

/* The entries that hold one address, latest first. */
typedef struct
{
  const Store *store;
  guint64 runtime_addr;
  guint32 heads[N_GRIDS];
  guint steps;
} Walk;

static Store
store_new (void)
{
  return (Store){
    .nodes = g_array_new (FALSE, FALSE, sizeof (Node)),
    .strings = g_string_chunk_new (16384),
    .line_arrays = g_ptr_array_new_with_free_func (g_free),
  };
}

static void
store_clear (Store *store)
{
  g_array_unref (store->nodes);
  tacho_map_clear (&store->cells);
  g_string_chunk_free (store->strings);
  g_ptr_array_unref (store->line_arrays);
}

TachoJitCode *
tacho_jit_code_new (void)
{
  TachoJitCode *self = g_new0 (TachoJitCode, 1);

  self->store = store_new ();
  return self;
}

void
tacho_jit_code_free (TachoJitCode *self)
{
  store_clear (&self->store);
  g_free (self);
}

static guint64
get_cell (guint64 runtime_addr, guint grid)
{
  return (runtime_addr >> CELL_SHIFT (grid)) * N_GRIDS + grid;
}

static const char *
copy_string (Store *store, const char *text)
{
  store->n_bytes += strlen (text) + 1;
  return g_string_chunk_insert (store->strings, text);
}

static const TachoJitLine *
copy_lines (Store *store, const TachoJitLine *lines, guint32 count)
{
  TachoJitLine *copy = g_memdup2 (lines, count * sizeof *lines);

  for (guint32 i = 0; i < count; i++)
    copy[i].source = i > 0 && lines[i].source == lines[i - 1].source
                         ? copy[i - 1].source
                         : copy_string (store, lines[i].source);
  store->n_bytes += count * sizeof *lines;
  g_ptr_array_add (store->line_arrays, copy);
  return copy;
}

static void
store_add (Store *store, const TachoJitEntry *entry)
{
  Node node = { .entry = *entry };
  guint64 cells[2];
  guint grid = 0;

  if (entry->name != NULL)
    node.entry.name = copy_string (store, entry->name);
  if (entry->n_lines > 0)
    node.entry.lines = copy_lines (store, entry->lines, entry->n_lines);

  while (entry->size > G_GUINT64_CONSTANT (1) << CELL_SHIFT (grid))
    grid++;
  store->used_grids |= 1u << grid;
  cells[0] = get_cell (entry->runtime_addr, grid);
  cells[1] = get_cell (entry->runtime_addr + entry->size - 1, grid);
  for (guint i = 0; i < 2; i++)
    node.earlier[i] = tacho_map_get (&store->cells, cells[i]);
  g_array_append_val (store->nodes, node);
  for (guint i = 0; i < 2; i++)
    tacho_map_set (&store->cells, cells[i], store->nodes->len);
}

void
tacho_jit_code_add (TachoJitCode *self, const TachoJitEntry *entry)
{
  Store full = self->store;
  gboolean is_full =
      full.nodes->len >= TACHO_JIT_MAX_ENTRIES || full.n_bytes >= TACHO_JIT_MAX_BYTES;

  if (entry->size == 0 || entry->size > MAX_SIZE ||
      entry->runtime_addr + entry->size < entry->runtime_addr)
    return;
  if (is_full)
    {
      self->n_forgotten = (self->n_forgotten + full.nodes->len) % (1u << 29);
      self->store = store_new ();
    }
  store_add (&self->store, entry);
  if (is_full)
    store_clear (&full);
}

static Walk
walk_begin (const TachoJitCode *self, guint64 runtime_addr)
{
  Walk walk = { .store = &self->store, .runtime_addr = runtime_addr };

  for (guint grid = 0; grid < N_GRIDS; grid++)
    if (self->store.used_grids & 1u << grid)
      walk.heads[grid] = tacho_map_get (&self->store.cells, get_cell (runtime_addr, grid));
  return walk;
}

static const TachoJitEntry *
walk_next (Walk *walk)
{
  for (; walk->steps < MAX_STEPS; walk->steps++)
    {
      const Node *node;
      guint grid = 0;

      for (guint other = 1; other < N_GRIDS; other++)
        if (walk->heads[other] > walk->heads[grid])
          grid = other;
      if (walk->heads[grid] == 0)
        break;
      node = &g_array_index (walk->store->nodes, Node, walk->heads[grid] - 1);
      walk->heads[grid] = node->earlier[get_cell (node->entry.runtime_addr, grid) !=
                                        get_cell (walk->runtime_addr, grid)];
      if (walk->runtime_addr - node->entry.runtime_addr < node->entry.size)
        return &node->entry;
    }
  return NULL;
}

/* The candidates are those that may have come by @last_ns, back to the first that had certainly
 * come by @first_ns. */
guint32
tacho_jit_code_find_between (TachoJitCode *self, guint64 runtime_addr, gint64 first_ns,
                             gint64 last_ns)
{
  Walk walk = walk_begin (self, runtime_addr);
  const TachoJitEntry *found = NULL, *entry;

  while ((entry = walk_next (&walk)) != NULL)
    {
      if (entry->after_ns >= last_ns)
        continue;
      if (found == NULL && entry->name != NULL)
        found = entry;
      else if (entry->name != NULL && !g_str_equal (found->name, entry->name))
        return TACHO_JIT_AMBIGUOUS;
      if (entry->by_ns <= first_ns)
        break;
    }
  if (walk.steps == MAX_STEPS || (first_ns == G_MININT64 && found != NULL && self->n_forgotten > 0))
    return TACHO_JIT_AMBIGUOUS;
  if (found == NULL)
    return 0;
  return self->n_forgotten + 1 +
         (guint32) ((const Node *) found - &g_array_index (self->store.nodes, Node, 0));
}

guint32
tacho_jit_code_find_only (TachoJitCode *self, guint64 runtime_addr)
{
  return tacho_jit_code_find_between (self, runtime_addr, G_MININT64, G_MAXINT64);
}

const TachoJitEntry *
tacho_jit_code_find_latest (TachoJitCode *self, guint64 runtime_addr)
{
  Walk walk = walk_begin (self, runtime_addr);

  return walk_next (&walk);
}

const TachoJitEntry *
tacho_jit_code_get (TachoJitCode *self, guint32 id)
{
  guint32 index = id - self->n_forgotten - 1;

  return index < self->store.nodes->len ? &g_array_index (self->store.nodes, Node, index).entry
                                        : NULL;
}
