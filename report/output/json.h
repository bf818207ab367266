/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Appends JSON to a buffer and minds the commas. Keys are literals; inside an array, NULL. */
#pragma once

#include <glib.h>

typedef struct
{
  GString *out;
  gboolean after_value;
} TachoJson;

/* @bracket is '{' or '[' to open, and '}' or ']' to close. */
void tacho_json_open (TachoJson *self, const char *key, char bracket);
void tacho_json_close (TachoJson *self, char bracket);

/* Closes the outermost object and ends the line. */
void tacho_json_finish (TachoJson *self);

/* NULL gives null. */
void tacho_json_string (TachoJson *self, const char *key, const char *value);

/* "" gives null too. */
void tacho_json_name (TachoJson *self, const char *key, const char *value);

void tacho_json_int (TachoJson *self, const char *key, gint64 value);
void tacho_json_uint (TachoJson *self, const char *key, guint64 value);
void tacho_json_double (TachoJson *self, const char *key, double value);
void tacho_json_bool (TachoJson *self, const char *key, gboolean value);

/* A string such as "0x7f00", since many readers round large numbers. */
void tacho_json_address (TachoJson *self, const char *key, guint64 value);

/* @text is JSON already. */
void tacho_json_raw (TachoJson *self, const char *key, const char *text);
