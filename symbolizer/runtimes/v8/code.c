/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "symbolizer/runtimes/v8/code.h"

#include "base/clock.h"
#include "symbolizer/runtimes/v8/wasm.h"

#define MAX_CODE_SIZE (4 * 1024 * 1024)
#define MAX_SEARCH_SIZE (256 * 1024) /* a page of V8's */
#define MAX_INLININGS 4096
#define MAX_MISSES 4096
#define KIND_MASK 15
#define STREAM_CODE 1 /* the word of the instructions' object that points at their Code */
#define WEAK 2        /* a bit of a pointer */

/* Of an array of bytes in the data for deoptimisation. */
typedef struct
{
  guint64 call;
  gint32 literal; /* negative for the outermost function */
  guint32 unused;
} InliningRecord;

static void
free_code (gpointer data)
{
  TachoV8Code *self = data;

  g_clear_pointer (&self->positions, g_array_unref);
  g_free (self->inlinings);
  g_free (self->hashes);
  g_free (self);
}

G_DEFINE_AUTOPTR_CLEANUP_FUNC (TachoV8Code, free_code)

/* Those that overlap are equal. */
static int
compare_codes (gconstpointer a, gconstpointer b, gpointer unused)
{
  const TachoV8Code *x = a, *y = b;

  return x->start + x->size <= y->start ? -1 : y->start + y->size <= x->start;
}

GTree *
tacho_v8_codes_new (void)
{
  return g_tree_new_full (compare_codes, NULL, NULL, free_code);
}

/* Nothing leads from an instruction to its object but that object's map, somewhere before it. */
static guint64
find_stream (TachoV8 *self, guint64 runtime_addr)
{
  guint64 words[TACHO_CODE_PAGE_SIZE / sizeof (guint64)];
  guint64 end = runtime_addr - runtime_addr % sizeof *words, start;

  for (; runtime_addr - end < MAX_SEARCH_SIZE && end > 0; end = start)
    {
      start = (end - 1) - (end - 1) % sizeof words;
      if (!tacho_memory_read (self->memory, start, words, end - start))
        break;
      for (gsize i = (end - start) / sizeof *words; i-- > 0;)
        if (tacho_v8_is_object (words[i]) && words[i] > G_MAXUINT16 &&
            tacho_v8_get_type (self, words[i]) == self->build->stream_type)
          return start + i * sizeof *words + 1;
    }
  return 0;
}

static gboolean
read_inlined (TachoV8 *self, guint64 literals, gint32 index, TachoV8Function **function)
{
  guint64 slot = literals - 1 + TACHO_V8_ARRAY_DATA + (guint64) index * sizeof slot;
  guint64 shared = tacho_v8_read_word (self, slot);

  return tacho_v8_read_function (self, shared & ~(guint64) WEAK, function) &&
         tacho_v8_read_word (self, slot) == shared;
}

static gboolean
read_inlinings (TachoV8 *self, TachoV8Code *code, guint64 table, guint64 literals)
{
  g_autoptr (GBytes) bytes = tacho_v8_read_bytes (self, table);
  g_auto (TachoMap) earlier = { 0 };
  const InliningRecord *records;

  if (bytes == NULL || g_bytes_get_size (bytes) / sizeof *records > MAX_INLININGS)
    return FALSE;
  records = g_bytes_get_data (bytes, NULL);
  code->n_inlinings = (guint) (g_bytes_get_size (bytes) / sizeof *records);
  code->inlinings = g_new0 (TachoV8Inlining, code->n_inlinings);
  for (guint i = 0; i < code->n_inlinings; i++)
    {
      TachoV8Inlining *inlining = &code->inlinings[i];
      guint32 twin = tacho_map_get (&earlier, (guint32) records[i].literal);

      inlining->call = tacho_v8_position_unpack (records[i].call);
      if (records[i].literal < 0 || twin != 0)
        inlining->function = twin != 0 ? code->inlinings[twin - 1].function : code->function;
      else if (!read_inlined (self, literals, records[i].literal, &inlining->function))
        return FALSE;
      tacho_map_set (&earlier, (guint32) records[i].literal, i + 1);

      /* A caller comes before its callees, so there is no circle. */
      if (inlining->call.inlining > i)
        return FALSE;
    }
  return TRUE;
}

static gboolean
read_optimised (TachoV8 *self, TachoV8Code *code, guint kind, guint64 data_pointer,
                guint64 positions)
{
  const TachoV8Build *build = self->build;
  TachoV8Object data = tacho_v8_read (self, data_pointer);
  const guint64 *members = &data.words[TACHO_V8_ARRAY_DATA / sizeof (guint64)];
  guint64 shared = members[build->data_shared];

  if (tacho_v8_get_integer (data.words[1]) <= build->data_inlinings)
    return FALSE;

  /* Maglev misplaces the body of a loop that its code is entered in. */
  code->lacks_own_lines = kind == build->baseline_kind + 1U &&
                          (gint32) tacho_v8_get_integer (members[build->data_literals + 1]) >= 0;
  if (build->wrapper_type != 0)
    shared = tacho_v8_read (self, shared).words[1];
  return tacho_v8_read_function (self, shared, &code->function) && code->function != NULL &&
         read_inlinings (self, code, members[build->data_inlinings],
                         members[build->data_literals]) &&
         (code->positions = tacho_v8_read_positions (self, positions)) != NULL;
}

