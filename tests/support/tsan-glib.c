/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Tells ThreadSanitizer of the order that GLib makes between threads. GLib's locks are built on
 * futexes and its counters on atomics, in code that is not instrumented. The linker's --wrap sends
 * the project's calls here. */
#include <glib.h>
#include <sanitizer/tsan_interface.h>

#define WRAP(type, name, ...)                                                                      \
  type real_##name (__VA_ARGS__) __asm__("__real_" #name);                                         \
  type wrap_##name (__VA_ARGS__) __asm__("__wrap_" #name);                                         \
  type wrap_##name (__VA_ARGS__)

WRAP (void, g_mutex_lock, GMutex *mutex)
{
  real_g_mutex_lock (mutex);
  __tsan_acquire (mutex);
}

WRAP (void, g_mutex_unlock, GMutex *mutex)
{
  __tsan_release (mutex);
  real_g_mutex_unlock (mutex);
}

WRAP (void, g_cond_wait, GCond *cond, GMutex *mutex)
{
  __tsan_release (mutex);
  real_g_cond_wait (cond, mutex);
  __tsan_acquire (mutex);
}

WRAP (gboolean, g_cond_wait_until, GCond *cond, GMutex *mutex, gint64 end_us)
{
  gboolean was_signalled;

  __tsan_release (mutex);
  was_signalled = real_g_cond_wait_until (cond, mutex, end_us);
  __tsan_acquire (mutex);
  return was_signalled;
}

static _Thread_local GDestroyNotify wanted_clear;

static void
clear_box (gpointer box)
{
  __tsan_acquire (box);
  if (wanted_clear != NULL)
    wanted_clear (box);
}

WRAP (void, g_atomic_rc_box_release_full, gpointer box, GDestroyNotify clear)
{
  __tsan_release (box);
  wanted_clear = clear;
  real_g_atomic_rc_box_release_full (box, clear_box);
}

WRAP (void, g_atomic_rc_box_release, gpointer box)
{
  wrap_g_atomic_rc_box_release_full (box, NULL);
}
