/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "collector/pipeline.h"

#include "base/clock.h"
#include "base/io.h"
#include "base/map.h"
#include "collector/labels.h"
#include "collector/outbox.h"
#include "collector/waits.h"
#include "collector/warm-up.h"

#include <sys/epoll.h>

/* For the stacks that wait for workers. They take memory only while they do. */
/* Half of it holds a quarter of a second of rustc's stacks, until a worker has found their gap. */
#define STACKS_BUDGET (256 * 1024 * 1024)
#define STACKS_BUDGET_PER_CPU (2 * 1024 * 1024)
#define DICT_LIMIT (16 * 1024 * 1024)
#define ALWAYS_ON_DICT_LIMIT (12 * 1024 * 1024)
#define UNSAMPLED "[not sampled]"
#define RECORDS_PER_ROUND 256
#define OVERDUE_NS (500 * TACHO_NS_PER_MS)
#define SETTLE_NS (2 * TACHO_NS_PER_SECOND)

/* Every worker has a watchdog, so this only bounds one that is slow without being stuck. */
#define FINISH_NS (600 * TACHO_NS_PER_SECOND)

/* For so long after the sample of a new program, a reply may tell of its interpreter. */
#define NEWS_NS (100 * TACHO_NS_PER_MS)

/* An exec does not take longer than this between dropping one program and starting the next. */
#define EXEC_NS (100 * TACHO_NS_PER_MS)

struct TachoPipeline
{
  TachoContext context;
  TachoLookahead *lookahead; /* NULL for the past */
  TachoTracker *tracker;
  TachoPool *pool;
  TachoLabels *labels;
  TachoOutbox *outbox;
  TachoWaits *waits;
  TachoWriter *writer;
  guint64 charged_bytes; /* of the writer's, to the quota */

  TachoCounters counters;
  guint64 n_given;     /* samples, to the current writer */
  guint64 n_unwritten; /* samples, by earlier writers, and not yet owned up to */
  guint64 n_records;
  gint64 overdue_ns; /* samples from before this were fed at least OVERDUE_NS ago */
  gint64 next_overdue_ns;
  gint64 now_ns;              /* of the record being fed */
  TachoSampleRecord withheld; /* the kind and weight of others' samples, not yet owned up to */
  gint64 withheld_told_ns;
  gint64 new_program_ns; /* of the last sample of one */
};

/* A stack of one frame that is no code, such as "[not sampled]". */
static TachoId
add_stand_in (TachoPipeline *self, const char *name)
{
  TachoDict *dict = self->context.dict;
  TachoSymbol symbol = { .function = tacho_dict_add_string (dict, name) };
  TachoLocation location = { .symbol = tacho_dict_add_symbol (dict, &symbol) };

  location.variant = tacho_map_key (TACHO_UNKNOWN_NONE, location.symbol);
  return tacho_dict_add_stack (dict, 0, tacho_dict_add_location (dict, &location));
}

static gboolean
has_function (TachoPipeline *self, TachoId stack, const char *const *functions)
{
  const TachoDict *dict = self->context.dict;

  for (; stack != 0; stack = tacho_dict_stack (dict, stack)->caller)
    {
      TachoId symbol = tacho_dict_location (dict, tacho_dict_stack (dict, stack)->location)->symbol;

      if (g_strv_contains (functions,
                           tacho_dict_string (dict, tacho_dict_symbol (dict, symbol)->function)))
        return TRUE;
    }
  return FALSE;
}

