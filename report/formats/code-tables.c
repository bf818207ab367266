/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "report/formats/code-tables.h"

#include "base/pprof-fields.h"
#include "base/protobuf.h"
#include "base/text.h"

enum
{
  FILES,
  FUNCTIONS,
  LOCATIONS,
};

TachoCodeTables *
tacho_code_tables_new (const TachoDict *dict, TachoFrames *frames)
{
  TachoCodeTables *self = g_new0 (TachoCodeTables, 1);

  self->dict = dict;
  self->frames = frames;
  self->strings = tacho_string_table_new ();
  self->mappings = g_array_new (FALSE, FALSE, sizeof (TachoTableMapping));
  self->functions = g_array_new (FALSE, FALSE, sizeof (TachoTableFunction));
  self->locations = g_array_new (FALSE, FALSE, sizeof (TachoTableLocation));
  self->lines = g_array_new (FALSE, FALSE, sizeof (TachoTableLine));
  return self;
}

void
tacho_code_tables_free (TachoCodeTables *self)
{
  tacho_string_table_free (self->strings);
  g_array_unref (self->mappings);
  g_array_unref (self->functions);
  g_array_unref (self->locations);
  g_array_unref (self->lines);
  for (gsize i = 0; i < G_N_ELEMENTS (self->numbers); i++)
    tacho_map_clear (&self->numbers[i]);
  g_free (self);
}

guint32
tacho_code_tables_add_string (TachoCodeTables *self, const char *text)
{
  g_autofree char *safe = tacho_text_within (text, TACHO_MAX_TABLE_STRING);

  return tacho_string_table_add (self->strings, safe);
}

guint32
tacho_code_tables_add_file (TachoCodeTables *self, TachoId id)
{
  guint32 number = tacho_map_number (&self->numbers[FILES], id);
  const TachoFile *file = tacho_dict_file (self->dict, id);

  if (number > self->mappings->len)
    {
      TachoTableMapping mapping = { .limit = 1 };

      mapping.path =
          tacho_code_tables_add_string (self, tacho_dict_string (self->dict, file->path));
      mapping.build_id =
          tacho_code_tables_add_string (self, tacho_dict_string (self->dict, file->build_id));
      g_array_append_val (self->mappings, mapping);
    }
  return number;
}

static TachoTableLine
make_line (TachoCodeTables *self, const TachoStackFrame *frame)
{
  guint32 number =
      tacho_map_number (&self->numbers[FUNCTIONS], tacho_code_tables_key_function (frame));

  if (number > self->functions->len)
    {
      TachoTableFunction function;

      function.name = tacho_code_tables_add_string (
          self, tacho_frames_get_function (self->frames, frame->function)->name);
      function.source = tacho_code_tables_add_string (self, frame->source);
      g_array_append_val (self->functions, function);
    }
  return (TachoTableLine){ number, frame->line };
}

guint32
tacho_code_tables_add_location (TachoCodeTables *self, TachoId id)
{
  guint32 number = tacho_map_number (&self->numbers[LOCATIONS], id), first = TACHO_TRUNCATED;
  const TachoLocation *location;
  TachoTableLocation entry = { .first_line = self->lines->len, .n_lines = 1 };
  TachoTableMapping *mapping;

  if (number <= self->locations->len)
    return number;
  if (id != TACHO_TRUNCATED_LOCATION)
    first = tacho_frames_of_location (self->frames, id, &entry.n_lines);
  location = tacho_dict_location (self->dict, id != TACHO_TRUNCATED_LOCATION ? id : 0);
  entry.address = location->elf_addr;
  entry.mapping = tacho_code_tables_add_file (self, location->file);
  mapping = &g_array_index (self->mappings, TachoTableMapping, entry.mapping - 1);
  mapping->limit = MAX (mapping->limit, MIN (entry.address, G_MAXUINT64 - 1) + 1);
  for (guint level = entry.n_lines; level-- > 0;)
    {
      TachoTableLine line = make_line (self, tacho_frames_get (self->frames, first + level));

      mapping->has_lines |= line.number != 0;
      g_array_append_val (self->lines, line);
    }
  g_array_append_val (self->locations, entry);
  return number;
}

