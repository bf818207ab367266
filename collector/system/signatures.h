/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A processor may sign a return address, in the bits that addresses leave unused. */
#pragma once

#include <glib.h>

/* Those bits, under the running kernel. 0 if nothing is signed. */
guint64 tacho_get_signature_mask (void);
