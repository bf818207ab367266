/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "base/secrets.h"

#include <string.h>

#define MASK "***"
#define BLANKS " \t\r\n"
#define QUOTES "'\""
#define NAME_CHARS G_CSET_A_2_Z G_CSET_a_2_z G_CSET_DIGITS "_.-"

/* A user name this long in a URL is an access token, as GitHub's are. */
#define MIN_TOKEN_LENGTH 20

/* The words of a name are parted by anything but letters, or by a capital as in authToken. */
#define CAPITAL "(?-i:(?<=[a-z])(?=[A-Z]))"
#define WORD_START "(?:(?<![a-z])|" CAPITAL ")"
#define WORD_END "(?:(?![a-z])|" CAPITAL ")"

/* One word of a name makes it a secret's: PGPASSWORD, --api-key, authToken, SECRET_KEY_BASE. */
#define SECRET_NAME                                                                                \
  "pass(word|wd|phrase|code)|secret|credential|"                                                   \
  "(tokens?|(?<!mon)keys?|(?<!by)pass|pwd?|auth|authorization|cookies?)" WORD_END "|" WORD_START   \
  "(pat|psk|jwt|sig)" WORD_END

/* These only tell about a secret, or count words: --no-password, --key-file, --max-tokens. */
#define HARMLESS_NAME                                                                              \
  "^--no-|" WORD_START                                                                             \
  "((file|path|dir|stdin|prompt|size|length|count|type)|(max|min|num)" WORD_END ".{0,30}tokens)$"

/* The options of curl that take no value, and so may stand before the u of -fsSLu. */
#define CURL_SWITCHES "012346aBfgGiIjJklLnNOpqRsSvZ"

#define MAX_DSN_PASSWORD_LENGTH 256

/* Programs that take a password after one letter. */
static const struct
{
  const char *program; /* the start of its name */
  const char *option;
  gboolean takes_next; /* the password may also be the next argument */
} short_options[] = {
  { "mysql", "-p", FALSE }, { "mariadb", "-p", FALSE },  { "sshpass", "-p", TRUE },
  { "mongo", "-p", TRUE },  { "redis-cli", "-a", TRUE }, { "login", "-p", TRUE },
};

typedef enum
{
  PLAIN,
  SECRET,
  LOGIN, /* USER:PASSWORD, as after curl's -u */
} Value;

typedef struct
{
  GString *out;
  gboolean is_argument; /* the text is one argument, and not a script */
  char quote;           /* the one that is open in a script, or 0 */
  Value next;           /* what the option just read makes of the next argument */
  guint programs; /* a bit for each of short_options that was named; a host may be called mongo1 */
  gboolean has_curl;
} Masker;

static gboolean
is_one_of (char c, const char *set)
{
  return c != '\0' && strchr (set, c) != NULL;
}

static gboolean
is_secret_name (const char *name)
{
  static GRegex *secret, *harmless;

  if (g_once_init_enter (&secret))
    {
      harmless = g_regex_new (HARMLESS_NAME, G_REGEX_RAW | G_REGEX_CASELESS, 0, NULL);
      g_once_init_leave (&secret,
                         g_regex_new (SECRET_NAME, G_REGEX_RAW | G_REGEX_CASELESS, 0, NULL));
    }
  return g_regex_match (secret, name, 0, NULL) && !g_regex_match (harmless, name, 0, NULL);
}

/* The end of the argument that @at is in. In a script, that is where a shell would end it. */
static const char *
find_end (const Masker *self, const char *at)
{
  char closer = self->quote;

  if (self->is_argument)
    return strchr (at, '\0');
  for (; *at != '\0' && (closer != 0 || !is_one_of (*at, BLANKS ";&|")); at++)
    if (*at == '\\' && at[1] != '\0' && closer != '\'')
      at++;
    else if (*at == closer)
      closer = 0;
    else if (closer == 0 && is_one_of (*at, QUOTES "`("))
      closer = *at == '(' ? ')' : *at;
  return at;
}