static void
deliver (const TachoOutgoing *outgoing, gpointer data)
{
  TachoPipeline *self = data;
  TachoEvent event = outgoing->event;
  static const char *const between_programs[] = { "load_elf_binary", "exit_mm", "do_exit",
                                                  "ret_from_fork", NULL };

  if (tacho_event_has_stack (&event) && outgoing->link.role != TACHO_WAIT_PIECE)
    {
      /* During exec or exit the user stack is gone, and a thread that has never left the kernel,
       * such as a worker of io_uring, has none. So keep only the kernel's frames. */
      if (tacho_end_is_truncated (event.sample.end) &&
          event.sample.end != TACHO_END_WORKER_FAILED && outgoing->is_ready &&
          (event.sample.stack == 0 ||
           tacho_dict_stack (self->context.dict, event.sample.stack)->caller == 0) &&
          has_function (self, outgoing->kernel_frames, between_programs))
        {
          event.sample.stack = 0;
          event.sample.end = TACHO_END_KERNEL_THREAD;
        }
      event.sample.stack =
          tacho_labels_join (self->labels, event.sample.stack, outgoing->kernel_frames);
      if (event.sample.stack == 0 && event.sample.end == TACHO_END_KERNEL_THREAD &&
          self->context.options.one_owner)
        event.sample.stack = add_stand_in (self, "[kernel]");
    }
  if (outgoing->link.role != TACHO_WAIT_NONE &&
      !tacho_waits_complete (self->waits, &outgoing->link, &event))
    return;
  if (tacho_event_is_sampled (&event))
    {
      guint64 count = tacho_event_count_samples (&event);

      self->counters.samples += count;
      self->counters.truncated += tacho_end_is_truncated (event.sample.end) ? count : 0;
      self->n_given += count;
    }
  else if (event.type == TACHO_EVENT_LOST && tacho_loss_is_samples (event.lost.reason))
    self->counters.lost += event.lost.count;
  if (self->writer == NULL)
    return;
  if (tacho_event_is_sampled (&event) && self->context.options.quota != NULL)
    tacho_quota_count (self->context.options.quota, outgoing->uid, outgoing->depth,
                       self->context.dict, event.sample.stack);
  tacho_writer_add (self->writer, &event);
}

/* Call it before more samples are delivered, or they would pay for those before them. */
static void
charge_quota (TachoPipeline *self, gboolean starts_anew)
{
  TachoQuota *quota = self->context.options.quota;
  guint64 size = self->writer != NULL ? tacho_writer_get_size (self->writer) : 0;

  if (quota != NULL && size > self->charged_bytes)
    tacho_quota_charge (quota, size - self->charged_bytes);
  if (quota != NULL && starts_anew)
    tacho_quota_forget_stacks (quota);
  self->charged_bytes = size;
}

static void
post (TachoPipeline *self, const TachoEvent *event)
{
  tacho_outbox_add (self->outbox,
                    &(TachoOutgoing){ *event, .uid = TACHO_NO_UID, .is_ready = TRUE });
}

static void
on_unwound (gpointer data, guint64 cookie, TachoId stack, TachoEnd end, const char *thread_name)
{
  TachoPipeline *self = data;
  TachoOutgoing *outgoing = tacho_outbox_find (self->outbox, cookie);

  if (outgoing == NULL)
    return;
  if (thread_name != NULL && !outgoing->keeps_name)
    outgoing->event.task =
        tacho_labels_rename_task (self->labels, outgoing->event.task, thread_name);
  outgoing->event.sample.stack = stack;
  outgoing->event.sample.end =
      outgoing->depth != TACHO_DEPTH_WHOLE && end != TACHO_END_ENTRY ? TACHO_END_OVER_SHARE : end;
  outgoing->is_ready = TRUE;
}

static void
on_doubt (gpointer data, gint32 pid)
{
  TachoPipeline *self = data;

  if (self->tracker != NULL)
    tacho_tracker_doubt (self->tracker, pid);
}

static void
on_note (gpointer data, const char *key, const char *text)
{
  TachoPipeline *self = data;

  if (self->writer != NULL)
    tacho_writer_add_note (self->writer, key, text);
}

static void
on_pin_forgotten (TachoPin *pin, gpointer data)
{
  tacho_pool_forget (((TachoPipeline *) data)->pool, pin);
}

static void
on_retired (gpointer data, TachoProcess *process)
{
  tacho_pool_retire (((TachoPipeline *) data)->pool, process);
}

/* Returns whether this thread belongs in the capture. @sample may be NULL. */
static gboolean
identify (TachoPipeline *self, TachoThread *thread, const TachoSampleRecord *sample)
{
  const TachoPipelineOptions *options = &self->context.options;
  TachoProcess *process = thread->process;

  if (self->lookahead != NULL && process->pid > 0)
    tacho_process_identify (process, (TachoSighting){ process->pid, thread->tid, self->now_ns, 0 },
                            sample != NULL ? sample->uid : TACHO_NO_UID, self->lookahead);
  if (sample != NULL)
    tacho_process_take_dumpable (process, sample->dumpable);

  /* The daemon shows a sample to its owner, so there a likely owner is not enough. */
  if (sample != NULL && (options->always_on || options->one_owner) && process->pid > 0)
    tacho_process_prove_owner (process, sample,
                               (TachoSighting){ process->pid, thread->tid, self->now_ns, 0 },
                               self->lookahead);
  return !options->one_owner || process->status.owner == options->owner;
}

