/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "push/answer.h"

#include "base/protobuf.h"
#include "base/text.h"

#define MAX_TEXT_BYTES 400

/* clang-format off */
enum { RESPONSE_PARTIAL_SUCCESS = 1 };
enum { PARTIAL_REJECTED = 1, PARTIAL_MESSAGE };
enum { STATUS_MESSAGE = 2 };
/* clang-format on */

static TachoProtoField
find_field (TachoCursor message, guint number)
{
  TachoProtoField field;

  while (tacho_proto_next (&message, &field))
    if (field.number == number)
      return field;
  return (TachoProtoField){ .bytes = tacho_cursor (NULL, 0) };
}

static TachoAnswerKind
classify (long status, gboolean is_page, const GString *body)
{
  /* A login page, or a web server that is not the receiver, takes anything and keeps nothing. */
  if (status >= 200 && status < 300)
    return is_page ? TACHO_ANSWER_WRONG_SETUP : TACHO_ANSWER_TAKEN;

  /* Pyroscope gives the status of whichever profile failed first, and the message of each. */
  if (status == 400 && strstr (body->str, "push rate limit") != NULL)
    return TACHO_ANSWER_BUSY;

  /* A port that wants TLS answers so too. */
  if ((status == 400 && !is_page && strstr (body->str, "HTTPS") == NULL) || status == 409 ||
      status == 413 || status == 422)
    return TACHO_ANSWER_REFUSED;
  if (status == 408 || status == 425 || status == 429 || status == 499 || status > 501)
    return TACHO_ANSWER_BUSY;
  return status == 500 ? TACHO_ANSWER_FAILED : TACHO_ANSWER_WRONG_SETUP;
}

static const char *
find_advice (const TachoAnswer *answer, const char *said)
{
  const long status = answer->status;

  if (strstr (said, "ingestion window") != NULL)
    return "; the samples are too old or too new for it";
  if (strstr (said, "out of order") != NULL)
    return "; it already has later profiles of that series";
  if (status == 413 || strstr (said, "push rate limit") != NULL)
    return "; if that goes on, give a lower --max-size";
  if (answer->kind != TACHO_ANSWER_WRONG_SETUP)
    return "";
  if (status == 401 || status == 403)
    return "; check the credentials and the tenant";
  if (status >= 300 && status < 400)
    return "; tacho follows no redirect, so give the receiver's own URL";
  return "; check the URL and the protocol";
}

TachoAnswer
tacho_answer_read (long status, const char *type, const GString *body,
                   const TachoCredentials *credentials)
{
  const gboolean is_page = type != NULL && strstr (type, "html") != NULL;
  const gboolean is_proto = type != NULL && strstr (type, "proto") != NULL;
  TachoAnswer answer = { classify (status, is_page, body), .status = status };
  TachoCursor said = tacho_cursor (body->str, is_page ? 0 : body->len);
  g_autoptr (GString) words = NULL;
  g_autofree char *safe = NULL;

  if (answer.kind == TACHO_ANSWER_TAKEN)
    {
      TachoCursor partial = find_field (said, RESPONSE_PARTIAL_SUCCESS).bytes;

      answer.n_refused = is_proto ? find_field (partial, PARTIAL_REJECTED).value : 0;
      if (answer.n_refused == 0)
        return answer;
      answer.kind = TACHO_ANSWER_REFUSED;
      said = find_field (partial, PARTIAL_MESSAGE).bytes;
    }
  else if (is_proto)
    said = find_field (said, STATUS_MESSAGE).bytes;
  words = g_string_new_len (tacho_cursor_left (&said) > 0 ? (const char *) said.at : "",
                            (gssize) tacho_cursor_left (&said));
  g_string_truncate (words, strlen (words->str));
  tacho_credentials_mask (credentials, words);

  /* Pyroscope lists all labels before it gives the reason. */
  if (words->len > MAX_TEXT_BYTES)
    g_string_insert (
        g_string_erase (words, MAX_TEXT_BYTES / 4, (gssize) (words->len - 3 * MAX_TEXT_BYTES / 4)),
        MAX_TEXT_BYTES / 4, " ... ");
  safe = tacho_text_within (g_strstrip (words->str), MAX_TEXT_BYTES);
  answer.text = g_strdup_printf ("the receiver answered %ld%s%s%s%s", status,
                                 is_page ? " with a web page" : "", *safe != '\0' ? ": " : "", safe,
                                 find_advice (&answer, body->str));
  answer.summary =
      g_strdup_printf ("the receiver answered %ld%s", status, find_advice (&answer, body->str));
  return answer;
}

void
tacho_answer_clear (TachoAnswer *self)
{
  g_clear_pointer (&self->text, g_free);
  g_clear_pointer (&self->summary, g_free);
}
