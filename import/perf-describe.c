/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "import/perf-describe.h"

#include "import/job.h"

#define COPY_AGAIN "; if it is a copy, copy it again"

static void
set_if_known (TachoWriter *writer, const char *key, const char *value)
{
  if (value != NULL)
    tacho_writer_set_meta (writer, key, value);
}

static void
describe_events (TachoWriter *writer, const char *name, const TachoPerfEvents *events)
{
  g_autoptr (GString) names = g_string_new (NULL);
  const TachoPerfEvent *event, *busiest = NULL;

  for (guint i = 0; (event = tacho_perf_events_get (events, i)) != NULL; i++)
    {
      /* perf adds a dummy event to learn about processes. */
      if (event->attr.type == PERF_TYPE_SOFTWARE && event->attr.config == PERF_COUNT_SW_DUMMY)
        continue;
      g_string_append_printf (names, "%s%s", names->len > 0 ? ", " : "", event->layout.kind);
      if (busiest == NULL || event->n_samples > busiest->n_samples)
        busiest = event;
    }
  if (busiest == NULL)
    return;
  tacho_writer_set_meta (writer, "event", names->str);
  if (busiest->attr.freq)
    {
      g_string_printf (names, "%llu", busiest->attr.sample_freq);
      tacho_writer_set_meta (writer, "frequency", names->str);
    }
  if (busiest->attr.sample_type & PERF_SAMPLE_STACK_USER)
    {
      g_string_printf (names, "%u", busiest->attr.sample_stack_user);
      tacho_writer_set_meta (writer, "stack_limit", names->str);
    }
  if (busiest->n_samples > 0 &&
      (busiest->attr.sample_type & (PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_STACK_USER)) == 0)
    tacho_import_note (writer, "no-stacks",
                       "%s has no call stacks, only the sampled functions; record with "
                       "'perf record --call-graph dwarf'",
                       name);
  if (busiest->attr.branch_sample_type & PERF_SAMPLE_BRANCH_CALL_STACK)
    tacho_import_note (writer, "no-stacks",
                       "%s has its user stacks in branch records, which tacho does not "
                       "read; record with 'perf record --call-graph dwarf'",
                       name);
}

static void
describe_damage (TachoWriter *writer, const char *name, const TachoPerfHeader *header,
                 const TachoPerfReorderStats *stats)
{
  if (header->unfinished)
    tacho_import_note (writer, "cut",
                       "%s is incomplete: perf was killed or is still running; this is what it "
                       "had written; read it once perf has ended, as by Ctrl-C",
                       name);
  else if (stats->damage.cut)
    tacho_import_note (writer, "cut",
                       "%s was cut short; this is what comes before the cut" COPY_AGAIN, name);
  else if (header->lost_features)
    tacho_import_note (writer, "cut",
                       "%s was cut short or damaged after its last sample, where perf keeps "
                       "build IDs and event names" COPY_AGAIN,
                       name);
  if (stats->damage.error != NULL)
    tacho_import_note (writer, "damaged", "%s is damaged: %s; this is what comes before" COPY_AGAIN,
                       name, stats->damage.error->message);
  if (stats->damage.damaged_bytes > 0)
    tacho_import_note (writer, "damaged",
                       "%s is damaged: left out %" G_GUINT64_FORMAT
                       " bytes that are not records, first at offset %" G_GUINT64_FORMAT COPY_AGAIN,
                       name, stats->damage.damaged_bytes, stats->damage.damaged_offset);
  if (stats->late > 0)
    tacho_import_note (writer, "out-of-order",
                       "%s: %" G_GUINT64_FORMAT
                       " records lie too far from their place in time, so they may be put down to "
                       "the wrong program; record with smaller buffers (perf record -m)",
                       name, stats->late);
}

static void
describe_names (TachoWriter *writer, const char *name, const TachoPerfHeader *header,
                const TachoPerfFindings *findings)
{
  if (findings->doubted_files)
    tacho_import_note (writer, "doubted-files",
                       "%s has no build ID for some files, and those found are newer than it, laid "
                       "out differently or on another machine, so they were not used; give --symfs "
                       "a copy of the recorded files that keeps their times, as 'cp -a' does",
                       name);
  if (findings->kernel == TACHO_PERF_KERNEL_UNVERIFIED)
    tacho_import_note (writer, "kernel-unverified",
                       "%s has no build ID for the kernel, so its names, from the running one, are "
                       "unverified; record with 'perf record --buildid-mmap'",
                       name);
  if (findings->kernel == TACHO_PERF_KERNEL_MISSING)
    tacho_import_note (writer, "other-kernel",
                       "%s cannot be matched to the symbols of a kernel at hand, so kernel frames "
                       "are unnamed; run 'perf archive' where it was recorded and unpack that in "
                       "~/.debug",
                       name);
  if (findings->foreign_stacks)
    tacho_import_note (writer, "other-architecture",
                       "%s has copied stacks of %s, which tacho cannot unwind; record with "
                       "'perf record --call-graph fp'",
                       name, header->machine != NULL ? header->machine : "another processor");
}

void
tacho_perf_describe (TachoWriter *writer, const char *name, const TachoPerfHeader *header,
                     const TachoPerfFindings *findings)
{
  g_autofree char *distribution =
      g_strcmp0 (header->host, g_get_host_name ()) == 0 ? g_get_os_info (G_OS_INFO_KEY_ID) : NULL;

  tacho_writer_set_meta (writer, "source", "perf.data");
  tacho_writer_set_meta (writer, "sampler", "perf record");
  set_if_known (writer, "clock", header->has_clock ? NULL : "none");
  set_if_known (writer, "host", header->host);
  set_if_known (writer, "kernel", header->kernel);
  set_if_known (writer, "distribution", distribution);
  set_if_known (writer, "target", header->command);
  describe_damage (writer, name, header, &findings->stats);
  describe_events (writer, name, &header->events);
  describe_names (writer, name, header, findings);
}
