/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "cli/record/output.h"

#include "base/error.h"
#include "base/io.h"
#include "capture/merge.h"
#include "capture/writer.h"
#include "report/output/file-kinds.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/sendfile.h>
#include <unistd.h>

#define FEW_SAMPLES 100

struct TachoRecordOutput
{
  TachoNewFile *file;
  char *path;
  gboolean is_window;
  int place_fd;   /* opened by name, so that the kernel tells where the file is moved to */
  gint64 sent_ns; /* a stream has had the window's events before this time */
};

/* The samples are in the file @fd, or if that is -1, in the window of @recorder. */
typedef struct
{
  TachoRecorder *recorder;
  int fd;
} Source;

static guint
count_samples (TachoReader *reader, guint limit)
{
  guint count = 0;

  tacho_reader_choose_stacks (reader, TACHO_STACKS_NONE);
  for (const TachoEvent *event; count < limit && (event = tacho_reader_next (reader)) != NULL;)
    count += tacho_event_is_sampled (event);
  return count;
}

/* A command that fails at once is often tried again, and must not cost the last good capture. */
static gboolean
is_worth_keeping (const char *path, int fd, int older_fd)
{
  g_autoptr (TachoDict) dict = tacho_dict_new ();
  g_autoptr (TachoReader) reader = tacho_reader_new (fd, path, dict, NULL);
  g_autoptr (TachoReader) older = NULL;
  guint count;

  if (reader == NULL || tacho_reader_get_meta (reader, "failed") == NULL ||
      (count = count_samples (reader, FEW_SAMPLES)) == FEW_SAMPLES ||
      (older = tacho_reader_new (older_fd, path, dict, NULL)) == NULL ||
      count_samples (older, 10 * count + 1) <= 10 * count)
    return TRUE;
  tacho_cli_say (
      "the earlier %s is of a command that failed at once, so it is replaced and %s.old stays",
      path, path);
  return FALSE;
}

TachoRecordOutput *
tacho_record_output_open (const char *path, gboolean is_window, GError **error)
{
  g_autoptr (TachoNewFile) file = tacho_new_file_open (path, tacho_file_kind ("capture"), error);
  TachoRecordOutput *self;

  if (file == NULL)
    return NULL;
  if (isatty (tacho_new_file_get_fd (file)))
    {
      tacho_fail (error, TACHO_ERROR_USAGE, "a capture is binary, and %s is a terminal", path);
      return NULL;
    }
  tacho_new_file_set_old_check (file, is_worth_keeping);
  self = g_new (TachoRecordOutput, 1);
  *self =
      (TachoRecordOutput){ g_steal_pointer (&file), g_strdup (path), is_window, -1, G_MININT64 };
  return self;
}

void
tacho_record_output_free (TachoRecordOutput *self)
{
  tacho_new_file_free (self->file);
  tacho_close (&self->place_fd);
  g_free (self->path);
  g_free (self);
}

int
tacho_record_output_get_fd (const TachoRecordOutput *self)
{
  return self->is_window ? -1 : tacho_new_file_get_fd (self->file);
}

const char *
tacho_record_output_get_path (const TachoRecordOutput *self)
{
  return self->path;
}

gboolean
tacho_record_output_is_stream (const TachoRecordOutput *self)
{
  return tacho_new_file_is_stream (self->file);
}

void
tacho_record_output_begin (TachoRecordOutput *self)
{
  g_autoptr (GError) error = NULL;

  if (self->is_window)
    return;
  if (tacho_new_file_commit (self->file, &error))
    self->place_fd = open (self->path, O_PATH | O_CLOEXEC);
  else
    tacho_cli_say ("%s; recording goes on, and is saved at its end", error->message);
}

static gboolean
copy (int from_fd, int to_fd, GError **error)
{
  off_t offset = 0;
  gssize size;

  while ((size = sendfile (to_fd, from_fd, &offset, G_MAXINT32 / 2)) > 0)
    ;
  return size == 0 || tacho_fail_errno (error, errno, "cannot write the capture");
}

static gboolean
fill (TachoNewFile *file, Source source, GError **error)
{
  int fd = tacho_new_file_get_fd (file);

  if (source.fd >= 0 ? copy (source.fd, fd, error)
                     : tacho_recorder_save (source.recorder, fd, error))
    return tacho_new_file_commit (file, error);
  g_prefix_error (error, "%s: ", tacho_new_file_get_path (file));
  return FALSE;
}

static gboolean
replace (TachoRecordOutput *self, Source source, GError **error)
{
  return tacho_new_file_restart (self->file, error) && fill (self->file, source, error);
}

static TachoNewFile *
save_dated (const char *path, Source source, GError **error)
{
  g_autoptr (TachoNewFile) file =
      tacho_new_file_open_dated (path, tacho_file_kind ("capture"), error);

  return file != NULL && fill (file, source, error) ? g_steal_pointer (&file) : NULL;
}

