/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "symbolizer/runtimes/hotspot/threads.h"

#include "base/clock.h"
#include "base/secrets.h"

#define MAX_THREADS 32768
#define MAX_CHARACTERS ((TACHO_MAX_THREAD_NAME - 1) / 3)
#define FIRST_WITH_HANDLES 16
#define REST_PER_LISTING 1000 /* times as long as that took, but for the first few */
#define N_FREE_LISTINGS 16

typedef struct
{
  guint64 stack_start;
  guint64 stack_size;
  guint64 runtime_addr; /* of the JavaThread */
  gint64 read_ns;
  gint64 since_ns; /* from when it is known to have had that name; never if it had another */
  TachoThreadName *name;
} Thread;

static void
clear_thread (gpointer thread)
{
  g_free (((Thread *) thread)->name);
}

GArray *
tacho_jvm_threads_new (void)
{
  GArray *threads = g_array_new (FALSE, FALSE, sizeof (Thread));

  g_array_set_clear_func (threads, clear_thread);
  return threads;
}

/* Each is 0 until the JVM has set it, and then stays. */
static guint64
read_variable (TachoJvm *self, TachoJvmVariable variable, guint size)
{
  if (self->constants[variable] == 0 && self->variables[variable] != 0)
    self->constants[variable] = (guint32) tacho_jvm_field_read (
        (TachoJvmField){ self->variables[variable], size }, self->memory, 0);
  return self->constants[variable];
}

/* The object in the member whose offset is in @variable, or 0. */
static guint64
read_reference (TachoJvm *self, guint64 object, TachoJvmVariable variable)
{
  const TachoJvmLayout *layout = &self->layout;
  gboolean is_narrow = read_variable (self, TACHO_JVM_HAS_NARROW_REFERENCES, 1) != 0;
  TachoJvmField member = { read_variable (self, variable, 4), is_narrow ? 4 : 8 };
  guint64 value = member.offset != 0 ? tacho_jvm_field_read (member, self->memory, object) : 0;

  if (!is_narrow || value == 0)
    return value;
  return tacho_jvm_field_read (layout->narrow_base, self->memory, 0) +
         (value << tacho_jvm_field_read (layout->narrow_shift, self->memory, 0) % 8);
}

static guint64
find_string (TachoJvm *self, guint64 thread)
{
  guint64 object = tacho_jvm_read_word (self->memory, thread + self->layout.thread_object.offset);

  if (self->layout.version >= FIRST_WITH_HANDLES)
    object = tacho_jvm_read_word (self->memory, object);
  return read_reference (self, object, TACHO_JVM_THREAD_NAME);
}

/* Java 8 has an array of chars. Later it is one of bytes, and a coder says how many make a char. */
static char *
read_string (TachoJvm *self, guint64 string)
{
  guint64 array = read_reference (self, string, TACHO_JVM_STRING_VALUE);
  TachoJvmField coder = { read_variable (self, TACHO_JVM_STRING_CODER, 4), 1 };
  guint width = coder.offset == 0 || tacho_jvm_field_read (coder, self->memory, string) ? 2 : 1;
  TachoJvmField length = { read_variable (self, TACHO_JVM_HAS_SHORT_HEADERS, 1)    ? 8
                           : read_variable (self, TACHO_JVM_HAS_NARROW_CLASSES, 1) ? 12
                                                                                   : 16,
                           4 };
  guint64 count = tacho_jvm_field_read (length, self->memory, array) / (coder.offset ? width : 1);
  gunichar2 units[MAX_CHARACTERS] = { 0 };
  guint8 bytes[sizeof units];

  count = MIN (count, MAX_CHARACTERS);
  if (count == 0 ||
      !tacho_memory_read (self->memory, array + (length.offset == 16 ? 24 : length.offset + 4),
                          bytes, count * width))
    return NULL;
  for (guint64 i = 0; i < count; i++)
    memcpy (&units[i], bytes + i * width, width);
  return g_utf16_to_utf8 (units, (glong) count, NULL, &(glong){ 0 }, NULL);
}

