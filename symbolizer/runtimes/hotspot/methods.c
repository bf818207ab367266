/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "symbolizer/runtimes/hotspot/methods.h"

#include "base/clock.h"
#include "symbolizer/runtimes/hotspot/tally.h"

#include <string.h>

#define MAX_SYMBOL_LENGTH 400
#define MAX_LINE_TABLE_SIZE (64 * 1024)
#define HAS_LINES 1        /* among a ConstMethod's flags */
#define CONSTANT_IS_TEXT 1 /* a tag of the constant pool */
#define LONG_LINE_ENTRY 0xff
#define FIRST_VERSION_WITHOUT_ZEROES 20

typedef struct
{
  guint32 bytecode_index;
  guint32 line;
} Line;

/* Five bytes at most, of which all but the last are 192 or more. */
guint32
tacho_jvm_take_number (TachoCursor *in, guint version)
{
  guint32 excluded = version >= FIRST_VERSION_WITHOUT_ZEROES, sum = 0;

  for (guint i = 0; i < 5; i++)
    {
      guint32 byte = tacho_cursor_u8 (in);

      sum += (byte - excluded) << 6 * i;
      if (byte < 192)
        break;
    }
  return sum;
}

static guint32
take_signed (TachoCursor *in, guint version)
{
  guint32 folded = tacho_jvm_take_number (in, version);

  return folded >> 1 ^ -(folded & 1);
}

/* The table follows the bytecode. It gives each entry as its distance from the last. */
static GArray *
read_lines (TachoJvm *self, guint64 runtime_addr, gsize size)
{
  g_autofree guint8 *bytes = g_malloc (size);
  GArray *lines = g_array_new (FALSE, FALSE, sizeof (Line));
  TachoCursor in =
      tacho_cursor (bytes, tacho_memory_read (self->memory, runtime_addr, bytes, size) ? size : 0);
  Line line = { 0, 0 };
  guint8 byte;

  while ((byte = tacho_cursor_u8 (&in)) != 0)
    {
      line.bytecode_index +=
          byte == LONG_LINE_ENTRY ? take_signed (&in, self->layout.version) : byte >> 3U;
      line.line += byte == LONG_LINE_ENTRY ? take_signed (&in, self->layout.version) : byte & 7U;
      g_array_append_val (lines, line);
    }
  return lines;
}

guint32
tacho_jvm_method_find_line (const TachoJvmMethod *self, guint32 bytecode_index)
{
  Line best = { 0, 0 };

  for (guint i = 0; self->lines != NULL && i < self->lines->len; i++)
    {
      Line line = g_array_index (self->lines, Line, i);

      if (line.bytecode_index == bytecode_index)
        return line.line;
      if (line.bytecode_index < bytecode_index && line.bytecode_index >= best.bytecode_index)
        best = line;
    }
  return best.line;
}

/* NULL unless there is one. A symbol never holds a zero. */
static char *
read_symbol (TachoJvm *self, guint64 symbol)
{
  gsize length = tacho_jvm_field_read (self->layout.symbol_length, self->memory, symbol);
  char text[MAX_SYMBOL_LENGTH];

  length = MIN (length, sizeof text);
  if (length == 0 ||
      !tacho_memory_read (self->memory, symbol + self->layout.symbol_bytes.offset, text, length) ||
      memchr (text, '\0', length) != NULL)
    return NULL;
  return g_strndup (text, length);
}

static char *
read_constant (TachoJvm *self, guint64 pool_addr, const guint8 *pool, guint64 index)
{
  const TachoJvmLayout *layout = &self->layout;
  TachoJvmField tag = { layout->bytes_data.offset + index, 1 };

  if (index == 0 || index >= tacho_jvm_field_get (layout->pool_length, pool) ||
      tacho_jvm_field_read (tag, self->memory, tacho_jvm_field_get (layout->pool_tags, pool)) !=
          CONSTANT_IS_TEXT)
    return NULL;
  return read_symbol (self, tacho_jvm_read_word (self->memory, pool_addr + layout->pool_type.size +
                                                                   index * sizeof (guint64)));
}

