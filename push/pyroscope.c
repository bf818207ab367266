/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Pyroscope's push API: series of labels, each with a compressed pprof profile. */
#include "base/pprof-fields.h"
#include "base/protobuf.h"
#include "capture/event.h"
#include "push/labels.h"
#include "push/protocol.h"

/* clang-format off */
enum { REQUEST_SERIES = 1 };
enum { SERIES_LABEL = 1, SERIES_SAMPLE };
enum { PAIR_NAME = 1, PAIR_VALUE };
enum { RAW_PROFILE = 1, RAW_ID };
/* clang-format on */

static gboolean
is_cpu_time (const TachoPushProfile *profile)
{
  return profile->kind != NULL && tacho_kind_is_time (profile->kind);
}

static char *
dup_type (const TachoPushProfile *profile)
{
  return tacho_dup_sample_type (is_cpu_time (profile)   ? "cpu"
                                : profile->kind != NULL ? profile->kind
                                                        : "off_cpu");
}

/* Each type of sample is a series of its own, so only CPU time has the count that Go's has too. */
static void
put_pprof (GString *out, const TachoPushProfile *profile, TachoCodeTables *tables)
{
  g_autofree char *type = dup_type (profile);
  const char *unit = profile->kind == NULL || is_cpu_time (profile) ? "nanoseconds" : "count";
  TachoAmount total = { 0 };

  if (is_cpu_time (profile))
    tacho_code_tables_put_type (tables, out, PROFILE_SAMPLE_TYPE, "samples", "count");
  tacho_code_tables_put_type (tables, out, PROFILE_SAMPLE_TYPE, type, unit);
  for (guint i = 0; i < profile->rows->len; i++)
    {
      const TachoPushRow *row = &g_array_index (profile->rows, TachoPushRow, i);
      gsize start = out->len, values;

      tacho_put_stack (out, SAMPLE_LOCATIONS, tables, profile, row);
      values = out->len;
      if (is_cpu_time (profile))
        tacho_put_varint (out, MIN (row->amount.count, G_MAXINT64));
      tacho_put_varint (out, MIN (row->amount.weight, G_MAXINT64));
      tacho_proto_enclose (out, SAMPLE_VALUES, values);
      tacho_proto_enclose (out, PROFILE_SAMPLE, start);
      tacho_amount_add (&total, row->amount);
    }
  tacho_proto_put_number (out, PROFILE_TIME, (guint64) profile->time_ns);
  tacho_proto_put_number (out, PROFILE_DURATION, (guint64) profile->duration_ns);
  tacho_code_tables_put_type (tables, out, PROFILE_PERIOD_TYPE, type, unit);
  tacho_proto_put_number (out, PROFILE_PERIOD,
                          CLAMP (total.weight / MAX (total.count, 1), 1, G_MAXINT64));
  tacho_code_tables_put_pprof (tables, out);
}

static void
put_label (GString *out, const char *name, const char *value)
{
  gsize start = out->len;

  tacho_proto_put_text (out, PAIR_NAME, name);
  tacho_proto_put_text (out, PAIR_VALUE, value);
  tacho_proto_enclose (out, SERIES_LABEL, start);
}

static void
put_id (GString *out, const guint8 *id)
{
  gsize start = out->len;

  for (guint i = 0; i < TACHO_PROFILE_ID_SIZE; i++)
    g_string_append_printf (out, "%s%02x", i >= 4 && i <= 10 && i % 2 == 0 ? "-" : "", id[i]);
  tacho_proto_enclose (out, RAW_ID, start);
}

static void
put_series (GString *out, const TachoPushProfile *profile, const GString *pprof)
{
  g_autofree char *type = dup_type (profile);
  gsize start = out->len, sample;

  put_label (out, "__name__", is_cpu_time (profile) ? "process_cpu" : type);
  put_label (out, "__delta__", "false");
  for (char *const *label = profile->labels; *label != NULL; label += 2)
    put_label (out, label[0], label[1]);

  /* Before version 2, Pyroscope refuses a profile that is older than the last of its series. */
  if (profile->is_late)
    put_label (out, "late", "true");
  sample = out->len;
  tacho_put_gzip (out, pprof);
  tacho_proto_enclose (out, RAW_PROFILE, sample);
  put_id (out, profile->id);
  tacho_proto_enclose (out, SERIES_SAMPLE, sample);
  tacho_proto_enclose (out, REQUEST_SERIES, start);
}

static void
encode (GString *out, const TachoPushProfile *profiles, guint count, const TachoDict *dict,
        TachoFrames *frames)
{
  for (guint i = 0; i < count; i++)
    {
      g_autoptr (TachoCodeTables) tables = tacho_code_tables_new (dict, frames);
      g_autoptr (GString) pprof = g_string_new (NULL);

      put_pprof (pprof, &profiles[i], tables);
      put_series (out, &profiles[i], pprof);
    }
}

static const char *const headers[] = {
  "Content-Type: application/proto",
  "Connect-Protocol-Version: 1",
  NULL,
};

const TachoProtocol tacho_pyroscope_protocol = {
  "pyroscope", "/push.v1.PusherService/Push", tacho_pyroscope_keys, headers, 0, encode,
};