static void
post_process_event (TachoPipeline *self, TachoThread *thread, TachoEvent *event)
{
  if (self->context.options.samples_only || !identify (self, thread, NULL))
    return;
  event->time_ns = self->now_ns;
  event->task = tacho_labels_add_task (self->labels, thread, 0);
  tacho_outbox_add (self->outbox, &(TachoOutgoing){ *event, .uid = thread->process->status.uid,
                                                    .is_ready = TRUE });
}

static void
post_mmap (TachoPipeline *self, TachoThread *thread, const TachoMmapRecord *mmap, guint32 cpu)
{
  TachoDict *dict = self->context.dict;
  TachoEvent event = { .type = TACHO_EVENT_MMAP,
                       .cpu = cpu,
                       .mmap = { mmap->runtime_addr, mmap->size, mmap->file_offset, 0 } };

  if (self->context.options.samples_only)
    return;
  event.mmap.file =
      tacho_dict_add_file (dict, &(TachoFile){ .path = tacho_dict_add_string (dict, mmap->path) });
  post_process_event (self, thread, &event);
}

static void
on_mapping_found (gpointer data, TachoThread *thread, const TachoMmapRecord *mmap)
{
  post_mmap (data, thread, mmap, 0);
}

TachoPipeline *
tacho_pipeline_new (const TachoPipelineOptions *options)
{
  static const TachoTrackerCallbacks callbacks = { on_mapping_found, on_retired };
  TachoPipeline *self = g_new0 (TachoPipeline, 1);
  TachoContext *context = &self->context;

  *context = (TachoContext){
    .options = *options,
    .io = tacho_blocking_io_new (),
    .dict = tacho_dict_new (),
    .dict_serial = 1,
    .unwound = on_unwound,
    .doubt = on_doubt,
    .note = on_note,
    .data = self,
  };
  context->stacks = tacho_stack_stores_new (STACKS_BUDGET + (gsize) g_get_num_processors () *
                                                                STACKS_BUDGET_PER_CPU);
  context->epoll_fd = epoll_create1 (EPOLL_CLOEXEC);
  epoll_ctl (context->epoll_fd, EPOLL_CTL_ADD, tacho_blocking_io_get_fd (context->io),
             &(struct epoll_event){ .events = EPOLLIN | EPOLLET });
  context->pins =
      tacho_pins_new (options->past, options->always_on, context->io, on_pin_forgotten, self);
  if (options->past == NULL)
    self->lookahead = context->lookahead = tacho_lookahead_new ();
  self->tracker =
      tacho_tracker_new (context->pins, self->lookahead, options->partial_view, &callbacks, self);
  self->pool = tacho_pool_new (context);
  self->labels = tacho_labels_new (context);
  self->outbox = tacho_outbox_new (deliver, self);
  self->waits = tacho_waits_new (context, self->outbox);
  self->n_unwritten = options->n_unwritten;
  return self;
}

void
tacho_pipeline_free (TachoPipeline *self)
{
  g_clear_pointer (&self->writer, tacho_writer_free);
  g_clear_pointer (&self->tracker, tacho_tracker_free);
  tacho_pool_free (self->pool);
  tacho_waits_free (self->waits);
  tacho_outbox_free (self->outbox);
  tacho_labels_free (self->labels);
  g_clear_pointer (&self->lookahead, tacho_lookahead_free);
  tacho_pins_free (self->context.pins);
  tacho_blocking_io_free (self->context.io);
  tacho_stack_stores_free (self->context.stacks);
  tacho_close (&self->context.epoll_fd);
  tacho_dict_unref (self->context.dict);
  g_free (self);
}

static guint64
count_unwritten (const TachoPipeline *self)
{
  return self->n_unwritten + self->n_given -
         (self->writer != NULL ? tacho_writer_get_samples (self->writer) : 0);
}

gboolean
tacho_pipeline_begin (TachoPipeline *self, int fd, GError **error)
{
  charge_quota (self, TRUE);
  self->n_unwritten = count_unwritten (self);
  self->n_given = self->charged_bytes = 0;
  g_clear_pointer (&self->writer, tacho_writer_free);
  self->writer = tacho_writer_new (fd, self->context.dict, error);
  if (self->writer == NULL)
    return FALSE;
  if (self->n_unwritten > 0)
    post (self, &(TachoEvent){ .type = TACHO_EVENT_LOST,
                               .time_ns = self->now_ns != 0 ? self->now_ns : tacho_monotonic_ns (),
                               .lost = { TACHO_LOST_UNWRITTEN, self->n_unwritten } });
  self->n_unwritten = 0;
  return TRUE;
}

