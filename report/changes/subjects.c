/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "report/changes/subjects.h"

#include "capture/unit.h"

struct TachoSubjects
{
  GPtrArray *list;
  GHashTable *numbers; /* from a subject to one more than its index */
  TachoDict *dict;     /* that was asked about last */
  GArray *by_task;     /* of that dictionary; one more than the index */
};

static void
free_subject (gpointer data)
{
  TachoSubject *subject = data;

  g_free (subject->name);
  g_free (subject->pattern);
  g_free (subject->host);
  g_free (subject);
}

static guint
hash_subject (gconstpointer data)
{
  return g_str_hash (((const TachoSubject *) data)->name) * 31 +
         g_str_hash (((const TachoSubject *) data)->host);
}

static gboolean
are_equal (gconstpointer a, gconstpointer b)
{
  const TachoSubject *x = a, *y = b;

  return x->grouping == y->grouping && g_str_equal (x->name, y->name) &&
         g_str_equal (x->host, y->host);
}

TachoSubjects *
tacho_subjects_new (void)
{
  TachoSubjects *self = g_new (TachoSubjects, 1);

  *self = (TachoSubjects){ g_ptr_array_new_with_free_func (free_subject),
                           g_hash_table_new (hash_subject, are_equal), NULL,
                           g_array_new (FALSE, TRUE, sizeof (guint)) };
  return self;
}

void
tacho_subjects_free (TachoSubjects *self)
{
  g_ptr_array_unref (self->list);
  g_hash_table_unref (self->numbers);
  g_clear_pointer (&self->dict, tacho_dict_unref);
  g_array_unref (self->by_task);
  g_free (self);
}

TachoGrouping
tacho_subject_choose_grouping (const TachoDict *dict, const TachoTask *task)
{
  g_autofree char *unit = tacho_cgroup_get_unit (tacho_dict_string (dict, task->cgroup));

  /* A container's scope is named after its id, which each deployment changes. */
  if (task->container_name != 0 && (unit == NULL || g_str_has_suffix (unit, ".scope")))
    return TACHO_BY_CONTAINER;
  return unit != NULL ? TACHO_BY_UNIT : TACHO_BY_COMM;
}

static char *
dup_pattern (const char *name)
{
  GString *pattern = g_string_new (NULL);

  for (const char *at = name; *at != '\0'; at++)
    g_string_append_printf (pattern, strchr ("*?[\\", *at) && strpbrk (name, "*?[") ? "\\%c" : "%c",
                            *at);
  return g_string_free (pattern, FALSE);
}

static guint
intern (TachoSubjects *self, const TachoTask *task)
{
  TachoSubject *subject = g_new (TachoSubject, 1);
  guint number;

  subject->grouping = tacho_subject_choose_grouping (self->dict, task);
  subject->name = tacho_grouping_name_task (subject->grouping, self->dict, task);
  subject->pattern = dup_pattern (subject->name);
  subject->host = g_strdup (tacho_dict_string (self->dict, task->host));
  number = GPOINTER_TO_UINT (g_hash_table_lookup (self->numbers, subject));
  if (number != 0)
    {
      free_subject (subject);
      return number;
    }
  g_ptr_array_add (self->list, subject);
  g_hash_table_insert (self->numbers, subject, GUINT_TO_POINTER (self->list->len));
  return self->list->len;
}

guint
tacho_subjects_find (TachoSubjects *self, const TachoDict *dict, TachoId task)
{
  guint *number;

  if (self->dict != dict)
    {
      g_clear_pointer (&self->dict, tacho_dict_unref);
      self->dict = tacho_dict_ref ((TachoDict *) dict);
      g_array_set_size (self->by_task, 0);
    }
  if (task >= self->by_task->len)
    g_array_set_size (self->by_task, task + 1);
  number = &g_array_index (self->by_task, guint, task);
  if (*number == 0)
    *number = intern (self, tacho_dict_task (dict, task));
  return *number - 1;
}

const TachoSubject *
tacho_subjects_get (const TachoSubjects *self, guint number)
{
  return self->list->pdata[number];
}

gboolean
tacho_subjects_have_several_hosts (const TachoSubjects *self)
{
  const char *first = "";

  for (guint i = 0; i < self->list->len; i++)
    if (*first == '\0')
      first = tacho_subjects_get (self, i)->host;
    else if (*tacho_subjects_get (self, i)->host != '\0' &&
             !g_str_equal (tacho_subjects_get (self, i)->host, first))
      return TRUE;
  return FALSE;
}

void
tacho_subject_spec_init (TachoSubjectSpec *self, const TachoSubject *subject,
                         const TachoFilterSpec *within)
{
  /* Without its slash, the name of a system's unit also takes those of users. */
  gboolean is_of_system = subject->grouping == TACHO_BY_UNIT &&
                          tacho_unit_get_owner_kind (subject->name) == TACHO_OWNER_SYSTEM;

  *self = (TachoSubjectSpec){ *within,
                              { g_strconcat (is_of_system ? "/" : "", subject->pattern, NULL) },
                              { g_strdup (subject->host) },
                              { (char *) TACHO_NO_UNIT } };
  *(subject->grouping == TACHO_BY_UNIT   ? &self->spec.units
    : subject->grouping == TACHO_BY_COMM ? &self->spec.comms
                                         : &self->spec.containers) = self->names;
  if (subject->grouping == TACHO_BY_COMM)
    self->spec.units = self->no_unit;
  self->spec.hosts = self->hosts;
}

void
tacho_subject_spec_clear (TachoSubjectSpec *self)
{
  g_free (self->names[0]);
  g_free (self->hosts[0]);
}
