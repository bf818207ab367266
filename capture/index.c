/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "capture/index.h"

#include "base/error.h"
#include "base/io.h"

#include <errno.h>
#include <sys/stat.h>

#define SEARCH_BLOCK_SIZE 16384

static gboolean
accept_header (const TachoIndex *self, const guint8 *bytes, guint64 offset, TachoChunk *chunk)
{
  chunk->file_offset = offset + TACHO_CHUNK_HEADER_SIZE;
  return tacho_chunk_decode_header (bytes, chunk) &&
         chunk->file_offset + chunk->stored_size <= self->size;
}

/* Finds the first whole chunk at or after @offset. */
static gboolean
search (const TachoIndex *self, int fd, guint64 offset, TachoChunk *chunk)
{
  guint8 block[SEARCH_BLOCK_SIZE + TACHO_CHUNK_HEADER_SIZE];

  for (; offset < self->size; offset += SEARCH_BLOCK_SIZE)
    {
      gssize size = tacho_pread_all (fd, block, sizeof block, offset);

      for (gssize i = 0; i + TACHO_CHUNK_HEADER_SIZE <= size; i++)
        if (block[i] == TACHO_CHUNK_MAGIC[0] &&
            accept_header (self, block + i, offset + (guint64) i, chunk))
          return TRUE;
    }
  return FALSE;
}

static void
count_damage (TachoIndex *self, guint64 offset)
{
  if (self->n_damaged++ == 0)
    self->damage_offset = offset;
}

static gboolean
find_chunks (TachoIndex *self, int fd, GError **error)
{
  guint64 offset = 0;
  guint64 resume_offset = 0;
  guint32 part = 0;

  while (offset < self->size)
    {
      guint8 bytes[TACHO_CHUNK_HEADER_SIZE] = { 0 };
      g_autoptr (GError) cause = NULL;
      TachoChunk chunk;

      tacho_pread_all (fd, bytes, sizeof bytes, offset);
      if (!accept_header (self, bytes, offset, &chunk))
        {
          if (tacho_file_header_decode (bytes, &self->version, &cause))
            {
              part += offset > 0;
              resume_offset = offset += TACHO_FILE_HEADER_SIZE;
              continue;
            }
          if (cause->code == TACHO_ERROR_UNSUPPORTED)
            return tacho_fail (error, TACHO_ERROR_UNSUPPORTED, "%s", cause->message);

          /* Where a cut capture was joined to another, the last chunk's size overshoots.
           * So the search starts inside that chunk. With nothing found, this is the cut. */
          if (!search (self, fd, resume_offset, &chunk))
            break;
          count_damage (self, offset);
        }
      chunk.part = part;
      g_array_append_val (self->chunks, chunk);
      resume_offset = chunk.file_offset;
      offset = chunk.file_offset + chunk.stored_size;
    }
  return TRUE;
}

gboolean
tacho_index_build (TachoIndex *self, int fd, GError **error)
{
  guint8 magic[TACHO_FILE_MAGIC_SIZE];
  struct stat status;
  gssize size = tacho_pread_all (fd, magic, sizeof magic, 0);

  self->chunks = g_array_new (FALSE, FALSE, sizeof (TachoChunk));
  if (size < 0 || fstat (fd, &status) < 0)
    return tacho_fail_errno (error, errno, "cannot read it");
  if (size == 0)
    return tacho_fail (error, TACHO_ERROR_CORRUPT, "not a tacho capture: the file is empty");
  self->size = (guint64) status.st_size;
  if (memcmp (magic, TACHO_FILE_MAGIC, (gsize) size) != 0)
    {
      TachoChunk chunk;
      TachoIndex start = { .size = MIN (self->size, TACHO_MAX_CHUNK_SIZE) };

      /* Its first bytes may be all that is damaged. */
      if (!search (&start, fd, 0, &chunk))
        return tacho_fail (error, TACHO_ERROR_CORRUPT, "not a tacho capture");
    }
  self->version = TACHO_FORMAT_VERSION;
  return find_chunks (self, fd, error);
}

void
tacho_index_clear (TachoIndex *self)
{
  g_clear_pointer (&self->chunks, g_array_unref);
}
