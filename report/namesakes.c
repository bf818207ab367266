/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "report/namesakes.h"

#include "base/map.h"

#include <string.h>

#define ANY_SIGNATURE G_MAXUINT32
#define MAX_LABELLED_LENGTH 16384 /* each namesake has a copy of the name */

/* How much of its place a label needs. */
typedef enum
{
  SHOW_NOTHING,
  SHOW_FILE,
  SHOW_LINE,
  SHOW_FOLDER,
} Detail;

/* Evidence comes from within one build, because a line or a parameter that changed between two
 * builds makes no second function. What follows from it holds for all builds of that path. */
struct TachoNamesakes
{
  TachoDict *dict;
  TachoId n_locations; /* that were looked at */
  GArray *last_files;  /* by symbol: one more than the file in which it was last looked at */

  /* By a name in a build, and more. */
  TachoMap first_signatures; /* also by the place */
  TachoMap first_places;     /* also by the signature, and by a part of the place */

  /* By a name in a path. */
  TachoMap overloaded;
  TachoMap details; /* also by the signature */
};

TachoNamesakes *
tacho_namesakes_new (TachoDict *dict)
{
  TachoNamesakes *self = g_new0 (TachoNamesakes, 1);

  self->dict = dict;
  self->last_files = g_array_new (FALSE, TRUE, sizeof (TachoId));
  return self;
}

void
tacho_namesakes_free (TachoNamesakes *self)
{
  g_array_unref (self->last_files);
  tacho_map_clear (&self->first_signatures);
  tacho_map_clear (&self->first_places);
  tacho_map_clear (&self->overloaded);
  tacho_map_clear (&self->details);
  g_free (self);
}

TachoPlace
tacho_place_parse (const char *declared)
{
  const char *slash = strrchr (declared, '/');
  const char *file = slash != NULL ? slash + 1 : declared;
  const char *colon = strrchr (file, ':');

  return (TachoPlace){ declared, file, colon != NULL ? colon : file + strlen (file) };
}

static guint64
mix (guint64 key, guint64 more)
{
  return tacho_hash (key) ^ more;
}

static guint64
mix_text (guint64 key, const char *text, const char *end)
{
  for (key = tacho_hash (key); text < end; text++)
    key = key * 131 + (guchar) *text;
  return key;
}

/* Returns the first @value that came with @key. */
static TachoId
remember (TachoMap *map, guint64 key, TachoId value)
{
  TachoId first = tacho_map_get (map, key);

  if (first == 0)
    tacho_map_set (map, key, value);
  return first != 0 ? first : value;
}

/* A place from a symbol table has neither line nor folder, and agrees with any in that file. */
static Detail
tell_apart (TachoPlace a, TachoPlace b)
{
  if (a.line - a.file != b.line - b.file || memcmp (a.file, b.file, (gsize) (a.line - a.file)) != 0)
    return SHOW_FILE;
  if ((*a.line == '\0') != (*b.line == '\0'))
    return SHOW_NOTHING;
  if (!g_str_equal (a.line, b.line))
    return SHOW_LINE;
  return a.file > a.whole && b.file > b.whole && !g_str_equal (a.whole, b.whole) ? SHOW_FOLDER
                                                                                 : SHOW_NOTHING;
}

/* Comparing with the first of all, of its file and of its line finds every detail that is needed,
 * however many namesakes there are. */
static void
meet_place (TachoNamesakes *self, guint64 in_build, guint64 in_path, TachoId declared)
{
  TachoPlace place = tacho_place_parse (tacho_dict_string (self->dict, declared));
  const char *ends[] = { place.file, place.line, place.line + strlen (place.line) };

  for (gsize i = 0; i < G_N_ELEMENTS (ends); i++)
    {
      TachoId first =
          remember (&self->first_places, mix_text (in_build, place.file, ends[i]), declared);
      Detail detail =
          first != declared
              ? tell_apart (place, tacho_place_parse (tacho_dict_string (self->dict, first)))
              : SHOW_NOTHING;

      if (detail > tacho_map_get (&self->details, in_path))
        tacho_map_set (&self->details, in_path, detail);
    }
}

