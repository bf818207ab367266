/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What a worker and its parent say to each other. Both come from one build on one machine.
 *
 * Requests are records in a ring. Their descriptors go ahead on the socket, an eventfd wakes the
 * worker, and replies come back on the socket. Samples lie in a store that it maps. */
#pragma once

#include "symbolizer/protocol/listing.h"
#include "symbolizer/protocol/terms.h"

/* The worker's first argument. A daemon can outlive the upgrade of its package. */
#define TACHO_PROTOCOL "--protocol=6"

/* The other arguments. Debug folders follow. */
enum
{
  TACHO_WORKER_ARG_UNWIND = 2,
  TACHO_WORKER_ARG_NAME_FLAGS,
  TACHO_WORKER_ARG_HIDDEN_DIR, /* or "" */
  TACHO_WORKER_N_ARGS,
};

enum
{
  TACHO_WORKER_FD_SOCKET = 3,
  TACHO_WORKER_FD_WAKE,
  TACHO_WORKER_FD_QUEUE,
  TACHO_WORKER_FD_READING, /* shared memory with one guint32: the file being read, or 0 */
  TACHO_WORKER_FD_STACKS,  /* unused by a worker that only names */
  TACHO_WORKER_N_FDS,
};

#define TACHO_MAX_REQUEST_FDS 2

typedef enum
{
  TACHO_REQUEST_ADD_FILE, /* the path follows */
  TACHO_REQUEST_DROP_FILE,
  TACHO_REQUEST_SET_SPACE, /* the mappings follow */
  TACHO_REQUEST_DROP_SPACE,
  TACHO_REQUEST_ADD_JIT,
  TACHO_REQUEST_UNWIND,
  TACHO_REQUEST_NAME,
  TACHO_REQUEST_NAME_JIT,
  TACHO_REQUEST_CHECK_MAPPING,
  TACHO_REQUEST_ADD_MEMORY,
  TACHO_REQUEST_LIST,
  TACHO_REQUEST_LOCATE,
} TachoRequestType;

typedef struct
{
  guint64 cookie;
  guint32 id; /* of the file or the space */
  guint32 n_fds;
  union
  {
    gint64 time_ns;
    guint64 addr;
    TachoKept kept;
  };
  union
  {
    guint64 n_mappings;
    guint64 size;
    guint32 jit_entry;
    TachoJitFormat jit_format;
    struct
    {
      guint32 offset; /* in the store */
      guint32 slot;
    };
  };
} TachoRequest;

/* A reply is its type and the size of the rest, as 32-bit numbers, then these fields. */
typedef enum
{
  TACHO_REPLY_DONE,      /* u64 count of requests handled so far */
  TACHO_REPLY_FILE_READ, /* u32 file, u8 TachoContent, string build_id */
  TACHO_REPLY_UNWOUND, /* u64 cookie, u16 end, u16 frames kept, then a TachoFrame for each other */
  TACHO_REPLY_NAMED,   /* u64 cookie, u16 unknown, u8 dwarf_fault, u8 callees, u64 start, then for
                        * each level and callee: string function, string source, u32 line, and the
                        * strings stamp, signature, declared and shared; "" stands for none */
  TACHO_REPLY_GAP,     /* a TachoStackGap, of the stack that follows */
  TACHO_REPLY_INTERPRETER, /* a TachoInterpreterNews, likewise */
  TACHO_REPLY_FUNCTION,    /* u32 number, u32 first line, u32 column, u8 code, string name, string
                            * source. The number is the next, or 1 to say that all before are void. */
  TACHO_REPLY_THREAD,      /* u32 inner tid, string name, of the stack that follows */
  TACHO_REPLY_LISTED, /* u64 cookie, u8 TachoListingFault, u64 start, then for each instruction: u8
                         size, string text, u64 target, string its function */
} TachoReplyType;

#define TACHO_REPLY_HEADER_SIZE 8
#define TACHO_MAX_REPLY_SIZE (8 * 1024 * 1024)
#define TACHO_MAX_BUILD_ID_LENGTH 128
