/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "report/runtime-work.h"

#include <string.h>

#define V8_SCOPE "v8::internal::"

typedef struct
{
  TachoWork work;
  const char *prefix;
} Entry;

static const Entry v8_entries[] = {
  { TACHO_WORK_COLLECTING, "ArrayBufferSweeper::Sweep" },
  { TACHO_WORK_COLLECTING, "ConcurrentMarking::" },
  { TACHO_WORK_COLLECTING, "Heap::Collect" },
  { TACHO_WORK_COLLECTING, "Heap::StartIncrementalMarking" },
  { TACHO_WORK_COLLECTING, "IncrementalMarking::Advance" },
  { TACHO_WORK_COLLECTING, "IncrementalMarking::Step" },
  { TACHO_WORK_COLLECTING, "MarkCompactCollector::" },
  { TACHO_WORK_COLLECTING, "MinorMarkSweepCollector::" },
  { TACHO_WORK_COLLECTING, "PageEvacuationJob::" },
  { TACHO_WORK_COLLECTING, "ParallelClearingJob::" },
  { TACHO_WORK_COLLECTING, "PointersUpdatingJob::" },
  { TACHO_WORK_COLLECTING, "Scavenger" },
  { TACHO_WORK_COLLECTING, "Sweeper::" },
  { TACHO_WORK_COMPILING, "Compiler::" },
  { TACHO_WORK_COMPILING, "OptimizedCompilationJob::" },
  { TACHO_WORK_COMPILING, "OptimizingCompile" },
  { TACHO_WORK_COMPILING, "RegExpImpl::Compile" },
  { TACHO_WORK_COMPILING, "baseline::" },
  { TACHO_WORK_COMPILING, "compiler::" },
  { TACHO_WORK_COMPILING, "maglev::" },
  { TACHO_WORK_COMPILING, "wasm::WasmCompilationUnit::" },
};

static const Entry hotspot_entries[] = {
  { TACHO_WORK_COLLECTING, "ConcurrentGCThread::run" },
  { TACHO_WORK_COLLECTING, "ConcurrentG1RefineThread::run" },
  { TACHO_WORK_COLLECTING, "ConcurrentMarkSweepThread::run" },
  { TACHO_WORK_COLLECTING, "ConcurrentMarkThread::run" },
  { TACHO_WORK_COLLECTING, "GCTaskThread::run" },
  { TACHO_WORK_COLLECTING, "GangWorker::" },
  { TACHO_WORK_COLLECTING, "WorkerThread::run" },
  { TACHO_WORK_COLLECTING, "VM_G1" },
  { TACHO_WORK_COLLECTING, "VM_GenCollect" },
  { TACHO_WORK_COLLECTING, "VM_Parallel" },
  { TACHO_WORK_COLLECTING, "VM_Serial" },
  { TACHO_WORK_COLLECTING, "VM_Shenandoah" },
  { TACHO_WORK_COLLECTING, "VM_Z" },
  { TACHO_WORK_COMPILING, "CompileBroker::compiler_thread_loop" },
};

static TachoWork
search (const char *function, const Entry *entries, gsize count)
{
  for (gsize i = 0; i < count; i++)
    if (g_str_has_prefix (function, entries[i].prefix))
      return entries[i].work;
  return TACHO_WORK_OTHER;
}

TachoWork
tacho_work_find (const char *function, gboolean is_in_jvm)
{
  if (is_in_jvm)
    return search (function, hotspot_entries, G_N_ELEMENTS (hotspot_entries));
  if (g_str_has_prefix (function, V8_SCOPE))
    return search (function + strlen (V8_SCOPE), v8_entries, G_N_ELEMENTS (v8_entries));
  return g_str_has_prefix (function, "Builtins_") && g_str_has_suffix (function, "Handler")
             ? TACHO_WORK_INTERPRETING
             : TACHO_WORK_OTHER;
}

const char *
tacho_work_get_label (TachoWork work)
{
  return work == TACHO_WORK_COLLECTING  ? "[garbage collector]"
         : work == TACHO_WORK_COMPILING ? "[compiler]"
                                        : NULL;
}
