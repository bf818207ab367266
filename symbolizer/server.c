/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "symbolizer/server.h"

#include "base/clock.h"
#include "base/io.h"
#include "base/put.h"
#include "symbolizer/listing.h"
#include "symbolizer/runtimes/runtimes.h"
#include "symbolizer/unwind/unwinder.h"

#include <errno.h>
#include <poll.h>
#include <sys/eventfd.h>
#include <sys/socket.h>
#include <time.h>

/* Replies leave when the queue is empty, and sooner once any of these has built up. */
#define FLUSH_REPLY_SIZE (32 * 1024)
#define FLUSH_INTERVAL_MS 10

/* Once a reply is half full, its other strings are cut so that the deepest chain still fits. */
#define SHORT_NAME_LENGTH 1024

typedef struct
{
  guint32 space;
  guint n_frames;
  TachoFrame *frames;    /* leaf first */
  guint32 gapless_space; /* one in which leaving out a gap has cost a stack */
} LastStack;

typedef struct
{
  const TachoWorkerOptions *options;
  TachoModules *modules;
  GHashTable *spaces;
  TachoFunctions *functions;
  TachoUnwinder *unwinder;
  const guint8 *stacks;
  LastStack last_stacks[TACHO_N_SLOTS];

  GString *out;
  gsize reply_start;
  guint64 n_handled;
  guint64 n_reported;
  gint64 flushed_ms;
  gboolean parent_gone;
} Server;

static gint64
get_coarse_ms (void)
{
  struct timespec now;

  clock_gettime (CLOCK_MONOTONIC_COARSE, &now);
  return now.tv_sec * 1000 + now.tv_nsec / TACHO_NS_PER_MS;
}

static void
begin_reply (Server *self, TachoReplyType type)
{
  tacho_put_fixed (self->out, type, TACHO_REPLY_HEADER_SIZE);
  self->reply_start = self->out->len;
}

static void
end_reply (Server *self)
{
  guint32 size = GUINT32_TO_LE (self->out->len - self->reply_start);

  memcpy (self->out->str + self->reply_start - sizeof size, &size, sizeof size);
}

static void
flush (Server *self)
{
  begin_reply (self, TACHO_REPLY_DONE);
  tacho_put_fixed (self->out, self->n_handled, 8);
  end_reply (self);
  if (!tacho_write_all (TACHO_WORKER_FD_SOCKET, self->out->str, self->out->len))
    self->parent_gone = TRUE;
  g_string_truncate (self->out, 0);
  self->n_reported = self->n_handled;
  self->flushed_ms = get_coarse_ms ();
}

static void
reply_file_read (TachoModule *module, gpointer data)
{
  const char *build_id = tacho_elf_file_get_build_id (module->file);
  Server *self = data;

  begin_reply (self, TACHO_REPLY_FILE_READ);
  tacho_put_fixed (self->out, module->id, 4);
  tacho_put_fixed (self->out,
                   tacho_module_has_interpreter (module) ? TACHO_CONTENT_INTERPRETER
                   : module->elf != NULL                 ? TACHO_CONTENT_ELF
                                                         : TACHO_CONTENT_OTHER,
                   1);
  tacho_put_string (self->out, build_id);
  end_reply (self);
}

static void
put_name (Server *self, const char *name)
{
  gboolean has_room = self->out->len - self->reply_start < TACHO_MAX_REPLY_SIZE / 2;
  gsize most = has_room ? TACHO_MAX_NAME_LENGTH : SHORT_NAME_LENGTH;

  if (name != NULL)
    g_string_append_len (self->out, name, (gssize) strnlen (name, most));
  g_string_append_c (self->out, '\0');
}

static void
put_level (Server *self, const TachoNameLevel *level, const char *stamp)
{
  put_name (self, level->function);
  put_name (self, level->source);
  tacho_put_fixed (self->out, level->line, 4);
  put_name (self, level->stamp != NULL ? level->stamp : stamp);
  put_name (self, level->signature);
  put_name (self, level->declared);
  put_name (self, level->shared);
}

/* @stamp, which may be NULL, is for the sources that have none of their own. */
static void
reply_named (Server *self, guint64 cookie, const TachoName *name, const char *stamp)
{
  guint n_levels = name->unknown == TACHO_UNKNOWN_NONE ? name->n_levels : 0;

  begin_reply (self, TACHO_REPLY_NAMED);
  tacho_put_fixed (self->out, cookie, 8);
  tacho_put_fixed (self->out, name->unknown, 2);
  tacho_put_fixed (self->out, name->dwarf_fault, 1);
  tacho_put_fixed (self->out, name->n_callees, 1);
  tacho_put_fixed (self->out, name->start_elf_addr, 8);
  for (guint i = n_levels - MIN (n_levels, TACHO_MAX_INLINE_DEPTH); i < n_levels; i++)
    put_level (self, &name->levels[i], stamp);
  for (guint i = 0; i < name->n_callees; i++)
    put_level (self, &name->callees[i], stamp);
  end_reply (self);
}

