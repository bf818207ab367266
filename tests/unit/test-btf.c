/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The BTF reader, on a file from a kernel that is newer than tacho. */
#include "collector/loader/btf-offsets.h"

#include <linux/btf.h>
#include <sys/mman.h>
#include <unistd.h>

#define NEW_KIND 40 /* with the five bits of older kernels, this would read as a typedef */

static gboolean
find (guint32 n_layouts, const TachoBtfField *fields, guint n_fields, GError **error)
{
  const struct
  {
    guint32 header[8], new_type[8], struct_type[9], layouts[NEW_KIND + 1];
    char names[16];
  } btf = {
    { BTF_MAGIC | BTF_VERSION << 16, sizeof btf.header, 0, 17 * 4, (17 + NEW_KIND + 1) * 4,
      sizeof btf.names, 17 * 4, n_layouts * 4 },
    { 0, NEW_KIND << 24 | 2, 0, ~0U, ~0U, ~0U, ~0U, ~0U },
    { 1, BTF_KIND_STRUCT << 24 | 2, 32, 6, 0, 0, 9, 0, 24 * 8 },
    { [NEW_KIND] = 4 | 8 << 8 }, /* 4 bytes, and 8 for each item */
    "\0task\0mm\0pid",
  };
  int fd = memfd_create ("btf", MFD_CLOEXEC);
  g_autofree char *path = g_strdup_printf ("/proc/self/fd/%d", fd);
  gboolean found;

  g_assert_cmpint (write (fd, &btf, sizeof btf), ==, sizeof btf);
  found = tacho_btf_find_offsets (path, fields, n_fields, error);
  close (fd);
  return found;
}

static void
test_newer_kind (void)
{
  guint32 offset = 0;
  const TachoBtfField field = { "task", "pid", &offset, 0 };
  g_autoptr (GError) error = NULL;

  g_assert_true (find (NEW_KIND + 1, &field, 1, NULL));
  g_assert_cmpuint (offset, ==, 24);
  g_assert_false (find (NEW_KIND, &field, 1, &error));
  g_assert_true (g_str_has_suffix (error->message, "cannot be read as far as struct task"));
}

/* Only a search to the end of the file could complain of the first field. */
static void
test_missing_field (void)
{
  guint32 offset;
  const TachoBtfField fields[] = { { "absent", "mm", &offset, 0 },
                                   { "task", "state", &offset, 0 } };
  g_autoptr (GError) error = NULL;

  g_assert_false (find (NEW_KIND + 1, fields, G_N_ELEMENTS (fields), &error));
  g_assert_cmpstr (error->message, ==, "this kernel's struct task has no field state");
}

int
main (int argc, char **argv)
{
  g_test_init (&argc, &argv, NULL);
  g_test_add_func ("/btf/newer-kind", test_newer_kind);
  g_test_add_func ("/btf/missing-field", test_missing_field);
  return g_test_run ();
}
