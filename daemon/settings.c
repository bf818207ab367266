/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "daemon/settings.h"

#include "base/clock.h"
#include "base/error.h"
#include "base/io.h"
#include "base/units.h"
#include "config.h"

#include <errno.h>
#include <fcntl.h>

#define KIB G_GUINT64_CONSTANT (1024)
#define MIB (1024 * KIB)
#define MINUTE_NS (60 * TACHO_NS_PER_SECOND)
#define DAY_NS (24 * 60 * MINUTE_NS)
#define MAX_FILE_SIZE (64 * KIB)
#define BYTE_ORDER_MARK "\xef\xbb\xbf"

typedef enum
{
  KIND_SWITCH,
  KIND_PATH,
  KIND_NUMBER,
  KIND_PERCENT,
  KIND_SIZE,
  KIND_ROOM,
  KIND_DURATION,
} Kind;

typedef struct
{
  const char *section;
  const char *name;
  Kind kind;
  gsize offset;
  guint64 least;
  guint64 most;
} Key;

#define AT(field) offsetof (TachoSettings, field)

static const Key keys[] = {
  { "History", "Enabled", KIND_SWITCH, AT (history), 0, 0 },
  { "History", "Directory", KIND_PATH, AT (history_dir), 0, 0 },
  { "History", "Cgroup", KIND_PATH, AT (history_cgroup), 0, 0 },
  { "History", "Frequency", KIND_NUMBER, AT (history_frequency), 1, 1000 },
  { "History", "Waits", KIND_SWITCH, AT (history_waits), 0, 0 },
  { "History", "MaxSize", KIND_SIZE, AT (max_size), 64 * KIB, G_MAXINT64 },
  { "History", "MaxAge", KIND_DURATION, AT (max_age_ns), TACHO_NS_PER_SECOND, 36500 * DAY_NS },
  { "History", "MaxUserShare", KIND_PERCENT, AT (max_user_percent), 1, 100 },
  { "History", "KeepFree", KIND_ROOM, AT (keep_free), 0, 100 },
  { "Limits", "RecordingsPerUser", KIND_NUMBER, AT (recordings_per_user), 1, 32 },
  { "Limits", "MaxFrequency", KIND_NUMBER, AT (max_frequency), 1, 100000 },
  { "Limits", "MaxDuration", KIND_DURATION, AT (max_duration_ns), TACHO_NS_PER_SECOND,
    49 * DAY_NS },
  { "Limits", "MaxRecordingSize", KIND_SIZE, AT (max_recording_size), 64 * KIB, G_MAXINT64 },
  { "Limits", "KeepFinished", KIND_DURATION, AT (keep_finished_ns), TACHO_NS_PER_SECOND,
    49 * DAY_NS },
};

static const TachoSettings defaults = {
  .history = TRUE,
  .history_frequency = 19,
  .max_size = 1024 * MIB,
  .max_age_ns = 14 * DAY_NS,
  .max_user_percent = 75,
  .keep_free = { TACHO_KEEP_FREE_AUTO, 0 },
  .recordings_per_user = 4,
  .max_frequency = 10000,
  .max_duration_ns = DAY_NS,
  .max_recording_size = 256 * MIB,
  .keep_finished_ns = 10 * MINUTE_NS,
};

static gboolean
same_word (const char *a, const char *b)
{
  return g_ascii_strcasecmp (a, b) == 0;
}

static gboolean
parse_switch (const char *text, gboolean *value, GError **error)
{
  static const char *const words[] = { "no", "yes", "false", "true", "off", "on", "0", "1" };

  for (guint i = 0; i < G_N_ELEMENTS (words); i++)
    if (same_word (text, words[i]))
      {
        *value = i % 2;
        return TRUE;
      }
  return tacho_fail (error, TACHO_ERROR_USAGE, "'%s' is neither yes nor no", text);
}

static gboolean
parse_path (const char *text, char **value, GError **error)
{
  if (text[0] != '\0' && (text[0] != '/' || !g_utf8_validate (text, -1, NULL)))
    return tacho_fail (error, TACHO_ERROR_USAGE, "'%s' is not an absolute path in UTF-8", text);
  g_free (*value);
  *value = text[0] != '\0' ? g_strdup (text) : NULL;
  return TRUE;
}

static gboolean
check_range (const Key *key, guint64 value, const char *text, GError **error)
{
  guint64 bound = CLAMP (value, key->least, key->most);
  g_autofree char *shown = NULL;

  if (bound == value)
    return TRUE;
  shown = key->kind == KIND_SIZE ? tacho_format_size (bound) : tacho_format_duration (bound);
  return tacho_fail (error, TACHO_ERROR_USAGE, "'%s' is %s than %s", text,
                     value < bound ? "less" : "more", shown);
}

