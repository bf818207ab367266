/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "collector/loader/btf-offsets.h"
#include "base/error.h"
#include "base/io.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/btf.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define BLOCK_SIZE 4096 /* sysfs gives no more in one read */
#define MAX_NESTING 8

/* Newer kernels use bits of these fields that older <linux/btf.h> mask off. */
#define KIND_OF(type) ((type)->info >> 24 & 0x7f)
#define N_ITEMS_OF(type) ((gsize) ((type)->info & 0xffffff))

/* The header of newer kernels goes on with the place of a table that gives the size of each kind
 * of type. Older <linux/btf.h> lack both. */
typedef struct
{
  guint32 older_fields[6];
  guint32 layout_off;
  guint32 layout_len;
} LongHeader;

typedef struct
{
  guint8 info_size;
  guint8 item_size;
  guint16 flags;
} KindLayout;

typedef struct
{
  int fd;
  gsize size;
  guint8 *bytes;
  guint8 *loaded; /* a flag for each block, or NULL if the file is mapped */
  struct btf_header header;
  guint32 *starts; /* of the types seen so far, by id - 1 */
  guint32 n_types;
  guint32 next_start;
} Types;

static inline const void *
load (Types *self, guint64 offset, gsize size)
{
  if (offset + size > self->size)
    return NULL;
  if (self->loaded == NULL)
    return self->bytes + offset;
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
load_name (Types *self, guint32 name_offset, gsize size)
{
  return load (self, (guint64) self->header.hdr_len + self->header.str_off + name_offset, size);
}

static gboolean
has_name (Types *self, guint32 name_offset, const char *name)
{
  const char *text = load_name (self, name_offset, strlen (name) + 1);

  return text != NULL && strcmp (text, name) == 0;
}

static void
free_types (Types *self)
{
  tacho_close (&self->fd);
  if (self->loaded != NULL)
    g_free (self->bytes);
  else if (self->bytes != NULL)
    munmap (self->bytes, self->size);
  g_free (self->loaded);
  g_free (self->starts);
  g_free (self);
}

G_DEFINE_AUTOPTR_CLEANUP_FUNC (Types, free_types)

static Types *
open_types (const char *path, GError **error)
{
  g_autoptr (Types) self = g_new0 (Types, 1);
  const struct btf_header *header;
  off_t end;

  self->fd = open (path, O_RDONLY | O_CLOEXEC);
  if (self->fd < 0)
    {
      tacho_fail (error, TACHO_ERROR_UNSUPPORTED, "the kernel does not describe its types (%s: %s)",
                  path, g_strerror (errno));
      return NULL;
    }
  end = lseek (self->fd, 0, SEEK_END);
  self->size = (gsize) CLAMP (end, 0, G_MAXINT32);
  self->bytes = mmap (NULL, self->size, PROT_READ, MAP_PRIVATE, self->fd, 0); /* from Linux 6.16 */
  if (self->bytes == MAP_FAILED)
    {
      self->bytes = g_malloc0 (self->size);
      self->loaded = g_malloc0 (self->size / BLOCK_SIZE + 1);
    }
  header = load (self, 0, sizeof *header);
  if (header == NULL || header->magic != BTF_MAGIC || (header->hdr_len + header->type_off) % 4 != 0)
    {
      tacho_fail (error, TACHO_ERROR_CORRUPT, "%s is not BTF", path);
      return NULL;
    }
  self->header = *header;
  self->starts = g_new (guint32, self->size / sizeof (struct btf_type));
  return g_steal_pointer (&self);
}

/* Returns 0 if the file does not say. */
static gsize
size_of_newer_type (Types *self, const struct btf_type *type)
{
  const LongHeader *header = load (self, 0, sizeof *header);
  guint64 offset = KIND_OF (type) * sizeof (KindLayout);
  const KindLayout *layout;

  if (header == NULL || self->header.hdr_len < sizeof *header || offset >= header->layout_len)
    return 0;
  offset += (guint64) self->header.hdr_len + header->layout_off;
  layout = offset % 4 == 0 ? load (self, offset, sizeof *layout) : NULL;
  if (layout == NULL || (layout->info_size | layout->item_size) % 4 != 0)
    return 0;
  return sizeof *type + layout->info_size + N_ITEMS_OF (type) * layout->item_size;
}

/* Includes the members or other items that follow the type. Returns 0 if that is not known. */
static gsize
size_of_type (Types *self, const struct btf_type *type)
{
  switch (KIND_OF (type))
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
      return sizeof *type + N_ITEMS_OF (type) * sizeof (struct btf_member);
    case BTF_KIND_ENUM:
    case BTF_KIND_FUNC_PROTO:
      return sizeof *type + N_ITEMS_OF (type) * sizeof (struct btf_param);
    default:
      return KIND_OF (type) <= BTF_KIND_ENUM64 ? sizeof *type : size_of_newer_type (self, type);
    }
}

