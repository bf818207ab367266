/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "collector/workers/supervisor.h"

#include "base/clock.h"
#include "base/io.h"
#include "collector/workers/worker-process.h"

#include <sys/epoll.h>

/* A worker that keeps failing for no file's fault is not restarted in a tight loop. */
#define FREE_RESTARTS 5
#define RESTART_PAUSE_NS TACHO_NS_PER_SECOND

#define STUCK_NS (500 * TACHO_NS_PER_MS)

#define MAX_JOBS 131072
#define MAX_MAPPINGS (16 * TACHO_MAX_MAPPINGS) /* in all jobs */

typedef enum
{
  JOB_DONE,
  JOB_UNWIND,
  JOB_NAME,
  JOB_SET_SPACE,
  JOB_JITDUMP,
  JOB_PERF_MAP,
  JOB_MEMORY,
  JOB_DROP_SPACE,
} JobKind;

typedef struct
{
  JobKind kind;
  union
  {
    TachoUnwindRequest unwind;
    TachoNameRequest name;
    struct
    {
      guint32 id;
      guint n_offered; /* of the files in @maps */
      GArray *maps;    /* those that are not @kept */
      TachoKept kept;
      TachoPin *jitdump;
      TachoPerfMap *finder;
    } space;
    struct
    {
      guint32 space;
      TachoLender lender;
      TachoLoanState *state;
    } memory;
  };
} Job;

struct TachoSupervisor
{
  TachoContext *context;
  TachoWorkerOptions options;
  const TachoSupervisorCallbacks *callbacks;
  gpointer data;

  TachoWorker *worker;
  TachoWorkerFiles *files;
  TachoMemoryLoans *loans;
  guint n_failures; /* since the last reply */
  gint64 restart_ns;
  guint round; /* of replies */

  /* The jobs before @n_over are over, and those before @n_sent are with the worker. */
  GArray *jobs;
  guint n_over;
  guint n_sent;
  guint n_offered; /* were there at the last try to send */
  gsize n_mappings;
  gint64 progress_ns;
  gint64 overdue_cpu_ns; /* when it was first seen to be silent for too long since then, or 0 */
};

TachoSupervisor *
tacho_supervisor_new (TachoContext *context, const TachoWorkerOptions *options,
                      const TachoSupervisorCallbacks *callbacks, gpointer data)
{
  TachoSupervisor *self = g_new0 (TachoSupervisor, 1);

  *self = (TachoSupervisor){ context,
                             *options,
                             callbacks,
                             data,
                             .files = tacho_worker_files_new (context->pins),
                             .loans = tacho_memory_loans_new (context),
                             .jobs = g_array_new (FALSE, FALSE, sizeof (Job)) };
  return self;
}

static Job *
job_at (TachoSupervisor *self, guint i)
{
  return &g_array_index (self->jobs, Job, i);
}

/* Returns the job as it was, without its references. A callback may move the backlog. */
static Job
end_job (TachoSupervisor *self, guint i)
{
  Job job = *job_at (self, i);

  if (job.kind == JOB_UNWIND)
    g_clear_pointer (&job.unwind.stack, tacho_stored_stack_unref);
  else if (job.kind == JOB_SET_SPACE)
    {
      self->n_mappings -= job.space.maps->len;
      g_clear_pointer (&job.space.maps, g_array_unref);
    }
  else if (job.kind == JOB_JITDUMP)
    g_clear_pointer (&job.space.jitdump, tacho_pin_unref);
  job_at (self, i)->kind = JOB_DONE;
  while (self->n_over < self->n_sent && job_at (self, self->n_over)->kind == JOB_DONE)
    self->n_over++;
  return job;
}

/* A process that is stuck on a dead mount does not even die at once, so another thread waits. */
static void
end_worker (TachoSupervisor *self)
{
  TachoWorker *worker = g_steal_pointer (&self->worker);

  if (worker == NULL)
    return;
  epoll_ctl (self->context->epoll_fd, EPOLL_CTL_DEL, tacho_worker_get_fd (worker), NULL);
  tacho_worker_kill (worker);
  tacho_memory_loans_reset (self->loans);
  if (tacho_blocking_io_add (self->context->io, TACHO_IO_KEY_WORKERS,
                             (GDestroyNotify) tacho_worker_free, worker) == 0)
    tacho_worker_free (worker);
}

void
tacho_supervisor_free (TachoSupervisor *self)
{
  end_worker (self);
  for (guint i = self->n_over; i < self->jobs->len; i++)
    end_job (self, i);
  tacho_worker_files_free (self->files);
  tacho_memory_loans_free (self->loans);
  g_array_unref (self->jobs);
  g_free (self);
}

static void
note_progress (TachoSupervisor *self)
{
  self->progress_ns = tacho_monotonic_ns ();
  self->overdue_cpu_ns = 0;
}

