/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "collector/workers/replies.h"

#include "base/cursor.h"
#include "base/map.h"

typedef enum
{
  FILE_UNKNOWN,
  FILE_UNREAD,
  FILE_ELF,
  FILE_NOT_ELF,
} FileState;

typedef struct
{
  guint64 cookie;
  guint32 id;
  guint32 slot;
  TachoRequestType type;
  GArray *files;        /* those that a space now maps */
  gboolean keeps_files; /* beside those that it had */
} Pending;

/* The requests are replayed as their replies come, so @files and @spaces are what the worker had
 * when it sent the reply at hand. */
struct TachoReplies
{
  TachoWorkerCallbacks callbacks;
  gpointer data;

  GArray *pending; /* of Pending, from @first on */
  guint first;
  guint64 n_handled;
  GHashTable *files;  /* id -> FileState */
  GHashTable *spaces; /* id -> TachoMap */

  struct
  {
    guint32 space;
    guint32 n_frames; /* that the next stack may keep */
  } slots[TACHO_N_SLOTS];

  TachoStackGap gap;
  gboolean has_gap; /* for the next stack */
  TachoInterpreterNews news[TACHO_N_LANGUAGES];
  gboolean has_news;      /* likewise */
  TachoThreadName thread; /* likewise, unless it is empty */

  GArray *functions;
  GStringChunk *function_texts;
  gsize functions_size;
  guint32 functions_serial;

  GString *partial; /* the start of a reply */
  GArray *frames;
  GArray *levels;
};

static void
free_set (gpointer set)
{
  if (set != NULL)
    tacho_map_clear (set);
  g_free (set);
}

TachoReplies *
tacho_replies_new (const TachoWorkerCallbacks *callbacks, gpointer data)
{
  TachoReplies *self = g_new0 (TachoReplies, 1);

  self->callbacks = *callbacks;
  self->data = data;
  self->pending = g_array_new (FALSE, FALSE, sizeof (Pending));
  self->files = g_hash_table_new (NULL, NULL);
  self->spaces = g_hash_table_new_full (NULL, NULL, NULL, free_set);
  self->functions = g_array_new (FALSE, FALSE, sizeof (TachoLanguageFunction));
  self->function_texts = g_string_chunk_new (4096);
  self->partial = g_string_new (NULL);
  self->frames = g_array_new (FALSE, FALSE, sizeof (TachoFrame));
  self->levels = g_array_new (FALSE, FALSE, sizeof (TachoNameLevel));
  return self;
}

void
tacho_replies_free (TachoReplies *self)
{
  if (self == NULL)
    return;
  for (guint i = self->first; i < self->pending->len; i++)
    g_clear_pointer (&g_array_index (self->pending, Pending, i).files, g_array_unref);
  g_array_unref (self->pending);
  g_hash_table_unref (self->files);
  g_hash_table_unref (self->spaces);
  g_array_unref (self->functions);
  g_string_chunk_free (self->function_texts);
  g_string_free (self->partial, TRUE);
  g_array_unref (self->frames);
  g_array_unref (self->levels);
  g_free (self);
}

void
tacho_replies_expect (TachoReplies *self, TachoRequestType type, const TachoRequest *request,
                      const TachoMapping *mappings)
{
  Pending pending = {
    request->cookie, request->id, request->slot % TACHO_N_SLOTS, type, NULL, FALSE
  };

  if (type == TACHO_REQUEST_SET_SPACE)
    {
      pending.files = g_array_new (FALSE, FALSE, sizeof (guint32));
      pending.keeps_files = request->kept.lowest > 0 || request->kept.highest > 0;
      for (guint64 i = 0; i < request->n_mappings; i++)
        if (mappings[i].file != 0)
          g_array_append_vals (pending.files, &mappings[i].file, 1);
    }
  if (self->first > self->pending->len / 2)
    {
      g_array_remove_range (self->pending, 0, self->first);
      self->first = 0;
    }
  g_array_append_val (self->pending, pending);
}

static FileState
get_file_state (const TachoReplies *self, guint32 file)
{
  return GPOINTER_TO_UINT (g_hash_table_lookup (self->files, GUINT_TO_POINTER (file)));
}

static void
set_file_state (TachoReplies *self, guint32 file, FileState state)
{
  g_hash_table_insert (self->files, GUINT_TO_POINTER (file), GUINT_TO_POINTER (state));
}

static void
replay_set_space (TachoReplies *self, const Pending *pending)
{
  g_autoptr (GArray) files = pending->files;
  TachoMap *mapped = g_hash_table_lookup (self->spaces, GUINT_TO_POINTER (pending->id));

  if (mapped == NULL || !pending->keeps_files)
    g_hash_table_insert (self->spaces, GUINT_TO_POINTER (pending->id),
                         mapped = g_new0 (TachoMap, 1));
  for (guint i = 0; i < files->len; i++)
    tacho_map_set (mapped, g_array_index (files, guint32, i), TRUE);
}

