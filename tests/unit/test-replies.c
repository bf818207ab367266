/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "base/put.h"
#include "collector/workers/replies.h"

#define SPACE 5
#define MAPPED_FILE 7
#define OTHER_FILE 8 /* added, but not mapped in that space */
#define UNWIND_COOKIE 100
#define NAME_COOKIE 101
#define N_REQUESTS 6

typedef enum
{
  FAULT_NONE,
  FAULT_UNASKED_FILE,
  FAULT_BUILD_ID,
  FAULT_UNREAD_FILE,
  FAULT_FOREIGN_FILE,
  FAULT_FRAME_KIND,
  FAULT_END,
  FAULT_KEPT_FRAMES,
  FAULT_COOKIE,
  FAULT_SKIPPED_REPLY,
  FAULT_NAMELESS,
  FAULT_OVERCOUNT,
  FAULT_SIZE,
  N_FAULTS,
} Fault;

static void
on_file_read (gpointer log, guint32 file, const char *build_id, TachoContent content)
{
  g_string_append_printf (log, "file %u %s;", file, build_id);
}

static void
on_unwound (gpointer log, guint64 cookie, const TachoUnwound *stack)
{
  g_string_append_printf (log, "%u frames from %x;", stack->n_frames,
                          (guint) stack->frames[0].addr);
}

static void
on_named (gpointer log, guint64 cookie, const TachoName *name)
{
  g_string_append_printf (log, "%s:%u;", name->levels[0].function, name->levels[0].line);
}

static TachoReplies *
ask (GString *log)
{
  static const TachoWorkerCallbacks callbacks = { on_file_read, on_unwound, on_named, NULL };
  TachoReplies *replies = tacho_replies_new (&callbacks, log);

  tacho_replies_expect (replies, TACHO_REQUEST_ADD_FILE, &(TachoRequest){ .id = MAPPED_FILE },
                        NULL);
  tacho_replies_expect (replies, TACHO_REQUEST_ADD_FILE, &(TachoRequest){ .id = OTHER_FILE }, NULL);
  tacho_replies_expect (replies, TACHO_REQUEST_SET_SPACE,
                        &(TachoRequest){ .id = SPACE, .n_mappings = 1 },
                        &(TachoMapping){ .file = MAPPED_FILE });
  tacho_replies_expect (replies, TACHO_REQUEST_UNWIND,
                        &(TachoRequest){ .cookie = UNWIND_COOKIE, .id = SPACE }, NULL);
  tacho_replies_expect (replies, TACHO_REQUEST_NAME, &(TachoRequest){ .cookie = NAME_COOKIE },
                        NULL);
  tacho_replies_expect (replies, TACHO_REQUEST_DROP_FILE, &(TachoRequest){ .id = MAPPED_FILE },
                        NULL);
  return replies;
}

/* Moves @body to the end of @stream. */
static void
put_reply (GString *stream, TachoReplyType type, GString *body)
{
  tacho_put_fixed (stream, type, 4);
  tacho_put_fixed (stream, body->len, 4);
  g_string_append_len (stream, body->str, (gssize) body->len);
  g_string_truncate (body, 0);
}

static GString *
answer (Fault fault)
{
  g_autoptr (GString) body = g_string_new (NULL);
  GString *stream = g_string_new (NULL);
  TachoFrame frames[] = { { 0xab, { MAPPED_FILE }, TACHO_FRAME_ELF },
                          { 0xcd,
                            { fault == FAULT_FOREIGN_FILE ? OTHER_FILE : MAPPED_FILE },
                            fault == FAULT_FRAME_KIND ? TACHO_FRAME_UNMAPPED
                                                      : TACHO_FRAME_OFFSET } };

  if (fault != FAULT_UNREAD_FILE)
    {
      tacho_put_fixed (body, fault == FAULT_UNASKED_FILE ? 99 : MAPPED_FILE, 4);
      tacho_put_fixed (body, TRUE, 1);
      tacho_put_string (body, fault == FAULT_BUILD_ID ? "../x" : "c0de");
      put_reply (stream, TACHO_REPLY_FILE_READ, body);
    }

  tacho_put_fixed (body, fault == FAULT_COOKIE ? NAME_COOKIE : UNWIND_COOKIE, 8);
  tacho_put_fixed (body, fault == FAULT_END ? TACHO_N_ENDS : TACHO_END_ENTRY, 2);
  tacho_put_fixed (body, fault == FAULT_KEPT_FRAMES, 2);
  g_string_append_len (body, (const char *) frames, sizeof frames);
  put_reply (stream, TACHO_REPLY_UNWOUND, body);

  if (fault != FAULT_SKIPPED_REPLY)
    {
      tacho_put_fixed (body, NAME_COOKIE, 8);
      tacho_put_fixed (body, TACHO_UNKNOWN_NONE, 4);
      tacho_put_fixed (body, 0, 8);
      if (fault != FAULT_NAMELESS)
        g_string_append_len (body, "main\0a.c\0\x0c\0\0\0\0\0\0\0", 17);
      put_reply (stream, TACHO_REPLY_NAMED, body);
    }

  tacho_put_fixed (body, N_REQUESTS + (fault == FAULT_OVERCOUNT), 8);
  put_reply (stream, TACHO_REPLY_DONE, body);
  if (fault == FAULT_SIZE)
    tacho_put_fixed (stream, (guint64) (TACHO_MAX_REPLY_SIZE + 1) << 32, 8);
  return stream;
}

static void
test_split_anywhere (void)
{
  g_autoptr (GString) stream = answer (FAULT_NONE);

  for (gsize cut = 0; cut < stream->len; cut++)
    {
      g_autoptr (GString) log = g_string_new (NULL);
      g_autoptr (TachoReplies) replies = ask (log);

      g_assert_true (tacho_replies_feed (replies, stream->str, cut));
      g_assert_cmpuint (tacho_replies_count_pending (replies), >, 0);
      g_assert_true (tacho_replies_knows_file (replies, MAPPED_FILE));
      g_assert_true (tacho_replies_feed (replies, stream->str + cut, stream->len - cut));
      g_assert_cmpuint (tacho_replies_count_pending (replies), ==, 0);
      g_assert_false (tacho_replies_knows_file (replies, MAPPED_FILE));
      g_assert_cmpstr (log->str, ==, "file 7 c0de;2 frames from ab;main:12;");
    }
}

static void
test_faults (void)
{
  for (Fault fault = FAULT_NONE + 1; fault < N_FAULTS; fault++)
    {
      g_autoptr (GString) stream = answer (fault);
      g_autoptr (GString) log = g_string_new (NULL);
      g_autoptr (TachoReplies) replies = ask (log);

      if (tacho_replies_feed (replies, stream->str, stream->len))
        g_test_fail_printf ("fault %d passed", fault);
    }
}

int
main (int argc, char **argv)
{
  g_test_init (&argc, &argv, NULL);
  g_test_add_func ("/replies/split-anywhere", test_split_anywhere);
  g_test_add_func ("/replies/faults", test_faults);
  return g_test_run ();
}
