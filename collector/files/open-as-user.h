/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Opens a file that is closed to root but not to the process that runs it: one on a user's FUSE
 * mount, such as an AppImage's, or on NFS with root_squash. */
#pragma once

#include <glib.h>

/* Opens the regular file at @path below @base_fd, or @base_fd itself if @path is "", with the user
 * and group of thread @tid. Returns -1 unless the caller is root and that user is not. It can hang,
 * and fstat may be refused on the result. */
int tacho_open_as_user (gint32 tid, int base_fd, const char *path);
