/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "collector/workers/user-workers.h"

#include "base/map.h"
#include "collector/workers/source-sums.h"
#include "collector/workers/space-sync.h"

#define MAX_IN_FLIGHT 8192
#define INLINER_QUEUE_SIZE (256 * 1024)
#define N_MEMOS 16

/* Set in the variant of a location whose address is only a file offset. */
#define VARIANT_OFFSET (G_GUINT64_CONSTANT (1) << 63)

typedef struct
{
  guint64 cookie;
  TachoMirror *space;
  gint32 tid;
} InFlight;

/* One frame of a thread's previous stack. Most of the next one is the same. */
typedef struct
{
  TachoFrame frame;
  TachoId stack;
} Step;

typedef struct
{
  guint32 space;
  GArray *steps; /* the outermost first */
} Memo;

struct TachoLane
{
  TachoContext *context;
  guint32 serial;
  TachoChannel *unwinder;
  TachoChannel *inliner; /* NULL without inlined frames */
  TachoSourceSums *sums; /* NULL unless source files may be read */
  GHashTable *spaces;
  GPtrArray *retired;

  InFlight *in_flight;
  guint64 n_sent;
  guint64 n_unwound;

  /* Good for one dictionary. */
  guint32 dict_serial;
  TachoMap dict_files;
  Memo memos[N_MEMOS];
};

static void
forget_old_ids (TachoLane *self)
{
  GHashTableIter iter;
  TachoMirror *space;

  if (self->dict_serial == self->context->dict_serial)
    return;
  self->dict_serial = self->context->dict_serial;
  tacho_map_clear (&self->dict_files);
  for (guint i = 0; i < N_MEMOS; i++)
    self->memos[i].space = 0;
  g_hash_table_iter_init (&iter, self->spaces);
  while (g_hash_table_iter_next (&iter, NULL, (gpointer *) &space))
    g_array_set_size (space->unnamed, 0);
}

/* A build ID promises that addresses are ELF addresses, so a file of offsets goes without. */
static TachoId
add_file (TachoLane *self, const TachoFrame *frame)
{
  TachoDict *dict = self->context->dict;
  guint32 id = frame->kind == TACHO_FRAME_JIT ? 0 : frame->file;
  guint64 key = tacho_map_key (frame->kind, id);
  TachoId found = tacho_map_get (&self->dict_files, key);
  const TachoChannelFile *known;
  TachoFile file = { 0 };

  if (found != 0)
    return found;
  if (frame->kind == TACHO_FRAME_JIT)
    file.path = tacho_dict_add_string (dict, "[jit]");
  else if ((known = tacho_channel_find_file (self->unwinder, id)) != NULL)
    {
      file.path = tacho_dict_add_string (dict, tacho_pin_get_path (known->pin));
      if (frame->kind == TACHO_FRAME_ELF)
        {
          file.build_id = tacho_dict_add_string (dict, known->build_id);
          file.flags = known->unverified ? TACHO_FILE_UNVERIFIED : 0;
        }
    }
  found = tacho_dict_add_file (dict, &file);
  if (found != 0)
    tacho_map_set (&self->dict_files, key, found);
  return found;
}

static void
ask_name (TachoLane *self, TachoMirror *space, const TachoFrame *frame, TachoId location)
{
  TachoNameRequest request = { location, self->dict_serial, .addr = frame->addr };
  TachoName unknown = { .unknown = TACHO_UNKNOWN_NO_JIT_NAME, .start_elf_addr = frame->addr };
  const TachoChannelFile *file;

  if (frame->kind == TACHO_FRAME_JIT)
    {
      request.space = space->id;
      request.jit_entry = frame->jit_entry;
    }
  else
    request.file = frame->file;

  if (frame->kind == TACHO_FRAME_ELF || request.jit_entry != 0)
    {
      tacho_channel_name (self->unwinder, &request);
      if (tacho_jit_entry_is_pending (request.jit_entry))
        g_array_append_val (space->unnamed, request);
      return;
    }
  if (frame->kind == TACHO_FRAME_JIT)
    g_array_append_val (space->unnamed, request);
  else
    {
      file = tacho_channel_find_file (self->unwinder, frame->file);
      unknown.unknown = file != NULL && file->failure != 0 ? file->failure : TACHO_UNKNOWN_BAD_FILE;
    }
  tacho_name_apply (&unknown, self->context->dict, location);
}

