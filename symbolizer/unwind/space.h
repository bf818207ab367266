/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The executable mappings of one process. Worker only. */
#pragma once

#include "symbolizer/runtimes/jit-files/jit.h"
#include "symbolizer/unwind/copied-text.h"

typedef struct
{
  TachoMapping mapping;
  TachoModule *module; /* NULL for anonymous code and unopened files */
  guint64 generation;  /* of the modules, when @module was looked up */
} TachoLoadedMapping;

/* A runtime that the process maps, and that has frames of its own. */
typedef struct
{
  const TachoRuntimeOps *ops;
  gpointer runtime;
  guint64 bias; /* its runtime addresses less its ELF addresses */
} TachoSpaceRuntime;

#define TACHO_MAX_SPACE_RUNTIMES 4

typedef struct
{
  TachoModules *modules;
  TachoLoadedMapping *regions;
  guint n_regions;
  TachoJit *jit;           /* or NULL */
  TachoMemory *memory;     /* or NULL */
  TachoCopiedText *copies; /* or NULL */

  /* Generated callers whose code was followed, by whether it had set the frame pointer. */
  guint64 n_framed;
  guint64 n_frameless;

  TachoSpaceRuntime runtimes[TACHO_MAX_SPACE_RUNTIMES];
  guint n_runtimes;
  guint64 runtimes_generation; /* of the modules, when they were found; 0 after a new mapping */
  gint64 next_news_ns[TACHO_N_LANGUAGES]; /* an earlier sample could not know of the last */

  /* The runtime whose records of its generated code are read. */
  const TachoRuntimeOps *generator_ops;
  gpointer generator; /* what its `open_process` returned, or NULL */
  gint64 next_opening_ns;
  guint n_openings;
} TachoSpace;

TachoSpace *tacho_space_new (TachoModules *modules);
void tacho_space_free (TachoSpace *self);

void tacho_space_set_mappings (TachoSpace *self, const TachoMapping *mappings, guint n_mappings,
                               TachoKept kept);

/* The result is good until the mappings or the modules change. NULL if there is none. */
const TachoLoadedMapping *tacho_space_find (TachoSpace *self, guint64 runtime_addr);

/* Brings `runtimes` and `generator` up to date, for a sample at @time_ns. */
void tacho_space_find_runtimes (TachoSpace *self, gint64 time_ns);

/* Whether the code at @runtime_addr, in a @region that may be a copy, is its file's. Then corrects
 * *@file_offset. */
gboolean tacho_space_find_original (TachoSpace *self, const TachoLoadedMapping *region,
                                    guint64 runtime_addr, guint64 *file_offset);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (TachoSpace, tacho_space_free)
