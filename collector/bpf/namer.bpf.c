/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Has the kernel name an address. It is attached to nothing, and runs only when asked to. */
#include "collector/bpf/memory.h"
#include "collector/bpf/shared.h"

char licence[] SEC ("license") = "GPL";

char name[TACHO_BPF_MAX_NAME];

SEC ("raw_tp")
int
tacho_name (struct bpf_raw_tracepoint_args *context)
{
  static const char format[] = "%pS";
  __u64 runtime_addr = context->args[0];

  return bpf_snprintf (name, sizeof name, format, &runtime_addr, sizeof runtime_addr) <= 0;
}
