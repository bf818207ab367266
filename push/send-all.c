/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "push/send-all.h"

#include "base/clock.h"
#include "base/error.h"
#include "base/timestamp.h"
#include "base/units.h"
#include "cli/cli.h"
#include "push/state.h"

/* Somebody waits for this, so a receiver that has never answered gets only a few tries. */
#define PATIENCE_NS (300 * TACHO_NS_PER_SECOND)
#define FEW_TRIES 5

/* About a minute. A 500 can also mean that this one request breaks the receiver. */
#define FAILED_TRIES 10

typedef struct
{
  TachoSender *sender;
  TachoPacking packing;
  TachoPushCounts counts;
  guint64 n_requests;
  gboolean has_answered;
  char *refusal; /* the first */
  GError *error; /* that ends the job */
} Job;

static void
give_up (Job *self, const TachoRequest *request, const TachoAnswer *answer)
{
  g_autofree char *time = tacho_format_timestamp (request->time_ns);

  if (self->n_requests == 0)
    tacho_fail (&self->error, TACHO_ERROR_FAILED, "%s", answer->text);
  else
    tacho_fail (&self->error, TACHO_ERROR_FAILED,
                "%s; all before %s was sent, so go on with --since @%" G_GINT64_FORMAT "ns",
                answer->text, time, request->time_ns);
}

static void
count (Job *self, const TachoRequest *request, const TachoAnswer *answer)
{
  if (answer->kind == TACHO_ANSWER_TAKEN)
    {
      self->counts.sent_samples += request->n_samples;
      self->counts.sent_bytes += g_bytes_get_size (request->body);
      self->n_requests++;
      return;
    }
  self->counts.refused_samples += request->n_samples;
  self->refusal = self->refusal != NULL ? self->refusal : g_strdup (answer->text);
}

static gboolean
send_one (const TachoRequest *request, gpointer data)
{
  Job *self = data;
  const gint64 deadline_ns = tacho_monotonic_ns () + PATIENCE_NS;

  for (guint n_tries = 1; self->error == NULL; n_tries++)
    {
      g_auto (TachoAnswer) answer = tacho_sender_post (self->sender, request->body);
      gint64 wait_ns = tacho_find_backoff_ns (n_tries, &answer);
      gboolean has_failed = answer.kind == TACHO_ANSWER_FAILED && n_tries >= FAILED_TRIES;

      self->has_answered |= answer.status != 0;
      if (answer.status == 413 && tacho_packing_shrink (&self->packing))
        return FALSE;
      if (answer.kind == TACHO_ANSWER_TAKEN || answer.kind == TACHO_ANSWER_REFUSED ||
          (has_failed && self->n_requests > 0))
        {
          count (self, request, &answer);
          return TRUE;
        }
      if (answer.kind == TACHO_ANSWER_WRONG_SETUP || has_failed ||
          (!self->has_answered && n_tries >= FEW_TRIES) ||
          tacho_monotonic_ns () + wait_ns > deadline_ns)
        {
          give_up (self, request, &answer);
          break;
        }
      if (n_tries == 1)
        tacho_cli_say ("%s; trying again", answer.text);
      g_usleep ((gulong) wait_ns / 1000);
    }
  return TRUE;
}

static gboolean
say_result (const Job *self, GError **error)
{
  const TachoPushCounts *counts = &self->counts;
  g_autofree char *size = tacho_format_size (counts->sent_bytes);

  if (self->n_requests > 0)
    tacho_cli_say ("sent %" G_GUINT64_FORMAT " sample%s to %s: %s in %" G_GUINT64_FORMAT
                   " request%s",
                   counts->sent_samples, tacho_plural (counts->sent_samples),
                   tacho_sender_get_url (self->sender), size, self->n_requests,
                   tacho_plural (self->n_requests));
  if (self->refusal != NULL)
    return tacho_fail (error, TACHO_ERROR_FAILED, "gave up %" G_GUINT64_FORMAT " sample%s; %s",
                       counts->refused_samples, tacho_plural (counts->refused_samples),
                       self->refusal);
  return self->n_requests > 0 ||
         tacho_fail (error, TACHO_ERROR_NOT_FOUND, "there are no samples to send");
}

gboolean
tacho_send_all (TachoMerge *merge, TachoFilter *filter, const TachoPacking *packing,
                TachoLabeller *labeller, TachoSender *sender, GError **error)
{
  const gint64 now_ns = tacho_wall_ns ();
  Job job = { .sender = sender, .packing = *packing };
  g_autoptr (TachoWindows) windows = tacho_windows_new (
      &job.packing, labeller, tacho_merge_get_dict (merge), filter, send_one, &job);
  const TachoEvent *event;
  gboolean is_good;

  while (job.error == NULL && (event = tacho_merge_next (merge)) != NULL)
    {
      const char *clock = tacho_reader_get_meta (
          tacho_merge_get_readers (merge)->pdata[tacho_merge_get_current (merge)], "clock");

      /* What has no time of day, such as folded text, counts as recorded now. */
      tacho_windows_add (windows, event,
                         g_strcmp0 (clock, "none") == 0 || event->time_ns == 0 ? now_ns
                                                                               : event->time_ns);
    }
  tacho_windows_flush (windows);
  is_good = job.error == NULL && say_result (&job, error);
  if (job.error != NULL)
    g_propagate_error (error, job.error);
  g_free (job.refusal);
  return is_good;
}
