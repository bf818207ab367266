/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "symbolizer/runtimes/hotspot/blobs.h"

#include "base/clock.h"
#include "symbolizer/runtimes/hotspot/tally.h"

#include <string.h>

#define FREE_SEGMENT 0xff
#define MAP_WINDOW 512
#define MAX_MAP_WINDOWS 256
#define MAX_FRAME_WORDS (1 << 16)
#define MAX_CALLS_SIZE (1024 * 1024)
#define MAX_INLINE_DEPTH 128
#define MAX_SCOPE_HEAD_SIZE 15 /* three numbers */
#define MAX_STUB_NAME_SIZE 64
#define MAX_STUBS 2048

typedef struct
{
  guint32 first_scope;
  guint16 n_scopes;
  guint16 is_recorded;
} Site;

/* Blobs that overlap are equal. */
static int
compare_blobs (gconstpointer a, gconstpointer b, gpointer data)
{
  const TachoJvmBlob *x = a, *y = b;

  return (x->start >= y->start + y->size) - (y->start >= x->start + x->size);
}

static void
free_blob (gpointer data)
{
  TachoJvmBlob *blob = data;

  tacho_map_clear (&blob->site_numbers);
  g_array_unref (blob->sites);
  g_array_unref (blob->scopes_of_sites);
  g_free (blob);
}

GTree *
tacho_jvm_blobs_new (void)
{
  return g_tree_new_full (compare_blobs, NULL, NULL, free_blob);
}

/* Returns the address of the blob whose block holds @runtime_addr, or 0. */
static guint64
find_start (TachoJvm *self, guint64 runtime_addr)
{
  const TachoJvmHeap *heap = tacho_jvm_find_heap (self, runtime_addr);
  guint64 segment = heap != NULL ? (runtime_addr - heap->start) >> heap->shift : 0;
  guint8 map[MAP_WINDOW];

  for (guint i = 0; heap != NULL && i < MAX_MAP_WINDOWS; i++)
    {
      guint64 first = segment - MIN (segment, sizeof map - 1);

      if (!tacho_memory_read (self->memory, heap->map + first, map, segment - first + 1))
        return 0;
      for (; segment >= first; segment -= map[segment - first])
        {
          if (map[segment - first] == 0)
            return heap->start + (segment << heap->shift) + self->layout.block_type.size;
          if (map[segment - first] == FREE_SEGMENT || map[segment - first] > segment)
            return 0;
        }
    }
  return 0;
}

/* FALSE if its block is free. A stub is smaller than an nmethod, but code or a block follows it. */
static gboolean
read_header (TachoJvm *self, guint64 start, guint8 header[TACHO_JVM_MAX_STRUCT_SIZE])
{
  gsize block_size = self->layout.block_type.size, size = self->layout.nmethod_type.size;
  guint8 bytes[2 * TACHO_JVM_MAX_STRUCT_SIZE] = { 0 };

  if (!tacho_memory_read (self->memory, start - block_size, bytes, block_size + size))
    return FALSE;
  memcpy (header, bytes + block_size, TACHO_JVM_MAX_STRUCT_SIZE);
  return tacho_jvm_field_get (self->layout.block_is_used, bytes) == 1;
}

/* Returns "" for anything but a short line of ASCII. */
static const char *
read_stub_name (TachoJvm *self, guint64 runtime_addr, char name[MAX_STUB_NAME_SIZE])
{
  gsize length = 0;

  if (!tacho_memory_read (self->memory, runtime_addr, name, MAX_STUB_NAME_SIZE))
    return "";
  while (length < MAX_STUB_NAME_SIZE - 1 && g_ascii_isprint (name[length]))
    length++;
  return name[length] == '\0' ? name : "";
}

/* Each version has an address either as such, or as an offset from @base. */
static guint64
get_address (const guint8 *header, TachoJvmField address, TachoJvmField offset, guint64 base)
{
  return address.size != 0 ? tacho_jvm_field_get (address, header)
                           : base + tacho_jvm_field_get (offset, header);
}

