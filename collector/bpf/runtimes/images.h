/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Finds out which interpreters the sampled process has.
 *
 * Only a worker can recognise an interpreter. What it says is kept for the process's image, which
 * forks share, and for its program, so that the next run is known from its first sample. Both are
 * only hints: a worker checks each sample against what its process really maps. */
#pragma once

#include "collector/bpf/runtimes/language-stack.h"

#include <linux/auxvec.h>
#include <linux/elf.h>

#define MAX_AUXILIARY_VALUES 12 /* the place of the program's headers is among the first */
#define MAX_TAGGED_ENTRIES 256
#define MAX_LIBRARIES 1024
#define PAGES_PER_MIB 256

/* By image key. */
struct
{
  __uint (type, BPF_MAP_TYPE_LRU_HASH);
  __uint (key_size, sizeof (__u64));
  __uint (value_size, sizeof (TachoBpfImage));
} images SEC (".maps");

struct
{
  __uint (type, BPF_MAP_TYPE_LRU_HASH);
  __uint (max_entries, 1024);
  __uint (key_size, sizeof (TachoBpfFileKey));
  __uint (value_size, sizeof (TachoBpfFile));
} interpreter_files SEC (".maps");

/* How often that has changed. */
struct
{
  __uint (type, BPF_MAP_TYPE_ARRAY);
  __uint (max_entries, 1);
  __uint (key_size, sizeof (__u32));
  __uint (value_size, sizeof (__u32));
} file_version SEC (".maps");

/* The programs that were seen, with about how much code they had mapped. */
struct
{
  __uint (type, BPF_MAP_TYPE_LRU_HASH);
  __uint (key_size, sizeof (__u64));
  __uint (value_size, sizeof (__u32));
} programs SEC (".maps");

/* The start of the dynamic linker's `struct link_map`, which glibc and musl share. */
typedef struct
{
  __u64 bias;
  __u64 name;
  __u64 dynamic_runtime_addr;
  __u64 next;
} Library;

typedef struct
{
  LanguageStack *stack;
  __u64 program_key;
  __u32 tag;
  __u32 stride;
} LibrarySearch;

/* Leaves `next_frame` at the entry that starts with the tag, or at 0. */
static long
try_tagged_entry (__u64 index, void *data)
{
  const LibrarySearch *search = data;
  LanguageStack *self = search->stack;
  __u32 tag = user_word (self->next_frame);

  if (tag == search->tag)
    return 1;
  self->next_frame = tag != 0 ? self->next_frame + search->stride : 0;
  return tag == 0;
}

static long
try_library (__u64 index, void *data)
{
  const LibrarySearch *search = data;
  LanguageStack *self = search->stack;
  TachoLoadedInterpreter *loaded;
  const TachoBpfFile *file;
  Library library;
  __u64 language;

  if (self->next_frame == 0 || read_user (&library, sizeof library, self->next_frame) != 0)
    return 1;
  self->next_frame = library.next;
  file = bpf_map_lookup_elem (
      &interpreter_files,
      &(TachoBpfFileKey){ search->program_key, library.dynamic_runtime_addr - library.bias });
  language = file != NULL ? file->language : TACHO_N_LANGUAGES;
  BOUND (language);
  if (file == NULL || language >= TACHO_N_LANGUAGES)
    return 0;
  loaded = &self->image.interpreters[language];
  if (loaded->descriptor.id == 0)
    {
      loaded->descriptor = file->descriptor;
      loaded->bias = library.bias;
    }
  return 0;
}

/* The dynamic linker leaves its list for debuggers, in the program's dynamic section. Returns
 * whether the way there was resident: a fork does not inherit the page of the program's headers. */
__noinline int
search_libraries (LanguageStack *self, __u64 program_key, __u64 auxiliary_vector)
{
  LibrarySearch search = { self, program_key, PT_DYNAMIC, sizeof (Elf64_Phdr) };
  __u64 headers = 0, bias;

  if (self == NULL)
    return false;
  bpf_probe_read_kernel (self->block, MAX_AUXILIARY_VALUES * 16, (const void *) auxiliary_vector);
  for (int i = 0; i < MAX_AUXILIARY_VALUES && headers == 0; i++)
    if (MEMBER (__u64, self, i * 16) == AT_PHDR)
      headers = MEMBER (__u64, self, i * 16 + 8) | 1;
  headers &= ~1ULL;
  if (!read_block (self, headers, sizeof (Elf64_Phdr)))
    return false;
  if (MEMBER (Elf64_Phdr, self, 0).p_type != PT_PHDR)
    return true;
  bias = headers - MEMBER (Elf64_Phdr, self, 0).p_vaddr;

  self->next_frame = headers;
  bpf_loop (MAX_TAGGED_ENTRIES, try_tagged_entry, &search, 0);
  if (self->next_frame == 0)
    return true;
  self->next_frame = bias + user_word (self->next_frame + offsetof (Elf64_Phdr, p_vaddr));
  search.tag = DT_DEBUG;
  search.stride = sizeof (Elf64_Dyn);
  bpf_loop (MAX_TAGGED_ENTRIES, try_tagged_entry, &search, 0);
  if (self->next_frame == 0)
    return true;

  /* It points at a `struct r_debug`, whose second word is the list. */
  self->next_frame = user_word (user_word (self->next_frame + sizeof (__u64)) + sizeof (__u64));
  bpf_loop (MAX_LIBRARIES, try_library, &search, 0);
  return true;
}

/* Fills the language stack's `image`. Returns whether a worker should see this sample at once,
 * because the process may have an interpreter that none has described. An interpreter has over a
 * MiB of code. */
__noinline int
find_image (__u64 program_key, __u64 image_key, __u64 n_code_pages, __u64 auxiliary_vector)
{
  LanguageStack *self = find_language_stack (); /* Linux 6.1 stores no argument in a map. */
  const TachoBpfImage *known = bpf_map_lookup_elem (&images, &image_key);
  const __u32 *version = bpf_map_lookup_elem (&file_version, &(__u32){ 0 });
  __u64 key = tacho_bpf_mix (program_key, n_code_pages / PAGES_PER_MIB);
  bool is_new = false;

  if (self == NULL || version == NULL)
    return false;
  if (known != NULL)
    self->image = *known;
  else
    __builtin_memset (&self->image, 0, sizeof self->image);
  if (self->image.n_code_pages == (__u32) n_code_pages && self->image.file_version == *version)
    return false;

  self->image.n_code_pages = n_code_pages;
  self->image.file_version = *version;
  if (self->image.file_version != 0)
    is_new = !search_libraries (self, program_key, auxiliary_vector) && known == NULL;
  if (is_memory_due ())
    return false;
  bpf_map_update_elem (&images, &image_key, &self->image, BPF_ANY);
  if (bpf_map_lookup_elem (&programs, &key) != NULL)
    return is_new;
  bpf_map_update_elem (&programs, &key, &(__u32){ 0 }, BPF_ANY);
  return true;
}
