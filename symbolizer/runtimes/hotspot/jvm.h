/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What a worker knows of one running HotSpot. Worker only. */
#pragma once

#include "symbolizer/runtimes/hotspot/layout.h"
#include "symbolizer/unwind/walk.h"

#define TACHO_JVM_MAX_HEAPS 4
#define TACHO_JVM_N_TALLIES 32
#define TACHO_JVM_MAX_CACHE_SIZE (8 * 1024 * 1024)

/* Variables that the tables leave out. They have their addresses from libjvm.so's symbols, and 0 if
 * it is stripped or this version has none such. */
typedef enum
{
  TACHO_JVM_UNLOADED_CLASSES,
  TACHO_JVM_REDEFINITIONS,
  TACHO_JVM_SWEEPS,
  TACHO_JVM_SWEPT_METHODS,
  TACHO_JVM_MARKING_EPOCH,
  TACHO_JVM_STUBS,
  TACHO_JVM_RETURN_BARRIER,
  TACHO_JVM_HAS_ALL_SCOPES,
  TACHO_JVM_HAS_NARROW_REFERENCES,
  TACHO_JVM_HAS_NARROW_CLASSES,
  TACHO_JVM_HAS_SHORT_HEADERS,
  TACHO_JVM_HAS_ZGC,
  TACHO_JVM_THREAD_NAME, /* these three are offsets in Java's objects */
  TACHO_JVM_STRING_VALUE,
  TACHO_JVM_STRING_CODER,
  TACHO_JVM_N_VARIABLES,
} TachoJvmVariable;

/* How much the JVM had freed by some time. Each number only grows. */
typedef struct
{
  gint64 time_ns;
  guint64 n_classes; /* unloaded or redefined */
  guint64 n_cycles;  /* of looking for dead code */
  guint64 n_methods;
} TachoJvmTally;

typedef struct
{
  guint64 start;
  guint64 size;
  guint64 map; /* a byte for each segment, which leads back to the start of its block */
  guint shift;
} TachoJvmHeap;

typedef struct TachoJvmStepper TachoJvmStepper;

typedef struct
{
  TachoMemory *memory;
  const TachoJvmStepper *stepper; /* for its processor */
  TachoJvmLayout layout;
  guint64 variables[TACHO_JVM_N_VARIABLES];
  TachoJvmHeap heaps[TACHO_JVM_MAX_HEAPS];
  guint64 interpreter_start;
  guint64 interpreter_size;
  guint64 call_stub_return; /* in the code by which C++ calls Java */
  guint64 return_barrier;   /* 0 until it is needed */
  gboolean has_all_scopes;  /* it runs with -XX:+DebugNonSafepoints */
  gboolean has_coloured_references;

  /* Of threads.c. */
  GArray *threads;
  guint32 constants[TACHO_JVM_N_VARIABLES];
  gint64 next_listing_ns;
  guint n_listings;

  /* Of tally.c. */
  TachoJvmTally tallies[TACHO_JVM_N_TALLIES]; /* a ring of those that differed */
  guint n_tallies;
  gint64 tallied_ns;
  gint64 classes_changed_ns;
  guint64 unloaded_classes_addr;
  gboolean is_gone;

  /* Of methods.c and blobs.c. */
  GPtrArray *methods;
  TachoMap method_numbers; /* by address: one more than the index */
  GTree *blobs;
  gsize size; /* of all that, in bytes */
} TachoJvm;

static inline gboolean
tacho_jvm_is_interpreter (const TachoJvm *self, guint64 runtime_addr)
{
  return runtime_addr - self->interpreter_start < self->interpreter_size;
}

/* NULL if @runtime_addr is not in its code cache. */
static inline const TachoJvmHeap *
tacho_jvm_find_heap (const TachoJvm *self, guint64 runtime_addr)
{
  for (const TachoJvmHeap *heap = self->heaps; heap < self->heaps + TACHO_JVM_MAX_HEAPS; heap++)
    if (runtime_addr - heap->start < heap->size)
      return heap;
  return NULL;
}
