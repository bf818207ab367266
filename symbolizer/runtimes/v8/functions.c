/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "symbolizer/runtimes/v8/functions.h"

#include "base/clock.h"

#define MAX_SOURCE_LENGTH (64 * 1024 * 1024)
#define SMALL_SOURCE_LENGTH (16 * 1024)
#define CHARACTERS_PER_BYTE 32
#define KIND_MASK 31         /* of a function's flags; 0 is a plain one */
#define FIRST_INITIALIZER 24 /* these kinds set the fields of a class or of its instance */
#define MAX_LINES (1024 * 1024)
#define TOP_LEVEL "(top level)"

/* The words of a Script. */
enum
{
  SCRIPT_SOURCE = 1,
  SCRIPT_NAME,
  SCRIPT_FIRST_LINE,
  SCRIPT_FIRST_COLUMN,
};

/* A ScopeInfo has two words for each variable, unless it has so many that their names are in a
 * table. Its flags say what follows those. */
enum
{
  SCOPE_FLAGS = 1,
  SCOPE_N_VARIABLES = 3,
  SCOPE_START, /* if its variables start further on; else it follows the names */
  MAX_LISTED_NAMES = 74,
  HAS_CLASS_VARIABLE = 1 << 10,
  HAS_NAME = 3 << 12,
  HAS_INFERRED_NAME = 1 << 14,
};

struct TachoV8Script
{
  guint64 thread_key;
  guint64 pointer;
  guint32 key;
  char *source;
  guint32 first_line; /* from 0, in the file that it was taken from */
  guint32 first_column;
  GArray *starts; /* the position of each line but the first */
  guint32 n_counted;
  gunichar2 last;
};

void
tacho_v8_script_free (gpointer data)
{
  TachoV8Script *self = data;

  g_free (self->source);
  g_array_unref (self->starts);
  g_free (self);
}

void
tacho_v8_function_free (gpointer data)
{
  TachoV8Function *self = data;

  g_free ((char *) self->function.name);
  g_free ((char *) self->function.source);
  g_clear_pointer (&self->positions, g_array_unref);
  g_free (self);
}

static void
end_line (TachoV8Script *self, gunichar2 unit, guint32 position)
{
  guint32 start = position + 1;

  if (self->starts->len == MAX_LINES)
    return;
  if (unit == '\n' && self->last == '\r' &&
      g_array_index (self->starts, guint32, self->starts->len - 1) == position)
    self->starts->len--;
  g_array_append_val (self->starts, start);
  self->last = unit;
}

static void
count_lines (const guint8 *characters, guint count, guint width, gpointer data)
{
  TachoV8Script *self = data;

  for (guint i = 0; i < count; i++)
    {
      gunichar2 unit =
          width == 1 ? characters[i]
                     : (gunichar2) (characters[(gsize) 2 * i] | characters[(gsize) 2 * i + 1] << 8);

      if (G_UNLIKELY (unit == '\n' || unit == '\r' || (unit | 1) == 0x2029))
        end_line (self, unit, self->n_counted + i);
    }
  self->n_counted += count;
}

/* A URL may hold a password, a token or the very code. */
static char *
make_path (const char *name)
{
  const char *scheme = g_uri_peek_scheme (name);
  g_autofree char *plain = g_strndup (name, strcspn (name, scheme != NULL ? "?#" : "?"));
  const char *host = scheme != NULL ? plain + strlen (scheme) + 1 : "";
  char *path;

  if (*plain == '\0')
    return g_strdup ("[eval]");
  if ((path = g_filename_from_uri (plain, NULL, NULL)) != NULL)
    return path;
  if (g_strcmp0 (scheme, "data") == 0 ||
      (g_str_has_prefix (host, "//") && host[2 + strcspn (host + 2, "/@")] == '@'))
    return g_strconcat (scheme, ":", NULL);
  return g_steal_pointer (&plain);
}

static guint32
get_source_length (const TachoV8Object *source)
{
  return source->halves[TACHO_V8_STRING_LENGTH / sizeof (guint32)];
}

/* A large script's lines take room, and reading it takes time, which counts as room too. Past the
 * limit of those it has no lines. */