/* The saves in a stream read as one capture, so a sample that two of them hold is sent once. */
static gboolean
send_window (TachoRecordOutput *self, TachoRecorder *recorder, GError **error)
{
  g_autoptr (TachoDict) dict = tacho_dict_new ();
  g_autoptr (TachoMerge) merge = tacho_merge_new (dict);
  tacho_autofd int fd = tacho_open_memory_file (error);
  TachoReader *reader;

  if (fd < 0 || !tacho_recorder_save (recorder, fd, error) ||
      (reader = tacho_reader_new (fd, "the recording", dict, error)) == NULL)
    return FALSE;
  tacho_merge_add (merge, reader);
  tacho_merge_seek (merge, (TachoSpan){ self->sent_ns, G_MAXINT64 });
  self->sent_ns = tacho_reader_get_extent (reader).last_ns + 1;
  if (tacho_merge_save (merge, tacho_new_file_get_fd (self->file), NULL, NULL, error))
    return TRUE;
  g_prefix_error (error, "%s: ", self->path);
  return FALSE;
}

/* Tries the current folder and then $TMPDIR. Fails with @cause, and with where the samples are. */
static gboolean
rescue (const TachoRecordOutput *self, Source source, const GError *cause, GError **error)
{
  g_autofree char *name = tacho_record_output_is_stream (self) ? g_strdup (TACHO_DEFAULT_CAPTURE)
                                                               : g_path_get_basename (self->path);
  g_autofree char *in_tmp = g_build_filename (g_get_tmp_dir (), name, NULL);
  g_autoptr (TachoNewFile) file = save_dated (name, source, NULL);

  if (file == NULL && (file = save_dated (in_tmp, source, NULL)) == NULL)
    return tacho_fail (error, TACHO_ERROR_FAILED, "%s", cause->message);
  return tacho_fail (error, TACHO_ERROR_FAILED, "%s; the samples are in %s instead", cause->message,
                     tacho_new_file_get_path (file));
}

char *
tacho_record_output_snapshot (TachoRecordOutput *self, TachoRecorder *recorder, GError **error)
{
  const Source window = { recorder, -1 };
  g_autoptr (TachoNewFile) dated = NULL;
  g_autoptr (GError) cause = NULL;

  if (tacho_record_output_is_stream (self)
          ? !send_window (self, recorder, &cause)
          : (dated = save_dated (self->path, window, &cause)) == NULL)
    {
      rescue (self, window, cause, error);
      return NULL;
    }
  if (dated == NULL)
    return g_strdup (self->path);
  if (replace (self, (Source){ NULL, tacho_new_file_get_fd (dated) }, &cause))
    return g_strdup (tacho_new_file_get_path (dated));
  tacho_fail (error, TACHO_ERROR_FAILED, "%s; the samples are only in %s", cause->message,
              tacho_new_file_get_path (dated));
  return NULL;
}

/* The command itself may have moved or deleted the file, as `make clean` and `git clean` do. */
static gboolean
find_or_restore (TachoRecordOutput *self, GError **error)
{
  g_autofree char *link = g_strdup_printf ("/proc/self/fd/%d", self->place_fd);
  g_autofree char *place = g_file_read_link (link, NULL);
  tacho_autofd int fd = tacho_dup (tacho_new_file_get_fd (self->file));
  g_autoptr (GError) cause = NULL;

  if (tacho_is_open_file (fd, self->path))
    return TRUE;
  if (place != NULL && tacho_is_open_file (fd, place))
    {
      g_free (self->path);
      self->path = g_steal_pointer (&place);
      return TRUE;
    }
  if (self->place_fd >= 0)
    tacho_cli_say ("%s was deleted during the recording, so it is written again", self->path);
  return replace (self, (Source){ NULL, fd }, &cause) ||
         rescue (self, (Source){ NULL, fd }, cause, error);
}

gboolean
tacho_record_output_finish (TachoRecordOutput *self, TachoRecorder *recorder, GError **error)
{
  const Source window = { recorder, -1 };
  gboolean is_stream = tacho_record_output_is_stream (self);
  g_autoptr (GError) cause = NULL;

  if (!self->is_window)
    return is_stream || find_or_restore (self, error);
  return (is_stream ? send_window (self, recorder, &cause) : replace (self, window, &cause)) ||
         rescue (self, window, cause, error);
}

/* Captures that are joined end to end read as one, in which the last value of a key counts. */
void
tacho_record_output_amend (TachoRecordOutput *self, const char *key, const char *value)
{
  g_autoptr (TachoDict) dict = tacho_dict_new ();
  g_autoptr (TachoWriter) writer =
      tacho_writer_new (tacho_new_file_get_fd (self->file), dict, NULL);

  if (writer == NULL)
    return;
  tacho_writer_set_meta (writer, key, value);
  tacho_writer_finish (writer, NULL);
}