/* Locations are never shared between lanes: no user's worker gets to name another's frames. */
static TachoId
add_location (TachoLane *self, TachoMirror *space, const TachoFrame *frame)
{
  TachoDict *dict = self->context->dict;
  guint32 n_known = tacho_dict_count (dict, TACHO_TABLE_LOCATIONS);
  TachoLocation location = { .elf_addr = frame->addr, .unknown = TACHO_UNKNOWN_PENDING };
  TachoId id;

  if (frame->kind == TACHO_FRAME_UNMAPPED)
    return tacho_dict_add_location (
        dict, &(TachoLocation){ .elf_addr = frame->addr, .unknown = TACHO_UNKNOWN_UNMAPPED });
  location.file = add_file (self, frame);
  if (frame->kind == TACHO_FRAME_JIT)
    {
      location.code = TACHO_CODE_JIT;
      location.variant = tacho_map_key (space->id, frame->jit_entry);
    }
  else
    location.variant = tacho_map_key (self->serial, frame->file) |
                       (frame->kind == TACHO_FRAME_OFFSET ? VARIANT_OFFSET : 0);
  id = tacho_dict_add_location (dict, &location);
  if (id >= n_known)
    ask_name (self, space, frame, id);
  return id;
}

static TachoId
add_stack (TachoLane *self, const InFlight *sample, const TachoFrame *frames, guint n_frames)
{
  Memo *memo = &self->memos[(guint32) sample->tid % N_MEMOS];
  guint n_old = memo->space == sample->space->id ? MIN (memo->steps->len, n_frames) : 0;
  Step *steps = (void *) g_array_set_size (memo->steps, n_frames)->data;
  guint depth = 0;

  memo->space = sample->space->id;
  while (depth < n_old &&
         memcmp (&steps[depth].frame, &frames[n_frames - 1 - depth], sizeof *frames) == 0)
    depth++;
  for (; depth < n_frames; depth++)
    {
      const TachoFrame *frame = &frames[n_frames - 1 - depth];
      TachoId location = add_location (self, sample->space, frame);

      steps[depth].frame = *frame;
      steps[depth].stack = tacho_dict_add_stack (self->context->dict,
                                                 depth > 0 ? steps[depth - 1].stack : 0, location);
    }
  return n_frames > 0 ? steps[n_frames - 1].stack : 0;
}

static void
on_unwound (gpointer data, const TachoFrame *frames, guint n_frames, TachoEnd end)
{
  TachoLane *self = data;
  TachoContext *context = self->context;
  const InFlight *sample = &self->in_flight[self->n_unwound % MAX_IN_FLIGHT];

  if (self->n_unwound == self->n_sent)
    return;
  self->n_unwound++;
  forget_old_ids (self);
  sample->space->n_in_flight--;
  if (end == TACHO_END_UNMAPPED)
    context->doubt (context->data, sample->space->pid);
  context->unwound (context->data, sample->cookie, add_stack (self, sample, frames, n_frames), end);
}

static void
on_named (gpointer data, const TachoNameRequest *request, const TachoName *name)
{
  TachoLane *self = data;
  TachoContext *context = self->context;
  const TachoChannelFile *file = tacho_channel_find_file (self->unwinder, request->file);

  if (request->dict_serial != context->dict_serial)
    return;
  tacho_name_apply (name, context->dict, request->location);

  /* What a running process has mapped is now the new contents, so those are worth reading. */
  if (name->unknown == TACHO_UNKNOWN_FILE_CHANGED)
    context->doubt (context->data, -1);
  if (self->inliner != NULL && file != NULL && !file->is_barred)
    {
      tacho_channel_ensure_file (self->inliner, file->pin);
      tacho_channel_name (self->inliner, request);
    }
}

static void
note_dwarf_fault (TachoLane *self, guint32 id, TachoDwarfFault fault)
{
  const TachoChannelFile *file = tacho_channel_find_file (self->inliner, id);
  g_autofree char *text = NULL;

  if (file == NULL)
    return;
  text = tacho_dwarf_fault_explain (fault, tacho_pin_get_path (file->pin));
  self->context->note (self->context->data, "bad-dwarf", text);
}

