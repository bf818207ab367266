/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What the parts of one pipeline share. The pipeline owns it. */
#pragma once

#include "collector/allowance.h"
#include "collector/files/pins.h"
#include "collector/pipeline-options.h"
#include "collector/tracker/lookahead.h"

typedef struct
{
  TachoPipelineOptions options;
  TachoBlockingIo *io;
  TachoPins *pins;
  TachoStackStores *stacks;
  TachoLookahead *lookahead; /* NULL for the past */
  TachoAllowances allowances;
  guint n_memory_loans;
  int epoll_fd;        /* of the workers and of @io */
  guint32 last_serial; /* of a user or an address space */

  /* The dictionary is replaced when it grows too large. Ids kept from another serial are void. */
  TachoDict *dict;
  guint32 dict_serial;
  gint64 generated_ns; /* of the latest sample of a process whose generated code is followed */

  void (*unwound) (gpointer data, guint64 cookie, TachoId stack, TachoEnd end,
                   const char *thread_name);
  void (*doubt) (gpointer data, gint32 pid); /* as tacho_tracker_doubt */
  void (*note) (gpointer data, const char *key, const char *text);
  gpointer data;
} TachoContext;
