/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Language runtimes whose functions are missing from a profile, and the switches that help. */
#pragma once

#include <glib.h>

typedef struct
{
  const char *note_key;
  const char *note;    /* what is missing, and the remedy */
  gboolean interprets; /* its functions are missing from stacks, rather than unnamed in them */
  gboolean has_nameless_jit; /* although it interprets, and no switch names that code */
  gboolean is_read_late;     /* its names come from its memory, a moment after the sample */
  gboolean writes_snapshot;  /* its perf map lists only the code that is there when it is written */

  /* For one whose frames the BPF sampler reads: the note in the place of the other if it did not.
   */
  const char *unread_note;

  /* Each is NULL if the runtime has no such switch. */
  const char *naming;           /* how to get its functions named */
  const char *jit_naming;       /* how to get only those named that an interpreter's JIT compiled */
  const char *unwinding;        /* how to get stacks that go on through its generated code */
  const char *unwinding_switch; /* as a command line has it */
  gboolean has_one_switch;      /* so names show that the one for unwinding is on too */
  const char *recompiling; /* how to have it generate the code that its DLLs bring precompiled */
} TachoRuntime;

/* The runtime that a file of this path, or a process of this name, belongs to. Or NULL. */
const TachoRuntime *tacho_runtime_find (const char *path);

/* The same, but only if a switch or the BPF sampler would name its functions. */
const TachoRuntime *tacho_runtime_find_nameable (const char *path);

/* The runtime that a note with this key is about, or NULL. */
const TachoRuntime *tacho_runtime_find_by_note (const char *key);
