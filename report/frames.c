/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "report/frames.h"

#include "base/map.h"
#include "report/file-labels.h"
#include "report/namesakes.h"

typedef struct
{
  guint32 first;
  guint32 count; /* 0 until the location is met */
} Chain;

struct TachoFrames
{
  TachoDict *dict;
  gboolean hide_inlined;
  TachoNamesakes *namesakes;
  TachoFileLabels *file_labels;
  GArray *frames;
  GArray *functions;
  GArray *chains;                            /* by location */
  GArray *stack;                             /* the last one expanded */
  TachoMap functions_by_code[TACHO_N_CODES]; /* from label and path */
};

TachoFrames *
tacho_frames_new (TachoDict *dict, gboolean hide_inlined)
{
  static const char truncated[] = "[truncated]";
  const TachoFunction functions[] = {
    { "", "", "", "", 0, "", "", "", "" },
    [TACHO_TRUNCATED] = { truncated, "", "", "", TACHO_MARK_TRUNCATED, truncated, "", "", "" },
  };
  const TachoStackFrame frames[] = {
    { .source = "", .stamp = "" },
    [TACHO_TRUNCATED] = { TACHO_TRUNCATED, TACHO_MARK_TRUNCATED, .source = "", .stamp = "" },
  };
  TachoFrames *self = g_new0 (TachoFrames, 1);

  self->dict = tacho_dict_ref (dict);
  self->hide_inlined = hide_inlined;
  self->namesakes = tacho_namesakes_new (dict);
  self->file_labels = tacho_file_labels_new (dict);
  self->frames = g_array_new (FALSE, FALSE, sizeof (TachoStackFrame));
  self->functions = g_array_new (FALSE, FALSE, sizeof (TachoFunction));
  self->chains = g_array_new (FALSE, TRUE, sizeof (Chain));
  self->stack = g_array_sized_new (FALSE, FALSE, sizeof (guint32), 256);
  g_array_append_vals (self->frames, frames, G_N_ELEMENTS (frames));
  g_array_append_vals (self->functions, functions, G_N_ELEMENTS (functions));
  return self;
}

void
tacho_frames_free (TachoFrames *self)
{
  for (gsize i = 0; i < G_N_ELEMENTS (self->functions_by_code); i++)
    tacho_map_clear (&self->functions_by_code[i]);
  tacho_namesakes_free (self->namesakes);
  tacho_file_labels_free (self->file_labels);
  g_array_unref (self->frames);
  g_array_unref (self->functions);
  g_array_unref (self->chains);
  g_array_unref (self->stack);
  tacho_dict_unref (self->dict);
  g_free (self);
}

static guint32
marks_of_location (const TachoLocation *location)
{
  return (location->code == TACHO_CODE_KERNEL ? TACHO_MARK_KERNEL : 0) |
         (location->code == TACHO_CODE_JIT ? TACHO_MARK_JIT : 0) |
         (location->code >= TACHO_CODE_PYTHON ? location->code * TACHO_MARK_LANGUAGE : 0) |
         (location->unknown != TACHO_UNKNOWN_NONE ? TACHO_MARK_UNKNOWN : 0);
}

static guint32
intern_function (TachoFrames *self, const TachoLocation *location, const TachoSymbol *symbol)
{
  TachoMap *map = &self->functions_by_code[location->code];
  const TachoFile *file = tacho_dict_file (self->dict, location->file);
  TachoId label = tacho_namesakes_get_label (self->namesakes, location->file, symbol);
  guint64 key = tacho_map_key (label, file->path);
  guint32 id = tacho_map_get (map, key);
  TachoFunction *function;

  if (id == 0)
    {
      TachoFunction fresh = {
        .name = label ? tacho_dict_string (self->dict, label) : "[unknown]",
        .path = tacho_dict_string (self->dict, file->path),
        .library = tacho_file_labels_get (self->file_labels, location),
        .source = "",
        .marks = marks_of_location (location) | (symbol->function ? 0 : TACHO_MARK_UNKNOWN),
        .signature = "",
        .declared = "",
        .build_id = tacho_dict_string (self->dict, file->build_id),
      };

      fresh.plain_name =
          label != symbol->function ? tacho_dict_string (self->dict, symbol->function) : fresh.name;
      id = self->functions->len;
      g_array_append_val (self->functions, fresh);
      tacho_map_set (map, key, id);
    }
  function = &g_array_index (self->functions, TachoFunction, id);
  if (*function->source == '\0')
    function->source = tacho_dict_string (self->dict, symbol->source);
  if (symbol->signature != 0 && *function->signature == '\0')
    function->signature = tacho_dict_string (self->dict, symbol->signature);
  if (symbol->declared != 0 && *function->declared == '\0')
    function->declared = tacho_dict_string (self->dict, symbol->declared);
  return id;
}