static void
add_job (TachoSupervisor *self, Job job)
{
  if (tacho_supervisor_count_backlog (self) == 0)
    note_progress (self);
  g_array_append_val (self->jobs, job);
}

void
tacho_supervisor_set_space (TachoSupervisor *self, guint32 space, const GArray *maps,
                            TachoKept kept)
{
  GArray *changed = tacho_maps_copy (maps, kept);

  self->n_mappings += changed->len;
  add_job (self, (Job){ JOB_SET_SPACE, .space = { space, .maps = changed, .kept = kept } });
}

void
tacho_supervisor_add_jitdump (TachoSupervisor *self, guint32 space, TachoPin *pin)
{
  add_job (self, (Job){ JOB_JITDUMP, .space = { space, .jitdump = tacho_pin_ref (pin) } });
}

void
tacho_supervisor_look_for_perf_map (TachoSupervisor *self, guint32 space, TachoPerfMap *finder)
{
  add_job (self, (Job){ JOB_PERF_MAP, .space = { space, .finder = finder } });
}

void
tacho_supervisor_lend_memory (TachoSupervisor *self, guint32 space, const TachoLender *lender,
                              TachoLoanState *state)
{
  add_job (self, (Job){ JOB_MEMORY, .memory = { space, *lender, state } });
}

void
tacho_supervisor_unwind (TachoSupervisor *self, const TachoUnwindRequest *request)
{
  tacho_stored_stack_ref (request->stack);
  add_job (self, (Job){ JOB_UNWIND, .unwind = *request });
}

void
tacho_supervisor_name (TachoSupervisor *self, const TachoNameRequest *request)
{
  add_job (self, (Job){ JOB_NAME, .name = *request });
}

void
tacho_supervisor_drop_space (TachoSupervisor *self, guint32 space)
{
  add_job (self, (Job){ JOB_DROP_SPACE, .space.id = space });
}

/* Answers a job in the worker's place. */
static void
refuse (TachoSupervisor *self, guint i, TachoUnknown reason)
{
  Job job = *job_at (self, i);

  if (job.kind == JOB_UNWIND)
    tacho_stored_stack_ref (job.unwind.stack);
  end_job (self, i);
  if (job.kind == JOB_UNWIND)
    {
      self->callbacks->unwound (
          self->data, &job.unwind,
          &(TachoUnwound){ .end = TACHO_END_WORKER_FAILED, .is_refused = TRUE });
      tacho_stored_stack_unref (job.unwind.stack);
    }
  else if (job.kind == JOB_NAME)
    self->callbacks->named (self->data, &job.name,
                            &(TachoName){ .unknown = reason, .start_elf_addr = job.name.addr });
  else if (job.kind == JOB_PERF_MAP)
    self->callbacks->looked (self->data, job.space.id, FALSE);
}

static void
on_file_read (gpointer data, guint32 id, const char *build_id, TachoContent content)
{
  tacho_worker_files_take_reading (((TachoSupervisor *) data)->files, id, build_id, content);
}

/* Replies come in order and are checked against the requests, so each is for the oldest job. */
static void
on_unwound (gpointer data, guint64 cookie, const TachoUnwound *unwound)
{
  TachoSupervisor *self = data;
  Job job = end_job (self, self->n_over);

  self->n_failures = 0;
  self->callbacks->unwound (self->data, &job.unwind, unwound);
}

static void
on_named (gpointer data, guint64 cookie, const TachoName *name)
{
  TachoSupervisor *self = data;
  TachoWorkerFile *file;
  Job job;

  self->n_failures = 0;
  if (cookie == TACHO_COOKIE_PROBE)
    return;

  /* The worker reads a file as it goes, so a name counts only if the file is still the same. */
  file = tacho_worker_files_find (self->files, job_at (self, self->n_over)->name.file);
  if (file != NULL && file->checked_round != self->round)
    {
      file->checked_round = self->round;
      if (tacho_pins_is_spoiled (self->context->pins, file->pin))
        tacho_worker_files_bar (self->files, file, TACHO_UNKNOWN_FILE_CHANGED);
    }
  if (file != NULL && file->is_barred)
    {
      refuse (self, self->n_over, file->failure);
      return;
    }
  job = end_job (self, self->n_over);
  self->callbacks->named (self->data, &job.name, name);
}

/* Files can be given to the next worker, but spaces and what their JIT files said are gone. */
static void
start_over (TachoSupervisor *self, const char *cause)
{
  end_worker (self);
  tacho_worker_files_reset (self->files);
  self->n_sent = self->n_over;

  /* What the callbacks add meanwhile is about those spaces too. */
  for (guint i = self->n_over; i < self->jobs->len; i++)
    if (job_at (self, i)->kind != JOB_NAME || job_at (self, i)->name.file == 0 ||
        self->n_failures >= FREE_RESTARTS)
      refuse (self, i, TACHO_UNKNOWN_WORKER_FAILED);
  self->callbacks->reset (self->data, cause);
}