TachoWriter *
tacho_pipeline_get_writer (TachoPipeline *self)
{
  return self->writer;
}

/* Returns what the worker gets: @record, or its copy in @shallow without the stack. Cutting the
 * frames after the worker would still let them fill the dictionary, and each new dictionary makes
 * the writer store everybody's stacks again. */
static const TachoRecord *
apply_quota (TachoPipeline *self, const TachoRecord *record, TachoRecord *shallow,
             TachoOutgoing *outgoing)
{
  if (!outgoing->is_ready)
    outgoing->depth = tacho_quota_get_depth (self->context.options.quota, outgoing->uid);
  if (outgoing->depth == TACHO_DEPTH_WHOLE)
    return record;
  outgoing->event.sample.end = TACHO_END_OVER_SHARE;
  outgoing->is_ready = outgoing->depth == TACHO_DEPTH_NONE;
  *shallow = *record;
  shallow->sample.stored = NULL;
  shallow->sample.user.n_copies = shallow->sample.user.language_stack_size = 0;
  shallow->sample.user.reads_languages = FALSE;
  shallow->sample.user.n_chain = MIN (record->sample.user.n_chain, 1);
  return shallow;
}

/* Whether the thread has a user stack at all. It has none as a kernel thread, after its exit, or
 * between two programs, where the registers are still those of the old one. */
static gboolean
has_user_stack (const TachoPipeline *self, const TachoThread *thread,
                const TachoSampleRecord *sample)
{
  const TachoProcess *process = thread->process;

  if (tacho_user_state_is_kernel_worker (&sample->user))
    return FALSE;
  if (sample->n_kernel_chain == 0)
    return TRUE;
  if (thread->has_exited || (process->has_exec && process->loaders_to_come > 0 &&
                             self->lookahead != NULL && self->now_ns - process->start_ns < EXEC_NS))
    return FALSE;
  return sample->user.abi != TACHO_ABI_NONE || sample->user.n_chain > 0 || process->maps->len > 0;
}

/* Whether a sample of the idle task found it at work. The BPF sampler, which knows the uid, sends
 * no others. */
static gboolean
serves_interrupt (TachoPipeline *self, const TachoSampleRecord *sample, TachoId kernel_frames)
{
  static const char *const functions[] = { "handle_softirqs", "__do_softirq", "handle_irq_event",
                                           NULL };

  return sample->uid != TACHO_NO_UID || has_function (self, kernel_frames, functions);
}

/* It is a sample like any other, so that every reader's total is the true one. @pid is 0 unless
 * the time can be only one process's. */
static void
post_unsampled (TachoPipeline *self, gint32 pid, const TachoSampleRecord *sample)
{
  TachoDict *dict = self->context.dict;
  TachoId name = tacho_dict_add_string (dict, UNSAMPLED);
  TachoTask task = { .owner = TACHO_NO_UID, .comm = name, .process = name };

  task.host = tacho_dict_add_string (dict, g_get_host_name ());
  if (pid != 0)
    {
      TachoThread *thread = tacho_tracker_adopt (self->tracker, pid, self->now_ns, FALSE);

      task = *tacho_dict_task (dict, tacho_labels_add_task (self->labels, thread, 0));
      task.tid = 0;
      task.comm = task.process;
    }
  post (self, &(TachoEvent){ .type = TACHO_EVENT_SAMPLE,
                             .time_ns = self->now_ns,
                             .task = tacho_dict_add_task (dict, &task),
                             .sample = { add_stand_in (self, UNSAMPLED),
                                         tacho_labels_add_kind (self->labels, sample->kind),
                                         sample->weight, 1, TACHO_END_UNSTATED } });
}

/* Only as a sum, since the times of single samples would tell what a setuid program is doing. */
static void
post_withheld (TachoPipeline *self)
{
  if (self->withheld.weight > 0)
    {
      post_unsampled (self, 0, &self->withheld);
      on_note (
          self, "not-sampled",
          "The row " UNSAMPLED
          " is the time of programs that the service could not prove to be yours to inspect, such "
          "as setuid ones and those that are not dumpable; run with sudo, or try --sampler perf.");
    }
  self->withheld.weight = 0;
  self->withheld_told_ns = self->now_ns;
}

