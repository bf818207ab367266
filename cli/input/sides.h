/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Opens the two inputs of a diff: captures, runs, or two ranges of time. */
#pragma once

#include "cli/input/input.h"

/* The options that give the earlier range, as typed. */
typedef struct
{
  char *since;
  char *until;
  char *against;
} TachoBaseline;

typedef struct
{
  TachoInput *before;
  TachoInput *after;      /* borrowed; the caller sets it to an input that is not open yet */
  gboolean are_ranges;    /* the earlier side has times of its own */
  gboolean are_runs;      /* each capture of a side is a run of the same work */
  gboolean are_one_input; /* so a program of another name is no other build, but another program */
} TachoSides;

/* Before the options are parsed, makes an operand of --after, since its place counts. */
void tacho_sides_mark (char **argv);

gboolean tacho_sides_open (TachoSides *self, char **operands, const TachoBaseline *baseline,
                           GError **error);
void tacho_sides_clear (TachoSides *self);

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC (TachoSides, tacho_sides_clear)
