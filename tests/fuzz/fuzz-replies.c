/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What a worker sends back to a fixed series of requests. The first byte is the size of a read. */
#include "collector/workers/replies.h"
#include "tests/fuzz/fuzz.h"

#define ADDED_FILE 1
#define UNOPENED_FILE 2
#define SPACE 5

/* The cookie of each is its place in this list. */
static const struct
{
  TachoRequestType type;
  guint32 id;
} requests[] = {
  { TACHO_REQUEST_ADD_FILE, ADDED_FILE },  { TACHO_REQUEST_SET_SPACE, SPACE },
  { TACHO_REQUEST_ADD_JIT, SPACE },        { TACHO_REQUEST_UNWIND, SPACE },
  { TACHO_REQUEST_NAME, ADDED_FILE },      { TACHO_REQUEST_NAME_JIT, SPACE },
  { TACHO_REQUEST_DROP_FILE, ADDED_FILE }, { TACHO_REQUEST_UNWIND, SPACE },
  { TACHO_REQUEST_DROP_SPACE, SPACE },     { TACHO_REQUEST_UNWIND, SPACE },
  { TACHO_REQUEST_LIST, ADDED_FILE },
};

typedef struct
{
  TachoDict *dict;
  guint64 last_cookie;
} Owner;

static void
check_cookie (Owner *owner, guint64 cookie, gboolean for_unwind)
{
  g_assert_true (cookie > owner->last_cookie && cookie < G_N_ELEMENTS (requests));
  g_assert_true ((requests[cookie].type == TACHO_REQUEST_UNWIND) == for_unwind);
  owner->last_cookie = cookie;
}

static void
file_read (gpointer data, guint32 file, const char *build_id, TachoContent content)
{
  g_assert_cmpuint (file, ==, ADDED_FILE);
  g_assert_cmpuint (strlen (build_id), <=, TACHO_MAX_BUILD_ID_LENGTH);
}

static void
unwound (gpointer data, guint64 cookie, const TachoUnwound *stack)
{
  const TachoFrame *frames = stack->frames;

  check_cookie (data, cookie, TRUE);
  g_assert_cmpuint (stack->end, <, TACHO_N_ENDS);
  for (guint i = 0; stack->news != NULL && i < TACHO_N_LANGUAGES; i++)
    fuzz_touch_string (stack->news[i].version);
  for (guint i = 0; i < stack->n_frames; i++)
    if (frames[i].kind == TACHO_FRAME_ELF)
      g_assert_cmpuint (frames[i].file, ==, ADDED_FILE);
    else if (frames[i].kind == TACHO_FRAME_OFFSET)
      g_assert_true (frames[i].file == ADDED_FILE || frames[i].file == UNOPENED_FILE);
    else if (frames[i].kind == TACHO_FRAME_LANGUAGE)
      fuzz_touch_string (stack->functions[frames[i].function - 1].source);
    else
      g_assert_true (frames[i].kind == TACHO_FRAME_JIT || i == 0);
}

static void
named (gpointer data, guint64 cookie, const TachoName *name)
{
  Owner *owner = data;

  check_cookie (owner, cookie, FALSE);
  fuzz_touch_levels (name->levels, name->n_levels);
  tacho_name_apply (name, owner->dict,
                    tacho_dict_add_location (owner->dict, &(TachoLocation){ .elf_addr = cookie }));
}

static void
listed (gpointer data, guint64 cookie, const TachoListing *listing)
{
  check_cookie (data, cookie, FALSE);
  g_assert_cmpuint (requests[cookie].type, ==, TACHO_REQUEST_LIST);
  for (guint i = 0; i < listing->n_instructions; i++)
    fuzz_touch_string (listing->instructions[i].text);
}

int
LLVMFuzzerTestOneInput (const guint8 *data, gsize size)
{
  static const TachoWorkerCallbacks callbacks = { file_read, unwound, named, listed };
  static const TachoMapping mappings[] = { { .file = ADDED_FILE }, { .file = UNOPENED_FILE } };
  g_autoptr (TachoDict) dict = tacho_dict_new ();
  Owner owner = { dict, 0 };
  g_autoptr (TachoReplies) replies = tacho_replies_new (&callbacks, &owner);

  for (guint i = 0; i < G_N_ELEMENTS (requests); i++)
    {
      TachoRequest request = { i, requests[i].id, .n_mappings = G_N_ELEMENTS (mappings) };

      tacho_replies_expect (replies, requests[i].type, &request, mappings);
    }
  for (gsize at = 1; at < size; at += data[0] + 1)
    if (!tacho_replies_feed (replies, data + at, MIN (size - at, data[0] + 1U)))
      break;
  g_assert_cmpuint (tacho_replies_count_handled (replies) + tacho_replies_count_pending (replies),
                    ==, G_N_ELEMENTS (requests));
  return 0;
}
