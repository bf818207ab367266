/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The whole terminal, through curses. There is one, so these have no object. */
#pragma once

#include "report/output/terminal-text.h"

/* Other keys are their bytes. */
typedef enum
{
  TACHO_KEY_NONE = -1,
  TACHO_KEY_ESCAPE = 27,
  TACHO_KEY_ENTER = 256,
  TACHO_KEY_BACKSPACE,
  TACHO_KEY_UP,
  TACHO_KEY_DOWN,
  TACHO_KEY_LEFT,
  TACHO_KEY_RIGHT,
  TACHO_KEY_PAGE_UP,
  TACHO_KEY_PAGE_DOWN,
  TACHO_KEY_HOME,
  TACHO_KEY_END,
  TACHO_KEY_OTHER,
} TachoVardictKey;

/* FALSE, with nothing changed, unless standard input and output are a capable terminal. */
gboolean tacho_terminal_open (void);

/* Leaves the terminal as it was found. */
void tacho_terminal_close (void);

/* For SIGTSTP: gives the terminal back, and returns when the process is continued. */
void tacho_terminal_suspend (void);

/* Takes note of a new size too. */
TachoLayout tacho_terminal_get_layout (void);

/* Does not wait. */
int tacho_terminal_read_key (void);

/* @text is safe, and may have colours as tacho_append_cell writes them. Draw from the top down. */
void tacho_terminal_draw_line (int row, const char *text, gboolean reverse);

/* Shows what was drawn; with @afresh, without trusting what the terminal shows now. */
void tacho_terminal_show (gboolean afresh);