/* A wait may stand for any length of time, so it is kept without its user stack. */
static void
give_up (TachoPipeline *self, guint64 cookie)
{
  TachoOutgoing *queued = tacho_outbox_find (self->outbox, cookie);

  if (queued == NULL)
    return;
  queued->is_ready = TRUE;
  if (queued->link.role == TACHO_WAIT_NONE)
    queued->event = (TachoEvent){ .type = TACHO_EVENT_LOST,
                                  .cpu = queued->event.cpu,
                                  .time_ns = queued->event.time_ns,
                                  .lost = { TACHO_LOST_BACKLOG, 1 } };
}

static void
feed_sample (TachoPipeline *self, TachoThread *thread, const TachoRecord *record)
{
  const TachoSampleRecord *sample = &record->sample;
  TachoOutgoing outgoing = {
    .event = { .type = TACHO_EVENT_SAMPLE, .cpu = record->cpu, .time_ns = record->time_ns },
    .keeps_name = thread->was_renamed,
    .is_ready = TRUE,
  };
  TachoRecord shallow;
  guint64 cookie;

  if (!identify (self, thread, sample))
    {
      self->withheld.kind = sample->kind;
      self->withheld.weight += sample->weight;
      if (sample->wait != NULL)
        tacho_waits_withhold (self->waits, record);
      return;
    }
  if (sample->is_new_program)
    self->new_program_ns = record->time_ns;
  if (!self->context.options.one_owner || sample->wait != NULL)
    outgoing.kernel_frames = tacho_labels_add_kernel_frames (self->labels, sample);
  if (record->pid == 0 && self->lookahead != NULL &&
      !serves_interrupt (self, sample, outgoing.kernel_frames))
    return;
  outgoing.event.task = tacho_labels_add_task (self->labels, thread, sample->cgroup_id);
  outgoing.event.sample.kind = tacho_labels_add_kind (self->labels, sample->kind);
  outgoing.event.sample.weight = sample->weight;
  outgoing.event.sample.count = 1;

  /* Not the owner, which anybody can turn into root by making her process not dumpable. */
  outgoing.uid = thread->process->status.uid;

  if (!has_user_stack (self, thread, sample))
    outgoing.event.sample.end = TACHO_END_KERNEL_THREAD;
  else if (record->is_unwatched)
    outgoing.event.sample.end = TACHO_END_UNMAPPED;
  else if (sample->user.abi == TACHO_ABI_NONE && sample->user.n_chain == 0)
    outgoing.event.sample.end =
        self->lookahead != NULL ? TACHO_END_NO_REGISTERS : TACHO_END_UNSTATED;
  else
    {
      outgoing.event.sample.end = TACHO_END_BACKLOG;
      outgoing.is_ready = FALSE;
    }
  if (sample->wait != NULL)
    tacho_waits_begin (self->waits, sample->wait, &outgoing);
  if (self->context.options.quota != NULL)
    record = apply_quota (self, record, &shallow, &outgoing);
  cookie = tacho_outbox_add (self->outbox, &outgoing);
  if (!outgoing.is_ready && !tacho_pool_unwind (self->pool, cookie, thread->process, record))
    give_up (self, cookie);
  if (sample->wait != NULL)
    tacho_waits_post_rest (self->waits, sample->wait, &outgoing);
}

static void
feed_task_record (TachoPipeline *self, const TachoRecord *record)
{
  TachoThread *thread = tacho_tracker_feed (self->tracker, record);
  TachoEvent event = { .type = TACHO_EVENT_EXIT, .cpu = record->cpu };

  /* It may be gone by its first sample, and then nothing tells what it had mapped. */
  if (record->type == TACHO_RECORD_EXIT && record->is_unwatched)
    tacho_tracker_adopt (self->tracker, record->pid, record->time_ns, TRUE);
  if (thread == NULL)
    return;
  switch (record->type)
    {
    case TACHO_RECORD_SAMPLE:
      feed_sample (self, thread, record);
      return;
    case TACHO_RECORD_MMAP:
      post_mmap (self, thread, &record->mmap, record->cpu);
      return;
    case TACHO_RECORD_COMM:
      event.type = TACHO_EVENT_COMM;
      event.comm.exec = record->comm.exec;
      break;
    case TACHO_RECORD_FORK:
      event.type = TACHO_EVENT_FORK;
      event.fork.parent_pid = record->fork.parent_pid;
      event.fork.parent_tid = record->fork.parent_tid;
      break;
    default:
      break;
    }
  post_process_event (self, thread, &event);
}

