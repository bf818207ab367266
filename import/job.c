/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "import/job.h"

#define MAX_DICT_SIZE (64 * 1024 * 1024)

void
tacho_import_job_advance (const TachoImportJob *self, guint64 done_bytes, guint64 total_bytes)
{
  if (self->options->progress != NULL)
    self->options->progress (self->options->progress_data, self->name, done_bytes, total_bytes);
}

void
tacho_import_job_tick (const TachoImportJob *self)
{
  tacho_import_job_advance (self, tacho_stream_get_offset (self->raw),
                            tacho_stream_get_size (self->raw));
}

gboolean
tacho_import_renew_dict (TachoWriter *writer, TachoDict **dict)
{
  TachoDict *full = *dict;

  if (tacho_dict_size (full) <= MAX_DICT_SIZE)
    return FALSE;
  *dict = tacho_dict_new ();
  tacho_writer_set_dict (writer, *dict);
  tacho_dict_unref (full);
  return TRUE;
}

void
tacho_import_note (TachoWriter *writer, const char *key, const char *format, ...)
{
  g_autofree char *text = NULL;
  va_list args;

  va_start (args, format);
  text = g_strdup_vprintf (format, args);
  va_end (args);
  tacho_writer_add_note (writer, key, text);
}
