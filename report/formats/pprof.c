/* SPDX-License-Identifier: GPL-2.0-or-later */
/* pprof's profile.proto, compressed. The fields of a message may come in any order, so the samples
 * are compressed as they come, and what they refer to follows. */
#include "base/map.h"
#include "base/pprof-fields.h"
#include "base/put.h"
#include "base/text.h"
#include "capture/task.h"
#include "capture/unit.h"
#include "report/formats/formats.h"
#include "report/output/string-table.h"
#include "report/quality.h"
#include "report/threads.h"
#include "report/warnings.h"

#include <gio/gio.h>

#define WIRE_BYTES 2

typedef struct
{
  guint64 limit; /* 0 if no sample uses the file */
  gboolean has_lines;
} Mapping;

/* pprof has no id 0. A mapping's id is one more than its file's, and a location's is two more than
 * in the dictionary, which leaves 1 for "[truncated]". */
typedef struct
{
  const TachoProfile *profile;
  GOutputStream *gzip;
  GString *fields; /* of the profile, not yet compressed */
  GString *message;
  GString *inner; /* a message within that */
  TachoStringTable *strings;
  TachoMap functions; /* from a function and a source file */
  guint8 *used_locations;
  Mapping *mappings;
} Pprof;

static void
put_number (GString *out, guint field, guint64 value)
{
  if (value == 0)
    return;
  tacho_put_varint (out, field << 3);
  tacho_put_varint (out, value);
}

/* Moves the bytes of @from into a field. */
static void
put_bytes (GString *out, guint field, GString *from)
{
  tacho_put_varint (out, field << 3 | WIRE_BYTES);
  tacho_put_varint (out, from->len);
  g_string_append_len (out, from->str, (gssize) from->len);
  g_string_truncate (from, 0);
}

static void
put_text (Pprof *self, GString *out, guint field, const char *text)
{
  put_number (out, field, tacho_string_table_add (self->strings, text));
}

static void
end_message (Pprof *self, guint field)
{
  put_bytes (self->fields, field, self->message);
  g_output_stream_write_all (self->gzip, self->fields->str, self->fields->len, NULL, NULL, NULL);
  g_string_truncate (self->fields, 0);
}

static void
write_type (Pprof *self, guint field, const char *kind)
{
  gboolean is_time = tacho_kind_is_time (kind);

  put_text (self, self->message, TYPE_NAME, is_time ? tacho_time_names[self->profile->time] : kind);
  put_text (self, self->message, TYPE_UNIT, is_time ? "nanoseconds" : "count");
  end_message (self, field);
}

static gboolean
has_weights (const TachoProfile *profile)
{
  return *profile->kind != '\0' && !g_str_equal (profile->kind, "samples");
}

static void
write_heading (Pprof *self)
{
  const TachoProfile *profile = self->profile;
  g_autoptr (GPtrArray) warnings = tacho_warnings_collect (profile);

  if (tacho_quality_has_clock (profile->merge))
    put_number (self->fields, PROFILE_TIME, profile->extent.first_ns);
  put_number (self->fields, PROFILE_DURATION, tacho_profile_get_recorded_ns (profile));
  put_number (self->fields, PROFILE_PERIOD, profile->total.weight / MAX (profile->total.count, 1));
  for (guint i = 0; i < warnings->len; i++)
    put_text (self, self->fields, PROFILE_COMMENT, ((TachoNote *) warnings->pdata[i])->text);
  write_type (self, PROFILE_SAMPLE_TYPE, "samples");
  if (has_weights (profile))
    write_type (self, PROFILE_SAMPLE_TYPE, profile->kind);
  write_type (self, PROFILE_PERIOD_TYPE, has_weights (profile) ? profile->kind : "samples");
}

static void
put_label (Pprof *self, GString *out, const char *key, const char *text, gint32 number)
{
  if (number == 0 && (text == NULL || *text == '\0'))
    return;
  put_text (self, self->inner, LABEL_KEY, key);
  put_text (self, self->inner, LABEL_TEXT, text != NULL ? text : "");
  put_number (self->inner, LABEL_NUMBER, (guint64) (gint64) number);
  put_bytes (out, SAMPLE_LABEL, self->inner);
}

