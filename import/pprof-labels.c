/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "import/pprof-labels.h"

#define MAX_TEXT_SIZE 256

typedef struct
{
  TachoTask task;
  char others[MAX_TEXT_SIZE];
} Labels;

/* Profilers write "thread_id", "thread id" and "thread.id". */
static gboolean
is_key (const char *key, const char *name)
{
  for (; *name != '\0'; key++, name++)
    if (*key != *name && (*name != '_' || (*key != ' ' && *key != '.')))
      return FALSE;
  return *key == '\0';
}

static gint32
read_id (const char *text, guint64 number)
{
  if (*text != '\0' && strnlen (text, MAX_TEXT_SIZE) < MAX_TEXT_SIZE)
    number = g_ascii_strtoull (text, NULL, 10);
  return number <= G_MAXINT32 ? (gint32) number : 0;
}

static void
add_label (TachoPprofTables *tables, Labels *self, const guint64 *values)
{
  TachoDict *dict = tables->dict;
  TachoId value = tacho_pprof_tables_get_string (tables, values[LABEL_TEXT]);
  const char *key =
      tacho_dict_string (dict, tacho_pprof_tables_get_string (tables, values[LABEL_KEY]));
  const char *text = tacho_dict_string (dict, value);
  gsize length = strlen (self->others);
  char cgroup[MAX_TEXT_SIZE];

  if (is_key (key, "pid") || is_key (key, "process_id") || is_key (key, "process_pid"))
    self->task.pid = read_id (text, values[LABEL_NUMBER]);
  else if (is_key (key, "tid") || is_key (key, "thread_id"))
    self->task.tid = read_id (text, values[LABEL_NUMBER]);
  else if (value == 0)
    return;
  else if (is_key (key, "thread") || is_key (key, "thread_name") || is_key (key, "comm"))
    self->task.comm = value;
  else if (is_key (key, "process") || is_key (key, "process_name"))
    self->task.process = value;
  else if (is_key (key, "host") || is_key (key, "hostname") || is_key (key, "host_name"))
    self->task.host = value;
  else if (is_key (key, "unit"))
    {
      g_snprintf (cgroup, sizeof cgroup, "/%.*s", MAX_TEXT_SIZE - 2, text);
      self->task.cgroup = tacho_dict_add_string (dict, cgroup);
    }
  else
    g_snprintf (self->others + length, sizeof self->others - length, "%s%.*s=%.*s",
                length > 0 ? "," : "", MAX_TEXT_SIZE, key, MAX_TEXT_SIZE, text);
}

TachoId
tacho_pprof_add_task (TachoPprofTables *tables, TachoCursor sample, TachoId program)
{
  Labels labels = { .task = { .owner = TACHO_NO_UID, .process = program } };
  TachoTask *task = &labels.task;
  guint64 values[LABEL_NUMBER + 1];
  TachoProtoField field;

  while (tacho_proto_next (&sample, &field))
    if (field.number == SAMPLE_LABEL)
      {
        tables->is_damaged |=
            !tacho_proto_read_numbers (field.bytes, values, G_N_ELEMENTS (values));
        add_label (tables, &labels, values);
      }
  if (task->comm == 0)
    task->comm = *labels.others != '\0' ? tacho_dict_add_string (tables->dict, labels.others)
                                        : task->process;
  return tacho_dict_add_task (tables->dict, task);
}
