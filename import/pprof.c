/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "import/pprof.h"

#include "base/error.h"
#include "import/pprof-labels.h"
#include "import/pprof-locations.h"

#define MAX_TOTAL (G_GUINT64_CONSTANT (1) << 62) /* of each type, and of a time */
#define CONVINCING_FIELDS 32

/* What becomes of one type of sample. */
typedef struct
{
  TachoId kind;   /* or 0 for the type that only counts the samples of the others */
  guint64 factor; /* from its unit to the kind's */
  guint64 total;

  /* Its number of samples is the weight in that column over this; or 1, if this is 0. */
  guint counted_in;
  guint64 period;
} Column;

typedef struct
{
  TachoPprofTables *tables;
  TachoWriter *writer;
  Column columns[TACHO_PPROF_MAX_TYPES];
  TachoId program;
  TachoId truncated; /* the name with which tacho's export ends such a stack */
  GArray *ids;
  GArray *values;
} Pprof;

static gboolean
is_type (TachoCursor message)
{
  TachoProtoField field;
  guint count = 0;

  while (tacho_proto_next (&message, &field))
    if (field.has_bytes || field.number > TYPE_UNIT || ++count > TYPE_UNIT)
      return FALSE;
  return !message.failed && count > 0;
}

/* The format has no mark. Most writers put a type of sample near the start, and some the samples.
 */
gboolean
tacho_pprof_recognizes (TachoCursor start)
{
  gboolean is_binary = FALSE;
  TachoProtoField field;
  guint count = 0;

  while (tacho_proto_next (&start, &field))
    {
      gboolean takes_bytes = field.number <= PROFILE_STRING || field.number == PROFILE_PERIOD_TYPE;

      if (field.number == 0 || field.number > PROFILE_DOC_URL ||
          (field.has_bytes != takes_bytes && field.number != PROFILE_COMMENT))
        return FALSE;
      if (field.number == PROFILE_SAMPLE_TYPE || field.number == PROFILE_PERIOD_TYPE)
        if (is_type (field.bytes))
          return TRUE;
      is_binary |= field.number > PROFILE_SAMPLE_TYPE && field.number < PROFILE_LOCATION;
      is_binary |= field.number == PROFILE_LOCATION && tacho_cursor_u8 (&field.bytes) == LOCATION_ID
                                                                                             << 3;
      count++;
    }
  return is_binary && count >= CONVINCING_FIELDS;
}

static gboolean
read_whole (const TachoImportJob *job, GString *bytes, GError **error)
{
  for (;;)
    {
      TachoCursor ahead = tacho_stream_peek (job->stream, 1);
      gsize size = tacho_cursor_left (&ahead);

      if (size == 0)
        return tacho_stream_get_error (job->stream) == NULL ||
               tacho_fail (error, TACHO_ERROR_CORRUPT, "%s",
                           tacho_stream_get_error (job->stream)->message);
      if (MAX (bytes->len + size, tacho_stream_get_size (job->stream)) > (gsize) TACHO_PPROF_MAX_MIB
                                                                             << 20)
        return tacho_fail (error, TACHO_ERROR_LIMIT,
                           "it is larger than the limit of %d MiB for a pprof profile",
                           TACHO_PPROF_MAX_MIB);
      g_string_append_len (bytes, (const char *) ahead.at, (gssize) size);
      tacho_stream_skip (job->stream, size);
      tacho_import_job_tick (job);
    }
}

/* The nanoseconds in one unit of a type that is CPU time, or else 0. */
static guint64
measure_cpu_unit (TachoPprofType type)
{
  static const char *const units[] = { "nanoseconds", "microseconds", "milliseconds", "seconds" };
  guint64 factor = 1;

  if (!g_str_equal (type.name, "cpu") && !g_str_equal (type.name, "cpu-time") &&
      !tacho_kind_is_time (type.name))
    return 0;
  for (gsize i = 0; i < G_N_ELEMENTS (units); i++, factor *= 1000)
    if (g_str_equal (type.unit, units[i]))
      return factor;
  return 0;
}

static gboolean
counts_samples (TachoPprofType type)
{
  return g_str_equal (type.name, "samples") || g_str_equal (type.name, "sample");
}

/* Two types of one name must not be added up. */
static TachoId
name_kind (const Pprof *self, guint index, const char *name)
{
  TachoDict *dict = self->tables->dict;
  TachoId kind = tacho_dict_add_string (dict, *name != '\0' ? name : "samples");
  g_autofree char *numbered = g_strdup_printf ("type-%u", index + 1);

  for (guint i = 0; i < index; i++)
    if (self->columns[i].kind == kind)
      return tacho_dict_add_string (dict, numbered);
  return kind;
}

