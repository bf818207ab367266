/* SPDX-License-Identifier: GPL-2.0-or-later */
/* OTLP profiles over HTTP, as opentelemetry-proto 1.10 and 1.11 lay them out. All profiles of a
 * request share one dictionary, in whose tables entry 0 is empty. */
#include "base/protobuf.h"
#include "capture/event.h"
#include "config.h"
#include "push/labels.h"
#include "push/protocol.h"

/* Pyroscope repeats a mapping for each stack that has it, and counts that against its limits. */
#define BYTES_PER_FILE 45

/* clang-format off */
enum { REQUEST_RESOURCES = 1, REQUEST_DICTIONARY };
enum { RESOURCES_RESOURCE = 1, RESOURCES_SCOPES };
enum { RESOURCE_ATTRIBUTE = 1 };
enum { ATTRIBUTE_KEY = 1, ATTRIBUTE_VALUE };
enum { VALUE_TEXT = 1 };
enum { SCOPES_SCOPE = 1, SCOPES_PROFILE };
enum { SCOPE_NAME = 1, SCOPE_VERSION };
enum { PROFILE_SAMPLE_TYPE = 1, PROFILE_SAMPLE, PROFILE_TIME, PROFILE_DURATION, PROFILE_PERIOD_TYPE,
       PROFILE_PERIOD, PROFILE_ID };
enum { SAMPLE_STACK = 1, SAMPLE_VALUES = 4 };
enum { TABLE_MAPPING = 1, TABLE_LOCATION, TABLE_FUNCTION, TABLE_LINK, TABLE_STRING, TABLE_ATTRIBUTE,
       TABLE_STACK };
enum { MAPPING_LIMIT = 2, MAPPING_PATH = 4, MAPPING_ATTRIBUTES };
enum { LOCATION_MAPPING = 1, LOCATION_ADDRESS, LOCATION_LINE };
enum { FUNCTION_NAME = 1, FUNCTION_SOURCE = 3 };
enum { STACK_LOCATIONS = 1 };
/* clang-format on */

typedef struct
{
  TachoCodeTables *tables;
  GString *stacks;           /* the fields of their table */
  GHashTable *stack_numbers; /* by the bytes of such a field */
} Dictionary;

static guint
add_stack (Dictionary *self, const TachoPushProfile *profile, const TachoPushRow *row)
{
  gsize start = self->stacks->len;
  g_autoptr (GBytes) field = NULL;
  guint number;

  tacho_put_stack (self->stacks, STACK_LOCATIONS, self->tables, profile, row);
  tacho_proto_enclose (self->stacks, TABLE_STACK, start);
  field = g_bytes_new (self->stacks->str + start, self->stacks->len - start);
  number = GPOINTER_TO_UINT (g_hash_table_lookup (self->stack_numbers, field));
  if (number != 0)
    g_string_truncate (self->stacks, start);
  else
    {
      number = g_hash_table_size (self->stack_numbers) + 1;
      g_hash_table_insert (self->stack_numbers, g_steal_pointer (&field),
                           GUINT_TO_POINTER (number));
    }
  return number;
}

/* Receivers take CPU time only as a count times one period, and a late timer's sample weighs more.
 */
static guint64
find_common_period (const TachoPushProfile *profile)
{
  guint64 period = 0;

  for (guint i = 0; i < profile->rows->len; i++)
    {
      TachoAmount amount = g_array_index (profile->rows, TachoPushRow, i).amount;
      guint64 other = amount.count > 0 && amount.weight % amount.count == 0
                          ? amount.weight / amount.count
                          : amount.weight;

      while (other != 0)
        {
          guint64 rest = period % other;

          period = other;
          other = rest;
        }
    }
  return CLAMP (period, 1, G_MAXINT64);
}

/* Returns what the weights are divided by. Pyroscope knows waits by their lack of a period. */
static guint64
put_types (GString *out, TachoCodeTables *tables, const TachoPushProfile *profile)
{
  const gboolean is_wait = profile->kind == NULL;
  g_autofree char *type = tacho_dup_sample_type (is_wait ? "off_cpu" : profile->kind);
  guint64 period;

  if (is_wait || !tacho_kind_is_time (profile->kind))
    {
      tacho_code_tables_put_type (tables, out, PROFILE_SAMPLE_TYPE, type,
                                  is_wait ? "nanoseconds" : "count");
      tacho_code_tables_put_type (tables, out, PROFILE_PERIOD_TYPE, type,
                                  is_wait ? "nanoseconds" : "count");
      tacho_proto_put_number (out, PROFILE_PERIOD, !is_wait);
      return 1;
    }
  period = find_common_period (profile);
  tacho_code_tables_put_type (tables, out, PROFILE_SAMPLE_TYPE, "samples", "count");
  tacho_code_tables_put_type (tables, out, PROFILE_PERIOD_TYPE, "cpu", "nanoseconds");
  tacho_proto_put_number (out, PROFILE_PERIOD, period);
  return period;
}

static void
put_profile (GString *out, Dictionary *dictionary, const TachoPushProfile *profile)
{
  gsize start = out->len, id;
  guint64 divisor = put_types (out, dictionary->tables, profile);

  for (guint i = 0; i < profile->rows->len; i++)
    {
      const TachoPushRow *row = &g_array_index (profile->rows, TachoPushRow, i);
      gsize sample = out->len, values;

      tacho_proto_put_number (out, SAMPLE_STACK, add_stack (dictionary, profile, row));
      values = out->len;
      tacho_put_varint (out, MIN (row->amount.weight / divisor, G_MAXINT64));
      tacho_proto_enclose (out, SAMPLE_VALUES, values);
      tacho_proto_enclose (out, PROFILE_SAMPLE, sample);
    }
  tacho_proto_put_fixed64 (out, PROFILE_TIME, (guint64) profile->time_ns);
  tacho_proto_put_number (out, PROFILE_DURATION, (guint64) profile->duration_ns);
  id = out->len;
  g_string_append_len (out, (const char *) profile->id, sizeof profile->id);
  tacho_proto_enclose (out, PROFILE_ID, id);
  tacho_proto_enclose (out, SCOPES_PROFILE, start);
}

