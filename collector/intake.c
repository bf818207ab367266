/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "collector/intake.h"

#include "base/clock.h"

#define UNSAMPLED "[not sampled]"

/* An exec does not take longer than this between dropping one program and starting the next. */
#define EXEC_NS (100 * TACHO_NS_PER_MS)

void
tacho_intake_post (TachoIntake *self, const TachoEvent *event)
{
  tacho_outbox_add (self->outbox,
                    &(TachoOutgoing){ *event, .uid = TACHO_NO_UID, .is_ready = TRUE });
}

/* Returns whether this thread belongs in the capture. @sample may be NULL. */
static gboolean
identify (TachoIntake *self, TachoThread *thread, const TachoSampleRecord *sample)
{
  const TachoPipelineOptions *options = &self->context->options;
  TachoProcess *process = thread->process;

  if (self->context->lookahead != NULL && process->pid > 0)
    tacho_process_identify (process, (TachoSighting){ process->pid, thread->tid, self->now_ns, 0 },
                            sample != NULL ? sample->uid : TACHO_NO_UID, self->context->lookahead);
  if (sample != NULL)
    tacho_process_take_dumpable (process, sample->dumpable);

  /* The daemon shows a sample to its owner, so there a likely owner is not enough. */
  if (sample != NULL && (options->always_on || options->one_owner) && process->pid > 0)
    tacho_process_prove_owner (process, sample,
                               (TachoSighting){ process->pid, thread->tid, self->now_ns, 0 },
                               self->context->lookahead);
  return !options->one_owner || process->status.owner == options->owner;
}

static void
post_process_event (TachoIntake *self, TachoThread *thread, TachoEvent *event)
{
  if (self->context->options.samples_only || !identify (self, thread, NULL))
    return;
  event->time_ns = self->now_ns;
  event->task = tacho_labels_add_task (self->labels, thread, 0);
  tacho_outbox_add (self->outbox, &(TachoOutgoing){ *event, .uid = thread->process->status.uid,
                                                    .is_ready = TRUE });
}

void
tacho_intake_post_mmap (TachoIntake *self, TachoThread *thread, const TachoMmapRecord *mmap,
                        guint32 cpu)
{
  TachoDict *dict = self->context->dict;
  TachoEvent event = { .type = TACHO_EVENT_MMAP,
                       .cpu = cpu,
                       .mmap = { mmap->runtime_addr, mmap->size, mmap->file_offset, 0 } };

  if (self->context->options.samples_only)
    return;
  event.mmap.file =
      tacho_dict_add_file (dict, &(TachoFile){ .path = tacho_dict_add_string (dict, mmap->path) });
  post_process_event (self, thread, &event);
}

/* Returns what the worker gets: @record, or its copy in @shallow without the stack. Cutting the
 * frames after the worker would still let them fill the dictionary, and each new dictionary makes
 * the writer store everybody's stacks again. */