/* The classes that a JVM makes as it runs have addresses and serial numbers in their names. */
static void
drop_numbers (char *class)
{
  static const char *const before_numbers[] = { "$$Lambda$",
                                                "/$Proxy",
                                                "jdk/proxy",
                                                "reflect/GeneratedMethodAccessor",
                                                "reflect/GeneratedConstructorAccessor",
                                                "GeneratedSerializationConstructorAccessor" };
  char *at = strstr (class, "+0x");

  if (at != NULL)
    *at = '\0';
  for (gsize i = 0; i < G_N_ELEMENTS (before_numbers); i++)
    if ((at = strstr (class, before_numbers[i])) != NULL)
      {
        const char *rest = at += strlen (before_numbers[i]);

        rest += strspn (at, "0123456789");
        if (rest > at)
          memmove (at - (at[-1] == '$'), rest, strlen (rest) + 1);
      }
}

/* A class names its source without the folders, which are those of its package. */
static gboolean
read_names (TachoJvm *self, const guint8 *constants, TachoJvmMethod *method)
{
  TachoLanguageFunction *function = &method->function;
  const TachoJvmLayout *layout = &self->layout;
  guint64 pool_addr = tacho_jvm_field_get (layout->pool, constants), class_addr, source_index;
  g_autofree char *class = NULL, *name = NULL, *source = NULL;
  guint8 pool[TACHO_JVM_MAX_STRUCT_SIZE] = { 0 };
  const char *slash;

  if (!tacho_memory_read (self->memory, pool_addr, pool, layout->pool_type.size))
    return FALSE;
  method->pool_addr = pool_addr;
  method->class_addr = class_addr = tacho_jvm_field_get (layout->pool_class, pool);
  name = read_constant (self, pool_addr, pool, tacho_jvm_field_get (layout->name_index, constants));
  class = read_symbol (self, tacho_jvm_field_read (layout->class_name, self->memory, class_addr));
  if (name == NULL || class == NULL)
    return FALSE;
  source_index = tacho_jvm_field_get (layout->pool_source_index, pool) |
                 tacho_jvm_field_read (layout->class_source_index, self->memory, class_addr);
  source = read_constant (self, pool_addr, pool, source_index);
  drop_numbers (class);
  slash = strrchr (class, '/');
  if (source == NULL || strchr (source, '.') == NULL)
    function->source = g_strdup ("");
  else
    function->source =
        g_strdup_printf ("%.*s%s", slash != NULL ? (int) (slash + 1 - class) : 0, class, source);
  function->name = g_strconcat (g_strdelimit (class, "/", '.'), ".", name, NULL);
  return TRUE;
}

static TachoJvmMethod *
keep (TachoJvm *self, const TachoJvmMethod *method)
{
  self->size += sizeof *method + tacho_language_function_get_size (&method->function) +
                (method->lines != NULL ? sizeof (GArray) + method->lines->len * sizeof (Line) : 0);
  g_ptr_array_add (self->methods, g_memdup2 (method, sizeof *method));
  return self->methods->pdata[self->methods->len - 1];
}

static gboolean
are_alike (const TachoJvmMethod *a, const TachoJvmMethod *b)
{
  if (a->constants_addr != b->constants_addr || a->bytecode_size != b->bytecode_size ||
      !g_str_equal (a->function.name, b->function.name) ||
      !g_str_equal (a->function.source, b->function.source))
    return FALSE;
  if (a->lines == NULL || b->lines == NULL || a->lines->len == 0 || a->lines->len != b->lines->len)
    return a->lines == b->lines;
  return memcmp (a->lines->data, b->lines->data, a->lines->len * sizeof (Line)) == 0;
}

static void
clear_method (TachoJvmMethod *self)
{
  g_free ((char *) self->function.name);
  g_free ((char *) self->function.source);
  g_clear_pointer (&self->lines, g_array_unref);
}