static GString *
encode_labels (Pprof *self, TachoId id)
{
  const TachoDict *dict = self->profile->dict;
  const TachoTask *task = tacho_dict_task (dict, id);
  g_autofree char *unit = tacho_cgroup_get_unit (tacho_dict_string (dict, task->cgroup));
  g_autofree char *container = tacho_cgroup_get_container (tacho_dict_string (dict, task->cgroup));
  g_autofree char *pod = tacho_task_dup_pod (dict, task);
  GString *labels = g_string_new (NULL);

  put_label (self, labels, "pid", NULL, task->pid);
  put_label (self, labels, "tid", NULL, task->tid);
  put_label (self, labels, "process", tacho_task_get_process_name (dict, id), 0);
  put_label (self, labels, "thread", tacho_task_get_thread_name (dict, id), 0);
  put_label (self, labels, "unit", unit, 0);
  put_label (self, labels, "container", container, 0);
  put_label (self, labels, "container_name", tacho_dict_string (dict, task->container_name), 0);
  put_label (self, labels, "pod", pod, 0);
  put_label (self, labels, "command", tacho_dict_string (dict, task->command), 0);
  put_label (self, labels, "host", tacho_dict_string (dict, task->host), 0);
  return labels;
}

static void
put_location_id (Pprof *self, guint32 id)
{
  tacho_put_varint (self->inner, id);
  self->used_locations[id] = TRUE;
}

static void
write_samples (Pprof *self)
{
  const TachoProfile *profile = self->profile;
  guint32 n_tasks = tacho_dict_count (profile->dict, TACHO_TABLE_TASKS);
  g_autofree GString **labels = g_new0 (GString *, n_tasks);

  for (gsize i = 0; i < profile->n_rows; i++)
    {
      const TachoRow *row = &profile->rows[i];

      for (TachoId id = row->stack; id != 0; id = tacho_dict_stack (profile->dict, id)->caller)
        put_location_id (self, tacho_dict_stack (profile->dict, id)->location + 2);
      if (tacho_end_is_truncated (row->end))
        put_location_id (self, 1);
      put_bytes (self->message, SAMPLE_LOCATIONS, self->inner);
      tacho_put_varint (self->inner, MIN (row->amount.count, G_MAXINT64));
      if (has_weights (profile))
        tacho_put_varint (self->inner, MIN (row->amount.weight, G_MAXINT64));
      put_bytes (self->message, SAMPLE_VALUES, self->inner);
      if (labels[row->task] == NULL)
        labels[row->task] = encode_labels (self, row->task);
      g_string_append_len (self->message, labels[row->task]->str, (gssize) labels[row->task]->len);
      if (profile->time != TACHO_TIME_CPU)
        put_label (self, self->message, "state",
                   tacho_state_describe (tacho_profile_get_state (profile, row->stack))->key, 0);
      end_message (self, PROFILE_SAMPLE);
    }
  for (TachoId task = 0; task < n_tasks; task++)
    if (labels[task] != NULL)
      g_string_free (labels[task], TRUE);
}

/* There is no system name, since pprof shortens a name that equals it. */
static void
put_line (Pprof *self, const TachoStackFrame *frame)
{
  guint32 source = tacho_string_table_add (self->strings, frame->source);
  guint32 id = tacho_map_get (&self->functions, tacho_map_key (frame->function, source));

  if (id == 0)
    {
      id = self->functions.count + 1;
      tacho_map_set (&self->functions, tacho_map_key (frame->function, source), id);
      put_number (self->inner, FUNCTION_ID, id);
      put_text (self, self->inner, FUNCTION_NAME,
                tacho_frames_get_function (self->profile->frames, frame->function)->name);
      put_number (self->inner, FUNCTION_SOURCE, source);
      put_bytes (self->fields, PROFILE_FUNCTION, self->inner);
    }
  put_number (self->inner, LINE_FUNCTION, id);
  put_number (self->inner, LINE_NUMBER, frame->line);
  put_bytes (self->message, LOCATION_LINE, self->inner);
}

static void
write_location (Pprof *self, guint32 id)
{
  const TachoLocation *location = tacho_dict_location (self->profile->dict, id > 1 ? id - 2 : 0);
  Mapping *mapping = &self->mappings[location->file];
  guint32 first = TACHO_TRUNCATED;
  guint count = 1;

  if (id > 1)
    first = tacho_frames_of_location (self->profile->frames, id - 2, &count);
  mapping->limit = MAX (mapping->limit, MIN (location->elf_addr, G_MAXUINT64 - 1) + 1);
  put_number (self->message, LOCATION_ID, id);
  put_number (self->message, LOCATION_MAPPING, location->file + 1);
  put_number (self->message, LOCATION_ADDRESS, location->elf_addr);
  while (count-- > 0)
    {
      const TachoStackFrame *frame = tacho_frames_get (self->profile->frames, first + count);

      mapping->has_lines |= frame->line != 0;
      put_line (self, frame);
    }
  end_message (self, PROFILE_LOCATION);
}

