/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Tells why a thread is blocked from the kernel's functions in its stack. Such a stack is upside
 * down, as from tacho_labels_add_kernel_frames. */
#pragma once

#include "capture/dict.h"

/* @is_for_io says that the kernel accounts the wait as one for I/O. */
TachoState tacho_wait_find_state (const TachoDict *dict, TachoId kernel_frames, gboolean is_for_io);

/* Returns @kernel_frames without the innermost ones, of the hook and of the scheduler. */
TachoId tacho_wait_trim_frames (TachoDict *dict, TachoId kernel_frames);
