/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Tells the files that tacho writes by their content, so that one replaces only its own kind. */
#pragma once

#include "base/new-file.h"

/* @format is a name from report/formats/formats.h, or "text" or "json" for those of `tacho diff`.
 */
const TachoFileKind *tacho_file_kind (const char *format);