/* The records of calls and scopes left the blob in Java 23, and its list of methods in 25. */
static void
find_records (const TachoJvmLayout *layout, const guint8 *header, TachoJvmBlob *blob)
{
  guint64 base = get_address (header, layout->immutable_data, (TachoJvmField){ 0 }, blob->start);

  blob->compile_id = (guint32) tacho_jvm_field_get (layout->compile_id, header);
  blob->original_ip_offset = (guint32) tacho_jvm_field_get (layout->original_ip_offset, header);
  blob->deopt_runtime_addrs[0] =
      get_address (header, layout->deopt, layout->deopt_offset, blob->start);
  blob->deopt_runtime_addrs[1] =
      get_address (header, layout->handle_deopt, layout->handle_deopt_offset, blob->start);
  blob->stubs_start = blob->start + tacho_jvm_field_get (layout->stubs_offset, header);
  blob->code = get_address (header, layout->blob_code, layout->blob_code_offset, blob->start);
  blob->scopes = get_address (header, layout->scopes, layout->scopes_offset, base);
  blob->calls = base + tacho_jvm_field_get (layout->calls_offset, header);
  blob->calls_end = blob->start + tacho_jvm_field_get (layout->dependencies_offset, header);
  blob->metadata = blob->start + tacho_jvm_field_get (layout->metadata_offset, header);
  if (layout->immutable_data.size != 0)
    {
      blob->calls_end = blob->scopes;
      blob->metadata += tacho_jvm_field_get (layout->blob_data_offset, header);
    }
  if (layout->metadata_offset.size == 0)
    blob->metadata = tacho_jvm_field_get (layout->blob_mutable_data, header) +
                     tacho_jvm_field_get (layout->blob_relocation_size, header);
}

/* A method's blob has an id that no other had, and lets go of its method before that is freed. */
static gboolean
is_in_place (TachoJvm *self, const TachoJvmBlob *blob, gboolean with_method)
{
  guint8 header[TACHO_JVM_MAX_STRUCT_SIZE];

  return read_header (self, blob->start, header) &&
         tacho_jvm_field_get (self->layout.blob_size, header) == blob->size &&
         (!blob->is_method ||
          (tacho_jvm_field_get (self->layout.compile_id, header) == blob->compile_id &&
           (!with_method || tacho_jvm_field_get (self->layout.method, header) != 0)));
}

static TachoJvmBlob *
read_blob (TachoJvm *self, guint64 runtime_addr, TachoJvmTally tally)
{
  const TachoJvmLayout *layout = &self->layout;
  TachoJvmBlob blob = { find_start (self, runtime_addr), .tally = tally,
                        .checked_ns = self->tallied_ns },
               *kept;
  guint8 header[TACHO_JVM_MAX_STRUCT_SIZE];
  char buffer[MAX_STUB_NAME_SIZE];
  guint64 n_words;
  const char *name;

  if (blob.start == 0 || !read_header (self, blob.start, header))
    return NULL;
  blob.size = tacho_jvm_field_get (layout->blob_size, header);
  n_words = tacho_jvm_field_get (layout->blob_frame_size, header);
  blob.frame_size = n_words < MAX_FRAME_WORDS ? (guint32) (n_words * sizeof (guint64)) : 0;
  name = read_stub_name (self, tacho_jvm_field_get (layout->blob_name, header), buffer);
  blob.is_method = g_str_equal (name, "nmethod") || g_str_equal (name, "native nmethod");
  if (runtime_addr - blob.start >= blob.size || *name == '\0')
    return NULL;
  if (blob.is_method)
    {
      find_records (layout, header, &blob);
      blob.method = tacho_jvm_read_method (self, tacho_jvm_field_get (layout->method, header),
                                           tacho_monotonic_ns ());
      if (!is_in_place (self, &blob, TRUE))
        blob.method = NULL;
    }
  else
    blob.method = tacho_jvm_add_stub (self, name);
  blob.first_tally = tacho_jvm_tally_now (self);
  blob.first_tally.time_ns = tacho_monotonic_ns ();
  blob.sites = g_array_new (FALSE, FALSE, sizeof (Site));
  blob.scopes_of_sites = g_array_new (FALSE, FALSE, sizeof (TachoJvmScope));

  while (g_tree_remove (self->blobs, &blob))
    ;
  kept = g_memdup2 (&blob, sizeof blob);
  g_tree_insert (self->blobs, kept, kept);
  self->size += 2 * sizeof blob;
  return kept;
}

