/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "symbolizer/runtimes/v8/wasm.h"

#include "symbolizer/elf/elf-section.h"

#define MAX_MODULES 16
#define MAX_TREE_DEPTH 64
#define MAX_NEW_CODES (128 * 1024)
#define MAX_SECTIONS 256
#define MAX_SECTION_SIZE (16 * 1024 * 1024)
#define MAX_NAMES (128 * 1024)
#define HEADER_SIZE 8
#define HASHED_SIZE 4096
#define NEW_CODES                                                                                  \
  32 /* the vector of the codes that are not in the tree yet, from the tree's root */

enum
{
  SECTION_CUSTOM = 0,
  SECTION_EXPORTS = 7,
  EXPORTED_FUNCTION = 0,
  FUNCTION_NAMES = 1,
};

/* Of libstdc++'s std::map. */
typedef struct
{
  guint64 colour;
  guint64 parent;
  guint64 left;
  guint64 right;
  guint64 start;
  guint64 code;
} TreeNode;

typedef struct
{
  guint64 start;
  guint32 size;
  guint32 index; /* negative for a table of jumps */
} Code;

typedef struct
{
  guint64 runtime_addr; /* of the NativeModule */
  guint64 bytes[2];     /* the address and the size of what it was compiled from */
  guint32 hash;
  TachoMap names;    /* by index: where in those bytes its name is */
  GArray *listed;    /* a Code for each that was read of its vector */
  guint64 first_new; /* the vector's first at that time */
} Module;

void
tacho_v8_module_free (gpointer data)
{
  Module *self = data;

  tacho_map_clear (&self->names);
  g_array_unref (self->listed);
  g_free (self);
}

/* Reads at most @size bytes of the module. */
static TachoCursor
read_part (TachoV8 *v8, const Module *self, guint64 offset, guint8 *bytes, gsize size)
{
  size = MIN (size, self->bytes[1] - MIN (offset, self->bytes[1]));
  return tacho_cursor (
      bytes, tacho_memory_read (v8->memory, self->bytes[0] + offset, bytes, size) ? size : 0);
}

static void
skip_name (TachoCursor *in)
{
  tacho_cursor_take (in, tacho_cursor_varint (in));
}

/* An export has its name, a kind and an index. The names of functions come later and replace those,
 * each as an index and a name. @in starts at @offset in the module. */
static void
list_names (Module *self, TachoCursor in, guint64 offset, gboolean is_exports)
{
  const guint8 *start = in.at;

  for (guint64 left = tacho_cursor_varint (&in);
       left > 0 && !in.failed && self->names.count < MAX_NAMES; left--)
    {
      guint64 index = is_exports ? 0 : tacho_cursor_varint (&in);
      guint32 name = (guint32) (offset + (guint64) (in.at - start));
      gboolean is_function;

      skip_name (&in);
      is_function = !is_exports || tacho_cursor_u8 (&in) == EXPORTED_FUNCTION;
      if (is_exports)
        index = tacho_cursor_varint (&in);
      if (is_function && !in.failed && name != 0)
        tacho_map_set (&self->names, index, name);
    }
}

/* The section of names is made of sections too, so the search goes on inside it. */
static void
read_sections (TachoV8 *v8, Module *self)
{
  guint64 offset = HEADER_SIZE, names_end = 0;

  for (guint i = 0; i < MAX_SECTIONS; i++)
    {
      guint8 head[16];
      TachoCursor in = read_part (v8, self, offset, head, sizeof head);
      guint8 id = tacho_cursor_u8 (&in);
      guint64 size = (guint32) tacho_cursor_varint (&in);
      gboolean is_in_names = offset < names_end;

      if (in.failed)
        return;
      offset += (guint64) (in.at - head);
      if (id == (is_in_names ? FUNCTION_NAMES : SECTION_EXPORTS))
        {
          g_autofree guint8 *bytes = g_malloc (MIN (size, MAX_SECTION_SIZE));

          list_names (self, read_part (v8, self, offset, bytes, MIN (size, MAX_SECTION_SIZE)),
                      offset, !is_in_names);
        }
      else if (id == SECTION_CUSTOM && !is_in_names && tacho_cursor_left (&in) >= 5 &&
               memcmp (in.at, "\4name", 5) == 0)
        {
          names_end = offset + size;
          size = 5;
        }
      offset += size;
    }
}

/* Each member on the way is in an object of the heap or of C++. The last is a std::shared_ptr. */
static guint64
follow_path (TachoV8 *self, guint64 instance)
{
  guint64 at = instance;

  for (const guint16 *offset = self->build->module_path; *offset != 0 && at != 0; offset++)
    at = tacho_v8_read_word (self, (at & ~G_GUINT64_CONSTANT (1)) + *offset);
  return tacho_v8_read_word (self, at);
}

static guint32
hash_module (TachoCursor in, guint64 hash)
{
  while (tacho_cursor_left (&in) > 0)
    hash = hash * 1000003 + tacho_cursor_u8 (&in);
  return (guint32) tacho_hash (hash);
}

