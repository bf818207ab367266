/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "import/stream.h"

#include "base/error.h"
#include "base/io.h"

#include <errno.h>
#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

struct TachoStream
{
  const TachoStream *source; /* of a filter */
  TachoStreamRead read;
  gpointer data;
  GDestroyNotify destroy;
  int fd;
  gboolean is_file;
  guint64 file_size;
  guint64 input_size;
  GError *error;

  guint8 *window;
  gsize start; /* window[start] is the byte at @offset */
  gsize end;
  guint64 offset;
  gsize readahead;
};

static gssize
read_descriptor (gpointer data, guint8 *out, gsize size, GError **error)
{
  TachoStream *self = data;
  guint64 offset = self->offset + (self->end - self->start);

  for (;;)
    {
      gssize got =
          self->is_file ? pread (self->fd, out, size, (off_t) offset) : read (self->fd, out, size);

      if (got >= 0)
        return got;
      if (errno == EAGAIN)
        poll (&(struct pollfd){ .fd = self->fd, .events = POLLIN }, 1, -1);
      else if (errno != EINTR)
        {
          /* The stream has no descriptor if there were none left to copy it to. */
          tacho_fail_errno (error, self->fd < 0 ? EMFILE : errno, "reading failed");
          return -1;
        }
    }
}

TachoStream *
tacho_stream_new_filtered (const TachoStream *source, TachoStreamRead read, gpointer data,
                           GDestroyNotify destroy)
{
  TachoStream *self = g_new (TachoStream, 1);

  *self = (TachoStream){
    .source = source,
    .read = read,
    .data = data,
    .destroy = destroy,
    .fd = -1,
    .input_size = G_MAXUINT64,
    .window = g_malloc (TACHO_STREAM_WINDOW),
    .readahead = TACHO_STREAM_WINDOW,
  };
  return self;
}

TachoStream *
tacho_stream_new (int fd)
{
  TachoStream *self = tacho_stream_new_filtered (NULL, read_descriptor, NULL, NULL);
  off_t position = lseek (fd, 0, SEEK_CUR);
  struct stat status;

  self->data = self;
  self->fd = tacho_dup (fd);
  if (position >= 0 && fstat (fd, &status) == 0 && S_ISREG (status.st_mode))
    {
      self->is_file = TRUE;
      self->file_size = (guint64) status.st_size;
      self->offset = (guint64) position;
    }
  return self;
}

void
tacho_stream_free (TachoStream *self)
{
  if (self->destroy != NULL)
    self->destroy (self->data);
  tacho_close (&self->fd);
  g_clear_error (&self->error);
  g_free (self->window);
  g_free (self);
}

static void
fill (TachoStream *self, gsize size)
{
  gsize goal = MIN (size + self->readahead, TACHO_STREAM_WINDOW);

  memmove (self->window, self->window + self->start, self->end - self->start);
  self->end -= self->start;
  self->start = 0;
  while (self->end < size && self->error == NULL)
    {
      gssize got =
          self->read (self->data, self->window + self->end, goal - self->end, &self->error);

      if (got <= 0)
        break;
      self->end += (gsize) got;
    }
}

TachoCursor
tacho_stream_peek (TachoStream *self, gsize size)
{
  g_assert (size <= TACHO_STREAM_WINDOW);
  if (self->end - self->start < size)
    fill (self, size);
  return tacho_cursor (self->window + self->start, self->end - self->start);
}

gboolean
tacho_stream_skip (TachoStream *self, guint64 size)
{
  for (;;)
    {
      gsize step = MIN (size, self->end - self->start);

      self->start += step;
      self->offset += step;
      size -= step;
      if (size == 0)
        return TRUE;
      if (self->is_file)
        {
          guint64 left = self->file_size - MIN (self->offset, self->file_size);

          self->offset += MIN (size, left);
          return size <= left;
        }
      fill (self, 1);
      if (self->end == 0)
        return FALSE;
    }
}

void
tacho_stream_set_readahead (TachoStream *self, gsize size)
{
  self->readahead = MIN (size, TACHO_STREAM_WINDOW);
}

guint64
tacho_stream_get_offset (const TachoStream *self)
{
  return self->offset;
}

guint64
tacho_stream_get_input_offset (const TachoStream *self)
{
  if (self->source != NULL)
    return tacho_stream_get_input_offset (self->source);
  return MIN (self->offset, self->input_size);
}

void
tacho_stream_set_input_size (TachoStream *self, guint64 size)
{
  self->input_size = size;
}

int
tacho_stream_get_file (const TachoStream *self)
{
  return self->is_file ? self->fd : -1;
}

guint64
tacho_stream_get_size (const TachoStream *self)
{
  return self->file_size;
}

const GError *
tacho_stream_get_error (const TachoStream *self)
{
  return self->error;
}