TachoJvmBlob *
tacho_jvm_find_blob (TachoJvm *self, guint64 runtime_addr, gint64 time_ns)
{
  TachoJvmTally tally = tacho_jvm_tally_after (self, time_ns);
  TachoJvmBlob key, *blob;

  key.start = runtime_addr;
  key.size = 1;
  blob = g_tree_lookup (self->blobs, &key);
  if (blob == NULL)
    return read_blob (self, runtime_addr, tally);
  if (self->is_gone ||
      (tacho_jvm_tallies_are_equal (blob->tally, tally) &&
       (blob->checked_ns >= time_ns || tacho_jvm_had_settled_code (self, blob->checked_ns))))
    return blob;
  if (is_in_place (self, blob, FALSE))
    {
      blob->tally = tally;
      blob->checked_ns = self->tallied_ns;
      return blob;
    }
  g_tree_remove (self->blobs, blob);
  return read_blob (self, runtime_addr, tally);
}

gboolean
tacho_jvm_blob_is_proved (TachoJvm *self, const TachoJvmBlob *blob, gint64 time_ns)
{
  if (time_ns < blob->first_tally.time_ns)
    return tacho_jvm_kept_code (self, time_ns, blob->first_tally);
  if (!blob->is_method)
    return TRUE;
  return tacho_jvm_tallies_are_equal (blob->tally, tacho_jvm_tally_after (self, time_ns)) &&
         tacho_jvm_can_vouch (self, time_ns);
}

/* Returns the offset of the scope in the first record from @offset on, or 0. */
static guint32
find_scope (TachoJvm *self, const TachoJvmBlob *blob, guint64 offset, gboolean *is_exact)
{
  const TachoJvmLayout *layout = &self->layout;
  gsize size = blob->calls_end - blob->calls <= MAX_CALLS_SIZE ? blob->calls_end - blob->calls : 0;
  g_autofree guint8 *calls = g_malloc0 (size + TACHO_JVM_MAX_STRUCT_SIZE);

  *is_exact = FALSE;
  if (!tacho_memory_read (self->memory, blob->calls, calls, size))
    return 0;
  for (gsize at = 0; at < size; at += layout->call_type.size)
    {
      gint32 own = (gint32) tacho_jvm_field_get (layout->call_offset, calls + at);

      if (own >= 0 && (guint64) own >= offset)
        {
          *is_exact = (guint64) own == offset;
          return (guint32) tacho_jvm_field_get (layout->call_scope, calls + at);
        }
    }
  return 0;
}

/* A scope starts with the offset of its caller's, the number of its method, and one more than the
 * index of its bytecode. Returns whether they lead to the blob's own method. */
