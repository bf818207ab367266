/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "collector/sampling/perf-decode.h"
#include "base/clock.h"
#include "base/cursor.h"

#include <sys/sysmacros.h>

#define BRANCH_COUNTERS (1U << 19) /* PERF_SAMPLE_BRANCH_COUNTERS, from Linux 6.8 */
#define BRANCH_ENTRY_WORDS 3
#define CONTEXT_USER_DEFERRED ((guint64) -640)
#define TRAILER_FIELDS                                                                             \
  (PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU | \
   PERF_SAMPLE_IDENTIFIER)

/* What a record states beside what a TachoRecord holds. */
typedef struct
{
  guint64 event_id;
  guint64 cookie;
} Tags;

gboolean
tacho_perf_is_clock (const struct perf_event_attr *attr)
{
  return attr->type == PERF_TYPE_SOFTWARE &&
         (attr->config == PERF_COUNT_SW_CPU_CLOCK || attr->config == PERF_COUNT_SW_TASK_CLOCK);
}

/* The kernel turns the frequency of a clock into a fixed period. Other events' periods vary. */
static guint64
usual_period (const struct perf_event_attr *attr)
{
  if (!attr->freq)
    return attr->sample_period;
  return tacho_perf_is_clock (attr) ? TACHO_NS_PER_SECOND / MAX (attr->sample_freq, 1) : 1;
}

TachoPerfLayout
tacho_perf_layout (const struct perf_event_attr *attr, const char *kind)
{
  return (TachoPerfLayout){
    .sample_type = attr->sample_type,
    .read_format = attr->read_format,
    .branch_sample_type = attr->branch_sample_type,
    .regs_user_mask = attr->sample_regs_user,
    .regs_intr_mask = attr->sample_regs_intr,
    .period = MAX (usual_period (attr), 1),
    .sample_id_all = attr->sample_id_all,
    .kind = kind,
  };
}

static guint
count_bits (guint64 bits)
{
  return (guint) __builtin_popcountll (bits);
}

static const guint64 *
take_words (TachoCursor *in, guint64 count, guint words_each)
{
  return tacho_cursor_take (in, MIN (count, G_MAXUINT32) * words_each * sizeof (guint64));
}

/* The word that is there only if @present. */
static guint64
optional (TachoCursor *in, guint64 present)
{
  return present != 0 ? tacho_cursor_u64 (in) : 0;
}

static void
read_task (TachoCursor *in, TachoRecord *out)
{
  out->pid = (gint32) tacho_cursor_u32 (in);
  out->tid = (gint32) tacho_cursor_u32 (in);
}

static void
skip_counter_values (TachoCursor *in, guint64 format)
{
  guint64 n_counters = format & PERF_FORMAT_GROUP ? tacho_cursor_u64 (in) : 1;

  take_words (
      in, 1,
      count_bits (format & (PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING)));
  take_words (in, n_counters, 1 + count_bits (format & (PERF_FORMAT_ID | PERF_FORMAT_LOST)));
}

static void
skip_branches (TachoCursor *in, guint64 branch_type)
{
  guint64 count = tacho_cursor_u64 (in);

  optional (in, branch_type & PERF_SAMPLE_BRANCH_HW_INDEX);
  take_words (in, count, BRANCH_ENTRY_WORDS + count_bits (branch_type & BRANCH_COUNTERS));
}

static void
set_chain (TachoSampleRecord *sample, guint64 context, const guint64 *chain, guint count)
{
  if (context == (guint64) PERF_CONTEXT_KERNEL && sample->n_kernel_chain == 0)
    {
      sample->kernel_chain = chain;
      sample->n_kernel_chain = count;
    }
  else if (context == (guint64) PERF_CONTEXT_USER && sample->user.n_chain == 0)
    {
      sample->user.chain = chain;
      sample->user.n_chain = count;
    }
}

/* @context applies up to the first marker. Returns the cookie of a deferred user chain, or 0. */
static guint64
read_chain (TachoCursor *in, guint64 context, TachoSampleRecord *sample)
{
  guint64 count = tacho_cursor_u64 (in);
  const guint64 *chain = take_words (in, count, 1);
  guint start = 0;

  if (chain == NULL)
    return 0;
  for (guint i = 0; i < count; i++)
    if (chain[i] >= (guint64) PERF_CONTEXT_MAX)
      {
        set_chain (sample, context, chain + start, i - start);
        context = chain[i];
        start = i + 1;
      }
  set_chain (sample, context, chain + start, (guint) count - start);
  return context == CONTEXT_USER_DEFERRED && start < count ? chain[start] : 0;
}

