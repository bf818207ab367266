/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "import/pprof-tables.h"

#include "base/error.h"

#include <limits.h>

#define MAX_ENTRIES (8 * 1024 * 1024) /* of each table */
#define MAX_MAPPINGS 65536

typedef struct
{
  TachoPprofTables *tables;
  GArray *functions; /* of TachoSymbol */
  TachoMap function_numbers;
  TachoMap mapping_numbers;
  GString *text;
  const char *excess; /* what there is too much of, or NULL */
} Reader;

TachoId
tacho_pprof_tables_get_string (TachoPprofTables *self, guint64 index)
{
  self->is_damaged |= index >= self->strings->len;
  return index < self->strings->len ? g_array_index (self->strings, TachoId, index) : 0;
}

static const char *
get_text (Reader *self, guint64 index)
{
  return tacho_dict_string (self->tables->dict,
                            tacho_pprof_tables_get_string (self->tables, index));
}

static void
read_numbers (Reader *self, TachoCursor message, guint64 *values, guint count)
{
  self->tables->is_damaged |= !tacho_proto_read_numbers (message, values, count);
}

/* Numbers the entry that was last added to @table. */
static void
give_id (Reader *self, TachoMap *numbers, guint64 id, const GArray *table)
{
  self->tables->is_damaged |= id == 0 || tacho_map_get (numbers, id) != 0;
  tacho_map_set (numbers, id, table->len);
  if (table->len > MAX_ENTRIES)
    self->excess = "over 8,388,608 functions or locations";
}

static void
add_string (Reader *self, const TachoProtoField *field)
{
  TachoId id;

  g_string_truncate (self->text, 0);
  g_string_append_len (self->text, (const char *) field->bytes.at,
                       (gssize) MIN (tacho_cursor_left (&field->bytes), TACHO_MAX_NAME_LENGTH));
  id = tacho_dict_add_string (self->tables->dict, self->text->str);
  g_array_append_val (self->tables->strings, id);
  if (self->tables->strings->len > MAX_ENTRIES)
    self->excess = "over 8,388,608 strings";
}

static TachoPprofType
read_type (Reader *self, TachoCursor message)
{
  guint64 values[TYPE_UNIT + 1];

  read_numbers (self, message, values, G_N_ELEMENTS (values));
  return (TachoPprofType){ get_text (self, values[TYPE_NAME]), get_text (self, values[TYPE_UNIT]) };
}

static void
add_type (Reader *self, TachoCursor message)
{
  TachoPprofType type = read_type (self, message);

  g_array_append_val (self->tables->types, type);
  if (self->tables->types->len > TACHO_PPROF_MAX_TYPES)
    self->excess = "over 256 types of sample";
}

static void
add_function (Reader *self, TachoCursor message)
{
  guint64 values[FUNCTION_SOURCE + 1];
  TachoSymbol symbol = { 0 };

  read_numbers (self, message, values, G_N_ELEMENTS (values));
  symbol.function = tacho_pprof_tables_get_string (self->tables, values[FUNCTION_NAME]);
  if (symbol.function == 0)
    symbol.function = tacho_pprof_tables_get_string (self->tables, values[FUNCTION_SYSTEM_NAME]);
  symbol.source = tacho_pprof_tables_get_string (self->tables, values[FUNCTION_SOURCE]);
  g_array_append_val (self->functions, symbol);
  give_id (self, &self->function_numbers, values[FUNCTION_ID], self->functions);
}

static void
add_mapping (Reader *self, TachoCursor message)
{
  guint64 values[MAPPING_BUILD_ID + 1];
  TachoPprofMapping mapping;

  read_numbers (self, message, values, G_N_ELEMENTS (values));
  mapping = (TachoPprofMapping){
    values[MAPPING_START],
    values[MAPPING_LIMIT],
    values[MAPPING_OFFSET],
    get_text (self, values[MAPPING_PATH]),
    .build_id = get_text (self, values[MAPPING_BUILD_ID]),
  };
  g_array_append_val (self->tables->mappings, mapping);
  give_id (self, &self->mapping_numbers, values[MAPPING_ID], self->tables->mappings);
  if (self->tables->mappings->len > MAX_MAPPINGS + 1)
    self->excess = "over 65,536 mappings";
  if (strnlen (mapping.path, PATH_MAX) == PATH_MAX ||
      strnlen (mapping.build_id, PATH_MAX) == PATH_MAX)
    self->excess = "a path or a build ID of over 4,095 bytes";
}

static void
read_heading_field (Reader *self, const TachoProtoField *field)
{
  TachoPprofTables *tables = self->tables;

  switch (field->number)
    {
    case PROFILE_SAMPLE_TYPE:
      add_type (self, field->bytes);
      break;
    case PROFILE_MAPPING:
      add_mapping (self, field->bytes);
      break;
    case PROFILE_FUNCTION:
      add_function (self, field->bytes);
      break;
    case PROFILE_TIME:
      tables->time_ns = field->value;
      break;
    case PROFILE_DURATION:
      tables->duration_ns = field->value;
      break;
    case PROFILE_PERIOD_TYPE:
      tables->period_type = read_type (self, field->bytes);
      break;
    case PROFILE_PERIOD:
      tables->period = field->value;
      break;
    case PROFILE_DEFAULT_TYPE:
      tables->default_type = get_text (self, field->value);
      break;
    default:
      break;
    }
}

