/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The one error domain of the project. */
#pragma once

#include <glib.h>

#define TACHO_ERROR (tacho_error_quark ())

typedef enum
{
  TACHO_ERROR_FAILED,
  TACHO_ERROR_USAGE,       /* the request itself is wrong */
  TACHO_ERROR_PERMISSION,  /* more privileges would help */
  TACHO_ERROR_NOT_FOUND,   /* no such file, process or unit */
  TACHO_ERROR_CORRUPT,     /* the input is not what it should be */
  TACHO_ERROR_LIMIT,       /* past a stated limit */
  TACHO_ERROR_UNSUPPORTED, /* this kernel, machine or build cannot */
  TACHO_ERROR_NO_SPACE,
  TACHO_ERROR_CLOSED, /* the reading end of a pipe went away */
} TachoError;

GQuark tacho_error_quark (void);

/* Sets @error and returns FALSE. */
gboolean tacho_fail (GError **error, TachoError code, const char *format, ...) G_GNUC_PRINTF (3, 4);

/* The same, with the code taken from @errnum and its description appended after a colon. */
gboolean tacho_fail_errno (GError **error, int errnum, const char *format, ...)
    G_GNUC_PRINTF (3, 4);