static void
meet_symbol (TachoNamesakes *self, TachoId file, const TachoSymbol *symbol)
{
  guint64 in_build = tacho_map_key (symbol->function, file);
  guint64 in_path = tacho_map_key (symbol->function, tacho_dict_file (self->dict, file)->path);

  if (symbol->declared != 0)
    meet_place (self, mix (in_build, ANY_SIGNATURE), mix (in_path, ANY_SIGNATURE),
                symbol->declared);
  if (symbol->signature == 0)
    return;
  if (remember (&self->first_signatures, mix (in_build, 0), symbol->signature) != symbol->signature)
    tacho_map_set (&self->overloaded, in_path, TRUE);
  if (symbol->declared == 0)
    return;
  remember (&self->first_signatures, mix (in_build, symbol->declared), symbol->signature);
  meet_place (self, mix (in_build, symbol->signature), mix (in_path, symbol->signature),
              symbol->declared);
}

static void
meet_new_locations (TachoNamesakes *self)
{
  g_array_set_size (self->last_files, tacho_dict_count (self->dict, TACHO_TABLE_SYMBOLS));
  while (self->n_locations < tacho_dict_count (self->dict, TACHO_TABLE_LOCATIONS))
    {
      const TachoLocation *location = tacho_dict_location (self->dict, self->n_locations++);
      TachoId *last_files = &g_array_index (self->last_files, TachoId, 0);

      for (TachoId id = location->symbol; id != 0 && last_files[id] != location->file + 1;
           id = tacho_dict_symbol (self->dict, id)->inlined_into)
        {
          last_files[id] = location->file + 1;
          meet_symbol (self, location->file, tacho_dict_symbol (self->dict, id));
        }
    }
}

TachoId
tacho_namesakes_get_label (TachoNamesakes *self, TachoId file, const TachoSymbol *symbol)
{
  guint64 in_path = tacho_map_key (symbol->function, tacho_dict_file (self->dict, file)->path);
  const char *name = tacho_dict_string (self->dict, symbol->function);
  g_autoptr (GString) label = NULL;
  TachoId signature = 0;
  TachoPlace place;
  Detail detail;

  if (symbol->signature == 0 && symbol->declared == 0)
    return symbol->function;
  if (self->n_locations < tacho_dict_count (self->dict, TACHO_TABLE_LOCATIONS))
    meet_new_locations (self);

  /* gcc states no parameters where a static function is inlined, but its own symbol has them. */
  if (tacho_map_get (&self->overloaded, in_path))
    signature =
        symbol->signature != 0
            ? symbol->signature
            : tacho_map_get (&self->first_signatures,
                             mix (tacho_map_key (symbol->function, file), symbol->declared));
  detail = tacho_map_get (&self->details, mix (in_path, signature ? signature : ANY_SIGNATURE));

  /* Rust's "{async_fn#0}" says nothing by itself. */
  if (name[0] == '{')
    detail = MAX (detail, SHOW_LINE);
  if (symbol->declared == 0)
    detail = SHOW_NOTHING;
  if (signature == 0 && detail == SHOW_NOTHING)
    return symbol->function;

  label = g_string_new_len (name, (gssize) strnlen (name, MAX_LABELLED_LENGTH));
  g_string_append (label, tacho_dict_string (self->dict, signature));
  place = tacho_place_parse (tacho_dict_string (self->dict, symbol->declared));
  if (detail == SHOW_FILE)
    g_string_append_printf (label, " (%.*s)", (int) (place.line - place.file), place.file);
  else if (detail != SHOW_NOTHING)
    g_string_append_printf (label, " (%s)", detail == SHOW_LINE ? place.file : place.whole);
  return tacho_dict_add_string (self->dict, label->str);
}
