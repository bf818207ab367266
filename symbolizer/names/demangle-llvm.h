/* SPDX-License-Identifier: GPL-2.0-or-later */
/* LLVM's C++ demangler, for what libiberty cannot read: clang's symbols for the constrained
 * templates of C++20. Worker only. */
#pragma once

#include <glib.h>

/* NULL if it cannot read @symbol either, or if this build is without it. */
char *tacho_demangle_with_llvm (const char *symbol, gboolean keep_parameters);
