/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Tells what a runtime does for itself by the names of its native functions. */
#pragma once

#include "capture/dict.h"

typedef enum
{
  TACHO_WORK_OTHER,
  TACHO_WORK_COLLECTING,
  TACHO_WORK_COMPILING,
  TACHO_WORK_INTERPRETING, /* the routine of one bytecode */
  TACHO_WORK_GIL,          /* waiting for CPython's global interpreter lock */
  TACHO_N_WORKS,
} TachoWork;

/* The work that begins with a call of @function. */
TachoWork tacho_work_find (const char *function, gboolean is_in_jvm);

/* The name of the real function at @location, and not of one that is inlined there. */
const char *tacho_work_get_function (const TachoDict *dict, const TachoLocation *location);

/* Whether the leaf of @stack is the call in which CPython waits for the GIL. */
gboolean tacho_work_is_gil (const TachoDict *dict, TachoId stack);

/* The frame that stands before that call, or NULL. */
const char *tacho_work_get_label (TachoWork work);