static void
on_inlines (gpointer data, const TachoNameRequest *request, const TachoName *name)
{
  TachoLane *self = data;
  g_autofree TachoNameLevel *levels = NULL;

  if (name->dwarf_fault != TACHO_DWARF_SOUND)
    note_dwarf_fault (self, request->file, name->dwarf_fault);
  if (request->dict_serial != self->context->dict_serial || name->unknown != TACHO_UNKNOWN_NONE)
    return;
  levels = g_memdup2 (name->levels, name->n_levels * sizeof *levels);
  for (guint i = 0; self->sums != NULL && i < name->n_levels; i++)
    levels[i].stamp = tacho_source_sums_get_stamp (self->sums, &levels[i]);
  tacho_name_apply (&(TachoName){ .levels = levels, .n_levels = name->n_levels },
                    self->context->dict, request->location);
}

static void
note_failure (TachoLane *self, const char *message, const char *cost)
{
  g_autofree char *text = g_strdup_printf ("%s; %s", message, cost);

  self->context->note (self->context->data, "worker-failed", text);
}

static void
on_unwinder_reset (gpointer data, const char *message)
{
  TachoLane *self = data;
  GHashTableIter iter;
  TachoMirror *space;

  note_failure (self, message, "some stacks and names are missing");
  while (self->n_unwound < self->n_sent)
    on_unwound (self, NULL, 0, TACHO_END_WORKER_FAILED);
  g_hash_table_iter_init (&iter, self->spaces);
  while (g_hash_table_iter_next (&iter, NULL, (gpointer *) &space))
    tacho_mirror_reset (space);

  /* The next worker numbers JIT entries afresh. */
  for (guint i = 0; i < N_MEMOS; i++)
    self->memos[i].space = 0;
}

static void
on_inliner_reset (gpointer data, const char *message)
{
  note_failure (data, message, "some inlined frames and source lines may be missing");
}

static void
on_unasked_stack (gpointer data, const TachoFrame *frames, guint n_frames, TachoEnd end)
{
}

TachoLane *
tacho_lane_new (TachoContext *context, guint32 serial)
{
  static const TachoChannelCallbacks unwinder = { on_unwound, on_named, on_unwinder_reset };
  static const TachoChannelCallbacks inliner = { on_unasked_stack, on_inlines, on_inliner_reset };
  TachoLane *self = g_new0 (TachoLane, 1);
  TachoWorkerOptions options = context->options.worker;

  self->context = context;
  self->serial = serial;
  if (options.name_flags & TACHO_NAME_INLINES)
    {
      TachoWorkerOptions small = options;

      small.queue_size = INLINER_QUEUE_SIZE;
      self->inliner = tacho_channel_new (&small, context->pins, FALSE, &inliner, self);
      options.name_flags |= TACHO_NAME_JIT_LINES;
    }
  if (options.name_flags & TACHO_NAME_SOURCE_SUMS)
    self->sums = tacho_source_sums_new (context->io);
  options.name_flags &= ~(guint) TACHO_NAME_INLINES;
  self->unwinder =
      tacho_channel_new (&options, context->pins, context->options.past != NULL, &unwinder, self);
  self->spaces = g_hash_table_new_full (NULL, NULL, NULL, (GDestroyNotify) tacho_mirror_free);
  self->retired = g_ptr_array_new ();
  self->in_flight = g_new (InFlight, MAX_IN_FLIGHT);
  for (guint i = 0; i < N_MEMOS; i++)
    self->memos[i].steps = g_array_new (FALSE, FALSE, sizeof (Step));
  return self;
}

void
tacho_lane_free (TachoLane *self)
{
  while (self->n_unwound < self->n_sent)
    on_unwound (self, NULL, 0, TACHO_END_WORKER_FAILED);
  tacho_channel_free (self->unwinder);
  g_clear_pointer (&self->inliner, tacho_channel_free);
  g_clear_pointer (&self->sums, tacho_source_sums_free);
  g_hash_table_unref (self->spaces);
  g_ptr_array_unref (self->retired);
  g_free (self->in_flight);
  tacho_map_clear (&self->dict_files);
  for (guint i = 0; i < N_MEMOS; i++)
    g_array_unref (self->memos[i].steps);
  g_free (self);
}

