/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "collector/loader/filter-loader.h"
#include "base/error.h"
#include "collector/bpf/filter-object.h"
#include "collector/loader/kernel-layout.h"
#include "collector/loader/object.h"

#include <errno.h>
#include <sys/mman.h>

#define N_WORDS (TACHO_BPF_MAX_PIDS / 64)

struct TachoBpfFilter
{
  struct bpf_object *object;
  struct bpf_link *fork_hook;
  guint64 *members;
};

static gboolean
load (TachoBpfFilter *self, GError **error)
{
  TachoBpfTaskLayout layout;

  if (!tacho_kernel_layout_get (&layout, &(TachoBpfOffsets){ 0 }, error))
    return FALSE;
  bpf_map__set_max_entries (bpf_object__find_map_by_name (self->object, "members"), N_WORDS);
  bpf_map__set_initial_value (bpf_object__find_map_by_name (self->object, ".rodata"), &layout,
                              sizeof layout);
  if (tacho_bpf_object_load (self->object, error) < 0)
    return FALSE;
  self->fork_hook =
      bpf_program__attach (bpf_object__find_program_by_name (self->object, "tacho_follow"));
  if (self->fork_hook == NULL)
    return tacho_fail_errno (error, errno, "cannot follow forks with BPF");
  self->members =
      tacho_bpf_object_view (self->object, "members", N_WORDS * sizeof (guint64), error);
  return self->members != NULL;
}

TachoBpfFilter *
tacho_bpf_filter_new (GError **error)
{
  TachoBpfFilter *self = g_new0 (TachoBpfFilter, 1);

  self->object = tacho_bpf_object_open (filter_object, sizeof filter_object, error);
  if (self->object == NULL || !load (self, error))
    g_clear_pointer (&self, tacho_bpf_filter_free);
  return self;
}

void
tacho_bpf_filter_free (TachoBpfFilter *self)
{
  if (self == NULL)
    return;
  if (self->members != NULL)
    munmap (self->members, N_WORDS * sizeof (guint64));
  bpf_link__destroy (self->fork_hook);
  bpf_object__close (self->object);
  g_free (self);
}

void
tacho_bpf_filter_add (TachoBpfFilter *self, gint32 pid)
{
  if (pid > 0 && pid < TACHO_BPF_MAX_PIDS)
    __atomic_fetch_or (&self->members[pid / 64], 1ULL << pid % 64, __ATOMIC_SEQ_CST);
}

int
tacho_bpf_filter_get_members_fd (const TachoBpfFilter *self)
{
  return bpf_object__find_map_fd_by_name (self->object, "members");
}

int
tacho_bpf_filter_get_gate_fd (const TachoBpfFilter *self)
{
  return bpf_program__fd (bpf_object__find_program_by_name (self->object, "tacho_gate"));
}
