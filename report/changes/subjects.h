/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What has a cost that can change: a unit or a named container of one machine, or else a program.
 */
#pragma once

#include "report/groups.h"

typedef struct
{
  TachoGrouping grouping; /* its name is also that of the filter option which takes @pattern */
  char *name;
  char *pattern; /* the glob that matches just that name */
  char *host;
} TachoSubject;

/* The grouping that names the subject of @task. */
TachoGrouping tacho_subject_choose_grouping (const TachoDict *dict, const TachoTask *task);

typedef struct TachoSubjects TachoSubjects;

TachoSubjects *tacho_subjects_new (void);
void tacho_subjects_free (TachoSubjects *self);

/* Numbers are dense from 0, and hold across dictionaries. */
guint tacho_subjects_find (TachoSubjects *self, const TachoDict *dict, TachoId task);

const TachoSubject *tacho_subjects_get (const TachoSubjects *self, guint number);
gboolean tacho_subjects_have_several_hosts (const TachoSubjects *self);

/* A filter for the samples of one subject, within those of another filter. */
typedef struct
{
  TachoFilterSpec spec; /* borrows from that filter and from the other members */
  char *names[2];
  char *hosts[2];
  char *no_unit[2];
} TachoSubjectSpec;

void tacho_subject_spec_init (TachoSubjectSpec *self, const TachoSubject *subject,
                              const TachoFilterSpec *within);
void tacho_subject_spec_clear (TachoSubjectSpec *self);

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC (TachoSubjectSpec, tacho_subject_spec_clear)
