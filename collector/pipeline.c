/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "collector/pipeline.h"

#include "base/clock.h"
#include "base/io.h"
#include "collector/delivery.h"
#include "collector/intake.h"
#include "collector/warm-up.h"

#include <sys/epoll.h>

/* For the stacks that wait for workers. They take memory only while they do. */
/* Half of it holds a quarter of a second of rustc's stacks, until a worker has found their gap. */
#define STACKS_BUDGET (256 * 1024 * 1024)
#define STACKS_BUDGET_PER_CPU (2 * 1024 * 1024)
#define DICT_LIMIT (16 * 1024 * 1024)
#define ALWAYS_ON_DICT_LIMIT (12 * 1024 * 1024)
#define RECORDS_PER_ROUND 256
#define OVERDUE_NS (500 * TACHO_NS_PER_MS)
#define SETTLE_NS (2 * TACHO_NS_PER_SECOND)

/* Every worker has a watchdog, so this only bounds one that is slow without being stuck. */
#define FINISH_NS (600 * TACHO_NS_PER_SECOND)

/* For so long after the sample of a new program, a reply may tell of its interpreter. */
#define NEWS_NS (100 * TACHO_NS_PER_MS)

struct TachoPipeline
{
  TachoContext context;
  TachoLookahead *lookahead; /* NULL for the past */
  TachoTracker *tracker;
  TachoPool *pool;
  TachoLabels *labels;
  TachoOutbox *outbox;
  TachoWaits *waits;
  TachoIntake intake;
  TachoDelivery delivery;

  guint64 n_records;
  gint64 overdue_ns; /* samples from before this were fed at least OVERDUE_NS ago */
  gint64 next_overdue_ns;
};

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

  if (self->delivery.writer != NULL)
    tacho_writer_add_note (self->delivery.writer, key, text);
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

static void
on_mapping_found (gpointer data, TachoThread *thread, const TachoMmapRecord *mmap)
{
  tacho_intake_post_mmap (&((TachoPipeline *) data)->intake, thread, mmap, 0);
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
    .allowances.is_for_history = options->always_on,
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
  if (options->sees_all)
    tacho_tracker_see_all (self->tracker);
  self->pool = tacho_pool_new (context);
  self->labels = tacho_labels_new (context);
  self->outbox = tacho_outbox_new (tacho_delivery_take, &self->delivery);
  self->waits = tacho_waits_new (context, self->outbox);
  self->intake = (TachoIntake){ .context = context,
                                .tracker = self->tracker,
                                .pool = self->pool,
                                .labels = self->labels,
                                .commands = tacho_commands_new (context),
                                .outbox = self->outbox,
                                .waits = self->waits };
  self->delivery = (TachoDelivery){ .context = context,
                                    .labels = self->labels,
                                    .waits = self->waits,
                                    .n_unwritten = options->n_unwritten };
  return self;
}

void
tacho_pipeline_free (TachoPipeline *self)
{
  g_clear_pointer (&self->delivery.writer, tacho_writer_free);
  g_clear_pointer (&self->tracker, tacho_tracker_free);
  tacho_pool_free (self->pool);
  tacho_waits_free (self->waits);
  tacho_outbox_free (self->outbox);
  tacho_labels_free (self->labels);
  tacho_commands_free (self->intake.commands);
  g_clear_pointer (&self->intake.argument_finder, tacho_argument_finder_free);
  g_clear_pointer (&self->lookahead, tacho_lookahead_free);
  tacho_pins_free (self->context.pins);
  tacho_blocking_io_free (self->context.io);
  tacho_stack_stores_free (self->context.stacks);
  tacho_close (&self->context.epoll_fd);
  tacho_dict_unref (self->context.dict);
  g_free (self);
}

