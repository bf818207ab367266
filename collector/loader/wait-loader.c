/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "collector/loader/wait-loader.h"

#include "base/error.h"
#include "collector/bpf/visitor-object.h"
#include "collector/bpf/waits-object.h"
#include "collector/loader/interpreter-loader.h"
#include "collector/loader/kernel-layout.h"

#include <bpf/bpf.h>
#include <errno.h>
#include <sys/mman.h>
#include <sys/stat.h>

/* In the order of attaching: a wait must not be seen to begin before its end can be. */
static const char *const hook_names[] = { "tacho_wake", "tacho_greet", "tacho_begin" };

struct TachoBpfWaits
{
  TachoBpfSamplerParts sampler;
  TachoBpfSettings settings;
  struct bpf_object *hooks;
  struct bpf_object *end_hook;
  struct bpf_object *visitor;
  struct bpf_link *end_link;
  struct bpf_link *links[G_N_ELEMENTS (hook_names)];
  struct bpf_link *visitor_link;
  TachoBpfWaitControl *control;
};

static struct bpf_program *
find_program (const struct bpf_object *object, const char *name)
{
  return bpf_object__find_program_by_name (object, name);
}

static struct bpf_map *
find_map (const struct bpf_object *object, const char *name)
{
  return bpf_object__find_map_by_name (object, name);
}

static struct bpf_object *
open_object (const TachoBpfWaits *self, const void *bytes, gsize size, GError **error)
{
  static const char *const of_sampler[] = {
    "members",           "rings",    "drops",        "gaps",  "seen",    "switchers", "images",
    "interpreter_files", "programs", "file_version", "waits", "control", NULL,
  };
  static const char *const of_hooks[] = { "target_cgroup", NULL };
  struct bpf_object *object = tacho_bpf_object_open (bytes, size, error);

  if (object == NULL)
    return NULL;
  tacho_bpf_object_share (object, self->sampler.object, of_sampler);
  if (self->hooks != NULL)
    tacho_bpf_object_share (object, self->hooks, of_hooks);
  bpf_map__set_max_entries (
      find_map (object, "language_stacks"),
      bpf_map__max_entries (find_map (self->sampler.object, "language_stacks")));
  bpf_map__set_initial_value (find_map (object, ".rodata"), &self->settings, sizeof self->settings);
  return object;
}

/* Loads tacho_end alone, or all the others. */
static struct bpf_object *
load_hooks (const TachoBpfWaits *self, gboolean is_end, enum bpf_prog_type type, GError **error)
{
  struct bpf_object *object = open_object (self, waits_object, sizeof waits_object, error);
  struct bpf_program *end, *write;

  if (object == NULL)
    return NULL;
  end = find_program (object, "tacho_end");
  write = find_program (object, "tacho_write");
  bpf_program__set_autoload (end, is_end);
  for (gsize i = 0; i < G_N_ELEMENTS (hook_names); i++)
    bpf_program__set_autoload (find_program (object, hook_names[i]), !is_end);
  bpf_program__set_type (end, type);
  bpf_program__set_type (write, type);
  if (tacho_bpf_object_load (object, error) < 0 ||
      !tacho_bpf_object_set_stage (object, TACHO_BPF_STAGE_WRITE, bpf_program__fd (write), error))
    g_clear_pointer (&object, bpf_object__close);
  return object;
}

/* The compiler gives a static function of the kernel's another name if it changes its parameters.
 */
static struct bpf_link *
attach_kprobe (struct bpf_program *program)
{
  struct bpf_link *link = bpf_program__attach_kprobe (program, FALSE, "finish_task_switch.isra.0");

  return link != NULL ? link : bpf_program__attach_kprobe (program, FALSE, "finish_task_switch");
}

/* This hook does nothing until the others run, so it is attached at once, which shows that it can
 * be. */
static gboolean
load_end_hook (TachoBpfWaits *self, GError **error)
{
  self->end_hook = load_hooks (self, TRUE, BPF_PROG_TYPE_RAW_TRACEPOINT, error);
  if (self->end_hook == NULL)
    return FALSE;
  self->end_link = bpf_program__attach (find_program (self->end_hook, "tacho_end"));
  if (self->end_link != NULL)
    return TRUE;
  bpf_object__close (self->end_hook);
  self->end_hook = load_hooks (self, TRUE, BPF_PROG_TYPE_KPROBE, NULL);
  if (self->end_hook != NULL)
    self->end_link = attach_kprobe (find_program (self->end_hook, "tacho_end"));
  return self->end_link != NULL ||
         tacho_fail (error, TACHO_ERROR_UNSUPPORTED,
                     "this kernel has neither the tracepoint sched_exit_tp of Linux 6.15, nor "
                     "allows a kprobe on finish_task_switch");
}

