/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "import/import.h"

#include "base/error.h"
#include "base/io.h"
#include "import/folded.h"
#include "import/other-formats.h"
#include "import/perf-header.h"
#include "import/perf-import.h"
#include "import/perf-script.h"
#include "import/pprof.h"
#include "import/unwrap.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#define SNIFF_SIZE (64 * 1024) /* enough to know a capture whose first bytes are damaged */

typedef enum
{
  FORMAT_CAPTURE,
  FORMAT_PERF_FILE,
  FORMAT_PERF_PIPE,
  FORMAT_PPROF,
  FORMAT_TEXT,
} Format;

typedef struct
{
  TachoImportJob job;
  Format format;
} Input;

static void
close_streams (TachoImportJob *job)
{
  if (job->stream != job->raw)
    g_clear_pointer (&job->stream, tacho_stream_free);
  job->stream = NULL;
  g_clear_pointer (&job->raw, tacho_stream_free);
}

static void
input_clear (Input *self)
{
  close_streams (&self->job);
  tacho_close (&self->job.folder_fd);
  self->job.name = NULL;
  tacho_import_job_advance (&self->job, 0, 0);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC (Input, input_clear)

static gboolean
open_raw (TachoImportJob *job, const char *path, GError **error)
{
  gboolean is_stdin = g_str_equal (path, "-");
  tacho_autofd int fd =
      is_stdin ? tacho_dup (STDIN_FILENO) : open (path, O_RDONLY | O_CLOEXEC | O_NOCTTY);
  struct stat status;

  job->name = is_stdin ? "standard input" : path;
  if (fd < 0 || fstat (fd, &status) < 0)
    return tacho_fail_errno (error, errno, "cannot open %s", job->name);
  if (isatty (fd))
    return tacho_fail (error, TACHO_ERROR_USAGE, "%s is a terminal; name a file or pipe one in",
                       job->name);
  if (S_ISDIR (status.st_mode))
    {
      job->folder_fd = fd;
      fd = openat (job->folder_fd, "data", O_RDONLY | O_CLOEXEC | O_NONBLOCK);
      if (fd < 0 && errno == ENOENT)
        return tacho_fail (error, TACHO_ERROR_CORRUPT, "%s is a directory, " TACHO_NO_KNOWN_FORMAT,
                           path);
      if (fd < 0)
        return tacho_fail_errno (error, errno, "cannot open %s/data", path);
    }
  if (fstat (fd, &status) == 0 && S_ISREG (status.st_mode))
    job->modified = status.st_mtim;
  job->raw = tacho_stream_new (fd);
  return TRUE;
}

/* Sets @error, in place of any other, if the stream has ended at a limit. */
static gboolean
is_past_limit (const TachoImportJob *job, GError **error)
{
  const GError *failure = tacho_stream_get_error (job->stream);

  if (!g_error_matches (failure, TACHO_ERROR, TACHO_ERROR_LIMIT))
    return FALSE;
  g_clear_error (error);
  tacho_fail (error, TACHO_ERROR_LIMIT, "%s: %s", job->name, failure->message);
  return TRUE;
}

/* What could be decompressed before damage is copied: its reader will find it cut short. */
static gboolean
copy_stream (const TachoImportJob *job, int fd, GError **error)
{
  for (;;)
    {
      TachoCursor ahead = tacho_stream_peek (job->stream, 1);
      gsize size = tacho_cursor_left (&ahead);

      if (size == 0)
        return !is_past_limit (job, error);
      if (!tacho_write_all (fd, ahead.at, size))
        return tacho_fail_errno (error, errno, "cannot write a copy of %s", job->name);
      tacho_stream_skip (job->stream, size);
      tacho_import_job_tick (job);
    }
}

/* For the formats that are not read from front to back. */
static gboolean
make_seekable (TachoImportJob *job, GError **error)
{
  tacho_autofd int scratch = -1;
  guint64 input_size;

  if (tacho_stream_get_file (job->stream) >= 0 && tacho_stream_get_offset (job->stream) == 0)
    return TRUE;
  scratch = tacho_open_scratch (error);
  if (scratch < 0 || !copy_stream (job, scratch, error))
    return FALSE;
  input_size = tacho_stream_get_offset (job->raw);
  close_streams (job);
  lseek (scratch, 0, SEEK_SET);
  job->stream = job->raw = tacho_stream_new (scratch);
  tacho_stream_set_input_size (job->raw, input_size);
  return TRUE;
}

static gboolean
input_open (Input *self, const char *path, const TachoImportOptions *options, GError **error)
{
  static const TachoImportOptions defaults;
  TachoImportJob *job = &self->job;
  TachoCursor start;
  gsize size;

  *job = (TachoImportJob){ .options = options != NULL ? options : &defaults, .folder_fd = -1 };
  if (!open_raw (job, path, error))
    return FALSE;
  job->stream = tacho_unwrap_gzip (job->raw);
  if (job->stream == NULL)
    job->stream = job->raw;

  start = tacho_stream_peek (job->stream, SNIFF_SIZE);
  size = tacho_cursor_left (&start);
  if (size == 0 && tacho_stream_get_error (job->stream) != NULL)
    return tacho_fail (error, TACHO_ERROR_CORRUPT, "%s: %s", job->name,
                       tacho_stream_get_error (job->stream)->message);
  if (size == 0)
    return tacho_fail (error, TACHO_ERROR_CORRUPT, "%s is empty: " TACHO_NO_KNOWN_FORMAT,
                       job->name);
  /* A perf.data of tacho itself can hold a piece of a capture, in a stack copy. */
  if (tacho_perf_recognizes (start))
    self->format = tacho_perf_is_pipe_mode (start) ? FORMAT_PERF_PIPE : FORMAT_PERF_FILE;
  else if (tacho_reader_recognizes (start.at, size))
    self->format = FORMAT_CAPTURE;
  else if (tacho_pprof_recognizes (start))
    self->format = FORMAT_PPROF;
  else
    self->format = FORMAT_TEXT;
  return TRUE;
}

static gboolean
refuse (const TachoImportJob *job, const TachoOtherFormat *other, GError **error)
{
  return tacho_fail (error, TACHO_ERROR_CORRUPT, "%s is %s, which tacho does not read; %s",
                     job->name, other->name, other->remedy);
}

/* Folded stacks have no mark of their own, and their names can hold any text. So a format that is
 * known only by something in its middle is named only once they fail. */
static gboolean
convert_lines (TachoTextLines *lines, int fd, GError **error)
{
  TachoCursor start = tacho_stream_peek (lines->stream, SNIFF_SIZE);
  const TachoOtherFormat *other;
  g_autoptr (GError) cause = NULL;

  start = tacho_cursor (start.at, MIN (tacho_cursor_left (&start), SNIFF_SIZE));
  other = tacho_other_format_guess (start);
  if (other != NULL && other->is_certain)
    return refuse (lines->job, other, error);
  if (tacho_perf_script_recognizes (start))
    return tacho_perf_script_convert (lines, fd, error);
  if (tacho_folded_convert (lines, fd, &cause))
    return TRUE;
  if (other != NULL)
    return refuse (lines->job, other, error);
  g_propagate_error (error, g_steal_pointer (&cause));
  return FALSE;
}

static gboolean
convert_text (const TachoImportJob *job, int fd, GError **error)
{
  TachoTextLines lines;
  gboolean done;

  tacho_text_lines_init (&lines, job);
  done = convert_lines (&lines, fd, error);
  tacho_text_lines_clear (&lines);
  return done;
}

static gboolean
input_convert (Input *self, int fd, GError **error)
{
  gboolean done;

  if (self->format == FORMAT_PERF_FILE && !make_seekable (&self->job, error))
    return FALSE;
  done = self->format == FORMAT_TEXT    ? convert_text (&self->job, fd, error)
         : self->format == FORMAT_PPROF ? tacho_pprof_convert (&self->job, fd, error)
                                        : tacho_perf_convert (&self->job, fd, error);
  return !is_past_limit (&self->job, error) && done;
}

TachoReader *
tacho_import_open (const char *path, const TachoImportOptions *options, TachoDict *dict,
                   GError **error)
{
  g_auto (Input) input = { 0 };
  tacho_autofd int scratch = -1;

  if (!input_open (&input, path, options, error))
    return NULL;
  if (input.format == FORMAT_CAPTURE)
    {
      if (!make_seekable (&input.job, error))
        return NULL;
      return tacho_reader_new (tacho_stream_get_file (input.job.stream), input.job.name, dict,
                               error);
    }
  scratch = tacho_open_scratch (error);
  if (scratch < 0 || !input_convert (&input, scratch, error))
    return NULL;
  return tacho_reader_new (scratch, input.job.name, dict, error);
}
