/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "capture/task.h"

#include "capture/unit.h"

char *
tacho_task_dup_container (const TachoDict *dict, const TachoTask *task)
{
  return task->container_name != 0
             ? g_strdup (tacho_dict_string (dict, task->container_name))
             : tacho_cgroup_get_container (tacho_dict_string (dict, task->cgroup));
}

char *
tacho_task_dup_pod (const TachoDict *dict, const TachoTask *task)
{
  return task->pod_name != 0 ? g_strdup (tacho_dict_string (dict, task->pod_name))
                             : tacho_cgroup_get_pod (tacho_dict_string (dict, task->cgroup));
}

/* An older capture has only the owner. That is root also for anyone's setuid program. */
guint32
tacho_task_get_uid (const TachoTask *task)
{
  if (task->user != 0)
    return task->uid;
  return task->owner != 0 ? task->owner : TACHO_NO_UID;
}

char *
tacho_task_dup_user (const TachoDict *dict, const TachoTask *task)
{
  guint32 uid = tacho_task_get_uid (task);

  if (task->user != 0)
    return g_strdup (tacho_dict_string (dict, task->user));
  return uid != TACHO_NO_UID ? g_strdup_printf ("%u", uid) : NULL;
}

char *
tacho_task_dup_command (const TachoDict *dict, const TachoTask *task)
{
  const char *name = tacho_dict_string (dict, task->process != 0 ? task->process : task->comm);

  if (task->command != 0)
    return g_strdup (tacho_dict_string (dict, task->command));
  return *name == '[' ? g_strdup (name)
                      : g_strdup_printf ("[%s]", *name != '\0' ? name : "unknown");
}