/* Waits for the workers, also for a last try at naming generated code. */
static void
conclude (TachoPipeline *self, TachoOwed tolerated, gboolean is_patient)
{
  gint64 timeout_ns = is_patient ? FINISH_NS : SETTLE_NS;

  tacho_pool_settle (self->pool, TACHO_OWED_INLINES, !is_patient, timeout_ns);
  tacho_pool_conclude (self->pool);
  tacho_pool_settle (self->pool, tolerated, !is_patient, timeout_ns);
}

/* A name that comes after the dictionary is replaced is lost, since its location's id means nothing
 * any more. So that is put off to a moment when none is to come, as long as memory allows. */
static void
renew_dict (TachoPipeline *self, TachoOwed owed)
{
  TachoContext *context = &self->context;
  gboolean always_on = context->options.always_on;
  gsize limit = always_on ? ALWAYS_ON_DICT_LIMIT : DICT_LIMIT;
  gsize size = tacho_dict_size (context->dict);
  gboolean is_import = self->lookahead == NULL;
  g_autoptr (TachoDict) old = NULL;

  if (size < limit || (size < 2 * limit &&
                       (owed == TACHO_OWED_INLINES || (owed == TACHO_OWED_STACKS && !is_import) ||
                        (!always_on && tacho_pool_awaits_jit_files (self->pool)))))
    return;
  conclude (self, TACHO_OWED_NOTHING, is_import);
  tacho_outbox_deliver (self->outbox, TRUE);
  old = context->dict;
  context->dict = tacho_dict_new ();
  context->dict_serial++;
  tacho_waits_leave_dict (self->waits, old);
  if (self->writer != NULL)
    tacho_writer_set_dict (self->writer, context->dict);
  charge_quota (self, TRUE);
}

static gboolean
run_round (TachoPipeline *self, gint64 now_ns)
{
  TachoOwed owed;

  charge_quota (self, FALSE);
  tacho_tracker_expire (self->tracker, now_ns);
  owed = tacho_pool_pump (self->pool);
  tacho_outbox_deliver (self->outbox, FALSE);
  tacho_pins_expire (self->context.pins, now_ns);
  renew_dict (self, owed);
  return owed != TACHO_OWED_NOTHING;
}

void
tacho_pipeline_feed (TachoPipeline *self, const TachoRecord *record)
{
  self->now_ns = record->time_ns;
  if (record->type == TACHO_RECORD_KSYMBOL)
    tacho_labels_update_kernel (self->labels, record);
  else if (record->type == TACHO_RECORD_CGROUP)
    tacho_labels_remember_cgroup (self->labels, record->cgroup.id, record->cgroup.path);
  else if (record->type == TACHO_RECORD_UNSAMPLED)
    post_unsampled (self, record->pid, &record->sample);
  else if (record->type == TACHO_RECORD_WAIT_PIECE)
    tacho_waits_post_piece (self->waits, record);
  else if (record->type != TACHO_RECORD_LOST)
    feed_task_record (self, record);
  else
    {
      if (record->lost.reason == TACHO_LOST_PROCESS_RECORDS)
        tacho_tracker_doubt (self->tracker, -1);
      post (self, &(TachoEvent){ .type = TACHO_EVENT_LOST,
                                 .cpu = record->cpu,
                                 .time_ns = record->time_ns,
                                 .lost = { record->lost.reason, record->lost.count } });
    }
  if (++self->n_records % RECORDS_PER_ROUND == 0)
    run_round (self, record->time_ns);
}

/* Only the BPF sampler proves with each sample that a stack is an ordinary user's own. Any other
 * goes through the CPU's queue, until the tracker can tell whose it is. */
static void
store_stack (TachoPipeline *self, TachoSampleRecord *sample)
{
  TachoStackStore *store;

  if (sample->dumpable != TACHO_DUMPABLE_YES || sample->euid != sample->uid)
    return;
  store = tacho_stack_stores_get (self->context.stacks,
                                  (TachoUser){ sample->uid, sample->uid, sample->uid });
  if (store == NULL)
    return;
  sample->stored = tacho_stack_store_add (store, &sample->user);
  tacho_stack_store_unref (store);
}

