/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Buffered output with one sticky error, so that a writer checks once, when it is done. */
#pragma once

#include <glib.h>

typedef struct TachoOutput TachoOutput;

/* The caller keeps @fd open and closes it. */
TachoOutput *tacho_output_new (int fd);

/* Writes to standard output if @path is NULL or "-". Otherwise it is a file as in base/new-file.h,
 * which takes its name in tacho_output_finish. @format is as for tacho_file_kind. */
TachoOutput *tacho_output_create (const char *path, const char *format, GError **error);

/* Drops what was not written. */
void tacho_output_free (TachoOutput *self);

/* The buffer, always the same one, to append to. Call tacho_output_drain now and then. */
GString *tacho_output_get_buffer (TachoOutput *self);

/* Writes the buffer if it has grown large. FALSE once anything has failed: stop early then. */
gboolean tacho_output_drain (TachoOutput *self);

/* These append and drain. */
void tacho_output_write (TachoOutput *self, const void *data, gsize size);
void tacho_output_printf (TachoOutput *self, const char *format, ...) G_GNUC_PRINTF (2, 3);

int tacho_output_get_fd (const TachoOutput *self);

/* Whether it is a new file, as opposed to standard output, a pipe or a device. */
gboolean tacho_output_is_file (const TachoOutput *self);

/* Writes the rest and reports the first failure; a closed pipe is TACHO_ERROR_CLOSED. */
gboolean tacho_output_finish (TachoOutput *self, GError **error);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (TachoOutput, tacho_output_free)
