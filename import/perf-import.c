/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "import/perf-import.h"

#include "base/clock.h"
#include "base/error.h"
#include "collector/pipeline.h"
#include "collector/workers/worker-process.h"
#include "import/perf-deferred.h"
#include "import/perf-describe.h"
#include "import/perf-files.h"
#include "import/perf-source.h"

#include <fnmatch.h>
#include <string.h>

#define MISC_FILTERED_BY_BPF (1 << 15)
#define MAPPED_FILE_OVERHEAD 320
#define KERNEL_BIT 55 /* of an address; a signature lies below it */

typedef struct
{
  const TachoImportJob *job;
  const TachoPerfHeader *header;
  const TachoPerfPlaces *places;
  TachoPerfKernel *kernel;
  TachoPipeline *pipeline;
  TachoPerfFindings findings;
  TachoPerfFiles files;
  gint64 now_ns;         /* of the latest record */
  TachoMap mapped_files; /* the set of their hashes */
  gsize mapped_files_size;
  guint64 address_bits; /* all that are set in the last address of a program's mapping */

  /* perf states its losses as they happen, and since Linux 6.0 again as totals at the end. */
  guint64 lost_on_the_way;
  guint64 lost_in_total;
  guint64 n_skipped; /* periods of late timers, which newer kernels add to the totals */
} Import;

static int
open_file (gpointer data, const TachoMmapRecord *mmap, gboolean *unverified, TachoUnknown *reason)
{
  Import *self = data;
  int fd = tacho_perf_files_open (&self->files, mmap, reason);

  *unverified = fd >= 0 && tacho_perf_files_is_unverified (&self->files, mmap);
  self->findings.doubted_files |= fd < 0 && *reason == TACHO_UNKNOWN_FILE_CHANGED;
  return fd;
}

static TachoUnknown
name_kernel (gpointer data, guint64 runtime_addr, const char **function, const char **module)
{
  return tacho_perf_kernel_lookup (((Import *) data)->kernel, runtime_addr, function, module);
}

static int
open_perf_map (gpointer data, gint32 pid)
{
  return tacho_perf_files_open_map (((Import *) data)->places, pid);
}

static const char *
name_cgroup (gpointer data, guint64 id)
{
  return g_hash_table_lookup (((Import *) data)->header->cgroups, &id);
}

static void
feed_loss (Import *self, TachoLoss reason, guint64 count)
{
  TachoRecord loss = { TACHO_RECORD_LOST, .time_ns = self->now_ns, .lost = { reason, count } };

  if (count > 0)
    tacho_pipeline_feed (self->pipeline, &loss);
}

static gboolean
is_known_processor (const TachoPerfHeader *header, const TachoPerfEvent *event)
{
  guint64 regs_mask = event->attr.sample_regs_user;
  const TachoProcessor *processor = tacho_processor_for_regs (regs_mask);

  if (header->machine == NULL)
    return (regs_mask & ~processor->optional_regs_mask) == processor->regs_mask;
  return g_str_equal (header->machine, processor->name) ||
         (processor->name_32_bit != NULL &&
          fnmatch (processor->name_32_bit, header->machine, 0) == 0);
}

/* A perf.data does not say how many bits its kernel gave addresses. A signature lies above those,
 * and so above all that any mapping uses. */
static guint64
find_signature_mask (const Import *self, TachoAbi abi)
{
  guint64 user_bits = (G_GUINT64_CONSTANT (1) << KERNEL_BIT) - 1;
  guint n_bits = g_bit_storage (self->address_bits & user_bits);

  return abi == TACHO_ABI_ARM_64 ? user_bits >> n_bits << n_bits : 0;
}

static void
prepare_sample (Import *self, TachoPerfEvent *event, TachoRecord *record)
{
  TachoUserState *user = &record->sample.user;
  gboolean has_stacks = (event->attr.sample_type & PERF_SAMPLE_STACK_USER) != 0;

  event->n_samples++;
  if (tacho_perf_is_clock (&event->attr) && record->sample.weight > event->layout.period)
    self->n_skipped += record->sample.weight / event->layout.period - 1;
  user->signature_mask = find_signature_mask (self, user->abi);
  if (!has_stacks || !is_known_processor (self->header, event))
    {
      self->findings.foreign_stacks |= has_stacks;
      *user = (TachoUserState){
        /* A thread whose deferred chain is missing has a user side, though nothing is known of it.
         */
        .abi = user->chain_is_cut ? TACHO_ABI_X86_64 : TACHO_ABI_NONE,
        .chain = user->chain,
        .n_chain = user->n_chain,
        /* The callers are then in branch records, or in a stack of another processor. */
        .chain_is_cut = user->chain_is_cut || event->attr.exclude_callchain_user,
      };
    }
  if ((event->attr.sample_type & PERF_SAMPLE_TID) == 0)
    record->pid = record->tid = -1;
}

