/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Where the running kernel keeps what the BPF programs read. */
#pragma once

#include "collector/bpf/shared.h"

#include <glib.h>

/* The search takes milliseconds, so it is made once for the process. Any thread may call this. */
gboolean tacho_kernel_layout_get (TachoBpfTaskLayout *tasks, TachoBpfOffsets *offsets,
                                  GError **error);

gboolean tacho_kernel_layout_get_waits (TachoBpfWaitOffsets *offsets, GError **error);
