/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "collector/workers/supervisor.h"

#include "base/clock.h"
#include "collector/tracker/maps.h"

#define PATIENCE_NS TACHO_NS_PER_SECOND
#define WAIT_STEP_MS 20

/* A worker that keeps failing for no file's fault is not restarted in a tight loop. */
#define FREE_RESTARTS 5
#define RESTART_PAUSE_NS TACHO_NS_PER_SECOND

enum
{
  COOKIE_SAMPLE,
  COOKIE_PROBE,
};

typedef enum
{
  JOB_NAME,
  JOB_DROP_FILE,
  JOB_DROP_SPACE,
  JOB_DONE,
} JobKind;

typedef struct
{
  JobKind kind;
  TachoNameRequest request;
} Job;

struct TachoChannel
{
  TachoWorkerOptions options;
  TachoPins *pins;
  gboolean patient;
  const TachoChannelCallbacks *callbacks;
  gpointer data;

  TachoWorker *worker;
  guint n_failures; /* since the last reply */
  gint64 restart_ns;
  gint64 stalled_ns; /* when the worker's queue was first found full, or 0 */
  guint round;

  GHashTable *files;
  GArray *mappings;
  GArray
      *jobs; /* those before @n_answered are over, and those before @n_sent are with the worker */
  guint n_answered;
  guint n_sent;
};

static void
file_free (gpointer data)
{
  g_free (((TachoChannelFile *) data)->build_id);
  g_free (data);
}

TachoChannel *
tacho_channel_new (const TachoWorkerOptions *options, TachoPins *pins, gboolean patient,
                   const TachoChannelCallbacks *callbacks, gpointer data)
{
  TachoChannel *self = g_new0 (TachoChannel, 1);

  self->options = *options;
  self->pins = pins;
  self->patient = patient;
  self->callbacks = callbacks;
  self->data = data;
  self->files = g_hash_table_new_full (NULL, NULL, NULL, file_free);
  self->mappings = g_array_new (FALSE, FALSE, sizeof (TachoMapping));
  self->jobs = g_array_new (FALSE, FALSE, sizeof (Job));
  return self;
}

void
tacho_channel_free (TachoChannel *self)
{
  g_clear_pointer (&self->worker, tacho_worker_free);
  g_hash_table_unref (self->files);
  g_array_unref (self->mappings);
  g_array_unref (self->jobs);
  g_free (self);
}

static Job *
job_at (TachoChannel *self, guint i)
{
  return &g_array_index (self->jobs, Job, i);
}

static void
add_job (TachoChannel *self, JobKind kind, TachoNameRequest request)
{
  Job job = { kind, request };

  g_array_append_val (self->jobs, job);
}

TachoChannelFile *
tacho_channel_find_file (TachoChannel *self, guint32 file)
{
  return g_hash_table_lookup (self->files, GUINT_TO_POINTER (file));
}

TachoChannelFile *
tacho_channel_ensure_file (TachoChannel *self, TachoPin *pin)
{
  TachoChannelFile *file = tacho_channel_find_file (self, tacho_pin_get_id (pin));

  if (file == NULL)
    {
      file = g_new0 (TachoChannelFile, 1);
      file->pin = pin;
      g_hash_table_insert (self->files, GUINT_TO_POINTER (tacho_pin_get_id (pin)), file);
    }
  return file;
}

void
tacho_channel_forget_file (TachoChannel *self, guint32 file)
{
  const TachoChannelFile *known = tacho_channel_find_file (self, file);

  if (known != NULL && known->is_added)
    add_job (self, JOB_DROP_FILE, (TachoNameRequest){ .file = file });
  g_hash_table_remove (self->files, GUINT_TO_POINTER (file));
}

static void
bar_file (TachoChannel *self, TachoChannelFile *file, TachoUnknown failure)
{
  if (file->is_added)
    add_job (self, JOB_DROP_FILE, (TachoNameRequest){ .file = tacho_pin_get_id (file->pin) });
  file->failure = failure;
  file->is_barred = TRUE;
  file->is_added = FALSE;
}