static void
count_file (Import *self, const TachoMmapRecord *mmap)
{
  guint64 hash = tacho_hash (tacho_hash (mmap->device) ^ mmap->inode) ^ mmap->inode_generation;

  for (const char *at = mmap->path; *at != '\0'; at++)
    hash = tacho_hash (hash ^ (guint8) *at);
  for (guint i = 0; i < mmap->build_id_size; i++)
    hash = tacho_hash (hash ^ mmap->build_id[i]);
  if (tacho_map_get (&self->mapped_files, hash) != 0)
    return;
  tacho_map_set (&self->mapped_files, hash, TRUE);
  self->mapped_files_size += 2 * strlen (mmap->path) + MAPPED_FILE_OVERHEAD;
}

static gboolean
prepare_mmap (Import *self, TachoRecord *record, guint16 mode)
{
  if (mode == PERF_RECORD_MISC_GUEST_KERNEL || mode == PERF_RECORD_MISC_GUEST_USER)
    return FALSE;
  if (mode == PERF_RECORD_MISC_KERNEL || record->pid == -1)
    {
      tacho_perf_kernel_update (self->kernel, record);
      return FALSE;
    }
  tacho_perf_files_identify (self->header, &record->mmap);
  count_file (self, &record->mmap);
  self->address_bits |= record->mmap.runtime_addr + record->mmap.size - 1;
  return TRUE;
}

/* Returns whether the pipeline should get the record. */
static gboolean
prepare (Import *self, TachoPerfEvent *event, TachoRecord *record, guint16 misc)
{
  gboolean made_up = record->time_ns == 0;

  record->time_ns = self->now_ns = MAX (self->now_ns, record->time_ns);
  switch (record->type)
    {
    case TACHO_RECORD_SAMPLE:
      prepare_sample (self, event, record);
      return TRUE;
    case TACHO_RECORD_MMAP:
      return prepare_mmap (self, record, misc & PERF_RECORD_MISC_CPUMODE_MASK);
    case TACHO_RECORD_KSYMBOL:
      tacho_perf_kernel_update (self->kernel, record);
      return TRUE;
    case TACHO_RECORD_FORK:
      /* A process that was there before perf has no share in its parent's mappings. */
      return (misc & PERF_RECORD_MISC_FORK_EXEC) == 0 || record->pid != record->tid;
    case TACHO_RECORD_LOST:
      if (record->lost.reason != TACHO_LOST_SAMPLES)
        return TRUE;
      if (misc & MISC_FILTERED_BY_BPF)
        return FALSE;
      *(made_up ? &self->lost_in_total : &self->lost_on_the_way) += record->lost.count;
      return !made_up;
    default:
      return TRUE;
    }
}

static void
feed (gpointer data, TachoPerfItem *item)
{
  Import *self = data;

  if (prepare (self, item->event, &item->record, item->misc))
    tacho_pipeline_feed (self->pipeline, &item->record);
}

/* After Linux 6.12, a clock's total also counts the periods that a late timer skipped. The next
 * sample's weight shows those, unless weights are not stored or that sample was not wanted. */
static gboolean
are_totals_inflated (const TachoPerfHeader *header)
{
  const GPtrArray *events = header->events.all;
  gboolean hides_skips = FALSE;

  for (guint i = 0; i < events->len; i++)
    {
      const struct perf_event_attr *attr = &((const TachoPerfEvent *) events->pdata[i])->attr;

      hides_skips |= tacho_perf_is_clock (attr) &&
                     (attr->exclude_kernel || attr->exclude_user || attr->exclude_idle ||
                      !(attr->sample_type & PERF_SAMPLE_PERIOD));
    }
  return hides_skips && header->kernel != NULL && strverscmp (header->kernel, "6.13") >= 0;
}

/* The kernel reports a loss only ahead of that CPU's next record, so the last shows only in the
 * totals. A few of the skipped periods have no next sample, since their task ended. */
static guint64
count_last_losses (const Import *self)
{
  guint64 known = self->lost_on_the_way + self->n_skipped;
  guint64 rest = self->lost_in_total - MIN (known, self->lost_in_total);

  return rest > self->n_skipped / 4 && !are_totals_inflated (self->header) ? rest : 0;
}

