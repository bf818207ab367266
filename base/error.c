/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "base/error.h"

#include <errno.h>

/* Not G_DEFINE_QUARK, whose cache is a data race. */
GQuark
tacho_error_quark (void)
{
  return g_quark_from_static_string ("tacho_error");
}

static TachoError
code_for_errno (int errnum)
{
  switch (errnum)
    {
    case EACCES:
    case EPERM:
      return TACHO_ERROR_PERMISSION;
    case ENOENT:
    case ESRCH:
      return TACHO_ERROR_NOT_FOUND;
    case ENOSPC:
    case EDQUOT:
    case EFBIG:
      return TACHO_ERROR_NO_SPACE;
    case EPIPE:
      return TACHO_ERROR_CLOSED;
    case ENOSYS:
    case EOPNOTSUPP:
      return TACHO_ERROR_UNSUPPORTED;
    default:
      return TACHO_ERROR_FAILED;
    }
}

gboolean
tacho_fail (GError **error, TachoError code, const char *format, ...)
{
  va_list args;

  va_start (args, format);
  g_propagate_error (error, g_error_new_valist (TACHO_ERROR, code, format, args));
  va_end (args);
  return FALSE;
}

gboolean
tacho_fail_errno (GError **error, int errnum, const char *format, ...)
{
  g_autofree char *what = NULL;
  va_list args;

  va_start (args, format);
  what = g_strdup_vprintf (format, args);
  va_end (args);
  return tacho_fail (error, code_for_errno (errnum), "%s: %s", what, g_strerror (errnum));
}