/* Replays the oldest request, unless there is none or it awaits a reply. */
static gboolean
replay_one (TachoReplies *self)
{
  const Pending *pending;

  if (self->first == self->pending->len)
    return FALSE;
  pending = &g_array_index (self->pending, Pending, self->first);
  switch (pending->type)
    {
    case TACHO_REQUEST_ADD_FILE:
      set_file_state (self, pending->id, FILE_UNREAD);
      break;
    case TACHO_REQUEST_DROP_FILE:
      g_hash_table_remove (self->files, GUINT_TO_POINTER (pending->id));
      break;
    case TACHO_REQUEST_SET_SPACE:
      replay_set_space (self, pending);
      break;
    case TACHO_REQUEST_DROP_SPACE:
      g_hash_table_remove (self->spaces, GUINT_TO_POINTER (pending->id));
      break;
    case TACHO_REQUEST_ADD_JIT:
    case TACHO_REQUEST_ADD_MEMORY:
      break;
    default:
      return FALSE;
    }
  self->first++;
  self->n_handled++;
  return TRUE;
}

/* Finds the request that the next reply must be for. */
static gboolean
find_asker (TachoReplies *self, Pending *asker)
{
  while (replay_one (self))
    continue;
  if (self->first == self->pending->len)
    return FALSE;
  *asker = g_array_index (self->pending, Pending, self->first);
  return TRUE;
}

static void
mark_answered (TachoReplies *self)
{
  self->first++;
  self->n_handled++;
}

static gboolean
is_finished (const TachoCursor *in)
{
  return !in->failed && tacho_cursor_left (in) == 0;
}

static gboolean
parse_done (TachoReplies *self, TachoCursor *in)
{
  guint64 count = tacho_cursor_u64 (in);

  while (self->n_handled < count && replay_one (self))
    continue;
  return is_finished (in) && self->n_handled == count;
}

static gboolean
parse_file_read (TachoReplies *self, TachoCursor *in)
{
  guint32 file = tacho_cursor_u32 (in);
  guint8 content = tacho_cursor_u8 (in);
  const char *build_id = tacho_cursor_string (in);
  gsize length = strspn (build_id, "0123456789abcdef");
  Pending asker;

  if (!is_finished (in) || !find_asker (self, &asker) ||
      get_file_state (self, file) != FILE_UNREAD || content > TACHO_CONTENT_INTERPRETER ||
      build_id[length] != '\0' || length % 2 != 0 || length > TACHO_MAX_BUILD_ID_LENGTH)
    return FALSE;
  set_file_state (self, file, content != TACHO_CONTENT_OTHER ? FILE_ELF : FILE_NOT_ELF);
  self->callbacks.file_read (self->data, file, build_id, content);
  return TRUE;
}

static gboolean
check_frames (const TachoReplies *self, guint32 space, const TachoFrame *frames, guint n_frames)
{
  const TachoMap *mapped = g_hash_table_lookup (self->spaces, GUINT_TO_POINTER (space));

  for (guint i = 0; i < n_frames; i++)
    {
      const TachoFrame *frame = &frames[i];

      if (frame->kind == TACHO_FRAME_UNMAPPED && i == 0 && frame->file == 0)
        continue;
      if (frame->kind == TACHO_FRAME_LANGUAGE && frame->function - 1 < self->functions->len &&
          frame->addr <= G_MAXUINT32)
        continue;
      if (frame->kind >= TACHO_FRAME_UNMAPPED || mapped == NULL)
        return FALSE;
      if (frame->kind == TACHO_FRAME_JIT ||
          (i > 0 && frame->kind == frame[-1].kind && frame->file == frame[-1].file))
        continue;
      if (tacho_map_get (mapped, frame->file) == 0 ||
          (frame->kind == TACHO_FRAME_ELF && get_file_state (self, frame->file) != FILE_ELF))
        return FALSE;
    }
  return TRUE;
}