static TachoV8Script *
read_script (TachoV8 *self, const TachoV8Object *object, guint32 key)
{
  guint64 members = object->pointer - 1;
  g_autofree char *name =
      tacho_v8_read_text (self, members + SCRIPT_NAME * sizeof members, object->words[SCRIPT_NAME]);
  TachoV8Object source = tacho_v8_read (self, object->words[SCRIPT_SOURCE]);
  gboolean is_large = get_source_length (&source) > SMALL_SOURCE_LENGTH, is_read;
  TachoV8Script *script;

  if (name == NULL)
    return NULL;
  script = g_new0 (TachoV8Script, 1);
  *script = (TachoV8Script){ self->thread.key,
                             object->pointer,
                             key,
                             make_path (name),
                             tacho_v8_get_integer (object->words[SCRIPT_FIRST_LINE]),
                             tacho_v8_get_integer (object->words[SCRIPT_FIRST_COLUMN]),
                             .starts = g_array_new (FALSE, FALSE, sizeof (guint32)) };
  is_read = tacho_v8_visit_string (
      self, members + SCRIPT_SOURCE * sizeof members, &source,
      is_large && self->large_size >= TACHO_V8_MAX_LARGE_SIZE ? 0 : MAX_SOURCE_LENGTH, count_lines,
      script);
  *(is_large ? &self->large_size : &self->size) +=
      script->starts->len * sizeof (guint32) + script->n_counted / CHARACTERS_PER_BYTE;
  if (is_read && tacho_v8_can_keep (self))
    return script;
  tacho_v8_script_free (script);
  return NULL;
}

static const TachoV8Script *
find_script (TachoV8 *self, const TachoV8Object *object, guint32 key)
{
  guint64 place = tacho_hash (object->pointer) ^ key ^ self->thread.key;
  guint32 number = tacho_map_get (&self->script_numbers, place);
  TachoV8Script *script = number != 0 ? self->scripts->pdata[number - 1] : NULL;

  if (script != NULL && script->thread_key == self->thread.key &&
      script->pointer == object->pointer && script->key == key)
    return script;
  if ((script = read_script (self, object, key)) == NULL)
    return NULL;
  g_ptr_array_add (self->scripts, script);
  tacho_map_set (&self->script_numbers, place, self->scripts->len);
  self->size += sizeof *script + strlen (script->source);
  return script;
}

/* Both count from 1, as in a stack trace. The line is 0 past those that were counted. */
static guint32
locate (const TachoV8Script *self, guint32 position, guint32 *column)
{
  const guint32 *starts = (const guint32 *) (gconstpointer) self->starts->data;
  guint low = 0, high = self->starts->len;

  while (low < high)
    {
      guint middle = (low + high) / 2;

      if (starts[middle] <= position)
        low = middle + 1;
      else
        high = middle;
    }
  *column = 1 + (low > 0 ? position - starts[low - 1] : position + self->first_column);
  return position <= self->n_counted && low < MAX_LINES
             ? (guint32) CLAMP ((gint64) (gint32) self->first_line + low + 1, 0, G_MAXINT32)
             : 0;
}

/* Returns the name, or else the one that V8 has inferred from an assignment; or NULL. */
static char *
read_scope (TachoV8 *self, guint64 pointer, guint kind, guint32 *start)
{
  const TachoV8Build *build = self->build;
  TachoV8Object scope = tacho_v8_read (self, pointer);
  gboolean starts_early = build->scope_variables > SCOPE_START;
  guint32 flags = scope.halves[2 * SCOPE_FLAGS + !starts_early];
  guint64 count = tacho_v8_get_integer (scope.words[SCOPE_N_VARIABLES]);
  guint64 first = build->scope_variables + count + (count <= MAX_LISTED_NAMES ? count : 1) +
                  ((flags & HAS_CLASS_VARIABLE) != 0);
  guint64 slots = pointer - 1 + first * sizeof first, words[4];
  guint inferred = flags & HAS_NAME ? 2 : 0, end = inferred + ((flags & HAS_INFERRED_NAME) != 0);
  g_autofree char *name = NULL;

  if (scope.type != build->scope_type ||
      !tacho_memory_read (self->memory, slots, words, (end + !starts_early) * sizeof *words))
    return NULL;
  *start = tacho_v8_get_integer (starts_early ? scope.words[SCOPE_START] : words[end]);
  if (kind >= FIRST_INITIALIZER)
    return g_strdup ("(class initializer)");
  name = flags & HAS_NAME ? tacho_v8_read_text (self, slots, words[0]) : g_strdup ("");
  if (name != NULL && *name == '\0' && end > inferred)
    {
      g_free (name);
      name = tacho_v8_read_text (self, slots + inferred * sizeof slots, words[inferred]);
    }
  if (name == NULL || *name != '\0')
    return g_steal_pointer (&name);

  /* Node wraps each file of CommonJS in a function. */
  return g_strdup (*start == 0 && kind == 0 ? TOP_LEVEL : "(anonymous)");
}

