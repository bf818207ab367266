/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "symbolizer/runtimes/hotspot/layout.h"

#include "symbolizer/elf/exports.h"

#include <string.h>

#define MAX_ENTRIES 4096
#define ENTRIES_AT_ONCE 16
#define MAX_ENTRY_SIZE 64

typedef struct
{
  const char *type;
  const char *field; /* "" for the type's size */
  gsize member;
  gboolean is_needed;
} Wanted;

#define NEED(member, type, field)                                                                  \
  {                                                                                                \
    type, field, offsetof (TachoJvmLayout, member), TRUE                                           \
  }
#define TAKE(member, type, field)                                                                  \
  {                                                                                                \
    type, field, offsetof (TachoJvmLayout, member), FALSE                                          \
  }

/* A member that has moved between types has a row for each. */
static const Wanted wanted[] = {
  NEED (vm_version, "Abstract_VM_Version", "_vm_major_version"),
  TAKE (only_heap, "CodeCache", "_heap"),
  TAKE (heaps, "CodeCache", "_heaps"),
  NEED (array_length, "GenericGrowableArray", "_len"),
  NEED (array_length, "GrowableArrayBase", "_len"),
  NEED (array_data, "GrowableArray<int>", "_data"),
  NEED (heap_memory, "CodeHeap", "_memory"),
  NEED (heap_map, "CodeHeap", "_segmap"),
  NEED (heap_shift, "CodeHeap", "_log2_segment_size"),
  NEED (space_start, "VirtualSpace", "_low"),
  NEED (space_end, "VirtualSpace", "_high_boundary"),
  NEED (interpreter, "AbstractInterpreter", "_code"),
  NEED (queue_start, "StubQueue", "_stub_buffer"),
  NEED (queue_size, "StubQueue", "_buffer_limit"),
  NEED (call_stub_return, "StubRoutines", "_call_stub_return_address"),
  NEED (java_heap, "Universe", "_collectedHeap"),
  NEED (n_collections, "CollectedHeap", "_total_collections"),
  NEED (block_is_used, "HeapBlock::Header", "_used"),
  NEED (blob_name, "CodeBlob", "_name"),
  NEED (blob_size, "CodeBlob", "_size"),
  TAKE (blob_code, "CodeBlob", "_code_begin"),
  TAKE (blob_code_offset, "CodeBlob", "_code_offset"),
  NEED (blob_data_offset, "CodeBlob", "_data_offset"),
  NEED (blob_frame_size, "CodeBlob", "_frame_size"),
  TAKE (blob_mutable_data, "CodeBlob", "_mutable_data"),
  TAKE (blob_relocation_size, "CodeBlob", "_relocation_size"),
  NEED (method, "nmethod", "_method"),
  NEED (method, "CompiledMethod", "_method"),
  NEED (compile_id, "nmethod", "_compile_id"),
  NEED (original_ip_offset, "nmethod", "_orig_pc_offset"),
  NEED (stubs_offset, "nmethod", "_stub_offset"),
  TAKE (immutable_data, "nmethod", "_immutable_data"),
  TAKE (metadata_offset, "nmethod", "_metadata_offset"),
  TAKE (scopes, "CompiledMethod", "_scopes_data_begin"),
  TAKE (scopes_offset, "nmethod", "_scopes_data_offset"),
  NEED (calls_offset, "nmethod", "_scopes_pcs_offset"),
  TAKE (dependencies_offset, "nmethod", "_dependencies_offset"),
  TAKE (deopt, "CompiledMethod", "_deopt_handler_begin"),
  TAKE (deopt_offset, "nmethod", "_deoptimize_offset"),
  TAKE (deopt_offset, "nmethod", "_deopt_handler_offset"),
  TAKE (handle_deopt, "CompiledMethod", "_deopt_mh_handler_begin"),
  TAKE (handle_deopt_offset, "nmethod", "_deoptimize_mh_offset"),
  TAKE (handle_deopt_offset, "nmethod", "_deopt_mh_handler_offset"),
  NEED (call_offset, "PcDesc", "_pc_offset"),
  NEED (call_scope, "PcDesc", "_scope_decode_offset"),
  NEED (const_method, "Method", "_constMethod"),
  NEED (pool, "ConstMethod", "_constants"),
  NEED (method_flags, "ConstMethod", "_flags"),
  NEED (method_flags, "ConstMethod", "_flags._flags"),
  NEED (n_method_words, "ConstMethod", "_constMethod_size"),
  NEED (code_size, "ConstMethod", "_code_size"),
  NEED (name_index, "ConstMethod", "_name_index"),
  NEED (pool_tags, "ConstantPool", "_tags"),
  NEED (pool_class, "ConstantPool", "_pool_holder"),
  NEED (pool_length, "ConstantPool", "_length"),
  TAKE (pool_source_index, "ConstantPool", "_source_file_name_index"),
  NEED (bytes_data, "Array<u1>", "_data"),
  NEED (class_name, "Klass", "_name"),
  TAKE (class_source_index, "InstanceKlass", "_source_file_name_index"),
  NEED (symbol_length, "Symbol", "_length"),
  NEED (symbol_bytes, "Symbol", "_body"),
  TAKE (thread_list, "ThreadsSMRSupport", "_java_thread_list"),
  TAKE (list_length, "ThreadsList", "_length"),
  TAKE (list_data, "ThreadsList", "_threads"),
  TAKE (first_thread, "Threads", "_thread_list"),
  TAKE (next_thread, "JavaThread", "_next"),
  TAKE (thread_object, "JavaThread", "_threadObj"),
  TAKE (thread_native, "JavaThread", "_osthread"),
  TAKE (thread_native, "Thread", "_osthread"),
  TAKE (native_tid, "OSThread", "_thread_id"),
  TAKE (stack_end, "JavaThread", "_stack_base"),
  TAKE (stack_size, "JavaThread", "_stack_size"),
  TAKE (narrow_base, "Universe", "_narrow_oop._base"),
  TAKE (narrow_base, "CompressedOops", "_narrow_oop._base"),
  TAKE (narrow_base, "CompressedOops", "_base"),
  TAKE (narrow_shift, "Universe", "_narrow_oop._shift"),
  TAKE (narrow_shift, "CompressedOops", "_narrow_oop._shift"),
  TAKE (narrow_shift, "CompressedOops", "_shift"),
  NEED (block_type, "HeapBlock", ""),
  NEED (nmethod_type, "nmethod", ""),
  NEED (call_type, "PcDesc", ""),
  NEED (const_method_type, "ConstMethod", ""),
  NEED (pool_type, "ConstantPool", ""),
};