static gboolean
has_unit (const TachoPprofTables *tables, guint index, const char *unit)
{
  return index < tables->types->len &&
         g_str_equal (g_array_index (tables->types, TachoPprofType, index).unit, unit);
}

/* The warnings and `diff` judge noise by the number of samples, which only some profiles state. A
 * heap profile scales its samples up to objects and bytes, and takes one in each period of bytes.
 */
static void
estimate_counts (const TachoPprofTables *tables, guint index, Column *column)
{
  gboolean is_by_bytes = g_str_equal (tables->period_type.unit, "bytes");

  column->counted_in = index;
  if (is_by_bytes && (has_unit (tables, index, "bytes") || has_unit (tables, index + 1, "bytes")))
    {
      column->counted_in += !has_unit (tables, index, "bytes");
      column->period = MIN (tables->period, MAX_TOTAL);
    }
  else if (has_unit (tables, index, "count") || has_unit (tables, index - 1, "count"))
    {
      column->counted_in -= !has_unit (tables, index, "count");
      column->period = 1;
    }
}

static void
choose_columns (Pprof *self)
{
  const TachoPprofTables *tables = self->tables;
  const TachoPprofType *types = (const TachoPprofType *) tables->types->data;
  const guint n_types = tables->types->len;
  guint64 period_ns = MIN (tables->period, G_MAXUINT32) * measure_cpu_unit (tables->period_type);
  TachoId default_kind = 0;
  gboolean has_default = FALSE;
  guint counts = 0;

  while (counts < n_types && !counts_samples (types[counts]))
    counts++;
  for (guint i = 0; i < n_types; i++)
    {
      Column *column = &self->columns[i];
      guint64 factor = i == counts ? period_ns : measure_cpu_unit (types[i]);
      const char *name = tacho_kind_is_time (types[i].name) ? "" : types[i].name;

      *column = (Column){ .factor = 1, .counted_in = i };
      if (i == counts && n_types > 1)
        continue;
      column->kind = name_kind (self, i, factor != 0 ? "cpu-clock" : name);
      column->factor = MAX (factor, 1);
      if (counts < n_types)
        {
          column->counted_in = counts;
          column->period = self->columns[counts].kind != 0 ? column->factor : 1;
        }
      else if (factor != 0)
        column->period = period_ns;
      else
        estimate_counts (tables, i, column);

      /* pprof shows the last type, unless the profile names another. */
      if (!has_default)
        default_kind = column->kind;
      has_default |= g_str_equal (types[i].name, tables->default_type);
    }
  tacho_writer_set_meta (self->writer, "event", tacho_dict_string (tables->dict, default_kind));
}

static void
describe (Pprof *self)
{
  TachoPprofTables *tables = self->tables;
  const char *path =
      tables->mappings->len > 1 ? g_array_index (tables->mappings, TachoPprofMapping, 1).path : "";
  const char *slash = strrchr (path, '/');

  /* The first mapping is the program's. */
  self->program = tacho_dict_add_string (tables->dict, slash != NULL ? slash + 1 : NULL);
  self->truncated = tacho_dict_add_string (tables->dict, "[truncated]");
  if (tables->time_ns >= MAX_TOTAL)
    tables->time_ns = 0;
  if (tables->duration_ns >= MAX_TOTAL)
    tables->duration_ns = 0;
  tacho_writer_set_meta (self->writer, "source", "pprof");
  if (tables->time_ns == 0)
    tacho_writer_set_meta (self->writer, "clock", "none");
}

/* The first location is the leaf. */
static void
add_stack (Pprof *self, TachoEvent *event)
{
  TachoPprofTables *tables = self->tables;

  for (guint i = self->ids->len; i-- > 0 && !tables->is_damaged;)
    {
      guint32 number =
          tacho_map_get (&tables->location_numbers, g_array_index (self->ids, guint64, i));
      const TachoPprofLocation *location;

      tables->is_damaged |= number == 0;
      if (number == 0)
        break;
      location = &g_array_index (tables->locations, TachoPprofLocation, number - 1);
      if (i + 1 == self->ids->len &&
          tacho_dict_symbol (tables->dict, location->symbol)->function == self->truncated)
        event->sample.end = TACHO_END_IMPORTED;
      else
        event->sample.stack =
            tacho_dict_add_stack (tables->dict, event->sample.stack, location->location);
    }
}

