/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "collector/workers/unwinding-worker.h"

#include "base/clock.h"
#include "base/map.h"
#include "collector/workers/language-frames.h"
#include "collector/workers/space-sync.h"

/* The first name in a large library keeps the worker from unwinding for a tenth of a second. So it
 * waits until a new process has shown its stacks, and their gaps are known. */
#define FIRST_NAME_DELAY_NS (200 * TACHO_NS_PER_MS)

/* Set in the variant of a location whose address is only a file offset. */
#define VARIANT_OFFSET (G_GUINT64_CONSTANT (1) << 63)

typedef struct
{
  TachoFrame frame;
  TachoId stack;
} Step;

/* The last stack of a slot, outermost frame first. The worker sends only how the next differs. */
typedef struct
{
  GArray *steps;
  guint32 dict_serial;
  gint32 tid; /* of the last that had a runtime's name for its thread */
  gint32 inner_tid;
} LastStack;

typedef struct
{
  TachoUnwindRequest request;
  TachoProcess *process;
} Retry;

struct TachoUnwindingWorker
{
  TachoContext *context;
  guint32 user_serial;
  TachoSupervisor *supervisor;
  TachoInliner *inliner;
  GHashTable *spaces;     /* by id */
  GHashTable *by_process; /* those of them that are not retired */
  LastStack last_stacks[TACHO_N_SLOTS];
  GArray *first_names; /* of TachoNameRequest */
  gint64 first_names_due_ns;
  GArray *retries; /* empty except while a worker is replaced */

  guint32 dict_serial;
  TachoMap dict_files; /* good for that dictionary, like the next */
  TachoLanguageFrames language_frames;
};

static TachoSpaceSync *
find_space (TachoUnwindingWorker *self, guint32 id)
{
  return g_hash_table_lookup (self->spaces, GUINT_TO_POINTER (id));
}

static TachoWorkerFile *
find_file (TachoUnwindingWorker *self, guint32 id)
{
  return tacho_worker_files_find (tacho_supervisor_get_files (self->supervisor), id);
}

static void
forget_old_ids (TachoUnwindingWorker *self)
{
  GHashTableIter iter;
  TachoSpaceSync *space;

  if (self->dict_serial == self->context->dict_serial)
    return;
  self->dict_serial = self->context->dict_serial;
  tacho_map_clear (&self->dict_files);
  tacho_language_frames_clear (&self->language_frames);
  g_hash_table_iter_init (&iter, self->spaces);
  while (g_hash_table_iter_next (&iter, NULL, (gpointer *) &space))
    g_array_set_size (space->unnamed, 0);
}

/* A build ID promises that addresses are ELF addresses, so a file of offsets goes without. */
static TachoId
add_file (TachoUnwindingWorker *self, const TachoFrame *frame)
{
  TachoDict *dict = self->context->dict;
  guint32 id = frame->kind == TACHO_FRAME_JIT ? 0 : frame->file;
  guint64 key = tacho_map_key (frame->kind, id);
  TachoId found = tacho_map_get (&self->dict_files, key);
  const TachoWorkerFile *known;
  TachoFile file = { 0 };

  if (found != 0)
    return found;
  if (frame->kind == TACHO_FRAME_JIT)
    file.path = tacho_dict_add_string (dict, "[jit]");
  else if ((known = find_file (self, id)) != NULL)
    {
      file.path = tacho_dict_add_string (dict, tacho_pin_get_path (known->pin));
      if (frame->kind == TACHO_FRAME_ELF)
        {
          file.build_id = tacho_dict_add_string (dict, known->build_id);
          file.flags = (known->unverified ? TACHO_FILE_UNVERIFIED : 0) |
                       (known->is_interpreter ? TACHO_FILE_INTERPRETER : 0);
        }
    }
  found = tacho_dict_add_file (dict, &file);
  if (found != 0)
    tacho_map_set (&self->dict_files, key, found);
  return found;
}

static void
ask_name (TachoUnwindingWorker *self, TachoSpaceSync *space, const TachoFrame *frame,
          TachoId location)
{
  TachoNameRequest request = { location, self->dict_serial, .addr = frame->addr };
  TachoName unknown = { .unknown = TACHO_UNKNOWN_NO_JIT_NAME, .start_elf_addr = frame->addr };
  const TachoWorkerFile *file =
      frame->kind != TACHO_FRAME_JIT ? find_file (self, frame->file) : NULL;

  if (frame->kind == TACHO_FRAME_JIT)
    {
      request.space = space->id;
      request.jit_entry = frame->jit_entry;
    }
  else
    request.file = frame->file;

  if (frame->kind == TACHO_FRAME_ELF && file != NULL && !file->is_named)
    {
      if (self->first_names->len == 0)
        self->first_names_due_ns = tacho_monotonic_ns () + FIRST_NAME_DELAY_NS;
      g_array_append_val (self->first_names, request);
      return;
    }
  if (frame->kind == TACHO_FRAME_ELF || request.jit_entry != 0)
    {
      tacho_supervisor_name (self->supervisor, &request);
      if (tacho_jit_entry_is_pending (request.jit_entry))
        g_array_append_val (space->unnamed, request);
      return;
    }
  if (frame->kind == TACHO_FRAME_JIT)
    g_array_append_val (space->unnamed, request);
  else
    unknown.unknown = file != NULL && file->failure != 0 ? file->failure : TACHO_UNKNOWN_BAD_FILE;
  tacho_name_apply (&unknown, self->context->dict, location);
}

