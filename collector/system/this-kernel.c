/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "collector/system/this-kernel.h"

#include <linux/capability.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#define INITIAL_PID_NAMESPACE 0xeffffffcU /* its inode, which the kernel fixes */

guint32
tacho_kernel_get_pid_namespace (void)
{
  struct stat status;

  /* Without /proc, a number that no namespace has keeps every task out of sight. */
  if (stat ("/proc/self/ns/pid", &status) < 0)
    return G_MAXUINT32;
  return status.st_ino == INITIAL_PID_NAMESPACE ? 0 : (guint32) status.st_ino;
}

static gboolean
is_between (const char *version, const char *first, const char *mended)
{
  return strverscmp (version, first) >= 0 && strverscmp (version, mended) < 0;
}

/* From 5.19 on, the hardened copy from user space takes a lock that the interrupted code may hold.
 * Linux commit d319f344561d mends that. Debian calls every 6.1 kernel 6.1.0, and has the true
 * number in the version, as in "#1 SMP PREEMPT_DYNAMIC Debian 6.1.27-1 (2023-05-08)". */
gboolean
tacho_kernel_can_deadlock_in_bpf (const char *release, const char *version)
{
  const char *debian = strstr (version, " Debian ");

  if (debian != NULL)
    release = debian + strlen (" Debian ");
  if (g_str_has_prefix (release, "1:")) /* the package's epoch, in Raspberry Pi OS */
    release += strlen ("1:");
  return is_between (release, "5.19", "6.1.36") || is_between (release, "6.2", "6.3.10");
}

/* Among 1,000 runnable threads on a CPU, only the highest priority gets the few percent that a
 * recording needs. */
void
tacho_kernel_raise_priority (void)
{
  setpriority (PRIO_PROCESS, 0, PRIO_MIN);
}

gint64
tacho_read_kernel_number (const char *folder, const char *name, gint64 fallback)
{
  g_autofree char *path = g_build_filename (folder, name, NULL);
  g_autofree char *text = NULL;

  return g_file_get_contents (path, &text, NULL, NULL) ? g_ascii_strtoll (text, NULL, 10)
                                                       : fallback;
}

gint64
tacho_read_kernel_setting (const char *name, gint64 fallback)
{
  return tacho_read_kernel_number ("/proc/sys/kernel", name, fallback);
}

gboolean
tacho_has_capability (guint capability)
{
  struct __user_cap_header_struct header = { _LINUX_CAPABILITY_VERSION_3, 0 };
  struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3] = { 0 };

  return syscall (SYS_capget, &header, sets) == 0 &&
         (sets[CAP_TO_INDEX (capability)].effective & 1U << capability % 32) != 0;
}