static const TachoRecord *
apply_quota (TachoIntake *self, const TachoRecord *record, TachoRecord *shallow,
             TachoOutgoing *outgoing)
{
  if (!outgoing->is_ready)
    outgoing->depth = tacho_quota_get_depth (self->context->options.quota, outgoing->uid);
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
has_user_stack (const TachoIntake *self, const TachoThread *thread, const TachoSampleRecord *sample)
{
  const TachoProcess *process = thread->process;

  if (tacho_user_state_is_kernel_worker (&sample->user))
    return FALSE;
  if (sample->n_kernel_chain == 0)
    return TRUE;
  if (thread->has_exited ||
      (process->has_exec && process->loaders_to_come > 0 && self->context->lookahead != NULL &&
       self->now_ns - process->start_ns < EXEC_NS))
    return FALSE;
  return sample->user.abi != TACHO_ABI_NONE || sample->user.n_chain > 0 || process->maps->len > 0;
}

/* Whether a sample of the idle task found it at work. The BPF sampler, which knows the uid, sends
 * no others. */
static gboolean
serves_interrupt (TachoIntake *self, const TachoSampleRecord *sample, TachoId kernel_frames)
{
  static const char *const functions[] = { "handle_softirqs", "__do_softirq", "handle_irq_event",
                                           NULL };

  return sample->uid != TACHO_NO_UID ||
         tacho_labels_has_function (self->labels, kernel_frames, functions);
}

/* It is a sample like any other, so that every reader's total is the true one. @pid is 0 unless
 * the time can be only one process's. */
static void
post_unsampled (TachoIntake *self, gint32 pid, const TachoSampleRecord *sample)
{
  TachoDict *dict = self->context->dict;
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
  tacho_intake_post (self,
                     &(TachoEvent){ .type = TACHO_EVENT_SAMPLE,
                                    .time_ns = self->now_ns,
                                    .task = tacho_dict_add_task (dict, &task),
                                    .sample = { tacho_labels_add_stand_in (self->labels, UNSAMPLED),
                                                tacho_labels_add_kind (self->labels, sample->kind),
                                                sample->weight, 1, .end = TACHO_END_UNSTATED } });
}

/* Only as a sum, since the times of single samples would tell what a setuid program is doing. */
void
tacho_intake_post_withheld (TachoIntake *self)
{
  if (self->withheld.weight > 0)
    {
      post_unsampled (self, 0, &self->withheld);
      self->context->note (
          self->context->data, "not-sampled",
          "The row " UNSAMPLED
          " is the time of programs that the service could not prove to be yours to inspect, such "
          "as setuid ones and those that are not dumpable; run with sudo, or try --sampler perf.");
    }
  self->withheld.weight = 0;
  self->withheld_told_ns = self->now_ns;
}

/* A wait may stand for any length of time, so it is kept without its user stack. */
static void
give_up (TachoIntake *self, guint64 cookie)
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

static TachoId
add_sampled_task (TachoIntake *self, TachoThread *thread, const TachoRecord *record)
{
  const TachoSampleRecord *sample = &record->sample;
  TachoId task = tacho_labels_add_task (self->labels, thread, sample->cgroup_id);

  return tacho_commands_add (
      self->commands, task, thread->process, sample,
      self->argument_finder != NULL
          ? tacho_argument_finder_find (self->argument_finder, thread->process, record)
          : sample->arguments);
}

static void
feed_sample (TachoIntake *self, TachoThread *thread, const TachoRecord *record)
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
  if (!self->context->options.one_owner || sample->wait != NULL)
    outgoing.kernel_frames = tacho_labels_add_kernel_frames (self->labels, sample);
  if (record->pid == 0 && self->context->lookahead != NULL &&
      !serves_interrupt (self, sample, outgoing.kernel_frames))
    return;
  outgoing.event.task = add_sampled_task (self, thread, record);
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
        self->context->lookahead != NULL ? TACHO_END_NO_REGISTERS : TACHO_END_UNSTATED;
  else
    {
      outgoing.event.sample.end = TACHO_END_BACKLOG;
      outgoing.is_ready = FALSE;
    }
  if (sample->wait != NULL)
    tacho_waits_begin (self->waits, sample->wait, &outgoing);
  if (self->context->options.quota != NULL)
    record = apply_quota (self, record, &shallow, &outgoing);
  cookie = tacho_outbox_add (self->outbox, &outgoing);
  if (!outgoing.is_ready && !tacho_pool_unwind (self->pool, cookie, thread->process, record))
    give_up (self, cookie);
  if (sample->wait != NULL)
    tacho_waits_post_rest (self->waits, sample->wait, &outgoing);
}

static void
feed_task_record (TachoIntake *self, const TachoRecord *record)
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
      tacho_intake_post_mmap (self, thread, &record->mmap, record->cpu);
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

void
tacho_intake_feed (TachoIntake *self, const TachoRecord *record)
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
      if (record->lost.count > 0)
        tacho_intake_post (self,
                           &(TachoEvent){ .type = TACHO_EVENT_LOST,
                                          .cpu = record->cpu,
                                          .time_ns = record->time_ns,
                                          .lost = { record->lost.reason, record->lost.count } });
    }
}

void
tacho_intake_adopt (TachoIntake *self, gint32 pid, gint64 time_ns, gboolean with_maps)
{
  self->now_ns = time_ns;
  identify (self, tacho_tracker_adopt (self->tracker, pid, time_ns, with_maps), NULL);
}