/* Locations are never shared between users: no user's worker gets to name another's frames. */
static TachoId
add_location (TachoUnwindingWorker *self, TachoSpaceSync *space, const TachoUnwound *unwound,
              const TachoFrame *frame)
{
  TachoDict *dict = self->context->dict;
  guint32 n_known = tacho_dict_count (dict, TACHO_TABLE_LOCATIONS);
  TachoLocation location = { .elf_addr = frame->addr, .unknown = TACHO_UNKNOWN_PENDING };
  TachoId id;

  if (frame->kind == TACHO_FRAME_LANGUAGE)
    {
      if (unwound->functions[frame->function - 1].code >= TACHO_CODE_JAVA)
        space->has_methods = space->has_generated_frames = TRUE;
      return tacho_language_frames_add (&self->language_frames, dict, unwound, frame);
    }
  if (frame->kind == TACHO_FRAME_UNMAPPED)
    return tacho_dict_add_location (
        dict, &(TachoLocation){ .elf_addr = frame->addr, .unknown = TACHO_UNKNOWN_UNMAPPED });
  location.file = add_file (self, frame);
  if (frame->kind == TACHO_FRAME_JIT)
    {
      space->has_generated_frames = TRUE;
      location.code = TACHO_CODE_JIT;
      location.variant = tacho_map_key (space->id, frame->jit_entry);
    }
  else
    location.variant = tacho_map_key (self->user_serial, frame->file) |
                       (frame->kind == TACHO_FRAME_OFFSET ? VARIANT_OFFSET : 0);
  id = tacho_dict_add_location (dict, &location);
  if (id >= n_known)
    ask_name (self, space, frame, id);
  return id;
}

static TachoId
add_stack (TachoUnwindingWorker *self, TachoSpaceSync *space, LastStack *last,
           const TachoUnwound *unwound)
{
  guint n_frames = unwound->n_kept + unwound->n_frames;
  TachoId stack = 0;
  Step *steps;

  if (last->steps == NULL)
    last->steps = g_array_new (FALSE, FALSE, sizeof (Step));
  steps = (void *) g_array_set_size (last->steps, n_frames)->data;
  for (guint i = 0; i < unwound->n_frames; i++)
    steps[n_frames - 1 - i].frame = unwound->frames[i];
  for (guint i = last->dict_serial == self->dict_serial ? unwound->n_kept : 0; i < n_frames; i++)
    steps[i].stack = tacho_dict_add_stack (self->context->dict, i > 0 ? steps[i - 1].stack : 0,
                                           add_location (self, space, unwound, &steps[i].frame));
  last->dict_serial = self->dict_serial;
  if (n_frames > 0)
    stack = steps[n_frames - 1].stack;
  if (n_frames > TACHO_MAX_KEPT_FRAMES)
    g_clear_pointer (&last->steps, g_array_unref);
  return stack;
}

/* A retired space goes once its samples are back and its last names have been asked for. */
static void
drop_if_over (TachoUnwindingWorker *self, TachoSpaceSync *space, gboolean has_concluded)
{
  if (space->process != NULL || space->n_in_flight > 0)
    return;
  forget_old_ids (self);
  if (!has_concluded)
    tacho_space_sync_conclude (space);
  if (space->is_looking)
    return;
  tacho_supervisor_drop_space (self->supervisor, space->id);
  g_hash_table_remove (self->spaces, GUINT_TO_POINTER (space->id));
}

static void
submit (TachoUnwindingWorker *self, TachoProcess *process, TachoUnwindRequest request)
{
  TachoSpaceSync *space = g_hash_table_lookup (self->by_process, GUINT_TO_POINTER (process->id));

  if (space == NULL)
    {
      space = tacho_space_sync_new (self->context, self->supervisor, process);
      g_hash_table_insert (self->by_process, GUINT_TO_POINTER (process->id), space);
      g_hash_table_insert (self->spaces, GUINT_TO_POINTER (space->id), space);
    }
  space->needs_memory |= request.keys.has_v8;
  tacho_space_sync_update (space, process, request.tid, request.time_ns);
  space->reads_languages |= request.keys.image != 0;
  request.space = space->id;
  tacho_supervisor_unwind (self->supervisor, &request);
  space->n_in_flight++;
}