/* Sets those of @fds that came; the kernel leaves out the ones that pass the descriptor limit. */
static void
receive_fds (const TachoRequest *request, int *fds)
{
  union
  {
    struct cmsghdr header;
    char bytes[CMSG_SPACE (TACHO_MAX_REQUEST_FDS * sizeof (int))];
  } control;
  struct iovec byte = { &(char){ 0 }, 1 };
  struct msghdr message = {
    .msg_iov = &byte, .msg_iovlen = 1, .msg_control = &control, .msg_controllen = sizeof control
  };

  if (request->n_fds > 0 && recvmsg (TACHO_WORKER_FD_SOCKET, &message, MSG_DONTWAIT) == 1 &&
      CMSG_FIRSTHDR (&message) != NULL)
    memcpy (fds, CMSG_DATA (&control.header), control.header.cmsg_len - CMSG_LEN (0));
}

static TachoSpace *
find_space (Server *self, guint32 id)
{
  return g_hash_table_lookup (self->spaces, GUINT_TO_POINTER (id));
}

static void
add_file (Server *self, const TachoRequest *request, gsize path_length)
{
  g_autofree char *path = g_strndup ((const char *) (request + 1), path_length);
  int fds[TACHO_MAX_REQUEST_FDS] = { -1, -1 };

  receive_fds (request, fds);
  tacho_modules_add (self->modules, request->id, fds[0], fds[1], path);
}

static void
set_space (Server *self, const TachoRequest *request)
{
  TachoSpace *space = find_space (self, request->id);

  if (space == NULL)
    {
      space = tacho_space_new (self->modules);
      g_hash_table_insert (self->spaces, GUINT_TO_POINTER (request->id), space);
    }
  tacho_space_set_mappings (space, (const TachoMapping *) (request + 1), request->n_mappings,
                            request->kept);
}

static void
add_jit (Server *self, const TachoRequest *request)
{
  TachoSpace *space = find_space (self, request->id);
  int fds[TACHO_MAX_REQUEST_FDS] = { -1, -1 };

  receive_fds (request, fds);
  if (space == NULL || fds[0] < 0)
    {
      tacho_close (&fds[0]);
      return;
    }
  if (space->jit == NULL)
    space->jit = tacho_jit_new (self->options->name_flags);
  tacho_jit_add_file (space->jit, fds[0], request->jit_format);
}

static void
add_memory (Server *self, const TachoRequest *request)
{
  TachoSpace *space = find_space (self, request->id);
  int fds[TACHO_MAX_REQUEST_FDS] = { -1, -1 };

  receive_fds (request, fds);
  if (space != NULL && space->memory == NULL && fds[0] >= 0)
    space->memory = tacho_memory_new (fds[0]);
  else
    tacho_close (&fds[0]);
}

/* Returns how many outer frames are those of @last, which then becomes this stack. */
static guint
replace_last_stack (LastStack *last, guint32 space, const TachoFrame *frames, guint n_frames)
{
  guint most = last->space == space ? MIN (last->n_frames, n_frames) : 0;
  guint n_kept = 0;

  while (n_kept < most && memcmp (&last->frames[last->n_frames - 1 - n_kept],
                                  &frames[n_frames - 1 - n_kept], sizeof *frames) == 0)
    n_kept++;
  g_free (last->frames);
  last->space = space;
  last->n_frames = n_frames <= TACHO_MAX_KEPT_FRAMES ? n_frames : 0;
  last->frames = g_memdup2 (frames, last->n_frames * sizeof *frames);
  return n_kept;
}

/* A gap is left out on the evidence of two words. If that ever fails, the thread gets none again.
 */
static void
reply_gap (Server *self, const TachoRequest *request, const TachoUserState *state, TachoEnd end)
{
  LastStack *last = &self->last_stacks[request->slot];
  TachoStackGap gap = tacho_unwinder_get_gap (self->unwinder);

  if (state->has_gap &&
      (end == TACHO_END_OTHER_STACK || end == TACHO_END_UNREADABLE || end == TACHO_END_COPY_LIMIT))
    last->gapless_space = request->id;
  else if (gap.above_runtime_addr == 0 ||
           end != (gap.above != 0 ? TACHO_END_ENTRY : TACHO_END_COPY_LIMIT) ||
           last->gapless_space == request->id)
    return;
  begin_reply (self, TACHO_REPLY_GAP);
  g_string_append_len (self->out, (const char *) &gap, sizeof gap);
  end_reply (self);
}

