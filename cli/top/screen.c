/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "cli/top/screen.h"

#include "cli/top/page.h"
#include "cli/top/terminal.h"

#define MAX_ROWS 2000 /* search finds the rest */
#define MAX_SEARCH 200
#define REDRAW_KEY ('L' & 0x1f)

/* A page that was opened, and where the user is in it. */
typedef struct
{
  TachoTopQuery query;
  TachoTopItem selected; /* none until the user moves, which keeps the bar on the top row */
  int row;
  int first_row;
} Level;

struct TachoTopScreen
{
  const char *target;
  GArray *levels;
  TachoSnapshot *snapshot;
  TachoSnapshot *held; /* the newest, while paused */
  TachoTopPage *page;  /* as last drawn */
  int visible_rows;
  char *message; /* until the next key */
  gboolean searching;
  gboolean paused;
  gboolean ended;
  gboolean garbled;
};

static void
clear_level (gpointer data)
{
  Level *level = data;

  tacho_top_item_clear (&level->query.scope);
  tacho_top_item_clear (&level->query.function);
  tacho_top_item_clear (&level->selected);
  g_free (level->query.search);
}

static Level *
current (const TachoTopScreen *self)
{
  return &g_array_index (self->levels, Level, self->levels->len - 1);
}

static void
start_over (TachoTopScreen *self, TachoGrouping grouping)
{
  Level level = { .query.grouping = grouping };

  g_array_set_size (self->levels, 0);
  g_array_append_val (self->levels, level);
}

TachoTopScreen *
tacho_top_screen_new (const char *target, TachoGrouping grouping)
{
  TachoTopScreen *self = g_new0 (TachoTopScreen, 1);

  self->target = target;
  self->levels = g_array_new (FALSE, FALSE, sizeof (Level));
  g_array_set_clear_func (self->levels, clear_level);
  start_over (self, grouping);
  return self;
}

void
tacho_top_screen_free (TachoTopScreen *self)
{
  g_clear_pointer (&self->page, tacho_top_page_free);
  g_clear_pointer (&self->snapshot, tacho_snapshot_free);
  g_clear_pointer (&self->held, tacho_snapshot_free);
  g_array_unref (self->levels);
  g_free (self->message);
  g_free (self);
}

void
tacho_top_screen_update (TachoTopScreen *self, TachoSnapshot *snapshot)
{
  TachoSnapshot **place = self->paused && self->snapshot != NULL ? &self->held : &self->snapshot;

  g_clear_pointer (place, tacho_snapshot_free);
  *place = snapshot;
}

void
tacho_top_screen_set_ended (TachoTopScreen *self)
{
  self->ended = TRUE;
}

static int
count_rows (const TachoTopScreen *self)
{
  return self->page != NULL ? (int) self->page->items->len : 0;
}

/* NULL if that line is no row. */
static const TachoTopItem *
item_at (const TachoTopScreen *self, int row)
{
  const TachoTopItem *item;

  if (row < 0 || row >= count_rows (self))
    return NULL;
  item = &g_array_index (self->page->items, TachoTopItem, row);
  return item->name != NULL ? item : NULL;
}

/* The nearest row, looking first in the direction of @step; -1 if there is none. */
static int
find_row (const TachoTopScreen *self, int wanted, int step)
{
  for (int turn = 0; turn < 2; turn++, step = -step)
    for (int row = CLAMP (wanted, 0, count_rows (self) - 1); row >= 0 && row < count_rows (self);
         row += step)
      if (item_at (self, row) != NULL)
        return row;
  return -1;
}

static void
move_by (TachoTopScreen *self, int rows)
{
  Level *level = current (self);

  level->row = find_row (self, level->row + rows, rows < 0 ? -1 : 1);
  tacho_top_item_clear (&level->selected);
  if (level->row >= 0)
    level->selected = tacho_top_item_copy (item_at (self, level->row));
}

static void
open_row (TachoTopScreen *self)
{
  const TachoTopQuery *query = &current (self)->query;
  const TachoTopItem *item = item_at (self, current (self)->row);
  Level level = { .query.grouping = query->grouping };

  if (item == NULL)
    return;
  move_by (self, 0);
  if (item->path != NULL)
    {
      level.query.scope = tacho_top_item_copy (&query->scope);
      level.query.function = tacho_top_item_copy (item);
    }
  else if (query->grouping == TACHO_BY_LIBRARY)
    level.query = (TachoTopQuery){ .grouping = TACHO_BY_FUNCTION, .search = g_strdup (item->name) };
  else
    level.query.scope = tacho_top_item_copy (item);
  g_array_append_val (self->levels, level);
}

static void
go_back (TachoTopScreen *self)
{
  if (current (self)->query.search != NULL)
    g_clear_pointer (&current (self)->query.search, g_free);
  else if (self->levels->len > 1)
    g_array_set_size (self->levels, self->levels->len - 1);
}

