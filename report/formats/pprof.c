/* SPDX-License-Identifier: GPL-2.0-or-later */
/* pprof's profile.proto, compressed. The fields of a message may come in any order, so the samples
 * are compressed as they come, and what they refer to follows. */
#include "base/pprof-fields.h"
#include "base/protobuf.h"
#include "capture/task.h"
#include "capture/unit.h"
#include "report/formats/code-tables.h"
#include "report/formats/formats.h"
#include "report/quality.h"
#include "report/threads.h"
#include "report/warnings.h"

#include <gio/gio.h>

typedef struct
{
  const TachoProfile *profile;
  TachoCodeTables *tables;
  GOutputStream *gzip;
  GString *fields; /* of the profile, not yet compressed */
} Pprof;

static void
compress_fields (Pprof *self)
{
  g_output_stream_write_all (self->gzip, self->fields->str, self->fields->len, NULL, NULL, NULL);
  g_string_truncate (self->fields, 0);
}

static void
put_type (Pprof *self, guint field, const char *kind)
{
  gboolean is_time = tacho_kind_is_time (kind);

  tacho_code_tables_put_type (self->tables, self->fields, field,
                              is_time ? tacho_time_names[self->profile->time] : kind,
                              is_time ? "nanoseconds" : "count");
}

static gboolean
has_weights (const TachoProfile *profile)
{
  return *profile->kind != '\0' && !g_str_equal (profile->kind, "samples");
}

static void
put_heading (Pprof *self)
{
  const TachoProfile *profile = self->profile;
  g_autoptr (GPtrArray) warnings = tacho_warnings_collect (profile);

  if (tacho_quality_has_clock (profile->merge))
    tacho_proto_put_number (self->fields, PROFILE_TIME, profile->extent.first_ns);
  tacho_proto_put_number (self->fields, PROFILE_DURATION, tacho_profile_get_recorded_ns (profile));
  tacho_proto_put_number (self->fields, PROFILE_PERIOD,
                          profile->total.weight / MAX (profile->total.count, 1));
  for (guint i = 0; i < warnings->len; i++)
    tacho_proto_put_number (
        self->fields, PROFILE_COMMENT,
        tacho_code_tables_add_string (self->tables, ((TachoNote *) warnings->pdata[i])->text));
  put_type (self, PROFILE_SAMPLE_TYPE, "samples");
  if (has_weights (profile))
    put_type (self, PROFILE_SAMPLE_TYPE, profile->kind);
  put_type (self, PROFILE_PERIOD_TYPE, has_weights (profile) ? profile->kind : "samples");
}

static void
put_label (Pprof *self, GString *out, const char *key, const char *text, gint32 number)
{
  gsize start = out->len;

  if (number == 0 && (text == NULL || *text == '\0'))
    return;
  tacho_proto_put_number (out, LABEL_KEY, tacho_code_tables_add_string (self->tables, key));
  tacho_proto_put_number (out, LABEL_TEXT,
                          tacho_code_tables_add_string (self->tables, text != NULL ? text : ""));
  tacho_proto_put_number (out, LABEL_NUMBER, (guint64) (gint64) number);
  tacho_proto_enclose (out, SAMPLE_LABEL, start);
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
put_sample (Pprof *self, const TachoRow *row, const GString *labels)
{
  const TachoProfile *profile = self->profile;
  GString *out = self->fields;
  gsize start = out->len, values;

  for (TachoId id = row->stack; id != 0; id = tacho_dict_stack (profile->dict, id)->caller)
    tacho_put_varint (out, tacho_code_tables_add_location (
                               self->tables, tacho_dict_stack (profile->dict, id)->location));
  if (tacho_end_is_truncated (row->end))
    tacho_put_varint (out, tacho_code_tables_add_location (self->tables, TACHO_TRUNCATED_LOCATION));
  tacho_proto_enclose (out, SAMPLE_LOCATIONS, start);
  values = out->len;
  tacho_put_varint (out, MIN (row->amount.count, G_MAXINT64));
  if (has_weights (profile))
    tacho_put_varint (out, MIN (row->amount.weight, G_MAXINT64));
  tacho_proto_enclose (out, SAMPLE_VALUES, values);
  g_string_append_len (out, labels->str, (gssize) labels->len);
  if (profile->time != TACHO_TIME_CPU)
    put_label (self, out, "state",
               tacho_state_describe (tacho_profile_get_state (profile, row->stack))->key, 0);
  tacho_proto_enclose (out, PROFILE_SAMPLE, start);
}

static void
write_samples (Pprof *self)
{
  const TachoProfile *profile = self->profile;
  guint32 n_tasks = tacho_dict_count (profile->dict, TACHO_TABLE_TASKS);
  g_autofree GString **labels = g_new0 (GString *, n_tasks);

  for (const TachoRow *row = profile->rows; row < profile->rows + profile->n_rows; row++)
    {
      if (labels[row->task] == NULL)
        labels[row->task] = encode_labels (self, row->task);
      put_sample (self, row, labels[row->task]);
      compress_fields (self);
    }
  for (TachoId task = 0; task < n_tasks; task++)
    if (labels[task] != NULL)
      g_string_free (labels[task], TRUE);
}

static gboolean
is_program (const TachoDict *dict, TachoId file, const char *process)
{
  const char *slash = strrchr (tacho_dict_string (dict, tacho_dict_file (dict, file)->path), '/');

  return slash != NULL && g_str_has_prefix (slash + 1, process);
}

/* Readers take the first mapping for the program, so that of the busiest process goes first. */
static void
add_program (Pprof *self)
{
  const TachoProfile *profile = self->profile;
  g_autoptr (GArray) tasks = tacho_rank_tasks (profile);
  const char *program = tacho_task_get_process_name (
      profile->dict, tasks->len > 0 ? g_array_index (tasks, TachoId, 0) : 0);

  for (guint32 id = TACHO_TRUNCATED + 1; id < tacho_frames_count (profile->frames); id++)
    {
      TachoId file =
          tacho_dict_location (profile->dict, tacho_frames_get (profile->frames, id)->location)
              ->file;

      if (is_program (profile->dict, file, program))
        {
          tacho_code_tables_add_file (self->tables, file);
          return;
        }
    }
}

gboolean
tacho_write_pprof (TachoProfile *profile, TachoOutput *out, GError **error)
{
  g_autoptr (GOutputStream) packed = g_memory_output_stream_new_resizable ();
  g_autoptr (GZlibCompressor) zlib =
      g_zlib_compressor_new (G_ZLIB_COMPRESSOR_FORMAT_GZIP, TACHO_GZIP_LEVEL);
  g_autoptr (GOutputStream) gzip = g_converter_output_stream_new (packed, G_CONVERTER (zlib));
  g_autoptr (GString) fields = g_string_new (NULL);
  g_autoptr (TachoCodeTables) tables = tacho_code_tables_new (profile->dict, profile->frames);
  Pprof self = { profile, tables, gzip, fields };

  put_heading (&self);
  add_program (&self);
  write_samples (&self);
  tacho_code_tables_put_pprof (tables, fields);
  compress_fields (&self);
  g_output_stream_close (gzip, NULL, NULL);
  tacho_output_write (out, g_memory_output_stream_get_data (G_MEMORY_OUTPUT_STREAM (packed)),
                      g_memory_output_stream_get_data_size (G_MEMORY_OUTPUT_STREAM (packed)));
  return TRUE;
}
