/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "cli/verbs/page.h"

#include "report/quality.h"

#define MAX_BINS 10000

gboolean
tacho_cli_write_page (TachoInput *input, TachoPageOptions options, TachoOutput *out, GError **error)
{
  g_autoptr (TachoProfile) profile = NULL;
  g_autoptr (TachoChanges) changes = NULL;
  g_autoptr (GPtrArray) warnings = NULL;
  g_autoptr (GError) failure = NULL;

  profile = tacho_input_aggregate_public (input, MAX_BINS,
                                          TACHO_PROFILE_RECORDED | TACHO_PROFILE_THIN, error);
  if (profile == NULL)
    return FALSE;
  if (tacho_quality_is_history (tacho_input_get_merge (input)))
    options.changes = changes = tacho_input_find_changes (input, profile, &failure);
  options.lacks_changes = failure != NULL;
  if (failure != NULL)
    tacho_cli_say ("warning: the page will not show lasting changes: %s", failure->message);
  warnings = tacho_input_redact (input, profile);
  tacho_write_page (profile, &options, out);
  if (!tacho_output_finish (out, error))
    return FALSE;
  tacho_input_say_warnings (warnings);
  return TRUE;
}
