/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The set of a target's processes, kept in the kernel. Their descendants join it as they fork.
 * With it, an event can watch a whole CPU and still give nothing of other tasks. */
#pragma once

#include <glib.h>

typedef struct TachoBpfFilter TachoBpfFilter;

/* It starts empty. */
TachoBpfFilter *tacho_bpf_filter_new (GError **error);
void tacho_bpf_filter_free (TachoBpfFilter *self);

/* @pid is that of a process, and not of one of its other threads. */
void tacho_bpf_filter_add (TachoBpfFilter *self, gint32 pid);

/* The map of collector/bpf/tasks.h, for other BPF objects to share. */
int tacho_bpf_filter_get_members_fd (const TachoBpfFilter *self);

/* A program for PERF_EVENT_IOC_SET_BPF that lets only the members' samples through. */
int tacho_bpf_filter_get_gate_fd (const TachoBpfFilter *self);
