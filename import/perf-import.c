/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "import/perf-import.h"

#include "base/error.h"

gboolean
tacho_perf_convert (const TachoImportJob *job, int fd, GError **error)
{
  return tacho_fail (error, TACHO_ERROR_UNSUPPORTED, "%s: this build cannot read perf.data",
                     job->name);
}
