/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A file of credentials, and a receiver's answer. The input is taken for both. */
#include "push/answer.h"
#include "tests/fuzz/fuzz.h"

#include <string.h>

int
LLVMFuzzerTestOneInput (const guint8 *data, gsize size)
{
  static const long statuses[] = { 200, 400, 503 };
  static const char *const types[] = { NULL, "application/x-protobuf" };
  g_autoptr (GString) body = g_string_new_len (size > 0 ? (const char *) data : "", (gssize) size);
  g_auto (TachoCredentials) credentials = { 0 };

  if (tacho_credentials_parse (&credentials, body->str, MIN (body->len, 512), "it", NULL))
    for (GStrv header = credentials.headers; *header != NULL; header++)
      g_assert_null (strpbrk (*header, "\r\n"));
  for (gsize i = 0; i < G_N_ELEMENTS (statuses) * G_N_ELEMENTS (types); i++)
    {
      g_auto (TachoAnswer) answer = tacho_answer_read (
          statuses[i / G_N_ELEMENTS (types)], types[i % G_N_ELEMENTS (types)], body, &credentials);

      g_assert_true (
          answer.kind == TACHO_ANSWER_TAKEN ||
          (g_utf8_validate (answer.text, -1, NULL) && strpbrk (answer.text, "\n\x1b") == NULL));
    }
  return 0;
}
