/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "report/idle.h"

#include "base/map.h"
#include "report/runtime-work.h"

#include <string.h>

/* Functions that are further out say what the thread is for, and not what it waits for. */
#define DECIDING_DEPTH 12

typedef enum
{
  SIGN_NONE,
  SIGN_IDLE,
  SIGN_LOCKING, /* unless a caller says otherwise: Python builds its conditions from locks */
  SIGN_BLOCKED, /* whatever its callers say */
  SIGN_REPLY,   /* only counts above a poll: a channel's `recv` waits for work */
  SIGN_ACCEPT,
  SIGN_POOL, /* runs tasks, and so is idle only as the innermost function of its language */
} Sign;

struct TachoIdle
{
  const TachoDict *dict;
  TachoMap signs;    /* one more than the Sign, by function and source */
  TachoMap verdicts; /* one more than the answer, by state and stack */
};

/* The first that matches counts. Names are without parameters and template arguments. */
static const struct
{
  Sign sign;
  const char *name;
  const char *source;
} known_functions[] = {
  { SIGN_BLOCKED, "*pthread_mutex_*lock*", "*" },
  { SIGN_BLOCKED, "*pthread_rwlock_*", "*" },
  { SIGN_BLOCKED, "*lll_lock_wait*", "*" },
  { SIGN_BLOCKED, "*pthread_barrier_wait*", "*" },
  { SIGN_BLOCKED, "ObjectMonitor::*nter*", "*" },
  { SIGN_BLOCKED, "ObjectSynchronizer::*enter", "*" },
  { SIGN_BLOCKED, "*::monitorenter*", "*" },
  { SIGN_BLOCKED, "SafepointSynchronize::block", "*" },
  { SIGN_BLOCKED, "take_gil*", "*" },
  { SIGN_BLOCKED, "*Future.result", "*" },
  { SIGN_BLOCKED, "result", "*/concurrent/futures/_base.py" },
  { SIGN_BLOCKED, "*FutureTask.get", "*" },
  { SIGN_BLOCKED, "*CompletableFuture.waitingGet", "*" },
  { SIGN_IDLE, "jobserver_acquire", "*" }, /* make waits for one of its jobs to end */
  { SIGN_REPLY, "PQ*", "*" },
  { SIGN_REPLY, "*Cursor.execute*", "*" },
  { SIGN_REPLY, "curl_easy_perform", "*" },
  { SIGN_REPLY, "*getaddrinfo", "*" },
  { SIGN_REPLY, "node::SyncProcessRunner::*", "*" }, /* execSync runs an event loop of its own */
  { SIGN_IDLE, "*pthread_cond_*wait*", "*" },
  { SIGN_IDLE, "*pthread_*join*", "*" },
  { SIGN_IDLE, "*sem_*wait*", "*" },
  { SIGN_IDLE, "g_cond_wait*", "*" },
  { SIGN_IDLE, "*condition_variable*::wait*", "*" },
  { SIGN_IDLE, "*Condvar::wait*", "*" },
  { SIGN_IDLE, "*CondVar::Wait*", "*" },
  { SIGN_IDLE, "*::park", "*" },
  { SIGN_IDLE, "*::park_timeout", "*" },
  { SIGN_IDLE, "runtime.futexsleep", "*" },
  { SIGN_IDLE, "*Object.wait*", "*" },
  { SIGN_IDLE, "*Condition.wait*", "*" },
  { SIGN_IDLE, "*.await", "*" },
  { SIGN_IDLE, "*.awaitNanos", "*" },
  { SIGN_IDLE, "*.park", "*" },
  { SIGN_IDLE, "*Thread.join", "*" },
  { SIGN_IDLE, "*Queue.get", "*" },
  { SIGN_IDLE, "*Queue.take", "*" },
  { SIGN_IDLE, "*ThreadPoolExecutor.getTask", "*" },
  { SIGN_IDLE, "*SelectorImpl.select", "*" }, /* calls lockAndDoSelect */
  { SIGN_IDLE, "_queue_SimpleQueue_get*", "*" },
  { SIGN_IDLE, "pq_getbyte", "*" }, /* PostgreSQL reads its client's next command */
  { SIGN_IDLE, "wait", "*/threading.py" },
  { SIGN_IDLE, "join", "*/threading.py" },
  { SIGN_IDLE, "_shutdown", "*/threading.py" },
  { SIGN_POOL, "_worker", "*/concurrent/futures/thread.py" },
};

static const struct
{
  Sign sign;
  const char *words;
} known_words[] = {
  { SIGN_ACCEPT, " accept " },
  { SIGN_LOCKING, " lock mutex acquire contended flock lockf " },
  { SIGN_REPLY, " recv receive read readinto readline query reply response connect send write " },
};

TachoIdle *
tacho_idle_new (const TachoDict *dict)
{
  TachoIdle *self = g_new0 (TachoIdle, 1);

  self->dict = dict;
  return self;
}

void
tacho_idle_free (TachoIdle *self)
{
  tacho_map_clear (&self->signs);
  tacho_map_clear (&self->verdicts);
  g_free (self);
}

static char *
dup_without_brackets (const char *name)
{
  GString *bare = g_string_new (NULL);
  guint depth = 0;

  for (; *name != '\0'; name++)
    if (*name == '<' || *name == '(')
      depth++;
    else if (*name == '>' || *name == ')')
      depth -= depth > 0;
    else if (depth == 0 && *name != ' ')
      g_string_append_c (bare, *name);
    else if (depth == 0)
      g_string_truncate (bare, g_str_equal (name, " const") ? bare->len : 0);
  return g_string_free (bare, FALSE);
}

