/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "collector/loader/object.h"
#include "base/error.h"
#include "collector/system/this-kernel.h"

#include <bpf/bpf.h>
#include <errno.h>
#include <linux/capability.h>
#include <pthread.h>
#include <stdio.h>
#include <sys/mman.h>

#define LOG_VARIABLE "TACHO_BPF_LOG"
#define VERIFIER_STATISTICS 5 /* the log of a failure, or else the time taken */

G_GNUC_PRINTF (2, 0)
static int
print_log (enum libbpf_print_level level, const char *format, va_list args)
{
  return vfprintf (stderr, format, args);
}

static void
set_up_libbpf (void)
{
  libbpf_set_print (g_getenv (LOG_VARIABLE) != NULL ? print_log : NULL);
}

struct bpf_object *
tacho_bpf_object_open (const void *bytes, gsize size, GError **error)
{
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  struct bpf_object_open_opts options = { .sz = sizeof options, .object_name = "tacho" };
  struct bpf_object *object;

  if (!tacho_has_capability (CAP_SYS_ADMIN) &&
      !(tacho_has_capability (CAP_BPF) && tacho_has_capability (CAP_PERFMON)))
    {
      tacho_fail (error, TACHO_ERROR_PERMISSION, "BPF needs root, or CAP_BPF and CAP_PERFMON");
      return NULL;
    }
  pthread_once (&once, set_up_libbpf);
  options.kernel_log_level = g_getenv (LOG_VARIABLE) != NULL ? VERIFIER_STATISTICS : 0;
  object = bpf_object__open_mem (bytes, size, &options);
  if (object == NULL)
    tacho_fail_errno (error, errno, "libbpf cannot read tacho's BPF program");
  return object;
}

int
tacho_bpf_object_load (struct bpf_object *object, GError **error)
{
  int errnum = -bpf_object__load (object);
  struct bpf_program *first = bpf_object__next_program (object, NULL);

  while (!bpf_program__autoload (first))
    first = bpf_object__next_program (object, first);
  if (errnum == 0)
    return bpf_program__fd (first);
  if (errnum == EPERM)
    tacho_fail (error, TACHO_ERROR_PERMISSION, "a container or security policy forbids BPF");
  else
    tacho_fail (error, TACHO_ERROR_UNSUPPORTED,
                "the kernel refuses the BPF program (%s); TACHO_BPF_LOG=1 shows why",
                g_strerror (errnum));
  return -1;
}

void *
tacho_bpf_object_view (struct bpf_object *object, const char *map, gsize size, GError **error)
{
  int fd = bpf_object__find_map_fd_by_name (object, map);
  void *view = mmap (NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);

  if (view != MAP_FAILED)
    return view;
  tacho_fail_errno (error, errno, "cannot map the BPF array %s", map);
  return NULL;
}

gboolean
tacho_bpf_object_set_stage (struct bpf_object *object, guint32 stage, int program_fd,
                            GError **error)
{
  return bpf_map_update_elem (bpf_object__find_map_fd_by_name (object, "stages"), &stage,
                              &program_fd, BPF_ANY) == 0 ||
         tacho_fail_errno (error, errno, "cannot join the BPF programs");
}

void
tacho_bpf_object_share (struct bpf_object *object, const struct bpf_object *owner,
                        const char *const *names)
{
  for (; *names != NULL; names++)
    {
      struct bpf_map *map = bpf_object__find_map_by_name (object, *names);

      if (map != NULL)
        bpf_map__reuse_fd (map, bpf_object__find_map_fd_by_name (owner, *names));
    }
}
