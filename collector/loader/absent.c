/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Takes the place of the BPF parts in a build without them. Nothing can be created, so the other
 * functions are never reached. */
#include "base/error.h"
#include "collector/loader/namer-loader.h"
#include "collector/loader/wait-loader.h"

TachoBpfSampler *
tacho_bpf_sampler_new (const TachoBpfOptions *options, GError **error)
{
  tacho_fail (error, TACHO_ERROR_UNSUPPORTED, "this build of tacho has no BPF support");
  return NULL;
}

void
tacho_bpf_sampler_free (TachoBpfSampler *self)
{
}

int
tacho_bpf_sampler_get_program_fd (const TachoBpfSampler *self)
{
  g_return_val_if_reached (-1);
}

int
tacho_bpf_sampler_add_ring (TachoBpfSampler *self, guint cpu, GError **error)
{
  g_return_val_if_reached (-1);
}

gboolean
tacho_bpf_sampler_wait_for_rings (TachoBpfSampler *self, GError **error)
{
  g_return_val_if_reached (FALSE);
}

guint64
tacho_bpf_sampler_get_drops (const TachoBpfSampler *self, guint cpu)
{
  g_return_val_if_reached (0);
}

void
tacho_bpf_sampler_set_gap (TachoBpfSampler *self, gint32 tid, const TachoStackGap *gap)
{
  g_return_if_reached ();
}

gboolean
tacho_bpf_sampler_set_interpreter (TachoBpfSampler *self, TachoImageKeys keys,
                                   const TachoInterpreterNews *news, GError **error)
{
  g_return_val_if_reached (FALSE);
}

gboolean
tacho_bpf_sampler_decode (const TachoBpfSampler *self, const TachoRingRecord *raw, TachoRecord *out,
                          guint64 *event_id)
{
  g_return_val_if_reached (FALSE);
}

TachoBpfNamer *
tacho_bpf_namer_new (void)
{
  return NULL;
}

void
tacho_bpf_namer_free (TachoBpfNamer *self)
{
}

gboolean
tacho_bpf_namer_lookup (TachoBpfNamer *self, guint64 runtime_addr, const char **function,
                        const char **module)
{
  g_return_val_if_reached (FALSE);
}

TachoBpfFilter *
tacho_bpf_filter_new (GError **error)
{
  tacho_fail (error, TACHO_ERROR_UNSUPPORTED, "this build of tacho has no BPF support");
  return NULL;
}

void
tacho_bpf_filter_free (TachoBpfFilter *self)
{
}

void
tacho_bpf_filter_add (TachoBpfFilter *self, gint32 pid)
{
  g_return_if_reached ();
}

int
tacho_bpf_filter_get_gate_fd (const TachoBpfFilter *self)
{
  g_return_val_if_reached (-1);
}

TachoBpfWaits *
tacho_bpf_waits_new (TachoBpfSampler *sampler, gboolean has_cgroup, GError **error)
{
  g_return_val_if_reached (NULL);
}

void
tacho_bpf_waits_free (TachoBpfWaits *self)
{
  g_return_if_reached ();
}

TachoBpfWaitControl *
tacho_bpf_waits_get_control (TachoBpfWaits *self)
{
  g_return_val_if_reached (NULL);
}

void
tacho_bpf_waits_set_cgroup (TachoBpfWaits *self, int cgroup_fd)
{
  g_return_if_reached ();
}

gboolean
tacho_bpf_waits_attach (TachoBpfWaits *self, GError **error)
{
  g_return_val_if_reached (FALSE);
}

void
tacho_bpf_waits_detach (TachoBpfWaits *self)
{
  g_return_if_reached ();
}

int
tacho_bpf_waits_open_pass (TachoBpfWaits *self)
{
  g_return_val_if_reached (-1);
}