static gboolean
parse_percent (const Key *key, const char *text, guint *value, GError **error)
{
  char *rest;
  guint64 number = g_ascii_strtoull (text, &rest, 10);

  if (rest == text || number < key->least || number > key->most ||
      !g_str_equal (rest + (*rest == ' '), "%"))
    return tacho_fail (error, TACHO_ERROR_USAGE, "'%s' is not a whole percentage from %u%% to %u%%",
                       text, (guint) key->least, (guint) key->most);
  *value = (guint) number;
  return TRUE;
}

static gboolean
parse_room (const Key *key, const char *text, TachoRoom *room, GError **error)
{
  *room = (TachoRoom){ same_word (text, "auto") ? TACHO_KEEP_FREE_AUTO : 0, 0 };
  if (g_str_has_suffix (text, "%"))
    return parse_percent (key, text, &room->percent, error);
  return same_word (text, "auto") || tacho_parse_size (text, &room->bytes, error);
}

static gboolean
parse_value (const Key *key, const char *text, gpointer field, GError **error)
{
  guint64 number;

  if ((key->kind == KIND_SIZE || key->kind == KIND_DURATION) && same_word (text, "infinity"))
    {
      *(guint64 *) field = key->most;
      return TRUE;
    }
  switch (key->kind)
    {
    case KIND_SWITCH:
      return parse_switch (text, field, error);
    case KIND_PATH:
      return parse_path (text, field, error);
    case KIND_NUMBER:
      if (!g_ascii_string_to_unsigned (text, 10, key->least, key->most, &number, NULL))
        return tacho_fail (error, TACHO_ERROR_USAGE, "'%s' is not a whole number from %u to %u",
                           text, (guint) key->least, (guint) key->most);
      *(guint *) field = (guint) number;
      return TRUE;
    case KIND_PERCENT:
      return parse_percent (key, text, field, error);
    case KIND_ROOM:
      return parse_room (key, text, field, error);
    case KIND_SIZE:
      return tacho_parse_size (text, field, error) &&
             check_range (key, *(guint64 *) field, text, error);
    case KIND_DURATION:
      /* Read as seconds, "MaxAge=14" would wipe the history. */
      if (g_ascii_isdigit (text[strlen (text) - 1]))
        return tacho_fail (error, TACHO_ERROR_USAGE, "'%s' needs a unit, as in 30s, 10min or 14d",
                           text);
      return tacho_parse_duration (text, field, error) &&
             check_range (key, *(guint64 *) field, text, error);
    }
  g_assert_not_reached ();
}

static char *
strip_comment (char *line)
{
  for (char *at = line; *at != '\0'; at++)
    if ((*at == '#' || *at == ';') && (at == line || g_ascii_isspace (at[-1])))
      {
        *at = '\0';
        break;
      }
  return g_strstrip (line);
}

static char *
unquote (char *text)
{
  gsize length = strlen (text);

  if (length < 2 || (text[0] != '"' && text[0] != '\'') || text[length - 1] != text[0])
    return text;
  text[length - 1] = '\0';
  return text + 1;
}

/* As in systemd's files, an empty value brings the default back. */
static gboolean
set_value (TachoSettings *self, const TachoSettings *unset, const Key *key, const char *text,
           GError **error)
{
  static const gsize sizes[] = {
    [KIND_SWITCH] = sizeof (gboolean), [KIND_NUMBER] = sizeof (guint),
    [KIND_PERCENT] = sizeof (guint),   [KIND_SIZE] = sizeof (guint64),
    [KIND_ROOM] = sizeof (TachoRoom),  [KIND_DURATION] = sizeof (gint64),
  };
  gpointer field = G_STRUCT_MEMBER_P (self, key->offset);

  if (*text != '\0' || key->kind == KIND_PATH)
    return parse_value (key, text, field, error);
  memcpy (field, (const char *) unset + key->offset, sizes[key->kind]);
  return TRUE;
}

/* Names are unique, so a section's heading only helps the reader. */
static gboolean
parse_line (TachoSettings *self, const TachoSettings *unset, char *line, GError **error)
{
  char *equals = strchr (line, '=');

  if (line[0] == '\0' || same_word (line, "[History]") || same_word (line, "[Limits]"))
    return TRUE;
  if (equals == NULL)
    return tacho_fail (error, TACHO_ERROR_USAGE, "'%s' is not KEY=VALUE, [History] or [Limits]",
                       line);
  *equals = '\0';
  g_strchomp (line);
  for (const Key *key = keys; key < keys + G_N_ELEMENTS (keys); key++)
    if (same_word (line, key->name))
      {
        if (set_value (self, unset, key, unquote (g_strchug (equals + 1)), error))
          return TRUE;
        g_prefix_error (error, "%s: ", key->name);
        return FALSE;
      }
  return tacho_fail (
      error, TACHO_ERROR_USAGE,
      "there is no setting '%s'; docs/using/service.md and 'man tachod.conf' list them", line);
}

