/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Mappings, execs and forks that the collector threads have seen and the tracker has yet to.
 * /proc shows the present, and this tells which of it was not so at a record's time. */
#pragma once

#include "collector/record.h"

typedef struct TachoLookahead TachoLookahead;

TachoLookahead *tacho_lookahead_new (void);
void tacho_lookahead_free (TachoLookahead *self);

/* From any thread. Takes in mmap, exec and fork records. */
void tacho_lookahead_add (TachoLookahead *self, const TachoRecord *record);

/* Whether, after @time_ns, @pid mapped something over that range, called exec or was reused.
 * With a @size of 0, only the last two count. Where it cannot tell any more, it says yes. */
gboolean tacho_lookahead_changes (TachoLookahead *self, gint32 pid, gint64 time_ns,
                                  guint64 runtime_addr, guint64 size);

/* Whether it can still tell which processes changed after @time_ns. */
gboolean tacho_lookahead_reaches (TachoLookahead *self, gint64 time_ns);

/* The whole name of the program that @exec started, or NULL; see whole-names.h. */
char *tacho_lookahead_take_name (TachoLookahead *self, const TachoRecord *exec);
