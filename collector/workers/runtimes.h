/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Language runtimes whose functions have names only if they are started with a flag. */
#pragma once

#include <glib.h>

typedef struct
{
  const char *note_key;
  const char *note;
  gboolean interprets; /* its functions are missing from stacks, rather than unnamed in them */
} TachoRuntime;

/* The runtime that this file belongs to, or NULL. */
const TachoRuntime *tacho_runtime_find (const char *path);
