/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "symbolizer/jit.h"

#include "base/clock.h"
#include "base/io.h"
#include "symbolizer/jit-parser.h"

#include <sys/stat.h>

#define N_FORMATS 2
#define BUFFER_SIZE (2 * TACHO_JIT_MAX_RECORD)
#define MAX_READS 1024 /* to catch up once; what is left waits for the next time */
#define TAIL_SIZE 64
#define DUMP_BIT (1u << 31) /* in an entry, beside its id */

/* A file that is being written. */
typedef struct
{
  int fd;
  TachoJitParser parser;
  guint64 offset;
  gint64 current_ns; /* all that was written by this time has been read */

  /* The last bytes taken. Java rewrites its map from the start each time that it is asked. */
  guint8 tail[TAIL_SIZE];
  gsize tail_size;
  guint64 tail_offset;
} Source;

struct TachoJit
{
  TachoNameFlags flags;
  Source sources[N_FORMATS]; /* by TachoJitFormat */
  TachoName name;
  TachoNameLevel level;
};

TachoJit *
tacho_jit_new (TachoNameFlags flags)
{
  TachoJit *self = g_new0 (TachoJit, 1);

  self->flags = flags;
  for (guint i = 0; i < N_FORMATS; i++)
    self->sources[i].fd = -1;
  return self;
}

void
tacho_jit_free (TachoJit *self)
{
  if (self == NULL)
    return;
  for (Source *source = self->sources; source < self->sources + N_FORMATS; source++)
    {
      tacho_close (&source->fd);
      tacho_jit_parser_clear (&source->parser);
      g_clear_pointer (&source->parser.code, tacho_jit_code_free);
    }
  g_free (self);
}

static void
start_over (Source *source)
{
  TachoJitParser *parser = &source->parser;

  tacho_jit_parser_clear (parser);
  *parser = (TachoJitParser){ .format = parser->format,
                              .code = parser->code,
                              .wants_lines = parser->wants_lines };
  source->offset = source->tail_size = 0;
}

void
tacho_jit_add_file (TachoJit *self, int fd, TachoJitFormat format)
{
  Source *source = &self->sources[format == TACHO_JIT_DUMP];
  struct stat status;

  if (fstat (fd, &status) != 0 || !S_ISREG (status.st_mode))
    {
      tacho_close (&fd);
      return;
    }
  tacho_close (&source->fd);
  source->fd = fd;
  source->parser.format = format;
  source->parser.wants_lines = (self->flags & TACHO_NAME_INLINES) != 0;
  if (source->parser.code == NULL)
    source->parser.code = tacho_jit_code_new ();
  source->current_ns = 0;
  start_over (source);
}

static gboolean
was_rewritten (const Source *source)
{
  guint8 now[TAIL_SIZE];

  return tacho_pread_all (source->fd, now, source->tail_size, source->tail_offset) !=
             (gssize) source->tail_size ||
         memcmp (now, source->tail, source->tail_size) != 0;
}

/* Returns whether there may be more. */
static gboolean
read_once (Source *source, guint8 *buffer)
{
  gssize size = tacho_pread_all (source->fd, buffer, BUFFER_SIZE, source->offset);
  guint64 step;
  gsize seen;

  if (size <= 0 || source->parser.is_broken)
    return FALSE;
  source->parser.after_ns = source->current_ns;
  source->parser.by_ns = tacho_monotonic_ns ();
  step = tacho_jit_parser_feed (&source->parser, buffer, (gsize) size);
  if (step == 0)
    return FALSE;

  seen = MIN (step, (gsize) size);
  source->tail_size = MIN (seen, TAIL_SIZE);
  source->tail_offset = source->offset + seen - source->tail_size;
  memcpy (source->tail, buffer + seen - source->tail_size, source->tail_size);
  source->offset += step;
  return size == BUFFER_SIZE;
}

static void
catch_up (Source *source)
{
  static guint8 buffer[BUFFER_SIZE];
  gint64 started_ns = tacho_monotonic_ns ();
  guint reads = 0;

  if (was_rewritten (source))
    start_over (source);
  while (read_once (source, buffer))
    if (++reads == MAX_READS)
      return;
  source->current_ns = started_ns;
}

/* A jitdump has times, so it is asked first. */
guint32
tacho_jit_find (TachoJit *self, guint64 runtime_addr, gint64 time_ns)
{
  for (guint i = N_FORMATS; i-- > 0;)
    {
      Source *source = &self->sources[i];
      guint32 id;

      if (source->fd < 0)
        continue;
      if (source->current_ns < time_ns)
        catch_up (source);

      /* A time that has not come yet is from another boot, and says nothing. */
      if (source->current_ns < time_ns)
        id = tacho_jit_code_find_only (source->parser.code, runtime_addr);
      else
        id = tacho_jit_code_find (source->parser.code, runtime_addr, time_ns);
      if (id != 0)
        return i == TACHO_JIT_DUMP ? id | DUMP_BIT : id;
    }
  return 0;
}

static TachoNameLevel
describe (const TachoJitEntry *entry, guint64 runtime_addr)
{
  TachoNameLevel level = { .function = entry->name };

  for (guint32 i = 0; i < entry->n_lines; i++)
    {
      if (entry->lines[i].offset > runtime_addr - entry->runtime_addr)
        break;
      level.source = entry->lines[i].source;
      level.line = entry->lines[i].line;
    }
  return level;
}

const TachoName *
tacho_jit_name (TachoJit *self, guint32 entry, guint64 runtime_addr)
{
  const TachoJitEntry *found = NULL;
  TachoJitCode *code;

  if (entry == 0)
    entry = tacho_jit_find (self, runtime_addr, G_MAXINT64);
  code = self->sources[(entry & DUMP_BIT) != 0].parser.code;
  if (code != NULL && entry != 0 && entry != TACHO_JIT_AMBIGUOUS)
    found = tacho_jit_code_get (code, entry & ~DUMP_BIT);

  self->name = (TachoName){ .start_elf_addr = runtime_addr };
  if (found != NULL && found->name != NULL)
    {
      self->level = describe (found, runtime_addr);
      self->name.levels = &self->level;
      self->name.n_levels = 1;
    }
  else if (entry == TACHO_JIT_AMBIGUOUS)
    self->name.unknown = TACHO_UNKNOWN_JIT_AMBIGUOUS;
  else
    self->name.unknown = TACHO_UNKNOWN_NO_JIT_NAME;
  return &self->name;
}
