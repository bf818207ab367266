/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "base/bus.h"

static const char *const error_names[] = {
  [TACHO_ERROR_FAILED] = "org.tacho.Error.Failed",
  [TACHO_ERROR_USAGE] = "org.freedesktop.DBus.Error.InvalidArgs",
  [TACHO_ERROR_PERMISSION] = "org.freedesktop.DBus.Error.AccessDenied",
  [TACHO_ERROR_NOT_FOUND] = "org.tacho.Error.NotFound",
  [TACHO_ERROR_CORRUPT] = "org.tacho.Error.Corrupt",
  [TACHO_ERROR_LIMIT] = "org.freedesktop.DBus.Error.LimitsExceeded",
  [TACHO_ERROR_UNSUPPORTED] = "org.freedesktop.DBus.Error.NotSupported",
  [TACHO_ERROR_NO_SPACE] = "org.tacho.Error.NoSpace",
  [TACHO_ERROR_CLOSED] = "org.tacho.Error.Closed",
};

const char *
tacho_bus_error_name (const GError *error)
{
  if (error->domain == TACHO_ERROR && (guint) error->code < G_N_ELEMENTS (error_names))
    return error_names[error->code];
  return error_names[TACHO_ERROR_FAILED];
}

TachoError
tacho_bus_error_code (const char *name)
{
  for (guint code = 0; code < G_N_ELEMENTS (error_names); code++)
    if (g_str_equal (name, error_names[code]))
      return code;
  return g_str_equal (name, TACHO_BUS_ERROR_PASSWORD) ? TACHO_ERROR_PERMISSION : TACHO_ERROR_FAILED;
}