static gboolean
is_on_screen (const TachoEvent *event, gpointer data)
{
  const TachoTopScreen *self = data;
  const TachoTopQuery *query = &current (self)->query;
  const TachoDict *dict = self->snapshot->profile->dict;
  TachoState state = tacho_event_has_stack (event) ? event->sample.state : TACHO_STATE_RUNNING;

  if (event->type == TACHO_EVENT_WAKE &&
      tacho_dict_task (dict, event->sample.waker.task)->pid != 0 &&
      !tacho_top_query_covers (query, dict, event->sample.waker.task, state))
    return FALSE;
  return event->type == TACHO_EVENT_LOST ||
         (tacho_filter_accepts_whole (event, self->snapshot->filter) &&
          tacho_top_query_covers (query, dict, event->task, state));
}

static void
save (TachoTopScreen *self)
{
  g_autoptr (GError) error = NULL;
  g_autofree char *name = NULL;

  if (self->snapshot == NULL)
    return;
  name = tacho_snapshot_save (self->snapshot, is_on_screen, self, &error);
  self->message = name != NULL ? g_strdup_printf ("Saved as %s", name) : g_strdup (error->message);
}

static void
toggle_pause (TachoTopScreen *self)
{
  self->paused = !self->paused;
  if (self->held != NULL)
    tacho_top_screen_update (self, g_steal_pointer (&self->held));
}

static void
edit_search (TachoTopScreen *self, int key)
{
  Level *level = current (self);
  g_autoptr (GString) text = g_string_new (level->query.search);
  const char *last = g_utf8_find_prev_char (text->str, text->str + text->len);

  if (key == TACHO_KEY_BACKSPACE || key == TACHO_KEY_ESCAPE)
    g_string_truncate (text,
                       last != NULL && key == TACHO_KEY_BACKSPACE ? (gsize) (last - text->str) : 0);
  else if (key >= ' ' && key <= G_MAXUINT8 && text->len < MAX_SEARCH)
    g_string_append_c (text, (char) key);
  self->searching = key != TACHO_KEY_ENTER && key != TACHO_KEY_ESCAPE && key != TACHO_KEY_DOWN;
  g_free (level->query.search);
  level->query.search = text->len > 0 ? g_strdup (text->str) : NULL;
  tacho_top_item_clear (&level->selected);
  level->row = 0;
}

static void
press_movement (TachoTopScreen *self, int key)
{
  const int moves[][2] = {
    { TACHO_KEY_UP, -1 },
    { 'k', -1 },
    { TACHO_KEY_DOWN, 1 },
    { 'j', 1 },
    { TACHO_KEY_PAGE_UP, -self->visible_rows },
    { TACHO_KEY_PAGE_DOWN, self->visible_rows },
    { TACHO_KEY_HOME, -count_rows (self) },
    { TACHO_KEY_END, count_rows (self) },
  };

  for (gsize i = 0; i < G_N_ELEMENTS (moves); i++)
    if (moves[i][0] == key)
      move_by (self, moves[i][1]);
}

static void
press_grouping (TachoTopScreen *self, int key)
{
  static const char keys[] = "fputlc";
  static const TachoGrouping groupings[] = {
    TACHO_BY_FUNCTION, TACHO_BY_PROCESS, TACHO_BY_UNIT,
    TACHO_BY_THREAD,   TACHO_BY_LIBRARY, TACHO_BY_COMMAND
  };
  TachoGrouping shown = g_array_index (self->levels, Level, 0).query.grouping;

  if (key == '\t')
    key = shown == TACHO_BY_FUNCTION ? 'p' : shown == TACHO_BY_PROCESS ? 'u' : 'f';
  for (gsize i = 0; i < G_N_ELEMENTS (groupings); i++)
    if (keys[i] == key)
      start_over (self, groupings[i]);
}

gboolean
tacho_top_screen_press (TachoTopScreen *self, int key)
{
  g_clear_pointer (&self->message, g_free);
  self->garbled = key == REDRAW_KEY;
  if (self->searching)
    edit_search (self, key);
  else if (key == 'q' || key == 'Q')
    return FALSE;
  else if (key == TACHO_KEY_ENTER || key == TACHO_KEY_RIGHT)
    open_row (self);
  else if (key == TACHO_KEY_ESCAPE || key == TACHO_KEY_LEFT || key == TACHO_KEY_BACKSPACE)
    go_back (self);
  else if (key == '/')
    {
      g_clear_pointer (&current (self)->query.search, g_free);
      self->searching = TRUE;
    }
  else if (key == ' ')
    toggle_pause (self);
  else if (key == 's')
    save (self);
  else if (key == 'o')
    current (self)->query.by_total ^= TRUE;
  else if (key == '?' || key == 'h')
    self->message =
        g_strdup ("Also: c commands  t threads  l libraries  Tab next list  o order  Esc back");
  else
    {
      press_movement (self, key);
      press_grouping (self, key);
    }
  return TRUE;
}

/* Keeps the bar on its item as the rows change places, and on the screen. */
static void
follow_selection (TachoTopScreen *self)
{
  Level *level = current (self);
  const TachoTopItem *here = item_at (self, level->row);

  if (here == NULL || !tacho_top_item_equal (here, &level->selected))
    for (int row = 0; row < count_rows (self); row++)
      if (item_at (self, row) != NULL &&
          tacho_top_item_equal (item_at (self, row), &level->selected))
        level->row = row;
  level->row = find_row (self, level->row, 1);
  level->first_row =
      MIN (level->first_row, MIN (level->row - 1, count_rows (self) - self->visible_rows));
  level->first_row = MAX (level->first_row, MAX (level->row - self->visible_rows + 1, 0));
}

