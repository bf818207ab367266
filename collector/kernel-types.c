/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "collector/kernel-types.h"
#include "base/error.h"
#include "base/io.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/btf.h>
#include <string.h>
#include <unistd.h>

#define BLOCK_SIZE 4096 /* sysfs gives no more in one read */
#define MAX_NESTING 8

struct TachoKernelTypes
{
  int fd;
  gsize size;
  guint8 *bytes; /* filled block by block */
  guint8 *loaded;
  struct btf_header header;
  GArray *starts;      /* of the types seen so far, by id - 1 */
  GHashTable *structs; /* name -> id, of those seen so far */
  guint32 next_start;
};

static const void *
load (TachoKernelTypes *self, guint64 offset, gsize size)
{
  if (offset + size > self->size)
    return NULL;
  for (gsize block = offset / BLOCK_SIZE; block * BLOCK_SIZE < offset + size; block++)
    if (!self->loaded[block])
      {
        gsize start = block * BLOCK_SIZE;
        gsize wanted = MIN (BLOCK_SIZE, self->size - start);

        if (tacho_pread_all (self->fd, self->bytes + start, wanted, start) != (gssize) wanted)
          return NULL;
        self->loaded[block] = TRUE;
      }
  return self->bytes + offset;
}

static const char *
load_name (TachoKernelTypes *self, guint32 name_offset)
{
  guint64 start = (guint64) self->header.hdr_len + self->header.str_off + name_offset;
  const char *name = start < self->size ? load (self, start, MIN (256, self->size - start)) : NULL;

  return name != NULL && memchr (name, 0, MIN (256, self->size - start)) != NULL ? name : "?";
}

TachoKernelTypes *
tacho_kernel_types_open (const char *path, GError **error)
{
  g_autoptr (TachoKernelTypes) self = g_new0 (TachoKernelTypes, 1);
  const struct btf_header *header;

  self->starts = g_array_new (FALSE, FALSE, sizeof (guint32));
  self->structs = g_hash_table_new (g_str_hash, g_str_equal);
  self->fd = open (path, O_RDONLY | O_CLOEXEC);
  if (self->fd < 0)
    {
      tacho_fail (error, TACHO_ERROR_UNSUPPORTED, "the kernel does not describe its types (%s: %s)",
                  path, g_strerror (errno));
      return NULL;
    }
  self->size = (gsize) CLAMP (lseek (self->fd, 0, SEEK_END), 0, G_MAXINT32);
  self->bytes = g_malloc (self->size);
  self->loaded = g_malloc0 (self->size / BLOCK_SIZE + 1);
  header = load (self, 0, sizeof *header);
  if (header == NULL || header->magic != BTF_MAGIC || (header->hdr_len + header->type_off) % 4 != 0)
    {
      tacho_fail (error, TACHO_ERROR_CORRUPT, "%s is not BTF", path);
      return NULL;
    }
  self->header = *header;
  return g_steal_pointer (&self);
}

void
tacho_kernel_types_free (TachoKernelTypes *self)
{
  if (self == NULL)
    return;
  tacho_close (&self->fd);
  g_free (self->bytes);
  g_free (self->loaded);
  g_array_unref (self->starts);
  g_hash_table_unref (self->structs);
  g_free (self);
}

/* With what follows it; 0 for a kind from a later kernel. */
static gsize
size_of_type (const struct btf_type *type)
{
  switch (BTF_INFO_KIND (type->info))
    {
    case BTF_KIND_INT:
    case BTF_KIND_VAR:
    case BTF_KIND_DECL_TAG:
      return sizeof *type + sizeof (guint32);
    case BTF_KIND_ARRAY:
      return sizeof *type + sizeof (struct btf_array);
    case BTF_KIND_STRUCT:
    case BTF_KIND_UNION:
    case BTF_KIND_DATASEC:
    case BTF_KIND_ENUM64:
      return sizeof *type + BTF_INFO_VLEN (type->info) * sizeof (struct btf_member);
    case BTF_KIND_ENUM:
    case BTF_KIND_FUNC_PROTO:
      return sizeof *type + BTF_INFO_VLEN (type->info) * sizeof (struct btf_param);
    default:
      return BTF_INFO_KIND (type->info) <= BTF_KIND_ENUM64 ? sizeof *type : 0;
    }
}

static gboolean
see_next_type (TachoKernelTypes *self)
{
  guint32 start = self->header.hdr_len + self->header.type_off + self->next_start;
  const struct btf_type *type = load (self, start, sizeof *type);
  gsize size = type != NULL ? size_of_type (type) : 0;

  if (size == 0 || self->next_start + size > self->header.type_len || !load (self, start, size))
    return FALSE;
  g_array_append_val (self->starts, start);
  self->next_start += (guint32) size;
  if (BTF_INFO_KIND (type->info) == BTF_KIND_STRUCT)
    {
      const char *name = load_name (self, type->name_off);

      if (!g_hash_table_contains (self->structs, name))
        g_hash_table_insert (self->structs, (gpointer) name, GUINT_TO_POINTER (self->starts->len));
    }
  return TRUE;
}

static gboolean
find_field (TachoKernelTypes *self, guint32 id, const char *field, guint depth, guint32 *offset)
{
  const struct btf_type *type;
  const struct btf_member *members;

  while (self->starts->len < id)
    if (!see_next_type (self))
      return FALSE;
  if (id == 0 || depth > MAX_NESTING)
    return FALSE;
  type = (const void *) (self->bytes + g_array_index (self->starts, guint32, id - 1));
  members = (const void *) (type + 1);
  if (BTF_INFO_KIND (type->info) != BTF_KIND_STRUCT && BTF_INFO_KIND (type->info) != BTF_KIND_UNION)
    return FALSE;

  for (guint i = 0; i < BTF_INFO_VLEN (type->info); i++)
    {
      guint32 inner = 0;

      if (members[i].name_off == 0 ? find_field (self, members[i].type, field, depth + 1, &inner)
                                   : g_str_equal (load_name (self, members[i].name_off), field))
        {
          *offset = BTF_MEMBER_BIT_OFFSET (members[i].offset) / 8 + inner;
          return TRUE;
        }
    }
  return FALSE;
}

gboolean
tacho_kernel_types_get_offset (TachoKernelTypes *self, const char *type, const char *field,
                               guint32 *offset, GError **error)
{
  guint32 id = GPOINTER_TO_UINT (g_hash_table_lookup (self->structs, type));

  for (guint n_structs = g_hash_table_size (self->structs); id == 0 && see_next_type (self);)
    if (g_hash_table_size (self->structs) > n_structs)
      {
        n_structs++;
        id = GPOINTER_TO_UINT (g_hash_table_lookup (self->structs, type));
      }
  return find_field (self, id, field, 0, offset) ||
         tacho_fail (error, TACHO_ERROR_UNSUPPORTED, "this kernel's struct %s has no field %s",
                     type, field);
}