/* The next worker can be told only today's mappings, so they must still be those of the sample. */
static gboolean
keep_for_retry (TachoUnwindingWorker *self, TachoProcess *process,
                const TachoUnwindRequest *request)
{
  Retry retry = { *request, process };

  if (process == NULL || request->maps_version == 0 ||
      request->maps_version != process->maps_version)
    return FALSE;
  retry.request.maps_version = 0;
  tacho_stored_stack_ref (request->stack);
  g_array_append_val (self->retries, retry);
  return TRUE;
}

static void
take_news (TachoUnwindingWorker *self, TachoImageKeys keys, const TachoInterpreterNews *news)
{
  TachoContext *context = self->context;
  const TachoWorkerFile *file = find_file (self, news->file);
  g_autofree char *text = NULL;

  if (file == NULL || keys.image == 0)
    return;
  if (news->interpreter.descriptor.id != 0)
    {
      context->options.found_interpreter (context->options.sampler_data, keys, news);
      return;
    }
  text =
      g_strdup_printf ("%s is a build of %s that this tacho cannot read, so only its C functions "
                       "are shown",
                       tacho_pin_get_path (file->pin), news->version);
  context->note (context->data, "unknown-runtime", text);
}

/* Another thread may have had that stack since the sample. */
static const char *
take_thread_name (LastStack *last, gint32 tid, const TachoThreadName *name)
{
  TachoProcStatus status;

  if (name == NULL)
    return NULL;
  if (name->inner_tid != tid && last->tid != tid)
    {
      last->tid = tid;
      last->inner_tid = tacho_proc_read_status (tid, &status) ? status.inner_tid : 0;
    }
  return name->inner_tid == tid || name->inner_tid == last->inner_tid ? name->text : NULL;
}

static void
on_unwound (gpointer data, const TachoUnwindRequest *request, const TachoUnwound *unwound)
{
  TachoUnwindingWorker *self = data;
  TachoContext *context = self->context;
  TachoSpaceSync *space = find_space (self, request->space);
  LastStack *last = &self->last_stacks[tacho_slot_of_thread (request->tid)];

  if (unwound->is_refused && keep_for_retry (self, space->process, request))
    return;
  forget_old_ids (self);
  if (unwound->gap != NULL && context->options.found_gap != NULL)
    context->options.found_gap (context->options.sampler_data, request->tid, unwound->gap);
  for (guint i = 0; unwound->news != NULL && i < TACHO_N_LANGUAGES; i++)
    take_news (self, request->keys, &unwound->news[i]);
  if (unwound->end == TACHO_END_UNMAPPED)
    context->doubt (context->data, space->pid);
  context->unwound (context->data, request->cookie, add_stack (self, space, last, unwound),
                    unwound->end, take_thread_name (last, request->tid, unwound->thread));
  space->n_in_flight--;
  drop_if_over (self, space, FALSE);
}

static void
on_named (gpointer data, const TachoNameRequest *request, const TachoName *name)
{
  TachoUnwindingWorker *self = data;
  TachoContext *context = self->context;
  const TachoWorkerFile *file = find_file (self, request->file);
  TachoName replaced = { .unknown = TACHO_UNKNOWN_JIT_REPLACED, .start_elf_addr = request->addr };

  if (request->dict_serial != context->dict_serial)
    return;
  if (request->asks_snapshot && name->unknown == TACHO_UNKNOWN_NO_JIT_NAME)
    name = &replaced;
  tacho_name_apply (name, context->dict, request->location);

  /* What a running process has mapped is now the new contents, so those are worth reading. */
  if (name->unknown == TACHO_UNKNOWN_FILE_CHANGED)
    context->doubt (context->data, -1);
  if (self->inliner != NULL && file != NULL && !file->is_barred)
    tacho_inliner_ask (self->inliner, file->pin, request);
}

/* The process through which the file was tried may have been gone, while this one is not. */
static void
on_lacks_file (gpointer data, guint32 id)
{
  TachoUnwindingWorker *self = data;
  TachoSpaceSync *space = find_space (self, id);

  space->lacks_file = TRUE;
  self->context->doubt (self->context->data, space->pid);
}

static void
on_looked (gpointer data, guint32 id, gboolean found)
{
  TachoUnwindingWorker *self = data;
  TachoSpaceSync *space = find_space (self, id);

  if (space == NULL)
    return;
  tacho_space_sync_take_look (space, found);
  drop_if_over (self, space, TRUE);
}

