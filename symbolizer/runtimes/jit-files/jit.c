/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "symbolizer/runtimes/jit-files/jit.h"

#include "base/clock.h"
#include "base/io.h"
#include "base/map.h"
#include "symbolizer/runtimes/jit-files/jit-parser.h"

#include <sys/stat.h>

#define N_FORMATS 2
#define BUFFER_SIZE (2 * TACHO_JIT_MAX_RECORD)
#define MAX_READS 1024 /* to catch up once; what is left waits for the next time */
#define TAIL_SIZE 64
#define DUMP_BIT (1u << 31)    /* in an entry, beside its id */
#define PENDING_BIT (1u << 30) /* beside an index in `pending` */

#define STDIO_BLOCK_SIZE 4096
#define MAX_PENDING (1024 * 1024)
#define N_HIT_COUNTERS 65536
#define EXACT_HITS 16
#define MIN_SPAN_NS (8 * TACHO_NS_PER_MS)

/* A file that is being written. */
typedef struct
{
  int fd;
  TachoJitParser parser;
  guint64 offset;
  gint64 current_ns; /* all that was written by this time has been read */
  gboolean ends_in_record;

  /* The last bytes taken. Java rewrites its map from the start each time that it is asked. */
  guint8 tail[TAIL_SIZE];
  gsize tail_size;
  guint64 tail_offset;
} Source;

/* When a sample was taken. */
typedef struct
{
  gint64 first_ns;
  gint64 last_ns;
} Span;

struct TachoJit
{
  TachoNameFlags flags;
  Source sources[N_FORMATS]; /* by TachoJitFormat */

  /* V8 writes its jitdump in whole blocks, and meanwhile puts new code where old code was. A
   * frame of that meantime keeps its time, to be looked up later. Each time costs the capture a
   * location, so the hot addresses share spans of time, which lengthen as the wait goes on. */
  GArray *pending; /* of Span */
  guint32 exact_entry, shared_entry;
  gint64 written_ns, waiting_since_ns;
  guint8 *hits; /* by address, since the last block */

  TachoName name;
  TachoNameLevel level;
};

TachoJit *
tacho_jit_new (TachoNameFlags flags)
{
  TachoJit *self = g_new0 (TachoJit, 1);

  self->flags = flags;
  self->pending = g_array_new (FALSE, FALSE, sizeof (Span));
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
  g_array_unref (self->pending);
  g_free (self->hits);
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
  source->parser.wants_lines = (self->flags & (TACHO_NAME_INLINES | TACHO_NAME_JIT_LINES)) != 0;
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
  source->ends_in_record = step != (guint64) size;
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
static guint32
find (TachoJit *self, guint64 runtime_addr, Span span, gboolean was_pending)
{
  for (guint i = N_FORMATS; i-- > 0;)
    {
      Source *source = &self->sources[i];
      guint32 id;

      if (source->fd < 0)
        continue;
      if (source->current_ns < span.first_ns ||
          (was_pending && source->parser.latest_ns < span.last_ns))
        catch_up (source);

      /* A time that has not come yet is from another boot, and says nothing. */
      if (source->current_ns < span.first_ns)
        id = tacho_jit_code_find_only (source->parser.code, runtime_addr);
      else
        id = tacho_jit_code_find_between (source->parser.code, runtime_addr, span.first_ns,
                                          span.last_ns);
      if (id != 0)
        return i == TACHO_JIT_DUMP ? id | DUMP_BIT : id;
    }
  return 0;
}

guint32
tacho_jit_find (TachoJit *self, guint64 runtime_addr, gint64 time_ns)
{
  return find (self, runtime_addr, (Span){ time_ns, time_ns }, FALSE);
}

/* NULL unless @entry is a pending one. */
static const Span *
get_span (const TachoJit *self, guint32 entry)
{
  guint32 index = entry - PENDING_BIT;

  return index < self->pending->len ? &g_array_index (self->pending, Span, index) : NULL;
}

/* Keeps *@entry if it covers @time_ns. */
static guint32
ensure_pending (TachoJit *self, guint32 *entry, gint64 time_ns, gint64 length_ns)
{
  const Span *span = get_span (self, *entry);

  if (span == NULL || time_ns < span->first_ns || time_ns > span->last_ns)
    {
      *entry = PENDING_BIT + self->pending->len;
      g_array_append_vals (self->pending, &(Span){ time_ns, time_ns + length_ns }, 1);
    }
  return *entry;
}

/* A block may happen to end with a record. */
static gboolean
is_behind (const Source *dump, gint64 time_ns)
{
  return dump->fd >= 0 && !dump->parser.is_broken &&
         (dump->offset % STDIO_BLOCK_SIZE == 0 || dump->ends_in_record) &&
         dump->parser.latest_ns < time_ns && time_ns <= dump->current_ns;
}

guint32
tacho_jit_find_for_frame (TachoJit *self, guint64 runtime_addr, gint64 time_ns)
{
  const Source *dump = &self->sources[TACHO_JIT_DUMP];
  guint32 entry = tacho_jit_find (self, runtime_addr, time_ns);
  guint8 *hits;

  if (!is_behind (dump, time_ns) || self->pending->len >= MAX_PENDING)
    return entry;
  if (self->hits == NULL || self->written_ns != dump->parser.latest_ns)
    {
      g_free (self->hits);
      self->hits = g_malloc0 (N_HIT_COUNTERS);
      self->written_ns = dump->parser.latest_ns;
      self->waiting_since_ns = time_ns;
    }

  hits = &self->hits[tacho_hash (runtime_addr) % N_HIT_COUNTERS];
  if (*hits == EXACT_HITS)
    return ensure_pending (self, &self->shared_entry, time_ns,
                           MAX (MIN_SPAN_NS, (time_ns - self->waiting_since_ns) / 8));
  (*hits)++;
  return ensure_pending (self, &self->exact_entry, time_ns, 0);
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

const TachoJitEntry *
tacho_jit_get_entry (TachoJit *self, guint32 entry)
{
  TachoJitCode *code = self->sources[(entry & DUMP_BIT) != 0].parser.code;

  if (code == NULL || entry == 0 || entry == TACHO_JIT_AMBIGUOUS)
    return NULL;
  return tacho_jit_code_get (code, entry & ~DUMP_BIT);
}

const TachoName *
tacho_jit_name (TachoJit *self, guint32 entry, guint64 runtime_addr)
{
  const TachoJitEntry *found;

  if (entry == 0)
    entry = tacho_jit_find (self, runtime_addr, G_MAXINT64);
  else if (get_span (self, entry) != NULL)
    entry = find (self, runtime_addr, *get_span (self, entry), TRUE);
  found = tacho_jit_get_entry (self, entry);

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
