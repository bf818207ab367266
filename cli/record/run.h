/* SPDX-License-Identifier: GPL-2.0-or-later */
/* One run of `tacho record`, from the fork of the command to the finished file. */
#pragma once

#include "cli/record/recorder.h"

typedef struct
{
  TachoRecordingOptions recording;
  char **command; /* or NULL */
  const char *output_path;
  gint64 window_ns; /* 0 to keep everything */
  gboolean use_daemon;
  gboolean quiet;
} TachoRecordPlan;

/* Sets @status to the command's exit status, or 0. */
gboolean tacho_record_run (const TachoGlobals *globals, const TachoRecordPlan *plan, int *status,
                           GError **error);
