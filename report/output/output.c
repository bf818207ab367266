/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "report/output/output.h"

#include "base/error.h"
#include "base/io.h"
#include "report/output/file-kinds.h"

#include <errno.h>
#include <unistd.h>

#define DRAIN_SIZE (64 * 1024)

struct TachoOutput
{
  int fd;
  int errnum;
  GString *buffer;
  TachoNewFile *file;
};

TachoOutput *
tacho_output_new (int fd)
{
  TachoOutput *self = g_new0 (TachoOutput, 1);

  self->fd = fd;
  self->buffer = g_string_new (NULL);
  return self;
}

TachoOutput *
tacho_output_create (const char *path, const char *format, GError **error)
{
  TachoNewFile *file;
  TachoOutput *self;

  if (path == NULL || g_str_equal (path, "-"))
    return tacho_output_new (STDOUT_FILENO);
  file = tacho_new_file_open (path, tacho_file_kind (format), error);
  if (file == NULL)
    return NULL;
  self = tacho_output_new (tacho_new_file_get_fd (file));
  self->file = file;
  return self;
}

void
tacho_output_free (TachoOutput *self)
{
  g_clear_pointer (&self->file, tacho_new_file_free);
  g_string_free (self->buffer, TRUE);
  g_free (self);
}

GString *
tacho_output_get_buffer (TachoOutput *self)
{
  return self->buffer;
}

static void
flush (TachoOutput *self)
{
  if (self->errnum == 0 && !tacho_write_all (self->fd, self->buffer->str, self->buffer->len))
    self->errnum = errno;
  g_string_truncate (self->buffer, 0);
}

gboolean
tacho_output_drain (TachoOutput *self)
{
  if (self->buffer->len >= DRAIN_SIZE)
    flush (self);
  return self->errnum == 0;
}

void
tacho_output_write (TachoOutput *self, const void *data, gsize size)
{
  g_string_append_len (self->buffer, data, (gssize) size);
  tacho_output_drain (self);
}

void
tacho_output_printf (TachoOutput *self, const char *format, ...)
{
  va_list args;

  va_start (args, format);
  g_string_append_vprintf (self->buffer, format, args);
  va_end (args);
  tacho_output_drain (self);
}

int
tacho_output_get_fd (const TachoOutput *self)
{
  return self->fd;
}

gboolean
tacho_output_is_file (const TachoOutput *self)
{
  return self->file != NULL && !tacho_new_file_is_stream (self->file);
}

gboolean
tacho_output_finish (TachoOutput *self, GError **error)
{
  flush (self);
  if (self->errnum != 0)
    return tacho_fail_errno (error, self->errnum, "cannot write %s",
                             self->file != NULL ? tacho_new_file_get_path (self->file)
                                                : "the output");
  return self->file == NULL || tacho_new_file_commit (self->file, error);
}