/* The length of the word at @text, as in "LWLockAcquire" or "lock2". */
static gsize
measure_word (const char *text)
{
  gsize length = 0;

  while (g_ascii_isupper (text[length]))
    length++;
  if (length > 1)
    return length - g_ascii_islower (text[length]);
  while (g_ascii_islower (text[length]))
    length++;
  return length;
}

/* A class or a package does not count: all of java.util.concurrent.locks would be locking. */
static Sign
find_sign_in_words (const char *name)
{
  const char *own = name + strlen (name);

  while (own > name && own[-1] != '.' && own[-1] != ':')
    own--;
  for (gsize length; *own != '\0'; own += MAX (length, 1))
    {
      g_autofree char *lower = g_ascii_strdown (own, (gssize) (length = measure_word (own)));
      g_autofree char *word = g_strconcat (" ", lower, " ", NULL);

      for (gsize i = 0; i < G_N_ELEMENTS (known_words); i++)
        if (strstr (known_words[i].words, word) != NULL)
          return known_words[i].sign;
    }
  return SIGN_NONE;
}

static Sign
find_sign (const char *function, const char *source)
{
  g_autofree char *name = dup_without_brackets (function);

  for (gsize i = 0; i < G_N_ELEMENTS (known_functions); i++)
    if (g_pattern_match_simple (known_functions[i].name, name) &&
        g_pattern_match_simple (known_functions[i].source, source))
      return known_functions[i].sign;
  return find_sign_in_words (name);
}

static Sign
get_sign (TachoIdle *self, const TachoSymbol *symbol)
{
  guint64 key = tacho_map_key (symbol->function, symbol->source);
  guint32 known = tacho_map_get (&self->signs, key);

  if (known == 0)
    {
      known = 1 + find_sign (tacho_dict_string (self->dict, symbol->function),
                             tacho_dict_string (self->dict, symbol->source));
      tacho_map_set (&self->signs, key, known);
    }
  return (Sign) (known - 1);
}

/* Returns what holds once a caller with @sign is added to frames that came to @so_far. */
static Sign
weigh (TachoState state, Sign so_far, Sign sign)
{
  if (so_far == SIGN_BLOCKED || sign == SIGN_NONE ||
      (sign == SIGN_REPLY && state != TACHO_STATE_POLL) ||
      (sign == SIGN_ACCEPT ? state == TACHO_STATE_LOCK : state == TACHO_STATE_NETWORK))
    return so_far;
  /* A server's `accept_loop` may also read its requests, so only the call itself counts. */
  return sign == SIGN_ACCEPT && so_far != SIGN_NONE ? so_far : sign;
}

static gboolean
is_in_libc (const TachoDict *dict, const TachoLocation *location)
{
  const char *path = tacho_dict_string (dict, tacho_dict_file (dict, location->file)->path);

  return strstr (path, "/libc.so") != NULL || strstr (path, "/libpthread") != NULL;
}

static gboolean
judge (TachoIdle *self, TachoState state, TachoId stack)
{
  const TachoDict *dict = self->dict;
  const guint max_depth = state == TACHO_STATE_NETWORK ? 1 : DECIDING_DEPTH;
  gboolean is_in_language = FALSE, is_in_bare_libc = FALSE;
  Sign verdict = SIGN_NONE;

  for (guint depth = 0; stack != 0 && depth < max_depth;
       stack = tacho_dict_stack (dict, stack)->caller)
    {
      const TachoLocation *location =
          tacho_dict_location (dict, tacho_dict_stack (dict, stack)->location);
      gboolean is_named = location->unknown == TACHO_UNKNOWN_NONE;

      if (location->code == TACHO_CODE_KERNEL)
        continue;
      if (tacho_work_is_gil (dict, stack))
        return FALSE;
      if (depth == 0 && is_in_libc (dict, location))
        is_in_bare_libc = !is_named;
      for (TachoId id = is_named ? location->symbol : 0; id != 0;
           id = tacho_dict_symbol (dict, id)->inlined_into)
        {
          Sign sign = get_sign (self, tacho_dict_symbol (dict, id));

          verdict = weigh (state, verdict, sign == SIGN_POOL && is_in_language ? SIGN_NONE : sign);
        }
      is_in_language |= tacho_code_get_language (location->code) != NULL;
      /* With its symbols, glibc shows the helpers through which it makes a system call. */
      depth += is_named && !strstr (tacho_work_get_function (dict, location), "syscall_cancel");
    }
  /* pthread_join and sem_wait end by jumping to functions that a stripped glibc does not name. */
  if (verdict == SIGN_NONE)
    return state == TACHO_STATE_LOCK ? is_in_bare_libc : state != TACHO_STATE_NETWORK;
  return verdict == SIGN_IDLE || verdict == SIGN_POOL || verdict == SIGN_ACCEPT;
}

gboolean
tacho_idle_test (TachoIdle *self, TachoState state, TachoId stack)
{
  guint32 known;

  if (state != TACHO_STATE_LOCK && state != TACHO_STATE_NETWORK && state != TACHO_STATE_POLL &&
      state != TACHO_STATE_SLEEP && state != TACHO_STATE_CHILD)
    return FALSE;
  known = tacho_map_get (&self->verdicts, tacho_map_key (state, stack));
  if (known == 0)
    tacho_map_set (&self->verdicts, tacho_map_key (state, stack),
                   known = 1 + judge (self, state, stack));
  return known - 1;
}
