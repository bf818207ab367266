/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Why a walk ended, a frame has no name, records are missing, or a thread waited.
 * Captures store these numbers and JSON shows their keys: append, never renumber or rename. */
#pragma once

#include <glib.h>

typedef enum
{
  TACHO_END_ENTRY,         /* reached the thread's entry: the stack is whole */
  TACHO_END_KERNEL_THREAD, /* there is no user stack: whole too */
  TACHO_END_UNSTATED,      /* imported from a source that does not say; not marked truncated */
  TACHO_END_COPY_LIMIT,    /* the stack goes on past the copied bytes */
  TACHO_END_UNREADABLE,    /* the copy stopped early, at a page that was not resident */
  TACHO_END_OTHER_STACK,   /* it goes on in a stack that was not copied */
  TACHO_END_NO_RULE,       /* code with neither unwind tables nor a frame pointer */
  TACHO_END_BAD_FRAME,     /* the next frame was not plausible */
  TACHO_END_UNMAPPED,      /* code in no known mapping */
  TACHO_END_NO_FILE,       /* code in a file that could not be opened or parsed */
  TACHO_END_TOO_DEEP,      /* more frames than the limit */
  TACHO_END_NO_REGISTERS,  /* the sample has no user state */
  TACHO_END_WORKER_FAILED, /* the worker died or hung on this sample */
  TACHO_END_DAMAGED,       /* its definition was in a damaged part of the capture */
  TACHO_END_IMPORTED,      /* cut short in the file that it was imported from */
  TACHO_END_OVER_SHARE,    /* not unwound, since its user had used up her share of the history */
  TACHO_END_BACKLOG,       /* it had to be stored before its worker came to it */
  TACHO_END_NO_CODE,       /* generated code that had to be followed could not be read */
  TACHO_END_SKID,          /* a precise event's stack was copied after its instruction */
  TACHO_END_NO_LANGUAGE,   /* an interpreter's frames could not be read, or not all */
  TACHO_END_RING_FULL,     /* the ring had room only for the innermost frames */
  TACHO_N_ENDS,
} TachoEnd;

typedef enum
{
  TACHO_UNKNOWN_NONE,          /* it has a name */
  TACHO_UNKNOWN_PENDING,       /* the recording ended before it was named */
  TACHO_UNKNOWN_NO_SYMBOL,     /* no symbol covers it */
  TACHO_UNKNOWN_UNMAPPED,      /* in no known mapping */
  TACHO_UNKNOWN_NO_JIT_NAME,   /* anonymous code that no perf map or jitdump describes */
  TACHO_UNKNOWN_JIT_AMBIGUOUS, /* a perf map has several names for it at that time */
  TACHO_UNKNOWN_FILE_MISSING,  /* the file could not be opened */
  TACHO_UNKNOWN_FILE_CHANGED,  /* the file found is not the one that was mapped */
  TACHO_UNKNOWN_BAD_FILE,      /* not a usable ELF file */
  TACHO_UNKNOWN_WORKER_FAILED, /* the file crashed or hung the worker */
  TACHO_UNKNOWN_KERNEL_HIDDEN, /* the kernel's symbols are not available */
  TACHO_UNKNOWN_DAMAGED,       /* its definition was in a damaged part of the capture */
  TACHO_UNKNOWN_JIT_REPLACED,  /* the code was gone when the perf map was written */
  TACHO_UNKNOWN_FILE_CLOSED,   /* the recorder was not permitted to open the file */
  TACHO_UNKNOWN_UNREAD,        /* an interpreter's record of the function could not be read */
  TACHO_N_UNKNOWNS,
} TachoUnknown;

typedef enum
{
  TACHO_LOST_SAMPLES,         /* a ring was full */
  TACHO_LOST_PROCESS_RECORDS, /* mmap, comm, fork or exit records */
  TACHO_LOST_THROTTLED,       /* counts pauses that the kernel imposed, not samples */
  TACHO_LOST_BACKLOG,         /* samples that a busy worker could not take */
  TACHO_LOST_CORRUPT,         /* records that made no sense */
  TACHO_LOST_UNWRITTEN,       /* samples that could not be written, as on a full disk */
  TACHO_N_LOSSES,
} TachoLoss;

typedef enum
{
  TACHO_STATE_RUNNING,
  TACHO_STATE_CPU,       /* runnable, but without a CPU */
  TACHO_STATE_THROTTLED, /* runnable, but its cgroup has used up its quota */
  TACHO_STATE_LOCK,
  TACHO_STATE_DISK,
  TACHO_STATE_NETWORK,
  TACHO_STATE_PIPE,
  TACHO_STATE_POLL,
  TACHO_STATE_SLEEP,
  TACHO_STATE_CHILD,
  TACHO_STATE_STOPPED,
  TACHO_STATE_OTHER,
  TACHO_N_STATES,
} TachoState;

typedef struct
{
  const char *key;    /* for JSON, such as "copy-limit" */
  const char *text;   /* for people */
  const char *remedy; /* only one that fits every recording; report/remedy.c has the others */
} TachoReason;

/* A number from a later version gives the key "other". */
const TachoReason *tacho_end_describe (TachoEnd end);
const TachoReason *tacho_unknown_describe (TachoUnknown unknown);
const TachoReason *tacho_loss_describe (TachoLoss loss);
const TachoReason *tacho_state_describe (TachoState state);

static inline gboolean
tacho_end_is_truncated (TachoEnd end)
{
  return end > TACHO_END_UNSTATED;
}

/* Whether the count of this loss is a number of samples. */
static inline gboolean
tacho_loss_is_samples (TachoLoss loss)
{
  return loss == TACHO_LOST_SAMPLES || loss == TACHO_LOST_BACKLOG || loss == TACHO_LOST_UNWRITTEN;
}
