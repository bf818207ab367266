/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "collector/loader/sampler-loader.h"
#include "base/cursor.h"
#include "base/error.h"
#include "base/io.h"
#include "collector/bpf/sampler-object.h"
#include "collector/bpf/shared.h"
#include "collector/loader/interpreter-loader.h"
#include "collector/loader/kernel-layout.h"
#include "collector/loader/object.h"
#include "collector/system/cpus.h"
#include "collector/system/signatures.h"
#include "collector/system/this-kernel.h"

#include <bpf/bpf.h>
#include <errno.h>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/utsname.h>
#include <unistd.h>

#define GAPS_SIZE (TACHO_BPF_N_GAPS * sizeof (TachoBpfGap))

G_STATIC_ASSERT (TACHO_BPF_MAX_REGS == TACHO_MAX_REGS);
G_STATIC_ASSERT (TACHO_BPF_N_COPIES == TACHO_MAX_STACK_COPIES);
G_STATIC_ASSERT (TACHO_BPF_MAX_ARGUMENTS == TACHO_MAX_ARGUMENTS_SIZE);
G_STATIC_ASSERT (TACHO_BPF_TITLE_ROOM == TACHO_TITLE_ROOM);
G_STATIC_ASSERT (sizeof (TachoBpfSample) + TACHO_BPF_MAX_ARGUMENTS +
                     TACHO_BPF_MAX_KERNEL_FRAMES * sizeof (guint64) + 4096 + 64 <=
                 TACHO_BPF_SAMPLE_OVERHEAD);

/* Putting a ring into the map of rings waits for every running BPF program, some milliseconds.
 * With a thread for each ring, all CPUs share one wait. */
typedef struct
{
  pthread_t thread;
  int rings_fd;
  int ring_fd;
  guint32 cpu;
  int errnum;
} Insertion;

struct TachoBpfSampler
{
  TachoBpfOptions options;
  TachoBpfSettings settings;
  struct bpf_object *object;
  int program_fd;
  gboolean tells_dumpable;
  guint n_cpus; /* one more than the highest possible */
  guint64 *drops;
  TachoBpfGap *gaps;
  TachoBpfInterpreters *interpreters;
  GQueue insertions;
};

static gboolean
check_kernel (GError **error)
{
  struct utsname system;

  uname (&system);
  return !tacho_kernel_can_deadlock_in_bpf (system.release, system.version) ||
         tacho_fail (error, TACHO_ERROR_UNSUPPORTED,
                     "Linux %s can deadlock when BPF reads a stack; upgrade to 6.1.36, 6.3.10 or "
                     "a later series",
                     system.release);
}

static int
create_ring (gsize size, GError **error)
{
  int fd = bpf_map_create (BPF_MAP_TYPE_RINGBUF, "tacho_ring", 0, 0, (guint32) size, NULL);

  if (fd >= 0)
    return fd;
  tacho_fail_errno (error, -fd, "cannot create a BPF ring of %zu KiB", size / 1024);
  return -1;
}

static gboolean
load (TachoBpfSampler *self, GError **error)
{
  struct bpf_map *rings = bpf_object__find_map_by_name (self->object, "rings");
  TachoBpfSettings settings = {
    .signature_mask = tacho_get_signature_mask (),
    .page_size = (guint32) getpagesize (),
    .stack_limit = (guint32) self->options.stack_limit,
    .wakeup_size = (guint32) self->options.wakeup_size,
    .wakes_for_news = self->options.wakes_for_news,
    .has_kernel = self->options.has_kernel,
    .period_ns = self->options.wait_period_ns,
    .has_filter = self->options.filter != NULL,
  };
  int model_fd;

  if (!check_kernel (error) ||
      !tacho_kernel_layout_get (&settings.tasks, &settings.offsets, error) ||
      (model_fd = create_ring (settings.page_size, error)) < 0)
    return FALSE;
  if (self->options.filter != NULL)
    bpf_map__reuse_fd (bpf_object__find_map_by_name (self->object, "members"),
                       tacho_bpf_filter_get_members_fd (self->options.filter));
  self->settings = settings;
  self->tells_dumpable = settings.offsets.mm_flags + settings.offsets.task_exec_state != 0;
  bpf_map__set_autocreate (bpf_object__find_map_by_name (self->object, "waits"),
                           settings.period_ns != 0);
  bpf_map__set_autocreate (bpf_object__find_map_by_name (self->object, "control"),
                           settings.period_ns != 0);
  bpf_map__set_inner_map_fd (rings, model_fd);
  bpf_map__set_max_entries (rings, self->n_cpus);
  bpf_map__set_max_entries (bpf_object__find_map_by_name (self->object, "drops"), self->n_cpus);
  self->interpreters = tacho_bpf_interpreters_new (self->object, self->n_cpus);
  bpf_map__set_initial_value (bpf_object__find_map_by_name (self->object, ".rodata"), &settings,
                              sizeof settings);
  self->program_fd = tacho_bpf_object_load (self->object, error);
  tacho_close (&model_fd);
  if (self->program_fd < 0 ||
      !tacho_bpf_object_set_stage (
          self->object, TACHO_BPF_STAGE_WRITE,
          bpf_program__fd (bpf_object__find_program_by_name (self->object, "tacho_write")), error))
    return FALSE;
  if (self->options.command != NULL)
    tacho_bpf_interpreters_expect (self->interpreters, g_steal_pointer (&self->options.command));
  self->drops =
      tacho_bpf_object_view (self->object, "drops", self->n_cpus * sizeof (guint64), error);
  if (self->drops != NULL)
    self->gaps = tacho_bpf_object_view (self->object, "gaps", GAPS_SIZE, error);
  return self->gaps != NULL;
}