static void
read_registers (TachoCursor *in, const TachoPerfLayout *layout, TachoUserState *user)
{
  guint64 mask = layout->regs_user_mask;
  const TachoProcessor *processor = tacho_processor_for_regs (mask);
  guint64 abi = tacho_cursor_u64 (in);

  if (abi == PERF_SAMPLE_REGS_ABI_NONE)
    return;
  user->abi = abi == PERF_SAMPLE_REGS_ABI_32 ? processor->abi_32_bit : processor->abi_64_bit;
  user->signature_mask = layout->signature_mask;
  user->regs_mask = mask & ((G_GUINT64_CONSTANT (1) << TACHO_MAX_REGS) - 1);
  for (; mask != 0; mask &= mask - 1)
    {
      guint number = (guint) __builtin_ctzll (mask);
      guint64 value = tacho_cursor_u64 (in);

      if (number < TACHO_MAX_REGS)
        user->regs[number] = value;
    }
}

/* Past the part that was filled lie older records, which must never be passed on. */
static void
read_stack (TachoCursor *in, TachoUserState *user)
{
  guint64 size = tacho_cursor_u64 (in);
  const guint8 *bytes = tacho_cursor_take (in, size);
  guint64 filled = optional (in, size);

  if (filled > size)
    tacho_cursor_fail (in);
  else if (size > 0 && (user->regs_mask >> tacho_processor_for_abi (user->abi)->sp & 1) != 0)
    user->copies[user->n_copies++] =
        (TachoStackCopy){ tacho_user_state_get_sp (user), bytes, (guint32) filled, filled == size };
}

static guint64
context_of (guint16 misc)
{
  switch (misc & PERF_RECORD_MISC_CPUMODE_MASK)
    {
    case PERF_RECORD_MISC_KERNEL:
      return (guint64) PERF_CONTEXT_KERNEL;
    case PERF_RECORD_MISC_USER:
    case PERF_RECORD_MISC_CPUMODE_UNKNOWN:
      return (guint64) PERF_CONTEXT_USER;
    default:
      return (guint64) PERF_CONTEXT_GUEST;
    }
}

/* The order of the fields is that of perf_output_sample in the kernel. */
static void
decode_sample (const TachoPerfLayout *layout, guint16 misc, TachoCursor *in, TachoRecord *out,
               Tags *tags)
{
  TachoSampleRecord *sample = &out->sample;
  guint64 type = layout->sample_type;
  const guint64 *address = NULL;

  out->type = TACHO_RECORD_SAMPLE;
  sample->kind = layout->kind;
  sample->uid = TACHO_NO_UID;

  tags->event_id = optional (in, type & PERF_SAMPLE_IDENTIFIER);
  if (type & PERF_SAMPLE_IP)
    address = take_words (in, 1, 1);
  if (type & PERF_SAMPLE_TID)
    read_task (in, out);
  out->time_ns = (gint64) optional (in, type & PERF_SAMPLE_TIME);
  optional (in, type & PERF_SAMPLE_ADDR);
  if (type & PERF_SAMPLE_ID)
    tags->event_id = tacho_cursor_u64 (in);
  optional (in, type & PERF_SAMPLE_STREAM_ID);
  out->cpu = (guint32) optional (in, type & PERF_SAMPLE_CPU);
  sample->weight = type & PERF_SAMPLE_PERIOD ? tacho_cursor_u64 (in) : layout->period;
  if (type & PERF_SAMPLE_READ)
    skip_counter_values (in, layout->read_format);
  if (type & PERF_SAMPLE_CALLCHAIN)
    tags->cookie = read_chain (in, context_of (misc), sample);
  if (address != NULL)
    set_chain (sample, context_of (misc), address, 1);
  if (type & PERF_SAMPLE_RAW)
    tacho_cursor_take (in, tacho_cursor_u32 (in));
  if (type & PERF_SAMPLE_BRANCH_STACK)
    skip_branches (in, layout->branch_sample_type);
  if (type & PERF_SAMPLE_REGS_USER)
    read_registers (in, layout, &sample->user);
  sample->user.is_past_ip =
      (misc & PERF_RECORD_MISC_EXACT_IP) && context_of (misc) == (guint64) PERF_CONTEXT_USER;
  if (type & PERF_SAMPLE_STACK_USER)
    read_stack (in, &sample->user);
  optional (in, type & PERF_SAMPLE_WEIGHT_TYPE);
  optional (in, type & PERF_SAMPLE_DATA_SRC);
  optional (in, type & PERF_SAMPLE_TRANSACTION);
  if (optional (in, type & PERF_SAMPLE_REGS_INTR) != PERF_SAMPLE_REGS_ABI_NONE)
    take_words (in, count_bits (layout->regs_intr_mask), 1);
  optional (in, type & PERF_SAMPLE_PHYS_ADDR);
  sample->cgroup_id = optional (in, type & PERF_SAMPLE_CGROUP);
}