/* Copies up to @start, masks from there to @end, and returns @end. */
static const char *
mask (Masker *self, const char *at, const char *start, const char *end)
{
  g_string_append_len (self->out, at, start - at);
  g_string_append (self->out, start < end ? MASK : "");
  return end;
}

/* Reads the argument at @at if the option before it made that a secret. */
static const char *
mask_argument (Masker *self, const char *at)
{
  const char *user_end = at + strcspn (at, ":" BLANKS);
  Value value = self->next;

  self->next = PLAIN;
  if (value == SECRET && !g_str_has_prefix (at, "--"))
    return mask (self, at, at, find_end (self, at));
  return value == LOGIN && *user_end == ':' ? mask (self, at, user_end + 1, find_end (self, at))
                                            : at;
}

/* @at follows "://". People leave '@' and '/' in passwords unescaped, so the last '@' ends one. */
static const char *
mask_url (Masker *self, const char *at)
{
  const char *user_end = at + strcspn (at, ":/" BLANKS);
  const char *port = user_end + (*user_end == ':');
  const char *end = port + strspn (port, G_CSET_DIGITS);
  const char *host;

  if (*user_end != ':' || (end > port && is_one_of (*end, "/" BLANKS QUOTES)))
    {
      host = memchr (at, '@', (gsize) (user_end - at));
      return host != NULL && host - at >= MIN_TOKEN_LENGTH ? mask (self, at, at, host) : at;
    }
  while (*end != '\0' && *end != self->quote && strncmp (end, "://", 3) != 0 &&
         (self->is_argument || self->quote != 0 || !is_one_of (*end, BLANKS)))
    end++;
  host = memrchr (port, '@', (gsize) (end - port));
  return host != NULL ? mask (self, at, port, host) : at;
}

/* Where the value starts in "=x", " = x", ": x" or "\": x" after a name, or NULL. */
static const char *
find_value (const char *after_name)
{
  static const char *const schemes[] = { "Bearer ", "Basic ", "Token ", NULL };
  const char *at = after_name + strspn (after_name, "\\" QUOTES);
  const char *sign = at + strspn (at, " ");

  if (*sign == '=' && sign == at)
    return sign + 1;
  if (*sign == '=' || (*sign == ':' && !is_one_of (sign[1], ":/")))
    {
      at = sign + 1 + strspn (sign + 1, " ");
      for (const char *const *scheme = schemes; *scheme != NULL; scheme++)
        if (g_ascii_strncasecmp (at, *scheme, strlen (*scheme)) == 0)
          return at + strlen (*scheme);
      return at;
    }
  /* SQL has PASSWORD 'x'. */
  return at == after_name && sign > at && is_one_of (*sign, QUOTES) ? sign : NULL;
}

/* Go's MySQL driver takes me:PASSWORD@tcp(db)/x. Returns the '@' of that, or NULL. */
static const char *
find_dsn_host (const char *colon)
{
  static const char *const hosts[] = { "@tcp(", "@tcp4(", "@tcp6(", "@unix(", "@/", NULL };
  const char *found = NULL;

  if (*colon != ':' || strncmp (colon, "://", 3) == 0)
    return NULL;
  for (const char *at = colon;
       *at != '\0' && !is_one_of (*at, BLANKS) && at < colon + MAX_DSN_PASSWORD_LENGTH; at++)
    for (const char *const *host = hosts; *at == '@' && *host != NULL; host++)
      if (strncmp (at, *host, strlen (*host)) == 0)
        found = at;
  return found;
}

/* Returns the length of the password option that @name starts with, or 0. It counts only once. */
static gsize
take_short_option (Masker *self, const char *name, gboolean *takes_next)
{
  gsize length = 0;

  for (guint i = 0; i < G_N_ELEMENTS (short_options); i++)
    if ((self->programs & 1U << i) && g_str_has_prefix (name, short_options[i].option))
      {
        length = strlen (short_options[i].option);
        *takes_next |= short_options[i].takes_next;
        self->programs &= ~(1U << i);
      }
  return length;
}

