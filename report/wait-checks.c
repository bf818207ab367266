/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "report/wait-checks.h"

#include "base/error.h"
#include "capture/notes.h"
#include "report/origin.h"

static guint
count_without_waits (const GPtrArray *readers)
{
  guint count = 0;

  for (guint i = 0; i < readers->len; i++)
    count += g_strcmp0 (tacho_reader_get_meta (readers->pdata[i], "waits"), "yes") != 0;
  return count;
}

static const char *
get_remedy (const GPtrArray *readers)
{
  return tacho_origin_of (readers->pdata[0]).source == TACHO_SOURCE_HISTORY
             ? "the history keeps them with Waits=yes under [History] in tachod.conf"
             : "record with --wall";
}

gboolean
tacho_require_waits (const TachoMerge *merge, const char *option, GError **error)
{
  const GPtrArray *readers = tacho_merge_get_readers (merge);

  return readers->len == 0 || count_without_waits (readers) < readers->len ||
         tacho_fail (error, TACHO_ERROR_NOT_FOUND, "%s needs waits, and none were recorded; %s",
                     option, get_remedy (readers));
}

gboolean
tacho_require_waits_for (const TachoMerge *merge, const TachoFilterSpec *spec, GError **error)
{
  if (spec->time == TACHO_TIME_WAIT || spec->time == TACHO_TIME_WALL)
    return tacho_require_waits (
        merge, spec->time == TACHO_TIME_WAIT ? "--time wait" : "--time wall", error);
  return !tacho_filter_spec_names_waits (spec) || tacho_require_waits (merge, "--state", error);
}

void
tacho_check_waits (const TachoProfile *profile, GPtrArray *notes)
{
  const GPtrArray *readers = tacho_merge_get_readers (profile->merge);

  if (profile->time != TACHO_TIME_CPU && count_without_waits (readers) > 0)
    tacho_notes_add (notes, "partial-waits",
                     "a part of the input was recorded without waits, and has only its CPU time "
                     "here; --time cpu treats all parts alike");
}
