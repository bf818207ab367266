/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "cli/top/terminal.h"

#include <curses.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <unistd.h>

#define FIRST_COLOR_CODE 30

static SCREEN *screen;

static void
do_nothing (int number G_GNUC_UNUSED)
{
}

gboolean
tacho_terminal_open (void)
{
  /* Unless SIGTSTP has a handler, ncurses ignores it while it draws, which drops a waiting one. */
  signal (SIGTSTP, do_nothing);
  if (!isatty (STDIN_FILENO) || !isatty (STDOUT_FILENO) ||
      (screen = newterm (NULL, stdout, stdin)) == NULL)
    return FALSE;
  if (tigetstr ("cup") == NULL)
    {
      tacho_terminal_close ();
      return FALSE;
    }
  cbreak ();
  noecho ();
  curs_set (0);
  keypad (stdscr, TRUE);
  nodelay (stdscr, TRUE);
  set_escdelay (25);
  if (has_colors () && start_color () == OK && use_default_colors () == OK)
    for (short color = COLOR_RED; color <= COLOR_CYAN; color++)
      init_pair (color, color, -1);
  return TRUE;
}

void
tacho_terminal_close (void)
{
  endwin ();
  g_clear_pointer (&screen, delscreen);
}

void
tacho_terminal_suspend (void)
{
  endwin ();
  raise (SIGSTOP);
}

TachoLayout
tacho_terminal_get_layout (void)
{
  TachoLayout layout = tacho_layout_for_fd (STDOUT_FILENO);
  struct winsize size;

  if (ioctl (STDOUT_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 0 &&
      is_term_resized (size.ws_row, size.ws_col))
    {
      resize_term (size.ws_row, size.ws_col);
      clearok (curscr, TRUE);
    }
  layout.width = COLS;
  layout.height = LINES;
  return layout;
}

int
tacho_terminal_read_key (void)
{
  static const int keys[][2] = {
    { ERR, TACHO_KEY_NONE },
    { '\n', TACHO_KEY_ENTER },
    { '\r', TACHO_KEY_ENTER },
    { KEY_ENTER, TACHO_KEY_ENTER },
    { '\b', TACHO_KEY_BACKSPACE },
    { 127, TACHO_KEY_BACKSPACE },
    { KEY_BACKSPACE, TACHO_KEY_BACKSPACE },
    { KEY_UP, TACHO_KEY_UP },
    { KEY_DOWN, TACHO_KEY_DOWN },
    { KEY_LEFT, TACHO_KEY_LEFT },
    { KEY_RIGHT, TACHO_KEY_RIGHT },
    { KEY_PPAGE, TACHO_KEY_PAGE_UP },
    { KEY_NPAGE, TACHO_KEY_PAGE_DOWN },
    { KEY_HOME, TACHO_KEY_HOME },
    { KEY_END, TACHO_KEY_END },
  };
  int key = getch ();

  for (gsize i = 0; i < G_N_ELEMENTS (keys); i++)
    if (keys[i][0] == key)
      return keys[i][1];
  return key <= G_MAXUINT8 ? key : TACHO_KEY_OTHER;
}

static attr_t
attribute_of (long code)
{
  if (code > FIRST_COLOR_CODE)
    return COLOR_PAIR (code - FIRST_COLOR_CODE);
  return code == 1 ? A_BOLD : code == 2 ? A_DIM : A_NORMAL;
}

void
tacho_terminal_draw_line (int row, const char *text, gboolean reverse)
{
  if (move (row, 0) == ERR)
    return;
  attrset (A_NORMAL);
  clrtoeol ();
  /* What is too long runs into the next row, which is cleared when its turn comes. */
  while (*text != '\0' && getcury (stdscr) == row)
    {
      gsize length = strcspn (text, "\033");
      char *end;
      long code;

      addnstr (text, (int) length);
      text += length;
      if (*text == '\0')
        break;
      code = strtol (text + strlen ("\033["), &end, 10);
      attrset (attribute_of (code));
      text = end + strlen ("m");
    }
  if (reverse)
    mvchgat (row, 0, -1, A_REVERSE, 0, NULL);
}

void
tacho_terminal_show (gboolean afresh)
{
  if (afresh)
    clearok (curscr, TRUE);
  refresh ();
}
