/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Spends a second of CPU time in a BPF program named "busy_filter". */
#include "../../programs/spin.h"

#include <linux/bpf.h>
#include <stdint.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <unistd.h>

#define N_INSTRUCTIONS 2000

static int
load_program (void)
{
  static struct bpf_insn code[N_INSTRUCTIONS];
  static union bpf_attr load = {
    .prog_type = BPF_PROG_TYPE_SOCKET_FILTER,
    .insn_cnt = N_INSTRUCTIONS,
    .prog_name = "busy_filter",
  };

  code[0] = (struct bpf_insn){ .code = BPF_ALU64 | BPF_MOV | BPF_K, .imm = 1 };
  for (int i = 1; i < N_INSTRUCTIONS - 1; i++)
    code[i] = (struct bpf_insn){ .code = BPF_ALU64 | BPF_MUL | BPF_K, .imm = 3 };
  code[N_INSTRUCTIONS - 1] = (struct bpf_insn){ .code = BPF_JMP | BPF_EXIT };

  load.insns = (uintptr_t) code;
  load.license = (uintptr_t) "GPL";
  return (int) syscall (SYS_bpf, BPF_PROG_LOAD, &load, sizeof load);
}

int
main (void)
{
  static char packet[64];
  static union bpf_attr run = { .test = { .data_size_in = sizeof packet, .repeat = 10000 } };

  run.test.prog_fd = load_program ();
  run.test.data_in = (uintptr_t) packet;
  for (long long start = thread_cpu_us (); thread_cpu_us () - start < 1000000;)
    if (syscall (SYS_bpf, BPF_PROG_TEST_RUN, &run, sizeof run) != 0)
      {
        perror ("cannot run the BPF program");
        return 1;
      }
  return 0;
}
