/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A cgroup's path and a process's arguments, both of which a user can choose. */
#include "capture/unit.h"
#include "collector/tracker/whole-names.h"
#include "tests/fuzz/fuzz.h"

#define CUT "payment-service"

int
LLVMFuzzerTestOneInput (const guint8 *data, gsize size)
{
  g_autoptr (GString) text = g_string_new_len ((const char *) data, (gssize) size);
  g_autofree char *unit = tacho_cgroup_get_unit (text->str);
  g_autofree char *container = tacho_cgroup_get_container (text->str);
  g_autofree char *name = tacho_whole_name_from_arguments (CUT, text);

  g_assert_true (unit == NULL || tacho_cgroup_is_in_unit (text->str, unit));
  g_assert_true (container == NULL || tacho_cgroup_is_in_container (text->str, container));
  g_assert_true (name == NULL || (g_str_has_prefix (name, CUT) && strchr (name, '/') == NULL));
  return 0;
}