/* Reads the name at @at, and its value if that is a secret. Returns where to go on. */
static const char *
read_name (Masker *self, const char *at)
{
  g_autofree char *name = g_strndup (at, strspn (at, NAME_CHARS));
  const char *end = at + strlen (name);
  const char *after = end + (*end != '\0' && *end == self->quote);
  gboolean is_last = *after == '\0' || is_one_of (*after, BLANKS);
  gboolean takes_next = FALSE;
  gsize option_length = take_short_option (self, name, &takes_next);
  const char *letter = *at == '-' ? at + 1 + strspn (at + 1, CURL_SWITCHES) : "";
  const char *value = NULL;
  const char *host;

  if (self->has_curl && is_one_of (*letter, "uU"))
    {
      self->next = LOGIN;
      return mask (self, at, letter + 1, letter + 1);
    }
  if (option_length > 0)
    {
      value = name[option_length] == '\0' && is_last ? NULL : at + option_length;
      self->next = value == NULL && takes_next ? SECRET : PLAIN;
    }
  else if (is_secret_name (name))
    {
      value = find_value (end);
      self->next = value == NULL && is_last && *name == '-' ? SECRET : PLAIN;
    }
  else if (g_str_equal (name, "-u") || (*name == '-' && g_str_has_suffix (name, "-user")))
    {
      self->next = is_last || *end == '=' ? LOGIN : PLAIN;
      end += *end == '=';
    }
  for (guint i = 0; i < G_N_ELEMENTS (short_options) && is_last; i++)
    if (g_str_has_prefix (name, short_options[i].program))
      self->programs |= 1U << i;
  self->has_curl |= is_last && g_str_equal (name, "curl");
  if (value == NULL && (host = find_dsn_host (end)) != NULL)
    return mask (self, at, end + 1, host);
  if (value == NULL)
    return mask (self, at, end, end);
  /* A quote that closes after the name, as in "password": "x", does not hold the value. */
  if (after > end && self->quote != 0)
    return mask (self, at, value, find_end (&(Masker){ .is_argument = FALSE }, value));
  return mask (self, at, value, find_end (self, value));
}

static void
append_masked (Masker *self, const char *text)
{
  const char *passed = text;

  self->quote = 0;
  for (const char *at = text; *at != '\0';)
    {
      if (self->next != PLAIN && !is_one_of (*at, BLANKS) && *at != self->quote &&
          strncmp (at, "\\\n", 2) != 0)
        at = mask_argument (self, at);
      else if (strncmp (at, "://", 3) == 0)
        at = mask_url (self, mask (self, at, at + 3, at + 3));
      else if (is_one_of (*at, NAME_CHARS))
        at = read_name (self, at);
      else
        g_string_append_c (self->out, *at++);

      for (; passed < at && !self->is_argument; passed++)
        if (*passed == '\\' && passed[1] != '\0' && self->quote != '\'')
          passed++;
        else if (*passed == self->quote)
          self->quote = 0;
        else if (self->quote == 0 && is_one_of (*passed, QUOTES))
          self->quote = *passed;
    }
}

/* Whether @argv[@i] is the script of a shell, as after "sh -c" and "bash -e -lc". */
static gboolean
is_script (const char *const *argv, guint i)
{
  if (i < 2 || argv[i - 1][0] != '-' || !g_str_has_suffix (argv[i - 1], "c"))
    return FALSE;
  return g_str_has_suffix (argv[i - 2], "sh") || (i > 2 && g_str_has_suffix (argv[i - 3], "sh"));
}

char *
tacho_mask_command (const char *const *argv)
{
  Masker self = { .out = g_string_new (NULL) };

  for (guint i = 0; argv[i] != NULL; i++)
    {
      self.is_argument = self.next != PLAIN || !is_script (argv, i);
      g_string_append (self.out, i > 0 ? " " : "");
      append_masked (&self, argv[i]);
    }
  return g_string_free (self.out, FALSE);
}

char *
tacho_mask_line (const char *line)
{
  Masker self = { .out = g_string_new (NULL) };

  append_masked (&self, line);
  return g_string_free (self.out, FALSE);
}
