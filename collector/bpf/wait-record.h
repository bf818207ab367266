/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What the kernel tells of a wait, beside a sample's stack. */
#pragma once

#include <linux/types.h>

typedef enum
{
  TACHO_WAIT_NONE,  /* it is an ordinary sample */
  TACHO_WAIT_STACK, /* the stack is the waiting thread's */
  TACHO_WAIT_PIECE, /* there is no stack, since an earlier record of this wait had it */
  TACHO_WAIT_WAKER, /* the stack is that of the thread that ended the wait */
} TachoWaitRole;

typedef enum
{
  TACHO_WOKEN_UNKNOWN, /* or not yet */
  TACHO_WOKEN_BY_INTERRUPT,
  TACHO_WOKEN_BY_TASK,
} TachoWokenBy;

typedef struct
{
  __u32 kind; /* TachoWokenBy */
  __u32 pid;  /* 0 outside tacho's pid namespace, and then all that follows is too */
  __u32 tid;
  __u32 owner; /* as in TachoTask */
  char thread_name[16];
  char process_name[16];
} TachoWakerRecord;

/* A wait has two parts: the thread is blocked, and after that it is runnable. */
typedef struct
{
  __u64 id;         /* the same in all pieces; in a waker's record it is @woken_ns */
  __u64 blocked_ns; /* the weights of the parts, in whole periods; either may be 0 */
  __u64 runnable_ns;
  __u64 earlier_ns; /* what earlier pieces had of the first part */
  __u64 lag_ns;     /* how long ago that part ended */
  __u64 woken_ns;   /* tells the waker's record of this wait */
  __u32 n_blocked;  /* as how many samples the parts count */
  __u32 n_runnable;
  __u32 period_ns;
  __u32 tid; /* that waits */
  __u8 role; /* TachoWaitRole */
  __u8 is_for_io;
  __u8 is_throttled;
  __u8 hides_kernel;   /* the kernel's frames are only to tell the state by */
  __u32 is_unfinished; /* the record is the visitor's */
  TachoWakerRecord waker;
} TachoWaitRecord;
