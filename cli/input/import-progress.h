/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A progress line for conversions that take a while. */
#pragma once

#include <glib.h>

/* A TachoImportProgress that needs no @data. It draws only if stderr is a terminal. */
void tacho_cli_import_progress (gpointer data, const char *name, guint64 done_bytes,
                                guint64 total_bytes);