TachoBpfSampler *
tacho_bpf_sampler_new (const TachoBpfOptions *options, GError **error)
{
  g_autoptr (GArray) possible = tacho_cpus_get ("possible");
  TachoBpfSampler *self = g_new0 (TachoBpfSampler, 1);

  self->options = *options;
  self->n_cpus = g_array_index (possible, guint, possible->len - 1) + 1;
  self->object = tacho_bpf_object_open (sampler_object, sizeof sampler_object, error);
  if (self->object == NULL || !load (self, error))
    g_clear_pointer (&self, tacho_bpf_sampler_free);
  return self;
}

void
tacho_bpf_sampler_free (TachoBpfSampler *self)
{
  if (self == NULL)
    return;
  tacho_bpf_sampler_wait_for_rings (self, NULL);
  if (self->drops != NULL)
    munmap (self->drops, self->n_cpus * sizeof (guint64));
  if (self->gaps != NULL)
    munmap (self->gaps, GAPS_SIZE);
  g_clear_pointer (&self->interpreters, tacho_bpf_interpreters_free);
  bpf_object__close (self->object);
  g_free (self);
}

int
tacho_bpf_sampler_get_program_fd (const TachoBpfSampler *self)
{
  return self->program_fd;
}

TachoBpfSamplerParts
tacho_bpf_sampler_get_parts (const TachoBpfSampler *self)
{
  return (TachoBpfSamplerParts){ self->object, &self->settings, self->interpreters };
}

static void *
insert (void *data)
{
  Insertion *insertion = data;

  insertion->errnum =
      -bpf_map_update_elem (insertion->rings_fd, &insertion->cpu, &insertion->ring_fd, BPF_ANY);
  tacho_close (&insertion->ring_fd);
  return NULL;
}

int
tacho_bpf_sampler_add_ring (TachoBpfSampler *self, guint cpu, GError **error)
{
  tacho_autofd int fd = create_ring (self->options.ring_size, error);
  g_autofree Insertion *insertion = g_new0 (Insertion, 1);
  int errnum;

  if (fd < 0)
    return -1;
  insertion->rings_fd = bpf_object__find_map_fd_by_name (self->object, "rings");
  insertion->ring_fd = tacho_dup (fd);
  insertion->cpu = cpu;
  errnum = pthread_create (&insertion->thread, NULL, insert, insertion);
  if (errnum != 0)
    {
      tacho_close (&insertion->ring_fd);
      tacho_fail_errno (error, errnum, "cannot start a thread for CPU %u", cpu);
      return -1;
    }
  g_queue_push_tail (&self->insertions, g_steal_pointer (&insertion));
  return g_steal_fd (&fd);
}

gboolean
tacho_bpf_sampler_wait_for_rings (TachoBpfSampler *self, GError **error)
{
  Insertion *insertion;
  int errnum = 0;

  while ((insertion = g_queue_pop_head (&self->insertions)) != NULL)
    {
      pthread_join (insertion->thread, NULL);
      errnum = MAX (errnum, insertion->errnum);
      g_free (insertion);
    }
  return errnum == 0 || tacho_fail_errno (error, errnum, "cannot give the BPF program its rings");
}

guint64
tacho_bpf_sampler_get_drops (const TachoBpfSampler *self, guint cpu)
{
  return __atomic_load_n (&self->drops[cpu], __ATOMIC_RELAXED);
}

void
tacho_bpf_sampler_set_gap (TachoBpfSampler *self, gint32 tid, const TachoStackGap *gap)
{
  self->gaps[(guint32) tid % TACHO_BPF_N_GAPS] =
      (TachoBpfGap){ gap->below_runtime_addr, gap->below, gap->above_runtime_addr, gap->above };
}