static void
on_file_read (gpointer data, guint32 id, const char *build_id, gboolean is_elf)
{
  TachoChannelFile *file = tacho_channel_find_file (data, id);
  const char *stated;

  if (file == NULL)
    return;

  /* Old perf.data files pad a short build ID with zeroes. */
  stated = tacho_pin_get_build_id (file->pin);
  g_free (file->build_id);
  file->build_id = g_strdup (build_id);
  if (!is_elf)
    bar_file (data, file, TACHO_UNKNOWN_BAD_FILE);
  else if (*stated != '\0' && (*build_id == '\0' || !(g_str_has_prefix (build_id, stated) ||
                                                      g_str_has_prefix (stated, build_id))))
    bar_file (data, file, TACHO_UNKNOWN_FILE_CHANGED);
}

static void
on_unwound (gpointer data, guint64 cookie, const TachoFrame *frames, guint n_frames, TachoEnd end)
{
  TachoChannel *self = data;

  self->n_failures = 0;
  if (cookie == COOKIE_SAMPLE)
    self->callbacks->unwound (self->data, frames, n_frames, end);
}

static void
answer (TachoChannel *self, guint i, const TachoName *name)
{
  TachoNameRequest request = job_at (self, i)->request;

  job_at (self, i)->kind = JOB_DONE;
  self->callbacks->named (self->data, &request, name);
}

static void
refuse (TachoChannel *self, guint i, TachoUnknown reason)
{
  answer (self, i,
          &(TachoName){ .unknown = reason, .start_elf_addr = job_at (self, i)->request.addr });
}

static void
skip_answered (TachoChannel *self)
{
  while (self->n_answered < self->n_sent && job_at (self, self->n_answered)->kind == JOB_DONE)
    self->n_answered++;
}

static void
on_named (gpointer data, guint64 cookie, const TachoName *name)
{
  TachoChannel *self = data;
  TachoChannelFile *file;

  self->n_failures = 0;
  skip_answered (self);
  if (self->n_answered == self->n_sent)
    return;

  /* The worker reads a file as it goes, so a name counts only if the file is still the same. */
  file = tacho_channel_find_file (self, job_at (self, self->n_answered)->request.file);
  if (file != NULL && file->checked_round != self->round)
    {
      file->checked_round = self->round;
      if (tacho_pins_is_spoiled (self->pins, file->pin))
        bar_file (self, file, TACHO_UNKNOWN_FILE_CHANGED);
    }
  if (file != NULL && file->is_barred)
    refuse (self, self->n_answered, file->failure);
  else
    answer (self, self->n_answered, name);
}

static void
handle_failure (TachoChannel *self, guint32 culprit, const char *cause)
{
  TachoChannelFile *file = tacho_channel_find_file (self, culprit);
  g_autofree char *message = NULL;
  GHashTableIter iter;

  g_clear_pointer (&self->worker, tacho_worker_free);
  if (file != NULL && !file->is_barred)
    {
      bar_file (self, file,
                tacho_pins_is_spoiled (self->pins, file->pin) ? TACHO_UNKNOWN_FILE_CHANGED
                                                              : TACHO_UNKNOWN_WORKER_FAILED);
      cause = message = g_strdup_printf ("a worker crashed or hung while reading %s",
                                         tacho_pin_get_path (file->pin));
    }
  else if (++self->n_failures >= FREE_RESTARTS)
    self->restart_ns = tacho_monotonic_ns () + RESTART_PAUSE_NS;

  g_hash_table_iter_init (&iter, self->files);
  while (g_hash_table_iter_next (&iter, NULL, (gpointer *) &file))
    file->is_added = FALSE;
  self->callbacks->reset (self->data, cause);

  /* Files can be given to the next worker, but spaces and what their JIT files said are gone. */
  self->n_sent = self->n_answered;
  for (guint i = self->n_answered; i < self->jobs->len; i++)
    if (job_at (self, i)->kind != JOB_NAME)
      job_at (self, i)->kind = JOB_DONE;
    else if (job_at (self, i)->request.file == 0 || self->n_failures >= FREE_RESTARTS)
      refuse (self, i, TACHO_UNKNOWN_WORKER_FAILED);
}

