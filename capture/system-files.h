/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Tells a distribution's programs from those that its user built or installed by hand. */
#pragma once

#include <glib.h>

/* Whether @path lies in a folder that packages install code into. */
gboolean tacho_is_system_path (const char *path);
