/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "push/queue.h"

#include "base/clock.h"
#include "base/io.h"
#include "base/text.h"
#include "cli/cli.h"

#include <unistd.h>

#define REQUEST_PREFIX "request-"
#define LOG_INTERVAL_NS (60 * TACHO_NS_PER_SECOND)
#define MAX_FAILED 8

/* A request is given up once the receiver has failed on it so often right after taking another. */
#define MAX_STRIKES 5

struct TachoQueue
{
  char *folder;
  int lock_fd;
  TachoSender *sender;
  TachoPushState *state;
  guint64 last_number;
  guint n_failures;   /* in a row */
  gboolean was_taken; /* the last request */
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

/* For requests that cannot be sent as they are: all that were made with the first are made again.
 */
static void
return_to_backlog (TachoQueue *self)
{
  const TachoStretch source = WAITING (self, 0)->source;

  for (guint i = self->state->waiting->len; i-- > 0;)
    if (memcmp (&WAITING (self, i)->source, &source, sizeof source) == 0)
      g_array_remove_index (self->state->waiting, i);
  g_array_prepend_val (self->state->backlog, source);
}

TachoQueue *
tacho_queue_open (const char *folder, TachoSender *sender, const char *protocol, GError **error)
{
  g_autoptr (TachoQueue) self = g_new0 (TachoQueue, 1);
  TachoPushState *state;

  self->folder = g_strdup (folder);
  self->sender = sender;
  if ((self->lock_fd = tacho_push_state_lock (folder, error)) < 0 ||
      (state = self->state = tacho_push_state_load (folder, error)) == NULL)
    return NULL;
  while (state->waiting->len > 0 && !g_str_equal (state->protocol, protocol))
    return_to_backlog (self);
  g_free (state->url);
  g_free (state->protocol);
  state->url = tacho_text (tacho_sender_get_url (sender));
  state->protocol = g_strdup (protocol);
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

void
tacho_queue_note_error (TachoQueue *self, const char *text)
{
  g_free (self->state->last_error);
  self->state->last_error = tacho_text (text);
  self->state->last_error_ns = tacho_wall_ns ();
  self->state->is_failing = TRUE;
  log_seldom (self, text);
}

/* On a full disk it goes on. The worst that a restart can then do is to send something again. */
void
tacho_queue_save (TachoQueue *self)
{
  g_autoptr (GError) error = NULL;

  if (!tacho_push_state_save (self->state, self->folder, &error))
    log_seldom (self, error->message);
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

      if (!g_file_set_contents_full (path, g_bytes_get_data (request->body, NULL),
                                     (gssize) g_bytes_get_size (request->body),
                                     G_FILE_SET_CONTENTS_DURABLE, 0600, error))
        return FALSE;
      g_array_append_val (added, waiting);
    }

  /* Any that are there already have failed, and go after these. */
  g_array_prepend_vals (self->state->waiting, added->data, added->len);
  self->last_number += requests->len;
  return TRUE;
}

gboolean
tacho_queue_wants_more (const TachoQueue *self)
{
  for (guint i = 0; i < self->state->waiting->len; i++)
    if (!WAITING (self, i)->has_failed)
      return FALSE;
  return self->state->waiting->len == 0 ||
         (self->state->waiting->len < MAX_FAILED && !self->was_taken);
}

static void
count_refusal (TachoQueue *self, const TachoWaiting *request, const TachoAnswer *answer)
{
  g_autofree char *text = g_strconcat ("gave up a request: ", answer->text, NULL);

  self->state->counts.refused_profiles +=
      answer->n_refused != 0 ? MIN (answer->n_refused, request->n_profiles) : request->n_profiles;
  self->state->counts.refused_samples += request->n_samples;
  tacho_queue_note_error (self, text);
}

/* Returns whether the first request is done with. */
static gboolean
take_answer (TachoQueue *self, const TachoAnswer *answer, gsize size)
{
  TachoWaiting request = *WAITING (self, 0);
  const gboolean was_taken = self->was_taken;

  self->was_taken = answer->kind == TACHO_ANSWER_TAKEN;
  if (answer->kind == TACHO_ANSWER_TAKEN)
    {
      if (self->has_logged_failure && self->n_failures > 0)
        tacho_cli_say ("the receiver takes profiles again");
      self->has_logged_failure = self->state->is_failing = FALSE;
      self->state->counts.sent_samples += request.n_samples;
      self->state->counts.sent_bytes += size;
      return TRUE;
    }
  if (answer->kind == TACHO_ANSWER_REFUSED ||
      (answer->kind == TACHO_ANSWER_FAILED && (request.n_strikes += was_taken) == MAX_STRIKES))
    {
      count_refusal (self, &request, answer);
      return TRUE;
    }
  tacho_queue_note_error (self, answer->text);
  if (answer->kind == TACHO_ANSWER_FAILED)
    {
      request.has_failed = TRUE;
      g_array_append_val (g_array_remove_index (self->state->waiting, 0), request);
    }
  return FALSE;
}

gint64
tacho_queue_send (TachoQueue *self)
{
  g_autofree char *path = dup_path (self, WAITING (self, 0)->number);
  g_auto (TachoAnswer) answer = { 0 };
  g_autoptr (GBytes) body = NULL;
  gboolean is_done;
  char *data;
  gsize size;

  if (!g_file_get_contents (path, &data, &size, NULL))
    {
      return_to_backlog (self);
      return 0;
    }
  body = g_bytes_new_take (data, size);
  answer = tacho_sender_post (self->sender, body);
  is_done = take_answer (self, &answer, size);
  if (is_done)
    g_array_remove_index (self->state->waiting, 0);
  tacho_queue_save (self);
  if (is_done)
    unlink (path);
  self->n_failures = is_done ? 0 : self->n_failures + 1;
  return is_done ? 0 : tacho_find_backoff_ns (self->n_failures, &answer);
}