static gboolean
try_unwind (TachoLane *self, TachoMirror *space, TachoProcess *process, const TachoRecord *sample)
{
  while (self->n_sent - self->n_unwound == MAX_IN_FLIGHT)
    if (tacho_channel_pump (self->unwinder, self->context->options.past != NULL ? 100 : 1) &&
        self->context->options.past == NULL && self->n_sent - self->n_unwound == MAX_IN_FLIGHT)
      return FALSE;
  return tacho_mirror_sync (space, self->context, self->unwinder, process, sample->tid,
                            sample->time_ns) &&
         tacho_channel_unwind (self->unwinder, space->id, sample->time_ns, &sample->sample.user);
}

gboolean
tacho_lane_unwind (TachoLane *self, guint64 cookie, TachoProcess *process,
                   const TachoRecord *sample)
{
  TachoMirror *space = g_hash_table_lookup (self->spaces, GUINT_TO_POINTER (process->id));

  if (space == NULL)
    g_hash_table_insert (self->spaces, GUINT_TO_POINTER (process->id),
                         space = tacho_mirror_new (process));

  /* If the worker turns out to be dead, the next one gets a try. */
  for (guint tries = 0; !try_unwind (self, space, process, sample); tries++)
    {
      if (tacho_channel_is_running (self->unwinder))
        return FALSE;
      if (tries == 1)
        {
          self->context->unwound (self->context->data, cookie, 0, TACHO_END_WORKER_FAILED);
          return TRUE;
        }
    }
  self->in_flight[self->n_sent++ % MAX_IN_FLIGHT] = (InFlight){ cookie, space, sample->tid };
  space->n_in_flight++;
  return TRUE;
}

void
tacho_lane_retire (TachoLane *self, const TachoProcess *process)
{
  TachoMirror *space = g_hash_table_lookup (self->spaces, GUINT_TO_POINTER (process->id));

  if (space != NULL)
    g_ptr_array_add (self->retired, space);
}

void
tacho_lane_forget (TachoLane *self, TachoPin *pin)
{
  tacho_channel_forget_file (self->unwinder, tacho_pin_get_id (pin));
  if (self->inliner != NULL)
    tacho_channel_forget_file (self->inliner, tacho_pin_get_id (pin));
}

static void
drop_retired (TachoLane *self)
{
  for (guint i = self->retired->len; i-- > 0;)
    {
      TachoMirror *space = self->retired->pdata[i];

      if (space->n_in_flight > 0)
        continue;
      tacho_mirror_conclude (space, self->context, self->unwinder);
      if (space->maps_version != 0)
        tacho_channel_drop_space (self->unwinder, space->id);
      g_ptr_array_remove_index_fast (self->retired, i);
      g_hash_table_remove (self->spaces, GUINT_TO_POINTER (space->id));
    }
}

TachoOwed
tacho_lane_pump (TachoLane *self, int timeout_ms)
{
  gboolean owes_stacks;
  gboolean owes_inlines;

  forget_old_ids (self);
  drop_retired (self);
  owes_stacks = tacho_channel_pump (self->unwinder, timeout_ms);
  owes_inlines = self->inliner != NULL &&
                 tacho_channel_pump (self->inliner, owes_stacks ? 0 : MIN (timeout_ms, 5));
  return owes_stacks ? TACHO_OWED_STACKS : owes_inlines ? TACHO_OWED_INLINES : TACHO_OWED_NOTHING;
}

void
tacho_lane_conclude (TachoLane *self)
{
  g_autoptr (GList) spaces = g_hash_table_get_values (self->spaces);

  forget_old_ids (self);
  for (GList *link = spaces; link != NULL; link = link->next)
    tacho_mirror_conclude (link->data, self->context, self->unwinder);
}

static gboolean
awaits_jit_file (gpointer key, gpointer value, gpointer data)
{
  return ((TachoMirror *) value)->unnamed->len > 0;
}

gboolean
tacho_lane_awaits_jit_files (TachoLane *self)
{
  return g_hash_table_find (self->spaces, awaits_jit_file, NULL) != NULL;
}

guint
tacho_lane_count_workers (const TachoLane *self)
{
  return (guint) tacho_channel_is_running (self->unwinder) +
         (self->inliner != NULL && tacho_channel_is_running (self->inliner));
}
