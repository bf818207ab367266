/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Turns a file of credentials into HTTP headers. No message here repeats a part of it. */
#pragma once

#include <glib.h>

typedef struct
{
  GStrv headers; /* as "Name: value" */
  GStrv secrets; /* the parts of them that an answer might repeat */
} TachoCredentials;

/* Each line is a token, USER:PASSWORD, or a header. @name is for messages. */
gboolean tacho_credentials_parse (TachoCredentials *self, const char *text, gsize size,
                                  const char *name, GError **error);
gboolean tacho_credentials_load (TachoCredentials *self, const char *path, GError **error);
void tacho_credentials_clear (TachoCredentials *self);

/* Replaces each secret in @text by "***". */
void tacho_credentials_mask (const TachoCredentials *self, GString *text);

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC (TachoCredentials, tacho_credentials_clear)
