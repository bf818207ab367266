/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What the fuzz targets share. Each is linked with libFuzzer or, in ordinary builds, replay.c. */
#pragma once

#include "capture/reader.h"
#include "symbolizer/protocol/name.h"

int LLVMFuzzerTestOneInput (const guint8 *data, gsize size);

/* A file in memory with these bytes. */
int fuzz_file (const void *data, gsize size);

/* These read all that their argument points to, so that a sanitizer sees a bad pointer or id. */
void fuzz_touch (const void *data, gsize size);
void fuzz_touch_string (const char *text);
void fuzz_touch_levels (const TachoNameLevel *levels, guint n_levels);

/* Reads every event and checks what readers promise. Returns the number of events. */
guint64 fuzz_read_capture (TachoReader *reader);

/* Opens the bytes as any verb would. If that succeeds, the result must be a sound capture. */
void fuzz_import (const guint8 *data, gsize size);