static void
reply_languages (Server *self)
{
  const TachoInterpreterNews *news = tacho_unwinder_get_news (self->unwinder);
  TachoLanguageFunction function;
  guint32 number;

  for (guint i = 0; i < TACHO_N_LANGUAGES; i++)
    if (news[i].file != 0)
      {
        begin_reply (self, TACHO_REPLY_INTERPRETER);
        g_string_append_len (self->out, (const char *) &news[i], sizeof *news);
        end_reply (self);
        self->flushed_ms = 0; /* until the sampler has it, every sample lacks its frames */
      }
  while ((number = tacho_functions_take_new (self->functions, &function)) != 0)
    {
      begin_reply (self, TACHO_REPLY_FUNCTION);
      tacho_put_fixed (self->out, number, 4);
      tacho_put_fixed (self->out, function.first_line, 4);
      tacho_put_fixed (self->out, function.first_column, 4);
      tacho_put_fixed (self->out, function.code, 1);
      tacho_put_string (self->out, function.name);
      tacho_put_string (self->out, function.source);
      end_reply (self);

      /* The last stacks have the numbers that are now void. */
      for (guint i = 0; number == 1 && i < TACHO_N_SLOTS; i++)
        self->last_stacks[i].n_frames = 0;
    }
}

static void
reply_thread (Server *self, const TachoSpace *space, const TachoUserState *state, gint64 time_ns)
{
  const TachoThreadName *name;

  if (space == NULL || space->generator == NULL || space->generator_ops->name_thread == NULL)
    return;
  tacho_modules_blame_none (self->modules);
  name = space->generator_ops->name_thread (space->generator, tacho_user_state_get_sp (state),
                                            time_ns);
  if (name == NULL)
    return;
  begin_reply (self, TACHO_REPLY_THREAD);
  tacho_put_fixed (self->out, (guint32) name->inner_tid, 4);
  tacho_put_string (self->out, name->text);
  end_reply (self);
}

static void
unwind (Server *self, const TachoRequest *request)
{
  TachoSpace *space = find_space (self, request->id);
  TachoSpace empty = { .modules = self->modules };
  const TachoFrame *frames;
  TachoUserState state;
  guint n_frames, n_kept;
  TachoEnd end;

  tacho_user_state_unpack (&state, self->stacks + request->offset);
  tacho_functions_make_room (self->functions);
  end = tacho_unwinder_walk (self->unwinder, space != NULL ? space : &empty, request->time_ns,
                             &state, &frames, &n_frames);
  if (state.lacked_room && (end == TACHO_END_COPY_LIMIT || end == TACHO_END_OTHER_STACK))
    end = TACHO_END_RING_FULL;
  reply_languages (self);
  n_kept = replace_last_stack (&self->last_stacks[request->slot], request->id, frames, n_frames);

  reply_gap (self, request, &state, end);
  reply_thread (self, space, &state, request->time_ns);
  begin_reply (self, TACHO_REPLY_UNWOUND);
  tacho_put_fixed (self->out, request->cookie, 8);
  tacho_put_fixed (self->out, end, 2);
  tacho_put_fixed (self->out, n_kept, 2);
  g_string_append_len (self->out, (const char *) frames,
                       (gssize) ((n_frames - n_kept) * sizeof *frames));
  end_reply (self);
}

static void
name_in_file (Server *self, const TachoRequest *request)
{
  TachoModule *module = tacho_modules_use (self->modules, request->id);
  TachoName unknown = { .unknown = module ? TACHO_UNKNOWN_BAD_FILE : TACHO_UNKNOWN_FILE_MISSING,
                        .start_elf_addr = request->addr };
  const TachoName *name = &unknown;

  if (module != NULL && module->elf != NULL)
    name = tacho_module_name (module, request->addr);
  reply_named (self, request->cookie, name, module != NULL ? module->stamp : NULL);
}

static void
name_in_jit (Server *self, const TachoRequest *request)
{
  TachoSpace *space = find_space (self, request->id);
  TachoName unknown = { .unknown = TACHO_UNKNOWN_NO_JIT_NAME, .start_elf_addr = request->addr };
  const TachoName *name = &unknown;

  if (space != NULL && space->jit != NULL)
    name = tacho_jit_name (space->jit, request->jit_entry, request->addr);
  reply_named (self, request->cookie, name, NULL);
}

static void
check_mapping (Server *self, const TachoRequest *request)
{
  TachoModule *module = tacho_modules_use (self->modules, request->id);
  TachoName answer = { .unknown = TACHO_UNKNOWN_NO_SYMBOL };

  if (module != NULL && module->elf != NULL &&
      !tacho_elf_file_fits_mapping (module->file, request->addr, request->size))
    answer.unknown = TACHO_UNKNOWN_FILE_CHANGED;
  reply_named (self, request->cookie, &answer, NULL);
}