gboolean
tacho_bpf_sampler_set_interpreter (TachoBpfSampler *self, TachoImageKeys keys,
                                   const TachoInterpreterNews *news, GError **error)
{
  return tacho_bpf_interpreters_set (self->interpreters, keys, news, error);
}

static void
decode_user (const TachoBpfSampler *self, const TachoBpfSample *sample, TachoCursor *in,
             TachoSampleRecord *out)
{
  const TachoProcessor *processor = tacho_processor_get_own ();
  TachoUserState *user = &out->user;
  const char *arguments;

  user->abi = sample->word_size == 4 ? processor->abi_32_bit : processor->abi_64_bit;
  user->signature_mask = self->settings.signature_mask;
  user->has_gap = sample->has_gap != 0;
  user->has_tops = user->reads_languages = TRUE;
  user->language_stack = tacho_cursor_take (in, sample->language_stack_size);
  user->language_stack_size = sample->language_stack_size;
  arguments = tacho_cursor_take (in, ((guint64) sample->arguments_size + 7) & ~7ULL);
  if (!in->failed)
    out->arguments =
        tacho_arguments_from_copy (arguments, sample->arguments_size, sample->arguments_area_size);
  user->regs_mask = processor->regs_mask;
  for (guint i = 0; i < processor->n_kernel_regs; i++)
    if (processor->kernel_regs[i] >= 0)
      user->regs[processor->kernel_regs[i]] = sample->regs[i];
  for (guint i = 0; i < TACHO_MAX_STACK_COPIES; i++)
    {
      const TachoBpfCopy *copy = &sample->copies[i];

      user->lacked_room |= copy->hit_limit == TACHO_BPF_RING_LIMIT;
      if (copy->size > 0 || copy->hit_limit)
        user->copies[user->n_copies++] =
            (TachoStackCopy){ copy->runtime_addr,
                              tacho_cursor_take (in, ((guint64) copy->size + 7) & ~7ULL),
                              copy->size, copy->hit_limit != 0 };
    }
}

static TachoDumpable
decode_dumpable (const TachoBpfSampler *self, const TachoBpfSample *sample)
{
  if (!self->tells_dumpable || sample->word_size == 0)
    return TACHO_DUMPABLE_UNKNOWN;
  return sample->is_undumpable ? TACHO_DUMPABLE_NO : TACHO_DUMPABLE_YES;
}

static gboolean
decode_piece (const TachoRingRecord *raw, TachoRecord *out)
{
  const TachoBpfSample *head = (gconstpointer) raw->data;

  *out = (TachoRecord){ .type = TACHO_RECORD_WAIT_PIECE,
                        .time_ns = (gint64) head->time_ns,
                        .pid = (gint32) head->pid,
                        .tid = (gint32) head->tid,
                        .piece = { head->uid, head->wait } };
  return head->wait.role == TACHO_WAIT_PIECE;
}

gboolean
tacho_bpf_sampler_decode (const TachoBpfSampler *self, const TachoRingRecord *raw, TachoRecord *out,
                          guint64 *event_id)
{
  TachoCursor in = tacho_cursor (raw->data, raw->size);
  const TachoBpfSample *sample = tacho_cursor_take (&in, sizeof *sample);

  *event_id = 0;
  if (raw->size == offsetof (TachoBpfSample, regs))
    return decode_piece (raw, out);
  if (sample == NULL || sample->n_kernel_frames * sizeof (guint64) > sample->kernel_room)
    return FALSE;
  *event_id = sample->event_id;
  *out = (TachoRecord){
    .type = TACHO_RECORD_SAMPLE,
    .time_ns = (gint64) sample->time_ns,
    .pid = (gint32) sample->pid,
    .tid = (gint32) sample->tid,
    .sample = {
      .kind = self->options.kind,
      .weight = sample->weight,
      .cgroup_id = sample->cgroup_id,
      .uid = sample->uid,
      .euid = sample->euid,
      .dumpable = decode_dumpable (self, sample),
      .keys = { .program = sample->program_key, .image = sample->image_key },
      .is_new_program = sample->is_new_program,
      .exec_path = sample->exec_path[0] != '\0' ? sample->exec_path : NULL,
      .wait = sample->wait.role != TACHO_WAIT_NONE ? &sample->wait : NULL,
      .kernel_chain = tacho_cursor_take (&in, sample->kernel_room),
      .n_kernel_chain = sample->n_kernel_frames,
    },
  };
  if (sample->word_size != 0)
    decode_user (self, sample, &in, &out->sample);
  if (!in.failed && out->sample.user.language_stack_size >= sizeof (TachoLanguageHead))
    out->sample.keys.has_v8 =
        ((const TachoLanguageHead *) (gconstpointer) out->sample.user.language_stack)->language ==
        TACHO_LANGUAGE_V8;
  return !in.failed;
}