/* Reads the fields at the end of a record that is not a sample, and cuts them off @body. */
static void
decode_trailer (guint64 type, TachoCursor *body, TachoRecord *out, guint64 *id)
{
  gsize size = count_bits (type & TRAILER_FIELDS) * sizeof (guint64);
  TachoCursor in;

  if (size > tacho_cursor_left (body))
    {
      tacho_cursor_fail (body);
      return;
    }
  body->end -= size;
  in = tacho_cursor (body->end, size);
  if (type & PERF_SAMPLE_TID)
    read_task (&in, out);
  out->time_ns = (gint64) optional (&in, type & PERF_SAMPLE_TIME);
  *id = optional (&in, type & PERF_SAMPLE_ID);
  optional (&in, type & PERF_SAMPLE_STREAM_ID);
  out->cpu = (guint32) optional (&in, type & PERF_SAMPLE_CPU);
  if (type & PERF_SAMPLE_IDENTIFIER)
    *id = tacho_cursor_u64 (&in);
}

static void
read_file_identity (TachoCursor *in, guint16 misc, TachoMmapRecord *mmap)
{
  if (misc & PERF_RECORD_MISC_MMAP_BUILD_ID)
    {
      guint8 size = (guint8) tacho_cursor_u32 (in);

      mmap->build_id_size = MIN (size, TACHO_MAX_BUILD_ID_SIZE);
      tacho_cursor_read (in, mmap->build_id, TACHO_MAX_BUILD_ID_SIZE);
    }
  else
    {
      guint32 major = tacho_cursor_u32 (in);
      guint32 minor = tacho_cursor_u32 (in);

      mmap->device = makedev (major, minor);
      mmap->inode = tacho_cursor_u64 (in);
      mmap->inode_generation = tacho_cursor_u64 (in);
    }
}

static void
decode_mmap (const TachoRingRecord *raw, TachoCursor *in, TachoRecord *out)
{
  out->type = TACHO_RECORD_MMAP;
  read_task (in, out);
  out->mmap.runtime_addr = tacho_cursor_u64 (in);
  out->mmap.size = tacho_cursor_u64 (in);
  out->mmap.file_offset = tacho_cursor_u64 (in);
  if (raw->type == PERF_RECORD_MMAP2)
    {
      read_file_identity (in, raw->misc, &out->mmap);
      take_words (in, 1, 1); /* protection and flags */
    }
  out->mmap.path = tacho_cursor_string (in);
}

static void
decode_fork_or_exit (TachoRecordType type, TachoCursor *in, TachoRecord *out)
{
  gint64 time_ns;

  out->type = type;
  out->pid = (gint32) tacho_cursor_u32 (in);
  out->fork.parent_pid = (gint32) tacho_cursor_u32 (in);
  out->tid = (gint32) tacho_cursor_u32 (in);
  out->fork.parent_tid = (gint32) tacho_cursor_u32 (in);
  time_ns = (gint64) tacho_cursor_u64 (in);
  if (out->time_ns == 0)
    out->time_ns = time_ns;
}

