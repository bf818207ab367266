/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Tells the edges of a series that last from those that pass, such as the two ends of a job. */
#pragma once

#include "report/changes/edges.h"

/* What is undone within this many times TachoLoad.lasting has passed. */
#define TACHO_PASSING_LENGTHS 4

/* A smaller change is not worth anybody's time. */
#define TACHO_LEAST_CHANGE 0.1
#define TACHO_LEAST_CPUS 0.03

/* If the time of day alone makes the two sides of a step differ by more, it blurs the step. */
#define TACHO_MAX_DAILY_DIFFERENCE 0.05

typedef struct
{
  TachoEdge edge;
  guint bin;           /* the first of the new level, as well as that can be told */
  TachoBins doubt;     /* where else it may lie, as under a burst; often empty */
  TachoBins shown[2];  /* near it, and as free of bursts as can be: before, and after */
  TachoBins between;   /* those two, before either is replaced by another day's */
  double daily_factor; /* by which the time of day alone makes those differ, as far as is known */
} TachoStep;

enum
{
  TACHO_LEFT_OUT_PASSING = 1, /* a burst, a job or a lull */
  TACHO_LEFT_OUT_BETWEEN,     /* on the way from one level to another */
};

/* Read-only. */
typedef struct
{
  GArray *lasting;  /* of TachoStep, in order */
  GArray *passing;  /* of TachoStep, in pairs: where each such stretch begins, and where it ends */
  GArray *faint;    /* of TachoStep: those that would last, but that noise may explain */
  guint8 *left_out; /* by bin: 0, or why it does not count */
} TachoSteps;

TachoSteps *tacho_steps_find (const TachoLoad *load);
void tacho_steps_free (TachoSteps *self);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (TachoSteps, tacho_steps_free)
