/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "report/remedy.h"

#define NEEDS_DWARF                                                                                \
  "'perf record -g' needs frame pointers: use '--call-graph dwarf', or 'tacho record'"
#define NEEDS_FILES "give --symfs, or unpack that machine's 'perf archive' in ~/.debug"

static const char *const perf_ends[TACHO_N_ENDS] = {
  [TACHO_END_COPY_LIMIT] = "use 'perf record --call-graph dwarf,65528', or 'tacho record'",
  [TACHO_END_UNREADABLE] = "use 'tacho record'",
  [TACHO_END_OTHER_STACK] = "use 'tacho record'",
  [TACHO_END_BAD_FRAME] = NEEDS_DWARF,
  [TACHO_END_UNMAPPED] = NEEDS_DWARF,
  [TACHO_END_NO_FILE] = NEEDS_FILES,
};

static const char *const perf_unknowns[TACHO_N_UNKNOWNS] = {
  [TACHO_UNKNOWN_NO_SYMBOL] = "install its debug package, or give --debug-dir",
  [TACHO_UNKNOWN_FILE_MISSING] = NEEDS_FILES,
  [TACHO_UNKNOWN_FILE_CHANGED] = NEEDS_FILES,
  [TACHO_UNKNOWN_KERNEL_HIDDEN] = "unpack that machine's 'perf archive' in ~/.debug",
};

static TachoReason
adapt (const TachoProfile *profile, const TachoReason *usual, const char *for_perf)
{
  TachoReason reason = *usual;

  if (for_perf != NULL && tacho_profile_has_source (profile, "perf.data"))
    reason.remedy = for_perf;
  return reason;
}

TachoReason
tacho_remedy_for_end (const TachoProfile *profile, TachoEnd end)
{
  return adapt (profile, tacho_end_describe (end), end < TACHO_N_ENDS ? perf_ends[end] : NULL);
}

TachoReason
tacho_remedy_for_unknown (const TachoProfile *profile, TachoUnknown unknown)
{
  return adapt (profile, tacho_unknown_describe (unknown),
                unknown < TACHO_N_UNKNOWNS ? perf_unknowns[unknown] : NULL);
}
