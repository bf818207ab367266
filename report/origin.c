/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "report/origin.h"

static gboolean
says (const TachoReader *reader, const char *key, const char *value)
{
  return g_strcmp0 (tacho_reader_get_meta (reader, key), value) == 0;
}

static guint64
read_number (const TachoReader *reader, const char *key)
{
  const char *text = tacho_reader_get_meta (reader, key);

  return text != NULL ? g_ascii_strtoull (text, NULL, 10) : 0;
}

static TachoSource
find_source (const TachoReader *reader)
{
  if (says (reader, "source", "perf.data"))
    return TACHO_SOURCE_PERF_DATA;
  if (says (reader, "source", "perf script"))
    return TACHO_SOURCE_PERF_SCRIPT;
  if (says (reader, "source", "pprof"))
    return TACHO_SOURCE_PPROF;
  if (says (reader, "source", "folded"))
    return TACHO_SOURCE_FOLDED;
  return says (reader, "history", "yes") ? TACHO_SOURCE_HISTORY : TACHO_SOURCE_RECORDING;
}

/* Captures state the reason only as a sentence. */
static TachoBpfUse
find_bpf_use (const TachoReader *reader)
{
  const char *reason = tacho_reader_get_meta (reader, "sampler_fallback");

  if (says (reader, "sampler", "bpf"))
    return TACHO_BPF_USED;
  if (reason == NULL)
    return TACHO_BPF_UNSTATED;
  if (g_str_has_suffix (reason, "was asked for"))
    return TACHO_BPF_DECLINED;
  return g_str_has_prefix (reason, "BPF needs root") ? TACHO_BPF_FORBIDDEN : TACHO_BPF_UNAVAILABLE;
}

TachoOrigin
tacho_origin_of (const TachoReader *reader)
{
  return (TachoOrigin){
    .source = find_source (reader),
    .bpf = find_bpf_use (reader),
    .frequency = read_number (reader, "frequency"),
    .stack_limit = read_number (reader, "stack_limit"),
    .follows_frame_pointers = says (reader, "unwind", "fp"),
    .is_of_command = says (reader, "target_kind", "command"),
    .is_of_pids = says (reader, "target_kind", "pids"),
    .target = tacho_reader_get_meta (reader, "target"),
    .distribution = tacho_reader_get_meta (reader, "distribution"),
  };
}

gboolean
tacho_origin_equal (const TachoOrigin *a, const TachoOrigin *b)
{
  return a->source == b->source && a->bpf == b->bpf && a->frequency == b->frequency &&
         a->stack_limit == b->stack_limit &&
         a->follows_frame_pointers == b->follows_frame_pointers &&
         a->is_of_command == b->is_of_command && a->is_of_pids == b->is_of_pids &&
         g_strcmp0 (a->target, b->target) == 0 && g_strcmp0 (a->distribution, b->distribution) == 0;
}