/* Every mapping starts at 0, because addresses are those of the ELF file. */
static void
write_mapping (Pprof *self, TachoId id)
{
  const TachoDict *dict = self->profile->dict;
  const TachoFile *file = tacho_dict_file (dict, id);
  const Mapping *mapping = &self->mappings[id];

  put_number (self->message, MAPPING_ID, id + 1);
  put_number (self->message, MAPPING_LIMIT, mapping->limit);
  put_text (self, self->message, MAPPING_PATH, tacho_dict_string (dict, file->path));
  put_text (self, self->message, MAPPING_BUILD_ID, tacho_dict_string (dict, file->build_id));
  /* This keeps readers from naming addresses again by whatever has that path on their machine. */
  put_number (self->message, MAPPING_HAS_FUNCTIONS, TRUE);
  for (guint field = MAPPING_HAS_SOURCES; field <= MAPPING_HAS_INLINES; field++)
    put_number (self->message, field, mapping->has_lines);
  end_message (self, PROFILE_MAPPING);
}

static gboolean
is_program (const TachoDict *dict, TachoId file, const char *process)
{
  const char *slash = strrchr (tacho_dict_string (dict, tacho_dict_file (dict, file)->path), '/');

  return slash != NULL && g_str_has_prefix (slash + 1, process);
}

/* Readers take the first mapping for the program, so that of the busiest process goes first. */
static void
write_mappings (Pprof *self)
{
  const TachoDict *dict = self->profile->dict;
  g_autoptr (GArray) tasks = tacho_rank_tasks (self->profile);
  const char *program =
      tacho_task_get_process_name (dict, tasks->len > 0 ? g_array_index (tasks, TachoId, 0) : 0);

  for (TachoId id = 0; id < tacho_dict_count (dict, TACHO_TABLE_FILES); id++)
    if (self->mappings[id].limit > 0 && is_program (dict, id, program))
      write_mapping (self, id);
  for (TachoId id = 0; id < tacho_dict_count (dict, TACHO_TABLE_FILES); id++)
    if (self->mappings[id].limit > 0 && !is_program (dict, id, program))
      write_mapping (self, id);
}

gboolean
tacho_write_pprof (TachoProfile *profile, TachoOutput *out, GError **error)
{
  guint32 n_ids = tacho_dict_count (profile->dict, TACHO_TABLE_LOCATIONS) + 2;
  g_autoptr (GOutputStream) packed = g_memory_output_stream_new_resizable ();
  g_autoptr (GZlibCompressor) zlib =
      g_zlib_compressor_new (G_ZLIB_COMPRESSOR_FORMAT_GZIP, TACHO_GZIP_LEVEL);
  g_autoptr (GOutputStream) gzip = g_converter_output_stream_new (packed, G_CONVERTER (zlib));
  g_autoptr (GString) fields = g_string_new (NULL);
  g_autoptr (GString) message = g_string_new (NULL);
  g_autoptr (GString) inner = g_string_new (NULL);
  g_autoptr (TachoStringTable) strings = tacho_string_table_new ();
  g_autofree guint8 *used = g_malloc0 (n_ids);
  g_autofree Mapping *mappings =
      g_new0 (Mapping, tacho_dict_count (profile->dict, TACHO_TABLE_FILES));
  Pprof self = { profile, gzip, fields, message, inner, strings, { 0 }, used, mappings };

  write_heading (&self);
  write_samples (&self);
  for (guint32 id = 1; id < n_ids; id++)
    if (used[id])
      write_location (&self, id);
  write_mappings (&self);
  for (guint i = 0; i < strings->texts->len; i++)
    {
      tacho_append_text (message, strings->texts->pdata[i], NULL);
      end_message (&self, PROFILE_STRING);
    }
  g_output_stream_close (gzip, NULL, NULL);
  tacho_output_write (out, g_memory_output_stream_get_data (G_MEMORY_OUTPUT_STREAM (packed)),
                      g_memory_output_stream_get_data_size (G_MEMORY_OUTPUT_STREAM (packed)));
  tacho_map_clear (&self.functions);
  return TRUE;
}
