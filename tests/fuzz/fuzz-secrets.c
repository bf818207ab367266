/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The masking of command lines. The input is arguments with a newline between them. */
#include "base/secrets.h"
#include "tests/fuzz/fuzz.h"

#include <string.h>

#define CANARY "\x01\x02\x03"

int
LLVMFuzzerTestOneInput (const guint8 *data, gsize size)
{
  g_autofree char *text = g_strndup ((const char *) data, size);
  g_autofree char *lines = NULL;
  g_auto (GStrv) argv = NULL;
  g_autofree char *masked = NULL;

  g_free (tacho_mask_line (text));

  /* Whatever comes before it, a secret in an argument of its own is masked. */
  lines = g_strconcat (g_strdelimit (text, "\x01", ' '), "\n--token=" CANARY, NULL);
  argv = g_strsplit (lines, "\n", -1);
  masked = tacho_mask_command ((const char *const *) argv);
  g_assert_null (strstr (masked, CANARY));
  return 0;
}
