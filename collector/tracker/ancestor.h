/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A process as it was when it forked. Its descendants keep it, since they may outlive it. */
#pragma once

#include "capture/dict.h"

typedef struct TachoAncestor TachoAncestor;

struct TachoAncestor
{
  gint32 pid;
  guint32 owner;
  char *name;            /* a GRefString */
  TachoAncestor *parent; /* or NULL */
  guint depth;           /* 1 without a parent */

  /* The pipeline's memo of its dictionary entry. */
  TachoId task;
  guint32 dict_serial;
};

/* Past TACHO_MAX_ANCESTORS it returns @parent again, which then stands for all below it. */
TachoAncestor *tacho_ancestor_new (gint32 pid, guint32 owner, char *name, TachoAncestor *parent);

/* Both take NULL too. */
TachoAncestor *tacho_ancestor_ref (TachoAncestor *self);
void tacho_ancestor_unref (TachoAncestor *self);
