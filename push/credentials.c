/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "push/credentials.h"

#include "base/error.h"
#include "base/io.h"

#include <errno.h>
#include <fcntl.h>

#define MAX_SIZE 16384
#define BOM "\xef\xbb\xbf"

static gboolean
has_control (const char *line)
{
  for (; *line != '\0'; line++)
    if (g_ascii_iscntrl (*line))
      return TRUE;
  return FALSE;
}

/* Takes @value. Of "Bearer TOKEN", an answer may repeat the token alone. */
static void
add_header (GStrvBuilder *headers, GStrvBuilder *secrets, const char *name, char *value)
{
  g_autofree char *header = g_strconcat (name, ": ", value, NULL);
  const char *space = strrchr (value, ' ');

  g_strv_builder_add (headers, header);
  g_strv_builder_add (secrets, space != NULL ? space + 1 : value);
  g_free (value);
}

static void
add_line (GStrvBuilder *headers, GStrvBuilder *secrets, char *line)
{
  char *colon = strchr (line, ':');

  if (colon != NULL && colon > line && colon[1] == ' ' &&
      line + strspn (line, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "-_") == colon)
    {
      *colon = '\0';
      add_header (headers, secrets, line, g_strdup (g_strchug (colon + 1)));
    }
  else if (g_str_has_prefix (line, "Bearer ") || g_str_has_prefix (line, "Basic "))
    add_header (headers, secrets, "Authorization", g_strdup (line));
  else if (colon != NULL)
    {
      g_autofree char *code = g_base64_encode ((const guchar *) line, strlen (line));

      add_header (headers, secrets, "Authorization", g_strconcat ("Basic ", code, NULL));
      g_strv_builder_add (secrets, colon[1] != '\0' ? colon + 1 : line);
    }
  else
    add_header (headers, secrets, "Authorization", g_strconcat ("Bearer ", line, NULL));
}

gboolean
tacho_credentials_parse (TachoCredentials *self, const char *text, gsize size, const char *name,
                         GError **error)
{
  g_autoptr (GStrvBuilder) headers = g_strv_builder_new ();
  g_autoptr (GStrvBuilder) secrets = g_strv_builder_new ();
  g_autofree char *copy = g_strndup (text, size);
  g_auto (GStrv) lines =
      g_strsplit (copy + (g_str_has_prefix (copy, BOM) ? strlen (BOM) : 0), "\n", -1);

  if (strlen (copy) != size)
    return tacho_fail (error, TACHO_ERROR_USAGE, "%s is no text in UTF-8", name);
  for (guint i = 0; lines[i] != NULL; i++)
    {
      char *line = g_strstrip (lines[i]);

      if (has_control (line))
        return tacho_fail (error, TACHO_ERROR_USAGE, "line %u of %s has a control character", i + 1,
                           name);
      if (*line != '\0' && *line != '#')
        add_line (headers, secrets, line);
    }
  tacho_credentials_clear (self);
  *self = (TachoCredentials){ g_strv_builder_end (headers), g_strv_builder_end (secrets) };
  return self->headers[0] != NULL ||
         tacho_fail (error, TACHO_ERROR_USAGE, "%s has no token, USER:PASSWORD or header", name);
}

gboolean
tacho_credentials_load (TachoCredentials *self, const char *path, GError **error)
{
  tacho_autofd int fd = open (path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
  g_autofree char *text = g_malloc (MAX_SIZE + 1);
  gssize size = fd >= 0 ? tacho_pread_all (fd, text, MAX_SIZE + 1, 0) : -1;

  if (size < 0)
    return tacho_fail_errno (error, errno, "cannot read the credentials in the file %s", path);
  if (size > MAX_SIZE)
    return tacho_fail (error, TACHO_ERROR_USAGE, "%s is too large for credentials", path);
  return tacho_credentials_parse (self, text, (gsize) size, path, error);
}

void
tacho_credentials_clear (TachoCredentials *self)
{
  g_clear_pointer (&self->headers, g_strfreev);
  g_clear_pointer (&self->secrets, g_strfreev);
}

/* Seeks them all in the text as it came: a secret may be part of another, or of the mask. */
void
tacho_credentials_mask (const TachoCredentials *self, GString *text)
{
  g_autofree char *plain = g_strdup (text->str);
  g_autofree guint8 *is_secret = g_malloc0 (text->len + 1);

  for (GStrv secret = self->secrets; secret != NULL && *secret != NULL; secret++)
    {
      gsize length = strlen (*secret);

      for (const char *at = plain; length > 0 && (at = strstr (at, *secret)) != NULL; at += length)
        memset (is_secret + (at - plain), TRUE, length);
    }
  g_string_truncate (text, 0);
  for (gsize i = 0; plain[i] != '\0'; i++)
    if (!is_secret[i])
      g_string_append_c (text, plain[i]);
    else if (!is_secret[i + 1])
      g_string_append (text, "***");
}
