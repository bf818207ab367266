/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "collector/delivery.h"

void
tacho_delivery_take (const TachoOutgoing *outgoing, gpointer data)
{
  TachoDelivery *self = data;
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
           tacho_dict_stack (self->context->dict, event.sample.stack)->caller == 0) &&
          tacho_labels_has_function (self->labels, outgoing->kernel_frames, between_programs))
        {
          event.sample.stack = 0;
          event.sample.end = TACHO_END_KERNEL_THREAD;
        }
      event.sample.stack =
          tacho_labels_join (self->labels, event.sample.stack, outgoing->kernel_frames);
      if (event.sample.stack == 0 && event.sample.end == TACHO_END_KERNEL_THREAD &&
          self->context->options.one_owner)
        event.sample.stack = tacho_labels_add_stand_in (self->labels, "[kernel]");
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
  if (tacho_event_is_sampled (&event) && self->context->options.quota != NULL)
    tacho_quota_count (self->context->options.quota, outgoing->uid, outgoing->depth,
                       self->context->dict, event.sample.stack);
  tacho_writer_add (self->writer, &event);
}

void
tacho_delivery_charge_quota (TachoDelivery *self, gboolean starts_anew)
{
  TachoQuota *quota = self->context->options.quota;
  guint64 size = self->writer != NULL ? tacho_writer_get_size (self->writer) : 0;

  if (quota != NULL && size > self->charged_bytes)
    tacho_quota_charge (quota, size - self->charged_bytes);
  if (quota != NULL && starts_anew)
    tacho_quota_forget_stacks (quota);
  self->charged_bytes = size;
}

guint64
tacho_delivery_count_unwritten (const TachoDelivery *self)
{
  return self->n_unwritten + self->n_given -
         (self->writer != NULL ? tacho_writer_get_samples (self->writer) : 0);
}
