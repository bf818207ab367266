/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What gcc and LLVM append to a function's symbol when they clone or split it. */
#pragma once

#include <glib.h>

/* The length of @symbol without suffixes such as ".isra.0", ".part.1.cold" or ".llvm.77". */
gsize tacho_length_without_clone_suffix (const char *symbol);