TachoV8Function *
tacho_v8_add_function (TachoV8 *self, char *name, char *source, TachoCode code)
{
  TachoV8Function *function = g_new0 (TachoV8Function, 1);

  function->function = (TachoLanguageFunction){ name, source, .code = code };
  g_ptr_array_add (self->functions, function);
  self->size += sizeof *function + tacho_language_function_get_size (&function->function);
  return function;
}

static guint64
make_key (const TachoV8 *self, const TachoV8Frame *frame)
{
  return tacho_hash (frame->object) ^ tacho_map_key (frame->script_key, frame->number) ^
         self->thread.key;
}

gboolean
tacho_v8_function_is_of (const TachoV8 *self, const TachoV8Function *function,
                         const TachoV8Frame *frame)
{
  return function->thread_key == self->thread.key && function->script_key == frame->script_key &&
         function->script_number == frame->number;
}

/* For a @frame without its object, that at any address. */
static TachoV8Function *
recall (TachoV8 *self, const TachoV8Frame *frame)
{
  guint32 number = tacho_map_get (&self->function_numbers, make_key (self, frame));
  TachoV8Function *function = number != 0 ? self->functions->pdata[number - 1] : NULL;

  return function != NULL && (function->shared == frame->object || frame->object == 0) &&
                 tacho_v8_function_is_of (self, function, frame)
             ? function
             : NULL;
}

static TachoV8Frame
drop_object (TachoV8Frame frame)
{
  frame.object = 0;
  return frame;
}

/* Reads a SharedFunctionInfo and its Script. Returns it as the sampler would have, or zeroes. */
static TachoV8Frame
identify (TachoV8 *self, guint64 pointer, TachoV8Object *shared, TachoV8Object *script)
{
  const TachoV8Layout *layout = &self->build->layout;
  TachoV8Frame frame = { .object = pointer };

  *shared = tacho_v8_read (self, pointer);
  if (shared->type != self->build->shared_type)
    return (TachoV8Frame){ 0 };
  *script = tacho_v8_read (self, tacho_v8_get_member (shared, layout->shared_script));
  if (layout->debug_info_type != 0 && script->type == layout->debug_info_type)
    *script = tacho_v8_read (self, tacho_v8_get_member (script, TACHO_V8_DEBUG_INFO_SCRIPT));
  if (script->type == TACHO_V8_NO_TYPE)
    return (TachoV8Frame){ 0 };
  frame.number = shared->halves[layout->shared_number / sizeof (guint32)];
  if (script->type == layout->script_type &&
      tacho_v8_get_integer (tacho_v8_get_member (script, TACHO_V8_SCRIPT_KIND)) !=
          TACHO_V8_SCRIPT_OF_WASM)
    frame.script_key = tacho_v8_get_script_key (
        tacho_v8_get_member (script, TACHO_V8_SCRIPT_ID),
        (guint32) tacho_v8_read_word (self,
                                      script->words[SCRIPT_SOURCE] - 1 + TACHO_V8_STRING_LENGTH));
  return frame;
}

