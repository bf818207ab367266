/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Has a worker of io_uring read random bytes. Exits with 77 where io_uring is not allowed. */
#include <fcntl.h>
#include <linux/io_uring.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

static char buffer[16 << 20];

static void *
map (int ring, off_t part)
{
  return mmap (NULL, 4096, PROT_READ | PROT_WRITE, MAP_SHARED, ring, part);
}

int
main (void)
{
  struct io_uring_params layout = { 0 };
  int ring = (int) syscall (SYS_io_uring_setup, 1, &layout);
  struct io_uring_sqe *request;
  char *queue;

  if (ring < 0)
    return 77;
  queue = map (ring, IORING_OFF_SQ_RING);
  request = map (ring, IORING_OFF_SQES);
  *request = (struct io_uring_sqe){ .opcode = IORING_OP_READ,
                                    .flags = IOSQE_ASYNC,
                                    .fd = open ("/dev/urandom", O_RDONLY),
                                    .addr = (unsigned long) buffer,
                                    .len = sizeof buffer };
  *(unsigned *) (queue + layout.sq_off.tail) = 1;
  return syscall (SYS_io_uring_enter, ring, 1, 1, IORING_ENTER_GETEVENTS, NULL, 0) != 1;
}
