/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Takes from a single-threaded process all that parsing files does not need. Worker only. */
#pragma once

#include <glib.h>

/* A sanitizer reserves terabytes and writes its reports to a file, so such a build has no limit on
 * memory and may open files for writing. */
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
#define TACHO_SANITIZED TRUE
#elif defined(__clang__)
#define TACHO_SANITIZED (__has_feature (address_sanitizer) || __has_feature (thread_sanitizer))
#else
#define TACHO_SANITIZED FALSE
#endif

/* Without Landlock, @hidden_dir is hidden only by its mode. */
gboolean tacho_sandbox_has_landlock (void);

/* @hidden_dir may be NULL. On failure the process must end. */
gboolean tacho_sandbox_enter (const char *hidden_dir, guint64 max_memory, GError **error);