/* The collector may move the string while it is read. A server may put a request into it. */
static void
read_name (TachoJvm *self, Thread *thread)
{
  const TachoJvmLayout *layout = &self->layout;
  guint64 string = find_string (self, thread->runtime_addr);
  g_autofree char *text = string != 0 ? read_string (self, string) : NULL;
  g_autofree char *masked = NULL;
  guint64 native = tacho_jvm_field_read (layout->thread_native, self->memory, thread->runtime_addr);
  TachoThreadName name = { .inner_tid = (gint32) tacho_jvm_field_read (layout->native_tid,
                                                                       self->memory, native) };

  thread->read_ns = tacho_monotonic_ns ();
  if (text == NULL || name.inner_tid == 0 || find_string (self, thread->runtime_addr) != string)
    return;
  masked = tacho_mask_line (text);
  g_strlcpy (name.text, masked, sizeof name.text);
  if (thread->name == NULL || thread->name->inner_tid != name.inner_tid)
    thread->since_ns = thread->read_ns;
  else if (!g_str_equal (thread->name->text, name.text))
    thread->since_ns = G_MAXINT64;
  g_free (thread->name);
  thread->name = g_memdup2 (&name, sizeof name);
}

static int
compare_with_stack (const void *sp, const void *element)
{
  const Thread *thread = element;

  return *(const guint64 *) sp < thread->stack_start
             ? -1
             : *(const guint64 *) sp - thread->stack_start >= thread->stack_size;
}

static Thread *
find_thread (const GArray *threads, guint64 sp)
{
  return threads->len > 0
             ? bsearch (&sp, threads->data, threads->len, sizeof (Thread), compare_with_stack)
             : NULL;
}

static int
compare_threads (gconstpointer a, gconstpointer b)
{
  const Thread *x = a, *y = b;

  return (x->stack_start > y->stack_start) - (x->stack_start < y->stack_start);
}

/* Up to Java 12 each thread leads to the next. Then there is an array. */
static GArray *
read_addresses (const TachoJvm *self)
{
  const TachoJvmLayout *layout = &self->layout;
  GArray *addresses = g_array_new (FALSE, TRUE, sizeof (guint64));
  guint64 list = tacho_jvm_field_read (layout->thread_list, self->memory, 0);
  guint64 count = tacho_jvm_field_read (layout->list_length, self->memory, list);

  if (count > 0 && count <= MAX_THREADS)
    tacho_memory_read (self->memory, tacho_jvm_field_read (layout->list_data, self->memory, list),
                       g_array_set_size (addresses, (guint) count)->data, count * sizeof list);
  for (guint64 at = count == 0 ? tacho_jvm_field_read (layout->first_thread, self->memory, 0) : 0;
       at != 0 && addresses->len < MAX_THREADS;
       at = tacho_jvm_field_read (layout->next_thread, self->memory, at))
    g_array_append_val (addresses, at);
  return addresses;
}

static void
list_threads (TachoJvm *self)
{
  const TachoJvmLayout *layout = &self->layout;
  gint64 start_ns = tacho_monotonic_ns (), end_ns;
  g_autoptr (GArray) addresses = read_addresses (self);
  g_autoptr (GArray) threads = tacho_jvm_threads_new ();

  for (guint i = 0; i < addresses->len; i++)
    {
      Thread thread = { .runtime_addr = g_array_index (addresses, guint64, i) }, *known;

      thread.stack_size =
          tacho_jvm_field_read (layout->stack_size, self->memory, thread.runtime_addr);
      thread.stack_start =
          tacho_jvm_field_read (layout->stack_end, self->memory, thread.runtime_addr) -
          thread.stack_size;
      if ((known = find_thread (self->threads, thread.stack_start)) != NULL)
        {
          thread.name = g_steal_pointer (&known->name);
          thread.since_ns = known->since_ns;
        }
      g_array_append_val (threads, thread);
    }
  g_array_sort (threads, compare_threads);
  if (threads->len > 0) /* else the process has ended, and its last samples are still to come */
    {
      g_array_unref (self->threads);
      self->threads = g_steal_pointer (&threads);
    }
  end_ns = tacho_monotonic_ns ();
  self->next_listing_ns =
      end_ns + (++self->n_listings > N_FREE_LISTINGS ? REST_PER_LISTING * (end_ns - start_ns) : 0);
}

/* ZGC's references are no addresses. */
const TachoThreadName *
tacho_jvm_name_thread (TachoJvm *self, guint64 sp, gint64 time_ns)
{
  Thread *thread;

  if (self->variables[TACHO_JVM_THREAD_NAME] == 0 || self->has_coloured_references)
    return NULL;
  if (time_ns >= self->next_listing_ns)
    list_threads (self);
  thread = find_thread (self->threads, sp);
  if (thread != NULL && thread->read_ns < time_ns)
    read_name (self, thread);
  return thread != NULL && thread->since_ns <= time_ns ? thread->name : NULL;
}