static TachoV8Function *
add (TachoV8 *self, const TachoV8Frame *frame, const TachoV8Object *shared,
     const TachoV8Object *script_object)
{
  const TachoV8Build *build = self->build;
  guint64 scope = tacho_v8_get_member (shared, build->shared_scope);
  const TachoV8Script *script = find_script (self, script_object, frame->script_key);
  guint kind = shared->halves[build->layout.shared_number / sizeof (guint32) - 1] & KIND_MASK;
  TachoV8Frame anywhere = drop_object (*frame);
  guint32 start = 0;
  g_autofree char *name = script == NULL       ? NULL
                          : frame->number == 0 ? g_strdup (TOP_LEVEL)
                                               : read_scope (self, scope, kind, &start);
  TachoV8Object again = tacho_v8_read (self, name != NULL ? shared->pointer : 0);
  TachoV8Function *function;

  if (again.type != build->shared_type ||
      tacho_v8_get_member (&again, build->shared_scope) != scope ||
      tacho_v8_get_member (&again, build->layout.shared_script) !=
          tacho_v8_get_member (shared, build->layout.shared_script) ||
      !tacho_v8_can_keep (self))
    return NULL;
  function = tacho_v8_add_function (self, g_steal_pointer (&name), g_strdup (script->source),
                                    TACHO_CODE_JAVASCRIPT);
  function->function.first_line = locate (script, start, &function->function.first_column);
  function->thread_key = self->thread.key;
  function->shared = frame->object;
  function->script_key = frame->script_key;
  function->script_number = frame->number;
  function->script = script;
  tacho_map_set (&self->function_numbers, make_key (self, frame), self->functions->len);
  tacho_map_set (&self->function_numbers, make_key (self, &anywhere), self->functions->len);
  return function;
}

TachoV8Function *
tacho_v8_find_function (TachoV8 *self, const TachoV8Frame *frame)
{
  TachoV8Function *function = recall (self, frame);
  TachoV8Object shared, script;
  TachoV8Frame now;

  if (function != NULL)
    return function;
  now = identify (self, frame->object, &shared, &script);
  if (now.script_key != 0 && now.script_key == frame->script_key && now.number == frame->number)
    return add (self, &now, &shared, &script);

  /* It has moved since the sample, but may have been read where it was before. */
  now = drop_object (*frame);
  return recall (self, &now);
}

gboolean
tacho_v8_read_function (TachoV8 *self, guint64 pointer, TachoV8Function **function)
{
  TachoV8Object shared, script;
  TachoV8Frame now = identify (self, pointer, &shared, &script);

  *function = NULL;
  if (now.script_key == 0)
    return now.object != 0;
  if ((*function = recall (self, &now)) == NULL)
    *function = add (self, &now, &shared, &script);
  return *function != NULL;
}

guint32
tacho_v8_function_get_line (const TachoV8Function *self, TachoV8Position *position)
{
  guint32 column;

  if (position == NULL || self->script == NULL)
    return self->function.first_line;
  if (position->line == 0)
    position->line = locate (self->script, position->position, &column);
  return position->line;
}

/* V8 drops bytecode that has not run for a while, but makes the same again. */
static void
read_positions (TachoV8 *self, TachoV8Function *function)
{
  TachoV8Object shared, script;
  TachoV8Frame now = identify (self, function->shared, &shared, &script);

  function->tried_ns = tacho_monotonic_ns ();
  if (tacho_v8_function_is_of (self, function, &now))
    function->positions =
        tacho_v8_read_bytecode_positions (self, shared.words[1], &function->bytecode_size);
  if (!tacho_v8_can_keep (self))
    g_clear_pointer (&function->positions, g_array_unref);
  if (function->positions != NULL)
    self->size += function->positions->len * sizeof (TachoV8Position);
}

guint32
tacho_v8_find_bytecode_line (TachoV8 *self, TachoV8Function *function, guint64 offset,
                             gint64 time_ns)
{
  if (function->positions == NULL && function->tried_ns < time_ns)
    read_positions (self, function);
  if (function->positions == NULL || offset >= function->bytecode_size)
    return 0;
  return tacho_v8_function_get_line (
      function, tacho_v8_positions_find (function->positions, (guint32) offset));
}
