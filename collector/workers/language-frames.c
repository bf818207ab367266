/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "collector/workers/language-frames.h"

#include <string.h>

static TachoId
add_location (TachoDict *dict, const TachoLanguageFunction *function, guint32 line)
{
  const char *slash = strrchr (function->source, '/');
  const char *language = tacho_code_get_language (function->code);
  g_autofree char *declared = NULL, *nowhere = NULL;
  TachoLocation location = { .code = function->code };
  TachoSymbol symbol = { .line = line };
  TachoFile file = { 0 };

  symbol.function = tacho_dict_add_string (dict, function->name);
  file.path = symbol.source = tacho_dict_add_string (dict, function->source);
  if (symbol.source != 0)
    declared = g_strdup_printf (function->first_column != 0 ? "%s:%u:%u" : "%s:%u",
                                slash != NULL ? slash + 1 : function->source, function->first_line,
                                function->first_column);
  else
    file.path = tacho_dict_add_string (
        dict, nowhere = g_strdup_printf ("[%s]", language != NULL ? language : "jit"));

  /* A file has only one, and a name in braces would always be shown with its place. */
  if (!g_str_equal (function->name, "{main}"))
    symbol.declared = tacho_dict_add_string (dict, declared);

  location.file = tacho_dict_add_file (dict, &file);
  if (symbol.function != 0)
    location.symbol = tacho_dict_add_symbol (dict, &symbol);
  else
    location.unknown = TACHO_UNKNOWN_UNREAD;
  location.variant = tacho_map_key (location.unknown, location.symbol);
  return tacho_dict_add_location (dict, &location);
}

TachoId
tacho_language_frames_add (TachoLanguageFrames *self, TachoDict *dict, const TachoUnwound *unwound,
                           const TachoFrame *frame)
{
  guint64 key = tacho_map_key (frame->function, (guint32) frame->addr);
  TachoId location;

  if (self->functions_serial != unwound->functions_serial)
    tacho_language_frames_clear (self);
  self->functions_serial = unwound->functions_serial;
  location = tacho_map_get (&self->locations, key);
  if (location == 0)
    {
      location =
          add_location (dict, &unwound->functions[frame->function - 1], (guint32) frame->addr);
      tacho_map_set (&self->locations, key, location);
    }
  return location;
}

void
tacho_language_frames_clear (TachoLanguageFrames *self)
{
  tacho_map_clear (&self->locations);
}
