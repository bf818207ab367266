/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "collector/earlier-children.h"

#include "base/clock.h"
#include "collector/system/proc.h"
#include "collector/system/relatives.h"

#define MAX_WATCHED 256
#define MAX_LISTED 16
#define LEAST_CPU_NS (50 * TACHO_NS_PER_MS)
#define LEAST_LOAD 0.02

typedef struct
{
  gint32 pid;
  TachoProcStat first;
} Child;

struct TachoEarlierChildren
{
  const TachoTarget *target;
  GArray *children; /* of Child, at any depth */
  gint64 start_ns;
  char *note;
};

static gboolean
is_visible (gint32 pid, guint32 owner)
{
  TachoProcStatus status;

  return tacho_proc_read_status (pid, &status) && (owner == TACHO_NO_UID || status.owner == owner);
}

static void
find_children (TachoEarlierChildren *self, guint32 owner)
{
  g_autoptr (GArray) pids =
      tacho_relatives_find_descendants (self->target->pids, self->target->n_pids);

  for (guint i = 0; i < pids->len && self->children->len < MAX_WATCHED; i++)
    {
      Child child = { .pid = g_array_index (pids, gint32, i) };

      if (is_visible (child.pid, owner) && tacho_proc_read_stat (child.pid, &child.first))
        g_array_append_val (self->children, child);
    }
}

TachoEarlierChildren *
tacho_earlier_children_new (const TachoTarget *target, guint32 owner)
{
  TachoEarlierChildren *self = g_new0 (TachoEarlierChildren, 1);

  self->target = target;
  self->children = g_array_new (FALSE, FALSE, sizeof (Child));
  self->start_ns = tacho_monotonic_ns ();
  if (target->kind == TACHO_TARGET_PIDS && !target->with_children)
    find_children (self, owner);
  return self;
}

void
tacho_earlier_children_free (TachoEarlierChildren *self)
{
  g_array_unref (self->children);
  g_free (self->note);
  g_free (self);
}

static gboolean
are_busy (const TachoEarlierChildren *self)
{
  gint64 cpu_ns = 0;

  for (guint i = 0; i < self->children->len; i++)
    {
      const Child *child = &g_array_index (self->children, Child, i);
      TachoProcStat now;

      if (tacho_proc_read_stat (child->pid, &now) && now.start_ns == child->first.start_ns)
        cpu_ns += now.cpu_ns - child->first.cpu_ns;
    }
  return cpu_ns >= LEAST_CPU_NS &&
         (double) cpu_ns >= LEAST_LOAD * (double) (tacho_monotonic_ns () - self->start_ns);
}

static char *
make_note (const TachoEarlierChildren *self)
{
  const TachoTarget *target = self->target;
  GString *text =
      g_string_new ("children that ran before the recording began are busy, and are not "
                    "sampled; add --children, or name them too: -p ");

  if (target->n_pids + self->children->len > MAX_LISTED)
    g_string_append (text, "\"$(pgrep NAME)\"");
  else
    {
      for (guint i = 0; i < target->n_pids; i++)
        g_string_append_printf (text, "%s%d", i > 0 ? "," : "", target->pids[i]);
      for (guint i = 0; i < self->children->len; i++)
        g_string_append_printf (text, ",%d", g_array_index (self->children, Child, i).pid);
    }
  return g_string_free (text, FALSE);
}

void
tacho_earlier_children_describe (TachoEarlierChildren *self, TachoWriter *writer)
{
  if (self->note == NULL && are_busy (self))
    self->note = make_note (self);
  if (self->note != NULL)
    tacho_writer_add_note (writer, "earlier-children", self->note);
}