static void
put_value (GString *out, const char *text)
{
  gsize start = out->len;

  tacho_proto_put_text (out, VALUE_TEXT, text);
  tacho_proto_enclose (out, ATTRIBUTE_VALUE, start);
}

static void
put_resource (GString *out, Dictionary *dictionary, const TachoPushProfile *profile)
{
  gsize start = out->len, scopes;

  for (char *const *label = profile->labels; *label != NULL; label += 2)
    {
      gsize attribute = out->len;

      tacho_proto_put_text (out, ATTRIBUTE_KEY, label[0]);
      put_value (out, label[1]);
      tacho_proto_enclose (out, RESOURCE_ATTRIBUTE, attribute);
    }
  tacho_proto_enclose (out, RESOURCES_RESOURCE, start);
  scopes = out->len;
  tacho_proto_put_text (out, SCOPE_NAME, "tacho");
  tacho_proto_put_text (out, SCOPE_VERSION, TACHO_VERSION);
  tacho_proto_enclose (out, SCOPES_SCOPE, scopes);
  put_profile (out, dictionary, profile);
  tacho_proto_enclose (out, RESOURCES_SCOPES, scopes);
  tacho_proto_enclose (out, REQUEST_RESOURCES, start);
}

/* A build ID is an attribute of its mapping. */
static void
put_mappings (GString *out, TachoCodeTables *tables)
{
  guint n_attributes = 0;

  for (guint i = 0; i < tables->mappings->len; i++)
    {
      const TachoTableMapping *mapping = &g_array_index (tables->mappings, TachoTableMapping, i);
      gsize start = out->len;

      tacho_proto_put_number (out, MAPPING_LIMIT, mapping->limit);
      tacho_proto_put_number (out, MAPPING_PATH, mapping->path);
      tacho_proto_put_number (out, MAPPING_ATTRIBUTES, mapping->build_id != 0 ? ++n_attributes : 0);
      tacho_proto_enclose (out, TABLE_MAPPING, start);
      if (mapping->build_id == 0)
        continue;
      start = out->len;
      tacho_proto_put_number (
          out, ATTRIBUTE_KEY,
          tacho_code_tables_add_string (tables, "process.executable.build_id.gnu"));
      put_value (out, tables->strings->texts->pdata[mapping->build_id]);
      tacho_proto_enclose (out, TABLE_ATTRIBUTE, start);
    }
}

static void
put_code (GString *out, const TachoCodeTables *tables)
{
  for (guint i = 0; i < tables->locations->len; i++)
    {
      const TachoTableLocation *location =
          &g_array_index (tables->locations, TachoTableLocation, i);
      gsize start = out->len;

      tacho_proto_put_number (out, LOCATION_MAPPING, location->mapping);
      tacho_proto_put_number (out, LOCATION_ADDRESS, location->address);
      tacho_code_tables_put_lines (tables, out, LOCATION_LINE, location);
      tacho_proto_enclose (out, TABLE_LOCATION, start);
    }
  for (guint i = 0; i < tables->functions->len; i++)
    {
      const TachoTableFunction *function =
          &g_array_index (tables->functions, TachoTableFunction, i);
      gsize start = out->len;

      tacho_proto_put_number (out, FUNCTION_NAME, function->name);
      tacho_proto_put_number (out, FUNCTION_SOURCE, function->source);
      tacho_proto_enclose (out, TABLE_FUNCTION, start);
    }
}

static void
put_dictionary (GString *out, const Dictionary *dictionary)
{
  const GPtrArray *texts = dictionary->tables->strings->texts;
  gsize start = out->len;

  for (guint table = TABLE_MAPPING; table <= TABLE_STACK; table++)
    tacho_proto_enclose (out, table, out->len);
  put_mappings (out, dictionary->tables);
  put_code (out, dictionary->tables);
  for (guint i = 1; i < texts->len; i++)
    tacho_proto_put_text (out, TABLE_STRING, texts->pdata[i]);
  g_string_append_len (out, dictionary->stacks->str, (gssize) dictionary->stacks->len);
  tacho_proto_enclose (out, REQUEST_DICTIONARY, start);
}

static void
encode (GString *out, const TachoPushProfile *profiles, guint count, const TachoDict *dict,
        TachoFrames *frames)
{
  g_autoptr (TachoCodeTables) tables = tacho_code_tables_new (dict, frames);
  g_autoptr (GString) plain = g_string_new (NULL);
  g_autoptr (GString) stacks = g_string_new (NULL);
  g_autoptr (GHashTable) numbers =
      g_hash_table_new_full (g_bytes_hash, g_bytes_equal, (GDestroyNotify) g_bytes_unref, NULL);
  Dictionary dictionary = { tables, stacks, numbers };

  for (guint i = 0; i < count; i++)
    put_resource (plain, &dictionary, &profiles[i]);
  put_dictionary (plain, &dictionary);
  tacho_put_gzip (out, plain);
}

static const char *const headers[] = {
  "Content-Type: application/x-protobuf",
  "Content-Encoding: gzip",
  NULL,
};

const TachoProtocol tacho_otlp_protocol = {
  "otlp", "/v1development/profiles", tacho_otlp_keys, headers, BYTES_PER_FILE, encode,
};
