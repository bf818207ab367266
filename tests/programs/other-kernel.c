/* Preloaded, this makes the kernel look like another.
 *   KERNEL_RELEASE, KERNEL_VERSION   what uname says
 *   UNKNOWN_CPU                      has counters for cycles on all CPUs but this one, as a
 *                                    processor with two kinds of core does while it is offline
 *   REFUSES_EVENTS                   gives a user no event, as Debian's does by default */
#include <dlfcn.h>
#include <errno.h>
#include <linux/perf_event.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <sys/utsname.h>
#include <unistd.h>

int
uname (struct utsname *name)
{
  int result = (int) syscall (SYS_uname, name);

  if (getenv ("KERNEL_RELEASE") != NULL)
    {
      snprintf (name->release, sizeof name->release, "%s", getenv ("KERNEL_RELEASE"));
      snprintf (name->version, sizeof name->version, "%s", getenv ("KERNEL_VERSION"));
    }
  return result;
}

long
syscall (long number, ...) /* NOLINT(readability-inconsistent-declaration-parameter-name) */
{
  long (*real) (long, ...) = dlsym (RTLD_NEXT, "syscall");
  const char *unknown = getenv ("UNKNOWN_CPU");
  struct perf_event_attr *attr;
  long words[6];
  va_list args;

  va_start (args, number);
  for (int i = 0; i < 6; i++)
    words[i] = va_arg (args, long);
  va_end (args);
  attr = (void *) words[0];
  if (number == SYS_perf_event_open && getenv ("REFUSES_EVENTS") != NULL)
    {
      errno = EACCES;
      return -1;
    }
  if (number == SYS_perf_event_open && unknown != NULL && attr->type == PERF_TYPE_HARDWARE)
    {
      if ((int) words[2] == strtol (unknown, NULL, 10))
        {
          errno = ENOENT;
          return -1;
        }
      attr->type = PERF_TYPE_SOFTWARE;
      attr->config = PERF_COUNT_SW_CPU_CLOCK;
    }
  return real (number, words[0], words[1], words[2], words[3], words[4], words[5]);
}
