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
  "pass(word|wd|phrase|code)|secret|credential|sess(ion)?[_-]?ids?" WORD_END "|"                   \
  "(tokens?|(?<!mon)keys?|(?<!by)pass|pwd?|auth|authorization|cookies?)" WORD_END "|" WORD_START   \
  "(pat|psk|jwt|sig)" WORD_END

/* These only tell about a secret, or count words: --no-password, --key-file, --max-tokens. */
#define HARMLESS_NAME                                                                              \
  "^--no-|" WORD_START                                                                             \
  "((file|path|dir|stdin|prompt|size|length|count|type)|(max|min|num)" WORD_END ".{0,30}tokens)$"

/* Services and hosts are called so: sshd-auth, auth.internal. Options and X- headers are not. */
#define SERVICE_NAME "^(?!-|x-)(.*[._-])?auth([._-].*)?$"

/* What may stand between a name and its sign: the ends of "password" and of user[password][0]. */
#define NAME_CLOSERS "\\]" QUOTES

/* The options of curl that take no value, and so may stand before the u of -fsSLu. */
#define CURL_SWITCHES "012346aBfgGiIjJklLnNOpqRsSvZ"

#define MAX_DSN_PASSWORD_LENGTH 256
#define MAX_SUBSCRIPTS 4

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

typedef enum
{
  SCRIPT,
  ARGUMENT,
  TITLE, /* the first argument, which a server may overwrite with its others and blanks between */
} Text;

