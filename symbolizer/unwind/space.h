/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The executable mappings of one process. Worker only. */
#pragma once

#include "symbolizer/runtimes/jit-files/jit.h"
#include "symbolizer/unwind/module.h"

typedef struct
{
  TachoMapping mapping;
  TachoModule *module; /* NULL for anonymous code and unopened files */
  guint64 generation;  /* of the modules, when @module was looked up */
} TachoLoadedMapping;

typedef struct
{
  TachoModules *modules;
  TachoLoadedMapping *regions;
  guint n_regions;
  TachoJit *jit; /* or NULL */
} TachoSpace;

TachoSpace *tacho_space_new (TachoModules *modules);
void tacho_space_free (TachoSpace *self);

void tacho_space_set_mappings (TachoSpace *self, const TachoMapping *mappings, guint n_mappings,
                               TachoKept kept);

/* The result is good until the mappings or the modules change. NULL if there is none. */
const TachoLoadedMapping *tacho_space_find (TachoSpace *self, guint64 runtime_addr);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (TachoSpace, tacho_space_free)
