/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Tells more load with the same profile from a change in the profile, and finds the functions
 * that account for the second. */
#pragma once

#include "report/diff.h"

#define TACHO_MOST_CULPRITS 4

/* A function with all that it calls, less what earlier culprits have. */
typedef struct
{
  char *name;
  char *library;
  guint32 marks;
  double cpus[2];
} TachoCulprit;

typedef enum
{
  TACHO_CAUSE_LOAD,
  TACHO_CAUSE_PROFILE,
  TACHO_CAUSE_BOTH,
  TACHO_CAUSE_START, /* it was all but idle before */
  TACHO_CAUSE_STOP,
  TACHO_CAUSE_UNKNOWN,
} TachoCauseKind;

typedef struct
{
  TachoCauseKind kind;
  double load;                                /* by which all but the culprits were multiplied */
  TachoCulprit culprits[TACHO_MOST_CULPRITS]; /* of a start or a stop, the hottest function */
  guint n_culprits;
  char *work; /* the function in which that load is, if it is not the whole; else NULL */
} TachoCause;

/* @diff must be of rates. */
TachoCause tacho_cause_find (const TachoDiff *diff, gboolean has_new_build);
void tacho_cause_clear (TachoCause *self);

/* "load", "profile", "both", "start", "stop" or "unknown". */
const char *tacho_cause_get_key (const TachoCause *self);

/* Such as "check_token 8 times as costly". */
char *tacho_cause_describe (const TachoCause *self);

static inline gboolean
tacho_cause_has_culprit (const TachoCause *self)
{
  return self->kind == TACHO_CAUSE_PROFILE || self->kind == TACHO_CAUSE_BOTH;
}