static gboolean
load_visitor (TachoBpfWaits *self, GError **error)
{
  self->visitor = open_object (self, visitor_object, sizeof visitor_object, error);
  if (self->visitor == NULL)
    return FALSE;
  bpf_map__set_max_entries (find_map (self->visitor, "language_stacks"), 1);
  bpf_map__set_value_size (find_map (self->visitor, "draft"), self->settings.record_room);
  if (tacho_bpf_object_load (self->visitor, error) < 0)
    return FALSE;
  self->visitor_link = bpf_program__attach_iter (find_program (self->visitor, "tacho_visit"), NULL);
  return self->visitor_link != NULL ||
         tacho_fail_errno (error, errno, "cannot go through the tasks with BPF");
}

static gboolean
load (TachoBpfWaits *self, GError **error)
{
  if (!tacho_kernel_layout_get_waits (&self->settings.wait_offsets, error) ||
      (self->hooks = load_hooks (self, FALSE, BPF_PROG_TYPE_RAW_TRACEPOINT, error)) == NULL ||
      !load_end_hook (self, error) || !load_visitor (self, error))
    return FALSE;
  self->control = tacho_bpf_object_view (self->hooks, "control", sizeof *self->control, error);
  if (self->control == NULL)
    return FALSE;
  *self->control = (TachoBpfWaitControl){ .period_ns = self->settings.period_ns, .generation = 1 };
  tacho_bpf_interpreters_add_host (self->sampler.interpreters, self->hooks);
  tacho_bpf_interpreters_add_host (self->sampler.interpreters, self->end_hook);
  return TRUE;
}

TachoBpfWaits *
tacho_bpf_waits_new (TachoBpfSampler *sampler, gboolean has_cgroup, GError **error)
{
  TachoBpfWaits *self = g_new0 (TachoBpfWaits, 1);

  self->sampler = tacho_bpf_sampler_get_parts (sampler);
  self->settings = *self->sampler.settings;
  self->settings.has_cgroup = has_cgroup;
  self->settings.record_room =
      self->settings.stack_limit + TACHO_BPF_SAMPLE_OVERHEAD + TACHO_MAX_LANGUAGE_STACK_SIZE;
  if (!load (self, error))
    g_clear_pointer (&self, tacho_bpf_waits_free);
  return self;
}

void
tacho_bpf_waits_free (TachoBpfWaits *self)
{
  tacho_bpf_waits_detach (self);
  bpf_link__destroy (self->visitor_link);
  if (self->control != NULL)
    munmap (self->control, sizeof *self->control);
  bpf_object__close (self->visitor);
  bpf_object__close (self->end_hook);
  bpf_object__close (self->hooks);
  g_free (self);
}

TachoBpfWaitControl *
tacho_bpf_waits_get_control (TachoBpfWaits *self)
{
  return self->control;
}

void
tacho_bpf_waits_set_cgroup (TachoBpfWaits *self, int cgroup_fd)
{
  struct stat status;

  if (fstat (cgroup_fd, &status) == 0 && status.st_ino != self->control->cgroup_id &&
      bpf_map_update_elem (bpf_map__fd (find_map (self->hooks, "target_cgroup")), &(guint32){ 0 },
                           &cgroup_fd, BPF_ANY) == 0)
    self->control->cgroup_id = status.st_ino;
}

gboolean
tacho_bpf_waits_attach (TachoBpfWaits *self, GError **error)
{
  for (gsize i = 0; i < G_N_ELEMENTS (hook_names); i++)
    if ((self->links[i] = bpf_program__attach (find_program (self->hooks, hook_names[i]))) == NULL)
      return tacho_fail_errno (error, errno, "cannot follow the scheduler with BPF");
  return TRUE;
}

void
tacho_bpf_waits_detach (TachoBpfWaits *self)
{
  bpf_link__destroy (g_steal_pointer (&self->end_link));
  for (gsize i = 0; i < G_N_ELEMENTS (hook_names); i++)
    bpf_link__destroy (g_steal_pointer (&self->links[i]));
}

int
tacho_bpf_waits_open_pass (TachoBpfWaits *self)
{
  return bpf_iter_create (bpf_link__fd (self->visitor_link));
}