static gboolean
read_scopes (TachoJvm *self, TachoJvmBlob *blob, guint32 offset)
{
  gint64 now_ns = tacho_monotonic_ns ();
  TachoJvmScope scope = { NULL, 0 };

  for (guint depth = 0; offset != 0 && depth < MAX_INLINE_DEPTH; depth++)
    {
      guint8 bytes[MAX_SCOPE_HEAD_SIZE];
      TachoCursor in = tacho_cursor (bytes, sizeof bytes);
      guint64 slot;
      guint32 index;

      if (!tacho_memory_read (self->memory, blob->scopes + offset, bytes, sizeof bytes))
        return FALSE;
      offset = tacho_jvm_take_number (&in, self->layout.version);
      slot =
          blob->metadata + (tacho_jvm_take_number (&in, self->layout.version) - 1ULL) * sizeof slot;
      index = tacho_jvm_take_number (&in, self->layout.version);
      scope.method = tacho_jvm_read_method (self, tacho_jvm_read_word (self->memory, slot), now_ns);
      if (scope.method == NULL)
        return FALSE;
      scope.line = tacho_jvm_method_find_line (scope.method, MAX (index, 1) - 1);
      g_array_append_val (blob->scopes_of_sites, scope);
    }
  return offset == 0 && scope.method != NULL && blob->method != NULL &&
         g_str_equal (scope.method->function.name, blob->method->function.name) &&
         is_in_place (self, blob, TRUE);
}

/* One blob holds many of the JVM's routines. It lists them, each with its next, its group, its
 * name, in Java 8 a number, its start and its end. */
static TachoJvmMethod *
find_routine (TachoJvm *self, TachoJvmBlob *blob, guint64 runtime_addr)
{
  guint64 words[6] = { tacho_jvm_read_word (self->memory, self->variables[TACHO_JVM_STUBS]) };
  const guint64 *range = &words[self->layout.version == 8 ? 4 : 3];
  char buffer[MAX_STUB_NAME_SIZE];
  const char *name;

  if (!g_str_has_prefix (blob->method->function.name, "StubRoutines"))
    return blob->method;
  for (guint i = 0;
       i < MAX_STUBS && tacho_memory_read (self->memory, words[0], words, sizeof words); i++)
    if (runtime_addr >= range[0] && runtime_addr < range[1] && range[0] >= blob->start &&
        *(name = read_stub_name (self, words[2], buffer)) != '\0')
      return tacho_jvm_add_stub (self, name);
  return blob->method;
}

/* The JVM records scopes only at calls and polls, unless it was asked for more. Elsewhere the next
 * record may be of any other inlined method, so only the compiled one is certain. */
static Site
read_site (TachoJvm *self, TachoJvmBlob *blob, guint64 runtime_addr, gboolean in_call)
{
  Site site = { blob->scopes_of_sites->len, 1, FALSE };
  TachoJvmScope own = { blob->method, 0 };
  gboolean is_exact = FALSE;
  guint32 scope = 0;

  if (!blob->is_method)
    own.method = find_routine (self, blob, runtime_addr - in_call);
  else if (in_call || self->has_all_scopes)
    scope = find_scope (self, blob, runtime_addr + !in_call - blob->code, &is_exact);
  site.is_recorded = in_call && is_exact;
  if ((site.is_recorded || self->has_all_scopes) && read_scopes (self, blob, scope))
    site.n_scopes = (guint16) (blob->scopes_of_sites->len - site.first_scope);
  else
    g_array_append_val (g_array_set_size (blob->scopes_of_sites, site.first_scope), own);
  self->size += 3 * sizeof site + site.n_scopes * sizeof own;
  return site;
}

TachoJvmSite
tacho_jvm_find_site (TachoJvm *self, TachoJvmBlob *blob, guint64 runtime_addr, gboolean in_call)
{
  gboolean is_plain = blob->is_method && !in_call && !self->has_all_scopes;
  guint64 key = is_plain ? 0 : (runtime_addr - blob->start) * 2 + (in_call != FALSE);
  guint32 number = tacho_map_get (&blob->site_numbers, key);
  Site site;

  if (number == 0)
    {
      site = read_site (self, blob, runtime_addr, in_call);
      number = g_array_append_val (blob->sites, site)->len;
      tacho_map_set (&blob->site_numbers, key, number);
    }
  site = g_array_index (blob->sites, Site, number - 1);
  return (TachoJvmSite){ &g_array_index (blob->scopes_of_sites, TachoJvmScope, site.first_scope),
                         site.n_scopes, site.is_recorded };
}
