/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The files that a worker has been given. Worker only. */
#pragma once

#include "symbolizer/names/namer.h"

typedef struct TachoModules TachoModules;
typedef struct TachoRoot TachoRoot;
typedef struct TachoRuntimeOps TachoRuntimeOps;

#define TACHO_N_RUNTIMES 5

typedef struct
{
  const TachoRuntimeOps *ops;
  gpointer runtime;
} TachoFileRuntime;

typedef struct
{
  guint32 id;
  TachoElfFile *file;
  Elf *elf;                      /* NULL if it is no ELF file */
  char *stamp;                   /* with the file's time, or NULL; see capture/source-stamp.h */
  guint64 fibre_return_elf_addr; /* once a walk has come by there */
  TachoFileRuntime runtimes[TACHO_N_RUNTIMES]; /* that it holds, as a rule none */
  guint n_runtimes;

  /* Private. */
  TachoModules *owner;
  char *path;
  TachoRoot *root;
  gboolean used;
  TachoNamer *namer;
  Dwarf_CFI *eh_frame;
  guint n_eh_frame_uses;
  Dwarf *dwarf;
} TachoModule;

typedef struct
{
  const char *const *debug_dirs;
  TachoNameFlags name_flags;
  volatile guint32 *reading; /* where the parent finds the culprit after a crash */
  void (*first_use) (TachoModule *module, gpointer data);
  gpointer data;
  const TachoRuntimeOps *runtimes[TACHO_N_RUNTIMES];
} TachoModulesOptions;

TachoModules *tacho_modules_new (const TachoModulesOptions *options);
void tacho_modules_free (TachoModules *self);

/* Takes both descriptors, which may be -1. */
void tacho_modules_add (TachoModules *self, guint32 id, int fd, int root_fd, const char *path);
void tacho_modules_drop (TachoModules *self, guint32 id);

/* NULL if it was not added or could not be mapped. */
TachoModule *tacho_modules_use (TachoModules *self, guint32 id);

/* Changes whenever a module comes or goes, and is never 0. */
guint64 tacho_modules_get_generation (const TachoModules *self);

/* To be called before reading the file: a crash or a hang from here on is its fault. */
void tacho_module_blame (TachoModule *self);
void tacho_modules_blame_none (TachoModules *self);

/* What @ops recognised in it, or NULL. */
gpointer tacho_module_find_runtime (const TachoModule *self, const TachoRuntimeOps *ops);

gboolean tacho_module_has_interpreter (const TachoModule *self);

TachoNamer *tacho_module_get_namer (TachoModule *self);

/* Asks its runtimes, then its symbols and DWARF. The result is borrowed until the next call. */
const TachoName *tacho_module_name (TachoModule *self, guint64 elf_addr);

/* Each returns the tables that cover @elf_addr, good until the next call, and sets @fde; or NULL.
 * The second looks in the file and then in its separate debug file. */
Dwarf_CFI *tacho_module_find_eh_frame (TachoModule *self, guint64 elf_addr, TachoFde *fde);
Dwarf_CFI *tacho_module_find_debug_frame (TachoModule *self, guint64 elf_addr, TachoFde *fde);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (TachoModules, tacho_modules_free)