static void
handle_failure (TachoSupervisor *self, guint32 culprit, const char *cause)
{
  TachoWorkerFile *file = tacho_worker_files_find (self->files, culprit);
  g_autofree char *message = NULL;

  if (file != NULL && !file->is_barred)
    {
      tacho_worker_files_bar (self->files, file,
                              tacho_pins_is_spoiled (self->context->pins, file->pin)
                                  ? TACHO_UNKNOWN_FILE_CHANGED
                                  : TACHO_UNKNOWN_WORKER_FAILED);
      cause = message = g_strdup_printf ("a worker crashed or hung while reading %s",
                                         tacho_pin_get_path (file->pin));
    }
  else if (++self->n_failures >= FREE_RESTARTS)
    self->restart_ns = tacho_monotonic_ns () + RESTART_PAUSE_NS;
  start_over (self, cause);
}

void
tacho_supervisor_receive (TachoSupervisor *self)
{
  guint n_over = self->n_over;
  guint32 culprit = 0;

  self->round++;
  if (self->worker != NULL && !tacho_worker_dispatch (self->worker, &culprit))
    handle_failure (self, culprit, "a worker was killed, crashed or hung");
  if (self->n_over != n_over)
    note_progress (self);
}

static void
start_worker (TachoSupervisor *self)
{
  static const TachoWorkerCallbacks callbacks = { on_file_read, on_unwound, on_named, NULL };
  g_autoptr (GError) error = NULL;

  if (tacho_monotonic_ns () < self->restart_ns)
    start_over (self, NULL);
  else if ((self->worker = tacho_worker_new (&self->options, &callbacks, self, &error)) != NULL)
    epoll_ctl (self->context->epoll_fd, EPOLL_CTL_ADD, tacho_worker_get_fd (self->worker),
               &(struct epoll_event){ EPOLLIN, { self } });
  else
    {
      self->n_failures = FREE_RESTARTS;
      handle_failure (self, 0, error->message);
    }
}

/* The functions from here to send_job return FALSE if the job has to be tried again. */

static gboolean
send_space (TachoSupervisor *self, Job *job)
{
  const TachoTrackedMapping *tracked = (void *) job->space.maps->data;
  guint count = job->space.maps->len;
  g_autofree TachoMapping *mappings = NULL;
  gboolean lacks_file = FALSE;

  for (guint *i = &job->space.n_offered; *i < count; ++*i)
    if (tracked[*i].pin != NULL &&
        !tacho_worker_files_offer (
            self->files, tacho_worker_files_ensure (self->files, tracked[*i].pin), self->worker))
      return FALSE;
  mappings = g_new (TachoMapping, count);
  for (guint i = 0; i < count; i++)
    {
      guint32 id = tracked[i].pin != NULL ? tacho_pin_get_id (tracked[i].pin) : 0;
      const TachoWorkerFile *file = tacho_worker_files_find (self->files, id);

      /* Once a container's process is gone, its path leads to the host's file, which differs. */
      lacks_file |= file != NULL && !tracked[i].may_be_copy &&
                    (file->failure == TACHO_UNKNOWN_FILE_MISSING ||
                     file->failure == TACHO_UNKNOWN_FILE_CLOSED ||
                     (file->failure == TACHO_UNKNOWN_FILE_CHANGED && !file->is_barred));
      mappings[i] = (TachoMapping){
        tracked[i].runtime_addr,       tracked[i].size,
        tracked[i].file_offset,        file != NULL && !file->is_anonymous ? id : 0,
        tracked[i].is_loader != FALSE, tracked[i].may_be_copy != FALSE
      };
    }
  if (!tacho_worker_set_space (self->worker, job->space.id, mappings, count, job->space.kept))
    return FALSE;
  if (lacks_file)
    self->callbacks->lacks_file (self->data, job->space.id);
  return TRUE;
}

static gboolean
send_jitdump (TachoSupervisor *self, const Job *job)
{
  TachoOpenFile opened;

  return tacho_pins_open (self->context->pins, job->space.jitdump, &opened) &&
         (opened.fd < 0 ||
          tacho_worker_add_jit (self->worker, job->space.id, opened.fd, TACHO_JIT_DUMP));
}

