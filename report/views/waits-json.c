/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "report/views/summary.h"
#include "report/views/waits.h"

static void
add_site (TachoJson *json, const TachoProfile *profile, const TachoSite *site)
{
  const TachoTask *task = tacho_dict_task (profile->dict, site->task);

  tacho_summary_add_amount (json, "total", profile, site->amount);
  tacho_json_uint (json, "threads", task->pid != 0 ? site->n_threads : 0);
  tacho_json_int (json, "pid", task->pid);
  tacho_json_int (json, "tid", task->tid);
  tacho_json_name (json, "comm", tacho_dict_string (profile->dict, task->comm));
  tacho_json_name (json, "process", tacho_dict_string (profile->dict, task->process));
  tacho_json_open (json, "calls", '[');
  for (guint i = site->chain->len; i-- > 0;)
    {
      const TachoFunction *function =
          tacho_frames_get_function (profile->frames, g_array_index (site->chain, guint32, i));

      tacho_json_open (json, NULL, '{');
      tacho_summary_add_function (json, function->name, function->library, function->marks);
      tacho_json_close (json, '}');
    }
  tacho_json_close (json, ']');
}

static void
add_wakers (TachoJson *json, const TachoProfile *profile, const TachoWaitSite *wait,
            guint max_wakers)
{
  static const char *const kinds[] = { "thread", "outside", "interrupt" };

  tacho_json_open (json, "wakers", '[');
  for (guint i = 0; wait->wakers != NULL && i < MIN (wait->wakers->len, max_wakers); i++)
    {
      const TachoWakerSite *waker = wait->wakers->pdata[i];

      tacho_json_open (json, NULL, '{');
      tacho_json_string (json, "kind", kinds[waker->kind]);
      add_site (json, profile, &waker->site);
      tacho_json_close (json, '}');
    }
  tacho_json_close (json, ']');
  tacho_summary_add_amount (json, "unended", profile, wait->unended);
  tacho_summary_add_amount (json, "unknown_waker", profile, wait->unknown);
}

void
tacho_waits_add_json (TachoJson *json, const TachoProfile *profile, const GPtrArray *waits,
                      guint max_waits)
{
  tacho_json_open (json, "waits", '[');
  for (guint i = 0; i < MIN (waits->len, max_waits); i++)
    {
      const TachoWaitSite *wait = waits->pdata[i];

      tacho_json_open (json, NULL, '{');
      tacho_json_string (json, "state", tacho_state_describe (wait->state)->key);
      tacho_json_bool (json, "idle", wait->is_idle);
      tacho_json_bool (json, "gil", wait->is_gil);
      add_site (json, profile, &wait->site);
      add_wakers (json, profile, wait, max_waits);
      tacho_json_close (json, '}');
    }
  tacho_json_close (json, ']');
}

void
tacho_waits_add_wakers_json (TachoJson *json, const TachoProfile *profile, const GPtrArray *waits,
                             guint max_wakers)
{
  static const TachoWaitSite none;
  const TachoWaitSite *wait = waits->len > 0 ? waits->pdata[0] : &none;

  tacho_summary_add_amount (json, "waited", profile, wait->site.amount);
  add_wakers (json, profile, wait, max_wakers);
}
