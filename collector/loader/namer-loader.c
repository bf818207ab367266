/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "collector/loader/namer-loader.h"
#include "collector/bpf/namer-object.h"
#include "collector/bpf/shared.h"
#include "collector/loader/object.h"

#include <bpf/bpf.h>
#include <string.h>
#include <sys/mman.h>

struct TachoBpfNamer
{
  struct bpf_object *object;
  int program_fd;
  char *answer;
  char text[TACHO_BPF_MAX_NAME];
};

TachoBpfNamer *
tacho_bpf_namer_new (void)
{
  TachoBpfNamer *self = g_new0 (TachoBpfNamer, 1);

  self->object = tacho_bpf_object_open (namer_object, sizeof namer_object, NULL);
  if (self->object != NULL && (self->program_fd = tacho_bpf_object_load (self->object, NULL)) >= 0)
    self->answer = tacho_bpf_object_view (self->object, ".bss", sizeof self->text, NULL);
  if (self->answer == NULL)
    g_clear_pointer (&self, tacho_bpf_namer_free);
  return self;
}

void
tacho_bpf_namer_free (TachoBpfNamer *self)
{
  if (self == NULL)
    return;
  if (self->answer != NULL)
    munmap (self->answer, sizeof self->text);
  bpf_object__close (self->object);
  g_free (self);
}

/* The kernel has functions of its own with that prefix, but none with a tag after it. */
static gboolean
is_bpf_program (const char *name)
{
  static const char prefix[] = "bpf_prog_";

  return g_str_has_prefix (name, prefix) &&
         strspn (name + strlen (prefix), "0123456789abcdef") == 2 * BPF_TAG_SIZE;
}

/* The answer is "NAME+0xOFFSET/0xSIZE", with " [MODULE]" for a module; or a bare number. */
gboolean
tacho_bpf_namer_lookup (TachoBpfNamer *self, guint64 runtime_addr, const char **function,
                        const char **module)
{
  struct bpf_test_run_opts run = { .sz = sizeof run };
  char *plus, *bracket;

  run.ctx_in = &runtime_addr;
  run.ctx_size_in = sizeof runtime_addr;
  if (bpf_prog_test_run_opts (self->program_fd, &run) != 0 || run.retval != 0)
    return FALSE;
  g_strlcpy (self->text, self->answer, sizeof self->text);
  plus = strstr (self->text, "+0x");
  if (plus == NULL)
    return FALSE;
  bracket = strchr (plus, '[');
  *plus = '\0';
  *function = self->text;
  *module = is_bpf_program (self->text) ? "bpf" : "kernel";
  if (bracket != NULL)
    {
      bracket[strcspn (bracket, " ]")] = '\0';
      *module = bracket + 1;
    }
  return TRUE;
}