gboolean
tacho_pipeline_begin (TachoPipeline *self, int fd, GError **error)
{
  tacho_delivery_charge_quota (&self->delivery, TRUE);
  self->delivery.n_unwritten = tacho_delivery_count_unwritten (&self->delivery);
  self->delivery.n_given = self->delivery.charged_bytes = 0;
  g_clear_pointer (&self->delivery.writer, tacho_writer_free);
  self->delivery.writer = tacho_writer_new (fd, self->context.dict, error);
  if (self->delivery.writer == NULL)
    return FALSE;
  if (self->delivery.n_unwritten > 0)
    tacho_intake_post (
        &self->intake,
        &(TachoEvent){ .type = TACHO_EVENT_LOST,
                       .time_ns =
                           self->intake.now_ns != 0 ? self->intake.now_ns : tacho_monotonic_ns (),
                       .lost = { TACHO_LOST_UNWRITTEN, self->delivery.n_unwritten } });
  self->delivery.n_unwritten = 0;
  return TRUE;
}

TachoWriter *
tacho_pipeline_get_writer (TachoPipeline *self)
{
  return self->delivery.writer;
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
  if (self->delivery.writer != NULL)
    tacho_writer_set_dict (self->delivery.writer, context->dict);
  tacho_delivery_charge_quota (&self->delivery, TRUE);
}

static gboolean
run_round (TachoPipeline *self, gint64 now_ns)
{
  TachoOwed owed;

  tacho_delivery_charge_quota (&self->delivery, FALSE);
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
  tacho_intake_feed (&self->intake, record);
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
  return !self->context.options.always_on &&
         self->intake.now_ns - self->intake.new_program_ns > NEWS_NS &&
         tacho_pool_can_wait (self->pool);
}

void
tacho_pipeline_receive (TachoPipeline *self)
{
  tacho_pool_receive (self->pool);
}

void
tacho_pipeline_seek_arguments (TachoPipeline *self)
{
  self->intake.argument_finder =
      tacho_argument_finder_new (self->lookahead, !self->context.options.always_on);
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
  if (self->intake.argument_finder != NULL)
    tacho_argument_finder_preview (self->intake.argument_finder, record);
}

void
tacho_pipeline_warm_up (TachoPipeline *self, const gint32 *pids, guint n_pids, gboolean with_maps)
{
  tacho_warm_up (&self->context, self->pool, pids, n_pids, with_maps);
}

void
tacho_pipeline_adopt (TachoPipeline *self, gint32 pid, gint64 time_ns, gboolean with_maps)
{
  tacho_intake_adopt (&self->intake, pid, time_ns, with_maps);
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
  self->intake.now_ns = horizon_ns;
  if (horizon_ns - self->intake.withheld_told_ns >= TACHO_NS_PER_SECOND)
    tacho_intake_post_withheld (&self->intake);
  tacho_pool_expire (self->pool, horizon_ns);
  tacho_waits_expire (self->waits, horizon_ns);
  if (!tacho_outbox_deliver (self->outbox, FALSE))
    tacho_outbox_pass_overdue (self->outbox, self->overdue_ns);
  else if (self->delivery.writer != NULL)
    tacho_writer_mark (self->delivery.writer, horizon_ns);
  return is_owed;
}

gboolean
tacho_pipeline_follows_generated_code (const TachoPipeline *self)
{
  return self->intake.now_ns - self->context.generated_ns <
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
  tacho_intake_post_withheld (&self->intake);
  conclude (self, is_last ? TACHO_OWED_NOTHING : TACHO_OWED_INLINES, is_last);
  if (!tacho_outbox_deliver (self->outbox, is_last))
    tacho_outbox_pass_overdue (self->outbox, G_MAXINT64);
  if (self->delivery.writer == NULL)
    return TRUE;
  if (self->lookahead != NULL && self->intake.now_ns != 0)
    tacho_writer_mark (self->delivery.writer, self->intake.now_ns);
  return tacho_writer_finish (self->delivery.writer, error);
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
  self->delivery.counters.bytes =
      self->delivery.writer != NULL ? tacho_writer_get_size (self->delivery.writer) : 0;
  self->delivery.counters.unwritten = tacho_delivery_count_unwritten (&self->delivery);
  self->delivery.counters.workers = tacho_pool_count_workers (self->pool);
  return self->delivery.counters;
}