guint32
tacho_frames_intern_name (TachoFrames *self, TachoId name)
{
  return intern_function (self, &(TachoLocation){ 0 }, &(TachoSymbol){ .function = name });
}

static Chain
add_chain (TachoFrames *self, TachoId id)
{
  const TachoLocation *location = tacho_dict_location (self->dict, id);
  const TachoSymbol *symbol = tacho_dict_symbol (self->dict, location->symbol);
  const TachoSymbol *outermost = symbol;
  Chain chain = { self->frames->len, 1 };

  for (; outermost->inlined_into != 0; chain.count++)
    outermost = tacho_dict_symbol (self->dict, outermost->inlined_into);
  if (self->hide_inlined)
    {
      symbol = outermost;
      chain.count = 1;
    }
  g_array_set_size (self->frames, chain.first + chain.count);
  for (guint32 level = chain.count; level-- > 0;)
    {
      g_array_index (self->frames, TachoStackFrame, chain.first + level) = (TachoStackFrame){
        .function = intern_function (self, location, symbol),
        .marks = marks_of_location (location) | (level > 0 ? TACHO_MARK_INLINED : 0),
        .location = id,
        .line = symbol->line,
        .source = tacho_dict_string (self->dict, symbol->source),
        .stamp = tacho_dict_string (self->dict, symbol->stamp),
        .source_id = symbol->source,
      };
      symbol = tacho_dict_symbol (self->dict, symbol->inlined_into);
    }
  return chain;
}

guint32
tacho_frames_of_location (TachoFrames *self, TachoId location, guint *count)
{
  Chain *chain;

  if (location >= self->chains->len)
    g_array_set_size (self->chains, location + 1);
  chain = &g_array_index (self->chains, Chain, location);
  if (chain->count == 0)
    *chain = add_chain (self, location);
  *count = chain->count;
  return chain->first;
}

static void
push_frame (GArray *stack, guint *depth, guint32 frame)
{
  if (*depth == stack->len)
    g_array_set_size (stack, MAX (256, 2 * stack->len));
  g_array_index (stack, guint32, (*depth)++) = frame;
}

const guint32 *
tacho_frames_of_stack (TachoFrames *self, TachoId stack, TachoEnd end, guint *count)
{
  guint32 *frames;
  guint depth = 0;

  while (stack != 0)
    {
      const TachoStack *entry = tacho_dict_stack (self->dict, stack);
      guint levels;
      guint32 first = tacho_frames_of_location (self, entry->location, &levels);

      while (levels-- > 0)
        push_frame (self->stack, &depth, first + levels);
      stack = entry->caller;
    }
  if (tacho_end_is_truncated (end))
    push_frame (self->stack, &depth, TACHO_TRUNCATED);

  frames = &g_array_index (self->stack, guint32, 0);
  for (guint i = 0; i < depth / 2; i++)
    {
      guint32 inner = frames[i];

      frames[i] = frames[depth - 1 - i];
      frames[depth - 1 - i] = inner;
    }
  *count = depth;
  return frames;
}

const TachoStackFrame *
tacho_frames_get (const TachoFrames *self, guint32 frame)
{
  return &g_array_index (self->frames, TachoStackFrame, frame);
}

const TachoFunction *
tacho_frames_get_function (const TachoFrames *self, guint32 function)
{
  return &g_array_index (self->functions, TachoFunction, function);
}

guint32
tacho_frames_count (const TachoFrames *self)
{
  return self->frames->len;
}

guint32
tacho_frames_count_functions (const TachoFrames *self)
{
  return self->functions->len;
}
