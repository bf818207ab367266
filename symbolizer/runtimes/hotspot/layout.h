/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Where a running HotSpot keeps what a profiler needs. It describes its own structs for debuggers,
 * in tables that it fills as it starts. Worker only. */
#pragma once

#include "symbolizer/elf/elf-file.h"
#include "symbolizer/unwind/memory.h"

#define TACHO_JVM_FIRST_VERSION 8
#define TACHO_JVM_LAST_VERSION 25
#define TACHO_JVM_MAX_STRUCT_SIZE 512

typedef struct
{
  guint64 offset; /* the runtime address of a static one */
  guint size;     /* 0 if this version lacks it */
} TachoJvmField;

/* layout.c says which of HotSpot's each stands for. */
typedef struct
{
  guint version; /* of Java */

  TachoJvmField vm_version, only_heap, heaps, array_length, array_data;
  TachoJvmField heap_memory, heap_map, heap_shift, space_start, space_end;
  TachoJvmField interpreter, queue_start, queue_size, call_stub_return;
  TachoJvmField java_heap, n_collections;

  TachoJvmField block_is_used, blob_name, blob_size, blob_code, blob_code_offset, blob_data_offset;
  TachoJvmField blob_frame_size, blob_mutable_data, blob_relocation_size;
  TachoJvmField method, compile_id, original_ip_offset, stubs_offset, immutable_data,
      metadata_offset;
  TachoJvmField scopes, scopes_offset, calls_offset, dependencies_offset;
  TachoJvmField deopt, deopt_offset, handle_deopt, handle_deopt_offset;
  TachoJvmField call_offset, call_scope;

  TachoJvmField const_method, pool, method_flags, n_method_words, code_size, name_index;
  TachoJvmField pool_tags, pool_class, pool_length, pool_source_index, bytes_data;
  TachoJvmField class_name, class_source_index, symbol_length, symbol_bytes;

  TachoJvmField thread_list, list_length, list_data, first_thread, next_thread, thread_object;
  TachoJvmField thread_native, native_tid, stack_end, stack_size, narrow_base, narrow_shift;

  /* Only their sizes. */
  TachoJvmField block_type, nmethod_type, call_type, const_method_type, pool_type;
} TachoJvmLayout;

/* FALSE unless the process has the tables of a version that is known. @file is its libjvm.so. */
gboolean tacho_jvm_layout_read (TachoJvmLayout *self, TachoMemory *memory, TachoElfFile *file,
                                guint64 bias);

/* Each gives 0 for a field that is absent or cannot be read. @bytes holds a struct. */
guint64 tacho_jvm_field_get (TachoJvmField field, const guint8 bytes[TACHO_JVM_MAX_STRUCT_SIZE]);
guint64 tacho_jvm_field_read (TachoJvmField field, TachoMemory *memory, guint64 struct_addr);

static inline guint64
tacho_jvm_read_word (TachoMemory *memory, guint64 runtime_addr)
{
  return tacho_jvm_field_read ((TachoJvmField){ 0, sizeof (guint64) }, memory, runtime_addr);
}
