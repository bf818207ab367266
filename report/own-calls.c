/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "report/own-calls.h"

#include "report/wait-frames.h"

#define HOTSPOT_STUBS "*stub Interpreter _*_Java *Blob"

typedef enum
{
  LAYER_PROGRAM = 1,
  LAYER_LIBRARY, /* a language's standard one, or PostgreSQL's latches */
  LAYER_RUNTIME,
  LAYER_SYSTEM, /* the C library, and whatever else only blocks or wakes a thread */
  LAYER_KERNEL,
  LAYER_NONE, /* the frame of a wait's state */
} Layer;

struct TachoOwnCalls
{
  const TachoDict *dict;
  TachoFrames *frames;
  GArray *layers; /* by function; 0 until it is known */
};

/* Patterns stand between spaces, and the first row that has a match counts. The C library's
 * functions are also listed by name, for programs that are linked statically. */
static const struct
{
  Layer layer;
  const char *names;
  const char *paths;
} known[] = {
  { LAYER_SYSTEM,
    "_start start_thread clone clone3 __* pthread_* sem_* futex* syscall read write recv recvfrom "
    "recvmsg send sendto sendmsg accept accept4 connect poll ppoll select epoll_*wait* sleep "
    "usleep nanosleep clock_nanosleep waitpid wait4 fsync fdatasync",
    "*/libc.so* */libc-2* */libpthread* */ld-linux* */ld-musl* */libstdc++* [vdso] [runtime]" },
  { LAYER_SYSTEM,
    "java.util.concurrent.locks.* java.lang.Object.wait* *.Unsafe.*park *ForkJoinPool.*anagedBlock "
    "Parker::* *PlatformEvent::* *PlatformMonitor::* Monitor::*ait* *Semaphore::*wait* "
    "runtime.futex* runtime.note* uv_cond_* uv_sem_* uv_mutex_*",
    "" },
  { LAYER_RUNTIME, "runtime.* runtime/* internal/* v8::* node::* uv_* Builtins_*",
    "*/libjvm.so */libjava.so */libjli.so */libnio.so */libnet.so */lib-dynload/*" },
  { LAYER_PROGRAM, "", "*-packages/*" },
  { LAYER_LIBRARY,
    "java.* jdk.* sun.* std::* <std::* core::* <core::* sync.* syscall.* *$$Lambda* "
    "WaitEventSetWait* WaitLatch*",
    "*/lib*/python3*/*.py <frozen* node:*" },
};

TachoOwnCalls *
tacho_own_calls_new (const TachoDict *dict, TachoFrames *frames)
{
  TachoOwnCalls *self = g_new (TachoOwnCalls, 1);

  *self = (TachoOwnCalls){ dict, frames, g_array_new (FALSE, TRUE, sizeof (guint8)) };
  return self;
}

void
tacho_own_calls_free (TachoOwnCalls *self)
{
  g_array_unref (self->layers);
  g_free (self);
}

static gboolean
matches_any (const char *patterns, const char *text)
{
  g_auto (GStrv) each = g_strsplit (patterns, " ", -1);

  for (GStrv pattern = each; *pattern != NULL; pattern++)
    if (g_pattern_match_simple (*pattern, text))
      return TRUE;
  return FALSE;
}

static gboolean
is_in_interpreter (const TachoOwnCalls *self, const TachoStackFrame *frame)
{
  TachoId file = tacho_dict_location (self->dict, frame->location)->file;

  return (tacho_dict_file (self->dict, file)->flags & TACHO_FILE_INTERPRETER) != 0;
}

static Layer
find_layer (const TachoOwnCalls *self, const TachoStackFrame *frame)
{
  const TachoFunction *function = tacho_frames_get_function (self->frames, frame->function);
  gboolean is_named = !(function->marks & TACHO_MARK_UNKNOWN);
  Layer layer = is_in_interpreter (self, frame) ? LAYER_RUNTIME : LAYER_PROGRAM;
  /* A script may have a `read` or an `__init__` of its own. */
  gsize first = tacho_marks_get_language (function->marks) != NULL;

  if (tacho_function_is_wait (function))
    return LAYER_NONE;
  if (function->marks & TACHO_MARK_KERNEL)
    return LAYER_KERNEL;
  for (gsize i = first; i < G_N_ELEMENTS (known); i++)
    if (matches_any (known[i].names, function->name) ||
        matches_any (known[i].paths, function->path))
      {
        layer = known[i].layer;
        break;
      }
  if ((function->marks & TACHO_MARK_JIT) && first == 0 &&
      matches_any (HOTSPOT_STUBS, function->name))
    layer = LAYER_RUNTIME;
  return is_named || (layer == LAYER_PROGRAM && *function->path == '/') ? layer : LAYER_SYSTEM;
}

static Layer
get_layer (TachoOwnCalls *self, guint32 id)
{
  const TachoStackFrame *frame = tacho_frames_get (self->frames, id);

  if (frame->function >= self->layers->len)
    g_array_set_size (self->layers, frame->function + 1);
  if (self->layers->data[frame->function] == 0)
    self->layers->data[frame->function] = (char) find_layer (self, frame);
  return (Layer) self->layers->data[frame->function];
}

static gboolean
is_named (const TachoOwnCalls *self, guint32 frame)
{
  guint32 function = tacho_frames_get (self->frames, frame)->function;

  return !(tacho_frames_get_function (self->frames, function)->marks & TACHO_MARK_UNKNOWN);
}

/* A runtime makes every call through the same functions, such as PyObject_Vectorcall or a stub. */
static gboolean
is_telling (TachoOwnCalls *self, guint32 frame)
{
  if (tacho_frames_get (self->frames, frame)->marks & TACHO_MARK_JIT)
    return get_layer (self, frame) < LAYER_RUNTIME;
  return is_named (self, frame) &&
         !is_in_interpreter (self, tacho_frames_get (self->frames, frame));
}

static void
add_call (const TachoOwnCalls *self, GArray *chain, guint32 frame)
{
  g_array_append_vals (chain, &tacho_frames_get (self->frames, frame)->function, 1);
}

guint32
tacho_own_calls_find (TachoOwnCalls *self, TachoId stack, GArray *chain)
{
  guint depth, own = 0, callee;
  const guint32 *frames = tacho_frames_of_stack (self->frames, stack, TACHO_END_ENTRY, &depth);

  if (chain != NULL)
    g_array_set_size (chain, 0);
  if (depth == 0)
    return 0;
  for (guint i = 1; i < depth; i++)
    if (get_layer (self, frames[i]) <= get_layer (self, frames[own]))
      own = i;
  if (chain != NULL && get_layer (self, frames[own]) != LAYER_NONE)
    {
      for (callee = own + 1; callee < depth && !is_telling (self, frames[callee]);)
        callee++;
      if (callee < depth && get_layer (self, frames[callee]) < LAYER_KERNEL)
        add_call (self, chain, frames[callee]);
      add_call (self, chain, frames[own]);
      for (guint i = own; i-- > 0;)
        if (get_layer (self, frames[i]) == get_layer (self, frames[own]) &&
            is_named (self, frames[i]))
          add_call (self, chain, frames[i]);
    }
  return tacho_frames_get (self->frames, frames[own])->function;
}
