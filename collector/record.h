/* SPDX-License-Identifier: GPL-2.0-or-later */
/* One decoded record, from a live sampler or a perf.data file. Its pointers are borrowed. */
#pragma once

#include "capture/dict.h"
#include "collector/arguments.h"
#include "collector/bpf/wait-record.h"
#include "collector/stack-store.h"

#define TACHO_MAX_BUILD_ID_SIZE 20

typedef enum
{
  TACHO_RECORD_SAMPLE,
  TACHO_RECORD_MMAP,
  TACHO_RECORD_COMM,
  TACHO_RECORD_FORK,
  TACHO_RECORD_EXIT,
  TACHO_RECORD_LOST,
  TACHO_RECORD_KSYMBOL,    /* kernel code came or went, as when a BPF program is loaded */
  TACHO_RECORD_CGROUP,     /* one was made */
  TACHO_RECORD_UNSAMPLED,  /* CPU time that no sample stands for, as a sample's kind and weight */
  TACHO_RECORD_WAIT_PIECE, /* more of a wait whose stack an earlier sample had */
} TachoRecordType;

typedef enum
{
  TACHO_DUMPABLE_UNKNOWN,
  TACHO_DUMPABLE_YES,
  TACHO_DUMPABLE_NO,
} TachoDumpable;

/* By these the BPF sampler knows a process again. Both differ from user to user. */
typedef struct
{
  guint64 program; /* the same for all runs of a program */
  guint64 image;   /* the same for all forks of one run; 0 from any other sampler */
  gboolean has_v8; /* whose names a worker must read from the process's memory */
} TachoImageKeys;

typedef struct
{
  const char *kind; /* "cpu-clock", "page-faults"...; the pointer is stable for the whole run */
  guint64 weight;
  guint64 cgroup_id;           /* in the cgroup v2 hierarchy, or 0 */
  guint32 uid;                 /* the real uid, or TACHO_NO_UID if the sampler cannot tell */
  guint32 euid;                /* known along with @dumpable */
  TachoDumpable dumpable;      /* at that moment */
  const char *exec_path;       /* by which the program was started, or NULL if not told */
  TachoArguments arguments;    /* at that moment; empty if not told */
  const TachoWaitRecord *wait; /* NULL unless it is of a wait or a waker; then @weight is 0 */
  const guint64 *kernel_chain; /* leaf first, without context markers */
  guint n_kernel_chain;
  TachoImageKeys keys;
  gboolean is_new_program;  /* it may have an interpreter, of which the sampler should hear soon */
  TachoUserState user;      /* a sample with only an address has that as its whole chain */
  TachoStoredStack *stored; /* what @user points into, or NULL */
} TachoSampleRecord;

/* Executable user memory only. */
typedef struct
{
  guint64 runtime_addr;
  guint64 size;
  guint64 file_offset;
  guint64 device; /* as from makedev; 0, like the next two, if the record lacks it */
  guint64 inode;
  guint64 inode_generation;
  guint64 subvolume; /* or 0; see collector/files/subvolumes.h */
  guint8 build_id[TACHO_MAX_BUILD_ID_SIZE];
  guint8 build_id_size;
  const char *path; /* as the kernel gives it */
} TachoMmapRecord;

typedef struct
{
  TachoRecordType type;
  guint32 cpu;
  gint64 time_ns; /* CLOCK_MONOTONIC when live */
  gint32 pid;     /* for a fork, the child */
  gint32 tid;

  /* The kernel had taken this process's events away, so records of what it mapped are missing. */
  gboolean is_unwatched;
  union
  {
    TachoSampleRecord sample;
    TachoMmapRecord mmap;
    struct
    {
      const char *name;
      gboolean exec;
    } comm;
    struct
    {
      gint32 parent_pid;
      gint32 parent_tid;
    } fork;
    struct
    {
      TachoLoss reason;
      guint64 count;
    } lost;
    struct
    {
      guint64 runtime_addr;
      guint32 size;
      gboolean removed;
      const char *name;
    } ksymbol;
    struct
    {
      guint64 id;
      const char *path;
    } cgroup;
    struct
    {
      guint32 uid;
      TachoWaitRecord wait;
    } piece;
  };
} TachoRecord;