typedef struct
{
  TachoJvmLayout *layout;
  TachoMemory *memory;
  TachoElfFile *file;
  guint64 bias;
} Reader;

guint64
tacho_jvm_field_get (TachoJvmField field, const guint8 bytes[TACHO_JVM_MAX_STRUCT_SIZE])
{
  guint64 value = 0;

  if (field.offset <= TACHO_JVM_MAX_STRUCT_SIZE - sizeof value)
    memcpy (&value, bytes + field.offset, MIN (field.size, sizeof value));
  return value;
}

guint64
tacho_jvm_field_read (TachoJvmField field, TachoMemory *memory, guint64 struct_addr)
{
  guint64 value = 0;

  return field.size != 0 && tacho_memory_read (memory, struct_addr + field.offset, &value,
                                               MIN (field.size, sizeof value))
             ? value
             : 0;
}

static guint64
read_export (const Reader *self, const char *table, const char *suffix)
{
  g_autofree char *name = g_strconcat ("gHotSpotVM", table, suffix, NULL);
  GElf_Sym symbol;

  return tacho_exports_find (self->file, name, &symbol)
             ? tacho_jvm_read_word (self->memory, self->bias + symbol.st_value)
             : 0;
}

static TachoJvmField
find_column (const Reader *self, const char *table, const char *suffix, guint size)
{
  return (TachoJvmField){ read_export (self, table, suffix), size };
}

/* The names are constants of the file. */
static const char *
get_text (const Reader *self, TachoJvmField column, const guint8 *entry)
{
  TachoCursor in =
      tacho_elf_cursor_at (self->file, tacho_jvm_field_get (column, entry) - self->bias);

  return tacho_cursor_string (&in);
}

static guint
get_size_of (const char *type)
{
  if (strchr (type, '*') != NULL || g_str_equal (type, "address"))
    return 8;
  if (strstr (type, "16") != NULL || strstr (type, "short") != NULL || g_str_equal (type, "u2"))
    return 2;
  return g_str_equal (type, "bool") ? 1 : 4;
}

static TachoJvmField *
get_member (TachoJvmLayout *layout, const Wanted *row)
{
  return G_STRUCT_MEMBER_P (layout, row->member);
}

