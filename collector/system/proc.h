/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What /proc says about a process now. It may have changed, or be another, since a record. */
#pragma once

#include "collector/record.h"

/* If @mmap is anonymous and lies between two mappings of one file, @around is the lower of these.
 * Otherwise it is NULL. */
typedef void (*TachoProcMapFunc) (const TachoMmapRecord *mmap, const TachoMmapRecord *around,
                                  gpointer data);

/* Calls @func for each executable mapping in @text, the contents of a maps file, which it
 * changes. Lines that make no sense are skipped. */
void tacho_proc_parse_maps (char *text, TachoProcMapFunc func, gpointer data);

/* A TachoMmapRecord without a path for each mapping of one file, executable or not. */
GArray *tacho_proc_list_mappings_of (gint32 tid, guint64 device, guint64 inode);

/* The maps file of a thread of @pid that still has one, which the main thread may not. Tries
 * *@tid first and sets it to that thread. NULL if there is none. */
char *tacho_proc_dup_maps (gint32 pid, gint32 *tid);

typedef struct
{
  gint32 pid;
  gint32 inner_pid; /* in its own pid namespace */
  gint32 inner_tid; /* likewise */
  guint32 uid;
  guint32 euid;
  guint32 owner; /* as in TachoTask */
} TachoProcStatus;

/* FALSE if the thread is gone, or too far gone to have an address space. */
gboolean tacho_proc_read_status (gint32 tid, TachoProcStatus *status);

/* The kernel's name for it, or NULL. */
char *tacho_proc_dup_comm (gint32 tid);

/* The first few kilobytes of its arguments, each with a zero after it, or NULL. */
GString *tacho_proc_read_arguments (gint32 pid);

/* The path of its program's file, or NULL. */
char *tacho_proc_dup_program (gint32 pid);

/* Its cgroup v2 path, or NULL. */
char *tacho_proc_dup_cgroup (gint32 tid);

/* Where a process has its arguments. */
typedef struct
{
  guint64 runtime_addr;
  guint32 size;  /* 0 if it is not known */
  guint32 reach; /* with as much of the environment as is copied for a long title */
} TachoArgumentArea;

/* Fills @to with @size bytes from @offset of its arguments. */
gboolean tacho_proc_read_arguments_at (gint32 tid, char *to, gsize size, gsize offset);

/* Makes the page at @runtime_addr resident, if this user may read it. */
void tacho_proc_touch_page (gint32 pid, guint64 runtime_addr);

typedef struct
{
  gint32 parent_pid;
  gint64 start_ns;      /* since the boot */
  gint64 cpu_ns;        /* its own, and that of the children it has waited for */
  gboolean is_exiting;  /* its first thread is */
  gboolean is_runnable; /* likewise */
  guint n_threads;

  /* Runtime addresses, which only someone who may trace it is told. */
  guint64 start_code;
  guint64 end_code;
  guint64 start_stack;
  TachoArgumentArea arguments;
} TachoProcStat;

gboolean tacho_proc_read_stat (gint32 pid, TachoProcStat *stat);

/* Of gint32: every process. */
GArray *tacho_proc_list_pids (void);

/* In wall time, or 0. */
gint64 tacho_proc_get_start_ns (gint32 pid);

/* A number for its root folder that differs between containers, or 0. */
guint64 tacho_proc_get_root_id (gint32 tid);

/* Where the program's entry point and ld.so are, or zeroes. */
void tacho_proc_read_loaders (gint32 tid, guint64 *entry_runtime_addr, guint64 *ld_runtime_addr);

gboolean tacho_proc_exists (gint32 tid);

/* The device and inode under which the kernel lists a mapping of @fd. On overlayfs and btrfs they
 * are not those of stat(2). */
gboolean tacho_proc_get_mapped_identity (int fd, guint64 *device, guint64 *inode);
