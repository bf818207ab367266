/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Tells the BPF sampler of interpreters, and loads the program that reads each language's frames
 * when it is first needed: the verifier takes milliseconds for it. */
#pragma once

#include "collector/loader/object.h"
#include "collector/record.h"
#include "symbolizer/protocol/terms.h"

typedef struct TachoBpfInterpreters TachoBpfInterpreters;

/* @sampler is borrowed, and has yet to be loaded. @n_cpus is one more than the highest possible. */
TachoBpfInterpreters *tacho_bpf_interpreters_new (struct bpf_object *sampler, guint n_cpus);
void tacho_bpf_interpreters_free (TachoBpfInterpreters *self);

/* The samples of @host get the frames too. It is loaded, and must last while interpreters are set.
 */
void tacho_bpf_interpreters_add_host (TachoBpfInterpreters *self, struct bpf_object *host);

/* Loads now the programs that @command will likely need, so that its start is not missed. */
void tacho_bpf_interpreters_expect (TachoBpfInterpreters *self, const char *command);

/* As tacho_bpf_sampler_set_interpreter. */
gboolean tacho_bpf_interpreters_set (TachoBpfInterpreters *self, TachoImageKeys keys,
                                     const TachoInterpreterNews *news, GError **error);