static gboolean
ensure_worker (TachoChannel *self)
{
  static const TachoWorkerCallbacks callbacks = { on_file_read, on_unwound, on_named };
  g_autoptr (GError) error = NULL;

  if (self->worker != NULL || tacho_monotonic_ns () < self->restart_ns)
    return self->worker != NULL;
  self->stalled_ns = 0;
  self->worker = tacho_worker_new (&self->options, &callbacks, self, &error);
  if (self->worker == NULL)
    {
      self->n_failures = FREE_RESTARTS;
      handle_failure (self, 0, error->message);
    }
  return self->worker != NULL;
}

static gboolean
dispatch (TachoChannel *self)
{
  guint32 culprit = 0;

  self->round++;
  if (tacho_worker_dispatch (self->worker, &culprit))
    return TRUE;
  handle_failure (self, culprit, "a worker was killed, crashed or hung");
  return FALSE;
}

/* Returns whether it is worth trying again with the same worker. */
static gboolean
wait_for_room (TachoChannel *self)
{
  gint64 now_ns = tacho_monotonic_ns ();
  gboolean may_wait;

  if (self->stalled_ns == 0)
    self->stalled_ns = now_ns;
  may_wait = self->patient || now_ns - self->stalled_ns < PATIENCE_NS;
  tacho_worker_wait (self->worker, may_wait ? WAIT_STEP_MS : 0);
  return dispatch (self) && may_wait;
}

/* FALSE if there was no room. Otherwise the file is added, or has its reason. */
static gboolean
offer_file (TachoChannel *self, TachoChannelFile *file)
{
  TachoOpenFile opened;

  if (file->is_added || file->is_barred)
    return TRUE;
  opened = tacho_pins_open (self->pins, file->pin);
  file->unverified = opened.unverified;
  file->failure = opened.fd < 0 ? opened.failure : opened.is_elf ? 0 : TACHO_UNKNOWN_BAD_FILE;
  file->is_anonymous = !opened.is_elf && opened.fd >= 0 && tacho_pin_is_unlinked (file->pin);
  if (file->failure != TACHO_UNKNOWN_NONE)
    return TRUE;
  file->is_added = tacho_worker_add_file (self->worker, tacho_pin_get_id (file->pin), opened.fd,
                                          opened.root_fd, tacho_pin_get_path (file->pin));
  return file->is_added;
}

/* FALSE if there was no room. */
static gboolean
send_job (TachoChannel *self, guint i)
{
  Job *job = job_at (self, i);
  TachoNameRequest request = job->request;
  TachoChannelFile *file = tacho_channel_find_file (self, request.file);

  if (job->kind == JOB_NAME && request.file == 0)
    return tacho_worker_name_jit (self->worker, 0, request.space, request.jit_entry, request.addr);
  if (job->kind == JOB_NAME)
    {
      if (file != NULL && !offer_file (self, file))
        return FALSE;
      if (file != NULL && file->is_added)
        return tacho_worker_name (self->worker, 0, request.file, request.addr);
      refuse (self, i, file != NULL ? file->failure : TACHO_UNKNOWN_FILE_MISSING);
      return TRUE;
    }
  if ((job->kind == JOB_DROP_FILE && !tacho_worker_drop_file (self->worker, request.file)) ||
      (job->kind == JOB_DROP_SPACE && !tacho_worker_drop_space (self->worker, request.space)))
    return FALSE;
  job->kind = JOB_DONE;
  return TRUE;
}

static void
send_jobs (TachoChannel *self)
{
  while (self->n_sent < self->jobs->len)
    {
      if (job_at (self, self->n_sent)->kind == JOB_NAME && !ensure_worker (self))
        {
          if (job_at (self, self->n_sent)->kind == JOB_NAME)
            refuse (self, self->n_sent, TACHO_UNKNOWN_WORKER_FAILED);
        }
      else if (self->worker == NULL)
        job_at (self, self->n_sent)->kind = JOB_DONE;
      else if (!send_job (self, self->n_sent))
        break;
      self->n_sent++;
    }
  skip_answered (self);
  if (self->n_answered > 0 && self->n_answered >= self->jobs->len / 2)
    {
      g_array_remove_range (self->jobs, 0, self->n_answered);
      self->n_sent -= self->n_answered;
      self->n_answered = 0;
    }
}