typedef struct
{
  GString *out;
  Text kind;
  char quote;     /* the one that is open in a script, or 0 */
  Value next;     /* what the option just read makes of the next argument */
  guint programs; /* a bit for each of short_options that was named; a host may be called mongo1 */
  gboolean has_curl;
  gboolean has_identified; /* MySQL has IDENTIFIED [WITH plugin] BY 'x' */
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

/* Whether "auth" is all that makes @name a secret's, and it may as well be a service's. */
static gboolean
is_service_name (const char *name)
{
  g_autoptr (GString) rest = g_string_new (name);

  return g_string_replace (rest, "auth", "", 1) > 0 && !is_secret_name (rest->str) &&
         g_regex_match_simple (SERVICE_NAME, name, G_REGEX_RAW | G_REGEX_CASELESS, 0);
}

/* Returns the end of the port number at @at, or NULL if there is none. */
static const char *
skip_port (const char *at)
{
  gsize length = strspn (at, G_CSET_DIGITS);

  if (length == 0 || length > strlen ("65535"))
    return NULL;
  return at[length] == '\0' || is_one_of (at[length], "/" BLANKS QUOTES) ? at + length : NULL;
}

/* A title does not show which blanks were within an argument, so only a long option ends one. */
static const char *
find_next_option (const char *at)
{
  for (char closer = 0; *at != '\0'; at++)
    if (*at == '\\' && at[1] != '\0')
      at++;
    else if (*at == closer)
      closer = 0;
    else if (closer == 0 && is_one_of (*at, QUOTES))
      closer = *at;
    else if (closer == 0 && strncmp (at, " --", 3) == 0 && g_ascii_isalpha (at[3]))
      break;
  return at;
}

/* The end of the argument that @at is in. In a script, that is where a shell would end it. */
static const char *
find_end (const Masker *self, const char *at)
{
  char closer = self->quote;

  if (self->kind != SCRIPT)
    return self->kind == TITLE ? find_next_option (at) : strchr (at, '\0');
  for (; *at != '\0' && (closer != 0 || !is_one_of (*at, BLANKS ";&|")); at++)
    if (*at == '\\' && at[1] != '\0' && closer != '\'')
      at++;
    else if (*at == closer)
      closer = 0;
    else if (closer == 0 && is_one_of (*at, QUOTES "`("))
      closer = *at == '(' ? ')' : *at;
  return at;
}

/* Notes the word of @length bytes at @at if it is a program with password options of its own. */
static void
note_program (Masker *self, const char *at, gsize length)
{
  for (guint i = 0; i < G_N_ELEMENTS (short_options); i++)
    if (strncmp (at, short_options[i].program, strlen (short_options[i].program)) == 0)
      self->programs |= 1U << i;
  self->has_curl |= length == strlen ("curl") && strncmp (at, "curl", length) == 0;
}

/* Copies up to @start, masks from there to @end, and returns @end. */
static const char *
mask (Masker *self, const char *at, const char *start, const char *end)
{
  g_string_append_len (self->out, at, start - at);
  g_string_append (self->out, start < end ? MASK : "");
  /* The mask covers the program in the title "TOKEN=x mysql --host db -pSECRET". */
  for (const char *word = start; self->kind == TITLE && word < end; word++)
    if (is_one_of (*word, " /"))
      note_program (self, word + 1, strspn (word + 1, NAME_CHARS));
  return end;
}

/* Masks USER:PASSWORD. Services take a token as the user, with no password or with a dummy. */
static const char *
mask_login (Masker *self, const char *user, const char *colon, const char *end)
{
  const char *password = colon + 1;
  gboolean is_token = colon - user >= MIN_TOKEN_LENGTH ||
                      password + strspn (password, QUOTES) >= end ||
                      g_str_has_prefix (password, "x-oauth-basic");

  return mask (self, is_token ? mask (self, user, user, colon) : user, password, end);
}

/* Reads the argument at @at if the option before it made that a secret. */
static const char *
mask_argument (Masker *self, const char *at)
{
  const char *user_end = at + strcspn (at, ":" BLANKS);
  Value value = self->next;
  const char *end;

  self->next = PLAIN;
  if (value == SECRET && !g_str_has_prefix (at, "--"))
    return mask (self, at, at, find_end (self, at));
  if (value != LOGIN || *user_end != ':')
    return at;
  end = find_end (self, at);
  return user_end < end ? mask_login (self, at, user_end, end) : at;
}

/* Whether a string of SQL starts at @at: 'x', E'x', N'x', U&'x' or $$x$$. */
static gboolean
is_sql_string (const char *at)
{
  if (g_ascii_strncasecmp (at, "U&", 2) == 0)
    at += 2;
  else if (is_one_of (*at, "EeNn"))
    at++;
  at += strspn (at, "\\");
  return is_one_of (*at, QUOTES) || strncmp (at, "$$", 2) == 0;
}

static const char *
skip_name_closers (const char *at)
{
  for (guint i = 0; i < MAX_SUBSCRIPTS; i++)
    {
      at += strspn (at, NAME_CLOSERS);
      if (g_ascii_strncasecmp (at, "%5D", 3) == 0 || strncmp (at, "%22", 3) == 0)
        at += 3;
      else if (*at == '[')
        at += 1 + strspn (at + 1, NAME_CHARS QUOTES);
    }
  return at;
}

/* Where the value starts in "=x", " = x", ": x", "]=x" or "\": x" after a name, or NULL. */
static const char *
find_value (const char *after_name)
{
  static const char *const schemes[] = { "Bearer ", "Basic ", "Token ", NULL };
  const char *at = skip_name_closers (after_name);
  const char *sign = at + strspn (at, BLANKS);

  if (*sign == '=' && sign == at)
    return sign + 1;
  if (g_ascii_strncasecmp (at, "%3D", 3) == 0 || g_ascii_strncasecmp (at, "%3A", 3) == 0)
    return at + 3;
  if (*sign == '=' || (*sign == ':' && !is_one_of (sign[1], ":/")))
    {
      at = sign + 1 + strspn (sign + 1, BLANKS);
      for (const char *const *scheme = schemes; *scheme != NULL; scheme++)
        if (g_ascii_strncasecmp (at, *scheme, strlen (*scheme)) == 0)
          return at + strlen (*scheme);
      return at;
    }
  /* SQL has PASSWORD 'x'. */
  return at == after_name && sign > at && is_sql_string (sign) ? sign : NULL;
}

/* Whether the value of a secret's name starts between @at and @end. */
static gboolean
has_named_secret (const char *at, const char *end)
{
  for (gsize length; at < end; at += length + 1)
    {
      g_autofree char *name = g_strndup (at, strspn (at, NAME_CHARS));

      length = strlen (name);
      if (is_secret_name (name) && find_value (at + length) != NULL)
        return TRUE;
    }
  return FALSE;
}

/* The '@' that ends what may be a password at @at, or NULL. People leave '@' and '/' in passwords
 * unescaped, so it is the last one, and "1234/x" is one too unless web servers use that port. */
static const char *
find_url_host (const Masker *self, const char *at)
{
  static const char *const web_ports[] = { "80/", "443/", "8000/", "8080/", "8443/", NULL };
  const char *port_end = skip_port (at);
  gboolean has_blanks = port_end == NULL && (self->kind != SCRIPT || self->quote != 0);
  const char *end = at;

  if (port_end != NULL && *port_end != '/')
    return NULL;
  for (const char *const *port = web_ports; *port != NULL; port++)
    if (strncmp (at, *port, strlen (*port)) == 0)
      return NULL;
  while (*end != '\0' && *end != self->quote && strncmp (end, "://", 3) != 0 &&
         (has_blanks || !is_one_of (*end, BLANKS)) &&
         (self->kind != TITLE || strncmp (end, " --", 3) != 0))
    end++;
  return memrchr (at, '@', (gsize) (end - at));
}

/* @at follows "://". */
static const char *
mask_url (Masker *self, const char *at)
{
  const char *user_end = at + strcspn (at, ":/" BLANKS);
  const char *host = *user_end == ':' ? find_url_host (self, user_end + 1) : NULL;

  /* The last '@' may be within another secret, as in db:5432/x?password=a@b. */
  if (host != NULL)
    return mask_login (self, at, user_end,
                       has_named_secret (user_end, host) ? MAX (host, find_end (self, at)) : host);
  host = memchr (at, '@', (gsize) (user_end - at));
  return host != NULL && host - at >= MIN_TOKEN_LENGTH ? mask (self, at, at, host) : at;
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

/* Whether @name, which @end follows, is a host as in auth:6379, or in a title a program or a node,
 * as in "sshd-auth: me [priv]" and celery@auth:MainProcess. */
static gboolean
names_service (const Masker *self, const char *name, const char *end)
{
  const char *before = self->out->str;
  gboolean is_program =
      end[0] == ':' && end[1] == ' ' && before[strspn (before, NAME_CHARS "/")] == '\0';
  gboolean is_node = self->out->len > 0 && before[self->out->len - 1] == '@';

  return *end == ':' &&
         (skip_port (end + 1) != NULL || (self->kind == TITLE && (is_program || is_node))) &&
         is_service_name (name);
}

/* Tools store a setting with "set NAME VALUE", as aws and redis-cli do. */
static gboolean
follows_set (const GString *out)
{
  return out->len >= 5 && g_ascii_strcasecmp (out->str + out->len - 5, " set ") == 0;
}

/* Whether a name that follows @out and ends at @end opens an element, as in <db:password>. */
static gboolean
opens_element (const GString *out, const char *end)
{
  const char *start = memrchr (out->str, '<', out->len);

  return *end == '>' && start != NULL && start[1 + strspn (start + 1, NAME_CHARS ":")] == '\0';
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

  if (self->has_curl && is_one_of (*letter, "uUb"))
    {
      self->next = *letter == 'b' ? SECRET : LOGIN; /* -b takes cookies */
      return mask (self, at, letter + 1, letter + 1);
    }
  if (option_length > 0)
    {
      value = name[option_length] == '\0' && is_last ? NULL : at + option_length;
      self->next = value == NULL && takes_next ? SECRET : PLAIN;
    }
  else if (is_secret_name (name) && !names_service (self, name, end))
    {
      value = opens_element (self->out, end) ? end + 1 : find_value (end);
      self->next =
          value == NULL && is_last && (*name == '-' || follows_set (self->out)) ? SECRET : PLAIN;
    }
  else if (self->has_identified && g_ascii_strcasecmp (name, "by") == 0)
    value = find_value (end);
  else if (g_str_equal (name, "-u") || (*name == '-' && g_str_has_suffix (name, "-user")))
    {
      self->next = is_last || *end == '=' ? LOGIN : PLAIN;
      end += *end == '=';
    }
  self->has_identified |= g_ascii_strcasecmp (name, "identified") == 0;
  if (is_last)
    note_program (self, name, strlen (name));
  if (value == NULL && (host = find_dsn_host (end)) != NULL)
    return mask (self, at, end + 1, host);
  if (value == NULL)
    return mask (self, at, end, end);
  /* A quote that closes after the name, as in "password": "x", does not hold the value. */
  if (after > end && self->quote != 0)
    return mask (self, at, value, find_end (&(Masker){ .kind = SCRIPT }, value));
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

      for (; passed < at && self->kind == SCRIPT; passed++)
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
      if (i == 0)
        self.kind = TITLE;
      else
        self.kind = self.next == PLAIN && is_script (argv, i) ? SCRIPT : ARGUMENT;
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
