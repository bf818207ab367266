/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "import/folded-stack.h"

#include "base/error.h"

#include <string.h>

#define SUFFIX_LENGTH (sizeof "_[k]" - 1)

/* A real function and the frames inlined into it are one location. */
typedef struct
{
  TachoDict *dict;
  TachoId callers;
  guint depth;
  TachoCode code;
  TachoId symbol;
  guint n_levels;
} Builder;

/* Exports write a semicolon inside a name as \x3b. Other escapes are fine as text, and stay. */
static TachoId
add_name (TachoDict *dict, char *name)
{
  char *out = strchr (name, '\\');

  if (out != NULL)
    {
      for (const char *in = out; *in != '\0'; in++)
        if (strncmp (in, "\\x3b", 4) == 0)
          {
            *out++ = ';';
            in += 3;
          }
        else
          *out++ = *in;
      *out = '\0';
    }
  return tacho_dict_add_string (dict, name);
}

static gboolean
take_suffix (char *name, gsize length, const char *suffix)
{
  if (length <= SUFFIX_LENGTH || memcmp (name + length - SUFFIX_LENGTH, suffix, SUFFIX_LENGTH) != 0)
    return FALSE;
  name[length - SUFFIX_LENGTH] = '\0';
  return TRUE;
}

static void
end_location (Builder *self)
{
  TachoFile file = { 0 };
  TachoId location;

  if (self->n_levels == 0)
    return;
  if (self->code != TACHO_CODE_NATIVE)
    file.path =
        tacho_dict_add_string (self->dict, self->code == TACHO_CODE_KERNEL ? "[kernel]" : "[jit]");
  location = tacho_dict_add_named_location (self->dict, tacho_dict_add_file (self->dict, &file),
                                            self->code, self->symbol);
  self->callers = tacho_dict_add_stack (self->dict, self->callers, location);
  self->symbol = 0;
  self->n_levels = 0;
}

static void
add_frame (Builder *self, char *name, gsize length)
{
  /* Elsewhere the suffix stays a part of the name, so that an export spells it the same. */
  gboolean can_inline = self->n_levels > 0 && self->n_levels < TACHO_MAX_INLINE_DEPTH &&
                        self->code != TACHO_CODE_KERNEL;
  TachoSymbol symbol = { 0 };

  if (!can_inline || !take_suffix (name, length, "_[i]"))
    {
      end_location (self);
      self->depth++;
      if (take_suffix (name, length, "_[k]"))
        self->code = TACHO_CODE_KERNEL;
      else
        self->code = take_suffix (name, length, "_[j]") ? TACHO_CODE_JIT : TACHO_CODE_NATIVE;
    }
  symbol.function = add_name (self->dict, name);
  symbol.inlined_into = self->symbol;
  self->symbol = tacho_dict_add_symbol (self->dict, &symbol);
  self->n_levels++;
}

gboolean
tacho_folded_parse_stack (char *text, TachoDict *dict, TachoEvent *sample, GError **error)
{
  Builder builder = { .dict = dict };
  TachoTask task = { .owner = TACHO_NO_UID };

  sample->sample.end = TACHO_END_UNSTATED;
  for (guint field = 0; text != NULL; field++)
    {
      char *name = strsep (&text, ";");
      gsize length = strlen (name);

      if (length > TACHO_MAX_NAME_LENGTH)
        return tacho_fail (error, TACHO_ERROR_LIMIT, "a name is longer than the limit of %d bytes",
                           TACHO_MAX_NAME_LENGTH);
      if (field == 0)
        task.comm = task.process = add_name (dict, name);
      else if (field == 1 && strcmp (name, "[truncated]") == 0)
        sample->sample.end = TACHO_END_IMPORTED;
      else if (length > 0)
        add_frame (&builder, name, length);
      if (builder.depth > TACHO_MAX_STACK_DEPTH)
        return tacho_fail (error, TACHO_ERROR_LIMIT,
                           "the stack is deeper than the limit of %d frames",
                           TACHO_MAX_STACK_DEPTH);
    }
  end_location (&builder);
  sample->task = tacho_dict_add_task (dict, &task);
  sample->sample.stack = builder.callers;
  return TRUE;
}
