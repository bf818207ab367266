/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What `tacho report` says about waits. Each @waits is a list of TachoWaitSite. */
#pragma once

#include "report/output/json.h"
#include "report/output/terminal-text.h"
#include "report/waits.h"

/* A paragraph with the share of each state. */
void tacho_waits_append_states (GString *out, const TachoLayout *layout,
                                const TachoProfile *profile);

/* The first @max_waits that are not set aside, of which the first few may pass @max_lines.
 * Unless that is TACHO_UNLIMITED, it leaves out very small ones. */
void tacho_waits_append_largest (GString *out, const TachoLayout *layout,
                                 const TachoProfile *profile, const GPtrArray *waits, int max_waits,
                                 int max_lines);

/* How much is set aside, if anything, and at which of @waits (may be NULL) most of all. */
void tacho_waits_append_idle (GString *out, const TachoLayout *layout, const TachoProfile *profile,
                              const GPtrArray *waits);

/* For the list of tacho_waits_collect_under. */
void tacho_waits_append_wakers (GString *out, const TachoLayout *layout,
                                const TachoProfile *profile, const GPtrArray *waits,
                                int max_wakers);

/* The member "waits". */
void tacho_waits_add_json (TachoJson *json, const TachoProfile *profile, const GPtrArray *waits,
                           guint max_waits);

/* The members "waited", "wakers", "unended" and "unknown_waker". */
void tacho_waits_add_wakers_json (TachoJson *json, const TachoProfile *profile,
                                  const GPtrArray *waits, guint max_wakers);
