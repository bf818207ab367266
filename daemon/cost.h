/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What the daemon and its workers cost. */
#pragma once

#include <glib.h>

/* Notes the time from which the uptime counts. */
void tacho_cost_init (void);

/* Adds the keys of GetStatus that are about the processes. */
void tacho_cost_describe (GVariantDict *status);
