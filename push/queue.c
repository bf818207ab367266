/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "push/queue.h"

#include "base/clock.h"
#include "base/io.h"
#include "base/text.h"
#include "cli/cli.h"

#include <unistd.h>

#define REQUEST_PREFIX "request-"
#define LOG_INTERVAL_NS (60 * TACHO_NS_PER_SECOND)

/* After so many answers of 500 to one request, each further one is followed by a trial of a later
 * request. The first is given up once so many of those were taken. */
#define FAILURES_BEFORE_TRIALS 3
#define MAX_STRIKES 3
#define MAX_TRIED 64

struct TachoQueue
{
  char *folder;
  int lock_fd;
  TachoSender *sender;
  TachoPacking *packing;
  TachoPushState *state;
  guint64 last_number;
  guint n_failures; /* in a row */
  guint n_errors;   /* answers of 500 to the first request */
  guint n_strikes;
  gboolean has_logged_failure;
  gint64 next_log_ns;
};

#define WAITING(self, i) (&g_array_index ((self)->state->waiting, TachoWaiting, i))

static char *
dup_path (const TachoQueue *self, guint64 number)
{
  return g_strdup_printf ("%s/" REQUEST_PREFIX "%" G_GUINT64_FORMAT, self->folder, number);
}

/* A kill can leave a request that the state does not list, or half of a new state. */
static void
remove_strays (TachoQueue *self)
{
  g_autoptr (GDir) folder = g_dir_open (self->folder, 0, NULL);
  g_autoptr (GHashTable) listed = g_hash_table_new_full (g_str_hash, g_str_equal, g_free, NULL);
  const char *name;

  for (guint i = 0; i < self->state->waiting->len; i++)
    {
      g_hash_table_add (listed, dup_path (self, WAITING (self, i)->number));
      self->last_number = MAX (self->last_number, WAITING (self, i)->number);
    }
  while (folder != NULL && (name = g_dir_read_name (folder)) != NULL)
    {
      g_autofree char *path = g_strconcat (self->folder, "/", name, NULL);

      if (g_str_has_prefix (name, TACHO_PUSH_STATE_NAME ".") ||
          (g_str_has_prefix (name, REQUEST_PREFIX) && !g_hash_table_contains (listed, path)))
        unlink (path);
    }
}

static gboolean
is_followed_by (const TachoStretch *first, const TachoStretch *second)
{
  return first->from.serial == second->from.serial && first->from.offset == second->from.offset &&
         first->part.end_row == second->part.first_row;
}

/* For requests that cannot be sent as they are. They will be made again, before any other. */
static void
return_to_backlog (TachoQueue *self)
{
  const guint count = self->state->waiting->len;

  for (guint i = count; i-- > 0;)
    {
      TachoStretch source = WAITING (self, i)->source;

      if (i + 1 < count && is_followed_by (&source, &WAITING (self, i + 1)->source))
        {
          source.part.end_row = g_array_index (self->state->backlog, TachoStretch, 0).part.end_row;
          g_array_remove_index (self->state->backlog, 0);
        }
      g_array_prepend_val (self->state->backlog, source);
    }
  g_array_set_size (self->state->waiting, 0);
}

TachoQueue *
tacho_queue_open (const char *folder, TachoSender *sender, TachoPacking *packing,
                  const char *recipe, GError **error)
{
  g_autoptr (TachoQueue) self = g_new0 (TachoQueue, 1);
  TachoPushState *state;

  self->folder = g_strdup (folder);
  self->sender = sender;
  self->packing = packing;
  if ((self->lock_fd = tacho_push_state_lock (folder, error)) < 0 ||
      (state = self->state = tacho_push_state_load (folder, error)) == NULL)
    return NULL;
  if (state->waiting->len > 0 && !g_str_equal (state->recipe, recipe))
    return_to_backlog (self);
  g_free (state->url);
  g_free (state->protocol);
  g_free (state->recipe);
  state->url = tacho_text (tacho_sender_get_url (sender));
  state->protocol = g_strdup (packing->protocol->name);
  state->recipe = g_strdup (recipe);
  if (!tacho_push_state_save (state, folder, error))
    return NULL;
  remove_strays (self);
  return g_steal_pointer (&self);
}

void
tacho_queue_free (TachoQueue *self)
{
  g_clear_pointer (&self->state, tacho_push_state_free);
  tacho_close (&self->lock_fd);
  g_free (self->folder);
  g_free (self);
}

TachoPushState *
tacho_queue_get_state (TachoQueue *self)
{
  return self->state;
}

static void
log_seldom (TachoQueue *self, const char *text)
{
  if (tacho_monotonic_ns () < self->next_log_ns)
    return;
  self->next_log_ns = tacho_monotonic_ns () + LOG_INTERVAL_NS;
  self->has_logged_failure = TRUE;
  tacho_cli_say ("%s", text);
}

static void
keep_error (TachoQueue *self, const char *summary, const char *text)
{
  g_free (self->state->last_error);
  self->state->last_error = tacho_text (summary);
  self->state->last_error_ns = tacho_wall_ns ();
  self->state->is_failing = TRUE;
  log_seldom (self, text);
}

void
tacho_queue_note_error (TachoQueue *self, const char *text)
{
  keep_error (self, text, text);
}