static gboolean
parse_unwound (TachoReplies *self, TachoCursor *in)
{
  guint64 cookie = tacho_cursor_u64 (in);
  guint end = tacho_cursor_u16 (in);
  guint n_kept = tacho_cursor_u16 (in);
  guint n_frames = (guint) (tacho_cursor_left (in) / sizeof (TachoFrame));
  TachoFrame *frames;
  Pending asker;

  if (!find_asker (self, &asker) || asker.type != TACHO_REQUEST_UNWIND || asker.cookie != cookie ||
      end >= TACHO_N_ENDS || n_kept + n_frames > TACHO_MAX_USER_FRAMES ||
      n_kept > (self->slots[asker.slot].space == asker.id ? self->slots[asker.slot].n_frames : 0))
    return FALSE;

  g_array_set_size (self->frames, n_frames + 1);
  frames = &g_array_index (self->frames, TachoFrame, 0);
  tacho_cursor_read (in, frames, n_frames * sizeof (TachoFrame));
  if (!is_finished (in) || !check_frames (self, asker.id, frames, n_frames))
    return FALSE;
  mark_answered (self);
  self->slots[asker.slot].space = asker.id;
  self->slots[asker.slot].n_frames =
      n_kept + n_frames <= TACHO_MAX_KEPT_FRAMES ? n_kept + n_frames : 0;
  self->callbacks.unwound (
      self->data, cookie,
      &(TachoUnwound){ frames, n_frames, n_kept, end, self->has_gap ? &self->gap : NULL, FALSE,
                       self->has_news ? self->news : NULL, (const void *) self->functions->data,
                       self->functions_serial, *self->thread.text != '\0' ? &self->thread : NULL });
  self->has_gap = self->has_news = FALSE;
  *self->thread.text = '\0';
  return TRUE;
}

/* Any numbers are safe with the sampler, which only reads by them, and only that user's memory. */
static gboolean
parse_interpreter (TachoReplies *self, TachoCursor *in)
{
  TachoInterpreterNews news;

  tacho_cursor_read (in, &news, sizeof news);
  if (!is_finished (in) || news.language >= TACHO_N_LANGUAGES ||
      get_file_state (self, news.file) != FILE_ELF || news.version[sizeof news.version - 1] != '\0')
    return FALSE;
  if (!self->has_news)
    memset (self->news, 0, sizeof self->news);
  self->news[news.language] = news;
  self->has_news = TRUE;
  return TRUE;
}

static void
forget_functions (TachoReplies *self)
{
  g_array_set_size (self->functions, 0);
  g_string_chunk_clear (self->function_texts);
  self->functions_size = 0;
  self->functions_serial++;
  memset (self->slots, 0, sizeof self->slots);
}

static gboolean
parse_function (TachoReplies *self, TachoCursor *in)
{
  guint32 number = tacho_cursor_u32 (in);
  TachoLanguageFunction function = { .first_line = tacho_cursor_u32 (in) };

  function.first_column = tacho_cursor_u32 (in);
  function.code = tacho_cursor_u8 (in);
  function.name = tacho_cursor_string (in);
  function.source = tacho_cursor_string (in);
  if (number == 1)
    forget_functions (self);
  self->functions_size += tacho_language_function_get_size (&function);
  if (!is_finished (in) || number != self->functions->len + 1 ||
      (tacho_code_get_language (function.code) == NULL && function.code != TACHO_CODE_JIT) ||
      self->functions_size > TACHO_MAX_FUNCTIONS_SIZE)
    return FALSE;
  function.name = g_string_chunk_insert (self->function_texts, function.name);
  function.source = g_string_chunk_insert_const (self->function_texts, function.source);
  g_array_append_val (self->functions, function);
  return TRUE;
}

static const char *
take_optional (TachoCursor *in)
{
  const char *text = tacho_cursor_string (in);

  return text[0] != '\0' ? text : NULL;
}

static gboolean
parse_named (TachoReplies *self, TachoCursor *in)
{
  guint64 cookie = tacho_cursor_u64 (in);
  guint unknown = tacho_cursor_u16 (in);
  guint dwarf_fault = tacho_cursor_u8 (in);
  guint n_callees = tacho_cursor_u8 (in);
  TachoName name = { .start_elf_addr = tacho_cursor_u64 (in) };
  Pending asker;

  g_array_set_size (self->levels, 0);
  while (tacho_cursor_left (in) > 0 && self->levels->len < TACHO_MAX_INLINE_DEPTH + n_callees)
    {
      TachoNameLevel level;

      level.function = tacho_cursor_string (in);
      level.source = take_optional (in);
      level.line = tacho_cursor_u32 (in);
      level.stamp = take_optional (in);
      level.signature = take_optional (in);
      level.declared = take_optional (in);
      level.shared = take_optional (in);
      if (level.source == NULL)
        level.stamp = NULL;
      g_array_append_val (self->levels, level);
    }
  if (!is_finished (in) || !find_asker (self, &asker) || asker.type == TACHO_REQUEST_UNWIND ||
      asker.type == TACHO_REQUEST_LIST || asker.cookie != cookie || unknown >= TACHO_N_UNKNOWNS ||
      dwarf_fault >= TACHO_N_DWARF_FAULTS ||
      n_callees > MIN (self->levels->len, TACHO_MAX_CALLEES) ||
      (unknown == TACHO_UNKNOWN_NONE) != (self->levels->len > n_callees))
    return FALSE;

  name.unknown = unknown;
  name.dwarf_fault = dwarf_fault;
  name.levels = (const TachoNameLevel *) self->levels->data;
  name.n_levels = self->levels->len - n_callees;
  name.callees = n_callees > 0 ? name.levels + name.n_levels : NULL;
  name.n_callees = n_callees;
  mark_answered (self);
  self->callbacks.named (self->data, cookie, &name);
  return TRUE;
}

