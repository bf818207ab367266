/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "collector/loader/interpreter-loader.h"

#include "collector/bpf/php-object.h"
#include "collector/bpf/python-object.h"
#include "collector/bpf/shared.h"
#include "collector/bpf/v8-object.h"
#include "collector/system/cpus.h"

#include <bpf/bpf.h>

#define N_IMAGES 1024
#define LRU_ENTRIES_PER_CPU 128 /* that the kernel sets aside for each */

#define MAX_HOSTS 3

typedef struct
{
  struct bpf_object *objects[MAX_HOSTS];
  GError *failure;
} Reader;

static const struct
{
  const void *object;
  gsize size;
  const char *signs; /* of a command line that runs it */
} programs[TACHO_N_LANGUAGES] = {
  [TACHO_LANGUAGE_PYTHON] = { python_object, sizeof python_object, "python|\\.py" },
  [TACHO_LANGUAGE_PHP] = { php_object, sizeof php_object, "php" },
  [TACHO_LANGUAGE_V8] = { v8_object, sizeof v8_object, "node|\\bnp[mx]\\b|\\.[cm]?js\\b" },
};

struct TachoBpfInterpreters
{
  struct bpf_object *hosts[MAX_HOSTS]; /* the first is the sampler */
  guint n_hosts;
  Reader readers[TACHO_N_LANGUAGES];
  guint32 file_version;
};

static struct bpf_map *
find_map (const TachoBpfInterpreters *self, const char *name)
{
  return bpf_object__find_map_by_name (self->hosts[0], name);
}

/* A virtual machine may have hundreds of possible CPUs, and these maps are too large for that. */
TachoBpfInterpreters *
tacho_bpf_interpreters_new (struct bpf_object *sampler, guint n_cpus)
{
  g_autoptr (GArray) present = tacho_cpus_get ("present");
  guint n_present = g_array_index (present, guint, present->len - 1) + 1;
  TachoBpfInterpreters *self = g_new0 (TachoBpfInterpreters, 1);

  self->hosts[self->n_hosts++] = sampler;
  bpf_map__set_max_entries (find_map (self, "language_stacks"), MIN (n_cpus, 4 * n_present));
  bpf_map__set_max_entries (find_map (self, "images"), N_IMAGES + n_present * LRU_ENTRIES_PER_CPU);
  bpf_map__set_max_entries (find_map (self, "programs"),
                            N_IMAGES + n_present * LRU_ENTRIES_PER_CPU);
  return self;
}

void
tacho_bpf_interpreters_free (TachoBpfInterpreters *self)
{
  for (guint i = 0; i < TACHO_N_LANGUAGES; i++)
    {
      for (guint j = 0; j < MAX_HOSTS; j++)
        bpf_object__close (self->readers[i].objects[j]);
      g_clear_error (&self->readers[i].failure);
    }
  g_free (self);
}

/* A program can hand its sample only to one of its own type. */
static void
load_stage (Reader *reader, guint32 language, struct bpf_object *host, struct bpf_object **object)
{
  static const char *const shared_maps[] = { "language_stacks", "stages", NULL };
  int program_fd;

  *object =
      tacho_bpf_object_open (programs[language].object, programs[language].size, &reader->failure);
  if (*object == NULL)
    return;
  tacho_bpf_object_share (*object, host, shared_maps);
  bpf_program__set_type (
      bpf_object__next_program (*object, NULL),
      bpf_program__type (bpf_object__find_program_by_name (host, "tacho_write")));
  program_fd = tacho_bpf_object_load (*object, &reader->failure);
  if (program_fd >= 0)
    tacho_bpf_object_set_stage (host, language, program_fd, &reader->failure);
}

static void
load_reader (TachoBpfInterpreters *self, guint32 language)
{
  Reader *reader = &self->readers[language];

  for (guint i = 0; i < self->n_hosts && reader->failure == NULL; i++)
    if (reader->objects[i] == NULL)
      load_stage (reader, language, self->hosts[i], &reader->objects[i]);
}

void
tacho_bpf_interpreters_add_host (TachoBpfInterpreters *self, struct bpf_object *host)
{
  g_assert (self->n_hosts < MAX_HOSTS);
  self->hosts[self->n_hosts++] = host;
  for (guint32 language = 0; language < TACHO_N_LANGUAGES; language++)
    if (self->readers[language].objects[0] != NULL)
      load_reader (self, language);
}

void
tacho_bpf_interpreters_expect (TachoBpfInterpreters *self, const char *command)
{
  for (guint32 language = 0; language < TACHO_N_LANGUAGES; language++)
    if (g_regex_match_simple (programs[language].signs, command, G_REGEX_RAW, 0))
      load_reader (self, language);
}

gboolean
tacho_bpf_interpreters_set (TachoBpfInterpreters *self, TachoImageKeys keys,
                            const TachoInterpreterNews *news, GError **error)
{
  const Reader *reader = &self->readers[news->language];
  TachoBpfFile file = { news->interpreter.descriptor, news->language }, known;
  TachoBpfFileKey file_key = { keys.program, file.descriptor.dynamic_elf_addr };
  int files_fd = bpf_map__fd (find_map (self, "interpreter_files"));
  int images_fd = bpf_map__fd (find_map (self, "images"));
  TachoBpfImage image = { .n_code_pages = 0 };

  load_reader (self, news->language);
  if (reader->failure != NULL)
    {
      g_propagate_error (error, g_error_copy (reader->failure));
      return FALSE;
    }
  if (bpf_map_lookup_elem (files_fd, &file_key, &known) != 0 ||
      known.descriptor.id != file.descriptor.id)
    {
      self->file_version++;
      bpf_map_update_elem (files_fd, &file_key, &file, BPF_ANY);
      bpf_map_update_elem (bpf_map__fd (find_map (self, "file_version")), &(guint32){ 0 },
                           &self->file_version, BPF_ANY);
    }
  bpf_map_lookup_elem (images_fd, &keys.image, &image);
  image.interpreters[news->language] = news->interpreter;
  image.file_version = self->file_version;
  bpf_map_update_elem (images_fd, &keys.image, &image, BPF_ANY);
  return TRUE;
}
