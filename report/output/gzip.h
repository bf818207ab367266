/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Compresses a stream into the gzip format. */
#pragma once

#include <glib.h>

typedef struct TachoGzip TachoGzip;

/* The result is appended to @sink, which the caller may empty between writes. */
TachoGzip *tacho_gzip_new (GString *sink);
void tacho_gzip_free (TachoGzip *self);

void tacho_gzip_write (TachoGzip *self, const GString *data);
void tacho_gzip_finish (TachoGzip *self);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (TachoGzip, tacho_gzip_free)