/* Baseline code does not say whose it is, but the function that has it points at it. */
static gboolean
read_baseline (TachoV8 *self, TachoV8Code *code, const TachoV8Object *object,
               const TachoV8Frame *frame)
{
  guint member = self->build->code_data / sizeof (guint64);

  if (tacho_v8_read_word (self, frame->object - 1 + sizeof (guint64)) != object->pointer ||
      (code->function = tacho_v8_find_function (self, frame)) == NULL)
    return FALSE;
  code->is_baseline = TRUE;
  code->positions =
      tacho_v8_read_baseline_positions (self, object->words[member], object->words[member + 1]);
  return TRUE;
}

static gboolean
read_from_heap (TachoV8 *self, TachoV8Code *code, guint64 runtime_addr, const TachoV8Frame *frame)
{
  const TachoV8Build *build = self->build;
  guint64 stream = find_stream (self, runtime_addr);
  gboolean is_apart = build->stream_type != build->code_type;
  TachoV8Object object =
      tacho_v8_read (self, is_apart ? tacho_v8_read (self, stream).words[STREAM_CODE] : stream);
  guint kind = object.halves[build->code_flags / sizeof (guint32)] & KIND_MASK;
  guint member = build->code_data / sizeof (guint64);
  TachoV8Object again;

  code->start = stream - 1 + build->stream_data;
  code->size = object.halves[build->code_size / sizeof (guint32)];
  if (object.type != build->code_type ||
      (is_apart && tacho_v8_get_member (&object, build->code_stream) != stream) ||
      runtime_addr - code->start >= code->size)
    return FALSE;
  if (kind < build->baseline_kind)
    {
      if (kind + 1 != build->regexp_kind)
        code->function = tacho_v8_add_function (
            self, g_strdup (kind == build->regexp_kind ? "regular expression" : "stub"),
            g_strdup (""), TACHO_CODE_JIT);
      return TRUE;
    }
  if (!(kind == build->baseline_kind
            ? read_baseline (self, code, &object, frame)
            : read_optimised (self, code, kind, object.words[member], object.words[member + 1])))
    return FALSE;
  again = tacho_v8_read (self, object.pointer);
  return again.type == object.type &&
         memcmp (&again.words[member], &object.words[member], 2 * sizeof (guint64)) == 0;
}

static guint64
count_blocks (const TachoV8Code *code, guint64 runtime_addr)
{
  return runtime_addr / TACHO_V8_BLOCK_SIZE - code->start / TACHO_V8_BLOCK_SIZE;
}

static gboolean
hash_blocks (TachoV8 *self, TachoV8Code *code)
{
  gsize count = count_blocks (code, code->start + code->size - 1) + 1;
  g_autofree __u64 *words = code->size <= MAX_CODE_SIZE ? g_new (__u64, 2 * count) : NULL;

  if (words == NULL ||
      !tacho_memory_read (self->memory, code->start - code->start % TACHO_V8_BLOCK_SIZE, words,
                          count * TACHO_V8_BLOCK_SIZE))
    return FALSE;
  code->hashes = g_new (guint32, count);
  for (gsize i = 0; i < count; i++)
    code->hashes[i] = tacho_v8_hash_block (&words[2 * i]);
  self->size += sizeof *code + count * sizeof *code->hashes +
                code->n_inlinings * sizeof *code->inlinings +
                (code->positions != NULL ? code->positions->len : 0) * sizeof (TachoV8Position);
  return TRUE;
}

static TachoV8Code *
read_code (TachoV8 *self, guint64 runtime_addr, const TachoV8Frame *frame)
{
  g_autoptr (TachoV8Code) code = g_new0 (TachoV8Code, 1);
  gboolean is_wasm = frame->script_key == TACHO_V8_WASM;

  code->read_ns = tacho_monotonic_ns ();
  if (is_wasm || frame->script_key == 0)
    code->function = tacho_v8_find_wasm (self, is_wasm ? frame->object : 0, runtime_addr,
                                         &code->start, &code->size);
  if ((code->function == NULL && !read_from_heap (self, code, runtime_addr, frame)) ||
      !hash_blocks (self, code) || !tacho_v8_can_keep (self))
    return NULL;
  while (g_tree_remove (self->codes, code))
    continue;
  g_tree_insert (self->codes, code, code);
  return g_steal_pointer (&code);
}

static gboolean
is_proved (const TachoV8 *self, const TachoV8Code *code, guint64 runtime_addr,
           const TachoV8Frame *frame)
{
  const TachoV8Function *function = code != NULL ? code->function : NULL;

  return code != NULL && code->hashes[count_blocks (code, runtime_addr)] == frame->code_hash &&
         (function == NULL || function->script == NULL ||
          tacho_v8_function_is_of (self, function, frame));
}

const TachoV8Code *
tacho_v8_find_code (TachoV8 *self, guint64 runtime_addr, const TachoV8Frame *frame, gint64 time_ns)
{
  const TachoV8Code *code =
      g_tree_lookup (self->codes, &(TachoV8Code){ .start = runtime_addr, .size = 1 });
  guint64 key = tacho_hash (runtime_addr / TACHO_V8_BLOCK_SIZE) ^ frame->object;
  guint32 second = (guint32) (time_ns / TACHO_NS_PER_SECOND) + 1;

  if (is_proved (self, code, runtime_addr, frame))
    return code;
  if ((code != NULL && code->read_ns >= time_ns) || tacho_map_get (&self->misses, key) == second)
    return NULL;
  code = read_code (self, runtime_addr, frame);
  if (is_proved (self, code, runtime_addr, frame))
    return code;
  if (self->misses.count >= MAX_MISSES)
    tacho_map_clear (&self->misses);
  tacho_map_set (&self->misses, key, second);
  return NULL;
}