static void
take (const Reader *self, const char *type, const char *name, TachoJvmField field)
{
  for (const Wanted *row = wanted; row < wanted + G_N_ELEMENTS (wanted); row++)
    if (*row->type == *type && g_str_equal (row->field, name) && g_str_equal (row->type, type))
      *get_member (self->layout, row) = field;
}

/* Returns the entries of a table, up to the one without a name, padded as a struct would be. */
static GByteArray *
read_table (const Reader *self, const char *table, gsize *stride)
{
  TachoJvmField name = find_column (self, table, "EntryTypeNameOffset", 8);
  guint8 bytes[ENTRIES_AT_ONCE * MAX_ENTRY_SIZE + TACHO_JVM_MAX_STRUCT_SIZE] = { 0 };
  guint64 at = read_export (self, table, "s");
  GByteArray *entries = g_byte_array_new ();
  gboolean has_more;

  *stride = MIN (read_export (self, table, "EntryArrayStride"), MAX_ENTRY_SIZE);
  for (has_more = *stride != 0; has_more && entries->len < MAX_ENTRIES * *stride;
       at += ENTRIES_AT_ONCE * *stride)
    {
      has_more = tacho_memory_read (self->memory, at, bytes, ENTRIES_AT_ONCE * *stride);
      for (gsize i = 0; i < ENTRIES_AT_ONCE && has_more; i++)
        if ((has_more = tacho_jvm_field_get (name, bytes + i * *stride) != 0))
          g_byte_array_append (entries, bytes + i * *stride, (guint) *stride);
    }
  return g_byte_array_append (entries, bytes, TACHO_JVM_MAX_STRUCT_SIZE);
}

static void
read_fields (const Reader *self)
{
  TachoJvmField owner = find_column (self, "Struct", "EntryTypeNameOffset", 8);
  TachoJvmField name = find_column (self, "Struct", "EntryFieldNameOffset", 8);
  TachoJvmField type = find_column (self, "Struct", "EntryTypeStringOffset", 8);
  TachoJvmField is_static = find_column (self, "Struct", "EntryIsStaticOffset", 4);
  TachoJvmField offset = find_column (self, "Struct", "EntryOffsetOffset", 8);
  TachoJvmField address = find_column (self, "Struct", "EntryAddressOffset", 8);
  gsize stride;
  g_autoptr (GByteArray) entries = read_table (self, "Struct", &stride);

  for (const guint8 *entry = entries->data;
       entry < entries->data + entries->len - TACHO_JVM_MAX_STRUCT_SIZE; entry += stride)
    take (self, get_text (self, owner, entry), get_text (self, name, entry),
          (TachoJvmField){ tacho_jvm_field_get (
                               tacho_jvm_field_get (is_static, entry) ? address : offset, entry),
                           get_size_of (get_text (self, type, entry)) });
}

static void
read_types (const Reader *self)
{
  TachoJvmField name = find_column (self, "Type", "EntryTypeNameOffset", 8);
  TachoJvmField size = find_column (self, "Type", "EntrySizeOffset", 4);
  gsize stride;
  g_autoptr (GByteArray) entries = read_table (self, "Type", &stride);

  for (const guint8 *entry = entries->data;
       entry < entries->data + entries->len - TACHO_JVM_MAX_STRUCT_SIZE; entry += stride)
    if (tacho_jvm_field_get (size, entry) <= TACHO_JVM_MAX_STRUCT_SIZE)
      take (self, get_text (self, name, entry), "",
            (TachoJvmField){ 0, (guint) tacho_jvm_field_get (size, entry) });
}

gboolean
tacho_jvm_layout_read (TachoJvmLayout *self, TachoMemory *memory, TachoElfFile *file, guint64 bias)
{
  const Reader reader = { self, memory, file, bias };

  *self = (TachoJvmLayout){ 0 };
  read_fields (&reader);
  read_types (&reader);
  for (const Wanted *row = wanted; row < wanted + G_N_ELEMENTS (wanted); row++)
    if (row->is_needed && get_member (self, row)->size == 0)
      return FALSE;

  /* Java 8 has one heap of code, and is HotSpot 25. Since then they have the same number. */
  self->version = (guint) tacho_jvm_field_read (self->vm_version, memory, 0);
  if (self->only_heap.size != 0)
    self->version = self->version == 25 ? TACHO_JVM_FIRST_VERSION : 0;
  return self->version >= TACHO_JVM_FIRST_VERSION && self->version <= TACHO_JVM_LAST_VERSION;
}