/* Another module may have come to the same address, so its start and its end are read each time. */
static Module *
open_module (TachoV8 *v8, guint64 runtime_addr)
{
  Module fresh = { .runtime_addr = runtime_addr };
  guint8 start[HASHED_SIZE];
  TachoCursor in;

  if (!tacho_memory_read (v8->memory,
                          tacho_v8_read_word (v8, runtime_addr + v8->build->module_bytes),
                          fresh.bytes, sizeof fresh.bytes))
    return NULL;
  in = read_part (v8, &fresh, 0, start, sizeof start);
  if (tacho_cursor_left (&in) < HEADER_SIZE || memcmp (start, "\0asm", 4) != 0)
    return NULL;
  fresh.hash = hash_module (in, fresh.bytes[1]);
  fresh.hash = hash_module (
      read_part (v8, &fresh, fresh.bytes[1] - tacho_cursor_left (&in), start, sizeof start),
      fresh.hash);
  for (guint i = 0; i < v8->modules->len; i++)
    if (memcmp (v8->modules->pdata[i], &fresh, offsetof (Module, hash) + sizeof fresh.hash) == 0)
      return v8->modules->pdata[i];

  if (v8->modules->len == MAX_MODULES)
    g_ptr_array_remove_index (v8->modules, 0);
  fresh.listed = g_array_new (FALSE, FALSE, sizeof (Code));
  read_sections (v8, &fresh);
  v8->size += tacho_map_size (&fresh.names);
  g_ptr_array_add (v8->modules, g_memdup2 (&fresh, sizeof fresh));
  return v8->modules->pdata[v8->modules->len - 1];
}

/* A WasmCode starts with its module and its instructions. Zeroes if it is not this module's. */
static Code
read_code (TachoV8 *v8, const Module *self, guint64 runtime_addr)
{
  guint8 bytes[64];
  TachoCursor in = tacho_cursor (bytes, sizeof bytes);
  TachoCursor size = tacho_cursor_from (in, v8->build->wasm_size);
  TachoCursor index = tacho_cursor_from (in, v8->build->wasm_index);

  if (!tacho_memory_read (v8->memory, runtime_addr, bytes, sizeof bytes) ||
      tacho_cursor_u64 (&in) != self->runtime_addr)
    return (Code){ 0 };
  return (Code){ tacho_cursor_u64 (&in), tacho_cursor_u32 (&size), tacho_cursor_u32 (&index) };
}

static Code
search_tree (TachoV8 *v8, const Module *self, guint64 runtime_addr)
{
  guint64 at = tacho_v8_read_word (v8, self->runtime_addr + v8->build->module_codes), nearest = 0;
  TreeNode node;

  for (guint depth = 0;
       depth < MAX_TREE_DEPTH && at != 0 && tacho_memory_read (v8->memory, at, &node, sizeof node);
       depth++)
    {
      if (node.start <= runtime_addr)
        nearest = node.code;
      at = node.start <= runtime_addr ? node.right : node.left;
    }
  return read_code (v8, self, nearest);
}

/* The vector only grows, until V8 empties it into the tree. */
static void
list_new_codes (TachoV8 *v8, Module *self)
{
  guint64 bounds[2] = { 0 }, count;
  g_autofree guint64 *pointers = NULL;

  tacho_memory_read (v8->memory, self->runtime_addr + v8->build->module_codes + NEW_CODES, bounds,
                     sizeof bounds);
  count = MIN ((bounds[1] - bounds[0]) / sizeof *pointers, MAX_NEW_CODES);
  pointers = g_new (guint64, count + 1);
  if (count == 0 || !tacho_memory_read (v8->memory, bounds[0], pointers, count * sizeof *pointers))
    return;
  if (pointers[0] != self->first_new || count < self->listed->len)
    g_array_set_size (self->listed, 0);
  self->first_new = pointers[0];
  while (self->listed->len < count)
    {
      Code code = read_code (v8, self, pointers[self->listed->len]);

      g_array_append_val (self->listed, code);
      v8->size += sizeof code;
    }
}

static Code
find_code (TachoV8 *v8, Module *self, guint64 runtime_addr)
{
  Code code = search_tree (v8, self, runtime_addr);

  if (runtime_addr - code.start < code.size)
    return code;
  list_new_codes (v8, self);
  for (guint i = 0; i < self->listed->len; i++)
    {
      code = g_array_index (self->listed, Code, i);
      if (runtime_addr - code.start < code.size)
        return code;
    }
  return (Code){ 0 };
}

static char *
read_name (TachoV8 *v8, const Module *self, guint32 index)
{
  guint32 offset = tacho_map_get (&self->names, index);
  guint8 bytes[TACHO_V8_MAX_TEXT];
  TachoCursor in = read_part (v8, self, offset, bytes, offset != 0 ? sizeof bytes : 0);
  guint64 size = tacho_cursor_varint (&in);
  gsize left = tacho_cursor_left (&in);

  if (size == 0 || left == 0 || *in.at == '\0')
    return g_strdup_printf ("wasm-function[%u]", index);
  return g_strdup_printf ("%.*s%s", (int) MIN (size, left), in.at, size > left ? "..." : "");
}

static TachoV8Function *
find_in_module (TachoV8 *v8, guint64 module_runtime_addr, guint64 runtime_addr, guint64 *start,
                guint32 *size)
{
  Module *self = open_module (v8, module_runtime_addr);
  Code code = self != NULL ? find_code (v8, self, runtime_addr) : (Code){ 0 };

  if (code.size == 0)
    return NULL;
  *start = code.start;
  *size = code.size;
  if (code.index > G_MAXINT32)
    return tacho_v8_add_function (v8, g_strdup ("jump table"), g_strdup (""), TACHO_CODE_JIT);
  return tacho_v8_add_function (v8, read_name (v8, self, code.index),
                                g_strdup_printf ("wasm-%08x", self->hash), TACHO_CODE_WEBASSEMBLY);
}

TachoV8Function *
tacho_v8_find_wasm (TachoV8 *self, guint64 instance, guint64 runtime_addr, guint64 *start,
                    guint32 *size)
{
  TachoV8Function *function = NULL;

  if (instance != 0)
    function = find_in_module (self, follow_path (self, instance), runtime_addr, start, size);
  for (guint i = self->modules->len; function == NULL && i-- > 0;)
    function = find_in_module (self, ((Module *) self->modules->pdata[i])->runtime_addr,
                               runtime_addr, start, size);
  return function;
}