static void
locate (Server *self, const TachoRequest *request)
{
  TachoModule *module = tacho_modules_use (self->modules, request->id);
  TachoName answer = { .unknown = TACHO_UNKNOWN_NO_SYMBOL };

  if (module == NULL || module->elf == NULL ||
      !tacho_elf_file_offset_to_addr (module->file, request->addr, &answer.start_elf_addr))
    answer.unknown = TACHO_UNKNOWN_UNMAPPED;
  reply_named (self, request->cookie, &answer, NULL);
}

static void
list (Server *self, const TachoRequest *request)
{
  TachoModule *module = tacho_modules_use (self->modules, request->id);

  begin_reply (self, TACHO_REPLY_LISTED);
  tacho_put_fixed (self->out, request->cookie, 8);
  tacho_put_listing (self->out, module, request->addr);
  end_reply (self);
}

static void
handle (Server *self, const TachoRingRecord *record)
{
  const TachoRequest *request = (const TachoRequest *) record->data;

  switch ((TachoRequestType) record->type)
    {
    case TACHO_REQUEST_ADD_FILE:
      add_file (self, request, record->size - sizeof *request);
      break;
    case TACHO_REQUEST_DROP_FILE:
      tacho_modules_drop (self->modules, request->id);
      break;
    case TACHO_REQUEST_SET_SPACE:
      set_space (self, request);
      break;
    case TACHO_REQUEST_DROP_SPACE:
      g_hash_table_remove (self->spaces, GUINT_TO_POINTER (request->id));
      break;
    case TACHO_REQUEST_ADD_JIT:
      add_jit (self, request);
      break;
    case TACHO_REQUEST_ADD_MEMORY:
      add_memory (self, request);
      break;
    case TACHO_REQUEST_UNWIND:
      unwind (self, request);
      break;
    case TACHO_REQUEST_NAME:
      name_in_file (self, request);
      break;
    case TACHO_REQUEST_NAME_JIT:
      name_in_jit (self, request);
      break;
    case TACHO_REQUEST_CHECK_MAPPING:
      check_mapping (self, request);
      break;
    case TACHO_REQUEST_LIST:
      list (self, request);
      break;
    case TACHO_REQUEST_LOCATE:
      locate (self, request);
      break;
    }
  tacho_modules_blame_none (self->modules);
  self->n_handled++;
}

static void
handle_batch (Server *self, TachoRing *ring)
{
  TachoRingRecord record;

  self->flushed_ms = get_coarse_ms ();
  tacho_ring_begin (ring);
  while (!self->parent_gone && tacho_ring_next (ring, &record) == TACHO_RING_RECORD)
    {
      handle (self, &record);
      tacho_ring_release (ring);
      if (self->out->len >= FLUSH_REPLY_SIZE ||
          get_coarse_ms () - self->flushed_ms >= FLUSH_INTERVAL_MS)
        flush (self);
    }
  if (self->n_reported < self->n_handled)
    flush (self);
}

static gboolean
wait_for_batch (void)
{
  struct pollfd fds[] = { { .fd = TACHO_WORKER_FD_WAKE, .events = POLLIN },
                          { .fd = TACHO_WORKER_FD_SOCKET } };
  eventfd_t count;

  if (poll (fds, G_N_ELEMENTS (fds), -1) < 0)
    return errno == EINTR;
  eventfd_read (TACHO_WORKER_FD_WAKE, &count);
  return fds[1].revents == 0;
}

void
tacho_serve (const TachoWorkerOptions *options, TachoRing *ring, const guint8 *stacks,
             volatile guint32 *reading)
{
  Server self = { .options = options, .stacks = stacks, .out = g_string_new (NULL) };

  self.modules =
      tacho_modules_new (&(TachoModulesOptions){ options->debug_dirs, options->name_flags, reading,
                                                 reply_file_read, &self, TACHO_ALL_RUNTIMES });
  self.spaces = g_hash_table_new_full (NULL, NULL, NULL, (GDestroyNotify) tacho_space_free);
  self.functions = tacho_functions_new ();
  self.unwinder = tacho_unwinder_new (options->unwind, self.functions);

  while (!self.parent_gone && wait_for_batch ())
    handle_batch (&self, ring);

  tacho_unwinder_free (self.unwinder);
  tacho_functions_free (self.functions);
  g_hash_table_unref (self.spaces);
  tacho_modules_free (self.modules);
  g_string_free (self.out, TRUE);
  for (guint i = 0; i < TACHO_N_SLOTS; i++)
    g_free (self.last_stacks[i].frames);
}
