/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "tests/fuzz/jit.h"

#include "base/clock.h"
#include "base/io.h"

static void
look_up (TachoJit *jit, guint64 runtime_addr, gint64 time_ns)
{
  const TachoName *name =
      tacho_jit_name (jit, tacho_jit_find (jit, runtime_addr, time_ns), runtime_addr);

  g_assert_true ((name->unknown == TACHO_UNKNOWN_NONE) == (name->n_levels > 0));
  fuzz_touch_levels (name->levels, name->n_levels);
}

void
fuzz_jit (const guint8 *data, gsize size, TachoJitFormat format)
{
  g_autoptr (TachoJit) jit = tacho_jit_new (TACHO_NAME_INLINES);
  tacho_autofd int fd = fuzz_file ("", 0);
  const gsize ends[] = { 0, size / 2, size };

  tacho_jit_add_file (jit, tacho_dup (fd), format);
  for (guint step = 1; step < G_N_ELEMENTS (ends); step++)
    {
      g_assert_true (tacho_write_all (fd, data + ends[step - 1], ends[step] - ends[step - 1]));
      look_up (jit, G_MAXUINT64, tacho_monotonic_ns ());
      for (guint64 runtime_addr = 0; runtime_addr < 0x2000; runtime_addr += 0x110)
        look_up (jit, runtime_addr, (gint64) runtime_addr);
    }
}
