/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "capture/reasons.h"

static const TachoReason other = { "other", "a reason that this version does not know", NULL };

static const TachoReason ends[TACHO_N_ENDS] = {
  [TACHO_END_ENTRY] = { "entry", "reached the thread's entry", NULL },
  [TACHO_END_KERNEL_THREAD] = { "kernel-thread",
                                "no user stack: a kernel thread, or inside exec or exit", NULL },
  [TACHO_END_UNSTATED] = { "unstated", "the source does not say", NULL },
  [TACHO_END_COPY_LIMIT] = { "copy-limit", "deeper than the copied stack", NULL },
  [TACHO_END_UNREADABLE] = { "unreadable", "a stack page was not resident", NULL },
  [TACHO_END_OTHER_STACK] = { "other-stack", "continues on a stack that was not copied", NULL },
  [TACHO_END_NO_RULE] = { "no-rule", "code with neither unwind tables nor frame pointers", NULL },
  [TACHO_END_BAD_FRAME] = { "bad-frame", "the next frame was not plausible", NULL },
  [TACHO_END_UNMAPPED] = { "unmapped", "code in no known mapping", NULL },
  [TACHO_END_NO_FILE] = { "no-file", "code in a file that could not be read", NULL },
  [TACHO_END_TOO_DEEP] = { "too-deep", "more frames than the limit", NULL },
  [TACHO_END_NO_REGISTERS] = { "no-registers", "the kernel gave no user registers", NULL },
  [TACHO_END_WORKER_FAILED] = { "worker-failed", "the worker died or hung", NULL },
  [TACHO_END_DAMAGED] = { "damaged", "in a damaged part of the capture", NULL },
  [TACHO_END_IMPORTED] = { "imported", "already cut short in the imported file", NULL },
  [TACHO_END_OVER_SHARE] = { "over-share",
                             "not unwound: its user's stacks had used up their share of the "
                             "history",
                             "raise MaxSize or MaxUserShare in tachod.conf" },
  [TACHO_END_BACKLOG] = { "backlog", "stored before its worker came to it", NULL },
  [TACHO_END_NO_CODE] = { "no-code",
                          "generated code that could not be read: its process had ended, or may "
                          "not be traced",
                          NULL },
  [TACHO_END_SKID] = { "skid", "the stack was copied after the instruction that was sampled",
                       NULL },
  [TACHO_END_RING_FULL] = { "ring-full", "a nearly full ring took only the innermost frames",
                            NULL },
  [TACHO_END_NO_LANGUAGE] = { "no-language",
                              "the language's frames could not be read, as before its interpreter "
                              "is recognised, or where a virtual thread has left them in the heap",
                              NULL },
};

static const TachoReason unknowns[TACHO_N_UNKNOWNS] = {
  [TACHO_UNKNOWN_NONE] = { "named", "has a name", NULL },
  [TACHO_UNKNOWN_PENDING] = { "pending", "the recording ended before it was named", NULL },
  [TACHO_UNKNOWN_NO_SYMBOL] = { "no-symbol", "no symbol covers it", NULL },
  [TACHO_UNKNOWN_UNMAPPED] = { "unmapped", "in no known mapping", NULL },
  [TACHO_UNKNOWN_NO_JIT_NAME] = { "no-jit-name", "anonymous code with no perf map or jitdump entry",
                                  NULL },
  [TACHO_UNKNOWN_JIT_AMBIGUOUS] = { "jit-ambiguous", "the perf map has several names for it",
                                    "use the runtime's jitdump, which has times" },
  [TACHO_UNKNOWN_FILE_MISSING] = { "file-missing", "the file could not be opened", NULL },
  [TACHO_UNKNOWN_FILE_CHANGED] = { "file-changed", "the file is no longer the one that ran", NULL },
  [TACHO_UNKNOWN_BAD_FILE] = { "bad-file", "not a usable ELF file", NULL },
  [TACHO_UNKNOWN_WORKER_FAILED] = { "worker-failed", "the file crashed or hung the worker", NULL },
  [TACHO_UNKNOWN_KERNEL_HIDDEN] = { "kernel-hidden", "the kernel's symbols are not available",
                                    NULL },
  [TACHO_UNKNOWN_DAMAGED] = { "damaged", "in a damaged part of the capture", NULL },
  [TACHO_UNKNOWN_JIT_REPLACED] = { "jit-replaced", "the code was gone when Java wrote its perf map",
                                   "use 'tacho record', which needs no map for Java" },
  [TACHO_UNKNOWN_FILE_CLOSED] = { "file-closed",
                                  "the file was closed to the recorder, as a user's FUSE mount is",
                                  "record with sudo, or as the mount's user with --sampler perf" },
  [TACHO_UNKNOWN_UNREAD] = { "unread",
                             "the runtime's record of the function was not in memory, was half "
                             "written, or may have been replaced since the sample",
                             NULL },
};

static const TachoReason losses[TACHO_N_LOSSES] = {
  [TACHO_LOST_SAMPLES] = { "ring-full", "samples lost to a full ring", NULL },
  [TACHO_LOST_PROCESS_RECORDS] = { "process-records", "process records lost to a full ring", NULL },
  [TACHO_LOST_THROTTLED] = { "throttled", "times that the kernel paused sampling", NULL },
  [TACHO_LOST_BACKLOG] = { "backlog", "samples dropped because unwinding fell behind", NULL },
  [TACHO_LOST_CORRUPT] = { "corrupt", "records that made no sense", NULL },
  [TACHO_LOST_UNWRITTEN] = { "unwritten", "samples that could not be written",
                             "free some disk space" },
};

static const TachoReason states[TACHO_N_STATES] = {
  [TACHO_STATE_RUNNING] = { "running", "running", NULL },
  [TACHO_STATE_CPU] = { "cpu", "waiting for a CPU", NULL },
  [TACHO_STATE_THROTTLED] = { "throttled", "throttled by its cgroup", NULL },
  [TACHO_STATE_LOCK] = { "lock", "waiting for a lock or a condition", NULL },
  [TACHO_STATE_DISK] = { "disk", "waiting for the disk", NULL },
  [TACHO_STATE_NETWORK] = { "network", "waiting for the network", NULL },
  [TACHO_STATE_PIPE] = { "pipe", "waiting for a pipe", NULL },
  [TACHO_STATE_POLL] = { "poll", "waiting for any of several events", NULL },
  [TACHO_STATE_SLEEP] = { "sleep", "sleeping", NULL },
  [TACHO_STATE_CHILD] = { "child", "waiting for a child process", NULL },
  [TACHO_STATE_STOPPED] = { "stopped", "stopped or frozen", NULL },
  [TACHO_STATE_OTHER] = { "other", "waiting for something else", NULL },
};

const TachoReason *
tacho_end_describe (TachoEnd end)
{
  return (guint) end < TACHO_N_ENDS ? &ends[end] : &other;
}

const TachoReason *
tacho_unknown_describe (TachoUnknown unknown)
{
  return (guint) unknown < TACHO_N_UNKNOWNS ? &unknowns[unknown] : &other;
}

const TachoReason *
tacho_loss_describe (TachoLoss loss)
{
  return (guint) loss < TACHO_N_LOSSES ? &losses[loss] : &other;
}

const TachoReason *
tacho_state_describe (TachoState state)
{
  return &states[MIN (state, TACHO_STATE_OTHER)];
}
