/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "collector/recording-meta.h"

#include "base/units.h"
#include "config.h"

#include <sys/utsname.h>

/* At half a sample missed for each exit, that is a tenth of the time. */
#define SAMPLES_PER_EXIT 5
#define MIN_EXITS 100

static void
set_number (TachoWriter *writer, const char *key, guint64 value)
{
  g_autofree char *text = g_strdup_printf ("%" G_GUINT64_FORMAT, value);

  tacho_writer_set_meta (writer, key, text);
}

void
tacho_describe_recording (TachoWriter *writer, const TachoRecordingOptions *options,
                          const TachoSamplerInfo *info)
{
  static const char *const target_kinds[] = { "command", "pids", "cgroup", "all" };
  const TachoWorkerOptions *worker = &options->pipeline.worker;
  g_autofree char *distribution = g_get_os_info (G_OS_INFO_KEY_ID);
  g_autofree char *boot_id = NULL;
  struct utsname system;

  tacho_writer_set_meta (writer, "tacho_version", TACHO_VERSION);
  tacho_writer_set_meta (writer, "host", g_get_host_name ());
  if (uname (&system) == 0)
    tacho_writer_set_meta (writer, "kernel", system.release);
  if (g_file_get_contents ("/proc/sys/kernel/random/boot_id", &boot_id, NULL, NULL))
    tacho_writer_set_meta (writer, "boot_id", g_strchomp (boot_id));
  tacho_writer_set_meta (writer, "distribution", distribution);
  if (options->sampler.always_on)
    tacho_writer_set_meta (writer, "history", "yes");
  if (info->has_waits)
    tacho_writer_set_meta (writer, "waits", "yes");
  tacho_writer_set_meta (writer, "target", options->description);
  tacho_writer_set_meta (writer, "target_kind", target_kinds[options->sampler.target.kind]);
  tacho_writer_set_meta (writer, "event", info->event);
  set_number (writer, "frequency", info->frequency);
  tacho_writer_set_meta (writer, "sampler", info->sampler);
  tacho_writer_set_meta (writer, "sampler_fallback", info->fallback);
  tacho_writer_set_meta (writer, "ring", info->ring);
  set_number (writer, "ring_size", info->ring_size);
  set_number (writer, "stack_limit", info->stack_limit);
  set_number (writer, "cpus", info->n_cpus);
  tacho_writer_set_meta (writer, "unwind", tacho_unwind_names[worker->unwind]);
  tacho_writer_set_meta (writer, "inlines", worker->name_flags & TACHO_NAME_INLINES ? "yes" : "no");
  tacho_describe_problems (writer, info);
}

void
tacho_describe_problems (TachoWriter *writer, const TachoSamplerInfo *info)
{
  for (guint i = 0; info->notes != NULL && i < info->notes->len; i++)
    {
      const TachoNote *note = info->notes->pdata[i];

      tacho_writer_add_note (writer, note->key, note->text);
    }
}

/* An event that follows tasks starts a new period in each. One that watches a CPU does not. */
void
tacho_describe_short_tasks (TachoWriter *writer, const TachoSamplerInfo *info, guint64 n_exits,
                            guint64 n_samples)
{
  g_autofree char *text = NULL;

  if (!info->follows_tasks || !tacho_kind_is_time (info->event) || n_exits < MIN_EXITS ||
      n_samples / SAMPLES_PER_EXIT >= n_exits)
    return;
  text = g_strdup_printf ("%" G_GUINT64_FORMAT " processes and threads ended, and the time after "
                          "the last sample of each has no stack, so short ones count too little; "
                          "run with sudo, or start sysprof.service",
                          n_exits);
  tacho_writer_add_note (writer, "short-tasks", text);
}

void
tacho_describe_size_limit (TachoWriter *writer, const TachoRecordingOptions *options)
{
  g_autofree char *limit = tacho_format_size (options->max_bytes);
  g_autofree char *text =
      g_strdup_printf ("the recording ended early, at its size limit of %s (MaxRecordingSize in "
                       "tachod.conf sets the largest)",
                       limit);

  tacho_writer_add_note (writer, "size-limit", text);
}

void
tacho_describe_early_end (TachoWriter *writer, const TachoRecordingOptions *options,
                          gint64 length_ns, const char *reason)
{
  g_autofree char *limit = tacho_format_duration (options->duration_ns);
  g_autofree char *text = NULL;

  if (options->duration_is_limit && length_ns >= options->duration_ns)
    text = g_strdup_printf (
        "the recording ended early, at the limit of %s (MaxDuration in tachod.conf)", limit);
  else if (reason != NULL)
    text = g_strdup_printf ("the recording ended early, because %s", reason);
  if (text != NULL)
    tacho_writer_add_note (writer, "ended-early", text);
}
