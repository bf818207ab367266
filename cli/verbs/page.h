/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Writes the HTML page, for `view` and `export`. */
#pragma once

#include "cli/input/find-changes.h"
#include "report/formats/html.h"

/* @input is open, after tacho_input_prepare_changes. Finishes @out, and prints the warnings. */
gboolean tacho_cli_write_page (TachoInput *input, TachoPageOptions options, TachoOutput *out,
                               GError **error);