static gboolean
add_values (Pprof *self, TachoEvent *event, GError **error)
{
  guint64 *weights = (guint64 *) self->values->data;

  for (guint i = 0; i < self->values->len; i++)
    {
      Column *column = &self->columns[i];

      if ((gint64) weights[i] < 0)
        return tacho_fail (error, TACHO_ERROR_UNSUPPORTED,
                           "it has negative values, as a difference of two profiles does; give "
                           "both of those to 'tacho diff'");
      if (__builtin_mul_overflow (weights[i], column->factor, &weights[i]) ||
          weights[i] > MAX_TOTAL - column->total)
        return tacho_fail (error, TACHO_ERROR_LIMIT,
                           "its values add up to more than the limit of 2^62");
      column->total += weights[i];
    }
  for (guint i = 0; i < self->values->len; i++)
    {
      const Column *column = &self->columns[i];
      guint64 period = column->period;

      if (column->kind == 0 || weights[i] == 0)
        continue;
      event->sample.kind = column->kind;
      event->sample.weight = weights[i];
      event->sample.count =
          period != 0 ? MAX ((weights[column->counted_in] + period / 2) / period, 1) : 1;
      tacho_writer_add (self->writer, event);
    }
  return TRUE;
}

static gboolean
add_sample (Pprof *self, TachoCursor sample, GError **error)
{
  TachoPprofTables *tables = self->tables;
  TachoEvent event = {
    .type = TACHO_EVENT_SAMPLE,
    .time_ns = (gint64) tables->time_ns,
    .task = tacho_pprof_add_task (tables, sample, self->program),
    .sample.end = TACHO_END_UNSTATED,
  };
  TachoProtoField field;

  g_array_set_size (self->ids, 0);
  g_array_set_size (self->values, 0);
  while (tacho_proto_next (&sample, &field))
    if (field.number == SAMPLE_LOCATIONS)
      tables->is_damaged |= !tacho_proto_append_numbers (field, self->ids, TACHO_MAX_STACK_DEPTH);
    else if (field.number == SAMPLE_VALUES)
      tables->is_damaged |=
          !tacho_proto_append_numbers (field, self->values, TACHO_PPROF_MAX_TYPES);
  if (self->ids->len > TACHO_MAX_STACK_DEPTH)
    return tacho_fail (error, TACHO_ERROR_LIMIT, "a stack is deeper than the limit of %d frames",
                       TACHO_MAX_STACK_DEPTH);
  tables->is_damaged |= sample.failed || self->values->len != tables->types->len;
  add_stack (self, &event);
  return tables->is_damaged || add_values (self, &event, error);
}

static gboolean
check_damage (const TachoPprofTables *tables, GError **error)
{
  return !tables->is_damaged ||
         tacho_fail (error, TACHO_ERROR_CORRUPT,
                     "this pprof profile is damaged or cut short; copy it again, or take it once "
                     "its program has finished writing it");
}

static gboolean
write_samples (TachoPprofTables *tables, TachoCursor profile, int fd, GError **error)
{
  g_autoptr (TachoWriter) writer = tacho_writer_new (fd, tables->dict, error);
  g_autoptr (GArray) ids = g_array_new (FALSE, FALSE, sizeof (guint64));
  g_autoptr (GArray) values = g_array_new (FALSE, FALSE, sizeof (guint64));
  Pprof self = { tables, writer, .ids = ids, .values = values };
  TachoProtoField field;

  if (writer == NULL)
    return FALSE;
  describe (&self);
  choose_columns (&self);
  tacho_writer_mark (writer, (gint64) tables->time_ns);
  while (!tables->is_damaged && tacho_proto_next (&profile, &field))
    if (field.number == PROFILE_SAMPLE && !add_sample (&self, field.bytes, error))
      return FALSE;
  tacho_writer_mark (writer, (gint64) (tables->time_ns + tables->duration_ns));
  return check_damage (tables, error) && tacho_writer_finish (writer, error);
}

gboolean
tacho_pprof_convert (const TachoImportJob *job, int fd, GError **error)
{
  g_autoptr (GString) bytes = g_string_new (NULL);
  g_autoptr (TachoDict) dict = tacho_dict_new ();
  g_auto (TachoPprofTables) tables = { 0 };

  if (read_whole (job, bytes, error) &&
      tacho_pprof_tables_read (&tables, tacho_cursor (bytes->str, bytes->len), dict, error) &&
      check_damage (&tables, error) && tacho_pprof_add_locations (&tables, job->options, error) &&
      write_samples (&tables, tacho_cursor (bytes->str, bytes->len), fd, error))
    return TRUE;
  g_prefix_error (error, "%s: ", job->name);
  return FALSE;
}
