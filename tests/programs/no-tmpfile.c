/* SPDX-License-Identifier: GPL-2.0-or-later */
/* no-tmpfile COMMAND...: runs it with O_TMPFILE refused, as NFS and FAT refuse it. */
#include <errno.h>
#include <fcntl.h>
#include <seccomp.h>
#include <unistd.h>

int
main (int argc, char **argv)
{
  scmp_filter_ctx filter = seccomp_init (SCMP_ACT_ALLOW);

  if (argc > 1 &&
      seccomp_rule_add (filter, SCMP_ACT_ERRNO (EOPNOTSUPP), SCMP_SYS (openat), 1,
                        SCMP_A2 (SCMP_CMP_MASKED_EQ, O_TMPFILE, O_TMPFILE)) == 0 &&
      seccomp_load (filter) == 0)
    execvp (argv[1], argv + 1);
  return 127;
}
