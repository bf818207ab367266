/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "collector/sampling/record-queue.h"

#include <string.h>

/* Lays out what a record points to. Without @start, it only adds up the size. */
typedef struct
{
  guint8 *start;
  gsize size;
} Packer;

static const void *
pack (Packer *packer, const void *data, gsize size)
{
  gsize offset = packer->size;

  packer->size += (size + 7) & ~(gsize) 7;
  if (packer->start == NULL || size == 0)
    return data;
  return memcpy (packer->start + offset, data, size);
}

static const char *
pack_string (Packer *packer, const char *text)
{
  return pack (packer, text, strlen (text) + 1);
}

static void
pack_sample (Packer *packer, TachoSampleRecord *sample)
{
  TachoUserState *user = &sample->user;

  if (sample->exec_path != NULL)
    sample->exec_path = pack_string (packer, sample->exec_path);
  sample->arguments.bytes = pack (packer, sample->arguments.bytes, sample->arguments.size);
  if (sample->wait != NULL)
    sample->wait = pack (packer, sample->wait, sizeof *sample->wait);
  sample->kernel_chain =
      pack (packer, sample->kernel_chain, sample->n_kernel_chain * sizeof (guint64));
  if (sample->stored != NULL)
    return;
  user->chain = pack (packer, user->chain, user->n_chain * sizeof (guint64));
  user->language_stack = pack (packer, user->language_stack, user->language_stack_size);
  for (guint i = 0; i < user->n_copies; i++)
    user->copies[i].bytes = pack (packer, user->copies[i].bytes, user->copies[i].size);
}

static void
pack_record (Packer *packer, TachoRecord *record)
{
  if (record->type == TACHO_RECORD_SAMPLE)
    pack_sample (packer, &record->sample);
  else if (record->type == TACHO_RECORD_MMAP)
    record->mmap.path = pack_string (packer, record->mmap.path);
  else if (record->type == TACHO_RECORD_COMM)
    record->comm.name = pack_string (packer, record->comm.name);
  else if (record->type == TACHO_RECORD_KSYMBOL)
    record->ksymbol.name = pack_string (packer, record->ksymbol.name);
  else if (record->type == TACHO_RECORD_CGROUP)
    record->cgroup.path = pack_string (packer, record->cgroup.path);
}

gboolean
tacho_record_queue_push (TachoRing *queue, const TachoRecord *record, guint64 event_id)
{
  TachoQueued queued = { event_id, *record };
  Packer packer = { NULL, sizeof queued };

  pack_record (&packer, &queued.record);
  packer = (Packer){ tacho_ring_reserve (queue, packer.size), sizeof queued };
  if (packer.start == NULL)
    return FALSE;
  pack_record (&packer, &queued.record);
  memcpy (packer.start, &queued, sizeof queued);
  tacho_ring_commit (queue, 0, packer.size);
  return TRUE;
}

TachoQueued *
tacho_record_queue_next (TachoRing *queue)
{
  TachoRingRecord raw;

  return tacho_ring_next (queue, &raw) == TACHO_RING_RECORD ? (TachoQueued *) raw.data : NULL;
}

void
tacho_queued_clear (TachoQueued *queued)
{
  if (queued->record.type == TACHO_RECORD_SAMPLE)
    g_clear_pointer (&queued->record.sample.stored, tacho_stored_stack_unref);
}

void
tacho_record_queue_discard (TachoRing *queue)
{
  tacho_ring_begin (queue);
  for (TachoQueued *queued; (queued = tacho_record_queue_next (queue)) != NULL;)
    tacho_queued_clear (queued);
}
