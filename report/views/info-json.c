/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "report/quality.h"
#include "report/views/info.h"
#include "report/views/summary.h"

/* The description of the first input, at the top for scripts, with numbers as numbers. */
static void
add_description (TachoJson *json, const TachoReader *reader)
{
  static const char *const texts[] = {
    "tacho_version",    "host", "kernel", "target", "source", "sampler",
    "sampler_fallback", "ring", "unwind",
  };
  static const char *const numbers[] = { "frequency", "ring_size", "stack_limit", "cpus" };

  for (gsize i = 0; i < G_N_ELEMENTS (texts); i++)
    tacho_json_name (json, texts[i], tacho_reader_get_meta (reader, texts[i]));
  for (gsize i = 0; i < G_N_ELEMENTS (numbers); i++)
    {
      const char *text = tacho_reader_get_meta (reader, numbers[i]);
      guint64 value;

      if (text != NULL && g_ascii_string_to_unsigned (text, 10, 0, G_MAXUINT64, &value, NULL))
        tacho_json_uint (json, numbers[i], value);
      else
        tacho_json_string (json, numbers[i], NULL);
    }
}

static gboolean
add_meta (gpointer key, gpointer value, gpointer json)
{
  tacho_json_string (json, key, value);
  return FALSE;
}

static void
add_inputs (TachoJson *json, const GPtrArray *readers)
{
  gboolean complete = TRUE;

  tacho_json_open (json, "inputs", '[');
  for (guint i = 0; i < readers->len; i++)
    {
      const TachoReader *reader = readers->pdata[i];

      complete &= tacho_reader_is_complete (reader) != FALSE;
      tacho_json_open (json, NULL, '{');
      tacho_json_string (json, "name", tacho_reader_get_name (reader));
      tacho_json_uint (json, "size", tacho_reader_get_size (reader));
      tacho_json_uint (json, "format_version", tacho_reader_get_version (reader));
      tacho_json_bool (json, "complete", tacho_reader_is_complete (reader));
      tacho_json_open (json, "meta", '{');
      g_tree_foreach (tacho_reader_get_all_meta (reader), add_meta, json);
      tacho_json_close (json, '}');
      tacho_json_close (json, '}');
    }
  tacho_json_close (json, ']');
  tacho_json_bool (json, "complete", complete);
}

static void
add_kinds (TachoJson *json, const GArray *kinds)
{
  tacho_json_open (json, "events", '[');
  for (guint i = 0; i < kinds->len; i++)
    {
      const TachoKind *kind = &g_array_index (kinds, TachoKind, i);

      tacho_json_open (json, NULL, '{');
      tacho_json_string (json, "name", kind->name);
      tacho_json_uint (json, "samples", kind->amount.count);
      tacho_json_uint (json, "weight", kind->amount.weight);
      tacho_json_close (json, '}');
    }
  tacho_json_close (json, ']');
}

static void
add_blames (TachoJson *json, const char *key, const GArray *blames, gboolean are_ends)
{
  tacho_json_open (json, key, '[');
  for (guint i = 0; i < blames->len; i++)
    {
      const TachoBlame *blame = &g_array_index (blames, TachoBlame, i);
      const TachoReason *reason =
          are_ends ? tacho_end_describe (blame->reason) : tacho_unknown_describe (blame->reason);

      tacho_json_open (json, NULL, '{');
      tacho_json_string (json, "reason", reason->key);
      tacho_json_name (json, "file", blame->path);
      tacho_json_uint (json, "samples", blame->amount.count);
      if (are_ends)
        tacho_json_bool (json, "truncated", tacho_end_is_truncated (blame->reason));
      else
        tacho_json_uint (json, "frames", blame->frames);
      tacho_json_close (json, '}');
    }
  tacho_json_close (json, ']');
}

void
tacho_append_info_json (GString *out, const TachoProfile *profile)
{
  const GPtrArray *readers = tacho_merge_get_readers (profile->merge);
  g_autoptr (GArray) ends = tacho_quality_list_ends (profile);
  g_autoptr (GArray) unknowns = tacho_quality_list_unknowns (profile);
  g_autoptr (GPtrArray) unverified = tacho_quality_list_unverified (profile);
  g_autoptr (GPtrArray) notes = tacho_quality_list_notes (profile);
  TachoJson json = { .out = out };

  tacho_json_open (&json, NULL, '{');
  tacho_summary_add_json (&json, profile);
  add_description (&json, readers->pdata[0]);
  add_inputs (&json, readers);
  add_kinds (&json, profile->kinds);
  tacho_json_open (&json, "losses", '{');
  for (guint loss = 0; loss <= TACHO_N_LOSSES; loss++)
    if (profile->losses[loss] > 0)
      tacho_json_uint (&json, tacho_loss_describe (loss)->key, profile->losses[loss]);
  tacho_json_close (&json, '}');
  add_blames (&json, "ends", ends, TRUE);
  add_blames (&json, "unknown", unknowns, FALSE);
  tacho_json_open (&json, "unverified", '[');
  for (guint i = 0; i < unverified->len; i++)
    tacho_json_string (&json, NULL, unverified->pdata[i]);
  tacho_json_close (&json, ']');
  tacho_summary_add_notes (&json, "notes", notes);
  tacho_json_finish (&json);
}