/* The next worker numbers JIT entries afresh, so every process gets a space with a new id. */
static void
on_reset (gpointer data, const char *cause)
{
  TachoUnwindingWorker *self = data;
  g_autofree char *text = g_strconcat (cause, "; some stacks and names may be missing", NULL);

  if (cause != NULL)
    self->context->note (self->context->data, "worker-failed", text);
  tacho_language_frames_clear (&self->language_frames);
  g_hash_table_remove_all (self->by_process);
  g_hash_table_remove_all (self->spaces);
  for (guint i = 0; i < self->retries->len; i++)
    {
      const Retry *retry = &g_array_index (self->retries, Retry, i);

      submit (self, retry->process, retry->request);
      tacho_stored_stack_unref (retry->request.stack);
    }
  g_array_set_size (self->retries, 0);
}

TachoUnwindingWorker *
tacho_unwinding_worker_new (TachoContext *context, guint32 user_serial, TachoStackStore *store,
                            TachoInliner *inliner)
{
  static const TachoSupervisorCallbacks callbacks = { on_unwound, on_named, on_lacks_file,
                                                      on_looked, on_reset };
  TachoUnwindingWorker *self = g_new0 (TachoUnwindingWorker, 1);
  TachoWorkerOptions options = context->options.worker;

  if (options.name_flags & TACHO_NAME_INLINES)
    options.name_flags |= TACHO_NAME_JIT_LINES;
  options.name_flags &= ~(guint) TACHO_NAME_INLINES;
  options.stacks_fd = tacho_stack_store_get_fd (store);
  self->context = context;
  self->user_serial = user_serial;
  self->inliner = inliner;
  self->supervisor = tacho_supervisor_new (context, &options, &callbacks, self);
  self->spaces = g_hash_table_new_full (NULL, NULL, NULL, (GDestroyNotify) tacho_space_sync_free);
  self->by_process = g_hash_table_new (NULL, NULL);
  self->first_names = g_array_new (FALSE, FALSE, sizeof (TachoNameRequest));
  self->retries = g_array_new (FALSE, FALSE, sizeof (Retry));
  return self;
}

void
tacho_unwinding_worker_free (TachoUnwindingWorker *self)
{
  tacho_supervisor_free (self->supervisor);
  g_hash_table_unref (self->by_process);
  g_hash_table_unref (self->spaces);
  g_array_unref (self->first_names);
  g_array_unref (self->retries);
  tacho_map_clear (&self->dict_files);
  tacho_language_frames_clear (&self->language_frames);
  for (guint i = 0; i < TACHO_N_SLOTS; i++)
    g_clear_pointer (&self->last_stacks[i].steps, g_array_unref);
  g_free (self);
}

TachoSupervisor *
tacho_unwinding_worker_get_supervisor (TachoUnwindingWorker *self)
{
  return self->supervisor;
}

void
tacho_unwinding_worker_unwind (TachoUnwindingWorker *self, guint64 cookie, TachoProcess *process,
                               const TachoRecord *sample, TachoStoredStack *stack)
{
  submit (self, process,
          (TachoUnwindRequest){ cookie, sample->time_ns, 0, sample->tid, stack,
                                process->maps_version, sample->sample.keys });
}

gboolean
tacho_unwinding_worker_send (TachoUnwindingWorker *self, gboolean in_a_hurry)
{
  GArray *names = self->first_names;

  if (names->len > 0 && (in_a_hurry || tacho_monotonic_ns () >= self->first_names_due_ns))
    {
      for (guint i = 0; i < names->len; i++)
        {
          const TachoNameRequest *request = &g_array_index (names, TachoNameRequest, i);
          TachoWorkerFile *file = find_file (self, request->file);

          if (file != NULL)
            file->is_named = TRUE;
          tacho_supervisor_name (self->supervisor, request);
        }
      g_array_set_size (names, 0);
    }
  tacho_supervisor_send (self->supervisor);
  return names->len > 0;
}

void
tacho_unwinding_worker_retire (TachoUnwindingWorker *self, const TachoProcess *process)
{
  TachoSpaceSync *space;

  if (!g_hash_table_steal_extended (self->by_process, GUINT_TO_POINTER (process->id), NULL,
                                    (gpointer *) &space))
    return;
  space->process = NULL;
  drop_if_over (self, space, FALSE);
}

void
tacho_unwinding_worker_conclude (TachoUnwindingWorker *self)
{
  GHashTableIter iter;
  TachoSpaceSync *space;

  forget_old_ids (self);
  g_hash_table_iter_init (&iter, self->by_process);
  while (g_hash_table_iter_next (&iter, NULL, (gpointer *) &space))
    tacho_space_sync_conclude (space);
}

static gboolean
awaits_jit_file (gpointer key, gpointer value, gpointer data)
{
  return ((TachoSpaceSync *) value)->unnamed->len > 0;
}

gboolean
tacho_unwinding_worker_awaits_jit_files (TachoUnwindingWorker *self)
{
  forget_old_ids (self);
  return g_hash_table_find (self->spaces, awaits_jit_file, NULL) != NULL;
}