int
tacho_pipeline_get_fd (const TachoPipeline *self)
{
  return self->context.epoll_fd;
}

gboolean
tacho_pipeline_can_wait (const TachoPipeline *self)
{
  return !self->context.options.always_on && self->now_ns - self->new_program_ns > NEWS_NS &&
         tacho_pool_can_wait (self->pool);
}

void
tacho_pipeline_receive (TachoPipeline *self)
{
  tacho_pool_receive (self->pool);
}

void
tacho_pipeline_preview (TachoRecord *record, gpointer data)
{
  TachoPipeline *self = data;

  if (record->type == TACHO_RECORD_SAMPLE)
    store_stack (self, &record->sample);
  else if (record->type != TACHO_RECORD_WAIT_PIECE)
    tacho_lookahead_add (self->lookahead, record);
  if (record->type == TACHO_RECORD_SAMPLE && self->context.options.always_on)
    tacho_labels_preview_cgroup (self->labels, record->tid, record->sample.cgroup_id);
  if (record->type == TACHO_RECORD_MMAP)
    tacho_pins_preview (self->context.pins, record);
}

void
tacho_pipeline_warm_up (TachoPipeline *self, const gint32 *pids, guint n_pids, gboolean with_maps)
{
  tacho_warm_up (&self->context, self->pool, pids, n_pids, with_maps);
}

void
tacho_pipeline_adopt (TachoPipeline *self, gint32 pid, gint64 time_ns, gboolean with_maps)
{
  self->now_ns = time_ns;
  identify (self, tacho_tracker_adopt (self->tracker, pid, time_ns, with_maps), NULL);
}

gboolean
tacho_pipeline_advance (TachoPipeline *self, gint64 horizon_ns)
{
  gboolean is_owed = run_round (self, horizon_ns);

  if (horizon_ns - self->next_overdue_ns >= OVERDUE_NS)
    {
      self->overdue_ns = self->next_overdue_ns;
      self->next_overdue_ns = horizon_ns;
    }
  self->now_ns = horizon_ns;
  if (horizon_ns - self->withheld_told_ns >= TACHO_NS_PER_SECOND)
    post_withheld (self);
  tacho_pool_expire (self->pool, horizon_ns);
  tacho_waits_expire (self->waits, horizon_ns);
  if (!tacho_outbox_deliver (self->outbox, FALSE))
    tacho_outbox_pass_overdue (self->outbox, self->overdue_ns);
  else if (self->writer != NULL)
    tacho_writer_mark (self->writer, horizon_ns);
  return is_owed;
}

gboolean
tacho_pipeline_follows_generated_code (const TachoPipeline *self)
{
  return self->now_ns - self->context.generated_ns <
         TACHO_NS_PER_SECOND / (self->context.options.always_on ? 4 : 1);
}

void
tacho_pipeline_settle (TachoPipeline *self)
{
  gboolean is_import = self->lookahead == NULL;

  tacho_pool_settle (self->pool, TACHO_OWED_INLINES, !is_import, is_import ? FINISH_NS : SETTLE_NS);
  if (!tacho_outbox_deliver (self->outbox, FALSE))
    tacho_outbox_pass_overdue (self->outbox, G_MAXINT64);
}

static gboolean
complete (TachoPipeline *self, gboolean is_last, GError **error)
{
  post_withheld (self);
  conclude (self, is_last ? TACHO_OWED_NOTHING : TACHO_OWED_INLINES, is_last);
  if (!tacho_outbox_deliver (self->outbox, is_last))
    tacho_outbox_pass_overdue (self->outbox, G_MAXINT64);
  if (self->writer == NULL)
    return TRUE;
  if (self->lookahead != NULL && self->now_ns != 0)
    tacho_writer_mark (self->writer, self->now_ns);
  return tacho_writer_finish (self->writer, error);
}

gboolean
tacho_pipeline_cut (TachoPipeline *self, GError **error)
{
  return complete (self, FALSE, error);
}

gboolean
tacho_pipeline_finish (TachoPipeline *self, GError **error)
{
  return complete (self, TRUE, error);
}

TachoCounters
tacho_pipeline_get_counters (TachoPipeline *self)
{
  self->counters.bytes = self->writer != NULL ? tacho_writer_get_size (self->writer) : 0;
  self->counters.unwritten = count_unwritten (self);
  self->counters.workers = tacho_pool_count_workers (self->pool);
  return self->counters;
}