/* The first line is the innermost, and the last is in the real function. */
static TachoId
read_lines (Reader *self, TachoCursor location)
{
  TachoSymbol levels[TACHO_MAX_INLINE_DEPTH];
  TachoProtoField field;
  TachoId symbol = 0;
  guint count = 0;

  while (self->excess == NULL && tacho_proto_next (&location, &field))
    if (field.number == LOCATION_LINE && count == TACHO_MAX_INLINE_DEPTH)
      self->excess = "over 1,024 inlined calls at one address";
    else if (field.number == LOCATION_LINE)
      {
        guint64 values[LINE_NUMBER + 1];
        guint32 number;

        read_numbers (self, field.bytes, values, G_N_ELEMENTS (values));
        number = tacho_map_get (&self->function_numbers, values[LINE_FUNCTION]);
        self->tables->is_damaged |= number == 0 && values[LINE_FUNCTION] != 0;
        if (number == 0 || g_array_index (self->functions, TachoSymbol, number - 1).function == 0)
          continue;
        levels[count] = g_array_index (self->functions, TachoSymbol, number - 1);
        levels[count++].line =
            values[LINE_NUMBER] <= G_MAXINT32 ? (guint32) values[LINE_NUMBER] : 0;
      }
  while (count-- > 0)
    {
      levels[count].inlined_into = symbol;
      symbol = tacho_dict_add_symbol (self->tables->dict, &levels[count]);
    }
  return symbol;
}

static void
add_location (Reader *self, const TachoProtoField *field)
{
  TachoPprofTables *tables = self->tables;
  guint64 values[LOCATION_ADDRESS + 1];
  TachoPprofMapping *mapping;
  TachoPprofLocation location;

  read_numbers (self, field->bytes, values, G_N_ELEMENTS (values));
  mapping = &g_array_index (
      tables->mappings, TachoPprofMapping,
      MAX (tacho_map_get (&self->mapping_numbers, values[LOCATION_MAPPING]), 1) - 1);
  location = (TachoPprofLocation){ values[LOCATION_ADDRESS], mapping->last_location,
                                   .symbol = read_lines (self, field->bytes) };
  g_array_append_val (tables->locations, location);
  mapping->last_location = tables->locations->len;
  give_id (self, &tables->location_numbers, values[LOCATION_ID], tables->locations);
}

/* With @number 0 it visits all fields. */
static void
visit_fields (Reader *self, TachoCursor profile, guint number,
              void (*visit) (Reader *self, const TachoProtoField *field))
{
  TachoProtoField field;

  while (self->excess == NULL && !self->tables->is_damaged && tacho_proto_next (&profile, &field))
    if (number == 0 || field.number == number)
      visit (self, &field);
  self->tables->is_damaged |= profile.failed;
}

gboolean
tacho_pprof_tables_read (TachoPprofTables *self, TachoCursor profile, TachoDict *dict,
                         GError **error)
{
  g_autoptr (GArray) functions = g_array_new (FALSE, FALSE, sizeof (TachoSymbol));
  g_autoptr (GString) text = g_string_new (NULL);
  Reader reader = { self, functions, .text = text };
  const TachoPprofMapping none = { .path = "", .build_id = "" };

  *self = (TachoPprofTables){
    .dict = dict,
    .strings = g_array_new (FALSE, FALSE, sizeof (TachoId)),
    .types = g_array_new (FALSE, FALSE, sizeof (TachoPprofType)),
    .mappings = g_array_new (FALSE, FALSE, sizeof (TachoPprofMapping)),
    .locations = g_array_new (FALSE, FALSE, sizeof (TachoPprofLocation)),
    .period_type = { "", "" },
    .default_type = "",
  };
  g_array_append_val (self->mappings, none);
  visit_fields (&reader, profile, PROFILE_STRING, add_string);
  visit_fields (&reader, profile, 0, read_heading_field);
  visit_fields (&reader, profile, PROFILE_LOCATION, add_location);
  self->is_damaged |= self->types->len == 0;
  tacho_map_clear (&reader.function_numbers);
  tacho_map_clear (&reader.mapping_numbers);
  return reader.excess == NULL ||
         tacho_fail (error, TACHO_ERROR_LIMIT, "it has %s, which is past the limit", reader.excess);
}

void
tacho_pprof_tables_clear (TachoPprofTables *self)
{
  g_clear_pointer (&self->strings, g_array_unref);
  g_clear_pointer (&self->types, g_array_unref);
  g_clear_pointer (&self->mappings, g_array_unref);
  g_clear_pointer (&self->locations, g_array_unref);
  tacho_map_clear (&self->location_numbers);
}
