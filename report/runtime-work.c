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
tacho_work_get_function (const TachoDict *dict, const TachoLocation *location)
{
  const TachoSymbol *symbol = tacho_dict_symbol (dict, location->symbol);

  while (symbol->inlined_into != 0)
    symbol = tacho_dict_symbol (dict, symbol->inlined_into);
  return tacho_dict_string (dict, symbol->function);
}

static const TachoLocation *
get_leaf (const TachoDict *dict, TachoId stack)
{
  return tacho_dict_location (dict, tacho_dict_stack (dict, stack)->location);
}

/* A stripped build has no name for take_gil, but CPython waits on a condition nowhere else. */
gboolean
tacho_work_is_gil (const TachoDict *dict, TachoId stack)
{
  TachoId caller = tacho_dict_stack (dict, stack)->caller;
  const char *function;

  if (!(tacho_dict_file (dict, get_leaf (dict, caller)->file)->flags & TACHO_FILE_INTERPRETER) ||
      get_leaf (dict, caller)->file == get_leaf (dict, stack)->file)
    return FALSE;
  function = tacho_work_get_function (dict, get_leaf (dict, stack));
  if (strstr (function, "pthread_cond_") == NULL || strstr (function, "wait") == NULL)
    return FALSE;
  while (caller != 0 && get_leaf (dict, caller)->code == TACHO_CODE_NATIVE)
    caller = tacho_dict_stack (dict, caller)->caller;
  return get_leaf (dict, caller)->code == TACHO_CODE_PYTHON;
}

const char *
tacho_work_get_label (TachoWork work)
{
  return work == TACHO_WORK_COLLECTING  ? "[garbage collector]"
         : work == TACHO_WORK_COMPILING ? "[compiler]"
         : work == TACHO_WORK_GIL       ? "[GIL]"
                                        : NULL;
}
