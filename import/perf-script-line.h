/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Takes one line of `perf script` apart. Which fields it has depends on -F and is stated nowhere,
 * and names may hold spaces, so fields are known by their shapes and by the widths that perf pads
 * them to. Each parser cuts the line into strings in place. */
#pragma once

#include <glib.h>

typedef struct
{
  guint64 addr;
  const char *function; /* or NULL */
  const char *file;     /* or NULL */
  gboolean is_inlined;
} TachoScriptFrame;

/* What a line lacks is zero. */
typedef struct
{
  const char *comm;
  gint32 pid;
  gint32 tid;
  guint32 cpu;
  gint64 time_ns;
  guint64 period;
  const char *event;
  const char *record; /* such as "PERF_RECORD_LOST lost 3", if it is no sample */
  gboolean has_frame; /* without call chains, the sampled address is on this line */
  TachoScriptFrame frame;
} TachoScriptHeading;

/* Whether it has a field that other text would not have. A heading without one, such as a thread's
 * name and id, shows what it is only by the frames that follow it. */
gboolean tacho_script_is_heading (const char *line);
void tacho_script_parse_heading (char *line, TachoScriptHeading *heading);

/* "  ADDRESS [FUNCTION[+OFFSET]] [(FILE)]". Leaves @line as it is if it is something else. */
gboolean tacho_script_parse_frame (char *line, TachoScriptFrame *frame);

/* "  FILE:LINE [(inlined)]", which -F +srcline puts below a frame. *@source may become NULL. */
void tacho_script_parse_source (char *line, const char **source, guint32 *number,
                                gboolean *is_inlined);
