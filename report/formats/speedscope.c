/* SPDX-License-Identifier: GPL-2.0-or-later */
/* speedscope's JSON: one sampled profile for each thread, in time order. */
#include "base/text.h"
#include "config.h"
#include "report/formats/formats.h"
#include "report/threads.h"

static void
write_frames (const TachoProfile *profile, TachoOutput *out)
{
  GString *json = tacho_output_get_buffer (out);

  for (guint32 id = 1; id < tacho_frames_count_functions (profile->frames); id++)
    {
      const TachoFunction *function = tacho_frames_get_function (profile->frames, id);

      g_string_append (json, id > 1 ? ",\n{\"name\":" : "{\"name\":");
      tacho_append_json_string (json, function->name);
      g_string_append (json, ",\"file\":");
      tacho_append_json_string (json, *function->source ? function->source : function->path);
      tacho_output_printf (out, "}");
    }
}

static void
write_stack (const TachoProfile *profile, const TachoThreadSample *sample, TachoOutput *out)
{
  guint32 unknown;
  guint depth;
  const guint32 *frames =
      tacho_frames_of_stack (profile->frames, sample->stack, sample->end, &depth);

  /* The reader would leave a sample with no frame out of the total. */
  if (depth == 0)
    {
      unknown = tacho_frames_of_location (profile->frames, 0, &depth);
      frames = &unknown;
    }
  for (guint i = 0; i < depth; i++)
    tacho_output_printf (out, "%s%u", i > 0 ? "," : "",
                         tacho_frames_get (profile->frames, frames[i])->function - 1);
}

static void
write_thread (const TachoProfile *profile, const TachoThread *thread, TachoOutput *out)
{
  const TachoTask *task = tacho_dict_task (profile->dict, thread->task);
  g_autoptr (GString) name =
      g_string_new (tacho_task_get_thread_name (profile->dict, thread->task));
  TachoAmount total = { 0 };

  if (task->tid != 0)
    g_string_append_printf (name, " (pid %d, tid %d)", task->pid, task->tid);
  tacho_output_printf (out, "{\"type\":\"sampled\",\"unit\":\"%s\",\"name\":",
                       profile->is_time ? "nanoseconds" : "none");
  tacho_append_json_string (tacho_output_get_buffer (out), name->str);
  tacho_output_printf (out, ",\"samples\":[");
  for (guint i = 0; i < thread->samples->len && tacho_output_drain (out); i++)
    {
      tacho_output_printf (out, "%s[", i > 0 ? "," : "");
      write_stack (profile, &g_array_index (thread->samples, TachoThreadSample, i), out);
      tacho_output_printf (out, "]");
    }
  tacho_output_printf (out, "],\"weights\":[");
  for (guint i = 0; i < thread->samples->len; i++)
    {
      TachoAmount amount = g_array_index (thread->samples, TachoThreadSample, i).amount;

      tacho_output_printf (out, "%s%" G_GUINT64_FORMAT, i > 0 ? "," : "", amount.weight);
      tacho_amount_add (&total, amount);
    }
  tacho_output_printf (out, "],\"startValue\":0,\"endValue\":%" G_GUINT64_FORMAT "}", total.weight);
}

gboolean
tacho_write_speedscope (TachoProfile *profile, TachoOutput *out, GError **error)
{
  g_autoptr (GArray) threads = tacho_split_threads (profile, G_MAXUINT64);
  g_autofree char *title = tacho_profile_dup_title (profile);

  tacho_output_printf (out, "{\"$schema\":\"https://www.speedscope.app/file-format-schema.json\","
                            "\"exporter\":\"tacho@" TACHO_VERSION "\",\"name\":");
  tacho_append_json_string (tacho_output_get_buffer (out), title);
  tacho_output_printf (out, ",\"activeProfileIndex\":0,\"profiles\":[");
  for (guint i = 0; i < threads->len; i++)
    {
      tacho_output_printf (out, "%s\n", i > 0 ? "," : "");
      write_thread (profile, &g_array_index (threads, TachoThread, i), out);
    }
  tacho_output_printf (out, "],\n\"shared\":{\"frames\":[");
  write_frames (profile, out);
  tacho_output_printf (out, "]}}\n");
  return TRUE;
}