static void G_GNUC_PRINTF (5, 6) draw_text (int row, const TachoLayout *layout, TachoStyle style,
                                            gboolean reverse, const char *format, ...)
{
  g_autoptr (GString) line = g_string_new (NULL);
  g_autofree char *text = NULL;
  va_list args;

  va_start (args, format);
  text = g_strdup_vprintf (format, args);
  va_end (args);
  tacho_append_line (line, layout, style, "%s", text);
  tacho_terminal_draw_line (row, g_string_truncate (line, line->len - 1)->str, reverse);
}

/* Returns the next free row. */
static int
draw_status (const TachoTopScreen *self, const TachoLayout *layout)
{
  const TachoTopQuery *query = &current (self)->query;
  g_autofree char *rate = self->snapshot ? tacho_snapshot_describe (self->snapshot) : NULL;
  g_autofree char *warning = self->snapshot ? tacho_snapshot_dup_warning (self->snapshot) : NULL;
  g_autoptr (GString) title = g_string_new (self->paused  ? "PAUSED  "
                                            : self->ended ? "ENDED  "
                                                          : "");
  g_autoptr (GString) wrapped = g_string_new (NULL);
  g_auto (GStrv) lines = NULL;
  int row = 0;

  g_string_append_printf (title, "tacho top: %s", self->target);
  if (query->scope.name != NULL)
    g_string_append_printf (title, " > %s %s", tacho_grouping_get_name (query->grouping),
                            query->scope.name);
  if (query->scope.pid != 0)
    g_string_append_printf (title, " (%d)",
                            query->scope.tid != 0 ? query->scope.tid : query->scope.pid);
  if (query->by_total)
    g_string_append (title, ", by total");
  draw_text (row++, layout, TACHO_BOLD, FALSE, "%s", title->str);
  draw_text (row++, layout, TACHO_PLAIN, FALSE, "%s", rate != NULL ? rate : "Sampling...");
  if (self->snapshot != NULL && self->snapshot->profile->time != TACHO_TIME_CPU)
    {
      g_autofree char *idle = tacho_snapshot_describe_idle (self->snapshot);

      draw_text (row++, layout, TACHO_PLAIN, FALSE, "%s", idle != NULL ? idle : "");
    }

  /* Always two lines, so that the rows do not jump when a warning comes and goes. */
  if (warning != NULL)
    tacho_append_wrapped (wrapped, layout, TACHO_YELLOW, "Warning: ", warning);
  lines = g_strsplit (g_string_append (wrapped, "\n")->str, "\n", -1);
  tacho_terminal_draw_line (row++, lines[0], FALSE);
  tacho_terminal_draw_line (row++, lines[1], FALSE);
  return row;
}

static void
draw_keys (const TachoTopScreen *self, const TachoLayout *layout)
{
  const char *search = current (self)->query.search;
  int row = layout->height - 1;

  if (self->message != NULL)
    draw_text (row, layout, TACHO_PLAIN, TRUE, "%s", self->message);
  else if (self->searching)
    draw_text (row, layout, TACHO_PLAIN, TRUE, "Search: %s_", search != NULL ? search : "");
  else if (search != NULL)
    draw_text (row, layout, TACHO_PLAIN, TRUE,
               "Only \"%s\"  Esc show all  Enter open  Space pause  s save  q quit", search);
  else
    draw_text (row, layout, TACHO_PLAIN, TRUE,
               "%s  Enter open  / search  Space pause  s save  q quit%s",
               self->levels->len > 1 ? "Esc back" : "f/p/u function/process/unit",
               layout->width >= 88 ? "  ? more" : "");
}

void
tacho_top_screen_draw (TachoTopScreen *self)
{
  TachoLayout layout = tacho_terminal_get_layout ();
  const Level *level = current (self);
  int row = draw_status (self, &layout);

  g_clear_pointer (&self->page, tacho_top_page_free);
  if (self->snapshot != NULL)
    self->page = tacho_top_page_new (&level->query, self->snapshot->profile, &layout, MAX_ROWS);
  tacho_terminal_draw_line (row++, self->page != NULL ? self->page->heading : "", FALSE);
  self->visible_rows = MAX (layout.height - row - 1, 1);
  follow_selection (self);
  for (int i = level->first_row; i < level->first_row + self->visible_rows; i++)
    if (self->page != NULL && i < count_rows (self))
      tacho_terminal_draw_line (row++, self->page->lines[i], i == level->row);
    else if (self->page != NULL && i == 0)
      tacho_terminal_draw_line (
          row++, level->query.search != NULL ? "Nothing matches." : "No samples: it is idle.",
          FALSE);
    else
      tacho_terminal_draw_line (row++, "", FALSE);
  draw_keys (self, &layout);
  tacho_terminal_show (self->garbled);
  self->garbled = FALSE;
}