static gboolean
parse_listed (TachoReplies *self, TachoCursor *in)
{
  g_autoptr (GArray) instructions = g_array_new (FALSE, FALSE, sizeof (TachoListedInstruction));
  guint64 cookie = tacho_cursor_u64 (in);
  guint fault = tacho_cursor_u8 (in);
  guint64 elf_addr = tacho_cursor_u64 (in);
  Pending asker;

  if (!find_asker (self, &asker) || asker.type != TACHO_REQUEST_LIST || asker.cookie != cookie ||
      fault >= TACHO_N_LISTING_FAULTS)
    return FALSE;
  while (tacho_cursor_left (in) > 0)
    {
      TachoListedInstruction instruction = { elf_addr, .size = tacho_cursor_u8 (in) };

      instruction.text = tacho_cursor_string (in);
      instruction.target_elf_addr = tacho_cursor_u64 (in);
      instruction.target = take_optional (in);
      if (instruction.size == 0 || __builtin_add_overflow (elf_addr, instruction.size, &elf_addr))
        return FALSE;
      g_array_append_val (instructions, instruction);
    }
  if (!is_finished (in))
    return FALSE;
  mark_answered (self);
  self->callbacks.listed (
      self->data, cookie,
      &(TachoListing){ fault, (const void *) instructions->data, instructions->len });
  return TRUE;
}

static gboolean
parse_reply (TachoReplies *self, guint32 type, TachoCursor body)
{
  switch (type)
    {
    case TACHO_REPLY_DONE:
      return parse_done (self, &body);
    case TACHO_REPLY_FILE_READ:
      return parse_file_read (self, &body);
    case TACHO_REPLY_UNWOUND:
      return parse_unwound (self, &body);
    case TACHO_REPLY_GAP:
      self->has_gap = TRUE;
      tacho_cursor_read (&body, &self->gap, sizeof self->gap);
      return is_finished (&body);
    case TACHO_REPLY_INTERPRETER:
      return parse_interpreter (self, &body);
    case TACHO_REPLY_FUNCTION:
      return parse_function (self, &body);
    case TACHO_REPLY_THREAD:
      self->thread.inner_tid = (gint32) tacho_cursor_u32 (&body);
      g_strlcpy (self->thread.text, tacho_cursor_string (&body), sizeof self->thread.text);
      return is_finished (&body);
    case TACHO_REPLY_NAMED:
      return parse_named (self, &body);
    case TACHO_REPLY_LISTED:
      return parse_listed (self, &body);
    default:
      return FALSE;
    }
}

gboolean
tacho_replies_feed (TachoReplies *self, const void *bytes, gsize size)
{
  TachoCursor in;
  gsize left;

  g_string_append_len (self->partial, bytes, (gssize) size);
  in = tacho_cursor (self->partial->str, self->partial->len);
  while ((left = tacho_cursor_left (&in)) >= TACHO_REPLY_HEADER_SIZE)
    {
      guint32 type = tacho_cursor_u32 (&in);
      guint32 body_size = tacho_cursor_u32 (&in);
      const void *body = tacho_cursor_take (&in, body_size);

      if (body_size > TACHO_MAX_REPLY_SIZE)
        return FALSE;
      if (body == NULL)
        break;
      if (!parse_reply (self, type, tacho_cursor (body, body_size)))
        return FALSE;
    }
  g_string_erase (self->partial, 0, (gssize) (self->partial->len - left));
  return TRUE;
}

guint64
tacho_replies_count_handled (const TachoReplies *self)
{
  return self->n_handled;
}

guint
tacho_replies_count_pending (const TachoReplies *self)
{
  return self->pending->len - self->first;
}

gboolean
tacho_replies_knows_file (const TachoReplies *self, guint32 file)
{
  for (guint i = self->first; i < self->pending->len; i++)
    {
      const Pending *pending = &g_array_index (self->pending, Pending, i);

      if (pending->type == TACHO_REQUEST_ADD_FILE && pending->id == file)
        return TRUE;
    }
  return get_file_state (self, file) != FILE_UNKNOWN;
}
