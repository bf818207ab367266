/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Opens and loads the BPF objects that are embedded in the program. */
#pragma once

#include <bpf/libbpf.h>
#include <glib.h>

/* Fails at once, and says why, if this process may not use BPF. */
struct bpf_object *tacho_bpf_object_open (const void *bytes, gsize size, GError **error);

/* Returns the descriptor of the first program that it loaded, owned by the object; or -1.
 * With TACHO_BPF_LOG set in the environment, libbpf and the verifier write to stderr. */
int tacho_bpf_object_load (struct bpf_object *object, GError **error);

/* A view of the first @size bytes of an array map, for munmap; or NULL. */
void *tacho_bpf_object_view (struct bpf_object *object, const char *map, gsize size,
                             GError **error);

/* Makes a program one of the stages that the sampler in @object hands its samples to. */
gboolean tacho_bpf_object_set_stage (struct bpf_object *object, guint32 stage, int program_fd,
                                     GError **error);

/* Before loading: has @object use those maps of @owner that it has too. A NULL ends the @names. */
void tacho_bpf_object_share (struct bpf_object *object, const struct bpf_object *owner,
                             const char *const *names);
