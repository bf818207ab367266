/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "report/output/terminal-text.h"

#include "base/text.h"

#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#define ELLIPSIS "..."
#define ELLIPSIS_WIDTH 3

static int
size_from_environment (const char *name, int fallback)
{
  const char *text = g_getenv (name);
  gint64 value;

  return text != NULL && g_ascii_string_to_signed (text, 10, 1, 10000, &value, NULL) ? (int) value
                                                                                     : fallback;
}

TachoLayout
tacho_layout_for_fd (int fd)
{
  const char *no_color = g_getenv ("NO_COLOR");
  TachoLayout layout = {
    .width = size_from_environment ("COLUMNS", 100),
    .height = size_from_environment ("LINES", 32),
    .is_terminal = isatty (fd),
  };
  struct winsize size;

  if (layout.is_terminal && ioctl (fd, TIOCGWINSZ, &size) == 0 && size.ws_col > 0)
    {
      layout.width = size.ws_col;
      layout.height = size.ws_row;
    }
  layout.has_width = layout.is_terminal || size_from_environment ("COLUMNS", 0) > 0;
  layout.width = MAX (layout.width, 40);
  layout.color = layout.is_terminal && (no_color == NULL || *no_color == '\0') &&
                 g_strcmp0 (g_getenv ("TERM"), "dumb") != 0;
  return layout;
}

static int
char_width (const char *at)
{
  gunichar c = (guchar) *at < 0x80 ? (guchar) *at : g_utf8_get_char (at);

  if (c < 0x80)
    return 1;
  return g_unichar_iszerowidth (c) ? 0 : g_unichar_iswide (c) ? 2 : 1;
}

int
tacho_text_width (const char *text)
{
  int width = 0;

  for (const char *at = text; *at != '\0'; at = g_utf8_next_char (at))
    width += char_width (at);
  return width;
}

/* The end of the longest start of @text that fits. */
static const char *
skip_columns (const char *text, int width)
{
  while (*text != '\0' && (width -= char_width (text)) >= 0)
    text = g_utf8_next_char (text);
  return text;
}

/* Keeps up to @tail columns of the end. */
static char *
cut (const char *text, int width, int tail)
{
  int full = tacho_text_width (text);
  const char *head_end, *tail_start;

  if (full <= width)
    return g_strdup (text);
  if (width <= ELLIPSIS_WIDTH)
    return g_strnfill ((gsize) MAX (width, 0), '.');
  tail = MIN (tail, width - ELLIPSIS_WIDTH);
  head_end = skip_columns (text, width - ELLIPSIS_WIDTH - tail);
  tail_start = skip_columns (text, full - tail);
  if (tacho_text_width (tail_start) > tail)
    tail_start = g_utf8_next_char (tail_start);
  return g_strdup_printf ("%.*s" ELLIPSIS "%s", (int) (head_end - text), text, tail_start);
}

char *
tacho_fit_text (const char *text, int width)
{
  g_autofree char *safe = tacho_text (text);

  return cut (safe, width, 0);
}

/* The length of what starts at @at and has brackets that do not nest, or 0. */
static gsize
match_false_bracket (const char *at)
{
  if (g_str_has_prefix (at, "operator"))
    {
      at += strlen ("operator");
      return strlen ("operator") + (g_str_has_prefix (at, "()") ? 2 : strspn (at, "<>=-"));
    }
  return g_str_has_prefix (at, "->") ? 2 : 0;
}

/* Replaces what is inside more than @levels brackets. A group that starts a name is a name itself,
 * as in Rust's "<T as Trait>::f" and Go's "pkg.(*T).f", and so gets one more level. */
static char *
fold_brackets (const char *text, int levels)
{
  GString *out = g_string_new (NULL);
  int depth = 0, limit = levels;

  for (const char *at = text; *at != '\0';)
    {
      gsize length = match_false_bracket (at);
      gboolean opens = length == 0 && (*at == '<' || *at == '(');

      if (length == 0 && (*at == '>' || *at == ')') && depth > 0)
        depth--;
      if (opens && depth == 0)
        limit = levels + (at == text || at[-1] == '.');
      if (depth <= limit)
        g_string_append_len (out, at, (gssize) MAX (length, 1));
      if (opens && depth++ == limit && at[1] != ')' && at[1] != '>')
        g_string_append (out, ELLIPSIS);
      at += MAX (length, 1);
    }
  return g_string_free (out, FALSE);
}