static gboolean
send_perf_map (TachoSupervisor *self, const Job *job)
{
  gboolean is_sent;
  int fd;

  if (!tacho_perf_map_open (job->space.finder, self->context->io, &fd))
    return FALSE;
  is_sent = fd < 0 || tacho_worker_add_jit (self->worker, job->space.id, fd, TACHO_JIT_PERF_MAP);
  if (fd >= 0)
    tacho_perf_map_close (job->space.finder, self->context->io, fd);
  if (is_sent)
    self->callbacks->looked (self->data, job->space.id, fd >= 0);
  return is_sent;
}

static gboolean
send_name (TachoSupervisor *self, guint i)
{
  TachoNameRequest request = job_at (self, i)->name;
  TachoWorkerFile *file = tacho_worker_files_find (self->files, request.file);

  if (request.dict_serial != self->context->dict_serial)
    {
      refuse (self, i, TACHO_UNKNOWN_PENDING);
      return TRUE;
    }
  if (request.file == 0)
    return tacho_worker_name_jit (self->worker, 0, request.space, request.jit_entry, request.addr);
  if (file != NULL && !tacho_worker_files_offer (self->files, file, self->worker))
    return FALSE;
  if (file != NULL && file->is_added)
    return tacho_worker_name (self->worker, 0, request.file, request.addr);
  refuse (self, i, file != NULL ? file->failure : TACHO_UNKNOWN_FILE_MISSING);
  return TRUE;
}

static gboolean
send_job (TachoSupervisor *self, guint i)
{
  Job *job = job_at (self, i);

  switch (job->kind)
    {
    case JOB_UNWIND:
      return tacho_worker_unwind (self->worker, 0, job->unwind.space,
                                  tacho_slot_of_thread (job->unwind.tid), job->unwind.time_ns,
                                  job->unwind.stack->offset);
    case JOB_NAME:
      return send_name (self, i);
    case JOB_SET_SPACE:
      return send_space (self, job);
    case JOB_JITDUMP:
      return send_jitdump (self, job);
    case JOB_PERF_MAP:
      return send_perf_map (self, job);
    case JOB_MEMORY:
      return tacho_memory_loans_lend (self->loans, self->worker, job->memory.space,
                                      &job->memory.lender, job->memory.state);
    case JOB_DROP_SPACE:
      return tacho_worker_drop_space (self->worker, job->space.id);
    default:
      return TRUE;
    }
}

static void
send_jobs (TachoSupervisor *self)
{
  while (self->n_sent < self->jobs->len)
    {
      JobKind kind = job_at (self, self->n_sent)->kind;

      if (self->worker == NULL && kind != JOB_DONE && kind != JOB_DROP_SPACE)
        {
          start_worker (self);
          continue;
        }
      if (self->worker != NULL && !send_job (self, self->n_sent))
        return;
      kind = job_at (self, self->n_sent++)->kind;
      if (kind != JOB_UNWIND && kind != JOB_NAME)
        end_job (self, self->n_sent - 1);
    }
}

void
tacho_supervisor_send (TachoSupervisor *self)
{
  if (!tacho_memory_loans_check_owners (self->loans))
    start_over (self, "a worker was replaced, because a process whose memory it could read is no "
                      "longer its user's to inspect");
  if (self->worker == NULL || tacho_worker_files_withdraw (self->files, self->worker))
    send_jobs (self);
  if (self->worker != NULL)
    tacho_worker_submit (self->worker);
  if (self->n_over > self->jobs->len / 2)
    {
      g_array_remove_range (self->jobs, 0, self->n_over);
      self->n_sent -= self->n_over;
      self->n_over = 0;
    }
  self->n_offered = self->jobs->len;
}

TachoWorkerFiles *
tacho_supervisor_get_files (TachoSupervisor *self)
{
  return self->files;
}

guint
tacho_supervisor_count_backlog (const TachoSupervisor *self)
{
  return self->jobs->len - self->n_over;
}

gboolean
tacho_supervisor_is_full (const TachoSupervisor *self)
{
  return tacho_supervisor_count_backlog (self) >= MAX_JOBS || self->n_mappings >= MAX_MAPPINGS;
}

guint
tacho_supervisor_count_unanswered (const TachoSupervisor *self)
{
  return self->n_offered - MIN (self->n_over, self->n_offered);
}

gboolean
tacho_supervisor_has_unsent (const TachoSupervisor *self)
{
  return self->n_sent < self->jobs->len;
}

gboolean
tacho_supervisor_is_stuck (TachoSupervisor *self)
{
  if (tacho_supervisor_count_backlog (self) == 0 ||
      tacho_monotonic_ns () - self->progress_ns <= STUCK_NS)
    return FALSE;
  return self->worker == NULL ||
         !tacho_worker_process_lacks_cpu (tacho_worker_get_pid (self->worker),
                                          &self->overdue_cpu_ns, STUCK_NS / 2);
}

gboolean
tacho_supervisor_is_running (const TachoSupervisor *self)
{
  return self->worker != NULL;
}
