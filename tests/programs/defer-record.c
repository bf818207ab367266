/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Samples the command in its arguments as `perf record --call-graph fp,defer -o -` does, for
 * Debian's perf is too old to. Exits with 77 if the kernel cannot defer call chains. */
#include <linux/perf_event.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#define PAGE 4096
#define RING_SIZE (128 * PAGE) /* all that a short command makes, and what any user may lock */
#define FLAGS_OFFSET 40
#define DEFER_CALLCHAIN_AND_OUTPUT (3ULL << 38)
#define RECORD_HEADER_ATTR 64

int
main (int argc, char **argv)
{
  struct perf_event_attr attr = {
    .type = PERF_TYPE_SOFTWARE,
    .size = sizeof attr,
    .sample_period = 1000000,
    .sample_type = PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_CALLCHAIN,
    .disabled = 1,
    .enable_on_exec = 1,
    .comm = 1,
    .mmap = 1,
    .mmap2 = 1,
    .task = 1,
    .sample_id_all = 1,
  };
  struct perf_event_header header = { RECORD_HEADER_ATTR, 0, sizeof header + sizeof attr };
  uint64_t start[] = { 0x32454c4946524550, 16 }, flags;
  struct perf_event_mmap_page *ring;
  int gate[2], fd;
  pid_t child;
  char go;

  if (argc < 2 || pipe (gate) != 0 || (child = fork ()) < 0)
    return 1;
  if (child == 0)
    return close (gate[1]) || read (gate[0], &go, 1) != 1 || execv (argv[1], argv + 1);

  memcpy (&flags, (char *) &attr + FLAGS_OFFSET, sizeof flags);
  flags |= DEFER_CALLCHAIN_AND_OUTPUT;
  memcpy ((char *) &attr + FLAGS_OFFSET, &flags, sizeof flags);
  fd = (int) syscall (SYS_perf_event_open, &attr, child, -1, -1, 0);
  if (fd < 0)
    return 77;
  ring = mmap (NULL, PAGE + RING_SIZE, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
  if (ring == MAP_FAILED || write (gate[1], "", 1) != 1 || waitpid (child, NULL, 0) != child)
    return 1;

  fwrite (start, sizeof start, 1, stdout);
  fwrite (&header, sizeof header, 1, stdout);
  fwrite (&attr, sizeof attr, 1, stdout);
  fwrite ((char *) ring + PAGE, ring->data_head, 1, stdout);
  return 0;
}
