/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "symbolizer/runtimes/hotspot/tally.h"

#include "base/clock.h"

#include <string.h>

#define CALM_NS (500 * TACHO_NS_PER_MS)
#define FREEING_NS                                                                                 \
  (2 * TACHO_NS_PER_SECOND) /* from counting to freeing, in a concurrent collector */
#define COUNTER_NAME "java.cls.unloadedClasses"
#define COUNTER_VALUE_OFFSET 32 /* from its name, in a PerfData */

/* The count is a PerfData, which has a table of virtual functions in some versions. */
static guint64
find_unloaded_classes (TachoJvm *self)
{
  guint64 counter = tacho_jvm_read_word (self->memory, self->variables[TACHO_JVM_UNLOADED_CLASSES]);
  char name[sizeof COUNTER_NAME];

  for (guint64 at = counter; counter != 0 && at - counter <= sizeof at; at += sizeof at)
    if (tacho_memory_read (self->memory, tacho_jvm_read_word (self->memory, at), name,
                           sizeof name) &&
        memcmp (name, COUNTER_NAME, sizeof name) == 0)
      return tacho_jvm_read_word (self->memory, at + COUNTER_VALUE_OFFSET);
  return 0;
}

static guint64
read_variable (TachoJvm *self, TachoJvmVariable variable, guint size)
{
  return tacho_jvm_field_read ((TachoJvmField){ self->variables[variable], size }, self->memory, 0);
}

static TachoJvmTally
get_last (const TachoJvm *self)
{
  return self->tallies[(self->n_tallies - 1) % TACHO_JVM_N_TALLIES];
}

/* Only a collection unloads classes, so without symbols each is taken to do so. Code may then have
 * been freed at any time. */
static TachoJvmTally
read_tally (TachoJvm *self)
{
  const TachoJvmLayout *layout = &self->layout;
  TachoJvmTally tally = { .n_cycles = get_last (self).n_cycles + 2 };

  if (self->unloaded_classes_addr == 0)
    self->unloaded_classes_addr = find_unloaded_classes (self);
  if (self->unloaded_classes_addr != 0)
    tally.n_classes = tacho_jvm_read_word (self->memory, self->unloaded_classes_addr);
  else
    tally.n_classes =
        tacho_jvm_field_read (layout->n_collections, self->memory,
                              tacho_jvm_field_read (layout->java_heap, self->memory, 0));
  if (self->variables[TACHO_JVM_REDEFINITIONS] != 0)
    tally.n_classes += read_variable (self, TACHO_JVM_REDEFINITIONS, sizeof (guint64));

  /* The epoch starts at 2, and is odd while the collector marks. */
  if (self->variables[TACHO_JVM_SWEEPS] != 0)
    {
      tally.n_cycles = read_variable (self, TACHO_JVM_SWEEPS, sizeof (guint32));
      tally.n_methods = read_variable (self, TACHO_JVM_SWEPT_METHODS, sizeof (guint32));
    }
  else if (self->variables[TACHO_JVM_MARKING_EPOCH] != 0)
    {
      tally.n_methods = read_variable (self, TACHO_JVM_MARKING_EPOCH, sizeof (guint64)) - 2;
      tally.n_cycles = (tally.n_methods + 1) / 2;
    }
  return tally;
}

TachoJvmTally
tacho_jvm_tally_now (TachoJvm *self)
{
  gint64 started_ns = tacho_monotonic_ns ();
  TachoJvmTally tally;

  if (self->is_gone)
    return get_last (self);
  tally = read_tally (self);
  self->is_gone = tacho_jvm_field_read (self->layout.vm_version, self->memory, 0) == 0;
  if (self->is_gone)
    return get_last (self);
  self->tallied_ns = started_ns;
  tally.time_ns = tacho_monotonic_ns ();
  if (tally.n_classes != get_last (self).n_classes)
    self->classes_changed_ns = tally.time_ns;
  if (!tacho_jvm_tallies_are_equal (tally, get_last (self)))
    self->tallies[self->n_tallies++ % TACHO_JVM_N_TALLIES] = tally;
  return tally;
}

TachoJvmTally
tacho_jvm_tally_after (TachoJvm *self, gint64 time_ns)
{
  return self->tallied_ns < time_ns ? tacho_jvm_tally_now (self) : get_last (self);
}

/* When it started, the JVM had freed nothing. */
static TachoJvmTally
find_before (const TachoJvm *self, gint64 time_ns)
{
  for (guint age = 1; age <= MIN (self->n_tallies, TACHO_JVM_N_TALLIES); age++)
    {
      TachoJvmTally tally = self->tallies[(self->n_tallies - age) % TACHO_JVM_N_TALLIES];

      if (tally.time_ns <= time_ns)
        return tally;
    }
  return (TachoJvmTally){ 0 };
}

gboolean
tacho_jvm_kept_methods (const TachoJvm *self, gint64 time_ns, TachoJvmTally later)
{
  return find_before (self, time_ns).n_classes == later.n_classes;
}

/* Up to Java 19 a sweeper frees code, once two of its passes have not found that on any stack, or
 * sooner if its class is gone. Since then, any collection that starts to mark may free it. */
gboolean
tacho_jvm_kept_code (const TachoJvm *self, gint64 time_ns, TachoJvmTally later)
{
  TachoJvmTally before = find_before (self, time_ns);

  if (self->variables[TACHO_JVM_SWEEPS] == 0)
    return before.n_cycles == later.n_cycles;
  if (before.n_classes == later.n_classes)
    return later.n_cycles - before.n_cycles < 2;
  return before.n_cycles == later.n_cycles && before.n_methods == later.n_methods;
}

gboolean
tacho_jvm_had_settled_methods (const TachoJvm *self, gint64 time_ns)
{
  return time_ns - self->classes_changed_ns >= FREEING_NS;
}

gboolean
tacho_jvm_had_settled_code (const TachoJvm *self, gint64 time_ns)
{
  return time_ns - get_last (self).time_ns >= FREEING_NS;
}

gboolean
tacho_jvm_can_vouch (const TachoJvm *self, gint64 time_ns)
{
  return time_ns <= self->tallied_ns ||
         (time_ns - self->tallied_ns < 4 * CALM_NS &&
          tacho_jvm_kept_code (self, self->tallied_ns - CALM_NS, get_last (self)));
}