gboolean
tacho_queue_save (TachoQueue *self)
{
  g_autoptr (GError) error = NULL;

  if (!tacho_push_state_save (self->state, self->folder, &error))
    log_seldom (self, error->message);
  return error == NULL;
}

gboolean
tacho_queue_add (TachoQueue *self, const GArray *requests, const TachoStretch *source,
                 GError **error)
{
  g_autoptr (GArray) added = g_array_new (FALSE, FALSE, sizeof (TachoWaiting));

  for (guint i = 0; i < requests->len; i++)
    {
      const TachoRequest *request = &g_array_index (requests, TachoRequest, i);
      TachoWaiting waiting = { self->last_number + 1 + i, request->n_profiles, request->n_samples,
                               request->time_ns, .source = *source };
      g_autofree char *path = dup_path (self, waiting.number);

      waiting.source.part = request->part;
      if (!g_file_set_contents_full (path, g_bytes_get_data (request->body, NULL),
                                     (gssize) g_bytes_get_size (request->body),
                                     G_FILE_SET_CONTENTS_DURABLE, 0600, error))
        return FALSE;
      g_array_append_val (added, waiting);
    }
  g_array_append_vals (self->state->waiting, added->data, added->len);
  self->last_number += requests->len;
  return TRUE;
}

gboolean
tacho_queue_wants_more (const TachoQueue *self)
{
  const guint count = self->state->waiting->len;

  return count == 0 || (self->n_errors >= FAILURES_BEFORE_TRIALS && count < MAX_TRIED &&
                        (count == 1 || WAITING (self, count - 1)->was_tried));
}

static void
note_answer (TachoQueue *self, const char *prefix, const TachoAnswer *answer)
{
  g_autofree char *summary =
      g_strconcat (prefix, answer->summary != NULL ? answer->summary : answer->text, NULL);
  g_autofree char *text = g_strconcat (prefix, answer->text, NULL);

  keep_error (self, summary, text);
}

/* Takes the request out. Its file stays if the state on disk still lists it. */
static void
finish (TachoQueue *self, guint index, const TachoAnswer *answer)
{
  const TachoWaiting *request = WAITING (self, index);
  TachoPushCounts *counts = &self->state->counts;
  g_autofree char *path = dup_path (self, request->number);

  if (answer->kind == TACHO_ANSWER_TAKEN)
    {
      if (self->has_logged_failure && self->n_failures > 0)
        tacho_cli_say ("the receiver takes profiles again");
      self->has_logged_failure = self->state->is_failing = FALSE;
      counts->sent_samples += request->n_samples;
    }
  else
    {
      counts->refused_profiles += answer->n_refused != 0
                                      ? MIN (answer->n_refused, request->n_profiles)
                                      : request->n_profiles;
      counts->refused_samples += request->n_samples;
      note_answer (self, "gave up a request: ", answer);
    }
  g_array_remove_index (self->state->waiting, index);
  if (tacho_queue_save (self))
    unlink (path);
  self->n_failures = 0;
  if (index == 0)
    self->n_errors = self->n_strikes = 0;
}

/* Returns FALSE if its file is gone, and with it all that waited. */
static gboolean
post (TachoQueue *self, guint index, TachoAnswer *answer)
{
  g_autofree char *path = dup_path (self, WAITING (self, index)->number);
  g_autoptr (GBytes) body = NULL;
  char *data;
  gsize size;

  if (!g_file_get_contents (path, &data, &size, NULL))
    {
      return_to_backlog (self);
      return FALSE;
    }
  body = g_bytes_new_take (data, size);
  *answer = tacho_sender_post (self->sender, body);
  self->state->counts.sent_bytes += answer->kind == TACHO_ANSWER_TAKEN ? size : 0;
  return TRUE;
}

/* It comes right after a failure, so that a receiver that recovers still gets the older one first.
 */
static void
try_another (TachoQueue *self)
{
  const guint last = self->state->waiting->len - 1;
  g_auto (TachoAnswer) answer = { 0 };

  if (last == 0 || !post (self, last, &answer))
    return;
  WAITING (self, last)->was_tried = TRUE;
  if (answer.kind == TACHO_ANSWER_TAKEN || answer.kind == TACHO_ANSWER_REFUSED)
    finish (self, last, &answer);
  self->n_strikes += answer.kind == TACHO_ANSWER_TAKEN;
}

gint64
tacho_queue_send (TachoQueue *self)
{
  g_auto (TachoAnswer) answer = { 0 };

  if (!post (self, 0, &answer))
    return 0;
  if (answer.status == 413 && tacho_packing_shrink (self->packing))
    {
      return_to_backlog (self);
      tacho_queue_save (self);
      remove_strays (self);
      return 0;
    }
  if (answer.kind == TACHO_ANSWER_TAKEN || answer.kind == TACHO_ANSWER_REFUSED ||
      (answer.kind == TACHO_ANSWER_FAILED && self->n_strikes == MAX_STRIKES))
    {
      finish (self, 0, &answer);
      return 0;
    }
  note_answer (self, "", &answer);
  tacho_queue_save (self);
  if (answer.kind == TACHO_ANSWER_FAILED && ++self->n_errors >= FAILURES_BEFORE_TRIALS)
    try_another (self);
  return tacho_find_backoff_ns (++self->n_failures, &answer);
}