static void
decode_ksymbol (TachoCursor *in, TachoRecord *out)
{
  out->type = TACHO_RECORD_KSYMBOL;
  out->ksymbol.runtime_addr = tacho_cursor_u64 (in);
  out->ksymbol.size = tacho_cursor_u32 (in);
  tacho_cursor_u16 (in); /* what kind of code */
  out->ksymbol.removed = (tacho_cursor_u16 (in) & PERF_RECORD_KSYMBOL_FLAGS_UNREGISTER) != 0;
  out->ksymbol.name = tacho_cursor_string (in);
}

static void
set_loss (TachoRecord *out, TachoLoss reason, guint64 count)
{
  out->type = TACHO_RECORD_LOST;
  out->lost.reason = reason;
  out->lost.count = count;
}

/* Returns FALSE for a record of no use. */
static gboolean
decode_other (const TachoRingRecord *raw, TachoCursor *in, TachoRecord *out)
{
  switch (raw->type)
    {
    case PERF_RECORD_MMAP:
    case PERF_RECORD_MMAP2:
      decode_mmap (raw, in, out);
      return (raw->misc & PERF_RECORD_MISC_MMAP_DATA) == 0;
    case PERF_RECORD_COMM:
      out->type = TACHO_RECORD_COMM;
      read_task (in, out);
      out->comm.name = tacho_cursor_string (in);
      out->comm.exec = (raw->misc & PERF_RECORD_MISC_COMM_EXEC) != 0;
      return TRUE;
    case PERF_RECORD_FORK:
      decode_fork_or_exit (TACHO_RECORD_FORK, in, out);
      return TRUE;
    case PERF_RECORD_EXIT:
      decode_fork_or_exit (TACHO_RECORD_EXIT, in, out);
      return TRUE;
    case PERF_RECORD_LOST:
      tacho_cursor_u64 (in); /* the event's id */
      G_GNUC_FALLTHROUGH;
    case PERF_RECORD_LOST_SAMPLES:
      set_loss (out, TACHO_LOST_SAMPLES, tacho_cursor_u64 (in));
      return TRUE;
    case PERF_RECORD_THROTTLE:
      set_loss (out, TACHO_LOST_THROTTLED, 1);
      return TRUE;
    case PERF_RECORD_CGROUP:
      out->type = TACHO_RECORD_CGROUP;
      out->cgroup.id = tacho_cursor_u64 (in);
      out->cgroup.path = tacho_cursor_string (in);
      return TRUE;
    case PERF_RECORD_KSYMBOL:
      decode_ksymbol (in, out);
      return TRUE;
    default:
      return FALSE;
    }
}

static TachoDecodeStatus
decode (const TachoPerfLayout *layout, const TachoRingRecord *raw, TachoRecord *out, Tags *tags)
{
  TachoCursor in = tacho_cursor (raw->data, raw->size);

  memset (out, 0, sizeof *out);
  if (raw->type != PERF_RECORD_SAMPLE && layout->sample_id_all)
    decode_trailer (layout->sample_type, &in, out, &tags->event_id);
  if (raw->type == PERF_RECORD_SAMPLE)
    decode_sample (layout, raw->misc, &in, out, tags);
  else if (raw->type == TACHO_PERF_CALLCHAIN_DEFERRED)
    {
      out->type = TACHO_RECORD_SAMPLE;
      tags->cookie = tacho_cursor_u64 (&in);
      read_chain (&in, (guint64) PERF_CONTEXT_USER, &out->sample);
    }
  else if (!decode_other (raw, &in, out))
    return TACHO_DECODE_SKIP;
  return in.failed ? TACHO_DECODE_CORRUPT : TACHO_DECODE_OK;
}

TachoDecodeStatus
tacho_perf_decode (const TachoPerfLayout *layout, const TachoRingRecord *raw, TachoRecord *out,
                   guint64 *event_id)
{
  Tags tags = { 0 };
  TachoDecodeStatus status = decode (layout, raw, out, &tags);

  if (event_id != NULL)
    *event_id = tags.event_id;
  return raw->type == TACHO_PERF_CALLCHAIN_DEFERRED ? TACHO_DECODE_SKIP : status;
}

TachoDecodeStatus
tacho_perf_decode_deferring (const TachoPerfLayout *layout, const TachoRingRecord *raw,
                             TachoRecord *out, guint64 *cookie)
{
  Tags tags = { 0 };
  TachoDecodeStatus status = decode (layout, raw, out, &tags);

  *cookie = tags.cookie;
  return status;
}
