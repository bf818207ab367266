/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Opens a path as a process with another root would. */
#pragma once

/* Opens a regular file for reading, or returns -1. No symbolic link or ".." leads out of @root_fd,
 * which is -1 for our own root. It never waits for the writer of a FIFO. */
int tacho_open_below_root (int root_fd, const char *path);