/* Types differ in size, so one is found only by stepping over all before it. */
static inline const struct btf_type *
get_type (Types *self, guint32 id)
{
  while (self->n_types < id)
    {
      guint32 start = self->header.hdr_len + self->header.type_off + self->next_start;
      const struct btf_type *type = load (self, start, sizeof *type);
      gsize size = type != NULL ? size_of_type (self, type) : 0;

      if (size == 0 || self->next_start + size > self->header.type_len || !load (self, start, size))
        return NULL;
      self->starts[self->n_types++] = start;
      self->next_start += (guint32) size;
    }
  return id > 0 ? (const void *) (self->bytes + self->starts[id - 1]) : NULL;
}

/* Looks inside members that have no name too. @offset is in bits. */
static gboolean
find_member (Types *self, const struct btf_type *type, const char *name, guint depth,
             guint32 *offset)
{
  guint kind = type != NULL ? KIND_OF (type) : BTF_KIND_UNKN;

  if (depth > MAX_NESTING || (kind != BTF_KIND_STRUCT && kind != BTF_KIND_UNION))
    return FALSE;
  for (gsize i = 0; i < N_ITEMS_OF (type); i++)
    {
      const struct btf_member *member = (const struct btf_member *) (type + 1) + i;
      guint32 inner = 0;

      if (member->name_off == 0
              ? find_member (self, get_type (self, member->type), name, depth + 1, &inner)
              : has_name (self, member->name_off, name))
        {
          *offset = BTF_MEMBER_BIT_OFFSET (member->offset) + inner;
          return TRUE;
        }
    }
  return FALSE;
}

gboolean
tacho_btf_find_offsets (const char *path, const TachoBtfField *fields, guint n_fields,
                        GError **error)
{
  g_autoptr (Types) self = open_types (path, error);
  g_autofree gboolean *found = g_new0 (gboolean, n_fields);
  const struct btf_type *type;
  guint n_missing = 0;

  if (self == NULL)
    return FALSE;
  for (guint i = 0; i < n_fields; i++)
    n_missing += !(fields[i].flags & TACHO_BTF_OPTIONAL);
  for (guint32 id = 1; n_missing > 0 && (type = get_type (self, id)) != NULL; id++)
    {
      const char *initial =
          KIND_OF (type) == BTF_KIND_STRUCT ? load_name (self, type->name_off, 1) : NULL;

      for (guint i = 0; initial != NULL && i < n_fields; i++)
        if (*initial == fields[i].type[0] && !found[i] &&
            has_name (self, type->name_off, fields[i].type))
          {
            guint32 bits;

            if (find_member (self, type, fields[i].name, 0, &bits))
              *fields[i].offset = fields[i].flags & TACHO_BTF_IN_BITS ? bits : bits / 8;
            else if (!(fields[i].flags & TACHO_BTF_OPTIONAL))
              return tacho_fail (error, TACHO_ERROR_UNSUPPORTED,
                                 "this kernel's struct %s has no field %s", fields[i].type,
                                 fields[i].name);
            found[i] = TRUE;
            n_missing -= !(fields[i].flags & TACHO_BTF_OPTIONAL);
          }
    }

  for (guint i = 0; i < n_fields; i++)
    if (!found[i] && !(fields[i].flags & TACHO_BTF_OPTIONAL))
      return tacho_fail (error, TACHO_ERROR_UNSUPPORTED, "%s %s struct %s", path,
                         self->next_start < self->header.type_len ? "cannot be read as far as"
                                                                  : "has no",
                         fields[i].type);
  return TRUE;
}