/* Drops as few outer namespaces as will do, and else the middle. */
static char *
drop_scopes (const char *text, const char *separator, int width)
{
  gsize length = strlen (text);
  const char *scope = text + length - MIN (length, (gsize) MAX (width - ELLIPSIS_WIDTH, 0));

  scope = tacho_text_width (text) > width ? strstr (scope, separator) : NULL;
  if (scope != NULL)
    return g_strconcat (ELLIPSIS, scope, NULL);
  return cut (text, width, (int) ((gint64) width * 2 / 3));
}

char *
tacho_fit_function (const char *name, guint32 marks, int width)
{
  const char *suffix = tacho_marks_get_suffix (marks);
  g_autofree char *text = tacho_text (name);
  g_autofree char *fitted = NULL;

  width -= (int) strlen (suffix);
  for (int levels = 3; levels >= 0 && tacho_text_width (text) > width; levels--)
    {
      char *folded = fold_brackets (text, levels);

      g_free (text);
      text = folded;
    }
  fitted = drop_scopes (
      text,
      tacho_marks_get_code (marks) == TACHO_CODE_JAVA && strchr (text, ' ') == NULL ? "." : "::",
      width);
  return g_strconcat (fitted, *suffix != '\0' ? " " : NULL, suffix + 1, NULL);
}

void
tacho_append_cell (GString *out, const TachoLayout *layout, TachoStyle style, const char *text,
                   int width)
{
  static const int codes[] = {
    [TACHO_BOLD] = 1,   [TACHO_DIM] = 2,     [TACHO_RED] = 31,
    [TACHO_GREEN] = 32, [TACHO_YELLOW] = 33, [TACHO_CYAN] = 36,
  };

  if (layout->color && style != TACHO_PLAIN)
    g_string_append_printf (out, "\033[%dm%s\033[0m", codes[style], text);
  else
    g_string_append (out, text);
  for (int used = width > 0 ? tacho_text_width (text) : 0; used < width; used++)
    g_string_append_c (out, ' ');
}

void
tacho_append_line (GString *out, const TachoLayout *layout, TachoStyle style, const char *format,
                   ...)
{
  g_autofree char *text = NULL;
  g_autofree char *fitted = NULL;
  va_list args;

  va_start (args, format);
  text = g_strdup_vprintf (format, args);
  va_end (args);
  fitted = tacho_fit_text (text, layout->width);
  tacho_append_cell (out, layout, style, fitted, 0);
  g_string_append_c (out, '\n');
}

int
tacho_append_wrapped (GString *out, const TachoLayout *layout, TachoStyle style, const char *label,
                      const char *text)
{
  g_autofree char *safe = tacho_text (text);
  int indent = tacho_text_width (label), lines = 0;
  const char *at = safe;

  do
    {
      const char *end = skip_columns (at, MAX (layout->width - indent, 10));
      const char *space = *end != '\0' ? memrchr (at, ' ', (gsize) (end - at) + 1) : NULL;

      if (space != NULL && space > at)
        end = space;
      tacho_append_cell (out, layout, lines == 0 ? style : TACHO_PLAIN, lines == 0 ? label : "",
                         indent);
      g_string_append_c (g_string_append_len (out, at, end - at), '\n');
      at = end + strspn (end, " ");
      lines++;
    }
  while (*at != '\0');
  return lines;
}

TachoStyle
tacho_style_for_share (double share)
{
  return share >= 0.2 ? TACHO_RED : share >= 0.05 ? TACHO_YELLOW : TACHO_PLAIN;
}

void
tacho_append_share (GString *out, const TachoLayout *layout, double share, gboolean by_heat)
{

  char text[32] = "  <0.1%";

  if (share == 0 || share >= 0.0005)
    g_snprintf (text, sizeof text, "%6.1f%%", 100 * share);
  tacho_append_cell (out, layout, by_heat ? tacho_style_for_share (share) : TACHO_PLAIN, text, 0);
}

int
tacho_count_lines (const char *text)
{
  int lines = 0;

  for (; *text != '\0'; text++)
    lines += *text == '\n';
  return lines;
}