static gboolean
parse_file (TachoSettings *self, const char *path, gboolean optional, GError **error)
{
  tacho_autofd int fd = open (path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
  g_autofree char *text = g_malloc0 (MAX_FILE_SIZE + 1);
  g_auto (GStrv) lines = NULL;
  const TachoSettings unset = *self;
  gssize size;

  if (fd < 0 && errno == ENOENT && optional)
    return TRUE;
  size = fd >= 0 ? tacho_pread_all (fd, text, MAX_FILE_SIZE, 0) : -1;
  if (size < 0)
    return tacho_fail_errno (error, errno, "cannot read %s", path);
  if (size == MAX_FILE_SIZE)
    return tacho_fail (error, TACHO_ERROR_USAGE, "%s is too large: the limit is 64 KiB", path);
  if (strlen (text) != (gsize) size)
    return tacho_fail (error, TACHO_ERROR_USAGE, "%s holds zero bytes; save it as UTF-8", path);

  lines = g_regex_split_simple (
      "\r\n?|\n", text + (g_str_has_prefix (text, BYTE_ORDER_MARK) ? strlen (BYTE_ORDER_MARK) : 0),
      G_REGEX_RAW, 0);
  for (guint i = 0; lines[i] != NULL; i++)
    if (!parse_line (self, &unset, strip_comment (lines[i]), error))
      {
        g_prefix_error (error, "%s:%u: ", path, i + 1);
        return FALSE;
      }
  return TRUE;
}

static void
clear (gpointer data)
{
  TachoSettings *self = data;

  g_clear_pointer (&self->history_dir, g_free);
  g_clear_pointer (&self->history_cgroup, g_free);
}

TachoSettings *
tacho_settings_load (const TachoFlags *flags, GError **error)
{
  g_autoptr (TachoSettings) self = g_atomic_rc_box_new (TachoSettings);
  gboolean wanted = flags->history_dir != NULL || flags->history_cgroup != NULL;
  gboolean own_file = flags->config != NULL;

  *self = defaults;
  self->history = wanted || !flags->session_bus;
  if (!parse_file (self, own_file ? flags->config : TACHO_CONFIG_FILE, !own_file, error))
    return NULL;
  if (flags->session_bus && !own_file)
    {
      /* Whether, where and what the system's daemon records is not a session daemon's affair. */
      clear (self);
      self->history = wanted;
    }
  if (flags->history_cgroup != NULL)
    {
      g_free (self->history_cgroup);
      self->history_cgroup = g_strdup (flags->history_cgroup);
    }
  if (flags->history_dir != NULL)
    {
      g_free (self->history_dir);
      self->history_dir = g_canonicalize_filename (flags->history_dir, NULL);
    }
  if (self->history_dir == NULL)
    self->history_dir = flags->session_bus
                            ? g_build_filename (g_get_user_state_dir (), "tacho", NULL)
                            : g_strdup (TACHO_STATE_DIR);
  return g_steal_pointer (&self);
}

TachoSettings *
tacho_settings_ref (TachoSettings *self)
{
  return g_atomic_rc_box_acquire (self);
}

void
tacho_settings_unref (TachoSettings *self)
{
  g_atomic_rc_box_release_full (self, clear);
}

static char *
format_room (const TachoRoom *room)
{
  if (room->percent > 0)
    return g_strdup_printf ("%u%%", room->percent);
  return room->bytes == TACHO_KEEP_FREE_AUTO ? g_strdup ("auto") : tacho_format_size (room->bytes);
}

static char *
format_value (const Key *key, gconstpointer field)
{
  switch (key->kind)
    {
    case KIND_SWITCH:
      return g_strdup (*(const gboolean *) field ? "yes" : "no");
    case KIND_PATH:
      return g_strdup (*(char *const *) field != NULL ? *(char *const *) field : "");
    case KIND_NUMBER:
      return g_strdup_printf ("%u", *(const guint *) field);
    case KIND_PERCENT:
      return g_strdup_printf ("%u%%", *(const guint *) field);
    case KIND_ROOM:
      return format_room (field);
    case KIND_SIZE:
      if (*(const guint64 *) field == key->most)
        return g_strdup ("infinity");
      return tacho_format_size (*(const guint64 *) field);
    case KIND_DURATION:
      return tacho_format_duration (*(const gint64 *) field);
    }
  g_assert_not_reached ();
}

char *
tacho_settings_format (const TachoSettings *self)
{
  GString *text = g_string_new (NULL);

  for (const Key *key = keys; key < keys + G_N_ELEMENTS (keys); key++)
    {
      g_autofree char *value = format_value (key, (const char *) self + key->offset);

      if (key == keys || !g_str_equal (key->section, key[-1].section))
        g_string_append_printf (text, "[%s]\n", key->section);
      g_string_append_printf (text, "%s=%s\n", key->name, value);
    }
  return g_string_free (text, FALSE);
}
