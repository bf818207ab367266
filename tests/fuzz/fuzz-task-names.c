/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A cgroup's path and a process's arguments, both of which a user can choose, and the JSON of a
 * container runtime. */
#include "capture/unit.h"
#include "collector/arguments.h"
#include "collector/system/json-strings.h"
#include "collector/tracker/whole-names.h"
#include "report/output/command-text.h"
#include "report/output/terminal-text.h"
#include "tests/fuzz/fuzz.h"

#define CUT "payment-service"

/* The first two bytes choose the size of the area, and the width. */
static void
check_arguments (const guint8 *data, gsize size)
{
  guint32 copied = (guint32) MIN (size, TACHO_MAX_ARGUMENTS_SIZE);
  TachoArguments arguments = tacho_arguments_from_copy (
      (const char *) data, copied, (guint32) (size - MIN (size, data[0] % 32)));
  g_autofree char *line = arguments.size > 0 ? tacho_arguments_dup_line (arguments) : NULL;
  g_autofree char *fitted = tacho_fit_command (line != NULL ? line : "", data[1]);

  g_assert_cmpuint (arguments.size, <=, copied);
  g_assert_true (!tacho_arguments_are_original (arguments, "sh") || memmem (data, size, "sh", 2));
  g_assert_true (g_utf8_validate (fitted, -1, NULL) && tacho_text_width (fitted) <= data[1]);
}

int
LLVMFuzzerTestOneInput (const guint8 *data, gsize size)
{
  g_autoptr (GString) text = g_string_new_len ((const char *) data, (gssize) size);
  g_autofree char *unit = tacho_cgroup_get_unit (text->str);
  g_autofree char *container = tacho_cgroup_get_container (text->str);
  g_autofree char *name = tacho_whole_name_from_arguments (CUT, text);
  g_autofree char *pod = tacho_cgroup_get_pod (text->str);
  g_autofree char *id = tacho_cgroup_get_container_id (text->str);
  g_autofree char *value = tacho_json_strings_find (text->str, ">>names>");

  if (size >= 2)
    check_arguments (data, size);
  g_assert_true (pod == NULL || strchr (pod, '/') == NULL);
  g_assert_true (id == NULL || g_str_has_prefix (id, container));
  g_assert_true (value == NULL || strpbrk (value, "\"\\") == NULL);
  g_assert_true (unit == NULL || tacho_cgroup_is_in_unit (text->str, unit));
  g_assert_true (container == NULL || tacho_cgroup_is_in_container (text->str, container));
  g_assert_true (name == NULL || (g_str_has_prefix (name, CUT) && strchr (name, '/') == NULL));
  return 0;
}