static gboolean
feed_all (Import *self, TachoPerfSource *source, GError **error)
{
  g_autoptr (TachoPerfJoiner) joiner = tacho_perf_joiner_new (feed, self);
  GError *failure = NULL;
  TachoPerfItem item;

  self->now_ns = tacho_perf_source_get_stats (source).first_ns % G_MAXINT64;
  while (tacho_perf_source_next (source, &item, &failure))
    {
      tacho_perf_joiner_add (joiner, &item);
      if (self->mapped_files_size > TACHO_PERF_MAX_MAPPED_FILES_SIZE)
        return tacho_fail (error, TACHO_ERROR_LIMIT,
                           "the list of the files that it maps passes the limit of %d bytes",
                           TACHO_PERF_MAX_MAPPED_FILES_SIZE);
    }
  if (failure != NULL)
    {
      g_propagate_error (error, failure);
      return FALSE;
    }
  tacho_perf_joiner_finish (joiner);
  self->findings.stats = tacho_perf_source_get_stats (source);
  self->findings.kernel = tacho_perf_kernel_get_state (self->kernel);
  feed_loss (self, TACHO_LOST_CORRUPT, self->findings.stats.undecodable);
  feed_loss (self, TACHO_LOST_SAMPLES, count_last_losses (self));
  return TRUE;
}

static gint64
find_written_ns (const TachoImportJob *job)
{
  if (job->modified.tv_sec <= 0 || job->modified.tv_sec >= G_MAXINT64 / TACHO_NS_PER_SECOND)
    return G_MAXINT64;
  return job->modified.tv_sec * TACHO_NS_PER_SECOND + job->modified.tv_nsec;
}

static GStrv
list_debug_dirs (const TachoImportOptions *options)
{
  g_autoptr (GStrvBuilder) dirs = g_strv_builder_new ();

  if (options->debug_dirs != NULL)
    g_strv_builder_addv (dirs, (const char **) options->debug_dirs);
  if (options->symfs != NULL)
    {
      g_autofree char *inside = g_build_filename (options->symfs, "usr/lib/debug", NULL);

      g_strv_builder_add (dirs, inside);
    }
  return g_strv_builder_end (dirs);
}

static gboolean
run_pipeline (Import *self, TachoPerfSource *source, int fd, GError **error)
{
  const TachoImportOptions *wishes = self->job->options;
  g_auto (GStrv) debug_dirs = list_debug_dirs (wishes);
  TachoPast past = {
    .open_file = open_file,
    .name_kernel = name_kernel,
    .open_perf_map = open_perf_map,
    .name_cgroup = name_cgroup,
    .host = self->header->host != NULL ? self->header->host : "",
    .data = self,
  };
  TachoPipelineOptions options = {
    .worker.unwind = wishes->unwind,
    .worker.name_flags = wishes->no_inline ? 0 : TACHO_NAME_INLINES,
    .worker.debug_dirs = (const char *const *) debug_dirs,
    .past = &past,
  };
  g_autoptr (TachoPipeline) pipeline = tacho_pipeline_new (&options);

  self->pipeline = pipeline;
  if (!tacho_worker_process_check_program (error) || !tacho_pipeline_begin (pipeline, fd, error))
    return FALSE;
  tacho_writer_set_clock (tacho_pipeline_get_writer (pipeline), self->header->wall_offset_ns);
  if (!feed_all (self, source, error))
    return FALSE;

  /* What was wrong with the files is known once the workers have been offered them all. */
  tacho_pipeline_settle (pipeline);
  tacho_perf_describe (tacho_pipeline_get_writer (pipeline), self->job->name, self->header,
                       &self->findings);
  return tacho_pipeline_finish (pipeline, error);
}

static gboolean
convert (const TachoImportJob *job, int fd, GError **error)
{
  g_auto (TachoPerfHeader) header = { 0 };
  g_auto (TachoPerfPlaces) places = { 0 };
  g_autoptr (TachoPerfSource) source = NULL;
  g_autoptr (TachoPerfKernel) kernel = tacho_perf_kernel_new (&places, job->folder_fd);
  Import self = { job, &header, &places, kernel,
                  .files = { &places, job->options->debug_dirs,
                             .written_ns = find_written_ns (job) } };
  gboolean done;

  if (!tacho_perf_places_init (&places, &header, job->options->symfs, error) ||
      !tacho_perf_header_read (&header, job->stream, error))
    return FALSE;
  source = tacho_perf_source_new (job, &header, error);
  if (source == NULL)
    return FALSE;
  if (header.events.all->len == 0)
    return tacho_fail (error, TACHO_ERROR_CORRUPT,
                       "this perf.data is damaged or cut short before it describes any event");
  done = run_pipeline (&self, source, fd, error);
  tacho_map_clear (&self.mapped_files);
  tacho_perf_fit_clear (&self.files.fit);
  return done;
}

gboolean
tacho_perf_convert (const TachoImportJob *job, int fd, GError **error)
{
  if (convert (job, fd, error))
    return TRUE;
  g_prefix_error (error, "%s: ", job->name);
  return FALSE;
}