void
tacho_code_tables_put_type (TachoCodeTables *self, GString *out, guint field, const char *type,
                            const char *unit)
{
  gsize start = out->len;

  tacho_proto_put_number (out, TYPE_NAME, tacho_code_tables_add_string (self, type));
  tacho_proto_put_number (out, TYPE_UNIT, tacho_code_tables_add_string (self, unit));
  tacho_proto_enclose (out, field, start);
}

void
tacho_code_tables_put_lines (const TachoCodeTables *self, GString *out, guint field,
                             const TachoTableLocation *location)
{
  for (guint i = 0; i < location->n_lines; i++)
    {
      const TachoTableLine *line =
          &g_array_index (self->lines, TachoTableLine, location->first_line + i);
      gsize start = out->len;

      tacho_proto_put_number (out, LINE_FUNCTION, line->function);
      tacho_proto_put_number (out, LINE_NUMBER, line->number);
      tacho_proto_enclose (out, field, start);
    }
}

static void
put_mapping (GString *out, guint32 id, const TachoTableMapping *mapping)
{
  gsize start = out->len;

  tacho_proto_put_number (out, MAPPING_ID, id);
  tacho_proto_put_number (out, MAPPING_LIMIT, mapping->limit);
  tacho_proto_put_number (out, MAPPING_PATH, mapping->path);
  tacho_proto_put_number (out, MAPPING_BUILD_ID, mapping->build_id);
  /* This keeps readers from naming addresses again by whatever has that path on their machine. */
  tacho_proto_put_number (out, MAPPING_HAS_FUNCTIONS, TRUE);
  for (guint field = MAPPING_HAS_SOURCES; field <= MAPPING_HAS_INLINES; field++)
    tacho_proto_put_number (out, field, mapping->has_lines);
  tacho_proto_enclose (out, PROFILE_MAPPING, start);
}

void
tacho_code_tables_put_pprof (const TachoCodeTables *self, GString *out)
{
  for (guint i = 0; i < self->mappings->len; i++)
    put_mapping (out, i + 1, &g_array_index (self->mappings, TachoTableMapping, i));
  for (guint i = 0; i < self->locations->len; i++)
    {
      const TachoTableLocation *location = &g_array_index (self->locations, TachoTableLocation, i);
      gsize start = out->len;

      tacho_proto_put_number (out, LOCATION_ID, i + 1);
      tacho_proto_put_number (out, LOCATION_MAPPING, location->mapping);
      tacho_proto_put_number (out, LOCATION_ADDRESS, location->address);
      tacho_code_tables_put_lines (self, out, LOCATION_LINE, location);
      tacho_proto_enclose (out, PROFILE_LOCATION, start);
    }

  /* There is no system name, since pprof shortens a name that equals it. */
  for (guint i = 0; i < self->functions->len; i++)
    {
      const TachoTableFunction *function = &g_array_index (self->functions, TachoTableFunction, i);
      gsize start = out->len;

      tacho_proto_put_number (out, FUNCTION_ID, i + 1);
      tacho_proto_put_number (out, FUNCTION_NAME, function->name);
      tacho_proto_put_number (out, FUNCTION_SOURCE, function->source);
      tacho_proto_enclose (out, PROFILE_FUNCTION, start);
    }
  for (guint i = 0; i < self->strings->texts->len; i++)
    tacho_proto_put_text (out, PROFILE_STRING, self->strings->texts->pdata[i]);
}

char *
tacho_dup_sample_type (const char *kind)
{
  char *type = g_strconcat (g_ascii_isalpha (*kind) ? "" : "_", kind, NULL);

  return g_strcanon (type, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS, '_');
}