/* Blobs may point at @known, which may be NULL, so it changes only if the method has not. */
static TachoJvmMethod *
read_method (TachoJvm *self, guint64 runtime_addr, TachoJvmMethod *known)
{
  gint64 started_ns = tacho_monotonic_ns ();
  const TachoJvmLayout *layout = &self->layout;
  guint64 constants_addr = tacho_jvm_field_read (layout->const_method, self->memory, runtime_addr);
  TachoJvmMethod method = { .function.code = TACHO_CODE_JAVA,
                            .checked_ns = started_ns,
                            .constants_addr = constants_addr };
  guint8 constants[TACHO_JVM_MAX_STRUCT_SIZE] = { 0 };
  guint64 table_addr, end_addr;

  if (!tacho_memory_read (self->memory, constants_addr, constants,
                          layout->const_method_type.size) ||
      !read_names (self, constants, &method))
    return NULL;
  method.bytecode_runtime_addr = constants_addr + layout->const_method_type.size;
  method.bytecode_size = (guint32) tacho_jvm_field_get (layout->code_size, constants);
  table_addr = method.bytecode_runtime_addr + method.bytecode_size;
  end_addr =
      constants_addr + tacho_jvm_field_get (layout->n_method_words, constants) * sizeof (guint64);
  if ((tacho_jvm_field_get (layout->method_flags, constants) & HAS_LINES) && end_addr > table_addr)
    method.lines = read_lines (self, table_addr, MIN (end_addr - table_addr, MAX_LINE_TABLE_SIZE));
  method.function.first_line = tacho_jvm_method_find_line (&method, 0);
  method.tally = tacho_jvm_tally_now (self);
  if (known != NULL && are_alike (known, &method))
    {
      clear_method (known);
      *known = method;
      return known;
    }
  tacho_map_set (&self->method_numbers, runtime_addr, self->methods->len + 1);
  return keep (self, &method);
}

/* The old methods of a redefined class are freed at some later time, which no count tells. */
static gboolean
is_in_place (TachoJvm *self, TachoJvmMethod *method, guint64 runtime_addr)
{
  const TachoJvmLayout *layout = &self->layout;

  method->checked_ns = tacho_monotonic_ns ();
  return tacho_jvm_field_read (layout->const_method, self->memory, runtime_addr) ==
             method->constants_addr &&
         tacho_jvm_field_read (layout->pool, self->memory, method->constants_addr) ==
             method->pool_addr &&
         tacho_jvm_field_read (layout->pool_class, self->memory, method->pool_addr) ==
             method->class_addr;
}

TachoJvmMethod *
tacho_jvm_read_method (TachoJvm *self, guint64 runtime_addr, gint64 time_ns)
{
  guint32 number = tacho_map_get (&self->method_numbers, runtime_addr);
  TachoJvmMethod *known = number != 0 ? self->methods->pdata[number - 1] : NULL;

  if (known != NULL && known->tally.n_classes == tacho_jvm_tally_after (self, time_ns).n_classes)
    {
      if (known->checked_ns >= time_ns)
        return known;
      if (tacho_jvm_had_settled_methods (self, known->tally.time_ns) &&
          (self->is_gone || is_in_place (self, known, runtime_addr)))
        return known;
      known->checked_ns = 0;
    }
  if (runtime_addr % sizeof runtime_addr != 0 || self->size > 2 * TACHO_JVM_MAX_CACHE_SIZE)
    return NULL;
  return read_method (self, runtime_addr, known);
}

gboolean
tacho_jvm_method_is_proved (TachoJvm *self, const TachoJvmMethod *method, gint64 time_ns)
{
  return tacho_jvm_kept_methods (self, time_ns, method->tally) &&
         tacho_jvm_can_vouch (self, time_ns);
}

TachoJvmMethod *
tacho_jvm_add_stub (TachoJvm *self, const char *name)
{
  return keep (self, &(TachoJvmMethod){
                         .function = { g_strdup (name), g_strdup (""), .code = TACHO_CODE_JIT } });
}

void
tacho_jvm_method_free (gpointer self)
{
  clear_method (self);
  g_free (self);
}

gboolean
tacho_jvm_push (TachoWalk *walk, TachoJvmMethod *method, guint32 line)
{
  TachoJvmMethod unknown = { .function = { "", "", .code = TACHO_CODE_JAVA } };

  if (method == NULL)
    method = &unknown;
  if (method->number == 0 ||
      method->functions_serial != tacho_functions_get_serial (walk->functions))
    {
      method->number = tacho_functions_add (walk->functions, &method->function);
      method->functions_serial = tacho_functions_get_serial (walk->functions);
    }
  return tacho_walk_push (walk, &(TachoPlace){ .frame = { method != &unknown ? line : 0,
                                                          { method->number },
                                                          TACHO_FRAME_LANGUAGE } });
}