gboolean
tacho_channel_pump (TachoChannel *self, int timeout_ms)
{
  if (self->worker != NULL)
    {
      if (timeout_ms > 0 && !tacho_worker_is_idle (self->worker))
        tacho_worker_wait (self->worker, timeout_ms);
      dispatch (self);
    }
  send_jobs (self);
  if (self->worker == NULL)
    return FALSE;
  tacho_worker_submit (self->worker);
  return self->n_sent < self->jobs->len || !tacho_worker_is_idle (self->worker);
}

static gboolean
send_unwind (TachoChannel *self, guint64 cookie, guint32 space, gint64 time_ns,
             const TachoUserState *state)
{
  while (!tacho_worker_unwind (self->worker, cookie, space, time_ns, state))
    if (!wait_for_room (self))
      return FALSE;
  self->stalled_ns = 0;
  return TRUE;
}

/* Has the worker read every file whose build ID is stated, and withdraws those that differ, before
 * any sample can be unwound with them. */
static gboolean
verify_build_ids (TachoChannel *self, guint32 space)
{
  gboolean has_probed = FALSE;

  for (guint i = 0; i < self->mappings->len; i++)
    {
      const TachoMapping *mapping = &g_array_index (self->mappings, TachoMapping, i);
      const TachoChannelFile *file = tacho_channel_find_file (self, mapping->file);
      TachoUserState probe = { .chain = &mapping->runtime_addr, .n_chain = 1 };

      if (file == NULL || !file->is_added || file->build_id != NULL ||
          *tacho_pin_get_build_id (file->pin) == '\0')
        continue;
      if (!send_unwind (self, COOKIE_PROBE, space, 0, &probe))
        return FALSE;
      has_probed = TRUE;
    }
  while (has_probed && !tacho_worker_is_idle (self->worker))
    if (!wait_for_room (self))
      return FALSE;
  if (has_probed)
    send_jobs (self);
  return TRUE;
}

gboolean
tacho_channel_set_space (TachoChannel *self, guint32 space, const GArray *maps, TachoKept kept)
{
  guint count = maps->len - kept.lowest - kept.highest;

  if (!ensure_worker (self))
    return FALSE;
  g_array_set_size (self->mappings, count);
  for (guint i = 0; i < count; i++)
    {
      const TachoTrackedMapping *area = &g_array_index (maps, TachoTrackedMapping, kept.lowest + i);
      TachoChannelFile *file =
          area->pin != NULL ? tacho_channel_ensure_file (self, area->pin) : NULL;

      while (file != NULL && !offer_file (self, file))
        if (!wait_for_room (self))
          return FALSE;
      g_array_index (self->mappings, TachoMapping, i) = (TachoMapping){
        area->runtime_addr, area->size,
        area->file_offset,  file != NULL && !file->is_anonymous ? tacho_pin_get_id (area->pin) : 0,
        area->is_loader,
      };
    }
  while (!tacho_worker_set_space (self->worker, space, (void *) self->mappings->data, count, kept))
    if (!wait_for_room (self))
      return FALSE;
  return verify_build_ids (self, space);
}

gboolean
tacho_channel_add_jit (TachoChannel *self, guint32 space, int fd, TachoJitFormat format)
{
  while (self->worker != NULL && !tacho_worker_add_jit (self->worker, space, fd, format))
    if (!wait_for_room (self))
      return FALSE;
  return self->worker != NULL;
}

gboolean
tacho_channel_unwind (TachoChannel *self, guint32 space, gint64 time_ns,
                      const TachoUserState *state)
{
  return self->worker != NULL && send_unwind (self, COOKIE_SAMPLE, space, time_ns, state);
}

void
tacho_channel_name (TachoChannel *self, const TachoNameRequest *request)
{
  add_job (self, JOB_NAME, *request);
}

void
tacho_channel_drop_space (TachoChannel *self, guint32 space)
{
  add_job (self, JOB_DROP_SPACE, (TachoNameRequest){ .space = space });
}

gboolean
tacho_channel_is_running (const TachoChannel *self)
{
  return self->worker != NULL;
}
